//! The core of a transactional producer: where its transaction stands, and what to ask a coordinator next.
//!
//! - A transaction commits only after each of its records was acknowledged and its offsets were stored.
//! - One step is under way at a time. Once EndTxn has left it is repeated until it is answered, and never reversed.
//! - An epoch under which a request may still be travelling is not used again, so a late Produce or EndTxn cannot
//!   land in the next transaction. In version 2 every ending brings a new epoch; in version 1 the producer asks for one.
//! - Only the transaction coordinator can say that the producer is fenced. What others refuse calls for an abort.

mod progress;

use klamm_events::{Reporter, TransactorPhase, TransactorView};
use klamm_host::Instant;
use klamm_settings::ProducerSettings;
use klamm_wire::TopicPartition;

use super::open::Open;
use super::{Grant, Offsets, Version};
use crate::backoff::Backoff;
use crate::producer::sequence::Identity;
use crate::{Error, ErrorKind};

pub(crate) struct Transactor {
    phase: Phase,
    grant: Option<Grant>,
    /// The version to use if the cluster has it.
    pub newest: Version,
    needs_epoch: bool,
    open: Open,
    /// An ending that the application has not heard of yet.
    ended: Option<Ending>,
    is_asking: bool,
    failures: u32,
    not_before: Instant,
    pub last_failure: Option<Error>,
    committed: u64,
    aborted: u64,
    backoff: Backoff,
    id: String,
    client: String,
    reporter: Reporter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Commit,
    Abort,
}

#[derive(Debug, PartialEq)]
enum Phase {
    New,
    Initializing,
    Ready,
    Open,
    MustAbort(Error),
    Ending(Ending),
    Failed(Error),
}

/// The application's side.
impl Transactor {
    /// `None` without a `transactional.id`.
    pub fn new(settings: &ProducerSettings, reporter: &Reporter) -> Option<Self> {
        Some(Self {
            id: settings.transactional_id.clone()?,
            phase: Phase::New,
            grant: None,
            newest: Version::Two,
            needs_epoch: false,
            open: Open::default(),
            ended: None,
            is_asking: false,
            failures: 0,
            not_before: Instant::ORIGIN,
            last_failure: None,
            committed: 0,
            aborted: 0,
            backoff: Backoff::of_retries(settings),
            client: settings.client_id.clone(),
            reporter: reporter.clone(),
        })
    }

    pub fn init(&mut self) -> Result<(), Error> {
        match self.phase {
            Phase::New => (self.phase, self.needs_epoch) = (Phase::Initializing, true),
            Phase::Initializing | Phase::Ready => {}
            _ => return Err(self.refusal()),
        }
        Ok(())
    }

    pub fn initialized(&self) -> Result<bool, Error> {
        if let Phase::Failed(error) = &self.phase { Err(error.clone()) } else { Ok(self.grant.is_some()) }
    }

    pub fn begin(&mut self) -> Result<(), Error> {
        if self.phase != Phase::Ready || self.ended.is_some() {
            return Err(self.refusal());
        }
        self.phase = Phase::Open;
        Ok(())
    }

    pub fn require_open(&self) -> Result<(), Error> {
        if matches!(self.phase, Phase::Open) { Ok(()) } else { Err(self.refusal()) }
    }

    pub fn send_offsets(&mut self, offsets: Offsets) -> Result<(), Error> {
        self.require_open()?;
        assert!(self.open.offsets.is_none(), "offsets are sent one set at a time");
        self.open.offsets = Some(offsets).filter(|offsets| !offsets.positions.is_empty());
        Ok(())
    }

    pub fn offsets_stored(&self) -> Result<bool, Error> {
        self.require_open().map(|()| self.open.offsets.is_none())
    }

    /// Asking again for an ending that is under way, or that came about unheard, changes nothing.
    pub fn end(&mut self, ending: Ending) -> Result<(), Error> {
        match (&self.phase, ending) {
            _ if self.ended == Some(ending) => return Ok(()),
            (Phase::Open, _) | (Phase::MustAbort(_), Ending::Abort) => {}
            (&Phase::Ending(begun), _) if begun == ending => {}
            (Phase::Ending(Ending::Commit), Ending::Abort) if !self.open.is_ending => {}
            _ => return Err(self.refusal()),
        }
        self.phase = Phase::Ending(ending);
        Ok(())
    }

