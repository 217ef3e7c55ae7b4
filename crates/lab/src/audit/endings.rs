//! How transactions ended, as their producers asked and were told. This speaks for a record that no log holds.

use std::collections::BTreeMap;

use super::ledger::{Commit, Ending};
use super::print::Session;

#[derive(Default)]
pub(super) struct Endings<'a>(BTreeMap<Session, Vec<&'a Ending>>);

impl<'a> Endings<'a> {
    pub fn of(endings: &'a [Ending]) -> Self {
        let mut sessions: BTreeMap<Session, Vec<&Ending>> = BTreeMap::new();
        endings.iter().for_each(|ending| sessions.entry((ending.producer, ending.epoch)).or_default().push(ending));
        Self(sessions)
    }

    /// The EndTxn requests of a session since the attempt of this turn.
    pub fn after(&self, session: Session, turn: usize) -> &[&'a Ending] {
        self.since(session, |ending| ending.before_turn <= turn)
    }

    /// The request that ended the transaction of an attempt, if its producer heard that it did. Under the first
    /// version of the protocol a session has many transactions, and the next begins only after such an answer.
    pub fn told(&self, session: Session, turn: usize) -> Option<&'a Ending> {
        first_success(self.after(session, turn))
    }

    /// Whether its client heard that the commit holds.
    pub fn is_confirmed(&self, commit: &Commit) -> bool {
        let is_committed = |session| {
            first_success(self.since(session, |ending| ending.at <= commit.at)).is_some_and(|ending| ending.is_commit)
        };
        matches!(commit.reply, Some((_, 0))) && commit.transaction.is_none_or(is_committed)
    }

    fn since(&self, session: Session, is_earlier: impl Fn(&Ending) -> bool) -> &[&'a Ending] {
        self.0.get(&session).map_or(&[], |all| &all[all.partition_point(|ending| is_earlier(ending))..])
    }
}

fn first_success<'a>(endings: &[&'a Ending]) -> Option<&'a Ending> {
    endings.iter().copied().find(|ending| matches!(ending.reply, Some((_, 0))))
}
