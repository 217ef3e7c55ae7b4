//! What a run has sent and found, held against the list of known differences.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Deserialize;

use super::compare::Difference;
use super::data;
use super::schema::Versions;
use super::values::matches;

/// Enough to start on, without burying the verdict.
const MAX_SHOWN: usize = 400;
const MAX_CAUSES_SHOWN: usize = 12;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Known {
    pub what: String,
    pub why: String,
    /// Patterns for the lines that a run would print for it.
    lines: Vec<String>,
}

pub struct Ledger {
    known: Vec<Known>,
    seen: BTreeSet<usize>,
    exercised: BTreeSet<(String, i16)>,
    requests: u64,
    /// The first line of each kind, where it arose, and all the requests that showed it.
    unknown: BTreeMap<String, (String, String, BTreeSet<String>)>,
}

pub fn known() -> Result<Vec<Known>> {
    data::read(&data::folder().join("known.yaml"))
}

impl Ledger {
    pub fn new(known: Vec<Known>) -> Self {
        Self { known, seen: BTreeSet::new(), exercised: BTreeSet::new(), requests: 0, unknown: BTreeMap::new() }
    }

    pub fn count(&mut self, api: &str, version: i16) {
        self.requests += 1;
        self.exercised.insert((api.to_owned(), version));
    }

    pub fn is_exercised(&self, api: &str, version: i16) -> bool {
        self.exercised.contains(&(api.to_owned(), version))
    }

    pub fn record(&mut self, api: &str, version: i16, label: &str, origin: &str, difference: &Difference) {
        let Difference { place, kafka, klamm } = difference;
        let line = format!("{api} v{version} {label} | {place}: {kafka} -> {klamm}");
        match self.known.iter().position(|known| known.lines.iter().any(|pattern| matches(pattern, &line))) {
            Some(index) => drop(self.seen.insert(index)),
            None => {
                let field = place.rsplit(['.', ']']).next().unwrap_or_default();
                let cause = label.rsplit_once(" but ").map_or(label, |(_, variation)| variation);
                let kind = self.unknown.entry(format!("{api} {field} {kafka} {klamm}"));
                kind.or_insert((line, origin.to_owned(), BTreeSet::new())).2.insert(format!("v{version} {cause}"));
            }
        }
    }

    /// Prints what is wrong, and returns whether all is well. A partial run is not held to what it left out.
    pub fn judge(&self, expected: &BTreeMap<String, Versions>, is_partial: bool) -> bool {
        for (line, origin, causes) in self.unknown.values().take(MAX_SHOWN) {
            println!("differs: {line}  ({origin})");
            if causes.len() > 1 {
                let some: Vec<_> = causes.iter().step_by(causes.len().div_ceil(MAX_CAUSES_SHOWN)).cloned().collect();
                println!("    {} requests, such as: {}", causes.len(), some.join("; "));
            }
        }
        let versions = expected.iter().flat_map(|(api, versions)| versions.clone().map(move |version| (api, version)));
        let missed: Vec<_> = versions.filter(|(api, version)| !self.is_exercised(api, *version)).collect();
        for (api, version) in &missed {
            println!("never sent: {api} v{version}");
        }
        let gone: Vec<_> = (0..self.known.len()).filter(|index| !is_partial && !self.seen.contains(index)).collect();
        for index in &gone {
            println!("listed, but no longer occurs: {}", self.known[*index].what);
        }
        let apis: BTreeSet<_> = self.exercised.iter().map(|(api, _)| api).collect();
        println!(
            "{} requests at {} versions of {} APIs: {} known differences, {} others",
            self.requests,
            self.exercised.len(),
            apis.len(),
            self.seen.len(),
            self.unknown.len()
        );
        self.unknown.is_empty() && missed.is_empty() && gone.is_empty()
    }
}

/// `docs/differences.md` as it should be: its opening, and then the list.
pub fn page(current: &str, known: &[Known]) -> String {
    const HEAD: &str = "| Difference | Reason |\n|---|---|\n";
    let opening = current.split(HEAD).next().unwrap_or_default();
    let rows: String = known.iter().map(|known| format!("| {} | {} |\n", known.what, known.why)).collect();
    format!("{opening}{HEAD}{rows}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_page_lists_the_known_differences() {
        let current = std::fs::read_to_string(xtask::repository().join("docs/differences.md")).unwrap();
        assert!(current == page(&current, &known().unwrap()), "run `cargo xtask differential --write-page`");
    }

    #[test]
    fn a_run_fails_for_a_new_difference_a_vanished_one_or_a_missed_version() {
        let passes = |places: &[&str], last_version| {
            let lines = vec!["Fetch * | Known: *".to_owned()];
            let mut ledger = Ledger::new(vec![Known { what: String::new(), why: String::new(), lines }]);
            ledger.count("Fetch", 4);
            for place in places {
                let difference = Difference { place: place.to_string(), kafka: "1".into(), klamm: "2".into() };
                ledger.record("Fetch", 4, "{}", "test", &difference);
            }
            ledger.judge(&BTreeMap::from([("Fetch".to_owned(), 4..=last_version)]), false)
        };
        assert!(passes(&["Known"], 4));
        assert!(!passes(&["Known", "New"], 4));
        assert!(!passes(&[], 4));
        assert!(!passes(&["Known"], 5));
    }
}
