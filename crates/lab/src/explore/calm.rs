//! The steps after a storm: every fault ends, and the cluster and its clients must get back to work.

use std::time::Duration;

use super::cast::{Cast, TRANSACTIONAL_ID};
use super::plot::action_of;
use crate::DraftStep::{Do, Expect, Say, Try};
use crate::action::Span;
use crate::{ClientKind, ClientPlan, Draft, DraftStep, Requirement};

/// How long each demand may take, beyond the longest timeout of a client.
const PATIENCE: Duration = Duration::from_secs(120);
/// The partitions of a topic that must take a write. A user's topic may have thousands.
const PROBED_PARTITIONS: u32 = 12;

/// What a step of the calm insists on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Demand {
    Settles,
    TakesWrites,
    EndsTransactions,
    CatchesUp,
    Meets(Requirement),
}

pub(super) fn after(storm: &Draft) -> Vec<(Demand, DraftStep)> {
    let Cast { topics, clients, latecomers } = Cast::of(storm);
    let clients = [clients, latecomers].concat();
    let is_transactional = |client: &ClientPlan| client.get(TRANSACTIONAL_ID).is_some();
    let patience = patience(storm, &clients);
    let until = |condition: &str| Do(format!("wait until {condition} timeout {patience}"));
    let is_lasting = |client: &&ClientPlan| {
        client.topics().iter().all(|name| topics.iter().any(|topic| topic.name == name.as_str()))
    };
    let mut steps = Vec::new();
    let mut demand = |demand, more: Vec<DraftStep>| steps.extend(more.into_iter().map(|step| (demand, step)));

    // A node may still exit over a disk fault that it met just before the first reset.
    let narration = Say("The faults end. The cluster and its clients must now recover.".to_owned());
    let mending = [Try("reset".to_owned()), Do("wait 2s".to_owned()), Do("reset".to_owned())];
    demand(Demand::Settles, [narration].into_iter().chain(mending).chain([until("settled")]).collect());

    let probe = unused_name("probe", &clients);
    let producers = || clients.iter().filter(|client| client.kind == ClientKind::Producer);
    demand(Demand::TakesWrites, producers().map(|client| Try(format!("stop producer {}", client.name))).collect());
    demand(Demand::TakesWrites, vec![Do(format!("add producer {probe}"))]);
    for topic in &topics {
        let send = |index| Do(format!("send 1 record to {} partition {index} key {probe} from {probe}", topic.name));
        demand(Demand::TakesWrites, (0..topic.partitions.min(PROBED_PARTITIONS)).map(send).collect());
    }
    demand(Demand::TakesWrites, vec![Expect(format!("producer {probe} failed 0"))]);
    // A producer that has been through the storm must not be stuck on a sequence or an epoch.
    for producer in producers().filter(is_lasting).filter(|client| !is_transactional(client)) {
        let name = &producer.name;
        for topic in producer.topics() {
            let send = Do(format!("send 3 records to {topic} from {name}"));
            demand(Demand::TakesWrites, vec![send, Expect(format!("producer {name} got NONE"))]);
        }
    }

    // Processors come first, since consumers may read what they write.
    let has_transactions = clients.iter().any(is_transactional);
    for kind in [ClientKind::Processor, ClientKind::Consumer] {
        let readers = || clients.iter().filter(|client| client.kind == kind).filter(is_lasting);
        demand(Demand::CatchesUp, readers().map(|client| Try(format!("start {kind} {}", client.name))).collect());
        demand(Demand::EndsTransactions, Vec::from_iter(has_transactions.then(|| until("stable"))));
        for reader in readers() {
            let depends = is_transactional(reader) || has_transactions && reader.get("isolation.level").is_some();
            let caught_up = until(&format!("{kind} {} caught-up", reader.name));
            demand(if depends { Demand::EndsTransactions } else { Demand::CatchesUp }, vec![caught_up]);
        }
    }
    demand(Demand::Settles, vec![until("settled"), Expect("pending is 0".to_owned())]);
    steps
}

/// Kafka's defaults stand in for what a client leaves out.
fn patience(storm: &Draft, clients: &[ClientPlan]) -> Span {
    let has_grown = storm.steps.iter().filter_map(action_of).any(|action| action.starts_with("grow topic"));
    let timeouts = [("transaction.timeout.ms", 60_000), ("session.timeout.ms", 45_000), ("max.poll.interval.ms", 0)];
    let timeouts = timeouts.into_iter().chain(has_grown.then_some(("metadata.max.age.ms", 300_000)));
    let longest_ms = timeouts.flat_map(|(key, default_ms)| {
        clients.iter().map(move |client| client.get(key).and_then(|ms| ms.parse().ok()).unwrap_or(default_ms))
    });
    Span(PATIENCE + Duration::from_millis(longest_ms.max().unwrap_or(0)).min(10 * PATIENCE))
}

/// The expectation that fails when the audit finds the requirement broken.
pub(super) fn require(requirement: Requirement) -> Vec<(Demand, DraftStep)> {
    let counts: &[&str] = match requirement {
        Requirement::NoLoss => &["lost", "dropped"],
        Requirement::NoDuplicates => &["duplicated"],
        Requirement::InOrder => &["reordered"],
        Requirement::NoSkips => &["skipped"],
    };
    counts.iter().map(|count| (Demand::Meets(requirement), Expect(format!("{count} is 0")))).collect()
}

fn unused_name(stem: &str, clients: &[ClientPlan]) -> String {
    let mut names = [stem.to_owned()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
    names.find(|name| clients.iter().all(|client| client.name != *name)).expect("there is no end of names")
}
