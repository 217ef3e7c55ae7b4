//! Transactions as the application sees them. Each call tells the `transactor` what is wanted and waits until it has
//! come about. The sender task takes the `steps`, so a call that is dropped or times out leaves nothing half done.

mod open;
mod steps;
mod transactor;

use klamm_wire::TopicPartition;

pub(super) use open::Offsets;
pub(super) use steps::{Ask, Coordinators, Grant, Step, Version};
pub(super) use transactor::{Ending, Transactor};

use super::{Producer, Shared};
use crate::cluster::checked_positions;
use crate::{Error, ErrorKind, GroupMetadata, Position};

impl Producer {
    /// Takes over the `transactional.id`: fences earlier producers of that name, and waits until what they left open
    /// is aborted. Call it before the first transaction, and before reading the offsets to go on from.
    ///
    /// This and the other calls for transactions wait for at most `max.block.ms`. Their errors say what to do next:
    ///
    /// | Kind | What to do |
    /// |---|---|
    /// | [`TimedOut`](ErrorKind::TimedOut) | Make the same call again. The producer goes on trying meanwhile |
    /// | [`MustAbort`](ErrorKind::MustAbort) | Abort, and do the work again in a new transaction |
    /// | [`Fenced`](ErrorKind::Fenced), [`Fatal`](ErrorKind::Fatal) | Close the producer |
    pub async fn init_transactions(&self) -> Result<(), Error> {
        let _turn = self.shared.transaction_turn.lock().await;
        self.shared.transact(Transactor::init)?;
        self.shared.await_transactor("initialize transactions", |transactor| transactor.initialized()).await
    }

    /// For Klamm's own tests, whose brokers cannot lower `transaction.version`. Call it before the first epoch.
    #[doc(hidden)]
    pub fn keep_to_transaction_version_1(&self) {
        if let Some(transactor) = &mut self.shared.outbox.lock().common.transactor {
            transactor.newest = Version::One;
        }
    }

    /// Opens a transaction. Everything that is sent until it ends belongs to it.
    pub fn begin_transaction(&self) -> Result<(), Error> {
        self.shared.transact(Transactor::begin)
    }

    /// Makes a consumer's progress part of the open transaction, so that its group has these positions only if the
    /// transaction commits. If they cannot be stored in time, the transaction must be aborted.
    pub async fn send_offsets(
        &self,
        positions: impl IntoIterator<Item = (TopicPartition, impl Into<Position>)>,
        group: &GroupMetadata,
    ) -> Result<(), Error> {
        let offsets = Offsets { positions: checked_positions(positions)?, group: group.clone() };
        let _turn = self.shared.transaction_turn.lock().await;
        let stored = || self.shared.await_transactor("send offsets", |transactor| transactor.offsets_stored());
        let sent = async {
            // The offsets of a call that was dropped may still be on their way.
            stored().await?;
            self.shared.transact(|transactor| transactor.send_offsets(offsets))?;
            stored().await
        };
        match sent.await {
            Err(error) if *error.kind() == ErrorKind::TimedOut => self.shared.transact(|it| Err(it.doom(&error))),
            result => result,
        }
    }

    /// Sends what is queued, and commits if every record was acknowledged. There is no need to await deliveries.
    pub async fn commit_transaction(&self) -> Result<(), Error> {
        self.end_transaction(Ending::Commit, "commit the transaction").await
    }

    /// Gives up what is queued, and hides from `read_committed` consumers what was written.
    pub async fn abort_transaction(&self) -> Result<(), Error> {
        self.end_transaction(Ending::Abort, "abort the transaction").await
    }

    async fn end_transaction(&self, ending: Ending, doing: &str) -> Result<(), Error> {
        let _turn = self.shared.transaction_turn.lock().await;
        self.shared.transact(|transactor| transactor.end(ending))?;
        self.shared.outbox.lock().flush();
        self.shared.news.notify_one();
        self.shared.await_transactor(doing, Transactor::take_ending).await
    }
}

impl Shared {
    fn transact<T>(&self, change: impl FnOnce(&mut Transactor) -> Result<T, Error>) -> Result<T, Error> {
        let result = self.with_transactor(change);
        self.news.notify_one();
        result
    }

    fn with_transactor<T>(&self, change: impl FnOnce(&mut Transactor) -> Result<T, Error>) -> Result<T, Error> {
        let mut outbox = self.outbox.lock();
        let missing = || Error::invalid_use("the producer has no transactional.id");
        change(outbox.common.transactor.as_mut().ok_or_else(missing)?)
    }

    async fn await_transactor(
        &self,
        doing: &str,
        is_done: impl Fn(&mut Transactor) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        let (host, limit) = (&self.cluster.host, self.max_block);
        let deadline = host.now() + limit.time;
        loop {
            let moved = self.transaction_moved.notified();
            if self.with_transactor(&is_done)? {
                return Ok(());
            }
            if host.timeout_at(deadline, moved).await.is_err() {
                let last = self.with_transactor(|transactor| Ok(transactor.last_failure.clone()))?;
                return Err(
                    Error::timed_out(doing, limit.setting, limit.time, last.as_ref()).with_unknown_outcome(true)
                );
            }
        }
    }
}
