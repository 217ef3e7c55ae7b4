//! The events that a stored change amounts to.

use std::sync::Arc;

use klamm_events::{Ending, Event, TransactionEvent};

use crate::{Entry, Producer, State};

pub(crate) fn change(id: &Arc<str>, before: Option<&Entry>, after: &Entry, ending: Option<Ending>) -> Vec<Event> {
    let (Producer { id: producer, epoch }, id) = (after.producer, || id.clone());
    let step = match after.state {
        State::Empty => Some(TransactionEvent::TransactionalIdGranted { id: id(), producer, epoch }),
        State::Ongoing if before.is_some_and(|before| before.state == State::Ongoing) => None,
        State::Ongoing => Some(TransactionEvent::TransactionBegan { id: id(), producer, epoch }),
        State::Prepare(_) => {
            let partitions = after.partitions.len() as u64;
            ending.map(|reason| TransactionEvent::TransactionDecided { id: id(), reason, partitions })
        }
        State::Complete(outcome) => Some(TransactionEvent::TransactionCompleted { id: id(), outcome }),
    };
    let old = before.map(|before| before.producer.id).filter(|old| *old != producer);
    let replaced = old.map(|old| TransactionEvent::ProducerIdReplaced { id: id(), old, new: producer });
    step.into_iter().chain(replaced).map(Event::from).collect()
}
