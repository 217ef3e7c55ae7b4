//! How an application learns what became of a record. All records of a batch share one verdict, so that a record
//! costs no allocation.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::FutureExt;
use futures_util::future::Shared;
use klamm_wire::{Offset, Timestamp, TopicPartition};
use tokio::sync::oneshot;

use crate::{Error, ErrorKind};

/// Resolves when its record is acknowledged or given up. The record is sent whether or not this is awaited.
pub struct Delivery {
    pub(super) ticket: Ticket,
    /// The record's place in its batch.
    pub(super) index: u32,
    pub(super) partition: TopicPartition,
    pub(super) timestamp: Timestamp,
}

/// Where a record was written.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Receipt {
    /// The partition that holds it.
    pub partition: TopicPartition,
    /// `None` with `acks=0`, which gets no reply.
    pub offset: Option<Offset>,
    /// The record's own, or the broker's if the topic uses `LogAppendTime`.
    pub timestamp: Timestamp,
}

/// A batch as its leader took it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Written {
    pub base_offset: Option<Offset>,
    pub append_time: Option<Timestamp>,
}

#[derive(Clone)]
pub(super) enum Verdict {
    Written(Written),
    Failed(Error),
    /// The batch was too large. Its records from `at` onward are in the second half.
    Split {
        at: u32,
        halves: Box<[Ticket; 2]>,
    },
}

pub(super) type Ticket = Shared<oneshot::Receiver<Verdict>>;

impl Delivery {
    /// The partition that was chosen for the record.
    pub fn partition(&self) -> &TopicPartition {
        &self.partition
    }
}

impl Future for Delivery {
    type Output = Result<Receipt, Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        loop {
            match ready!(self.ticket.poll_unpin(context)) {
                Ok(Verdict::Written(Written { base_offset, append_time })) => {
                    return Poll::Ready(Ok(Receipt {
                        partition: self.partition.clone(),
                        offset: base_offset.map(|base| Offset(base.0.saturating_add(self.index.into()))),
                        timestamp: append_time.unwrap_or(self.timestamp),
                    }));
                }
                Ok(Verdict::Failed(error)) => return Poll::Ready(Err(error)),
                Ok(Verdict::Split { at, halves }) => {
                    let [first, second] = *halves;
                    (self.ticket, self.index) =
                        if self.index < at { (first, self.index) } else { (second, self.index - at) };
                }
                Err(_) => {
                    let message = format!("the producer was dropped before {} acknowledged the record", self.partition);
                    return Poll::Ready(Err(Error::new(ErrorKind::Closed, message).with_unknown_outcome(true)));
                }
            }
        }
    }
}

impl std::fmt::Debug for Delivery {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Delivery").field("partition", &self.partition).finish_non_exhaustive()
    }
}

/// Waits until every record of these batches is acknowledged or given up.
pub(super) async fn settled(mut tickets: Vec<Ticket>) {
    while let Some(ticket) = tickets.pop() {
        if let Ok(Verdict::Split { halves, .. }) = ticket.await {
            tickets.extend(*halves);
        }
    }
}
