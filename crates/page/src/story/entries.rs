//! Keeps what was told, and folds it as of a cursor when it is asked for.
//!
//! Every line is kept apart and only knows its fold. So an entry's count, words and causes never come from the
//! cursor's future, and a filter finds one partition's line among fifty like it.

use std::collections::BTreeMap;
use std::time::Duration;

use super::clue::digest;
use super::store::{Kept, Line, Store};
use crate::protocol::{Entry, EntryKind, Mark, StoryFilter, Subject, Tone};
use crate::shot::{Moment, milliseconds};

/// Details have a store of their own, so that they never crowd out the story.
const STORY_BYTES: usize = 8 << 20;
const DETAIL_BYTES: usize = 4 << 20;
const MOST_ENTRIES: u32 = 1000;
const MOST_OTHERS: usize = 8;
const MOST_PLACES: u32 = 10_000;
/// That may still grow, and the lines in them that may.
const MOST_OPEN: usize = 4096;
/// A fold ends after such a pause. A client may back off for longer than one decision takes.
const BURST: Duration = Duration::from_secs(1);
const RETRIES: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Entries {
    story: Store,
    details: Store,
    /// By likeness and origin: the fold, and when it last grew.
    open: BTreeMap<u64, (u64, Duration)>,
    /// The numbers of lines, by their fold and their words.
    worded: BTreeMap<u64, u64>,
    added: u64,
}

impl Entries {
    pub fn version(&self) -> u64 {
        self.added
    }

    /// What follows an action is told after it, even if it is like what came before.
    pub fn close_folds(&mut self) {
        self.open.clear();
        self.worded.clear();
    }

    pub fn add(&mut self, line: Line) {
        if self.worded.len() >= MOST_OPEN {
            self.close_folds();
        }
        let (number, Moment { frame, at }) = (self.added, line.clue.moment());
        self.added += 1;
        let (store, room) =
            if line.is_detail { (&mut self.details, DETAIL_BYTES) } else { (&mut self.story, STORY_BYTES) };
        store.trim(|store, _| store.bytes > room);
        let mut fold = number;
        if let Some(likeness) = line.likeness {
            let key = digest((likeness, line.tone as u8, line.is_detail, line.clue.chain().origin()));
            let pause = if line.kind == EntryKind::Error || line.is_detail { RETRIES } else { BURST };
            fold = self.open.get(&key).filter(|(_, last)| *last + pause >= at).map_or(number, |(fold, _)| *fold);
            self.open.insert(key, (fold, at));
            let words = digest((fold, line.clue.text()));
            if self.worded.get(&words).is_some_and(|earlier| store.repeat(*earlier, frame)) {
                return;
            }
            self.worded.insert(words, number);
        }
        let kept = Kept { line, number, fold, repeats: Vec::new() };
        store.bytes += kept.bytes();
        store.lines.push_back(kept);
    }

    /// Newest first.
    pub fn entries(&self, filter: &StoryFilter, cursor: Moment) -> Vec<Entry> {
        let count = filter.count.min(MOST_ENTRIES) as usize;
        let search = filter.search.to_lowercase();
        let words = Vec::from_iter(search.split_whitespace().take(10));
        let subject = filter.subject.as_ref().filter(|subject| **subject != Subject::Cluster);
        let is_wanted = |kept: &&Kept| {
            subject.is_none_or(|subject| kept.line.is_about(subject)) && words.iter().all(|it| kept.line.mentions(it))
        };
        let mut found = Vec::new();
        for store in [Some(&self.story), filter.with_detail.then_some(&self.details)].into_iter().flatten() {
            let (mut folds, mut complete) = (BTreeMap::<u64, Vec<&Kept>>::new(), 0);
            for kept in store.until(cursor.frame).rev().filter(is_wanted) {
                folds.entry(kept.fold).or_default().push(kept);
                complete += usize::from(kept.number == kept.fold);
                // Every fold that is still incomplete began before all of these.
                if complete >= count {
                    folds.retain(|fold, _| *fold >= kept.number);
                    break;
                }
            }
            found.extend(folds.into_values());
        }
        found.sort_by_key(|lines| std::cmp::Reverse(lines.last().map(|first| first.number)));
        found.iter().take(count).filter_map(|lines| entry(lines, cursor)).collect()
    }

    pub fn marks(&self, from: Duration, to: Duration, places: u32) -> Vec<Mark> {
        let places = places.min(MOST_PLACES);
        let span = to.saturating_sub(from).as_secs_f64().max(f64::MIN_POSITIVE);
        let mut marks: BTreeMap<u32, Mark> = BTreeMap::new();
        for kept in self.openers().filter(|kept| places > 0 && (from..=to).contains(&kept.moment().at)) {
            let (Moment { frame, at }, Line { clue, kind, tone, .. }) = (kept.moment(), &kept.line);
            let place = (((at - from).as_secs_f64() / span * f64::from(places)) as u32).min(places - 1);
            let (is_action, tone, at_ms) = (*kind == EntryKind::Action, *tone, milliseconds(at));
            let mark = |count| Mark { frame, at_ms, is_action, tone, text: clue.text().to_owned(), count };
            let shown = marks.entry(place).or_insert_with(|| mark(0));
            shown.count += 1;
            // Only the worst news hides an action, from which the rest follows.
            let rank = |is_action: bool, tone: Tone| (tone == Tone::Bad, is_action, tone);
            if rank(is_action, tone) > rank(shown.is_action, shown.tone) {
                *shown = mark(shown.count);
            }
        }
        marks.into_values().collect()
    }

    pub fn neighbour(&self, cursor: Moment, is_backwards: bool) -> Option<u64> {
        let mut frames = self.openers().map(|kept| kept.moment().frame);
        if is_backwards {
            frames.rfind(|frame| *frame < cursor.frame)
        } else {
            frames.find(|frame| *frame > cursor.frame)
        }
    }

    fn openers(&self) -> impl DoubleEndedIterator<Item = &Kept> {
        self.story.lines.iter().filter(|kept| kept.number == kept.fold)
    }

    pub fn forget_before(&mut self, moment: Moment) {
        for store in [&mut self.story, &mut self.details] {
            store.trim(|_, oldest| oldest.moment().frame < moment.frame);
        }
    }
}

/// `lines` are those of one fold, newest first.
fn entry(lines: &[&Kept], cursor: Moment) -> Option<Entry> {
    let (first, others) = lines.split_last()?;
    let Line { clue, kind, tone, source, meaning, subjects, .. } = &first.line;
    Some(Entry {
        number: first.number,
        frame: clue.moment().frame,
        at_ms: milliseconds(clue.at()),
        kind: *kind,
        tone: *tone,
        source: source.clone(),
        text: clue.text().to_owned(),
        meaning: meaning.map(str::to_owned),
        count: lines.iter().fold(0, |count: u32, kept| count.saturating_add(kept.count_at(cursor.frame))),
        others: others.iter().rev().take(MOST_OTHERS).map(|kept| kept.line.clue.text().to_owned()).collect(),
        causes: clue.chain().causes(),
        subjects: subjects.clone(),
    })
}
