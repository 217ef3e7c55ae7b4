//! Folding a burst of like events into a count, since one dead broker changes every partition that it held.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_events::{Event, Severity};

pub const BURST: Duration = Duration::from_millis(500);
/// Each has fifty partitions, which would crowd out the user's own.
const INTERNAL_PARTITIONS: [&str; 2] = ["__consumer_offsets-", "__transaction_state-"];

pub struct Bursts {
    /// Of one kind, from one node.
    events_shown: u32,
    /// By node and kind of event. All kinds count as one, `None`, where they concern an internal topic.
    open: BTreeMap<(String, Option<String>), Burst>,
}

struct Burst {
    start: Duration,
    shown: u32,
    folded: u32,
}

impl Bursts {
    pub fn showing(events_shown: u32) -> Self {
        Self { events_shown, open: BTreeMap::new() }
    }

    /// Whether to show an event, which reads as `text`. If not, it is counted.
    pub fn admit(&mut self, at: Duration, source: &str, event: &Event, text: &str) -> bool {
        let is_internal =
            event.severity() < Severity::Error && INTERNAL_PARTITIONS.iter().any(|name| text.contains(name));
        let key = (source.to_owned(), (!is_internal).then(|| kind_of(event)));
        let burst = self.open.entry(key).or_insert(Burst { start: at, shown: 0, folded: 0 });
        let is_shown = !is_internal && burst.shown < self.events_shown;
        *(if is_shown { &mut burst.shown } else { &mut burst.folded }) += 1;
        is_shown
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// Ends the bursts that are over, and gives the node and the sum of each that folded something.
    pub fn close(&mut self, now: Duration) -> Vec<(String, String)> {
        let over = self.open.extract_if(.., |_, burst| burst.start + BURST <= now);
        let sum = |((source, kind), Burst { folded, .. })| match kind {
            _ if folded == 0 => None,
            Some(kind) => Some((source, format!("({folded} more of {kind}; --verbose shows all)"))),
            None => Some((source, format!("({folded} more about internal topics; --verbose shows all)"))),
        };
        over.filter_map(sum).collect()
    }
}

/// The event's name in JSON, such as `isr_changed`.
pub fn kind_of(event: &Event) -> String {
    let fields = serde_json::to_value(event).unwrap_or_default();
    fields["event"].as_str().unwrap_or("unknown").to_owned()
}
