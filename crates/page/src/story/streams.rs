//! How the events of a Streams instance are told.

use klamm_events::{DropReason, InstanceState, Severity, StreamsEvent};
use klamm_wire::{Offset, TopicPartition};

use super::clue::digest;
use crate::protocol::EntryKind;

/// What became of a record, and why. `None` for an event that is about no record.
pub fn fate(event: &StreamsEvent) -> Option<(String, String)> {
    let named = |record: &Option<(TopicPartition, Offset)>| {
        record.as_ref().map_or("a result".to_owned(), |(partition, offset)| format!("offset {offset} of {partition}"))
    };
    Some(match event {
        StreamsEvent::RecordDropped { task, node, record, reason, .. } => {
            let why = match reason {
                DropReason::Late { timestamp, stream_time, .. } => format!(
                    "it was {} s behind stream time, and its window had closed",
                    stream_time.0.abs_diff(timestamp.0) as f64 / 1000.0
                ),
                _ => reason.to_string(),
            };
            (format!("task {task} dropped {} at {node}", named(record)), why)
        }
        StreamsEvent::PoisonSkipped { task, node, record, cause, dead_letters, .. } => {
            let what = match dead_letters {
                Some(topic) => format!("task {task} sent {} to {topic}", named(record)),
                None => format!("task {task} skipped {}", named(record)),
            };
            (what, format!("it failed at {node}: {cause}"))
        }
        StreamsEvent::KeyMisplaced { task, record: (partition, _), key, expected, is_by_other_partitioner, .. } => {
            let why = match is_by_other_partitioner {
                true => {
                    "its writer has another partitioner: librdkafka's default (CRC32) and Java's (murmur2) differ in \
                     just this way"
                }
                false => "its writer chose the partition in another way than this application does",
            };
            let what = format!("task {task} found the key {key:?} in {partition}, not in partition {expected}");
            (what, why.to_owned())
        }
        _ => return None,
    })
}

pub fn kind(event: &StreamsEvent) -> EntryKind {
    match event {
        StreamsEvent::InstanceChanged { .. } | StreamsEvent::TasksAssigned { .. } => EntryKind::Membership,
        StreamsEvent::TaskRestored { .. } | StreamsEvent::StoreRebuilt { .. } => EntryKind::Storage,
        StreamsEvent::CommitAborted { .. }
        | StreamsEvent::RecordDropped { .. }
        | StreamsEvent::PoisonSkipped { .. }
        | StreamsEvent::KeyMisplaced { .. } => EntryKind::Error,
        _ => EntryKind::Other,
    }
}

pub fn is_detail(event: &StreamsEvent) -> bool {
    match event {
        StreamsEvent::InstanceChanged { state, .. } => {
            !matches!(state, InstanceState::Running | InstanceState::Failed(_))
        }
        StreamsEvent::TaskRestored { records, .. } | StreamsEvent::GlobalStoreLoaded { records, .. } => *records == 0,
        _ => event.severity() == Severity::Detail,
    }
}

/// Events of one instance are folded, unless their order is the story or their reasons differ.
pub fn likeness(source: &str, number: u64, event: &StreamsEvent) -> u64 {
    match event {
        StreamsEvent::InstanceChanged { .. } | StreamsEvent::TasksAssigned { .. } => number,
        _ => digest((source, meaning(event))),
    }
}

pub fn partition_of(event: &StreamsEvent) -> Option<&TopicPartition> {
    match event {
        StreamsEvent::RecordDropped { record: Some((partition, _)), .. }
        | StreamsEvent::PoisonSkipped { record: Some((partition, _)), .. }
        | StreamsEvent::KeyMisplaced { record: (partition, _), .. } => Some(partition),
        _ => None,
    }
}

pub fn meaning(event: &StreamsEvent) -> Option<&'static str> {
    Some(match event {
        StreamsEvent::TasksAssigned { .. } => {
            "A task is one sub-topology on one partition number: 0_2 runs sub-topology 0 on partition 2 of its topics."
        }
        StreamsEvent::TaskRestored { .. } => {
            "Every change to a store is also written to its changelog topic. A task replays what its own copy lacks, \
             which for a standby is little, and processes nothing until it is through."
        }
        StreamsEvent::StoreRebuilt { .. } => "The changelog is the truth, and a store is only a copy of it.",
        StreamsEvent::CommitAborted { .. } => {
            "It goes back to the last commit. Under exactly-once the results since then are aborted; otherwise they \
             stay, and come again."
        }
        StreamsEvent::RecordDropped { reason: DropReason::Late { .. }, .. } => {
            "Stream time is the latest timestamp that the task has seen. A window takes late records only until stream \
             time has passed its end by the grace period."
        }
        StreamsEvent::RecordDropped { .. } => "Aggregations and joins leave out a record with a null key or value.",
        StreamsEvent::PoisonSkipped { dead_letters: Some(_), .. } => {
            "The dead letter has the record's own bytes, and the cause in its headers. Processing goes on."
        }
        StreamsEvent::KeyMisplaced { .. } => {
            "A task sees one partition number of each topic, so a key must have the same number in all of them. Give \
             every writer the same partitioner, or repartition."
        }
        _ => return None,
    })
}
