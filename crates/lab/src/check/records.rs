//! What was sent to each partition, against what its leader's log holds.

use super::{Evidence, Promise, Violations};
use crate::audit::{Examined, Receipt, Stray};

pub(super) fn check(evidence: &Evidence<'_>, found: &mut Violations) {
    for Examined { partition, fates, .. } in evidence.examined {
        let Some(excuse) = evidence.partitions.get(partition).map(|it| it.excuse) else { continue };
        let is_promised = |receipt: &&Receipt| receipt.acks == -1 && !excuse.covers(receipt.sent_at);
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

        let is_idempotent = |stray: &&Stray| stray.is_idempotent;
        let repeat = |it: &Stray| format!("offset {} repeats the record at offset {}", it.offset, it.other);
        found.add(Promise::NoDuplicates, partition, fates.duplicated.iter().filter(is_idempotent).map(repeat));
        let late = |it: &Stray| format!("offset {} was sent before offset {}", it.offset, it.other);
        found.add(Promise::InOrder, partition, fates.reordered.iter().filter(is_idempotent).map(late));
        let stranger = |offset| format!("the record at offset {offset} was never sent, or only refused");
        found.add(Promise::NoStrangers, partition, fates.unexplained.iter().map(stranger));
    }
}
