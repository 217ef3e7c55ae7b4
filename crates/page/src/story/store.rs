//! The lines of the story, oldest first, with the memory that they take.

use std::collections::VecDeque;

use super::clue::Clue;
use crate::protocol::{EntryKind, Subject, Tone};
use crate::shot::Moment;

pub struct Line {
    pub clue: Clue,
    pub kind: EntryKind,
    pub tone: Tone,
    pub source: String,
    pub meaning: Option<&'static str>,
    pub subjects: Vec<Subject>,
    pub is_detail: bool,
    /// Equal for lines that may be folded.
    pub likeness: Option<u64>,
}

pub struct Kept {
    pub line: Line,
    pub number: u64,
    /// The number of the fold's first line.
    pub fold: u64,
    /// Each later frame with the very same words, and how often they had come by then.
    pub repeats: Vec<(u64, u32)>,
}

#[derive(Default)]
pub struct Store {
    pub lines: VecDeque<Kept>,
    pub bytes: usize,
}

impl Line {
    /// One that is no detail, and is never folded.
    pub fn new(clue: Clue, kind: EntryKind, tone: Tone, source: &str, subjects: Vec<Subject>) -> Self {
        Self { clue, kind, tone, source: source.to_owned(), meaning: None, subjects, is_detail: false, likeness: None }
    }

    pub fn is_about(&self, subject: &Subject) -> bool {
        self.subjects.iter().any(|own| match (own, subject) {
            (Subject::Partition(partition), Subject::Topic(topic))
            | (Subject::Topic(topic), Subject::Partition(partition)) => {
                partition.rsplit_once('-').is_some_and(|(name, _)| name == topic)
            }
            _ => own == subject,
        })
    }

    pub fn mentions(&self, word: &str) -> bool {
        let mut texts = [self.clue.text()].into_iter().chain(self.clue.chain().texts());
        texts.any(|text| text.to_lowercase().contains(word))
    }
}

impl Kept {
    pub fn moment(&self) -> Moment {
        self.line.clue.moment()
    }

    pub fn count_at(&self, frame: u64) -> u32 {
        self.repeats[..self.repeats.partition_point(|(at, _)| *at <= frame)].last().map_or(1, |(_, count)| *count)
    }

    pub fn bytes(&self) -> usize {
        let Line { clue, source, subjects, .. } = &self.line;
        let words = clue.text().len() + source.len() + subjects.iter().map(|it| 32 + name(it).len()).sum::<usize>();
        400 + words + 16 * (clue.chain().len() + self.repeats.len())
    }
}

impl Store {
    pub fn trim(&mut self, is_unwanted: impl Fn(&Self, &Kept) -> bool) {
        while let Some(oldest) = self.lines.front().filter(|oldest| is_unwanted(self, oldest)) {
            self.bytes -= oldest.bytes();
            self.lines.pop_front();
        }
    }

    /// False if that line has been forgotten.
    pub fn repeat(&mut self, number: u64, frame: u64) -> bool {
        let Ok(place) = self.lines.binary_search_by_key(&number, |kept| kept.number) else { return false };
        let kept = &mut self.lines[place];
        self.bytes -= kept.bytes();
        let count = kept.count_at(frame).saturating_add(1);
        kept.repeats.pop_if(|(last, _)| *last == frame);
        kept.repeats.push((frame, count));
        self.bytes += kept.bytes();
        true
    }

    pub fn until(&self, frame: u64) -> impl DoubleEndedIterator<Item = &Kept> {
        self.lines.range(..self.lines.partition_point(|kept| kept.moment().frame <= frame))
    }
}

fn name(subject: &Subject) -> &str {
    use Subject::*;
    match subject {
        Cluster => "",
        Node(id) | Client(id) | Link(id) | Rack(id) | Topic(id) | Partition(id) | Group(id) | Transaction(id) => id,
        Region(id) | Wan(id) | Mirror(id) | Failover(id) => id,
    }
}
