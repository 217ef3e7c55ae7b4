//! Every form of an action, in the manual's groups. Each condition makes one form of `wait until`.

use std::sync::LazyLock;

use klamm_lab::internal::{Action, ClientAction, ClientCondition, Condition};

use super::pattern::{Part, Reader};
use crate::protocol::{Form, FormGroup};

type Row = (&'static str, &'static str, &'static str);

/// Where each of the manual's sections begins in the table of actions on the cluster.
const SECTIONS: [(&str, &str); 7] = [
    ("Processes", "kill NODE"),
    ("The network", "isolate NODE"),
    ("Messages", "drop MESSAGE"),
    ("Disks and clocks", "slow disk NODE TIME"),
    ("Mending and waiting", "heal"),
    ("Administration", "add broker [rack=NAME]"),
    ("Regions", "kill mirror FLOW"),
];
const CONDITION: &str = " CONDITION ";

pub(super) static GRAMMAR: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let (mut entries, mut waits, mut section) = (Vec::new(), Vec::new(), SECTIONS[0].0);
    for row @ (pattern, ..) in Action::FORMS {
        section = SECTIONS.iter().find(|(_, first)| first == pattern).map_or(section, |(name, _)| name);
        if pattern.contains(CONDITION) {
            waits.extend(Condition::FORMS.iter().map(|it| Entry::waiting("Conditions on the cluster", row, it)));
            waits.extend(ClientCondition::FORMS.iter().map(|it| Entry::waiting("Conditions on clients", row, it)));
        } else {
            entries.push(Entry::plain(section, row));
        }
    }
    entries.extend(ClientAction::FORMS.iter().map(|row| Entry::plain("Simulated clients", row)));
    entries.extend(waits);
    entries
});

pub(super) struct Entry {
    group: &'static str,
    pub form: Form,
    pub parts: Vec<Part>,
}

impl Entry {
    fn plain(group: &'static str, &(pattern, example, meaning): &Row) -> Self {
        let form = Form { pattern: pattern.to_owned(), example: example.to_owned(), meaning: meaning.to_owned() };
        Self { group, form, parts: Reader::action(meaning).read(pattern) }
    }

    fn waiting(group: &'static str, &(wait, _, timeout): &Row, &(pattern, example, meaning): &Row) -> Self {
        let (before, after) = wait.split_once(CONDITION).expect("the form has a condition");
        let mut parts = Reader::action("Lets time pass until a condition holds.").read(before);
        parts.extend(Reader::condition(meaning).read(pattern));
        parts.extend(Reader::action(timeout).read(after));
        let (pattern, example) = (format!("{before} {pattern}"), format!("{before} {example}"));
        Self { group, form: Form { pattern, example, meaning: meaning.to_owned() }, parts }
    }
}

pub fn forms() -> Vec<FormGroup> {
    let group = |entries: &[Entry]| FormGroup {
        name: entries[0].group.to_owned(),
        forms: entries.iter().map(|entry| entry.form.clone()).collect(),
    };
    GRAMMAR.chunk_by(|one, next| one.group == next.group).map(group).collect()
}
