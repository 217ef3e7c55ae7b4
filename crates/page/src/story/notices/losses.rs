//! Acknowledged records that the audit has found to be gone.

use super::{Draft, Survey};
use crate::protocol::{Partition, Subject, Tone};
use crate::story::clue::digest;
use crate::story::phrases::{counted, listed};

impl Survey<'_> {
    pub(super) fn losses(&mut self, partition: &Partition) {
        let key = digest(&partition.id);
        let Some(last) = partition.lost.last() else {
            self.before.losses.remove(&key);
            return;
        };
        let is_new = self.since(("lost", &partition.id, last.from, last.to)) == self.shot.moment.at;
        let causes = self.before.losses.entry(key).or_default();
        if is_new {
            *causes = Vec::from_iter(self.inquiry.memory.reign_below(&partition.id, last.to));
        }
        let count = partition.lost.iter().map(|range| range.to.abs_diff(range.from)).sum();
        let ranges = partition.lost.iter().map(|range| match range.to - 1 {
            last if last == range.from => last.to_string(),
            last => format!("{} to {last}", range.from),
        });
        self.drafts.push(Draft {
            id: format!("lost {}", partition.id),
            tone: Tone::Bad,
            title: format!("{} has lost {}", partition.id, counted(count, "acknowledged record")),
            meaning: format!(
                "Their producers were told that they were written, at offsets {}, and the leader's log does not hold them.",
                listed(&Vec::from_iter(ranges))
            ),
            since: self.shot.moment.at,
            causes: causes.clone(),
            subjects: vec![Subject::Partition(partition.id.clone())],
            is_news: true,
        });
    }
}
