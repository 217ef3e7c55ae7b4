//! Runs one class of fault, and looks for the least change of settings that clears each bad cell.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use super::harm::{CELLS, Concern, Harm, Party};
use super::remedy::Proposal;
use super::report::{Latency, Remainder, milliseconds};
use super::setup::{DISK_LATENCY, NETWORK_LATENCY, Setup};
use super::trial::{Outcome, Trial};
use super::{AssessmentCell, AssessmentRow, Evidence, FaultClass, Remedy, SettingChange};
use crate::LabError;

/// Once the runs of one class have simulated this much, no search for a further fix is begun.
const MOST_SIMULATED: Duration = Duration::from_secs(3_000);

type Cell = (Party, Concern);

pub(super) struct Search<'a> {
    setup: &'a Setup,
    class: FaultClass,
    /// By the changes and the trial's place. `None` if the changed settings do not work.
    tried: BTreeMap<(Vec<SettingChange>, usize), Option<Rc<Outcome>>>,
    simulated: Duration,
}

impl<'a> Search<'a> {
    pub fn new(setup: &'a Setup, class: FaultClass) -> Self {
        Self { setup, class, tried: BTreeMap::new(), simulated: Duration::ZERO }
    }

    pub fn survey(&mut self) -> Result<AssessmentRow, LabError> {
        let (class, trials) = (self.class, Trial::all(self.setup, self.class));
        let run = |trial: &Trial| trial.run().map_err(|error| LabError::Failed(format!("{class}: {error}")));
        let outcomes = trials.iter().map(run).collect::<Result<Vec<_>, _>>()?;
        self.simulated += outcomes.iter().map(|outcome| outcome.simulated).sum::<Duration>();
        let cell = |(side, concern): Cell| {
            let found = (0..).zip(&outcomes).filter_map(|(place, it)| Some((place, worst(it, (side, concern))?)));
            let gravest = found.clone().min_by_key(|(_, (harm, records))| (*harm, std::cmp::Reverse(*records)));
            let evidence = gravest.map(|(place, (harm, records))| Evidence {
                harm,
                records,
                staging: trials[place].told().to_owned(),
                seed: trials[place].seed(),
                file: format!("{}-{side}-{concern}.yaml", class.id()),
                scenario: trials[place].showing(class, harm, &outcomes[place]).to_string(),
                fix: None,
                place,
            });
            AssessmentCell { side, concern, runs: trials.len(), bad_runs: found.count(), evidence }
        };
        let longest = |side: Party| outcomes.iter().map(|it| it.longest_waits[side as usize]).max().unwrap_or_default();
        Ok(AssessmentRow {
            fault: class,
            single_fault: class.is_single(),
            longest_producer_wait_ms: milliseconds(longest(Party::Producer)),
            longest_consumer_wait_ms: milliseconds(longest(Party::Consumer)),
            cells: CELLS.map(cell).into(),
            violations: outcomes.iter().flat_map(|outcome| outcome.violations.clone()).collect(),
            runs: trials.len(),
            simulated_ms: self.simulated.as_millis() as u64,
        })
    }

    pub fn assess(&mut self) -> Result<AssessmentRow, LabError> {
        let mut row = self.survey()?;
        let bad: Vec<Cell> = row.cells.iter().filter(|it| it.bad_runs > 0).map(|it| (it.side, it.concern)).collect();
        for cell in &mut row.cells {
            if let Some(evidence) = &mut cell.evidence {
                evidence.fix = Some(self.remedy(evidence.harm, evidence.place, &bad));
            }
        }
        row.runs += self.tried.len();
        row.simulated_ms = self.simulated.as_millis() as u64;
        Ok(row)
    }

