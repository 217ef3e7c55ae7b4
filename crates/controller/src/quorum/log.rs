//! The [`Store`] as openraft's log.

use std::fmt::Debug;
use std::io;
use std::ops::{Bound, RangeBounds};

use openraft::storage::{IOFlushed, LogState, RaftLogReader, RaftLogStorage};
use openraft::type_config::alias::{EntryOf, LogIdOf, VoteOf};

use super::journal::Change;
use super::store::Store;
use super::types::{Ballot, Types};

impl RaftLogReader<Types> for Store {
    async fn try_get_log_entries<R>(&mut self, range: R) -> io::Result<Vec<EntryOf<Types>>>
    where
        R: RangeBounds<u64> + Clone + Debug + Send,
    {
        // A map panics on a range that runs backwards.
        let onwards = (range.start_bound().cloned(), Bound::Unbounded);
        Ok(self.read(|contents| {
            let within = contents.entries.range(onwards).take_while(|(index, _)| range.contains(*index));
            within.map(|(_, entry)| entry.clone().into()).collect()
        }))
    }

    async fn limited_get_log_entries(&mut self, start: u64, end: u64) -> io::Result<Vec<EntryOf<Types>>> {
        Ok(self.read(|contents| {
            // A replication task that is about to be replaced may ask for purged entries, and would send the
            // remaining ones as if they began at `start`.
            let end = if contents.entries.contains_key(&start) { end.max(start) } else { start };
            contents.batch(start..end).cloned().map(Into::into).collect()
        }))
    }

    async fn read_vote(&mut self) -> io::Result<Option<VoteOf<Types>>> {
        Ok(self.read(|contents| contents.ballot).map(Into::into))
    }
}

impl RaftLogStorage<Types> for Store {
    type LogReader = Self;

    async fn get_log_state(&mut self) -> io::Result<LogState<Types>> {
        let (purged, last) = self.read(|contents| (contents.purged, contents.last()));
        Ok(LogState { last_purged_log_id: purged.map(Into::into), last_log_id: last.map(Into::into) })
    }

    async fn get_log_reader(&mut self) -> Self {
        self.clone()
    }

    async fn save_vote(&mut self, vote: &VoteOf<Types>) -> io::Result<()> {
        let ballot = Ballot::from(*vote);
        // That the backed candidate has won is no promise, and a sole voter has nobody to make promises to. Either
        // way the ballot is durable before any entry that follows it.
        let can_wait = self.read(|contents| {
            contents.ballot == Some(Ballot { has_won: false, ..ballot })
                || contents.charter.as_ref().is_some_and(|charter| charter.voters.len() == 1)
        });
        let changes = vec![Change::Ballot(ballot)];
        if can_wait { self.submit(changes, None).await } else { self.save(changes).await }
    }

    async fn append<I>(&mut self, entries: I, flushed: IOFlushed<Types>) -> io::Result<()>
    where
        I: IntoIterator<Item = EntryOf<Types>> + Send,
        I::IntoIter: Send,
    {
        let changes = entries.into_iter().map(|entry| Change::Entry(entry.into())).collect();
        self.submit(changes, Some(Box::new(move || flushed.io_completed(Ok(()))))).await
    }

    async fn truncate_after(&mut self, last: Option<LogIdOf<Types>>) -> io::Result<()> {
        self.save(vec![Change::Truncate(last.map_or(0, |last| last.index + 1))]).await
    }

    async fn purge(&mut self, last: LogIdOf<Types>) -> io::Result<()> {
        Store::purge(self, last.into());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use klamm_events::Reporter;
    use klamm_sim::Sim;

    use super::super::types::{Entry, Payload, Position};
    use super::*;

    #[test]
    fn a_batch_begins_where_it_was_asked_to_or_is_empty() {
        let sim = Sim::new(1);
        let host = sim.machine("controller").boot();
        let position = |index| Position { term: 1, index };
        let story = async {
            let (mut store, _writing) = Store::open(&host, "/metadata".into(), &Reporter::default()).await.unwrap();
            let entry = |index| Change::Entry(Entry { position: position(index), payload: Payload::Blank });
            store.submit((0..5).map(entry).collect(), None).await.unwrap();
            Store::purge(&store, position(2));
            assert_eq!(store.limited_get_log_entries(3, 5).await.unwrap().len(), 2);
            assert_eq!(store.limited_get_log_entries(2, 5).await.unwrap().len(), 0);
        };
        sim.block_on(Duration::from_secs(1), story).unwrap();
    }
}
