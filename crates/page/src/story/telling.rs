//! How an event is told: its words, its tone, what it is about, and which others it is folded with.

use klamm_events::{ClientEvent, ControllerEvent, ElectionKind, Ending, Event, GroupEvent, Listed};
use klamm_events::{NodeEvent, ReplicaEvent, Severity, TransactionEvent};
use klamm_lab::internal::{EventKind, Happening, sentence};
use klamm_wire::TopicPartition;
use klamm_wire::topics::is_internal;

use super::clue::digest;
use super::meanings::error_in;
use super::memory::Memory;
use super::phrases::{counted, name_of, seconds};
use super::subjects::{group_of, member_of, partition_of, transaction_of};
use crate::protocol::{EntryKind, Tone};

/// As `klamm run` has it, but without the reasons that the chain of causes gives.
pub fn words(happening: &Happening, memory: &Memory) -> String {
    let source = &happening.source;
    match &happening.event {
        Event::Controller(ControllerEvent::LeaderElected { partition, leader, election, .. }) => {
            let how = match election {
                ElectionKind::Clean => "from the ISR",
                ElectionKind::Preferred => "as its preferred replica",
                ElectionKind::Eligible => "from the ELR",
                ElectionKind::LastKnownLeader => "as its last known leader, which may lose records",
                ElectionKind::BestLog => "for the best log that is left, which may lose records",
                ElectionKind::Unclean => "in an unclean election, which may lose records",
            };
            format!("broker {leader} was elected to lead {partition}, {how}")
        }
        Event::Controller(ControllerEvent::PartitionOffline { partition, .. }) => {
            format!("{partition} went offline, with no replica that may lead")
        }
        Event::Controller(ControllerEvent::BrokerFenced { broker, .. }) => {
            let reason = happening.event.to_string();
            format!("broker {broker} was fenced: {}", reason.rsplit("because ").next().unwrap_or_default())
        }
        Event::Controller(ControllerEvent::BrokerUnfenced { broker }) => {
            format!("broker {broker} was unfenced, and may lead and follow")
        }
        Event::Replica(ReplicaEvent::UnderMinIsr { partition, isr, min_isr, .. }) => {
            format!("the ISR of {partition} fell below its minimum of {min_isr}, to only broker {}", Listed(isr))
        }
        Event::Replica(ReplicaEvent::BecameLeader { partition, log_end, .. }) => {
            format!("{source} began to lead {partition} with a log that ended before offset {log_end}")
        }
        Event::Replica(ReplicaEvent::IsrShrinkProposed { partition, lagging, limit }) => format!(
            "broker {} had not caught up with {partition} on {source} for replica.lag.time.max.ms, {}",
            Listed(lagging),
            seconds(*limit)
        ),
        Event::Replica(ReplicaEvent::IsrExpansionProposed { partition, follower }) => {
            format!("broker {follower} caught up with {partition} on {source}")
        }
        Event::Group(GroupEvent::RebalanceBegan { group, .. }) => format!("group {group:?} began to rebalance"),
        Event::Group(event) => match member_of(event) {
            Some(member) => with_names(event.to_string(), member, memory),
            None => event.to_string(),
        },
        Event::Client(ClientEvent::SendRetried { client, partition, reason, .. }) => {
            format!("producer {client:?} will retry a write to {partition}: {}", without(partition, reason))
        }
        Event::Client(ClientEvent::SendFailed { client, partition, records, outcome_unknown, reason }) => format!(
            "producer {client:?} failed to write {} to {partition}{}: {}",
            counted((*records).into(), "record"),
            if *outcome_unknown { ", which may be in the log all the same" } else { "" },
            without(partition, reason)
        ),
        Event::Transaction(TransactionEvent::TransactionBegan { id, .. }) => format!("{id:?} began a transaction"),
        Event::Transaction(TransactionEvent::TransactionalIdGranted { id, epoch, .. }) => {
            format!("a producer took the transactional id {id:?}, which is now in epoch {epoch}")
        }
        Event::Transaction(event @ TransactionEvent::TransactionCompleted { .. }) => event.to_string(),
        Event::Replica(
            event @ (ReplicaEvent::IsrChangeRefused { .. } | ReplicaEvent::BecameFollower { leader: None, .. }),
        ) => {
            format!("{source}: {event}")
        }
        Event::Replica(ReplicaEvent::Truncated { partition, leader, from, old_end, high_watermark }) => format!(
            "{source} truncated {partition} from offset {old_end} back to {from}, to match broker {leader}{}",
            if from < high_watermark { ", and with that dropped committed records" } else { "" }
        ),
        _ => sentence(happening),
    }
}

fn without(partition: &TopicPartition, reason: &str) -> String {
    reason.replace(&format!(" for {partition}"), "")
}

/// Calls a member by its client's name, since a member id says nothing to a reader.
pub fn with_names(text: String, member: &str, memory: &Memory) -> String {
    match memory.client_of(member) {
        Some(client) => text.replace(&format!("{member:?}"), &format!("{:?}", name_of(client))),
        None => text,
    }
}

