//! Reading a store as it was at its last commit.

use std::collections::BTreeMap;

use super::{KeyBytes, Pending, Store};

/// A store's changes since its last commit.
#[must_use = "the store has lost them until they are put back"]
pub(crate) struct Aside {
    uncommitted: BTreeMap<KeyBytes, Pending>,
    latest: i64,
}

impl Store {
    /// Until [`put_back`](Self::put_back), reads see the last commit, and nothing may be written.
    pub fn set_aside(&mut self) -> Aside {
        let checkpoint = self.layout.retention_ms().and_then(|_| self.engine.checkpoint());
        let latest = std::mem::replace(&mut self.latest, checkpoint.map_or(0, |checkpoint| checkpoint.latest));
        Aside { uncommitted: std::mem::take(&mut self.uncommitted), latest }
    }

    pub fn put_back(&mut self, aside: Aside) {
        assert!(self.uncommitted.is_empty(), "a store was written while its changes were set aside");
        (self.uncommitted, self.latest) = (aside.uncommitted, aside.latest);
    }
}
