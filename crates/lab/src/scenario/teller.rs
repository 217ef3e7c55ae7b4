//! Writes a story as the actions are carried out. Telling only looks, so it changes no trace.

use std::fmt::Display;
use std::mem;

use super::digest::digest;
use super::report::{Line, Told};
use super::wording::{located, with_regions};
use crate::action::Action;
use crate::{Cluster, Happening, LabError, limits};

/// How much of a run is put into words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Telling {
    Silent,
    /// Each action, and the few consequences that matter.
    Story,
    /// Every event, in its reporter's own words.
    Everything,
}

pub(crate) struct Teller {
    telling: Telling,
    /// The number of the first event that has not been considered.
    next_event: u64,
    next_interception: u64,
    lines: Vec<Line>,
}

impl Teller {
    pub fn new(telling: Telling) -> Self {
        Self { telling, next_event: 0, next_interception: 0, lines: Vec::new() }
    }

    pub fn take_lines(&mut self) -> Vec<Line> {
        mem::take(&mut self.lines)
    }

    pub fn say(&mut self, cluster: &Cluster, kind: Told, text: impl Display) {
        if self.telling != Telling::Silent {
            let at_ms = cluster.sim().now().since_origin().as_millis() as u64;
            self.lines.push(Line { at_ms, kind, text: text.to_string() });
        }
    }

    /// How the cluster came up is no part of a story.
    pub fn pass_over_set_up(&mut self, cluster: &Cluster) {
        match self.telling {
            Telling::Everything => self.catch_up(cluster),
            Telling::Silent | Telling::Story => self.next_event = cluster.event_count(),
        }
    }

    /// An awaited condition is told once, when it holds.
    pub fn began(&mut self, cluster: &Cluster, action: &Action) {
        if self.telling == Telling::Everything || !matches!(action, Action::WaitUntil { .. }) {
            self.say(cluster, Told::Action, action);
        }
    }

    pub fn ended(&mut self, cluster: &Cluster, action: &Action, outcome: &str) {
        self.catch_up(cluster);
        match (self.telling, action) {
            (Telling::Silent, _) | (_, Action::Wait(_)) => {}
            (_, Action::WaitUntil { condition, .. }) => self.say(cluster, Told::Met, condition),
            (Telling::Story, _) if !adds_to(&action.to_string(), outcome) => {}
            _ => self.say(cluster, Told::Outcome, outcome),
        }
    }

    pub fn came_to_nothing(&mut self, cluster: &Cluster, action: &Action, error: &LabError) {
        self.catch_up(cluster);
        match action {
            Action::WaitUntil { .. } => self.say(cluster, Told::Outcome, format_args!("{action}: {error}")),
            _ => self.say(cluster, Told::Outcome, format_args!("that came to nothing: {error}")),
        }
    }

    /// Tells what has happened since the last time.
    pub fn catch_up(&mut self, cluster: &Cluster) {
        if self.telling == Telling::Silent {
            return;
        }
        let first = mem::replace(&mut self.next_event, cluster.event_count());
        let (events, struck) = (cluster.events_since(first), cluster.interceptions_since(self.next_interception));
        self.next_interception = struck.last().map_or(self.next_interception, |last| last.number + 1);
        let mut lines = Vec::from_iter(struck.into_iter().map(|struck| Line::event(struck.at, struck.told)));
        match self.telling {
            Telling::Everything => lines.extend(events.iter().map(verbatim)),
            _ => {
                let place = |line: Line| Line { text: with_regions(line.text, cluster.topology()), ..line };
                lines.extend(digest(&events).into_iter().map(place));
            }
        }
        lines.sort_by_key(|line| line.at_ms);
        let room = limits::EVENTS.saturating_sub(self.lines.len());
        let untold = self.next_event - first - events.len() as u64 + lines.len().saturating_sub(room) as u64;
        self.lines.extend(lines.into_iter().take(room));
        if untold > 0 {
            let text = format_args!("({untold} events are untold: a run keeps {})", limits::EVENTS);
            self.say(cluster, Told::Event, text);
        }
    }
}

fn verbatim(happening @ Happening { at, source, event, .. }: &Happening) -> Line {
    Line::event(*at, located(happening, format!("{source}: {event}")))
}

/// Whether an outcome says more than its action: what the answers to a `send` were, that there was nothing to do, or a
/// number or an error's name that the action does not have, such as which broker `leader orders-0` was.
pub fn adds_to(action: &str, outcome: &str) -> bool {
    let words = |text| str::split(text, |c: char| !c.is_alphanumeric() && !"-_".contains(c));
    let is_fact =
        |word: &str| word.contains(|c: char| c.is_ascii_digit() || c == '_') || matches!(word, "already" | "nothing");
    let awaits_answers = action.starts_with("send ") && !action.ends_with(" without waiting");
    awaits_answers || words(outcome).any(|word| is_fact(word) && !words(action).any(|known| known == word))
}

#[cfg(test)]
mod tests {
    use super::adds_to;

    #[test]
    fn an_outcome_is_told_only_if_it_has_news() {
        assert!(!adds_to("kill broker 1", "broker 1 is killed"));
        assert!(!adds_to("create topic orders partitions=3", "topic orders is created"));
        assert!(adds_to("kill leader orders-0", "broker 1 is killed"));
        assert!(adds_to("start broker 1", "broker 1 already runs"));
        assert!(adds_to("send 5 records to orders", "5 records were acknowledged"));
    }
}