    /// Narrows the proposals down on the runs that are known to go wrong, then holds the result to all the runs.
    fn remedy(&mut self, harm: Harm, first: usize, bad: &[Cell]) -> Remedy {
        let (proposals, mut witnesses) = (self.setup.proposals(harm.cell()), vec![first]);
        loop {
            if self.simulated > MOST_SIMULATED {
                return Remedy::NotSought;
            }
            let narrow = |aim| Some((aim, self.narrow(&proposals, aim, &witnesses)?));
            let Some((aim, changes)) = harm.aims().into_iter().find_map(narrow) else {
                return Remedy::NoneFound { tried: merged(&proposals) };
            };
            let runs = Setup::read(self.setup.changed(&changes)).map_or(0, |it| Trial::all(&it, self.class).len());
            match (0..runs).find(|place| !self.is_clear(&changes, aim, &[*place])) {
                Some(place) => witnesses.push(place),
                None => return self.confirmed(changes, runs, harm.cell(), bad),
            }
        }
    }

    /// The shortest run of proposals that helps, without those that it can spare.
    fn narrow(&mut self, proposals: &[Proposal], harm: Harm, witnesses: &[usize]) -> Option<Vec<SettingChange>> {
        let mut helps = |chosen: &[Proposal]| !chosen.is_empty() && self.is_clear(&merged(chosen), harm, witnesses);
        // The first is often enough, and if all of them are not, the rest need no trying.
        if !helps(proposals.get(..1)?) && !helps(proposals) {
            return None;
        }
        let mut chosen = proposals[..(1..=proposals.len()).find(|count| helps(&proposals[..*count]))?].to_vec();
        for place in (0..chosen.len() - 1).rev() {
            let spared = chosen.remove(place);
            if !helps(&chosen) {
                chosen.insert(place, spared);
            }
        }
        Some(merged(&chosen))
    }

    fn confirmed(&mut self, changes: Vec<SettingChange>, runs: usize, cell: Cell, bad: &[Cell]) -> Remedy {
        let outcomes: Vec<Rc<Outcome>> = (0..runs).filter_map(|place| self.run(&changes, place)).collect();
        let mut brings: Vec<Harm> = outcomes.iter().flat_map(|outcome| outcome.harms.keys().copied()).collect();
        brings.retain(|harm| !bad.contains(&harm.cell()));
        brings.sort();
        brings.dedup();
        let mut latencies: Vec<Duration> = outcomes.iter().flat_map(|it| it.latencies.iter().copied()).collect();
        latencies.sort();
        let median_ms = Latency::of(&latencies, NETWORK_LATENCY, DISK_LATENCY).median_ms;
        let left = outcomes.iter().filter_map(|outcome| worst(outcome, cell));
        let gravest = left.min_by_key(|(harm, records)| (*harm, std::cmp::Reverse(*records)));
        let remains = gravest.map(|(harm, records)| Remainder { harm, records });
        Remedy::Confirmed { changes, runs, median_ms, brings, remains }
    }

    /// A graver harm in the same cell would be no cure.
    fn is_clear(&mut self, changes: &[SettingChange], harm: Harm, places: &[usize]) -> bool {
        let is_as_bad = |other: &Harm| other.cell() == harm.cell() && *other <= harm;
        places.iter().all(|place| self.run(changes, *place).is_some_and(|it| !it.harms.keys().any(is_as_bad)))
    }

    fn run(&mut self, changes: &[SettingChange], place: usize) -> Option<Rc<Outcome>> {
        let run = || {
            let setup = Setup::read(self.setup.changed(changes)).ok()?;
            let outcome = Trial::all(&setup, self.class).get(place)?.run().ok()?;
            self.simulated += outcome.simulated;
            Some(Rc::new(outcome))
        };
        self.tried.entry((changes.to_vec(), place)).or_insert_with(run).clone()
    }
}

fn worst(outcome: &Outcome, cell: Cell) -> Option<(Harm, u64)> {
    outcome.harms.iter().map(|(harm, records)| (*harm, *records)).find(|(harm, _)| harm.cell() == cell)
}

fn merged(proposals: &[Proposal]) -> Vec<SettingChange> {
    let mut changes = proposals.concat();
    changes.sort();
    changes.dedup();
    changes
}
