//! Records that cannot be read, processed or written, and the handlers that decide about them.

use std::sync::Arc;

use klamm_client::ConsumedRecord;

use crate::Error;

/// A failure that is the fault of one record. The kind of its error is `Deserialization`, `Processing` or `Production`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Poison<'a> {
    /// What went wrong.
    pub error: &'a Error,
    /// The name of the node that failed.
    pub node: &'a str,
    /// The input as it was read. Punctuation has none, nor has a result that waited in the cache.
    pub record: Option<&'a ConsumedRecord>,
}

/// What to do about a [`Poison`]. Either way it goes to the dead-letter topic, if there is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Drop it at this node, and go on.
    Continue,
    /// Stop the instance. The record is not committed, so the next start meets it again.
    Fail,
}

/// A message may quote its record, and a dead letter has to fit into a request.
const LONGEST_MESSAGE: usize = 4096;

pub(crate) type Handler = Arc<dyn Fn(&Poison<'_>) -> Verdict + Send + Sync>;

/// The headers that KIP-1034 adds to a dead letter, after those that the record had.
pub(crate) fn explanation(poison: &Poison<'_>) -> Vec<klamm_client::Header> {
    let record = poison.record;
    let facts = [
        ("exception", Some(format!("{:?}", poison.error.kind()))),
        ("message", Some(poison.error.to_string().chars().take(LONGEST_MESSAGE).collect())),
        ("stacktrace", Some(format!("at node {}", poison.node))),
        ("topic", record.map(|record| record.partition.topic.to_string())),
        ("partition", Some(record.map_or(-1, |record| record.partition.index).to_string())),
        ("offset", Some(record.map_or(-1, |record| record.offset.0).to_string())),
    ];
    let header = |(name, text): (&str, Option<String>)| {
        klamm_client::Header::new(format!("__streams.errors.{name}"), text.map(Into::into))
    };
    facts.into_iter().map(header).collect()
}
