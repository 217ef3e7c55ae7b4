//! What a flow cannot do at present. Each is told when it begins, then once a minute, and when it ends.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use klamm_events::{MirrorEvent, Reporter};
use klamm_host::{Host, Instant};
use parking_lot::Mutex;

const REMIND_EVERY: Duration = Duration::from_secs(60);

pub(crate) struct Troubles {
    host: Host,
    flow: Arc<str>,
    reporter: Reporter,
    /// Oldest first. The subjects are few, and name no topic of the user's.
    open: Mutex<Vec<Trouble>>,
}

struct Trouble {
    subject: String,
    message: String,
    remind_at: Instant,
}

impl Troubles {
    pub fn new(host: &Host, flow: Arc<str>, reporter: Reporter) -> Self {
        Self { host: host.clone(), flow, reporter, open: Mutex::default() }
    }

    /// `subject` completes "cannot".
    pub fn raise(&self, subject: &str, cause: impl Display) {
        let (mut open, now) = (self.open.lock(), self.host.now());
        let at = open.iter().position(|trouble| trouble.subject == subject).unwrap_or_else(|| {
            open.push(Trouble { subject: subject.to_owned(), message: String::new(), remind_at: now });
            open.len() - 1
        });
        let trouble = &mut open[at];
        trouble.message = format!("cannot {subject}: {cause}");
        if trouble.remind_at <= now {
            trouble.remind_at = now + REMIND_EVERY;
            let (flow, trouble) = (self.flow.clone(), trouble.message.clone());
            drop(open);
            self.reporter.report(MirrorEvent::FlowTroubled { flow, trouble });
        }
    }

    pub fn clear(&self, subject: &str) {
        let ended = self.open.lock().extract_if(.., |trouble| trouble.subject == subject).next();
        if let Some(Trouble { subject, .. }) = ended {
            self.reporter.report(MirrorEvent::FlowRecovered { flow: self.flow.clone(), subject });
        }
    }

    /// Raises or clears.
    pub fn settle<T>(&self, subject: &str, outcome: Result<T, impl Display>) -> Option<T> {
        match &outcome {
            Ok(_) => self.clear(subject),
            Err(cause) => self.raise(subject, cause),
        }
        outcome.ok()
    }

    pub fn has_other_than(&self, subject: &str) -> bool {
        self.open.lock().iter().any(|trouble| trouble.subject != subject)
    }

    /// The others are most likely its consequences.
    pub fn oldest(&self) -> Option<String> {
        self.open.lock().first().map(|trouble| trouble.message.clone())
    }
}
