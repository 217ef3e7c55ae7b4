//! The log of the servers: `2026-01-01T12:00:00.000Z INFO  node 1: …`, or one object of JSON for each line.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use klamm_events::{Event, Severity};
use klamm_host::{Host, Latest};
use klamm_wire::NodeId;
use serde::Serialize;
use serde_json::Value;

use crate::bursts::{BURST, Bursts};
use crate::journal;

/// An operator wants each partition named, unless there are very many.
const EVENTS_PER_BURST: u32 = 100;

/// For the whole process, since a program that reads JSON expects nothing else on the stream.
static IS_JSON: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args)]
pub struct LogArgs {
    /// How to write the log on standard error
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t = Format::Text)]
    log_format: Format,
    /// Log everyday work too, and fold no burst of events into a count
    #[arg(long, short)]
    verbose: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl LogArgs {
    pub fn adopt(&self) {
        IS_JSON.store(self.log_format == Format::Json, Ordering::Relaxed);
    }
}

pub struct NodeLog {
    node: Option<NodeId>,
    is_verbose: bool,
    started: Instant,
    bursts: Latest<Bursts>,
}

#[derive(Serialize)]
struct Line {
    time: String,
    level: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    node: Option<NodeId>,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fields: Option<Value>,
}

pub fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Detail => "DEBUG",
        Severity::Notice => "INFO",
        Severity::Warning => "WARN",
        Severity::Error => "ERROR",
    }
}

pub fn line(severity: Severity, node: Option<NodeId>, message: impl Display, event: Option<&Event>) -> String {
    let time = humantime::format_rfc3339_millis(SystemTime::now().max(SystemTime::UNIX_EPOCH)).to_string();
    let (level, message) = (level(severity), journal::printable(message));
    if !IS_JSON.load(Ordering::Relaxed) {
        let label = node.map(|node| format!("node {node}: ")).unwrap_or_default();
        return format!("{time} {level:<5} {label}{message}");
    }
    let mut fields = event.and_then(|event| serde_json::to_value(event).ok());
    let event = fields.as_mut().and_then(|fields| fields.as_object_mut()?.remove("event"));
    serde_json::to_string(&Line { time, level, node, message, event, fields }).expect("these all suit JSON")
}

/// Why the process ends.
pub fn last_error(message: String) {
    match IS_JSON.load(Ordering::Relaxed) {
        true => journal::write(line(Severity::Error, None, message, None)),
        false => journal::write(format_args!("error: {message}")),
    }
}

impl NodeLog {
    pub fn new(node: Option<NodeId>, args: &LogArgs) -> Self {
        let bursts = Latest::new(Bursts::showing(EVENTS_PER_BURST));
        Self { node, is_verbose: args.verbose, started: Instant::now(), bursts }
    }

    pub fn write(&self, severity: Severity, message: impl Display) {
        journal::write(line(severity, self.node, message, None));
    }

    pub fn event(&self, event: &Event) {
        let severity = event.severity();
        if severity == Severity::Detail && !self.is_verbose {
            return;
        }
        let text = event.to_string();
        if self.is_verbose || self.bursts.update(|bursts| bursts.admit(self.started.elapsed(), "", event, &text)) {
            journal::write(line(severity, self.node, text, Some(event)));
        }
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
