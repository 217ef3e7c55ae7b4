//! What the lab tells its user: where it listens, what to try, and what happens.

use std::cell::RefCell;
use std::fmt::{self, Display};
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use klamm_events::Severity;
use klamm_host::Instant;
use klamm_lab::internal::{Cluster, Happening, Layout, Output, Told, located};
use serde::Serialize;

use super::DEFAULT_HTTP_PORT;
use super::api::Status;
use super::page::files;
use crate::bursts::Bursts;
use crate::journal;

/// Of one kind, from one node.
const EVENTS_PER_BURST: u32 = 6;
/// The lines that the story of a replay keeps.
const STORY_LINES: usize = 100_000;

const PLAIN: &str = "0";
const BOLD: &str = "1";
const FAINT: &str = "2";
const RED: &str = "31";
const YELLOW: &str = "33";
const CYAN: &str = "1;36";

pub struct Terminal {
    is_verbose: bool,
    bursts: Bursts,
    next_event: u64,
    /// As last told. `None` is a pause.
    speed: Option<f64>,
    /// In a replay, the lines are kept here instead of being printed.
    story: Option<RefCell<Vec<Remark>>>,
}

/// One line of what a lab tells.
#[derive(Serialize)]
pub struct Remark {
    at_ms: u64,
    source: String,
    text: String,
}

impl Terminal {
    /// Leaves out how the cluster started, unless it is verbose.
    pub fn new(is_verbose: bool, cluster: &Cluster) -> Self {
        let next_event = if is_verbose { 0 } else { cluster.event_count() };
        Self { is_verbose, bursts: Bursts::showing(EVENTS_PER_BURST), next_event, speed: Some(1.0), story: None }
    }

    pub fn collecting(is_verbose: bool, cluster: &Cluster) -> Self {
        Self { story: Some(RefCell::default()), ..Self::new(is_verbose, cluster) }
    }

    pub fn into_story(self) -> Vec<Remark> {
        self.story.unwrap_or_default().into_inner()
    }

    pub fn warn(&self, message: impl Display) {
        journal::write(format_args!("{} {}", paint(YELLOW, "warning:"), journal::printable(message)));
    }

    /// Something that the lab itself does.
    pub fn note(&self, now: Instant, message: impl Display) {
        self.line(now.since_origin(), "lab", PLAIN, message);
    }

    pub fn alert(&self, now: Instant, message: impl Display) {
        self.line(now.since_origin(), "lab", YELLOW, message);
    }

    /// Tells what a person should know of a session's output, after the events that came before it.
    pub fn news(&mut self, cluster: &Cluster, output: &Output) {
        let (source, style, text) = match output {
            Output::Met { client } => ("lab", PLAIN, format!("meets a new client, {client:?}")),
            Output::Begun { action } => ("you", CYAN, format!("> {action}")),
            Output::Told(line) => match line.kind {
                Told::Action => ("scenario", CYAN, format!("> {}", line.text)),
                Told::Met => ("scenario", PLAIN, format!("ok: {}", line.text)),
                Told::Failure => ("scenario", RED, format!("FAILED: {}", line.text)),
                _ => ("scenario", BOLD, line.text.replace('\n', " ")),
            },
            Output::Played(Ok(())) => ("scenario", BOLD, "has passed; the lab goes on".to_owned()),
            Output::Played(Err(cause)) => ("scenario", RED, format!("has failed ({cause}); the lab goes on")),
            Output::Warning(warning) => return self.warn(warning),
            Output::Reply { .. } | Output::Taken { .. } | Output::Hangup { .. } | Output::Ended { .. } => return,
        };
        let now = cluster.sim().now().since_origin();
        self.events_before(now, cluster);
        self.line(now, source, style, text);
    }

    /// Tells how fast the cluster's time passes, if that is news.
    pub fn speed(&mut self, cluster: &Cluster, speed: Option<f64>) {
        if std::mem::replace(&mut self.speed, speed) == speed {
            return;
        }
        let text = match speed {
            None => "is paused by the page".to_owned(),
            Some(1.0) => "runs in real time again".to_owned(),
            Some(speed) => format!("is run by the page at {speed} times real time"),
        };
        self.line(cluster.sim().now().since_origin(), "lab", CYAN, text);
    }

