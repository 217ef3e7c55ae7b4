//! What the simulated applications did and were told, in their own words and in order.
//!
//! The wire shows what was sent and served. Only an application knows what it processed, and how it meant a
//! transaction to end. The audit and the checker read this; nothing here judges.

use std::sync::Arc;
use std::time::Duration;

use klamm_wire::{Offset, TopicName, TopicPartition};

#[derive(Default)]
pub(crate) struct History {
    pub entries: Vec<Entry>,
}

pub(crate) struct Entry {
    pub at: Duration,
    /// The name of a producer, consumer or processor.
    pub client: Arc<str>,
    pub deed: Deed,
}

pub(crate) enum Deed {
    /// A new producer or consumer, which remembers nothing. Whatever the last one left open has no answer.
    Started(Role),
    /// The process is gone, and whether it closed its clients first.
    Ended {
        is_clean: bool,
    },
    /// A record was handed to the producer. `number` counts a client's records from 0, over all its processes.
    Sent {
        number: u64,
        topic: TopicName,
        content: u64,
        source: Option<(TopicPartition, Offset)>,
    },
    /// `Err` is Kafka's name for the error, or else a description. With `acks=0` the offset is `None`.
    Answered {
        number: u64,
        outcome: Result<(TopicPartition, Option<Offset>), String>,
    },
    /// What the client sends and commits from here on belongs to one transaction.
    Began,
    /// The client asks to commit or to abort. A process that dies before `Finished` never learns the outcome.
    Finishing {
        is_commit: bool,
    },
    Finished(Result<(), String>),
    /// The partitions that the member holds from now on.
    Assigned(Vec<TopicPartition>),
    /// A user moved a member's position or its group's committed offset, or the client reset or truncated it.
    Moved {
        partition: TopicPartition,
        to: Option<Offset>,
        cause: Move,
    },
    /// What one poll returned from one partition: offsets, each with the hash of its content.
    Polled {
        partition: TopicPartition,
        records: Vec<(Offset, u64)>,
    },
    /// The application has finished its work on these. A processor has sent their output, which may yet fail or abort.
    Processed {
        partition: TopicPartition,
        records: Vec<(Offset, u64)>,
    },
}

/// What a client is, as far as that decides what it was promised.
#[derive(Clone, Debug, Default)]
pub(crate) struct Role {
    pub group: Option<String>,
    pub transactional_id: Option<String>,
    pub reads_committed: bool,
    /// Whether a group without an offset starts at the beginning of the log.
    pub is_from_start: bool,
    /// Whether offsets are committed inside the transaction that holds the output.
    pub is_exactly_once: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Move {
    Seek,
    GroupReset,
    /// By `auto.offset.reset`, for want of a committed offset or because it was out of range.
    Reset,
    Truncation,
    /// The application goes back to records that it could not see through, as after an aborted transaction.
    Rewind,
}

/// The hash by which the audit knows a record's key, value and headers.
pub(crate) fn content<'a>(
    key: Option<&'a [u8]>,
    value: Option<&'a [u8]>,
    headers: impl IntoIterator<Item = (&'a [u8], Option<&'a [u8]>)>,
) -> u64 {
    let headers = headers.into_iter().flat_map(|(name, value)| [Some(name), value]);
    digest([key, value].into_iter().chain(headers))
}

/// Tells null from empty, and one way of splitting bytes into parts from another.
pub(crate) fn digest<'a>(parts: impl IntoIterator<Item = Option<&'a [u8]>>) -> u64 {
    parts.into_iter().fold(0, |hash, part| {
        xxhash_rust::xxh3::xxh3_64_with_seed(part.unwrap_or_default(), hash) ^ u64::from(part.is_some())
    })
}
