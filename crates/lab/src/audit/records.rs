//! Counts records as an application knows them. Those of one topic with one id are one record, in whichever
//! partitions they lie, and so are a processor's outputs for one input.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use klamm_wire::Offset;

use super::fates::{Heard, Standing, Trail, overtaken};
use super::ledger::Ledger;
use super::origins::{Origins, Source};
use super::stories::Teller;
use super::{Audit, Case, Fate};

/// One of the times that an application handed a record to its producer.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub case: &'a Case<'a>,
    pub trail: &'a Trail<'a>,
    pub source: Option<Source<'a>>,
}

impl Part<'_> {
    fn turn(&self) -> (usize, usize) {
        (self.trail.sent.first.attempt.turn, self.trail.sent.first.place)
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Name<'a> {
    Id(u64),
    Source(Source<'a>),
}

/// The parts of each record that has a name, by topic, and by whether it was sent to an earlier topic of that name.
type Named<'a> = BTreeMap<(&'a str, bool, Name<'a>), Vec<Part<'a>>>;

/// When an application said that it has sent each id, by topic.
type Claims<'a> = BTreeMap<(&'a str, u64), Duration>;

pub(super) fn tally<'a>(
    cases: &'a [Case<'a>],
    ledger: &'a Ledger,
    is_wanted: impl Fn(&str) -> bool,
    audit: &mut Audit,
    teller: &mut Teller<'_>,
) {
    let parts = |case: &'a Case<'a>| case.judged.trails.iter().map(move |trail| Part { case, trail, source: None });
    let mut parts: Vec<Part<'a>> = cases.iter().flat_map(parts).filter(|part| !part.trail.is_mirrors()).collect();
    let mut origins = Origins::of(&ledger.history);
    if ledger.record_id.is_some() || !origins.is_empty() {
        parts.sort_by_key(Part::turn);
    }
    let mut named = Named::new();
    let present: BTreeSet<_> = cases.iter().filter(|it| it.state.is_some()).map(|it| &it.partition.topic).collect();
    for mut part in parts {
        let (topic, first) = (&part.case.partition.topic, part.trail.sent.first);
        part.source = origins.see(topic, first);
        audit.unidentified += u64::from(ledger.record_id.is_some() && first.label().id.is_none());
        audit.identified += u64::from(first.label().id.is_some());
        let is_old = first.attempt.at < ledger.chronicle.born(topic);
        if part.trail.standing == Standing::Absent && part.trail.heard() != Heard::Refused {
            audit.deleted += u64::from(is_old || !present.contains(topic) && ledger.chronicle.knows(topic));
        }
        match first.label().id.map(Name::Id).or(part.source.map(Name::Source)) {
            Some(name) => named.entry((topic, is_old, name)).or_default().push(part),
            None => count(&[part], None, audit, teller),
        }
    }

    let statements = || ledger.statements.iter().filter(|it| is_wanted(&it.topic) && it.is_current(ledger));
    let claims: Claims<'_> = statements()
        .flat_map(|it| it.sent.iter().filter_map(|label| Some(((it.topic.as_str(), label.id?), it.at))))
        .collect();
    for ((topic, is_old, name), parts) in &named {
        let claim = if let (Name::Id(id), false) = (name, is_old) { claims.get(&(*topic, *id)) } else { None };
        count(parts, claim.copied(), audit, teller);
    }
    cases.iter().for_each(|case| count_disorder(case, &named, audit, teller));

    // What is missing from the wire may only have been forgotten.
    if ledger.forgotten_before.is_none() {
        let mut told = BTreeSet::new();
        for (statement, label) in statements().flat_map(|it| it.sent.iter().map(move |label| (it, label))) {
            let key = (statement.topic.as_str(), false, Name::Id(label.id.unwrap_or_default()));
            if !named.contains_key(&key) && told.insert(key) {
                (audit.sent, audit.unknown, audit.lost) = (audit.sent + 1, audit.unknown + 1, audit.lost + 1);
                teller.of_unsent(statement, label);
            }
        }
    }
    for handed in origins.stranded().filter(|handed| is_wanted(handed.topic)) {
        (audit.sent, audit.unconfirmed, audit.dropped) = (audit.sent + 1, audit.unconfirmed + 1, audit.dropped + 1);
        teller.of_stranded(handed);
    }
}