    /// `cluster` takes the place of the one so far, and its events have been told.
    pub fn rewound(&mut self, cluster: &Cluster) {
        (self.bursts, self.next_event) = (Bursts::showing(EVENTS_PER_BURST), cluster.event_count());
        let now = cluster.sim().now().since_origin();
        self.line(now, "lab", CYAN, "is rewound to this moment by the page; all that came after it is undone");
    }

    /// Tells the events that are new.
    pub fn events(&mut self, cluster: &Cluster) {
        self.events_before(Duration::MAX, cluster);
    }

    /// What an action causes in its own instant is told after it.
    fn events_before(&mut self, time: Duration, cluster: &Cluster) {
        for happening in cluster.events_since(self.next_event).iter().take_while(|happening| happening.at < time) {
            if happening.number > self.next_event {
                let missed = happening.number - self.next_event;
                self.line(happening.at, "lab", FAINT, format_args!("({missed} events were forgotten untold)"));
            }
            self.next_event = happening.number + 1;
            self.event(happening);
        }
        let now = cluster.sim().now().since_origin();
        for (source, sum) in self.bursts.close(now) {
            self.line(now, &source, FAINT, sum);
        }
    }

    fn event(&mut self, happening: &Happening) {
        let Happening { at, source, event, .. } = happening;
        let style = match event.severity() {
            Severity::Detail if !self.is_verbose => return,
            Severity::Detail => FAINT,
            Severity::Notice => PLAIN,
            Severity::Warning => YELLOW,
            Severity::Error => RED,
        };
        let text = located(happening, event.to_string());
        if self.is_verbose || self.bursts.admit(*at, source, event, &text) {
            self.line(*at, source, style, text);
        }
    }

    fn line(&self, at: Duration, source: &str, style: &str, message: impl Display) {
        let (source, text) = (journal::printable(source), journal::printable(message));
        let mut remark = Remark { at_ms: at.as_millis() as u64, source, text };
        let Some(mut story) = self.story.as_ref().map(RefCell::borrow_mut) else {
            return journal::write(format_args!("{}  {}", paint(FAINT, remark.margin()), paint(style, &remark.text)));
        };
        if story.len() == STORY_LINES {
            (remark.source, remark.text) =
                ("lab".to_owned(), "(the story is too long; the rest is left out)".to_owned());
        }
        if story.len() <= STORY_LINES {
            story.push(remark);
        }
    }
}

impl Remark {
    fn margin(&self) -> String {
        format!("{:>9.3}s  {:<12}", self.at_ms as f64 / 1000.0, self.source)
    }
}

impl Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}  {}", self.margin(), self.text)
    }
}

/// Prints the ready line, and for a person also what to do next.
pub fn announce(status: &Status, layout: Layout, as_json: bool) {
    let Status { bootstrap, regions, http, registry, seed, .. } = status;
    let regions: String = regions.iter().map(|(region, servers)| format!("  {region} {servers}")).collect();
    let ready = match as_json {
        true => serde_json::to_string(status).expect("strings and numbers are JSON"),
        false => {
            format!(
                "Klamm is ready: bootstrap.servers={bootstrap}{regions}  page {http}  registry {registry}  seed {seed}"
            )
        }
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
    let invitation = match files::are_built() {
        true => format!("Open {} to watch it, break it and rewind it.", paint(BOLD, http)),
        false => format!("This build has no page; {http} says how to get it."),
    };
    journal::write(format_args!("\n{invitation}"));
    journal::write("Point any Kafka client at the cluster. Then, in another terminal, try:\n");
    let actions = match layout {
        Layout::Local => ["create topic orders partitions=3", "kill leader orders-0", "reset"],
        Layout::ActiveActive => ["create topic west.orders partitions=3", "cut region west region east", "reset"],
        _ => ["create topic orders partitions=3", "kill region west", "reset"],
    };
    for action in actions {
        journal::write(format_args!("    {}", paint(BOLD, format_args!("{program} do{flag} {action}"))));
    }
    journal::write(format_args!("    {}", paint(BOLD, format_args!("{program} audit{flag}"))));
    journal::write("\n`do --help` lists the actions. All data is in memory, and Ctrl-C ends the lab.\n");
}

fn paint(style: &str, text: impl Display) -> String {
    let is_wanted = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    if is_wanted && io::stderr().is_terminal() { format!("\x1b[{style}m{text}\x1b[0m") } else { text.to_string() }
}
