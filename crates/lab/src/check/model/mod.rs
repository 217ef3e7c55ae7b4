//! Holds a Streams application that has caught up to a sequential model: its committed output, and the stores of its
//! active tasks, must be what one pass over its input logs gives.
//!
//! The model uses nothing of `klamm-streams`, and of the examples only their options and the names of their topics.

mod folds;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;

use klamm_events::{StoreView, StreamsView, TaskRole};
use klamm_examples::Example;
use klamm_wire::{Offset, Timestamp};

use crate::Cluster;
use crate::audit::Content;
use crate::cluster::Survey;

/// How every [`Doubt::Unknown`] begins.
pub(crate) const CANNOT_TELL: &str = "the model cannot tell";

pub(crate) struct Application {
    pub example: Example,
    pub reads_committed: bool,
    /// A cache may leave out any update of a key but the last.
    pub is_cached: bool,
    pub has_own_partitioner: bool,
    /// Those that run.
    pub instances: Vec<StreamsView>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Doubt {
    Departs(String),
    /// The logs no longer say, or never did, what the result has to be.
    Unknown(String),
}

/// A topic's records, and how many partitions it has.
#[derive(Default)]
struct Topic {
    records: Vec<Content>,
    partitions: i32,
}

/// What the model expects.
#[derive(Default)]
struct Outcome {
    /// By topic, and by what a result is about: a key, or a key in a window.
    results: BTreeMap<(&'static str, String), Owed>,
    /// The store that it knows of, and its rows for each partition.
    store: Option<(&'static str, Vec<Rows>)>,
}

/// By key and window start: the value, and whether the store may have let it expire.
type Rows = BTreeMap<(String, Option<Timestamp>), (String, bool)>;

/// The results about one thing.
#[derive(Default)]
struct Owed {
    /// Each may be written once.
    possible: Vec<String>,
    /// Each must be.
    required: Vec<String>,
    /// Whether they must come in the order of `possible`, and end with its last.
    is_ordered: bool,
}

impl Cluster {
    pub(crate) fn hold_to_model(&self, application: &Application) -> Result<(), Doubt> {
        let (example, survey) = (&application.example, self.survey());
        if let Some(partition) = self.excused_partitions().first() {
            return Err(Doubt::Unknown(format!("{partition} may have lost records")));
        }
        let mut inputs = BTreeMap::new();
        for topic in example.inputs() {
            inputs.insert(topic, self.whole_topic(&survey, topic, application.reads_committed)?);
        }
        let outcome = folds::fold(application, &inputs).map_err(Doubt::Unknown)?;
        let mut written: BTreeMap<_, Vec<String>> = BTreeMap::new();
        for topic in example.outputs().into_iter().chain(example.dead_letters()) {
            for record in self.whole_topic(&survey, topic, true)?.records {
                let (subject, result) = folds::result_in(topic, &record);
                written.entry((topic, subject)).or_default().push(result);
            }
        }
        outcome
            .compare_results(&written)
            .and_then(|()| outcome.compare_stores(&application.instances))
            .map_err(Doubt::Departs)
    }

    fn whole_topic(&self, survey: &Survey, topic: &str, committed: bool) -> Result<Topic, Doubt> {
        let mut partitions = 0;
        for state in survey.partitions().filter(|state| state.partition.topic.as_str() == topic) {
            let is_cut = survey.leader(state).is_some_and(|leader| leader.log.start > Offset(0));
            if is_cut || self.is_compacted(survey, state, &self.ledger.lock()) {
                return Err(Doubt::Unknown(format!("{} does not keep all its records", state.partition)));
            }
            partitions += 1;
        }
        Ok(Topic { records: self.topic_contents(survey, topic, committed).map_err(Doubt::Unknown)?, partitions })
    }
}

impl Outcome {
    fn compare_results(&self, written: &BTreeMap<(&'static str, String), Vec<String>>) -> Result<(), String> {
        let nothing = Owed::default();
        self.results.keys().chain(written.keys()).try_for_each(|place @ (topic, subject)| {
            let (owed, written) = (self.results.get(place).unwrap_or(&nothing), written.get(place));
            let compared = owed.compare(written.map_or(&[], Vec::as_slice));
            compared.map_err(|fault| format!("for {subject:?}, {topic} {fault}"))
        })
    }

    fn compare_stores(&self, instances: &[StreamsView]) -> Result<(), String> {
        let Some((name, partitions)) = &self.store else { return Ok(()) };
        (0..).zip(partitions).try_for_each(|(partition, rows)| {
            let tasks = instances.iter().flat_map(|instance| &instance.tasks);
            let own = tasks.filter(|task| task.role == TaskRole::Active && task.id.partition == partition);
            let stores = Vec::from_iter(own.flat_map(|task| &task.stores).filter(|store| *store.name == **name));
            let compared = match stores[..] {
                [store] => compare_rows(store, rows),
                _ => Err(format!("is active on {} instances", stores.len())),
            };
            compared.map_err(|fault| format!("the store {name} of partition {partition} {fault}"))
        })
    }
}

impl Owed {
    fn compare(&self, written: &[String]) -> Result<(), String> {
        if let Some(extra) = surplus(written, &self.possible) {
            return Err(match self.possible.contains(extra) {
                true => format!("has {extra:?} more often than the model"),
                false => format!("has {extra:?}, which the model never gives"),
            });
        }
        if let Some(lacking) = surplus(&self.required, written) {
            return Err(format!("lacks the model's {lacking:?}"));
        }
        let mut steps = self.possible.iter();
        match written.iter().find(|result| self.is_ordered && !steps.any(|step| step == *result)) {
            Some(result) => Err(format!("has {result:?} out of the model's order")),
            None if self.is_ordered && written.last() != self.possible.last() => {
                Err("does not end as the model does".to_owned())
            }
            None => Ok(()),
        }
    }
}

/// The first that `some` has more often than `all`.
fn surplus<'a>(some: &'a [String], all: &[String]) -> Option<&'a String> {
    let mut left: BTreeMap<&str, i64> = BTreeMap::new();
    all.iter().for_each(|result| *left.entry(result).or_default() += 1);
    some.iter().find(|result| {
        let count = left.entry(result.as_str()).or_default();
        *count -= 1;
        *count < 0
    })
}

/// A view has only a store's first rows.
fn compare_rows(store: &StoreView, expected: &Rows) -> Result<(), String> {
    let mut left = expected.clone();
    for row in &*store.rows {
        let wanted = left.remove(&(row.key.clone(), row.window.map(|window| window.start))).map(|(value, _)| value);
        if wanted.as_ref() != Some(&row.value) {
            return Err(format!(
                "has {} for {:?}, and the model has {}",
                row.value,
                row.key,
                wanted.unwrap_or("none".into())
            ));
        }
    }
    match left.into_iter().find(|(_, (_, may_expire))| !may_expire && !store.has_more_rows) {
        Some(((key, _), (value, _))) => Err(format!("lacks {key:?}, for which the model has {value}")),
        None => Ok(()),
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Departs(how) => f.write_str(how),
            Self::Unknown(why) => write!(f, "{CANNOT_TELL}, since {why}"),
        }
    }
}
