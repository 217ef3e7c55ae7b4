//! What happened to a record on its way to the other cluster, and to its readers when they moved there.

use std::ops::RangeInclusive;
use std::time::Duration;

use klamm_wire::{NodeId, Offset, TopicPartition};

use super::{At, Hero, Story, Teller};
use crate::audit::chronicle::Act;
use crate::audit::crossing::{Carried, Lane, Side, Traveller};
use crate::audit::label::shown;
use crate::audit::{Case, Fate};

/// The actions that a story tells of from before a time, and from after it.
const MOST_ACTS: usize = 3;

/// A group, and a record on the cluster that a failover has moved it to.
#[derive(Clone, Copy)]
pub(in crate::audit) struct Reread<'a> {
    pub group: &'a str,
    pub side: &'a Side<'a>,
    pub partition: &'a TopicPartition,
    pub offset: Offset,
    pub content: u64,
    /// The one by which the partition is a copy.
    pub lane: Option<&'a Lane>,
    /// The cluster that the group left, and when.
    pub left: &'a Side<'a>,
    pub began: Duration,
}

impl Teller<'_> {
    pub fn of_left_behind(&mut self, it: Traveller<'_>, failover: RangeInclusive<Duration>, arrival: Option<&Carried>) {
        self.of_traveller(Fate::LeftBehind, it, |story| {
            tell_delay(it, *failover.end(), story);
            story.shared(format!("the clients were moved to {} {}", it.abroad.name(), At(*failover.start())));
            if let Some(copy) = arrival {
                story.plot.push("arrived".to_owned());
                story.own(format!("later {}", copied(it, copy)));
            }
        });
    }

    pub fn of_torn(&mut self, it: Traveller<'_>, present: usize, missing: usize) {
        self.of_traveller(Fate::Torn, it, |story| {
            let all = present + missing;
            story.shared(format!("{} has {present} of that transaction's {all} records", it.abroad.name()));
            tell_delay(it, Duration::MAX, story);
        });
    }

    /// Continues the story of a record that is kept, if that was wanted.
    pub fn of_mirrored(&mut self, it: Traveller<'_>, copy: &Carried) {
        if self.wants(Fate::Kept, it.offset().map(|offset| (&it.case.partition, offset))) {
            let previews = it.trail.sent.first.label().previews();
            let kept = self.found.get_mut(&Fate::Kept).into_iter().flatten().map(|(finding, _)| finding);
            let own = kept.filter(|kept| [&kept.id, &kept.key, &kept.value] == previews.each_ref());
            own.for_each(|finding| finding.story += &format!("; {}", copied(it, copy)));
        }
    }

    pub fn of_mirrored_aborted(&mut self, it: Traveller<'_>, copy: &Carried) {
        self.of_traveller(Fate::MirroredAborted, it, |story| {
            story.own(copied(it, copy));
            story.shared("there it is in no transaction, so every consumer is given it".to_owned());
        });
    }

    pub fn of_mirrored_twice(&mut self, it: Traveller<'_>, [first, second]: [&Carried; 2]) {
        self.of_traveller(Fate::MirroredTwice, it, |story| {
            story.own(copied(it, first));
            // Only an action that has ended the mirror's process explains a repeat of what was acknowledged.
            let ends_mirror = |act: &&Act| {
                matches!(act.verb(), "kill" | "stop" | "restart" | "power-off" | "wipe") && strikes_mirror(act, it)
            };
            let acts = acts(it);
            let mut between = acts.iter().copied().filter(|act| (first.sent_at..=second.sent_at).contains(&act.at));
            if let Some(act) = between.find(ends_mirror) {
                story.shared(done(act, "was"));
                story.shared("the mirror went on from the last position that it had saved".to_owned());
            } else if !first.is_acknowledged {
                tell_obstacles(it, first.sent_at..=second.sent_at, story);
                story.shared("the mirror got no acknowledgement".to_owned());
            } else {
                tell_obstacles(it, first.sent_at..=second.sent_at, story);
                story.shared("the mirror went back".to_owned());
            }
            story.own(format!("again {}", copied(it, second)));
        });
    }

    pub fn of_looped(&mut self, it: Traveller<'_>, copy: &Carried) {
        self.of_traveller(Fate::Looped, it, |story| {
            story.shared(format!("it is itself a copy from {}", it.abroad.name()));
            story.own(copied(it, copy));
        });
    }

    fn of_traveller(&mut self, fate: Fate, it: Traveller<'_>, tell: impl FnOnce(&mut Story)) {
        let (partition, offset) = (&it.case.partition, it.offset());
        if self.wants(fate, offset.map(|offset| (partition, offset))) {
            let mut story = Story::default();
            self.tell_sendings(it.trail, &mut story);
            // Which connection carried it makes no difference to what followed.
            story.plot.clear();
            self.tell_ending(it.trail, &mut story);
            if fate != Fate::Torn {
                story.plot.clear();
            }
            tell(&mut story);
            self.tell(fate, Hero::of(partition, Some(it.trail), offset.into_iter().collect()), story);
        }
    }

    pub fn of_read_twice(&mut self, it: Reread<'_>, before: Duration, again: Duration, resumed: Option<Offset>) {
        self.of_reread(Fate::ReadTwice, it, |story| {
            story.own(format!("read in {} {}", it.left.name(), At(before)));
            story.shared(went_on(it, resumed));
            story.own(format!("read again {}", At(again)));
        });
    }

    pub fn of_skipped_abroad(&mut self, it: Reread<'_>, resumed: Offset) {
        self.of_reread(Fate::Skipped, it, |story| {
            story.shared(format!("the group had not read it in {}", it.left.name()));
            story.shared(went_on(it, Some(resumed)));
        });
    }

    fn of_reread(&mut self, fate: Fate, it: Reread<'_>, tell: impl FnOnce(&mut Story)) {
        if self.wants(fate, [(it.partition, it.offset)]) {
            let trail = it.side.case(it.partition).map(Case::remains).and_then(|(log, judged)| {
                let records = &log?.records;
                let place = records.binary_search_by_key(&it.offset, |record| record.offset).ok()?;
                let number = judged.owners[place].filter(|_| records[place].print.content == it.content)?;
                // A copy is told of as its producer's record.
                let original = it.lane.and_then(|lane| {
                    Some(&it.left.case(&lane.source)?.judged.trails[lane.original_of(number)?.trail?])
                });
                Some(original.unwrap_or(&judged.trails[number]))
            });
            let mut story = Story::default();
            tell(&mut story);
            let hero = Hero { group: Some(shown(it.group)), ..Hero::of(it.partition, trail, vec![it.offset]) };
            self.tell(fate, hero, story);
        }
    }
}

