//! All that was seen of one record, good or bad, for someone who holds its batch.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use klamm_wire::batch::{Header, Record};
use klamm_wire::{Offset, TopicPartition};

use super::endings::Endings;
use super::fates::{Standing, Trail};
use super::label::shown;
use super::ledger::{Answer, Attempt, Journey, Ledger};
use super::print::Print;
use super::records::Part;
use super::stories::{Teller, Wanted};
use super::{Audit, Case, Fate, Finding, first_remembered, groups, records};
use crate::Cluster;
use crate::history::Deed;

/// Of the times that a record was polled, processed, served or committed past.
const MOST_READINGS: usize = 40;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Biography {
    /// `None` if no sending of it is remembered.
    pub outcome: Option<RecordOutcome>,
    /// From its first sending on, in the words of a [`Finding`]'s story.
    pub clauses: Vec<String>,
    /// When the leader read the request that appended it, if that is known.
    pub read_at: Option<Duration>,
    /// When its producer heard that every in-sync replica has it.
    pub replicated_by: Option<Duration>,
    /// What readers did with it.
    pub readings: Vec<(Duration, String)>,
    /// What else is wrong with it: it is duplicated, reordered or skipped.
    pub findings: Vec<Finding>,
    /// How many records had to be judged to say all this.
    pub records_judged: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordOutcome {
    Judged(Fate),
    /// By retention, DeleteRecords or compaction.
    Removed,
    /// Gone, and its application made up for that with another of the same id.
    Replaced,
    /// Not in the leader's log, and nobody was told that it is.
    Unacknowledged,
}

impl Cluster {
    /// `record` is one of `batch`, which a replica of the topic that now has this name holds or once held.
    pub fn biography(&self, partition: &TopicPartition, batch: &Header, record: &Record<'_>) -> Biography {
        let (survey, interceptions, ledger) = (self.survey(), self.interceptions(), self.ledger.lock());
        let (endings, offset, print) = (Endings::of(&ledger.endings), record.offset, Print::of(batch, record));
        let is_wanted = |name: &str| *name == *partition.topic;
        let from = |sent: &[&Attempt], end| if ledger.forgotten > 0 { first_remembered(sent, end) } else { Offset(0) };
        let cases = self.cases(&survey, &ledger, &endings, is_wanted, from);
        let Some(case) = cases.iter().find(|case| case.partition == *partition) else { return Biography::default() };

        let (mut audit, wanted) = (Audit::default(), Wanted::At(partition, offset));
        let mut teller = Teller::new(&ledger, &endings, &interceptions, wanted);
        records::tally(&cases, &ledger, is_wanted, &mut audit, &mut teller);
        groups::tally(&cases, &ledger, &endings, &mut audit, &mut teller);
        let mut biography = Biography { records_judged: audit.sent, ..Biography::default() };

        // From the first reign that lacked it, its offset is another record's.
        let usurper = case.past.reigns.iter().find(|it| it.epoch > batch.leader_epoch() && it.log_end <= offset);
        let held = case.log.as_ref().and_then(|log| log.record(offset));
        let is_held = held.is_some_and(|stored| stored.leader_epoch == batch.leader_epoch());
        let until = usurper.filter(|_| !is_held).map_or(Duration::MAX, |reign| reign.since);
        let Some(trail) = trail_of(case, offset, &print, is_held) else { return biography };
        biography.clauses = teller.whole_story(Part { case, trail, source: None });
        let findings = teller.findings();
        biography.outcome = Some(match trail.standing {
            Standing::Kept => RecordOutcome::Judged(Fate::Kept),
            Standing::Pending => RecordOutcome::Judged(Fate::Pending),
            Standing::Aborted => RecordOutcome::Judged(Fate::Aborted),
            Standing::Dropped => RecordOutcome::Judged(Fate::Dropped),
            Standing::Lost | Standing::Undone if findings.iter().any(|it| it.fate == Fate::Lost) => {
                RecordOutcome::Judged(Fate::Lost)
            }
            Standing::Lost | Standing::Undone => RecordOutcome::Replaced,
            Standing::Removed => RecordOutcome::Removed,
            Standing::Absent => RecordOutcome::Unacknowledged,
        });
        let is_flaw = |it: &Finding| matches!(it.fate, Fate::Duplicated | Fate::Reordered | Fate::Skipped);
        biography.findings = findings.into_iter().filter(|it| until == Duration::MAX && is_flaw(it)).collect();

        let mut stored = trail.sent.sendings().filter(|sending| sending.attempt.may_be_stored());
        if let (Some(only), None) = (stored.next(), stored.next()) {
            biography.read_at = if let Journey::Read(at) = only.attempt.journey { Some(at) } else { None };
        }
        biography.replicated_by = trail.receipts.iter().find(|it| it.offset == offset && it.acks == -1).map(|it| it.at);
        biography.readings =
            readings(&ledger, &endings, partition, (offset, &print), trail.sent.first.attempt.at..until);
        biography
    }
}

/// The log's own record has a known owner. Any other is known by its looks, and then by what was acknowledged.
fn trail_of<'a>(case: &'a Case<'a>, offset: Offset, print: &Print, is_held: bool) -> Option<&'a Trail<'a>> {
    let mut trails = case.judged.trails.iter();
    if is_held {
        return trails.find(|trail| trail.copies.iter().any(|(at, _)| *at == offset));
    }
    let is_alike = |sent: &Print| {
        (sent.content, sent.sequence) == (print.content, print.sequence)
            && print.timestamp.is_none_or(|time| sent.timestamp == Some(time))
    };
    let alike = || trails.clone().filter(|trail| trail.sent.sendings().any(|sending| is_alike(sending.print())));
    let is_unanswered =
        |trail: &&Trail<'_>| trail.sent.sendings().any(|it| !matches!(it.attempt.answer, Answer::Acknowledged { .. }));
    alike().find(|trail| trail.receipts.iter().any(|it| it.offset == offset)).or_else(|| alike().find(is_unanswered))
}

