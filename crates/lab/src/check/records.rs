//! What was sent to each partition, against what its leader's log holds.

use super::{Evidence, Promise, Violations};
use crate::audit::{Examined, Receipt, Stray};

pub(super) fn check(evidence: &Evidence<'_>, found: &mut Violations) {
    // Where epochs are given out twice, a leader takes a new batch for the retry of an old one.
    let reused_epochs = evidence.any_transactors_excuse();
    for Examined { partition, fates, .. } in evidence.examined {
        let Some(known) = evidence.partitions.get(partition) else { continue };
        let is_confused = |offset| {
            let record = known.log.and_then(|log| log.record(offset));
            reused_epochs.0.is_some() && (known.is_compacted || record.is_some_and(|it| it.print.is_transactional))
        };
        let is_promised = |it: &&Receipt| {
            it.acks == -1
                && !known.excuse.covers(it.sent_at)
                && !(reused_epochs.covers(it.sent_at) && is_confused(it.offset))
        };
        let acknowledged = |Receipt { broker, offset, at, .. }: &Receipt| {
            format!("the record that broker {broker} acknowledged as offset {offset} at {}", super::Moment(*at))
        };
        let lost = fates.lost.iter().filter(is_promised);
        found.add(
            Promise::NoLoss,
            partition,
            lost.map(|it| format!("{} is not in the leader's log", acknowledged(it))),
        );
        let moved = fates.moved.iter().filter(is_promised);
        found.add(Promise::NoLoss, partition, moved.map(|it| format!("{} is now at another offset", acknowledged(it))));

        let is_idempotent = |stray: &&Stray| stray.is_idempotent && !is_confused(stray.offset);
        let repeat = |it: &Stray| format!("offset {} repeats the record at offset {}", it.offset, it.other);
        found.add(Promise::NoDuplicates, partition, fates.duplicated.iter().filter(is_idempotent).map(repeat));
        let late = |it: &Stray| format!("offset {} was sent before offset {}", it.offset, it.other);
        found.add(Promise::InOrder, partition, fates.reordered.iter().filter(is_idempotent).map(late));
        let stranger = |offset| format!("the record at offset {offset} was never sent, or only refused");
        found.add(Promise::NoStrangers, partition, fates.unexplained.iter().map(stranger));
    }
}
