//! What exactly-once processors consumed, against the outputs that they committed.

use std::collections::BTreeMap;

use klamm_wire::{Offset, TopicPartition};

use super::budget::Excuse;
use super::deeds::{Deeds, Process, Sending};
use super::evidence::Seen;
use super::reads::{handovers, is_left_alone};
use super::{Evidence, Promise, Violations};

/// The sendings that were made from each offset of one partition.
type Outputs<'a> = BTreeMap<Offset, Vec<&'a Sending<'a>>>;

pub(super) fn check(evidence: &Evidence<'_>, deeds: &Deeds<'_>, found: &mut Violations) {
    let mut inputs: BTreeMap<(&str, &TopicPartition), Outputs<'_>> = BTreeMap::new();
    for sending in &deeds.sendings {
        if let (Some(group), Some((input, offset))) = (&deeds.processes[sending.process].role.group, sending.source) {
            inputs.entry((group, input)).or_default().entry(*offset).or_default().push(sending);
        }
    }
    for ((group, input), outputs) in inputs {
        let members = Vec::from_iter(deeds.processes.iter().filter(|it| it.role.group.as_deref() == Some(group)));
        if members.iter().all(|member| member.role.is_exactly_once)
            && evidence.ledger.witness.members.offsets_removed(group).is_empty()
            && is_left_alone(evidence, deeds, group, input)
        {
            let cases = faults(evidence, deeds, (group, &members), input, &outputs);
            found.add(Promise::ExactlyOnce, format_args!("group {group:?}"), cases.into_iter().flatten());
        }
    }
}

fn faults(
    evidence: &Evidence<'_>,
    deeds: &Deeds<'_>,
    (group, members): (&str, &[&Process<'_>]),
    input: &TopicPartition,
    outputs: &Outputs<'_>,
) -> Option<Vec<String>> {
    let partition = evidence.named(input)?;
    let excuse: Excuse = partition.excuse.max(evidence.group_excuse(group));
    let is_excused = |sending: &&Sending<'_>| {
        deeds.transaction_of(sending).is_some_and(|it| it.is_excused() || excuse.covers(it.began))
    };
    let is_committed = |sending: &&&Sending<'_>| match sending.seen {
        Seen::Visible => true,
        Seen::Open | Seen::Unknown => deeds.transaction_of(sending).is_some_and(|it| it.told == Some(true)),
        Seen::Aborted | Seen::Absent => false,
    };
    // A failover may send a group back over what it has done.
    let handovers = Vec::from_iter(handovers(evidence, group, input));
    let stay = |sending: &Sending<'_>| handovers.partition_point(|commit| commit.at <= sending.at);
    let mut faults = Vec::new();
    for (offset, sendings) in outputs.iter().filter(|(_, sendings)| !sendings.iter().any(is_excused)) {
        // After a loss an offset may hold a second record, which is another input. `faithful-reads` judges that.
        let committed = || sendings.iter().filter(is_committed);
        let alike = |one: &Sending<'_>| committed().filter(|it| (it.input, stay(it)) == (one.input, stay(one))).count();
        let copies = committed().map(|one| alike(one)).max().unwrap_or(0);
        faults.extend((copies > 1).then(|| format!("{input} offset {offset} has {copies} committed outputs")));
    }

    let view = evidence.groups.iter().find(|view| *view.group == *group);
    let Some(consumed) = view.and_then(|view| view.offsets.iter().find(|it| it.partition == *input)) else {
        return Some(faults);
    };
    // A group that starts at the end may do so again and again, until its first commit.
    let from = match members.iter().all(|member| member.role.is_from_start) {
        true => Offset(0),
        false => outputs.iter().find(|(_, sendings)| sendings.iter().any(|it| is_committed(&it))).map(|it| *it.0)?,
    };
    let from = handovers.iter().map(|commit| commit.offset).fold(from, Offset::max);
    // The offsets' marker may be written before the output's.
    let may_be_committed = |sending: &&Sending<'_>| match sending.seen {
        Seen::Visible => true,
        Seen::Open | Seen::Unknown => deeds.transaction_of(sending).is_none_or(|it| it.may_be_committed()),
        Seen::Aborted | Seen::Absent => false,
    };
    let was_lost = excuse.max(evidence.any_transactors_excuse()).0.is_some();
    let is_missing = |offset: &Offset| match outputs.get(offset) {
        Some(sendings) => !sendings.iter().any(|sending| is_excused(sending) || may_be_committed(sending)),
        None => !was_lost,
    };
    // The group's offset may be one of a log that was lost. Then only its outputs show how far it has come in this one.
    let mut until = consumed.offset;
    if partition.excuse.0.is_some() {
        let is_kept = |offset, input| partition.look_up(offset, input) == Seen::Visible;
        let last = outputs.range(..until).rfind(|(offset, sendings)| {
            sendings.iter().filter(is_committed).filter_map(|it| it.input).any(|input| is_kept(**offset, input))
        });
        until = last.map_or(from, |(offset, _)| *offset);
    }
    let missing = partition.due(from, until, true).map(|record| record.offset).filter(is_missing);
    let consumed = consumed.offset;
    faults.extend(missing.map(|it| format!("{input} is consumed up to {consumed}, and offset {it} has no output")));
    Some(faults)
}
