//! What each group has read on either cluster, and which places hold the same record.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use klamm_wire::{Offset, TopicPartition};

use super::{Crossing, Side};
use crate::history::{Deed, Entry, Move};

/// A side's number, and a partition there.
pub(super) type Shelf<'a> = (usize, &'a TopicPartition);

/// A record in one place. An offset is used again after a loss, so the hash of its content is part of it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Spot<'a> {
    pub shelf: Shelf<'a>,
    pub offset: Offset,
    pub content: u64,
}

#[derive(Default)]
pub(super) struct Atlas<'a> {
    originals: BTreeMap<Spot<'a>, Spot<'a>>,
    /// Those that are held.
    copies: BTreeMap<Spot<'a>, Vec<Spot<'a>>>,
    pub aborted: BTreeSet<Spot<'a>>,
}

impl<'a> Atlas<'a> {
    pub fn of(crossing: &'a Crossing) -> Self {
        let mut atlas = Self::default();
        for (lane, copy) in crossing.lanes.iter().flat_map(|lane| lane.copies.iter().map(move |copy| (lane, copy))) {
            let Some((original, offset)) = copy.original.map(|it| &lane.originals[it]).zip(copy.offset) else {
                continue;
            };
            let here = Spot { shelf: (lane.to, &lane.target), offset, content: copy.content };
            let there = Spot { shelf: (lane.from, &lane.source), offset: original.offset, content: copy.content };
            atlas.originals.insert(here, there);
            atlas.copies.entry(there).or_default().extend(copy.is_held().then_some(here));
            atlas.aborted.extend(original.is_aborted.then_some(there));
        }
        atlas
    }

