//! A filmed cluster for tests.

use std::task::Poll;
use std::time::Duration;

use klamm_lab::internal::{Action, Cluster, Topology};

use super::{Camera, Diligence};
use crate::charts::Charts;
use crate::protocol::Scene;
use crate::shot::{Moment, Shot};
use crate::traffic::Traffic;

const FRAME_EVERY: Duration = Duration::from_millis(100);

pub struct Studio {
    pub cluster: Cluster,
    pub scene: Scene,
    pub charts: Charts,
    pub moment: Moment,
    pub diligence: Diligence,
    camera: Camera,
    traffic: Traffic,
    events_seen: u64,
}

impl Studio {
    /// A settled cluster that notices failures quickly, after these actions.
    pub fn after(topology: &str, actions: &[&str]) -> Self {
        let topology = Topology { fast_failover: true, ..Topology::named(topology).unwrap() };
        let few = topology.set("offsets.topic.num.partitions", 3).set("transaction.state.log.num.partitions", 3);
        let mut studio = Self::of(few);
        studio.run(&["wait until settled"]);
        studio.run(actions);
        studio
    }

    pub fn of(topology: Topology) -> Self {
        let cluster = Cluster::start(topology, 1).unwrap();
        Self {
            traffic: Traffic::attach(&cluster, 8 << 20),
            cluster,
            scene: Scene::default(),
            charts: Charts::default(),
            moment: Moment::default(),
            diligence: Diligence::Watched,
            camera: Camera::default(),
            events_seen: 0,
        }
    }

    pub fn run(&mut self, actions: &[&str]) {
        for action in actions {
            self.act(action).unwrap_or_else(|error| panic!("`{action}`: {error}"));
        }
    }

    pub fn act(&mut self, text: &str) -> Result<String, String> {
        let action = text.parse::<Action>().map_err(|error| error.to_string())?;
        let mut pending = self.cluster.begin(&action).map_err(|error| error.to_string())?;
        loop {
            if let Poll::Ready(outcome) = self.cluster.poll(&mut pending) {
                self.shoot(self.diligence);
                return outcome.map_err(|error| error.to_string());
            }
            let sim = self.cluster.sim();
            sim.run_until(self.cluster.next_look(&pending).min(sim.now() + FRAME_EVERY));
            self.traffic.after_step(&self.cluster, Default::default(), self.moment.frame + 1);
            if sim.now().since_origin() >= self.moment.at + FRAME_EVERY {
                self.shoot(self.diligence);
            }
        }
    }

    pub fn shoot(&mut self, diligence: Diligence) -> &Scene {
        self.moment = Moment { frame: self.moment.frame + 1, at: self.cluster.sim().now().since_origin() };
        let (views, happenings) = (self.cluster.views(), self.cluster.events_since(self.events_seen));
        self.events_seen = self.cluster.event_count();
        let shot = Shot { cluster: &self.cluster, moment: self.moment, views: &views, happenings: &happenings };
        self.scene = self.camera.capture(&shot, &self.traffic, diligence);
        self.charts.observe(&shot, &self.scene, &self.traffic);
        &self.scene
    }
}
