//! The archive on real simulated clusters. Every film is checked, frame by frame, against a plain reading of the disks.

mod logs;
mod stories;

use std::task::Poll;
use std::time::Duration;

use klamm_lab::internal::{Action, Cluster, LoggedRecord, Topology};
use klamm_wire::{NodeId, TopicPartition};

use super::Archive;
use crate::protocol::{Cell, CellKind, LogWindow, RecordPlace, RecordStory, Scene, Strip};
use crate::scene::{Camera, Diligence};
use crate::shot::{Moment, Shot};
use crate::traffic::Traffic;

const ORDERS: &str = "orders-0";
const FRAME_EVERY: Duration = Duration::from_millis(100);
const UNCLEAN_ELECTION: &[&str] = &[
    "create topic orders replicas=1,2,3",
    "add producer shop acks=all",
    "send 2 records to orders from shop",
    "kill broker 3",
    "wait until isr orders-0 is 1,2",
    "send 3 records to orders from shop",
    "kill broker 1",
    "kill broker 2",
    "start broker 3",
    "wait until leader orders-0 is none",
    "wait until broker 3 is unfenced",
    "elect unclean leader orders-0",
    "wait until leader orders-0 is 3",
    "wait until lost is 3",
];

struct Frame {
    moment: Moment,
    scene: Scene,
    /// What each replica of [`ORDERS`] had on its disk.
    dumps: Vec<Vec<LoggedRecord>>,
}

struct Film {
    cluster: Cluster,
    archive: Archive,
    camera: Camera,
    traffic: Traffic,
    frames: Vec<Frame>,
    is_observed: bool,
}

impl Film {
    fn of(actions: &[&str]) -> Self {
        let mut film = Self::new(true);
        film.run(actions);
        film
    }

    fn new(is_observed: bool) -> Self {
        let topology = Topology { fast_failover: true, ..Topology::named("standard").unwrap() }
            .set("offsets.topic.num.partitions", 1)
            .set("transaction.state.log.num.partitions", 1)
            .set("log.cleaner.backoff.ms", 200)
            .set("log.initial.task.delay.ms", 200)
            .set("log.retention.check.interval.ms", 200);
        let cluster = Cluster::start(topology, 1).unwrap();
        let (archive, traffic) = (Archive::new(8 << 20), Traffic::attach(&cluster, 1 << 20));
        let mut film = Self { cluster, archive, camera: Camera::default(), traffic, frames: Vec::new(), is_observed };
        film.run(&["wait until settled"]);
        film
    }

    /// Returns the last frame.
    fn run(&mut self, actions: &[&str]) -> usize {
        for text in actions {
            let action: Action = text.parse().unwrap_or_else(|error| panic!("`{text}`: {error}"));
            let mut pending = self.cluster.begin(&action).unwrap_or_else(|error| panic!("`{text}`: {error}"));
            loop {
                self.shoot();
                if let Poll::Ready(outcome) = self.cluster.poll(&mut pending) {
                    outcome.unwrap_or_else(|error| panic!("`{text}`: {error}"));
                    break;
                }
                let sim = self.cluster.sim();
                sim.run_until(self.cluster.next_look(&pending).min(sim.now() + FRAME_EVERY));
            }
        }
        self.frames.len().saturating_sub(1)
    }

    fn shoot(&mut self) {
        if !self.is_observed {
            return;
        }
        let moment = Moment { frame: self.frames.len() as u64, at: self.cluster.sim().now().since_origin() };
        let views = self.cluster.views();
        let shot = Shot { cluster: &self.cluster, moment, views: &views, happenings: &[] };
        let mut scene = self.camera.capture(&shot, &self.traffic, Diligence::Exact);
        self.archive.observe(&shot, &mut scene);
        let replicas = scene.partitions.get(ORDERS).into_iter().flat_map(|partition| &partition.replicas);
        let dumps = replicas.map(|it| self.cluster.log(NodeId(it.broker), &TopicPartition::new("orders", 0))).collect();
        self.frames.push(Frame { moment, scene, dumps });
    }

    fn window(&self, frame: usize, partition: &str, from: Option<i64>, count: u32) -> Option<Strip> {
        let Frame { moment, scene, .. } = &self.frames[frame];
        let window = LogWindow { partition: partition.to_owned(), from, count };
        self.archive.strips(scene, *moment, &[window]).pop()
    }

    fn strip(&self, frame: usize) -> Strip {
        self.window(frame, ORDERS, Some(0), 256).expect("the partition exists")
    }

    /// Each replica's cells, and after a slash what it has lost.
    fn sketch(&self, frame: usize) -> Vec<String> {
        let letters = |cells: &[Cell]| cells.iter().map(letter).collect::<String>();
        let rows = self.strip(frame).rows.into_iter();
        rows.map(|row| format!("{}/{}", letters(&row.cells), letters(&row.truncated)).trim_end_matches('/').to_owned())
            .collect()
    }

    fn story(&self, offset: i64, leader_epoch: i32) -> RecordStory {
        let place = RecordPlace { partition: ORDERS.to_owned(), offset, leader_epoch, topic_id: None };
        self.archive.record(&self.cluster, &place).unwrap()
    }

    /// Looking back shows the records that the disks held at the time. A broker serves the old segments for a moment
    /// after compaction has replaced them, so there the archive may have more.
    fn check_every_frame(&self) {
        let frames = self.frames.iter().enumerate().filter(|(_, frame)| frame.scene.partitions.contains_key(ORDERS));
        for (number, Frame { scene, dumps, .. }) in frames {
            let is_compacted = scene.topics["orders"].settings.iter().any(|(_, value)| value == "compact");
            let strip = self.strip(number);
            for ((row, replica), dump) in strip.rows.iter().zip(&strip.partition.replicas).zip(dumps) {
                let text = |bytes: &Option<Vec<u8>>| bytes.as_ref().map(|it| super::cells::shown(it, 32));
                let held = dump.iter().filter(|it| (replica.start..replica.end).contains(&it.offset.0));
                let held: Vec<_> =
                    held.map(|it| (it.offset.0, it.leader_epoch.0, text(&it.key), text(&it.value))).collect();
                let shown = row.cells.iter().filter(|cell| !matches!(letter(cell), 'C' | 'A' | '.'));
                let mut shown: Vec<_> =
                    shown.map(|it| (it.offset, it.leader_epoch, it.key.clone(), it.value.clone())).collect();
                shown.retain(|record| !is_compacted || held.contains(record));
                assert_eq!(shown, held, "broker {} at frame {number}", replica.broker);
                assert_eq!(row.cells.len() as i64, replica.end - replica.start);
            }
        }
    }
}

fn letter(cell: &Cell) -> char {
    match cell.kind {
        _ if cell.is_lost => 'X',
        _ if cell.is_tombstone => 't',
        CellKind::Record => 'r',
        CellKind::Open => 'o',
        CellKind::Committed => 'c',
        CellKind::Aborted => 'a',
        CellKind::CommitMarker => 'C',
        CellKind::AbortMarker => 'A',
        CellKind::Gap => '.',
        CellKind::Forgotten => '?',
    }
}
