//! The partitions that a member owns, on their way to those that its group wants it to have.
//!
//! They change hands only inside `poll`. A partition is let go one poll after its revocation was announced, so what
//! the application commits in between is committed before anyone else reads on.

use std::collections::BTreeSet;

use klamm_wire::TopicPartition;

pub(super) type Partitions = BTreeSet<TopicPartition>;

#[derive(Debug, Default)]
pub(super) struct Share {
    owned: Partitions,
    /// Owned until the next poll.
    revoking: Partitions,
    target: Option<Target>,
}

#[derive(Debug)]
struct Target {
    partitions: Partitions,
    reason: String,
    /// It ends a rebalance, which the application is told even if it brings nothing new.
    is_grant: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Change {
    AnnounceRevocation(Partitions, String),
    /// Commit if that is automatic, and drop the partitions.
    LetGo(Partitions),
    TakeUp(Partitions),
}

impl Share {
    pub fn owned(&self) -> &Partitions {
        &self.owned
    }

    /// What is owned once all changes are made.
    pub fn expected(&self) -> Partitions {
        self.target.as_ref().map_or_else(|| &self.owned - &self.revoking, |target| target.partitions.clone())
    }

    /// What a poll could be reading before the coordinator's next answer, and so what nobody else may be given.
    pub fn held(&self) -> Partitions {
        &self.owned | &self.expected()
    }

    pub fn grant(&mut self, partitions: Partitions) {
        let reason = "the group has dealt them to another member".to_owned();
        self.target = Some(Target { partitions, reason, is_grant: true });
    }

    pub fn keep_only(&mut self, is_kept: impl Fn(&TopicPartition) -> bool, reason: &str) {
        let partitions = self.expected().into_iter().filter(is_kept).collect();
        let is_grant = self.target.as_ref().is_some_and(|target| target.is_grant);
        self.target = Some(Target { partitions, reason: reason.to_owned(), is_grant });
    }

    pub fn give_all_back(&mut self, reason: &str) {
        self.target = Some(Target { partitions: Partitions::new(), reason: reason.to_owned(), is_grant: false });
    }

    /// Takes one step, from inside a poll.
    pub fn change(&mut self) -> Option<Change> {
        if !self.revoking.is_empty() {
            self.owned = &self.owned - &self.revoking;
            return Some(Change::LetGo(std::mem::take(&mut self.revoking)));
        }
        let target = self.target.as_ref()?;
        self.revoking = &self.owned - &target.partitions;
        if !self.revoking.is_empty() {
            return Some(Change::AnnounceRevocation(self.revoking.clone(), target.reason.clone()));
        }
        let target = self.target.take().filter(|target| target.is_grant)?;
        let added = &target.partitions - &self.owned;
        self.owned = target.partitions;
        Some(Change::TakeUp(added))
    }
}
