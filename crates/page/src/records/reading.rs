//! What a partition's leader gives to readers at each isolation level, and why it holds the rest back.

use super::Archive;
use super::cells::Decoder;
use super::strips::{MOST_OFFSETS, mark_copying};
use crate::protocol::{Cell, CellKind, Life, Reading, ReadingRow, Replica, ReplicaRole, Scene};
use crate::shot::Moment;

impl Archive {
    /// Of the newest `count` offsets, without those that compaction has emptied.
    pub fn reading(&self, scene: &Scene, cursor: Moment, partition: &str, count: u32) -> Result<Reading, String> {
        let found = scene.partitions.get(partition).zip(self.shelf_at(partition, cursor.frame));
        let (state, shelf) = found.ok_or_else(|| format!("there is no partition {partition:?} at this time"))?;
        let leader = state.replicas.iter().find(|replica| Some(replica.broker) == state.leader);
        let obstacle = match leader.map(|it| (it.broker, it.role, scene.nodes.get(&it.node).map(|node| node.life))) {
            None => Some(format!("{} has no leader, so nobody can read it", state.name)),
            Some((broker, _, Some(Life::Paused))) => Some(format!("its leader, broker {broker}, is paused")),
            Some((broker, ReplicaRole::Down, _)) => Some(format!("its leader, broker {broker}, is down")),
            Some(_) => None,
        };
        // While nobody leads, the replica that knew most shows what is waiting to be read.
        let source = leader.or_else(|| state.replicas.iter().max_by_key(|replica| replica.high_watermark));
        let source = source.ok_or_else(|| format!("{partition} has no replicas"))?;

        let mut decoder = Decoder::new();
        decoder.turn_to(source.end - i64::from(count.min(MOST_OFFSETS))..source.end);
        let row = |cell: Cell| {
            let hidden_uncommitted = obstacle.clone().or_else(|| hidden_from_all(&cell, source));
            let hidden_committed = hidden_uncommitted.clone().or_else(|| hidden_from_committed(&cell, source));
            ReadingRow { cell, hidden_uncommitted, hidden_committed }
        };
        let mut cells = decoder.cells(&shelf.log(source, cursor.frame));
        mark_copying(scene, state, cells.iter_mut());
        Ok(Reading {
            topic_id: shelf.topic.to_string(),
            high_watermark: source.high_watermark,
            last_stable: source.last_stable,
            rows: cells.into_iter().filter(|cell| cell.kind != CellKind::Gap).map(row).collect(),
            obstacle,
        })
    }
}

fn hidden_from_all(cell: &Cell, leader: &Replica) -> Option<String> {
    match cell.kind {
        CellKind::CommitMarker | CellKind::AbortMarker => Some("a marker, which applications never see".to_owned()),
        CellKind::Forgotten => Some("the lab no longer remembers what was here".to_owned()),
        _ if cell.offset >= leader.high_watermark => {
            Some(format!("not replicated yet: the high watermark is at {}", leader.high_watermark))
        }
        _ => None,
    }
}

fn hidden_from_committed(cell: &Cell, leader: &Replica) -> Option<String> {
    match cell.kind {
        CellKind::Aborted => Some("its transaction was aborted".to_owned()),
        _ if cell.offset < leader.last_stable => None,
        CellKind::Open => Some("its transaction is still open".to_owned()),
        _ if cell.offset == leader.last_stable => Some("its commit marker is not replicated yet".to_owned()),
        _ => Some(format!("behind the undecided transaction that begins at offset {}", leader.last_stable)),
    }
}
