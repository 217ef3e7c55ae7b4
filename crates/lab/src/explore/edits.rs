//! The ways to make a scenario simpler. Each edit takes something away, so editing comes to an end.

use std::time::Duration;

use indexmap::IndexMap;

use super::plot::action_of;
use crate::action::Span;
use crate::{Action, Draft, DraftStep, Table};

pub(super) type Edit = Box<dyn Fn(&mut Draft) + Sync>;

type Section = fn(&mut Draft) -> &mut IndexMap<String, Table>;

const SECTIONS: [Section; 5] = [
    |draft| &mut draft.streams,
    |draft| &mut draft.processors,
    |draft| &mut draft.consumers,
    |draft| &mut draft.producers,
    |draft| &mut draft.topics,
];

/// Waits are cut to these, which read better than halves do.
const ROUND_WAITS_MS: [u64; 12] = [1, 5, 20, 50, 100, 200, 500, 1000, 2000, 3000, 5000, 10_000];

fn edit(change: impl Fn(&mut Draft) + Sync + 'static) -> Edit {
    Box::new(change)
}

pub(super) fn without_remarks(draft: &Draft) -> Vec<Edit> {
    let has_any = draft.steps.iter().any(|step| action_of(step).is_none());
    Vec::from_iter(has_any.then(|| edit(|draft| draft.steps.retain(|step| action_of(step).is_some()))))
}

/// The last steps go first, since the run up to them stays as it was.
pub(super) fn without_steps(draft: &Draft, size: usize) -> Vec<Edit> {
    let without = |end: usize| edit(move |draft| drop(draft.steps.drain(end.saturating_sub(size)..end)));
    (1..=draft.steps.len()).rev().step_by(size).map(without).collect()
}

pub(super) fn without_a_client_or_topic(draft: &Draft) -> Vec<Edit> {
    let mut draft = draft.clone();
    let of = |section: Section| {
        let without = move |place| edit(move |draft| drop(section(draft).shift_remove_index(place)));
        (0..section(&mut draft).len()).map(without)
    };
    SECTIONS.into_iter().flat_map(of).collect()
}

pub(super) fn without_settings(draft: &Draft, size: usize) -> Vec<Edit> {
    let count: usize = tables(&mut draft.clone()).map(|table| table.len()).sum();
    let without = |first: usize| {
        edit(move |draft| {
            let mut places = 0..;
            let mut is_kept = || places.next().is_some_and(|place| !(first..first + size).contains(&place));
            tables(draft).for_each(|table| table.retain(|_, _| is_kept()));
        })
    };
    (0..count).step_by(size).map(without).collect()
}

/// What is left out of `cluster` takes its default. The controllers of a plot that wipes a disk stay as they are:
/// the generator has seen to it that the metadata survives.
pub(super) fn with_a_smaller_cluster(draft: &Draft) -> Vec<Edit> {
    let wipes = draft.steps.iter().filter_map(action_of).any(|action| action.starts_with("wipe"));
    let is_free = |key: &&String| !wipes || !matches!(key.as_str(), "controllers" | "combined");
    let without = |key: String| edit(move |draft| drop(draft.cluster.shift_remove(&key)));
    draft.cluster.keys().filter(is_free).cloned().map(without).collect()
}

pub(super) fn with_a_shorter_wait(draft: &Draft) -> Vec<Edit> {
    let shorten = |(place, step)| {
        let length = wait_of(step)?;
        let shorter = ROUND_WAITS_MS.map(Duration::from_millis).into_iter().rfind(|round| *round * 3 <= length * 2)?;
        Some(edit(move |draft| draft.steps[place] = wait(shorter)))
    };
    draft.steps.iter().enumerate().filter_map(shorten).collect()
}

pub(super) fn with_joined_waits(draft: &Draft) -> Vec<Edit> {
    let join = |(place, pair): (usize, &[DraftStep])| {
        let sum = wait_of(&pair[0])? + wait_of(&pair[1])?;
        Some(edit(move |draft| drop(draft.steps.splice(place..place + 2, [wait(sum)]))))
    };
    draft.steps.windows(2).enumerate().filter_map(join).collect()
}

/// An action that succeeds needs no `try`.
pub(super) fn without_a_try(draft: &Draft) -> Vec<Edit> {
    let plain = |(place, step): (usize, &DraftStep)| {
        let DraftStep::Try(action) = step.clone() else { return None };
        Some(edit(move |draft| draft.steps[place] = DraftStep::Do(action.clone())))
    };
    draft.steps.iter().enumerate().filter_map(plain).collect()
}

/// Takes out the steps that the reader of scenarios refuses, since what they name is gone.
pub(super) fn drop_orphans(draft: &mut Draft) {
    while let Err(error) = draft.scenario("") {
        // The steps are the last lines of the file, one on each.
        let from_end = draft.to_string().lines().count().saturating_sub(error.line);
        let Some(place) = draft.steps.len().checked_sub(from_end + 1) else { return };
        draft.steps.remove(place);
    }
}

fn tables(draft: &mut Draft) -> impl Iterator<Item = &mut Table> {
    let Draft { settings, mirror, topics, producers, consumers, processors, streams, .. } = draft;
    let named = [topics, producers, consumers, processors, streams].into_iter().flat_map(IndexMap::values_mut);
    [settings, mirror].into_iter().chain(named)
}

pub(super) fn wait_of(step: &DraftStep) -> Option<Duration> {
    match action_of(step)?.parse() {
        Ok(Action::Wait(length)) => Some(length),
        _ => None,
    }
}

pub(super) fn wait(length: Duration) -> DraftStep {
    DraftStep::Do(format!("wait {}", Span(length)))
}