/// `claim` is when the application said that it has sent the record.
fn count(parts: &[Part<'_>], claim: Option<Duration>, audit: &mut Audit, teller: &mut Teller<'_>) {
    audit.sent += 1;
    let heard = parts.iter().map(|part| part.trail.heard()).fold(Heard::Refused, Heard::max);
    *match heard {
        Heard::Acknowledged => &mut audit.acknowledged,
        Heard::Unknown => &mut audit.unknown,
        Heard::Unconfirmed => &mut audit.unconfirmed,
        Heard::Refused => &mut audit.refused,
    } += 1;

    let any = |standings: &[Standing]| parts.iter().any(|part| standings.contains(&part.trail.standing));
    // Without an acknowledgement, retention and compaction leave no trace of a record.
    let is_known_absent = |part: &Part<'_>| {
        let is_whole = part.case.log.as_ref().is_some_and(|log| log.start == Offset(0));
        part.trail.heard() == Heard::Refused || is_whole && part.case.judged.compaction.is_none()
    };
    let copies = parts.iter().flat_map(|part| part.trail.readable()).count();
    let copies = copies.max(usize::from(parts.iter().any(|part| part.trail.is_rescued)));
    let fate = match copies {
        2.. => Fate::Duplicated,
        1 => Fate::Kept,
        0 if any(&[Standing::Pending]) => Fate::Pending,
        0 if any(&[Standing::Lost, Standing::Undone]) => Fate::Lost,
        0 if any(&[Standing::Dropped]) => Fate::Dropped,
        0 if claim.is_some() && parts.iter().all(is_known_absent) => Fate::Lost,
        0 if any(&[Standing::Aborted]) => Fate::Aborted,
        0 => return,
    };
    audit.kept += u64::from(copies > 0);
    audit.duplicated += u64::from(fate == Fate::Duplicated);
    audit.pending += u64::from(fate == Fate::Pending);
    audit.lost += u64::from(fate == Fate::Lost);
    audit.dropped += u64::from(fate == Fate::Dropped);
    audit.aborted += u64::from(any(&[Standing::Aborted]));
    teller.of_record(fate, parts, claim);
}

/// An application's own resend has the place of its first try. Aborted records, and later copies, have none.
fn count_disorder<'a>(case: &'a Case<'a>, named: &Named<'a>, audit: &mut Audit, teller: &mut Teller<'_>) {
    let Some(log) = &case.log else { return };
    let mut seen_ids = BTreeSet::new();
    let firsts = log.records.iter().zip(&case.judged.owners).filter_map(|(stored, owner)| {
        let trail = &case.judged.trails[(*owner)?];
        if trail.is_mirrors() || trail.readable().next() != Some(stored.offset) {
            return None;
        }
        let mut first = trail;
        if let Some(id) = trail.sent.first.label().id.filter(|_| !trail.print().is_transactional) {
            seen_ids.insert(id).then_some(())?;
            let tries = named.get(&(case.partition.topic.as_str(), false, Name::Id(id))).into_iter().flatten();
            let mut here = tries.filter(|part| std::ptr::eq(part.case, case)).map(|part| part.trail);
            first = here.find(|other| other.sent.stream == trail.sent.stream).unwrap_or(trail);
        }
        Some((trail.sent.stream, first.sent.place, (stored.offset, trail, first)))
    });
    for ((offset, trail, first), (other, _, later)) in overtaken(firsts) {
        audit.reordered += 1;
        let tries = [first, trail].map(|trail| Part { case, trail, source: None });
        teller.of_overtaken(&tries[usize::from(std::ptr::eq(first, trail))..], offset, (other, later));
    }
}
