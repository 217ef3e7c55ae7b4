//! The log of `klamm serve` and `klamm mirror`: events as `2026-01-01T12:00:00.000Z INFO  node 1: …`.

use std::fmt::Display;
use std::time::{Duration, Instant, SystemTime};

use klamm_events::{Event, Observer, Severity};
use klamm_host::{Host, Latest};
use klamm_wire::NodeId;

use crate::bursts::{BURST, Bursts};
use crate::journal;

/// An operator wants each partition named, unless there are very many.
const EVENTS_PER_BURST: u32 = 100;

pub struct NodeLog {
    /// Leads every message.
    label: String,
    is_verbose: bool,
    started: Instant,
    bursts: Latest<Bursts>,
}

impl NodeLog {
    pub fn new(node: NodeId, is_verbose: bool) -> Self {
        Self { label: format!("node {node}: "), ..Self::unlabelled(is_verbose) }
    }

    pub fn unlabelled(is_verbose: bool) -> Self {
        Self {
            label: String::new(),
            is_verbose,
            started: Instant::now(),
            bursts: Latest::new(Bursts::showing(EVENTS_PER_BURST)),
        }
    }

    pub fn write(&self, severity: Severity, message: impl Display) {
        let level = match severity {
            Severity::Detail => "DEBUG",
            Severity::Notice => "INFO",
            Severity::Warning => "WARN",
            Severity::Error => "ERROR",
        };
        let time = humantime::format_rfc3339_millis(SystemTime::now().max(SystemTime::UNIX_EPOCH));
        journal::write(format_args!("{time} {level:<5} {}{}", self.label, journal::printable(message)));
    }

    /// Sums up each burst when it is over. Never ends.
    pub async fn tell_folded(&self, host: Host) {
        loop {
            self.bursts.wait_until(|bursts| !bursts.is_empty()).await;
            host.sleep(BURST).await;
            self.close_bursts(self.started.elapsed());
        }
    }

    fn close_bursts(&self, now: Duration) {
        for (_, sum) in self.bursts.update(|bursts| bursts.close(now)) {
            self.write(Severity::Notice, sum);
        }
    }

    /// Sums up what is still folded, before the process ends.
    pub fn finish(&self) {
        self.close_bursts(Duration::MAX);
    }
}

impl Observer for NodeLog {
    fn event(&self, event: Event) {
        let severity = event.severity();
        if severity == Severity::Detail && !self.is_verbose {
            return;
        }
        let text = event.to_string();
        if self.is_verbose || self.bursts.update(|bursts| bursts.admit(self.started.elapsed(), "", &event, &text)) {
            self.write(severity, text);
        }
    }
}
