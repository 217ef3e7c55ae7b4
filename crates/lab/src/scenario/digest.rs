//! Picks the few events of a step that a reader needs, and words them as sentences.

use std::mem::{Discriminant, discriminant};

use klamm_events::{
    ClientEvent, ControllerEvent, Event, GroupEvent, LogEvent, NodeEvent, ReplicaEvent, Severity, TransactionEvent,
};
use klamm_wire::topics::{CONSUMER_OFFSETS, TRANSACTION_STATE};

use super::report::{Line, Told};
use crate::Happening;

/// A step tells this many things, and counts the rest.
const LINES_PER_STEP: usize = 8;
/// More events of one kind than this are told as the first and a count.
const UNFOLDED: usize = 2;

#[derive(PartialEq)]
enum Kind {
    Client(Discriminant<ClientEvent>),
    Controller(Discriminant<ControllerEvent>),
    Group(Discriminant<GroupEvent>),
    Log(Discriminant<LogEvent>),
    Node(Discriminant<NodeEvent>),
    Replica(Discriminant<ReplicaEvent>),
    Transaction(Discriminant<TransactionEvent>),
}

/// Which events give way when a step has too many.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Aside,
    Ordinary,
    Grave,
}

pub(crate) fn digest(events: &[Happening]) -> Vec<Line> {
    // A warning is not folded into the everyday events of its kind, as an unclean election would be into clean ones.
    let mut runs: Vec<((Kind, Weight), Vec<&Happening>)> = Vec::new();
    for happening in events {
        let Some(weight) = weight(&happening.event).filter(|_| !is_internal(&happening.event)) else { continue };
        let key = (kind(&happening.event), weight);
        match runs.iter_mut().find(|(known, _)| *known == key) {
            Some((_, run)) => run.push(happening),
            None => runs.push((key, vec![happening])),
        }
    }
    let mut told: Vec<(Weight, &Happening, usize)> = Vec::new();
    for ((_, weight), run) in runs {
        match run.len() {
            ..=UNFOLDED if weight > Weight::Aside => told.extend(run.into_iter().map(|event| (weight, event, 0))),
            count => told.push((weight, run[0], count - 1)),
        }
    }
    told.sort_by_key(|(weight, happening, _)| (std::cmp::Reverse(*weight), happening.number));
    let untold: usize = told.iter().skip(LINES_PER_STEP).map(|(_, _, more)| 1 + more).sum();
    told.truncate(LINES_PER_STEP);
    told.sort_by_key(|(_, happening, _)| happening.number);
    let mut lines = Vec::from_iter(told.into_iter().map(|(_, happening, more)| {
        let more = if more > 0 { format!(" (and {more} more like it)") } else { String::new() };
        Line { at_ms: happening.at.as_millis() as u64, kind: Told::Event, text: sentence(happening) + &more }
    }));
    if let Some(last) = lines.last().filter(|_| untold > 0) {
        lines.push(Line { text: format!("(and {untold} more)"), ..last.clone() });
    }
    lines
}

/// `None` for everyday work, and for what an action or a weightier event says as well.
fn weight(event: &Event) -> Option<Weight> {
    use {ClientEvent as Client, ControllerEvent as Controller, GroupEvent as Group, NodeEvent as Node};
    match event {
        _ if event.severity() == Severity::Detail => None,
        Event::Client(Client::PartitionsRevoked { .. })
        | Event::Controller(
            Controller::BrokerRegistered { .. }
            | Controller::BrokerUnfenced { .. }
            | Controller::BrokerShuttingDown { .. }
            | Controller::ConfigChanged { .. }
            | Controller::PartitionsAdded { .. }
            | Controller::TopicCreated { .. }
            | Controller::TopicDeleted { .. },
        )
        | Event::Group(Group::GroupStabilised { .. } | Group::GroupEmptied { .. } | Group::RebalanceBegan { .. })
        | Event::Node(Node::Serving { .. } | Node::QuorumFound | Node::HandingOver | Node::Stopped) => None,
        Event::Client(Client::SendRetried { .. } | Client::SequenceRestarted { .. })
        | Event::Node(Node::QuorumLost { .. } | Node::WaitingToRegister { .. })
        | Event::Replica(ReplicaEvent::IsrShrinkProposed { .. }) => Some(Weight::Aside),
        Event::Replica(ReplicaEvent::Truncated { .. }) => Some(Weight::Grave),
        _ if event.severity() >= Severity::Warning => Some(Weight::Grave),
        _ => Some(Weight::Ordinary),
    }
}

/// Every failover touches dozens of the cluster's own partitions, which are not what a story is about.
fn is_internal(event: &Event) -> bool {
    let text = event.to_string();
    text.contains(CONSUMER_OFFSETS) || text.contains(TRANSACTION_STATE)
}

fn kind(event: &Event) -> Kind {
    match event {
        Event::Client(event) => Kind::Client(discriminant(event)),
        Event::Controller(event) => Kind::Controller(discriminant(event)),
        Event::Group(event) => Kind::Group(discriminant(event)),
        Event::Log(event) => Kind::Log(discriminant(event)),
        Event::Node(event) => Kind::Node(discriminant(event)),
        Event::Replica(event) => Kind::Replica(discriminant(event)),
        Event::Transaction(event) => Kind::Transaction(discriminant(event)),
    }
}

/// An event's own words leave out who reported it, since a node's log has no need to say so.
fn sentence(Happening { source, event, .. }: &Happening) -> String {
    use ControllerEvent::{
        ControllerActivated, ControllerDeactivated, MetadataSnapshotInstalled, MetadataTailCut, VoterCaughtUp,
        VoterRejoining, WaitingForVoters,
    };
    match event {
        Event::Controller(
            ControllerActivated { .. }
            | ControllerDeactivated { .. }
            | MetadataSnapshotInstalled { .. }
            | MetadataTailCut { .. }
            | VoterCaughtUp { .. }
            | VoterRejoining { .. }
            | WaitingForVoters { .. },
        )
        | Event::Node(_) => format!("{source} {event}"),
        Event::Controller(_) => format!("the controller {event}"),
        Event::Group(GroupEvent::MemberRemoved { member, .. } | GroupEvent::MemberPaused { member, .. }) => {
            event.to_string().replace(&**member, client_of(member))
        }
        Event::Client(_)
        | Event::Group(_)
        | Event::Replica(ReplicaEvent::UnderMinIsr { .. } | ReplicaEvent::BackAtMinIsr { .. })
        | Event::Transaction(TransactionEvent::ProducerIdReplaced { .. }) => event.to_string(),
        Event::Log(_) => format!("on {source}, {event}"),
        Event::Replica(_) => format!("{source} {event}"),
        Event::Transaction(_) => format!("the coordinator {event}"),
    }
}

/// A classic member's id is its client's, a dash and a UUID.
fn client_of(member: &str) -> &str {
    member.rsplitn(6, '-').nth(5).unwrap_or(member)
}
