//! Which topics a flow copies, and what it calls the copies and its own topics. The names are MirrorMaker 2's.
//!
//! The rules are kept as patterns, so that the search for circles reasons about the very rules that a running flow
//! applies.

mod automaton;
pub(crate) mod circles;
mod pattern;

use std::fmt;

pub(crate) use pattern::Pattern;

pub(crate) const HEARTBEATS: &str = "heartbeats";

/// The settings under `replication.policy`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Policy {
    /// Copies keep their names, but for those of heartbeats.
    pub is_identity: bool,
    pub separator: String,
    /// In the names of checkpoints and offset syncs.
    pub internal_separator: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Naming {
    pub source: String,
    pub target: String,
    pub policy: Policy,
    /// In words.
    topics: String,
    /// No name passes both.
    ways: [Way; 2],
}

/// One way for a topic to be copied.
#[derive(Clone, Debug)]
struct Way {
    /// Each with whether the name must match it, or must not.
    tests: Vec<(Pattern, bool)>,
    prefix: String,
    is_for_heartbeats: bool,
}

impl Naming {
    pub fn new(
        (source, target): (&str, &str),
        policy: Policy,
        (topics, excluded): (Pattern, Pattern),
        always_copies_heartbeats: bool,
    ) -> Self {
        let (between, within) = (regex::escape(&policy.separator), regex::escape(&policy.internal_separator));
        let known = |list: String| Pattern::of_list(&list).expect("every part is escaped");
        let heartbeats = known(format!("(.*{between})?{HEARTBEATS}"));
        let internal = known(format!(r"__.*,\..*,mm2.*(\.|{within})internal,.*{within}checkpoints{within}internal"));
        let from_target = known(format!("(.*{between})?{}{between}.+", regex::escape(target)));
        let in_words = format!("{topics} but not {excluded}");
        let chosen = [(topics, true), (excluded, false)];
        let prefixed = Way {
            tests: vec![(internal.clone(), false), (from_target, false)],
            prefix: format!("{source}{}", policy.separator),
            is_for_heartbeats: false,
        };
        let mut ordinary = match policy.is_identity {
            true => Way { tests: vec![(internal, false)], prefix: String::new(), is_for_heartbeats: false },
            false => prefixed.clone(),
        };
        ordinary.tests.extend(chosen.iter().cloned().chain([(heartbeats.clone(), false)]));
        let mut beating = Way { is_for_heartbeats: true, ..prefixed };
        beating.tests.push((heartbeats, true));
        beating.tests.extend(chosen.into_iter().filter(|_| !always_copies_heartbeats));
        Self {
            source: source.to_owned(),
            target: target.to_owned(),
            policy,
            topics: in_words,
            ways: [ordinary, beating],
        }
    }

    pub fn copies(&self, topic: &str) -> bool {
        self.ways.iter().any(|way| way.tests.iter().all(|(pattern, wanted)| pattern.matches(topic) == *wanted))
    }

    pub fn remote_name(&self, topic: &str) -> String {
        let Policy { is_identity, separator, .. } = &self.policy;
        let is_heartbeats = topic.strip_suffix(HEARTBEATS).is_some_and(|it| it.is_empty() || it.ends_with(separator));
        if *is_identity && !is_heartbeats { topic.to_owned() } else { format!("{}{separator}{topic}", self.source) }
    }

    /// It lives on one of the two clusters, and is named after the other.
    pub fn offset_syncs_topic(&self, is_on_target: bool) -> String {
        let other = if is_on_target { &self.source } else { &self.target };
        ["mm2-offset-syncs", other, "internal"].join(&self.policy.internal_separator)
    }
}

impl fmt::Display for Naming {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "topics {} as {}", self.topics, self.remote_name("TOPIC"))
    }
}

pub(crate) fn checkpoints_topic(source: &str, internal_separator: &str) -> String {
    [source, "checkpoints", "internal"].join(internal_separator)
}

/// Whether a mirror keeps heartbeats, checkpoints, offset syncs or positions in a topic of this name, under a
/// separator of `.`, `_` or `-`.
pub fn is_own_topic(name: &str) -> bool {
    let before = |text: &'_ str, word| {
        let rest = text.strip_suffix(word)?;
        rest.ends_with(['.', '_', '-']).then(|| rest.trim_end_matches(['.', '_', '-']).len())
    };
    let is_internal = before(name, "internal")
        .is_some_and(|end| name.starts_with("mm2-") || before(&name[..end], "checkpoints").is_some());
    name == HEARTBEATS || before(name, HEARTBEATS).is_some() || is_internal
}