    /// An original is its own.
    pub fn original(&self, spot: Spot<'a>) -> Spot<'a> {
        self.originals.get(&spot).copied().unwrap_or(spot)
    }

    /// The original, and then its copies.
    pub fn places(&self, original: Spot<'a>) -> impl Iterator<Item = Spot<'a>> {
        std::iter::once(original).chain(self.copies.get(&original).into_iter().flatten().copied())
    }
}

/// One group, on both clusters.
#[derive(Default)]
pub(super) struct Reader<'a> {
    /// Processed, or on the wire served and then committed past. In the order of time for each side.
    pub read: Vec<(Duration, Spot<'a>)>,
    /// Where each poll or Fetch began.
    fetches: BTreeMap<Shelf<'a>, Vec<(Duration, Offset)>>,
    /// The commits that hold.
    commits: BTreeMap<Shelf<'a>, Vec<(Duration, Offset)>>,
    moves: BTreeMap<Shelf<'a>, Vec<(Duration, Offset)>>,
}

impl<'a> Reader<'a> {
    /// Where the group took up a partition within this time, or else was last put.
    pub fn resumed(&self, shelf: Shelf<'a>, during: Range<Duration>) -> Option<Offset> {
        let within = |marks| marks_of(marks, shelf).filter(|(at, _)| during.contains(at));
        let put = || within(&self.commits).chain(within(&self.moves)).max();
        within(&self.fetches).next().or_else(put).map(|(_, offset)| offset)
    }

    /// From where the group still had to read a partition at this time, if it had any position.
    pub fn due_from(&self, shelf: Shelf<'a>, at: Duration) -> Option<Offset> {
        let before = |marks| marks_of(marks, shelf).filter(move |(time, _)| *time <= at);
        let put = before(&self.commits).chain(before(&self.moves)).max();
        put.or_else(|| before(&self.fetches).next()).map(|(_, offset)| offset)
    }

    /// Whether it had read or committed on a side by this time.
    pub fn was_on(&self, side: usize, by: Duration) -> bool {
        let marks = self.fetches.iter().chain(&self.commits).filter(|(shelf, _)| shelf.0 == side);
        marks.filter_map(|(_, marks)| marks.first()).any(|(at, _)| *at <= by)
    }

    /// When it was given records on a side.
    pub fn times(&self, side: usize) -> impl Iterator<Item = Duration> {
        self.fetches.iter().filter(move |(shelf, _)| shelf.0 == side).flat_map(|(_, it)| it).map(|(at, _)| *at)
    }
}

fn marks_of<'a, 'm>(
    marks: &'m BTreeMap<Shelf<'a>, Vec<(Duration, Offset)>>,
    shelf: Shelf<'a>,
) -> impl Iterator<Item = (Duration, Offset)> + use<'m> {
    marks.get(&shelf).map_or(&[][..], Vec::as_slice).iter().copied()
}

pub(super) fn readers<'a>(sides: &'a [Side<'a>]) -> BTreeMap<&'a str, Reader<'a>> {
    let mut readers = BTreeMap::new();
    for (number, side) in sides.iter().enumerate() {
        for commit in side.ledger.commits.iter().filter(|it| side.case(&it.partition).is_some()) {
            if side.endings.is_confirmed(commit) {
                let reader: &mut Reader<'a> = readers.entry(&*commit.group).or_default();
                reader.commits.entry((number, &commit.partition)).or_default().push((commit.at, commit.offset));
            }
        }
        from_history(number, side, &mut readers);
        from_wire(number, side, &mut readers);
    }
    readers
}

fn from_history<'a>(number: usize, side: &'a Side<'a>, readers: &mut BTreeMap<&'a str, Reader<'a>>) {
    let mut groups: BTreeMap<&str, &str> = BTreeMap::new();
    for Entry { at, client, deed } in &side.ledger.history.entries {
        let partition = match deed {
            Deed::Started(role) => {
                groups.insert(client, role.group.as_deref().unwrap_or(client));
                continue;
            }
            Deed::Polled { partition, .. } | Deed::Processed { partition, .. } | Deed::Moved { partition, .. } => {
                partition
            }
            _ => continue,
        };
        if side.case(partition).is_none() {
            continue;
        }
        // No member resets a group, so that entry bears the group's own name.
        let is_reset = matches!(deed, Deed::Moved { cause: Move::GroupReset, .. });
        let group = groups.get(&**client).copied().filter(|_| !is_reset).unwrap_or(client);
        let (reader, shelf) = (readers.entry(group).or_default(), (number, partition));
        match deed {
            Deed::Polled { records, .. } => {
                reader.fetches.entry(shelf).or_default().extend(records.first().map(|(offset, _)| (*at, *offset)));
            }
            Deed::Processed { records, .. } => {
                reader.read.extend(records.iter().map(|&(offset, content)| (*at, Spot { shelf, offset, content })));
            }
            Deed::Moved { to, .. } => reader.moves.entry(shelf).or_default().extend(to.map(|to| (*at, to))),
            _ => {}
        }
    }
}

/// A record that was served counts as read once a later commit has gone past it.
fn from_wire<'a>(number: usize, side: &'a Side<'a>, readers: &mut BTreeMap<&'a str, Reader<'a>>) {
    for (group, members) in &side.ledger.members {
        for serving in side.ledger.servings.iter().filter(|serving| members.contains_key(&serving.client.key)) {
            let Some(log) = side.case(&serving.partition).and_then(|case| case.remains().0) else { continue };
            let (reader, shelf) = (readers.entry(group).or_default(), (number, &serving.partition));
            reader.fetches.entry(shelf).or_default().push((serving.at, serving.from));
            let commits = reader.commits.get(&shelf).map_or(&[][..], Vec::as_slice);
            let later = &commits[commits.partition_point(|(at, _)| *at < serving.at)..];
            let done = later.iter().map(|(_, offset)| *offset).find(|offset| *offset >= serving.to);
            let done = done.or(later.iter().map(|(_, offset)| *offset).max()).unwrap_or_default().min(serving.to);
            let records = &log.records[log.records.partition_point(|record| record.offset < serving.from)..];
            let records = records.iter().take_while(|it| it.offset < done).filter(|it| it.status.is_readable());
            let spot = |it: &crate::audit::Stored| Spot { shelf, offset: it.offset, content: it.print.content };
            reader.read.extend(records.map(|record| (serving.at, spot(record))));
        }
    }
}