pub fn kind(event: &Event) -> EntryKind {
    use {ClientEvent as Client, ControllerEvent as Controller};
    match event {
        Event::Controller(
            Controller::LeaderElected { .. }
            | Controller::PartitionOffline { .. }
            | Controller::ControllerActivated { .. }
            | Controller::ControllerDeactivated { .. },
        ) => EntryKind::Election,
        Event::Controller(Controller::IsrChanged { .. }) | Event::Replica(_) => EntryKind::Replication,
        Event::Controller(
            Controller::BrokerRegistered { .. }
            | Controller::BrokerUnfenced { .. }
            | Controller::BrokerShuttingDown { .. }
            | Controller::BrokerFenced { .. }
            | Controller::BrokerUnregistered { .. },
        )
        | Event::Group(GroupEvent::MemberJoined { .. } | GroupEvent::MemberRemoved { .. })
        | Event::Node(_) => EntryKind::Membership,
        Event::Group(GroupEvent::RebalanceBegan { .. }) => EntryKind::Rebalance,
        Event::Client(
            Client::SendFailed { .. }
            | Client::SendRetried { .. }
            | Client::TransactionFailed { .. }
            | Client::PartitionsLost { .. }
            | Client::CommitFailed { .. },
        ) => EntryKind::Error,
        Event::Client(Client::TransactionEnded { .. }) | Event::Transaction(_) => EntryKind::Transaction,
        Event::Log(_) => EntryKind::Storage,
        _ => EntryKind::Other,
    }
}

pub fn tone(event: &Event) -> Tone {
    use ControllerEvent as Controller;
    match event {
        Event::Controller(Controller::LeaderElected { election: ElectionKind::Unclean, .. })
        | Event::Controller(Controller::PartitionOffline { .. })
        | Event::Replica(ReplicaEvent::UnderMinIsr { .. }) => Tone::Bad,
        Event::Replica(ReplicaEvent::Truncated { from, high_watermark, .. }) if from < high_watermark => Tone::Bad,
        Event::Controller(Controller::IsrChanged { previous, isr, .. }) if isr.len() > previous.len() => Tone::Good,
        Event::Controller(Controller::BrokerUnfenced { .. })
        | Event::Replica(ReplicaEvent::BackAtMinIsr { .. })
        | Event::Group(GroupEvent::GroupStabilised { .. })
        | Event::Node(NodeEvent::QuorumFound) => Tone::Good,
        Event::Client(ClientEvent::SendRetried { .. })
        | Event::Replica(ReplicaEvent::Truncated { .. })
        | Event::Group(GroupEvent::MemberRemoved { reason: klamm_events::Departure::SessionExpired { .. }, .. })
        | Event::Transaction(
            TransactionEvent::ZombieRefused { .. }
            | TransactionEvent::TransactionDecided { reason: Ending::Fenced | Ending::TimedOut, .. },
        ) => Tone::Warning,
        _ => match event.severity() {
            Severity::Error => Tone::Bad,
            Severity::Warning => Tone::Warning,
            Severity::Notice | Severity::Detail => Tone::Plain,
        },
    }
}

/// Everyday work, Kafka's own topics, and what another entry says as well.
pub fn is_detail(event: &Event) -> bool {
    use {ClientEvent as Client, ControllerEvent as Controller};
    match event {
        _ if partition_of(event).is_some_and(|partition| is_internal(&partition.topic)) => true,
        Event::Controller(Controller::TopicCreated { topic, .. }) => is_internal(topic),
        Event::Controller(Controller::IsrChanged { previous, isr, .. }) => previous == isr,
        Event::Client(Client::SendRetried { .. }) | Event::Replica(ReplicaEvent::RetryRecognised { .. }) => false,
        Event::Client(Client::PartitionsRevoked { .. } | Client::SequenceRestarted { .. })
        | Event::Controller(
            Controller::ClusterFormed { .. }
            | Controller::BrokerRegistered { .. }
            | Controller::BrokerShuttingDown { .. },
        )
        | Event::Replica(ReplicaEvent::IsrShrinkProposed { .. })
        | Event::Node(NodeEvent::Serving { .. } | NodeEvent::HandingOver) => true,
        _ => event.severity() == Severity::Detail,
    }
}

/// Equal for events that may be told as one, if they also go back to the same causes.
pub fn likeness(happening: &Happening) -> u64 {
    let Happening { event, source, number, .. } = happening;
    let particular = match event {
        Event::Controller(ControllerEvent::LeaderElected { election, .. }) => *election as u64,
        Event::Client(
            ClientEvent::SendFailed { reason, .. }
            | ClientEvent::SendRetried { reason, .. }
            | ClientEvent::CommitFailed { reason, .. },
        ) => digest((source, error_in(reason))),
        // The order of a group's steps is its story.
        Event::Group(_) | Event::Client(ClientEvent::PartitionsAssigned { .. }) if !is_detail(event) => *number,
        Event::Client(_) => digest(source),
        _ => digest((group_of(event), transaction_of(event))),
    };
    digest((EventKind::of(event), particular))
}

/// The sentence in which a client says why it failed.
pub fn failure_of(event: &Event) -> Option<&str> {
    match event {
        Event::Client(
            ClientEvent::SendFailed { reason, .. }
            | ClientEvent::SendRetried { reason, .. }
            | ClientEvent::TransactionFailed { reason, .. }
            | ClientEvent::CommitFailed { reason, .. },
        )
        | Event::Group(GroupEvent::CommitRefused { error: reason, .. }) => Some(reason),
        _ => None,
    }
}
