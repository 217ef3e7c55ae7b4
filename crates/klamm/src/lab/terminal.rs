//! What the lab tells its user: where it listens, what to try, and what happens.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use klamm_events::Severity;
use klamm_host::Instant;
use klamm_lab::{Action, Happening};

use super::DEFAULT_HTTP_PORT;
use super::api::Status;
use crate::bursts::Bursts;
use crate::journal;

/// Of one kind, from one node.
const EVENTS_PER_BURST: u32 = 6;

const PLAIN: &str = "0";
const BOLD: &str = "1";
const FAINT: &str = "2";
const RED: &str = "31";
const YELLOW: &str = "33";
const CYAN: &str = "1;36";

pub struct Terminal {
    is_verbose: bool,
    bursts: Bursts,
}

impl Terminal {
    pub fn new(is_verbose: bool) -> Self {
        Self { is_verbose, bursts: Bursts::showing(EVENTS_PER_BURST) }
    }

    pub fn is_verbose(&self) -> bool {
        self.is_verbose
    }

    pub fn warn(&self, message: impl Display) {
        journal::write(format_args!("{} {}", paint(YELLOW, "warning:"), journal::printable(message)));
    }

    /// Something that the lab itself does.
    pub fn note(&self, now: Instant, message: impl Display) {
        line(now.since_origin(), "lab", PLAIN, message);
    }

    pub fn alert(&self, now: Instant, message: impl Display) {
        line(now.since_origin(), "lab", YELLOW, message);
    }

    pub fn action(&self, now: Instant, action: &Action) {
        line(now.since_origin(), "you", CYAN, format_args!("> {action}"));
    }

    pub fn event(&mut self, happening: &Happening) {
        let Happening { at, source, event, .. } = happening;
        let style = match event.severity() {
            Severity::Detail if !self.is_verbose => return,
            Severity::Detail => FAINT,
            Severity::Notice => PLAIN,
            Severity::Warning => YELLOW,
            Severity::Error => RED,
        };
        let text = event.to_string();
        if self.is_verbose || self.bursts.admit(*at, source, event, &text) {
            line(*at, source, style, text);
        }
    }

    /// Sums up the bursts that are over.
    pub fn tell_folded(&mut self, now: Instant) {
        let now = now.since_origin();
        for (source, sum) in self.bursts.close(now) {
            line(now, &source, FAINT, sum);
        }
    }
}

/// Prints the ready line, and for a person also what to do next.
pub fn announce(status: &Status, as_json: bool) {
    let Status { bootstrap, http, seed, .. } = status;
    let ready = match as_json {
        true => serde_json::to_string(status).expect("strings and numbers are JSON"),
        false => format!("Klamm is ready: bootstrap.servers={bootstrap}  API {http}  seed {seed}"),
    };
    journal::flush();
    // A script may read this one line and close the pipe, or not read at all.
    let _ = writeln!(io::stdout(), "{ready}");
    if as_json {
        return;
    }
    let flag = match http.strip_prefix("http://127.0.0.1:") {
        Some(port) if port == DEFAULT_HTTP_PORT.to_string() => String::new(),
        Some(port) => format!(" --http {port}"),
        None => format!(" --http {http}"),
    };
    // Under `cargo run`, the binary is not on the path.
    let program = std::env::args_os().next().map_or("klamm".into(), |path| path.to_string_lossy().into_owned());
    journal::write("\nPoint any Kafka client at it. Then, in another terminal, try:\n");
    for action in ["create topic orders partitions=3", "kill leader orders-0", "reset"] {
        journal::write(format_args!("    {}", paint(BOLD, format_args!("{program} do{flag} {action}"))));
    }
    journal::write("\n`do --help` lists the actions. All data is in memory, and Ctrl-C ends the lab.\n");
}

fn line(at: Duration, source: &str, style: &str, message: impl Display) {
    let margin = paint(FAINT, format_args!("{:>9.3}s  {:<12}", at.as_secs_f64(), journal::printable(source)));
    journal::write(format_args!("{margin}  {}", paint(style, journal::printable(message))));
}

fn paint(style: &str, text: impl Display) -> String {
    let is_wanted = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    if is_wanted && io::stderr().is_terminal() { format!("\x1b[{style}m{text}\x1b[0m") } else { text.to_string() }
}
