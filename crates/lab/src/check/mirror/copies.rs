//! What the target holds, against what the source served: each copy is true, in order, and there once.

use klamm_wire::Offset;

use super::{Pair, Shore};
use crate::audit::{Carried, Original, Presence, Status};
use crate::check::{Evidence, Moment, Promise, Violations};
use crate::{Layout, Topology};

pub(super) fn check(pair: &Pair<'_>, found: &mut Violations) {
    let Pair { route, lane, .. } = pair;
    for copy in lane.copies.iter().filter(|copy| copy.is_held()) {
        let (promise, fault) = match copy.original.map(|number| &lane.originals[number]) {
            None => (Promise::FaithfulCopies, "equals no record that the mirror was served from that partition"),
            Some(original) if original.is_copy => (Promise::NoLoops, "is a copy of a copy from this cluster"),
            Some(_) if !lane.is_expected => (Promise::FaithfulCopies, "is of a topic that the flow does not choose"),
            Some(original) if route.reads_committed && pair.is_uncommitted(original) => {
                (Promise::ReadCommitted, "is a copy of an aborted or open record, though the mirror is read_committed")
            }
            Some(_) => continue,
        };
        found.one(promise, pair, format!("offset {} {fault}", offset(copy)));
    }
    found.add(Promise::CopiesInOrder, pair, pair.disorder());
    for original in &lane.originals {
        let held = Vec::from_iter(lane.held(original));
        let repeats = held.windows(2).filter(|two| !pair.may_repeat(two[0], two[1])).map(|two| {
            let (first, second, at) = (offset(two[0]), offset(two[1]), Moment(two[1].sent_at));
            format!("offset {second}, sent at {at}, repeats offset {first}, with no crash or failed send between them")
        });
        found.add(Promise::CopiedOnce, pair, repeats);
    }
}

/// In `active-active`, only the mirror may write the topics that bear the other region's name.
pub(super) fn check_writers(shore: Shore<'_>, found: &mut Violations) {
    let Evidence { cluster, ledger, .. } = shore.evidence;
    let is_waived = |(key, _): &(String, String)| key == "super.users" || key == "authorizer.class.name";
    let Topology { layout, settings, .. } = cluster.topology();
    if *layout != Layout::ActiveActive || settings.iter().any(is_waived) || ledger.witness.has_other_acls() {
        return;
    }
    for (partition, (offset, client)) in &shore.holdings.natives {
        let prefix = partition.topic.split_once('.').map(|(prefix, _)| prefix);
        if prefix.is_some_and(|prefix| prefix != shore.name() && cluster.regions().contains(&prefix)) {
            let case = format!("offset {offset} was written by {client}, and only the mirror may write there");
            found.one(Promise::ReadOnlyCopies, format_args!("{partition} in {}", shore.name()), case);
        }
    }
}

impl Pair<'_> {
    /// After a loss, in the partition or in its coordinator, a transaction may end a second time in another way.
    fn is_uncommitted(&self, original: &Original) -> bool {
        let is_settled =
            !self.source.has_lost(&self.lane.source) && self.source.evidence.any_transactors_excuse().0.is_none();
        let is_led = self.source.evidence.partitions.get(&self.lane.source).is_some_and(|it| it.log.is_some());
        is_settled && (original.is_aborted || is_led && original.status == Some(Status::Open))
    }

    /// The first copies that lie behind that of a later original.
    fn disorder(&self) -> Vec<String> {
        let lane = self.lane;
        let target = self.target.partition(&lane.target);
        let is_cleaned = target.is_some_and(|it| it.is_compacted || it.expired > Offset(0));
        // An earlier copy may have been there: one that the target has lost, or removed without a trace.
        let is_forerunner = |copy: &Carried| match copy.presence {
            Presence::Lost(_) => true,
            Presence::Unseen => is_cleaned || self.target.has_lost(&lane.target),
            Presence::Held | Presence::NeverStored => false,
        };
        let first = |original: &'_ Original| {
            let copies = || original.copies.iter().map(|number| &lane.copies[*number]);
            let first = copies().filter(|copy| copy.is_held()).map(offset).min();
            first.filter(|_| original.is_current && !copies().any(is_forerunner))
        };
        let (mut latest, mut cases): (Option<(Offset, &Original)>, _) = (None, Vec::new());
        for (copy, original) in lane.originals.iter().filter_map(|original| Some((first(original)?, original))) {
            match latest {
                // What the source has lost has no order among what took its place.
                Some((later, earlier)) if later > copy && earlier.offset < original.offset => {
                    let is_lost = earlier.status.is_none() || original.status.is_none();
                    if !(is_lost && self.source.has_lost(&lane.source)) {
                        let (earlier, original) = (earlier.offset, original.offset);
                        cases.push(format!(
                            "offset {earlier} was first copied to offset {later}, and the later offset {original} to \
                             offset {copy}"
                        ));
                    }
                }
                _ => latest = Some((copy, original)),
            }
        }
        cases
    }

    /// Whether the mirror may have been unsure of the first copy when it sent the second.
    fn may_repeat(&self, first: &Carried, second: &Carried) -> bool {
        let (route, between) = (self.route, first.sent_at..=second.sent_at);
        let has_crashed = |shore: Shore<'_>| {
            shore.evidence.ledger.witness.mirror_crashes(&route.name()).any(|started| between.contains(&started))
        };
        first.is_troubled
            || has_crashed(self.source)
            || has_crashed(self.target)
            || self.source.has_lost(&self.lane.source)
            || self.target.has_lost(&self.lane.target)
            || self.target.evidence.topic_excuse(&route.positions_topic).0.is_some()
            || self.target.evidence.ledger.witness.deleted_topics.iter().any(|it| **it == *route.positions_topic)
    }
}

/// Of a copy that is held.
pub(super) fn offset(copy: &Carried) -> Offset {
    copy.offset.unwrap_or(Offset::NONE)
}
