//! What a search adds up to, for a reader and as JSON. It holds no wall-clock time, so equal searches print the same.

use std::fmt;
use std::path::PathBuf;

use klamm_events::Listed;
use klamm_lab::internal::{Branches, Find, Shrunk, Trial};
use serde_json::{Map, Value, json};

use crate::journal::printable;

/// The failing seeds that are listed for one symptom; the rest are counted.
const SEEDS_IN_JSON: usize = 10_000;
const SEEDS_IN_TEXT: usize = 20;
/// Further symptoms are counted with an earlier one of their kind.
const SYMPTOMS: usize = 100;

#[derive(Default)]
pub struct Summary {
    first_seed: u64,
    seeds: u64,
    within_budget: u64,
    simulated_ms: u64,
    acknowledged: u64,
    branches: Branches,
    /// In the order of their lowest seeds.
    failures: Vec<Failure>,
    pub saved: Option<Saved>,
}

struct Failure {
    /// Of the lowest seed.
    find: Find,
    seeds: Vec<u64>,
    count: u64,
}

pub struct Saved {
    pub file: PathBuf,
    pub steps: usize,
    pub shrunk: Shrunk,
}

impl Summary {
    pub fn new(first_seed: u64) -> Self {
        Self { first_seed, ..Self::default() }
    }

    pub fn next_seed(&self) -> u64 {
        self.first_seed.wrapping_add(self.seeds)
    }

    /// Takes the trial of the [next seed](Self::next_seed).
    pub fn add(&mut self, trial: Trial) {
        let seed = self.next_seed();
        self.seeds += 1;
        self.within_budget += u64::from(trial.is_within_budget);
        self.simulated_ms += trial.simulated_ms;
        self.acknowledged += trial.acknowledged;
        self.branches.add(&trial.branches);
        let Some(find) = trial.find else { return };
        let is_full = self.failures.len() >= SYMPTOMS;
        let is_alike = |known: &&mut Failure| {
            known.find.symptom == find.symptom || is_full && known.find.symptom.kind == find.symptom.kind
        };
        match self.failures.iter_mut().find(is_alike) {
            Some(known) => {
                known.count += 1;
                known.seeds.extend(Some(seed).filter(|_| known.count <= SEEDS_IN_JSON as u64));
            }
            None => self.failures.push(Failure { find, seeds: vec![seed], count: 1 }),
        }
    }

    pub fn has_passed(&self) -> bool {
        self.failures.is_empty()
    }

    pub fn failing_seeds(&self) -> u64 {
        self.failures.iter().map(|failure| failure.count).sum()
    }

    pub fn first_find(&self) -> Option<(u64, Find)> {
        self.failures.first().map(|failure| (failure.seeds[0], failure.find.clone()))
    }

    pub fn json(&self) -> Value {
        let failure = |Failure { find, seeds, count }: &Failure| json!({"kind": find.symptom.kind, "detail": find.detail, "seeds": seeds, "count": count});
        let saved = |Saved { file, steps, shrunk }: &Saved| {
            json!({
                "file": file.to_string_lossy(),
                "steps": steps,
                "seed": shrunk.find.plot.seed(),
                "detail": shrunk.find.detail,
                "runs": shrunk.runs,
                "finished": shrunk.is_finished,
            })
        };
        let reached = self.branches.iter().filter(|(_, reach)| reach.seeds > 0);
        json!({
            "passed": self.has_passed(),
            "first_seed": self.first_seed,
            "seeds": self.seeds,
            "within_budget": self.within_budget,
            "simulated_ms": self.simulated_ms,
            "acknowledged": self.acknowledged,
            "failures": Vec::from_iter(self.failures.iter().map(failure)),
            "shrunk": self.saved.as_ref().map(saved),
            "reached": Map::from_iter(reached.map(|(name, reach)| (name.to_owned(), json!(reach)))),
            "never_reached": self.never_reached(),
        })
    }

    fn never_reached(&self) -> Vec<&'static str> {
        self.branches.iter().filter(|(_, reach)| reach.seeds == 0).map(|(name, _)| name).collect()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:<32}{:>8}{:>10}", "Rare branches", "seeds", "times")?;
        for (name, reach) in self.branches.iter().filter(|(_, reach)| reach.seeds > 0) {
            writeln!(f, "  {name:<30}{:>8}{:>10}", reach.seeds, reach.times)?;
        }
        writeln!(f, "Never reached: {}\n", Listed(&self.never_reached()))?;

        let Self { seeds, first_seed, within_budget, acknowledged, .. } = *self;
        let (last, seconds) = (first_seed + (seeds - 1), self.simulated_ms / 1000);
        writeln!(f, "Seeds {first_seed} to {last}: {seconds}s simulated, {acknowledged} records acknowledged.")?;
        writeln!(f, "{within_budget} of {seeds} ({}%) stayed inside the loss budget.", within_budget * 100 / seeds)?;
        for Failure { find, seeds, count } in &self.failures {
            let shown = &seeds[..seeds.len().min(SEEDS_IN_TEXT)];
            write!(f, "\nFAILED: seed{} {}", if *count == 1 { "" } else { "s" }, Listed(shown))?;
            if *count > shown.len() as u64 {
                write!(f, " and {} more", count - shown.len() as u64)?;
            }
            write!(f, "\n  {}", printable(find))?;
        }
        match &self.saved {
            Some(Saved { file, steps, shrunk }) => {
                let how = if shrunk.is_finished { "" } else { ", when --shrink-runs ran out" };
                write!(f, "\n\nShrunk to {steps} steps{how}:\n  {}", printable(&shrunk.find))?;
                write!(f, "\nTo see it happen: klamm run {}", printable(file.display()))
            }
            None if self.has_passed() => f.write_str("No promise was broken, and every cluster recovered."),
            None => Ok(()),
        }
    }
}
