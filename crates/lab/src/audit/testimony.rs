//! What an outside application says that it has sent and processed. The wire cannot show either.

use std::cmp::Reverse;
use std::time::Duration;

use klamm_wire::{Offset, TopicName, TopicPartition};
use serde::{Deserialize, Serialize};

use super::label::{Label, hash_of_id};
use super::ledger::Ledger;
use crate::{Cluster, LabError};

/// An application's own account of one topic. Each adds to the earlier ones.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Testimony {
    pub topic: String,
    /// The ids of the records that the application takes for safely sent.
    #[serde(default)]
    pub sent: Vec<String>,
    /// The group that did the processing.
    #[serde(default)]
    pub group: Option<String>,
    /// Every record whose processing was finished, as often as that happened.
    #[serde(default)]
    pub processed: Vec<RecordReference>,
}

impl Testimony {
    /// Sent and processed together.
    pub(crate) const MOST_RECORDS: usize = 1_000_000;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a record is given as its id in a string, or as {\"partition\": 0, \"offset\": 5}")]
pub enum RecordReference {
    Id(String),
    At { partition: i32, offset: i64 },
}

/// A testimony as the ledger keeps it.
pub(super) struct Statement {
    pub at: Duration,
    pub topic: TopicName,
    pub sent: Vec<Label>,
    /// Empty if it names none.
    pub group: String,
    pub processed: Vec<Mention>,
}

#[derive(Clone, Copy)]
pub(super) enum Mention {
    Id(u64),
    At(i32, Offset),
}

impl Statement {
    pub fn is_current(&self, ledger: &Ledger) -> bool {
        self.at >= ledger.chronicle.born(&self.topic)
    }
}

impl Cluster {
    /// Makes the audit's verdicts on an outside application exact. A testimony that is refused changes nothing.
    pub fn take_testimony(&self, testimony: Testimony) -> Result<(), LabError> {
        let [writer, reader] = [None, testimony.group.as_deref()].map(|group| self.venue(&testimony.topic, group));
        reader.check_testimony(&testimony)?;
        let Testimony { topic, sent, group, processed } = testimony;
        if std::ptr::eq(writer, reader) {
            reader.note_statement(&topic, &sent, group, &processed);
        } else {
            writer.note_statement(&topic, &sent, None, &[]);
            reader.note_statement(&topic, &[], group, &processed);
        }
        Ok(())
    }

    /// For a witness that knows which cluster it used.
    pub(crate) fn take_own_testimony(&self, testimony: Testimony) -> Result<(), LabError> {
        self.check_testimony(&testimony)?;
        self.note_statement(&testimony.topic, &testimony.sent, testimony.group, &testimony.processed);
        Ok(())
    }

    /// The cluster in which a group, or else a writer of the topic, was last heard. Otherwise the first that has it.
    fn venue(&self, topic: &str, group: Option<&str>) -> &Self {
        let rank = |cluster: &&Self| {
            let has_topic = cluster.decisions().partitions().any(|state| *state.partition.topic == *topic);
            let ledger = cluster.ledger.lock();
            let spoken = group.and_then(|group| ledger.members.get(group)?.values().max().copied());
            let mut writes = ledger.attempts.iter().filter(|attempt| !attempt.client.is_mirror);
            let written = writes.rfind(|attempt| *ledger.chronicle.name(&attempt.topic) == *topic);
            Reverse((has_topic, spoken, written.map(|attempt| attempt.at)))
        };
        self.clusters().min_by_key(rank).unwrap_or(self)
    }

    fn note_statement(&self, topic: &str, sent: &[String], group: Option<String>, processed: &[RecordReference]) {
        let mention = |record: &RecordReference| match record {
            RecordReference::Id(id) => Mention::Id(hash_of_id(id.as_bytes())),
            RecordReference::At { partition, offset } => Mention::At(*partition, Offset(*offset)),
        };
        let at = self.sim().now().since_origin();
        let mut ledger = self.ledger.lock();
        ledger.statements.push(Statement {
            at,
            topic: topic.into(),
            sent: sent.iter().map(|id| Label::new(Some(id.as_bytes()), None, None)).collect(),
            group: group.unwrap_or_default(),
            processed: processed.iter().map(mention).collect(),
        });
        ledger.tidy(at);
    }

    fn check_testimony(&self, Testimony { topic, sent, group, processed }: &Testimony) -> Result<(), LabError> {
        let refuse = |why: String| Err(LabError::Invalid(why));
        if sent.len() + processed.len() > Testimony::MOST_RECORDS {
            let most = Testimony::MOST_RECORDS;
            return refuse(format!("a testimony lists at most {most} records; send it in several parts"));
        }
        let mut last_partition = 0;
        let mut has_ids = !sent.is_empty();
        for record in processed {
            match *record {
                RecordReference::Id(_) => has_ids = true,
                RecordReference::At { partition: partition @ 0.., offset: 0.. } => {
                    last_partition = partition.max(last_partition);
                }
                RecordReference::At { partition, offset } => {
                    return refuse(format!(
                        "no record is at partition {partition}, offset {offset}; both count from 0"
                    ));
                }
            }
        }
        self.survey().named(&TopicPartition::new(topic.as_str(), last_partition))?;
        match group {
            Some(group) if group.is_empty() => refuse("`group` is empty; give the consumer's group.id".into()),
            None if !processed.is_empty() => refuse("`processed` needs `group`, the consumer's group.id".into()),
            None if sent.is_empty() => {
                refuse("the testimony says nothing; give `sent`, or `group` and `processed`".into())
            }
            _ if has_ids && self.ledger.lock().record_id.is_none() => refuse(
                "the testimony names records by id, and the lab does not know where they keep one; start it with \
                 --record-id, such as `--record-id key`"
                    .into(),
            ),
            _ => Ok(()),
        }
    }
}
