//! Groups of outside applications that have said what they processed.

use std::collections::{BTreeMap, BTreeSet};

use klamm_wire::Offset;

use super::{Cause, Readable, Reading, Subject, wire};
use crate::audit::ledger::Ledger;
use crate::audit::testimony::Mention;
use crate::audit::{Basis, Case, GroupAudit};

/// The index of a partition, and an offset in it.
type Place = (i32, Offset);

/// What one group has processed of one topic.
#[derive(Default)]
pub(super) struct Processed {
    /// By partition. Several processes may testify, so the order proves nothing.
    offsets: BTreeMap<i32, Vec<Offset>>,
    /// How often each id was named. Which copy of a duplicate was meant cannot be known.
    ids: BTreeMap<u64, usize>,
}

/// By topic and group; and how many ids were named that no known record has.
pub(super) fn resolve<'a>(cases: &'a [Case<'a>], ledger: &'a Ledger) -> (BTreeMap<(&'a str, &'a str), Processed>, u64) {
    let is_audited = |topic: &str| cases.iter().any(|case| *case.partition.topic == *topic);
    let statements = ledger.statements.iter().filter(|it| !it.group.is_empty() && it.is_current(ledger));
    let mut statements = statements.filter(|statement| is_audited(&statement.topic)).peekable();
    // Where each id can be read; and else where it was once, since a consumer may have been given it there.
    let mut places: BTreeMap<(&str, u64), [Vec<Place>; 2]> = BTreeMap::new();
    for case in cases.iter().filter(|_| statements.peek().is_some()) {
        for trail in &case.remains().1.trails {
            let Some(id) = trail.sent.first.label().id else { continue };
            let [readable, former] = places.entry((&case.partition.topic, id)).or_default();
            readable.extend(trail.readable().map(|offset| (case.partition.index, offset)));
            let once = trail.copies.first().map(|(offset, _)| *offset).or(trail.receipts.last().map(|it| it.offset));
            former.extend(once.map(|offset| (case.partition.index, offset)));
        }
    }
    let (mut groups, mut strangers) = (BTreeMap::<_, Processed>::new(), 0);
    for statement in statements {
        let processed = groups.entry((statement.topic.as_str(), statement.group.as_str())).or_default();
        for mention in &statement.processed {
            let place = match *mention {
                Mention::At(index, offset) => Some((index, offset)),
                Mention::Id(id) => {
                    let times = processed.ids.entry(id).or_default();
                    *times += 1;
                    let known = places.get(&(statement.topic.as_str(), id));
                    let copies = known.and_then(|known| known.iter().find(|copies| !copies.is_empty()));
                    copies.and_then(|copies| copies.get(*times - 1).or(copies.last())).copied()
                }
            };
            match place {
                Some((index, offset)) => processed.offsets.entry(index).or_default().push(offset),
                None => strangers += 1,
            }
        }
    }
    (groups, strangers)
}

pub(super) fn judge<'a>(subject: &Subject<'a>, processed: &Processed) -> Reading<'a> {
    let offsets = processed.offsets.get(&subject.case.partition.index).map_or(&[][..], Vec::as_slice);
    let done: BTreeSet<Offset> = offsets.iter().copied().collect();
    let on_the_wire = wire::judge(subject, true).counts;
    let counts = GroupAudit {
        delivered: done.len() as u64,
        redelivered: (offsets.len() - done.len()) as u64,
        read_aborted: done.iter().filter(|offset| subject.is_aborted(**offset)).count() as u64,
        fetched: on_the_wire.fetched,
        ..GroupAudit::on(Basis::Testimony)
    };
    let first = done.first().copied();
    let start = wire::start(subject).filter(|_| subject.is_complete).into_iter().chain(first).min();
    let frontier = subject.committed().map(|commit| commit.offset).max(done.last().copied());
    let is_passed_over = |record: &&Readable<'_>| {
        let id = record.trail.and_then(|trail| trail.sent.first.label().id);
        !done.contains(&record.offset)
            && !id.is_some_and(|id| processed.ids.contains_key(&id))
            && !subject.may_be_compacted(record)
    };
    let due = start.zip(frontier).map_or(&[][..], |(start, frontier)| subject.between(start, frontier));
    let skipped = due.iter().filter(is_passed_over).map(|record| (*record, Cause::NotTestified)).collect();
    Reading { counts, skipped, late: Vec::new() }
}