fn went_on(it: Reread<'_>, resumed: Option<Offset>) -> String {
    let place = resumed.map_or(String::new(), |offset| format!(", where it went on from offset {offset}"));
    format!("the group was moved to {} {}{place}", it.side.name(), At(it.began))
}

fn copied(it: Traveller<'_>, copy: &Carried) -> String {
    let place = copy.offset.zip(it.lane).map(|(offset, lane)| format!("offset {offset} of {} in ", lane.target));
    format!("copied to {}{} {}", place.unwrap_or_default(), it.abroad.name(), At(copy.arrived_at))
}

/// Why the other cluster had no copy at this time.
fn tell_delay(it: Traveller<'_>, until: Duration, story: &mut Story) {
    if !it.is_expected() {
        return story.shared(format!("no mirror copies its topic to {}", it.abroad.name()));
    }
    let since = it.trail.receipts.first().map_or(it.trail.sent.first.attempt.at, |receipt| receipt.at);
    tell_obstacles(it, since..=until, story);
    let sent = it.copies().filter(|copy| copy.sent_at <= until).last();
    story.shared(match (sent, it.served_at().filter(|at| *at <= until)) {
        (Some(copy), _) if copy.is_acknowledged && copy.arrived_at <= until => {
            format!("{} had lost its copy", it.abroad.name())
        }
        (Some(_), _) => format!("the mirror had sent it, and {} had not stored it", it.abroad.name()),
        (None, Some(_)) => "the mirror had fetched it, and not sent it on".to_owned(),
        (None, None) => "the mirror had not fetched it".to_owned(),
    });
}

