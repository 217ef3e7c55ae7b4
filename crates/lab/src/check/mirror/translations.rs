//! The offsets that groups are offered on the other cluster. Going on from one may repeat records, and skips none.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_wire::{Offset, TopicPartition};

use super::copies::offset;
use super::{Pair, Shore};
use crate::audit::{Checkpoint, Crossing, Handover, Original, Presence};
use crate::check::{Moment, Promise, Violations};

/// For each original in order: its offset, and of it and all later ones that whose last copy lies first, with where.
struct Ladder {
    rungs: Vec<(Offset, (Offset, Offset))>,
    end: Offset,
}

pub(super) fn check_checkpoints(crossing: &Crossing, shores: &[Shore<'_>], found: &mut Violations) {
    for (number, route) in crossing.routes.iter().enumerate() {
        let Some(target) = shores.iter().find(|shore| shore.name() == route.target) else { continue };
        let (mut ladders, mut commits) = (BTreeMap::new(), BTreeMap::new());
        for checkpoint in &target.holdings.checkpoints {
            let Checkpoint { group, partition, upstream, downstream } = match checkpoint {
                Ok(checkpoint) => checkpoint,
                Err(offset) => {
                    let subject = format!("{} in {}", route.checkpoints_topic, route.target);
                    found.one(Promise::TranslationNeverSkips, subject, format!("offset {offset} is no checkpoint"));
                    continue;
                }
            };
            let lane = crossing.lanes.iter().find(|lane| lane.route == number && lane.target == *partition);
            let Some(pair) = lane.map(|lane| Pair::of(crossing, shores, lane)) else { continue };
            let Some(ladder) = ladders.entry(partition).or_insert_with(|| pair.ladder()) else { continue };
            let furthest = || furthest_commit(pair.source, group, &pair.lane.source, Duration::MAX);
            let upstream = *upstream.min(commits.entry((group, partition)).or_insert_with(furthest));
            let case = ladder.fault(upstream, *downstream).map(|fault| {
                format!("a checkpoint sends group {group:?} from offset {upstream} to offset {downstream}, {fault}")
            });
            found.add(Promise::TranslationNeverSkips, &pair, case);
        }
    }
}

pub(super) fn check_failovers(crossing: &Crossing, shores: &[Shore<'_>], found: &mut Violations) {
    for &Handover { from, to, began, ended, ref given, .. } in &crossing.handovers {
        for (group, partition, given) in given {
            // A mirror that keeps a group's offsets in step is held to its checkpoints.
            let own = furthest_commit(shores[to], group, partition, began);
            let reached = |partition| furthest_commit(shores[from], group, partition, ended);
            let fault = match (crossing.reaching(to, partition), crossing.leaving(to, partition)) {
                _ if *given <= own => None,
                (Some(lane), _) => {
                    let ladder = Pair::of(crossing, shores, lane).ladder();
                    ladder.and_then(|ladder| ladder.fault(reached(&lane.source), *given))
                }
                (None, Some(lane)) => Pair::of(crossing, shores, lane).unread(own, *given, reached(&lane.target)),
                (None, None) => (!shores[to].has_lost(partition))
                    .then(|| format!("past its own offset {own}, in a topic that is not copied")),
            };
            let case =
                |fault| format!("the failover at {} gave group {group:?} offset {given}, {fault}", Moment(began));
            let subject = format!("{partition} in {}", shores[to].name());
            found.add(Promise::TranslationNeverSkips, subject, fault.map(case));
        }
    }
}

/// The highest offset that anyone asked to commit before this time.
fn furthest_commit(shore: Shore<'_>, group: &str, partition: &TopicPartition, before: Duration) -> Offset {
    let commits = shore.evidence.ledger.commits.iter().take_while(|commit| commit.at < before);
    let own = commits.filter(|commit| commit.partition == *partition && *commit.group == *group);
    own.map(|commit| commit.offset).max().unwrap_or_default()
}

impl Pair<'_> {
    /// Whether an offset on either side may stand for two records.
    fn is_ambiguous(&self) -> bool {
        let originals = &self.lane.originals;
        originals.iter().any(|original| !original.is_current)
            || originals.windows(2).any(|two| two[0].offset >= two[1].offset)
            || self.lane.copies.iter().any(|copy| matches!(copy.presence, Presence::Lost(_)))
    }

    fn ladder(&self) -> Option<Ladder> {
        let lane = self.lane;
        let end = self.target.holdings.logs.get(&lane.target).filter(|_| !self.is_ambiguous())?.end;
        let source = self.source.partition(&lane.source)?;
        // A mirror that has gone back copies again only what the source still has.
        let held = lane.copies.iter().filter(|copy| copy.is_held()).filter_map(|copy| copy.original);
        let has_gone_back = !held.is_sorted_by(|one, next| one < next);
        let is_removed = |it: &Original| it.offset < source.expired || it.status.is_none() && source.is_compacted;
        let mut lowest = (Offset(i64::MAX), Offset::NONE);
        let rung = |original: &Original| {
            lowest = lowest.min((lane.held(original).map(offset).max()?, original.offset));
            Some((original.offset, lowest))
        };
        let is_due = |it: &&Original| !(it.is_aborted || has_gone_back && is_removed(it));
        let mut rungs = Vec::from_iter(lane.originals.iter().rev().filter(is_due).filter_map(rung));
        rungs.reverse();
        Some(Ladder { rungs, end })
    }

    /// On the way home: an original in `from..to` that the group cannot have read as a copy below `reached`.
    fn unread(&self, from: Offset, to: Offset, reached: Offset) -> Option<String> {
        let lane = self.lane;
        let source = self.source.partition(&lane.source).filter(|it| it.excuse.0.is_none() && !self.is_ambiguous())?;
        let was_read = |wanted: Offset| {
            let original = lane.originals.binary_search_by_key(&wanted, |original| original.offset);
            original.is_ok_and(|number| lane.held(&lane.originals[number]).any(|copy| offset(copy) < reached))
        };
        let skipped = source.due(from, to, true).find(|record| !was_read(record.offset))?.offset;
        Some(format!("past offset {skipped}, which it had reached on neither cluster"))
    }
}

impl Ladder {
    fn fault(&self, upstream: Offset, downstream: Offset) -> Option<String> {
        let rung = self.rungs.get(self.rungs.partition_point(|(offset, _)| *offset < upstream));
        match rung.map(|(_, lowest)| *lowest) {
            Some((copy, original)) if copy < downstream => {
                Some(format!("past offset {copy}, the copy of offset {original}, which it had not reached"))
            }
            _ => (downstream > self.end).then(|| format!("beyond the copy's end at offset {}", self.end)),
        }
    }
}
