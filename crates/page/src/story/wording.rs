//! Events as the sentences of entries and causes.

use klamm_events::{ClientEvent, ControllerEvent, ElectionKind, Ending, Event, GroupEvent};
use klamm_events::{ReplicaEvent, TransactionEvent};
use klamm_lab::internal::{Happening, sentence};
use klamm_wire::{NodeId, TopicPartition};

use super::memory::Memory;
use super::phrases::{agreeing, counted, listed, name_of, seconds};
use super::subjects::member_of;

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
            format!("the ISR of {partition} fell below its minimum of {min_isr}, to only {}", brokers(isr))
        }
        Event::Replica(ReplicaEvent::BecameLeader { partition, log_end, .. }) => {
            format!("{source} began to lead {partition} with a log that ended before offset {log_end}")
        }
        Event::Replica(ReplicaEvent::IsrShrinkProposed { partition, lagging, limit }) => format!(
            "{} had not caught up with {partition} on {source} for replica.lag.time.max.ms, {}",
            brokers(lagging),
            seconds(*limit)
        ),
        Event::Replica(ReplicaEvent::IsrExpansionProposed { partition, follower }) => {
            format!("broker {follower} caught up with {partition} on {source}")
        }
        Event::Group(GroupEvent::RebalanceBegan { group, .. }) => format!("group {group:?} began to rebalance"),
        Event::Group(GroupEvent::MemberReplaced { group, instance, .. }) => {
            format!("static member {instance:?} returned to group {group:?}, and took its predecessor's place")
        }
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
        Event::Transaction(TransactionEvent::TransactionDecided { id, reason: Ending::Fenced, .. }) => {
            format!("the coordinator aborted the open transaction of {id:?}")
        }
        Event::Transaction(TransactionEvent::TransactionDecided { id, reason: Ending::TimedOut, .. }) => {
            format!("the coordinator aborted the transaction of {id:?}, which outlasted transaction.timeout.ms")
        }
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
        Event::Streams(event) => match super::streams::fate(event) {
            Some((what, _)) => format!("on {source}, {what}"),
            None => sentence(happening),
        },
        _ => sentence(happening),
    }
}

fn brokers(ids: &[NodeId]) -> String {
    format!("{} {}", agreeing(ids, "broker", "brokers"), listed(ids))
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
