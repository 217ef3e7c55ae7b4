//! Keeping one owner task for each partition that this broker leads.

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_events::GroupEvent;
use klamm_host::Task;
use klamm_wire::Offset;

use super::{Hosted, Term, owner};
use crate::broker::Broker;

pub(crate) async fn run<S: Hosted>(broker: Arc<Broker>) {
    let mut owners = BTreeMap::<i32, (Term, Task)>::new();
    let mut seen = Offset::NONE;
    loop {
        let snapshot = broker.wait_for(|now| (now.image.offset() != seen).then(|| now.clone())).await;
        seen = snapshot.image.offset();
        let mut before = std::mem::take(&mut owners);
        let mut begun = Vec::new();
        for term in Term::all(broker.id, &snapshot, S::TOPIC) {
            match before.get(&term.index()) {
                Some((running, _)) if *running == term => owners.extend(before.remove_entry(&term.index())),
                _ => begun.push(term),
            }
        }
        for (index, (term, task)) in before {
            // Stopped first, or a task that had just finished loading could put its route back.
            task.stop().await;
            S::coordinator(&broker).0.write().remove(&index);
            let partition = term.partition.name.clone();
            broker.reporter.report(GroupEvent::CoordinatorResigned { partition, epoch: term.epoch });
        }
        for term in begun {
            let task = broker.host.spawn(owner::run::<S>(broker.clone(), term.clone()));
            owners.insert(term.index(), (term, task));
        }
    }
}
