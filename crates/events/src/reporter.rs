//! How events and views leave a process.

use std::sync::{Arc, Weak};

use crate::{Event, View};

/// Listens to one process. It is called with locks held, so it must not call back into what it observes.
pub trait Observer: Send + Sync {
    fn event(&self, event: Event);

    /// Offers a probe, to be read between polls of the process's tasks.
    fn probe(&self, _probe: Weak<dyn Probe>) {}
}

/// A window on a running component. Reading draws no randomness, wakes no task and changes nothing.
pub trait Probe: Send + Sync {
    fn views(&self) -> Vec<View>;
}

/// Where a component sends its events and probes. The default tells nobody.
#[derive(Clone, Default)]
pub struct Reporter(Option<Arc<dyn Observer>>);

impl Reporter {
    pub fn new(observer: Arc<dyn Observer>) -> Self {
        Self(Some(observer))
    }

    pub fn report(&self, event: impl Into<Event>) {
        if let Some(observer) = &self.0 {
            observer.event(event.into());
        }
    }

    /// The probe is forgotten when its last owner drops it.
    pub fn register<P: Probe + 'static>(&self, probe: &Arc<P>) {
        if let Some(observer) = &self.0 {
            observer.probe(Arc::downgrade(probe) as Weak<P>);
        }
    }
}

impl std::fmt::Debug for Reporter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Reporter")
    }
}
