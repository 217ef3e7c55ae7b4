//! Hears when a consumer moves its own position, which no call tells the application.

use std::sync::{Arc, Weak};

use klamm_events::{ClientEvent, Event, Observer, Probe, Reporter, ResetReason, View};
use parking_lot::Mutex;

use super::{App, Client};
use crate::history::{Deed, Move};

struct Listener {
    client: Arc<Client>,
    journal: Reporter,
    probes: Arc<Probes>,
}

#[derive(Default)]
struct Probes(Mutex<Vec<Weak<dyn Probe>>>);

/// Passes everything on to the application's own reporter.
pub(super) fn reporter(app: &App) -> Reporter {
    let probes = Arc::<Probes>::default();
    app.reporter.register(&probes);
    Reporter::new(Arc::new(Listener { client: Arc::clone(&app.client), journal: app.reporter.clone(), probes }))
}

impl Observer for Listener {
    fn event(&self, event: Event) {
        if let Event::Client(ClientEvent::OffsetReset { partition, offset, reason, .. }) = &event {
            let cause = match reason {
                ResetReason::Sought => Move::Seek,
                ResetReason::Truncated { .. } => Move::Truncation,
                _ => Move::Reset,
            };
            self.client.note(Deed::Moved { partition: partition.clone(), to: Some(*offset), cause });
        }
        self.journal.report(event);
    }

    fn probe(&self, probe: Weak<dyn Probe>) {
        self.probes.0.lock().push(probe);
    }
}

impl Probe for Probes {
    fn views(&self) -> Vec<View> {
        self.0.lock().iter().filter_map(Weak::upgrade).flat_map(|probe| probe.views()).collect()
    }
}
