//! Where some records of one source partition stand in its copy, and translation from that.
//!
//! Translation never extrapolates, since gaps and repeats lie between two syncs. Every record at or after a translated
//! offset has a copy at or after its translation, or will have.

use klamm_wire::{LeaderEpoch, Offset};

/// Thinning leaves at most 218, however long the log is.
const MOST_KEPT: usize = 256;

/// The record at `upstream` was written at `downstream`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct OffsetSync {
    pub upstream: Offset,
    pub downstream: Offset,
    /// In which the source took the record.
    pub epoch: Option<LeaderEpoch>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Syncs {
    /// Where copying began in the source, and in the copy.
    pub origin: (Offset, Offset),
    /// Both offsets rise.
    kept: Vec<OffsetSync>,
    /// The last record that was copied, unless it is kept.
    latest: Option<OffsetSync>,
}

impl Syncs {
    pub fn new(origin: (Offset, Offset)) -> Self {
        Self { origin, kept: Vec::new(), latest: None }
    }

    pub fn kept(&self) -> &[OffsetSync] {
        &self.kept
    }

    pub fn newest(&self) -> Option<OffsetSync> {
        self.latest.or(self.kept.last().copied())
    }

    /// The offsets after the newest sync's.
    pub fn next(&self) -> (Offset, Offset) {
        self.newest().map_or(self.origin, |sync| (sync.upstream.next(), sync.downstream.next()))
    }

    pub fn may_follow(&self, sync: OffsetSync) -> bool {
        let (upstream, downstream) = self.next();
        sync.upstream >= upstream && sync.downstream >= downstream
    }

    /// Notes a record, until the next is noted.
    pub fn note(&mut self, sync: OffsetSync) {
        assert!(self.may_follow(sync), "{sync:?} does not follow {:?}", self.next());
        // Where an epoch ends is where a truncated source is most likely to part from its copy.
        if self.latest.is_some_and(|latest| latest.epoch != sync.epoch) {
            self.keep_latest();
        }
        self.latest = Some(sync);
    }

    pub fn keep_latest(&mut self) {
        self.kept.extend(self.latest.take());
        if self.kept.len() >= MOST_KEPT {
            self.thin();
        }
    }

    /// Drops a sync wherever the gap that it leaves is at most half of the way from there to the newest. So what a
    /// group reads again grows only with its lag.
    pub fn thin(&mut self) {
        let Some(&newest) = self.kept.last() else { return };
        let mut thinned = vec![newest];
        for pair in self.kept[..self.kept.len() - 1].windows(2).rev() {
            let after = thinned[thinned.len() - 1].upstream;
            if after - pair[0].upstream > (newest.upstream - after) / 2 {
                thinned.push(pair[1]);
            }
        }
        thinned.extend(self.kept.first().filter(|&&oldest| oldest != newest));
        thinned.reverse();
        self.kept = thinned;
    }

    /// `epoch` is that of a commit. Syncs of later epochs may be of records that replaced those which the group read.
    pub fn translate(&self, offset: Offset, epoch: Option<LeaderEpoch>) -> Offset {
        let counts = |sync: &&OffsetSync| sync.upstream <= offset && epoch.is_none_or(|it| sync.epoch <= Some(it));
        match self.kept.iter().chain(&self.latest).rfind(counts) {
            Some(sync) if sync.upstream == offset => sync.downstream,
            Some(sync) => sync.downstream.next(),
            None => self.origin.1,
        }
    }

    /// Forgets the oldest sync that `is_void`, and all after it.
    pub fn cut(&mut self, is_void: impl Fn(&OffsetSync) -> bool) {
        self.kept.extend(self.latest.take());
        self.kept.truncate(self.kept.iter().position(is_void).unwrap_or(usize::MAX));
    }
}