    /// Whether the ending has come about. It says so once.
    pub fn take_ending(&mut self) -> Result<bool, Error> {
        match (self.ended.take(), &self.phase) {
            (Some(_), _) => Ok(true),
            (None, Phase::Ending(_)) => Ok(false),
            (None, _) => Err(self.refusal()),
        }
    }

    /// Rules a commit out, and returns what the application is told from now on.
    pub fn doom(&mut self, cause: &Error) -> Error {
        if matches!(self.phase, Phase::Open | Phase::Ending(Ending::Commit)) {
            self.report_failure(false, cause);
            self.phase = Phase::MustAbort(cause.leading_to(ErrorKind::MustAbort, "the transaction must be aborted"));
        }
        self.refusal()
    }

    /// No step is taken after this.
    pub fn close(&mut self) {
        let error = Error::new(ErrorKind::Closed, "the producer is closed");
        self.phase = Phase::Failed(error.with_unknown_outcome(self.open.is_ending));
    }

    /// Why a call does not fit the phase.
    fn refusal(&self) -> Error {
        Error::invalid_use(match (self.ended, &self.phase) {
            (Some(Ending::Commit), _) | (None, Phase::Ending(Ending::Commit)) => {
                "a commit has begun: call commit_transaction to learn how it ends"
            }
            (Some(Ending::Abort), _) | (None, Phase::Ending(Ending::Abort)) => {
                "an abort has begun: call abort_transaction to learn how it ends"
            }
            (None, Phase::MustAbort(error) | Phase::Failed(error)) => return error.clone(),
            (None, Phase::New | Phase::Initializing) => "init_transactions has to succeed first",
            (None, Phase::Ready) => "no transaction is open: call begin_transaction first",
            (None, Phase::Open) => "a transaction is open already",
        })
    }

    pub fn view(&self) -> TransactorView {
        let (phase, failure) = match &self.phase {
            Phase::New => (TransactorPhase::New, None),
            Phase::Initializing => (TransactorPhase::Initializing, None),
            Phase::Ready => (TransactorPhase::Ready, None),
            Phase::Open => (TransactorPhase::Open, None),
            Phase::Ending(Ending::Commit) => (TransactorPhase::Committing, None),
            Phase::Ending(Ending::Abort) => (TransactorPhase::Aborting, None),
            Phase::MustAbort(error) => (TransactorPhase::MustAbort, Some(error.to_string())),
            Phase::Failed(error) => (TransactorPhase::Failed, Some(error.to_string())),
        };
        TransactorView {
            transactional_id: self.id.clone(),
            phase,
            version: self.version().map(|version| version as u8),
            epoch: self.grant.map(|grant| grant.identity.epoch),
            partitions: self.open.partitions.iter().cloned().collect(),
            committed: self.committed,
            aborted: self.aborted,
            failure,
        }
    }
}

/// The outbox's side.
impl Transactor {
    /// What records are numbered under. `None` while a new epoch is awaited.
    pub fn identity(&self) -> Option<Identity> {
        self.grant.filter(|_| !self.needs_epoch).map(|grant| grant.identity)
    }

    pub fn version(&self) -> Option<Version> {
        self.grant.map(|grant| grant.version)
    }

    pub fn on_batch(&mut self, partition: &TopicPartition) {
        self.open.partitions.insert(partition.clone());
    }

    pub fn may_send(&self, partition: &TopicPartition) -> bool {
        matches!(self.phase, Phase::Open | Phase::Ending(Ending::Commit))
            && !self.needs_epoch
            && (self.version() == Some(Version::Two) || self.open.added.contains(partition))
    }

    /// The verdict on batches that are still queued, if their transaction will not commit.
    pub fn why_nothing_is_sent(&self) -> Option<Error> {
        match &self.phase {
            Phase::MustAbort(error) | Phase::Failed(error) => Some(error.clone().with_no_effect()),
            Phase::Ending(Ending::Abort) => Some(Error::new(ErrorKind::MustAbort, "its transaction was aborted")),
            _ => None,
        }
    }

    pub fn on_send_failed(&mut self, error: &Error, was_numbered: bool) {
        self.open.spoils_epoch |= was_numbered;
        self.doom(error);
    }
}
