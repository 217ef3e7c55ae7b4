//! How long the two apps waited, by their own history.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::history::{Deed, Entry};

/// From when to when an app waited for one thing.
#[derive(Clone, Copy)]
pub(super) struct Wait {
    pub from: Duration,
    pub until: Duration,
}

#[derive(Default)]
pub(super) struct Waits {
    /// From a send to its acknowledgement.
    pub acknowledgements: Vec<Wait>,
    /// From an acknowledgement to the end of the consumer's first work on that record.
    pub deliveries: Vec<Wait>,
    /// For a transaction to end.
    pub endings: Vec<Wait>,
    /// When the consumer was given each record.
    pub receipts: Vec<Duration>,
    pub failed: u64,
    pub first_error: Option<String>,
}

impl Wait {
    pub fn length(&self) -> Duration {
        self.until.saturating_sub(self.from)
    }
}

impl Waits {
    pub fn of<'a>(history: impl IntoIterator<Item = &'a Entry>) -> Self {
        let (mut waits, mut ending) = (Self::default(), None);
        let (mut sent, mut acknowledged, mut processed) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        for Entry { at, deed, .. } in history {
            match deed {
                Deed::Sent { number, content, .. } => drop(sent.insert(*number, (*at, *content))),
                Deed::Answered { number, outcome: Ok(_) } => {
                    let Some((from, content)) = sent.remove(number) else { continue };
                    waits.acknowledgements.push(Wait { from, until: *at });
                    acknowledged.insert(content, *at);
                }
                Deed::Answered { outcome: Err(error), .. } => {
                    waits.failed += 1;
                    waits.first_error.get_or_insert_with(|| error.clone());
                }
                Deed::Finishing { .. } => ending = Some(*at),
                Deed::Finished(_) => waits.endings.extend(ending.take().map(|from| Wait { from, until: *at })),
                Deed::Polled { records, .. } => waits.receipts.extend(records.iter().map(|_| *at)),
                Deed::Processed { records, .. } => {
                    for (_, content) in records {
                        processed.entry(*content).or_insert(*at);
                    }
                }
                _ => {}
            }
        }
        let delivery = |(content, until): (u64, Duration)| Some(Wait { from: *acknowledged.get(&content)?, until });
        waits.deliveries = processed.into_iter().filter_map(delivery).collect();
        waits
    }
}

pub(super) fn longest<'a>(waits: impl IntoIterator<Item = &'a Wait>) -> Duration {
    waits.into_iter().map(Wait::length).max().unwrap_or_default()
}
