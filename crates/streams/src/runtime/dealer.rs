//! A thread's part in a rebalance: what it says of itself, and as the leader, what it makes of the others.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::future::BoxFuture;
use klamm_client::{Admin, Bytes, Candidate, Deal, Dealer};
use klamm_events::TaskId;
use parking_lot::Mutex;

use super::assignor::{self, Applicant, Rules, Work};
use super::counts::Counts;
use super::protocol::{self, Assignment, Directory, Id, Resident, Subscription};
use super::trouble::Trouble;
use super::{Shared, topics};
use crate::{Error, ErrorKind};

pub(super) struct Member {
    shared: Arc<Shared>,
    admin: Admin,
    thread: u32,
    pub active: Mutex<Vec<Id>>,
    joins: AtomicU64,
}

impl Member {
    pub fn new(shared: &Arc<Shared>, admin: Admin, thread: u32) -> Self {
        Self { shared: shared.clone(), admin, thread, active: Mutex::default(), joins: AtomicU64::new(0) }
    }

    /// Makes the next join start a rebalance.
    pub fn insist(&self) {
        self.joins.fetch_add(1, Ordering::Relaxed);
    }
}

impl Dealer for Member {
    fn name(&self) -> &'static str {
        protocol::NAME
    }

    fn user_data(&self) -> Bytes {
        let slots = self.shared.slots.lock();
        protocol::encode(&Subscription {
            instance: self.shared.id,
            thread: self.thread,
            server: self.shared.settings.application_server.clone(),
            active: self.active.lock().clone(),
            offsets: slots.iter().filter_map(|(task, slot)| Some((Id::of(task), slot.offset_sum()?))).collect(),
            joins: self.joins.load(Ordering::Relaxed),
        })
    }

    fn deal(&self, members: Vec<Candidate>) -> BoxFuture<'_, Option<Deal>> {
        Box::pin(async move {
            let shared = &*self.shared;
            // The coordinator drops a leader that takes as long as its session.
            let limit = shared.settings.clients.main_consumer.session_timeout * 3 / 4;
            let prepared = shared.host.timeout(limit, topics::prepare(shared, &self.admin, false)).await;
            match prepared.unwrap_or_else(|_| Err(Trouble::Passing("the brokers are slow to answer".to_owned()))) {
                Ok(counts) => Some(deal(shared, &counts, &members)),
                Err(Trouble::Fatal(error)) => {
                    Some(Deal { shares: vec![refusal(&error); members.len()], counts: BTreeMap::new() })
                }
                Err(Trouble::Passing(cause) | Trouble::Overtaken(cause)) => {
                    shared.warn(format_args!("could not check the topics, and deals the tasks later: {cause}"));
                    None
                }
            }
        })
    }
}

fn refusal(error: &Error) -> (Vec<klamm_client::TopicPartition>, Bytes) {
    (Vec::new(), protocol::encode(&Assignment::refusal(error)))
}

fn deal(shared: &Shared, counts: &Counts, members: &[Candidate]) -> Deal {
    let (plan, settings, parts) = (&shared.plan, &shared.settings, &shared.plan.topology.0.subtopologies);
    let mut instances = BTreeMap::<u128, BTreeMap<(u32, usize), Subscription>>::new();
    for (place, member) in members.iter().enumerate() {
        if let Some(said) = protocol::decode::<Subscription>(&member.user_data) {
            instances.entry(said.instance).or_default().insert((said.thread, place), said);
        }
    }
    let applicant = |threads: &BTreeMap<_, Subscription>| Applicant {
        threads: threads.values().map(|said| said.active.iter().map(Id::task).collect()).collect(),
        offsets: threads.values().flat_map(|said| &said.offsets).map(|(id, sum)| (id.task(), *sum)).collect(),
    };
    let work: Vec<_> =
        parts.iter().map(|it| Work { tasks: counts.width(it), has_stores: !it.stores.is_empty() }).collect();
    let rules = Rules {
        standbys: settings.num_standby_replicas,
        warmups: settings.max_warmup_replicas,
        acceptable_lag: settings.acceptable_recovery_lag,
    };
    let portions = assignor::assign(&work, &instances.values().map(applicant).collect::<Vec<_>>(), rules);

    let sources = parts.iter().flat_map(|part| &part.sources);
    let dealt: BTreeMap<_, _> = sources.map(|&(topic, _)| (plan.name(topic).clone(), counts.of(topic))).collect();
    let residents = instances.values().zip(&portions).map(|(threads, portion)| Resident {
        server: threads.values().find_map(|said| said.server.clone()),
        active: portion.threads.iter().flatten().map(Id::of).collect(),
        standby: portion.standby.iter().map(Id::of).collect(),
        warming: portion.warming.iter().map(Id::of).collect(),
    });
    let named = dealt.iter().map(|(name, count)| (name.to_string(), *count)).collect();
    let directory = Directory { counts: named, instances: residents.collect(), own: 0 };
    let mut owners = BTreeMap::<_, Vec<usize>>::new();
    for (place, member) in members.iter().enumerate() {
        member.owned.iter().for_each(|partition| owners.entry(partition).or_default().push(place));
    }

    let unreadable = Error::new(ErrorKind::Cluster, "the group's leader cannot read this instance's subscription");
    let mut shares = vec![refusal(&unreadable); members.len()];
    for ((own, threads), portion) in (0..).zip(instances.values()).zip(&portions) {
        for (&(_, place), tasks) in threads.keys().zip(&portion.threads) {
            // A task changes hands only once its owner has committed it and let it go.
            let is_free = |partition| owners.get(&partition).is_none_or(|owners| owners[..] == [place]);
            let inputs = tasks.iter().map(|&task: &TaskId| counts.inputs(plan, task));
            let partitions = inputs.filter(|inputs| inputs.iter().all(|it| is_free(it.clone()))).flatten().collect();
            let (active, directory) = (tasks.iter().map(Id::of).collect(), Directory { own, ..directory.clone() });
            shares[place] = (partitions, protocol::encode(&Assignment::Tasks { active, directory }));
        }
    }
    Deal { shares, counts: dealt }
}