/// `during` is the time for which the offset was this record's.
fn readings(
    ledger: &Ledger,
    endings: &Endings<'_>,
    wanted: &TopicPartition,
    (offset, print): (Offset, &Print),
    during: Range<Duration>,
) -> Vec<(Duration, String)> {
    let (mut told, mut groups) = (Vec::new(), BTreeMap::new());
    for entry in &ledger.history.entries {
        let (verb, partition, records) = match &entry.deed {
            Deed::Started(role) => {
                groups.insert(&*entry.client, role.group.as_deref());
                continue;
            }
            Deed::Polled { partition, records } => ("read", partition, records),
            Deed::Processed { partition, records } => ("processed", partition, records),
            _ => continue,
        };
        if partition == wanted && entry.at >= during.start && records.contains(&(offset, print.content)) {
            let group = groups.get(&*entry.client).copied().flatten();
            let group = group.map_or(String::new(), |group| format!(" of group {}", shown(group)));
            told.push((entry.at, format!("{verb} by {}{group}", entry.client)));
        }
    }
    let servings = ledger.servings.iter().filter(|it| it.partition == *wanted && (it.from..it.to).contains(&offset));
    told.extend(
        servings.filter(|it| during.contains(&it.at)).map(|it| (it.at, format!("fetched by {}", it.client.name))),
    );
    let mut past = BTreeSet::new();
    for commit in ledger.commits.iter().filter(|it| it.partition == *wanted && it.offset > offset) {
        if during.contains(&commit.at) && !past.contains(&commit.group) && endings.is_confirmed(commit) {
            past.insert(&commit.group);
            let text = format!("group {} committed offset {}, which is past it", shown(&commit.group), commit.offset);
            told.push((commit.at, text));
        }
    }
    told.sort_by_key(|(at, _)| *at);
    told.truncate(MOST_READINGS);
    told
}