/// The faults of the mirror, the regions and the two partitions' brokers that were in force when `during` began, or
/// came within it.
fn tell_obstacles(it: Traveller<'_>, during: RangeInclusive<Duration>, story: &mut Story) {
    let cases = [Some(it.case), it.lane.and_then(|lane| it.abroad.case(&lane.target))];
    let states = cases.into_iter().flatten().filter_map(|case| case.state);
    let brokers: Vec<NodeId> = states.flat_map(|state| &state.replicas).copied().collect();
    let is_obstacle = |act: &Act| {
        let is_relevant = object(act).any(|word| word == "region")
            || strikes_mirror(act, it)
            || act.struck.iter().any(|node| brokers.contains(node));
        is_relevant && !matches!(act.verb(), "start" | "resume")
    };
    let acts = acts(it);
    let (before, after) = acts.split_at(acts.partition_point(|act| act.at < *during.start()));
    let lasting = before.iter().enumerate().rev().take_while(|(_, act)| act.text != "reset");
    let lasting = lasting.filter(|(place, act)| is_obstacle(act) && lasts(act, &before[place + 1..], it));
    let mut lasting = Vec::from_iter(lasting.map(|(_, act)| *act));
    let after = after.iter().copied().take_while(|act| act.at <= *during.end());
    let mut within = Vec::from_iter(after.filter(|act| is_obstacle(act)));
    [&mut lasting, &mut within].into_iter().for_each(|acts| acts.dedup_by_key(|act| act.number));
    lasting.iter().take(MOST_ACTS).rev().for_each(|act| story.shared(done(act, "had been")));
    within.iter().take(MOST_ACTS).for_each(|act| story.shared(done(act, "was")));
}

/// In order. One that has struck both clusters is there twice.
fn acts<'a>(it: Traveller<'a>) -> Vec<&'a Act> {
    let mut acts = Vec::from_iter(it.home.ledger.chronicle.acts.iter().chain(&it.abroad.ledger.chronicle.acts));
    acts.sort_by_key(|act| act.number);
    acts
}

fn object(act: &Act) -> impl Iterator<Item = &str> {
    act.text.split(' ').skip(1)
}

/// Its machine stands in the target's region.
fn strikes_mirror(act: &Act, it: Traveller<'_>) -> bool {
    let (source, target) = (it.home.name(), it.abroad.name());
    let names = [format!("{source}->{target}"), format!("mirror-{source}-{target}")];
    object(act).any(|word| names.iter().any(|name| name == word)) || object(act).eq(["region", target])
}

/// Whether none of the `later` actions has ended what `act` began.
fn lasts(act: &Act, later: &[&Act], it: Traveller<'_>) -> bool {
    let undoes = |other: &Act| match act.struck.is_empty() {
        true => object(other).eq(object(act)) || strikes_mirror(act, it) && strikes_mirror(other, it),
        false => act.struck.iter().all(|node| other.struck.contains(node)),
    };
    let is_undone_by = |verb| later.iter().any(|other| other.verb() == verb && undoes(other));
    match act.verb() {
        "kill" | "stop" | "power-off" | "wipe" => !is_undone_by("start") && !is_undone_by("restart"),
        "pause" => !is_undone_by("resume"),
        "restart" | "disconnect" => false,
        _ => !later.iter().any(|other| other.heals()),
    }
}

fn done(act: &Act, was: &str) -> String {
    format!("`{}` {was} done {}", shown(&act.text), At(act.at))
}
