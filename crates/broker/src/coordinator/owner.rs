//! The task that makes one shard's decisions, one at a time, and appends their records.

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_events::{GroupEvent, Probe, View};
use klamm_host::Instant;
use klamm_shard::{Context, Effects, Record, Shard, Token};
use klamm_wire::{ErrorCode, Offset, error_name};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use super::{Framing, Hosted, Route, Term, load};
use crate::broker::Broker;

/// Further requests wait in their connections, each of which has one at a time.
const MAX_QUEUED_REQUESTS: usize = 256;

/// Why a partition may refuse a transaction's batch or marker. These go to whoever asked, and say nothing of the log.
const FAULTS_OF_THE_PRODUCER: [ErrorCode; 4] = [
    ErrorCode::InvalidProducerEpoch,
    ErrorCode::InvalidTxnState,
    ErrorCode::TransactionCoordinatorFenced,
    ErrorCode::ConcurrentTransactions,
];

/// Takes a reply, and the offset that must be committed before the client may hear it.
type Answer<S> = oneshot::Sender<(Result<<S as Shard>::Reply, ErrorCode>, Offset)>;

pub(super) struct Ask<S: Shard> {
    pub request: S::Request,
    pub framing: Framing,
    pub answer: Answer<S>,
}

/// Only probes compete for the lock.
struct Observed<S>(Mutex<S>);

struct Owner<S: Shard> {
    broker: Arc<Broker>,
    term: Term,
    /// The requests that the shard has parked, which its own limits bound.
    unanswered: BTreeMap<Token, Answer<S>>,
    tokens: u64,
    /// Why the last write failed, so that a run of failures is reported once.
    refusal: Option<ErrorCode>,
}

pub(super) async fn run<S: Hosted>(broker: Arc<Broker>, term: Term) {
    let Some(mut shard) = load::load::<S>(&broker, &term).await else { return };
    let host = &broker.host;
    shard.configure(&broker.snapshot());
    shard.start(host.now());
    let shard = Arc::new(Observed(Mutex::new(shard)));
    broker.reporter.register(&shard);
    let (queue, mut asks) = mpsc::channel(MAX_QUEUED_REQUESTS);
    S::coordinator(&broker).0.write().insert(term.index(), Route { term: term.clone(), queue });

    let mut owner = Owner::<S> { broker: broker.clone(), term, unanswered: BTreeMap::new(), tokens: 0, refusal: None };
    let mut seen = Offset::NONE;
    loop {
        let deadline = shard.0.lock().next_deadline();
        let is_due = deadline.is_some_and(|at| at <= host.now());
        tokio::select! {
            biased;
            snapshot = broker.wait_for(|now| (now.image.offset() != seen).then(|| now.clone())) => {
                seen = snapshot.image.offset();
                shard.0.lock().configure(&snapshot);
                shard.0.lock().metadata_changed(&snapshot.image, host.now());
            }
            () = async {}, if is_due => owner.decide(&mut shard.0.lock(), Framing::Plain, S::expire),
            Some(ask) = asks.recv() => owner.handle(&mut shard.0.lock(), ask),
            () = async { host.sleep_until(deadline.unwrap_or(Instant::NEVER)).await }, if deadline.is_some() => {}
        }
    }
}

impl<S: Shard> Owner<S> {
    fn handle(&mut self, shard: &mut S, Ask { request, framing, answer }: Ask<S>) {
        self.tokens += 1;
        let token = Token(self.tokens);
        self.unanswered.insert(token, answer);
        self.decide(shard, framing, |shard, context| shard.handle(token, request, context));
    }

    fn decide(&mut self, shard: &mut S, framing: Framing, decision: impl FnOnce(&mut S, Context<'_>) -> Effects<S>) {
        let mut write = self.carry_out(|context| decision(shard, context));
        while let Some((records, waiting)) = write {
            let outcome = self.append(&records, framing);
            write = self.carry_out(|context| shard.appended(waiting, outcome, context));
        }
    }

    /// Reports and answers, and returns what is to be written.
    fn carry_out(&mut self, step: impl FnOnce(Context<'_>) -> Effects<S>) -> Option<(Vec<Record>, S::Write)> {
        let host = &self.broker.host;
        let effects =
            step(Context { now: host.now(), calendar: self.broker.calendar(), random: &mut || host.random_u128() });
        effects.events.into_iter().for_each(|event| self.broker.reporter.report(event));
        for (token, reply) in effects.replies {
            let answer = self.unanswered.remove(&token).expect("a shard answered a request twice");
            // The client may have left.
            let _ = answer.send((reply, effects.rests_on));
        }
        effects.write
    }

    fn append(&mut self, records: &[Record], framing: Framing) -> Result<Offset, ErrorCode> {
        let outcome = self.term.append(records, framing, self.broker.calendar());
        if outcome.is_err_and(|code| FAULTS_OF_THE_PRODUCER.contains(&code)) {
            return outcome;
        }
        let before = std::mem::replace(&mut self.refusal, outcome.err());
        outcome.map_err(|code| {
            if before != Some(code) && code != ErrorCode::NotLeaderOrFollower {
                let partition = self.term.partition.name.clone();
                self.broker.reporter.report(GroupEvent::CoordinatorWriteRefused { partition, cause: error_name(code) });
            }
            match code {
                ErrorCode::NotLeaderOrFollower | ErrorCode::KafkaStorageError => ErrorCode::NotCoordinator,
                // Trying again would not help, and clients retry the other two without end.
                ErrorCode::MessageTooLarge | ErrorCode::RecordListTooLarge => ErrorCode::UnknownServerError,
                _ => ErrorCode::CoordinatorNotAvailable,
            }
        })
    }
}

impl<S: Shard> Probe for Observed<S> {
    fn views(&self) -> Vec<View> {
        self.0.lock().views()
    }
}
