//! The observers of a run, and the film that they make of it.

use std::mem;
use std::time::Duration;

use klamm_lab::internal::{Cluster, Happening, Session, Stamp};

use super::cue::Cue;
use super::film::{Film, Slate};
use crate::charts::Charts;
use crate::protocol::Scene;
use crate::records::Archive;
use crate::scene::{Camera, Diligence};
use crate::shot::{Moment, Shot};
use crate::story::{self, Story};
use crate::traffic::Traffic;

/// So many events get a frame, even within one instant.
const HAPPENINGS_PER_FRAME: usize = 10_000;

pub struct Crew {
    pub film: Film,
    pub cue: Cue,
    pub eyes: Observers,
    /// Counts the steps in which a message that is not routine was sent or delivered.
    pub message_steps: u64,
    next_event: u64,
    happenings: Vec<Happening>,
    /// Whether a step was taken since the last frame.
    pub is_behind: bool,
    /// Whether the last frame's audit is of that very moment.
    pub is_exact: bool,
    pub replicas: usize,
}

pub struct Observers {
    camera: Camera,
    pub archive: Archive,
    pub story: Story,
    pub charts: Charts,
    pub traffic: Traffic,
}

impl Observers {
    fn observe(&mut self, cluster: &Cluster, moment: Moment, happenings: &[Happening], diligence: Diligence) -> Scene {
        let shot = Shot { cluster, moment, views: &cluster.views(), happenings };
        let mut scene = self.camera.capture(&shot, &self.traffic, diligence);
        self.archive.observe(&shot, &mut scene);
        self.story.observe(&shot, self.traffic.take_refusals(), self.camera.parts(), &mut scene);
        self.charts.observe(&shot, &scene, &self.traffic);
        scene
    }

    fn forget_before(&mut self, moment: Moment) {
        self.archive.forget_before(moment);
        self.story.forget_before(moment);
        self.charts.forget_before(moment);
        self.traffic.forget_before(moment);
    }
}

impl Crew {
    /// Takes the first frame, of a session that has just been set up. How it came up is no part of its story.
    pub fn new(session: &Session, mut traffic: Traffic, archive_bytes: usize, film_bytes: usize) -> Self {
        let (cluster, at) = (session.cluster(), session.stamp().time());
        traffic.after_step(cluster, Stamp::default(), 0);
        traffic.take_refusals();
        let (camera, story, charts) = Default::default();
        let mut eyes = Observers { camera, archive: Archive::new(archive_bytes), story, charts, traffic };
        let scene = eyes.observe(cluster, Moment { frame: 0, at }, &[], Diligence::Exact);
        Self {
            film: Film::new(slate(session, 0, false), scene, film_bytes),
            cue: Cue::new(at),
            eyes,
            message_steps: 0,
            next_event: cluster.event_count(),
            happenings: Vec::new(),
            is_behind: false,
            is_exact: true,
            replicas: 0,
        }
    }

    /// The moment of a frame that would be taken now.
    pub fn upcoming(&self, session: &Session) -> Moment {
        Moment { frame: self.film.last().frame + 1, at: session.stamp().time() }
    }

    /// After every step and every input. `before` is the stamp before it.
    pub fn notice(&mut self, session: &Session, before: Stamp) {
        let (cluster, Moment { frame, at }) = (session.cluster(), self.upcoming(session));
        self.is_behind = true;
        if self.eyes.traffic.after_step(cluster, before, frame) {
            self.message_steps += 1;
            self.cue.message(at);
        }
        let event_count = cluster.event_count();
        if event_count > self.next_event {
            let news = cluster.events_since(mem::replace(&mut self.next_event, event_count));
            if news.iter().any(story::is_notable) {
                self.cue.event(at);
            }
            self.happenings.extend(news);
        }
    }

    /// A burst within one instant gets one frame, at its end.
    pub fn is_frame_due(&self, session: &Session) -> bool {
        let sim = session.cluster().sim();
        let next = sim.next_event().map_or(Duration::MAX, |next| next.since_origin());
        next > sim.now().since_origin() && self.cue.is_due(next) || self.happenings.len() >= HAPPENINGS_PER_FRAME
    }

    pub fn limit_film(&mut self, bytes: usize) {
        if self.film.limit(bytes) {
            self.eyes.forget_before(self.film.first());
        }
    }

    /// `inputs` counts those that the script holds so far.
    pub fn shoot(&mut self, session: &Session, inputs: usize, diligence: Diligence) {
        let moment = self.upcoming(session);
        let scene = self.eyes.observe(session.cluster(), moment, &mem::take(&mut self.happenings), diligence);
        self.replicas = scene.partitions.values().map(|partition| partition.replicas.len()).sum();
        self.cue.fit_to(self.replicas);
        if self.film.push(slate(session, inputs, self.cue.taken(moment.at)), scene) {
            self.eyes.forget_before(self.film.first());
        }
        (self.is_behind, self.is_exact) = (false, diligence == Diligence::Exact);
    }
}

fn slate(session: &Session, inputs: usize, has_news: bool) -> Slate {
    Slate { stamp: session.stamp(), trace_hash: session.cluster().sim().trace_hash(), inputs, has_news }
}
