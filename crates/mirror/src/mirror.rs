//! The flows and heartbeats of one process, from their start to their stop.

use std::sync::Arc;

use klamm_events::Reporter;
use klamm_host::{Host, Latest, Task};

use crate::book::Office;
use crate::config::Pulse;
use crate::troubles::Troubles;
use crate::{Config, Error, flow, formats};

/// A running mirror. Dropping it is like a crash: what was copied since the last save is copied again.
pub struct Mirror {
    life: Arc<Life>,
    _tasks: Vec<Task>,
}

#[derive(Default)]
struct Life {
    stop: Latest<bool>,
    /// Of each flow that has ended.
    outcomes: Latest<Vec<Result<(), Error>>>,
    flows: usize,
}

impl Mirror {
    /// Runs the flows and heartbeats that lead to `targets`, or with none all of them. This never waits, and whatever
    /// fails is reported and tried again.
    pub fn start(host: &Host, config: &Config, targets: &[String], reporter: Reporter) -> Self {
        let life = Arc::new(Life { flows: config.flows_to(targets).count(), ..Life::default() });
        let mut tasks = Vec::new();
        for pulse in config.pulses_to(targets) {
            let (beating, life) = (beat(host.clone(), pulse.clone(), reporter.clone()), life.clone());
            tasks.push(host.spawn(async move {
                tokio::select! {
                    biased;
                    () = life.stop.wait_until(|&stop| stop) => {}
                    () = beating => {}
                }
            }));
        }
        for flow in config.flows_to(targets) {
            let (shared, life) = (flow::Shared::new(host, flow, &reporter), life.clone());
            tasks.push(host.spawn(async move {
                let outcome = flow::run(shared, &life.stop).await;
                life.outcomes.update(|outcomes| outcomes.push(outcome));
            }));
        }
        Self { life, _tasks: tasks }
    }

    /// Waits until a flow has ended in failure. Before a stop, only one that turns out to be a circle does.
    pub async fn failure(&self) -> Error {
        self.life.outcomes.wait_for(|outcomes| outcomes.iter().find_map(|outcome| outcome.clone().err())).await
    }

    /// Waits for the batches that are on their way, and saves every position, in 26 s at most. Unless it fails, the
    /// next start copies nothing twice.
    pub async fn stop(&self) -> Result<(), Error> {
        let Life { stop, outcomes, flows } = &*self.life;
        stop.set(true);
        outcomes.wait_for(|outcomes| (outcomes.len() == *flows).then(|| outcomes.iter().cloned().collect())).await
    }
}

async fn beat(host: Host, pulse: Pulse, reporter: Reporter) {
    let (book, troubles) =
        (Office::new(&host, &pulse.to).book(&pulse.topic), Troubles::new(&host, pulse.name, reporter));
    let subject = format!("write heartbeats to {}", pulse.target);
    loop {
        let next = host.now() + pulse.every;
        let heartbeat = formats::heartbeat(&pulse.source, &pulse.target, host.calendar_ms());
        troubles.settle(&subject, book.write(Some(0), vec![heartbeat]).await);
        host.sleep_until(next).await;
    }
}

impl std::fmt::Debug for Mirror {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Mirror").finish_non_exhaustive()
    }
}
