//! How each application meant its transactions to end and what it was told, against what the logs show.

use std::collections::BTreeMap;

use super::deeds::{Deeds, Process, Sending, Transaction};
use super::evidence::Seen;
use super::{Evidence, Moment, Promise, Violations};

pub(super) fn check(evidence: &Evidence<'_>, deeds: &Deeds<'_>, found: &mut Violations) {
    for transaction in deeds.transactions.iter().filter(|transaction| !transaction.is_excused()) {
        let process = &deeds.processes[transaction.process];
        let sendings = || transaction.sendings.iter().map(|sending| &deeds.sendings[*sending]);
        let first = |seen| sendings().find(|sending| sending.seen == seen).map(place);
        let mut add = |promise, fault: String| {
            let case = format!("the transaction that it began at {} {fault}", Moment(transaction.began));
            found.one(promise, format_args!("client {}", process.client), case);
        };
        let fault = match (first(Seen::Visible), first(Seen::Aborted), transaction.told) {
            (Some(visible), _, Some(false)) => Some(format!("was aborted, and {visible} is visible")),
            (Some(visible), ..) if transaction.commit_asked.is_none() => {
                Some(format!("was never committed, and {visible} is visible"))
            }
            (Some(visible), Some(aborted), _) => Some(format!("is visible at {visible}, and aborted at {aborted}")),
            (None, Some(aborted), Some(true)) => Some(format!("was confirmed as committed, and {aborted} is aborted")),
            _ => None,
        };
        fault.into_iter().for_each(|fault| add(Promise::AtomicTransactions, fault));

        let is_told_committed = transaction.told == Some(true) && !transaction.sendings.is_empty();
        if (is_told_committed || first(Seen::Visible).is_some())
            && let Some(successor) = successor(evidence, deeds, transaction)
        {
            let Process { client, started, .. } = successor;
            let fault = format!("was committed after {client}, started at {}, had taken its id", Moment(*started));
            add(Promise::ZombiesFenced, fault);
        }
    }
    check_unacknowledged(evidence, deeds, found);
}

/// A process that took over the transactional id for certain before the commit was asked for.
fn successor<'a>(evidence: &Evidence<'_>, deeds: &'a Deeds<'_>, transaction: &Transaction) -> Option<&'a Process<'a>> {
    let zombie = &deeds.processes[transaction.process];
    let (id, had_id, asked) =
        (zombie.role.transactional_id.as_deref()?, zombie.first_acknowledged?, transaction.commit_asked?);
    if evidence.ledger.witness.transactors.get(id)?.has_expired {
        return None;
    }
    deeds.processes[transaction.process + 1..].iter().find(|other| {
        other.role.transactional_id.as_deref() == Some(id)
            && other.started > had_id
            && other.first_acknowledged.is_some_and(|at| at < asked)
            && !evidence.transactor_excuse(id).covers(other.started)
    })
}

/// A record that was never acknowledged has no known place, so it is looked for by its content.
fn check_unacknowledged(evidence: &Evidence<'_>, deeds: &Deeds<'_>, found: &mut Violations) {
    let is_doomed = |sending: &Sending<'_>| {
        deeds.transaction_of(sending).is_some_and(|it| !it.may_be_committed() && !it.is_excused())
    };
    let mut doomed: BTreeMap<_, BTreeMap<u64, &Sending<'_>>> = BTreeMap::new();
    for sending in deeds.sendings.iter().filter(|sending| sending.place.is_none() && is_doomed(sending)) {
        if deeds.sendings_of(sending.topic, sending.content).all(is_doomed) {
            doomed.entry(sending.topic).or_default().insert(sending.content, sending);
        }
    }
    for (topic, sendings) in doomed {
        for partition in evidence.of_topic(topic) {
            for record in partition.records().iter().filter(|record| Seen::of(record) == Seen::Visible) {
                let Some(sending) = sendings.get(&record.print.content) else { continue };
                let (sent, name, offset) = (Moment(sending.at), &partition.state.partition, record.offset);
                let case = format!("what it sent at {sent} was never committed, and {name} offset {offset} is visible");
                let client = deeds.processes[sending.process].client;
                found.one(Promise::AtomicTransactions, format_args!("client {client}"), case);
            }
        }
    }
}

fn place(sending: &Sending<'_>) -> String {
    let (partition, offset) = sending.place.expect("a record is only seen at its place");
    format!("{partition} offset {offset}")
}
