//! Explains fates. Every clause of a story is a request, a reply, an action or an event that was seen.

mod crossings;
mod losses;
mod sendings;
mod skips;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use klamm_wire::{Offset, TopicPartition};

pub(super) use crossings::Reread;

use super::crossing::Side;
use super::endings::Endings;
use super::fates::Trail;
use super::label::Label;
use super::ledger::Ledger;
use super::{Fate, Finding};
use crate::Interception;
use crate::history::digest;

/// Of each fate.
const MOST_FINDINGS: usize = 20_000;

/// Which records get a finding.
#[derive(Clone, Copy)]
pub(super) enum Wanted<'a> {
    Nothing,
    Bad,
    At(&'a TopicPartition, Offset),
}

pub(super) struct Teller<'a> {
    cluster: Option<&'a str>,
    ledger: &'a Ledger,
    endings: &'a Endings<'a>,
    interceptions: &'a [Interception],
    wanted: Wanted<'a>,
    /// Each with the hash of its plot.
    found: BTreeMap<Fate, Vec<(Finding, u64)>>,
}

/// A story being written.
#[derive(Default)]
struct Story {
    clauses: Vec<String>,
    /// What a story must share with another to be told as one.
    plot: Vec<String>,
    /// Whether it also tells what goes without saying in a finding.
    is_whole: bool,
}

impl Story {
    /// A clause that holds of this record only.
    fn own(&mut self, clause: String) {
        self.clauses.push(clause);
    }

    /// A clause that holds of all the records that met the same end.
    fn shared(&mut self, clause: String) {
        self.plot.push(clause.clone());
        self.clauses.push(clause);
    }
}

/// The record that a story is about.
struct Hero<'a> {
    topic: &'a str,
    partition: Option<i32>,
    offsets: Vec<Offset>,
    client: Option<&'a str>,
    group: Option<String>,
    label: Option<&'a Label>,
}

impl<'a> Hero<'a> {
    fn of(partition: &'a TopicPartition, trail: Option<&'a Trail<'a>>, offsets: Vec<Offset>) -> Self {
        let first = trail.map(|trail| trail.sent.first);
        let (client, label) = first.map(|first| (&*first.attempt.client.name, first.label())).unzip();
        Self { topic: &partition.topic, partition: Some(partition.index), offsets, client, group: None, label }
    }
}

impl<'a> Teller<'a> {
    pub fn new(side: &Side<'a>, interceptions: &'a [Interception], wanted: Wanted<'a>) -> Self {
        let Side { cluster, ledger, endings, .. } = *side;
        Self { cluster: cluster.name(), ledger, endings, interceptions, wanted, found: BTreeMap::new() }
    }

    /// `places` are where the record is or was.
    fn wants<'p>(&self, fate: Fate, places: impl IntoIterator<Item = (&'p TopicPartition, Offset)>) -> bool {
        let has_room = || self.found.get(&fate).map_or(0, Vec::len) < MOST_FINDINGS;
        match self.wanted {
            Wanted::Nothing => false,
            Wanted::Bad => fate.is_bad() && has_room(),
            Wanted::At(partition, offset) => places.into_iter().any(|place| place == (partition, offset)) && has_room(),
        }
    }

    fn tell(&mut self, fate: Fate, hero: Hero<'_>, story: Story) {
        let partition = hero.partition.map(i32::to_be_bytes);
        let setting = [self.cluster, Some(hero.topic), hero.client, hero.group.as_deref()];
        let setting = setting.map(|text| text.map(str::as_bytes));
        let plot = story.plot.iter().map(|clause| Some(clause.as_bytes()));
        let plot = digest(setting.into_iter().chain([partition.as_ref().map(|bytes| &bytes[..])]).chain(plot));
        let [id, key, value] = hero.label.map(Label::previews).unwrap_or_default();
        let finding = Finding {
            fate,
            cluster: self.cluster.map(str::to_owned),
            topic: super::label::shown(hero.topic),
            partition: hero.partition,
            offsets: hero.offsets.iter().map(|offset| offset.0).collect(),
            client: hero.client.map(str::to_owned),
            group: hero.group,
            id,
            key,
            value,
            story: story.clauses.join("; "),
            run: 0,
        };
        self.found.entry(fate).or_default().push((finding, plot));
    }

    /// Of the clusters in the order of their tellers.
    pub fn findings(tellers: impl IntoIterator<Item = Self>) -> Vec<Finding> {
        let mut found: Vec<(Finding, u64)> = Vec::new();
        for teller in tellers {
            let mut own = Vec::from_iter(teller.found.into_values().flatten());
            own.sort_by_cached_key(|(it, _)| (it.topic.clone(), it.partition, it.offsets.first().copied()));
            found.extend(own);
        }
        found.sort_by_key(|(it, _)| it.fate);
        let mut runs = BTreeMap::new();
        let numbered = |(finding, plot): (Finding, u64)| {
            let next = runs.len() as u32;
            Finding { run: *runs.entry((finding.fate, plot)).or_insert(next), ..finding }
        };
        found.into_iter().map(numbered).collect()
    }
}

/// A simulated time.
pub(super) struct At(pub Duration);

impl fmt::Display for At {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at {:.3} s", self.0.as_secs_f64())
    }
}

pub(super) struct Acks(pub i16);

impl fmt::Display for Acks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == -1 { f.write_str("acks=all") } else { write!(f, "acks={}", self.0) }
    }
}
