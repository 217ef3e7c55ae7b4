//! What the replicas did with a record, from their tracks. Each thing is dated by the first frame that showed it.

use klamm_wire::NodeId;
use klamm_wire::batch::{Batch, Header, Outcome};

use super::segment::{Located, Segment};
use super::shelf::Shelf;
use super::track::{Step, Track, Upheaval};
use crate::shot::Moment;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Turn {
    Appended,
    Copied,
    /// It was there when the oldest step that is remembered was taken.
    Held,
    Replicated,
    /// With the offset of the marker.
    Committed(i64),
    Aborted(i64),
    Gone(Departure),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Departure {
    Truncated,
    PowerCut,
    Wiped,
    Compacted,
    Expired,
    Moved,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Episode {
    pub moment: Moment,
    pub broker: NodeId,
    pub turn: Turn,
}

impl Episode {
    pub fn text(&self) -> String {
        let broker = self.broker;
        match self.turn {
            Turn::Appended => format!("appended to the log of the leader, broker {broker}"),
            Turn::Copied => format!("copied to broker {broker}"),
            Turn::Held => format!("broker {broker} had it by this time, before which the lab has forgotten"),
            Turn::Replicated => format!("the high watermark passed it on broker {broker}"),
            Turn::Committed(marker) => format!("committed by the marker at offset {marker}"),
            Turn::Aborted(marker) => format!("aborted by the marker at offset {marker}"),
            Turn::Gone(Departure::Truncated) => format!("truncated from broker {broker}, to match the leader's log"),
            Turn::Gone(Departure::PowerCut) => {
                format!("gone from broker {broker}: it was not flushed when the power went")
            }
            Turn::Gone(Departure::Wiped) => format!("gone from broker {broker}, whose disk was wiped"),
            Turn::Gone(Departure::Compacted) => format!("removed from broker {broker} by compaction"),
            Turn::Gone(Departure::Expired) => format!("deleted from broker {broker}, whose log now starts after it"),
            Turn::Gone(Departure::Moved) => format!("removed from broker {broker}, which is no longer a replica"),
        }
    }
}

/// The batch in which a segment holds a record.
pub(super) fn batch_with(segment: &Segment, offset: i64, epoch: i32) -> Option<Located<'_>> {
    let located = segment.batches(offset, offset.saturating_add(1)).next();
    located.filter(|it| it.header.leader_epoch().0 == epoch).filter(|located| {
        let has_it = |batch: Batch<'_>| Some(batch.records().ok()?.iter().flatten().any(|it| it.offset.0 == offset));
        let is_whole = located.header.record_count() > located.header.last_offset_delta();
        is_whole || Batch::parse(&located.bytes()).ok().and_then(has_it) == Some(true)
    })
}

/// In order. Of the things that every leader would tell again, only the first.
pub(super) fn episodes(shelf: &Shelf, batch: &Header, offset: i64) -> Vec<Episode> {
    let mut episodes = Vec::new();
    for (&broker, track) in &shelf.tracks {
        let turns = turns(track, batch, offset).into_iter();
        episodes.extend(turns.map(|(moment, turn)| Episode { moment, broker, turn }));
    }
    episodes.retain(|it| it.turn != Turn::Gone(Departure::Moved) || Some(it.moment) != shelf.closed);
    episodes.sort_by_key(|episode| (episode.moment, episode.turn));
    let mut told = Vec::new();
    episodes.retain(|episode| {
        let is_once = matches!(episode.turn, Turn::Replicated | Turn::Committed(_) | Turn::Aborted(_));
        let is_repeat = is_once && told.contains(&episode.turn);
        told.push(episode.turn);
        !is_repeat
    });
    episodes
}

fn turns(track: &Track, batch: &Header, offset: i64) -> Vec<(Moment, Turn)> {
    let (epoch, mut turns) = (batch.leader_epoch().0, Vec::new());
    let (mut was_inside, mut is_held, mut is_replicated, mut is_decided) = (false, false, false, false);
    let (mut holder, mut marker, mut has_led): (Option<(&Segment, bool)>, _, _) = (None, None, false);
    for (place, step) in track.steps.iter().enumerate() {
        let is_inside = (step.start..step.end).contains(&offset);
        let is_oldest = place == 0 && track.has_forgotten_steps;
        has_led |= step.leads == Some(epoch);
        if std::mem::replace(&mut was_inside, is_inside) != is_inside || is_inside && step.upheaval.is_some() {
            // Its segment may have grown since, and hold a marker that is yet to come.
            let log = track.log(step.moment.frame, step.start, i64::MAX);
            let segment = log.segment(offset).filter(|_| is_inside && log.epoch_at(offset) == Some(epoch));
            holder = segment.map(|segment| match holder {
                Some((known, has_it)) if std::ptr::eq(known, segment) => (known, has_it),
                _ if segment.is_forgotten() => (segment, true),
                _ => (segment, batch_with(segment, offset, epoch).is_some()),
            });
            marker =
                log.outcome(batch.producer_id(), offset).filter(|_| batch.is_transactional() && !batch.is_control());
            let has_it = holder.is_some_and(|(_, has_it)| has_it);
            turns.extend(
                match (std::mem::replace(&mut is_held, has_it), has_it) {
                    (false, true) if is_oldest => Some(Turn::Held),
                    (false, true) if has_led && turns.is_empty() => Some(Turn::Appended),
                    (false, true) => Some(Turn::Copied),
                    (true, false) => Some(Turn::Gone(departure(step, offset, is_inside, log.epoch_at(offset), epoch))),
                    _ => None,
                }
                .map(|turn| (step.moment, turn)),
            );
        }
        if is_held && step.leads.is_some() && step.high_watermark > offset && !is_replicated {
            is_replicated = true;
            turns.extend((!is_oldest).then_some((step.moment, Turn::Replicated)));
        }
        if let Some((at, outcome)) = marker.filter(|(at, _)| is_held && *at < step.end && !is_decided) {
            is_decided = true;
            turns.push((step.moment, if outcome == Outcome::Commit { Turn::Committed(at) } else { Turn::Aborted(at) }));
        }
    }
    turns
}

/// `found` is the epoch that the log has at the offset now, and `own` the record's.
fn departure(step: &Step, offset: i64, is_inside: bool, found: Option<i32>, own: i32) -> Departure {
    match step.upheaval {
        Some(Upheaval::Removal) => Departure::Moved,
        Some(Upheaval::Wipe) => Departure::Wiped,
        _ if offset < step.start => Departure::Expired,
        _ if is_inside && found.is_none_or(|epoch| epoch == own) => Departure::Compacted,
        Some(Upheaval::PowerCut) => Departure::PowerCut,
        _ => Departure::Truncated,
    }
}
