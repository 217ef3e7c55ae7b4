//! The borders of the newest batches, so that followers and tailing consumers are answered from memory.

use std::collections::VecDeque;

use klamm_wire::Offset;

use crate::index::Border;

const MAX_BORDERS: usize = 1024;
/// What a log keeps once it has gone quiet.
const IDLE_BORDERS: usize = 16;

/// Consecutive borders of the active segment, up to its end. Never empty.
pub(crate) struct Tail(VecDeque<Border>);

impl Tail {
    pub fn at(end: Border) -> Self {
        Self(VecDeque::from([end]))
    }

    pub fn push(&mut self, border: Border) {
        if self.0.len() == MAX_BORDERS {
            self.0.pop_front();
        }
        self.0.push_back(border);
    }

    pub fn shrink(&mut self) {
        self.0.drain(..self.0.len().saturating_sub(IDLE_BORDERS));
        self.0.shrink_to_fit();
    }

    pub fn oldest(&self) -> Border {
        self.0[0]
    }

    /// The border before the batch that holds `offset`. `None` if that is forgotten.
    pub fn before(&self, offset: Offset) -> Option<Border> {
        self.last_where(|border| border.offset <= offset)
    }

    /// The border after the batch that holds `offset`.
    pub fn after(&self, offset: Offset) -> Option<Border> {
        self.0.get(self.0.partition_point(|border| border.offset <= offset)).copied()
    }

    pub fn last_where(&self, holds: impl Fn(&Border) -> bool) -> Option<Border> {
        Some(self.0[self.0.partition_point(holds).checked_sub(1)?])
    }
}
