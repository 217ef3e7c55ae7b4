//! Moves simulated clients from one cluster of a lab to the other, and back.
//!
//! Their processes end at once, as in a disaster, and new ones start in the other region. Those wait until the
//! [`runbook`] has made their topics and given their groups their offsets.

mod migration;
mod runbook;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use klamm_client::NewTopic;
use klamm_host::Latest;
use klamm_wire::{Offset, TopicName, TopicPartition};

pub(crate) use migration::Migration;
use runbook::{Arrivals, Runbook};

use super::app::{Client, Leaving, Life, Offsets};
use super::spec::Spec;
use crate::action::Span;
use crate::cluster::Awaited;
use crate::{ClientPlan, Cluster, LabError, Region};

/// Both ways count.
const MOST_FAILOVERS: usize = 1000;
/// How long the action waits for the runbook, which goes on trying.
const PATIENCE: Duration = Duration::from_secs(90);
const BACKOFF: Duration = Duration::from_secs(1);
const OUTSIDERS: &str = "; outside clients stay where they are, and their groups get translated offsets only with \
                         mirror.sync.group.offsets.enabled=true";

/// One `fail over` or `fail back`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failover {
    pub from: Region,
    pub to: Region,
    pub is_back: bool,
    /// When the clients' processes were ended.
    pub began: Duration,
    /// When they were let go in the other cluster.
    pub ended: Option<Duration>,
    pub clients: Vec<String>,
    pub groups: BTreeMap<String, MovedGroup>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MovedGroup {
    /// In the cluster that it has left.
    pub topics_before: BTreeSet<TopicName>,
    pub topics: BTreeSet<TopicName>,
    /// The checkpoints that were committed for it, once the failover has ended. Elsewhere it starts at its own offset in
    /// that cluster, or else at the start.
    pub offsets: BTreeMap<TopicPartition, Offset>,
}

/// A client on its way.
struct Mover {
    old: Arc<Client>,
    spec: Arc<Spec>,
}

/// Returns the way of a failback, given that of a failover which has not been undone.
pub(crate) fn check_order(
    taken: Option<(Region, Region)>,
    way: Option<(Region, Region)>,
) -> Result<(Region, Region), String> {
    match (taken, way) {
        (None, Some(way)) => Ok(way),
        (Some((from, to)), None) => Ok((to, from)),
        (Some((from, to)), Some(_)) => {
            Err(format!("the clients of {from} have failed over to {to} already; `fail back` first"))
        }
        (None, None) => Err("no clients have failed over, so there is nothing to fail back".to_owned()),
    }
}

impl Cluster {
    /// Oldest first. Only the lab's handle has them.
    pub fn failovers(&self) -> Vec<Failover> {
        self.workload.failovers.lock().clone()
    }

    /// From where to where clients have failed over, unless they are back.
    pub fn way_taken(&self) -> Option<(Region, Region)> {
        self.workload.failovers.lock().last().filter(|last| !last.is_back).map(|last| (last.from, last.to))
    }

    pub(crate) fn fail_over(&mut self, to: Option<&str>) -> Result<Awaited, LabError> {
        let way = self.topology().way_over(to).and_then(|way| check_order(self.way_taken(), Some(way)));
        self.migrate(way.map_err(LabError::Invalid)?, false)
    }

    pub(crate) fn fail_back(&mut self) -> Result<Awaited, LabError> {
        let way = self.topology().check_standby().and_then(|()| check_order(self.way_taken(), None));
        self.migrate(way.map_err(LabError::Invalid)?, true)
    }

    pub(super) fn migration(&self, from: Region, to: Region) -> Migration<'_> {
        let metadata = self.cluster_in(Some(to)).decisions().metadata;
        let topics_there = metadata.iter().flat_map(|it| &it.topics).map(|view| view.topic.clone()).collect();
        Migration { from, to, layout: self.topology().layout, config: self.mirror_config(), topics_there }
    }

    /// Changes nothing unless all can move.
    fn migrate(&mut self, (from, to): (Region, Region), is_back: bool) -> Result<Awaited, LabError> {
        self.check_way(to).map_err(LabError::Failed)?;
        let mut movers = Vec::new();
        for (old, plan) in self.plans_after(from, to, is_back).map_err(LabError::Invalid)? {
            movers.push(Mover { old, spec: self.cluster_in_mut(Some(to)).specify(&plan)? });
        }
        let runbook = self.runbook(from, to, &movers);
        let mut groups = BTreeMap::<String, MovedGroup>::new();
        for Mover { old, spec } in &movers {
            if let Some(group) = spec.group().map(|group| groups.entry(group.to_owned()).or_default()) {
                group.topics_before.extend(old.spec().inputs.iter().cloned());
                group.topics.extend(spec.inputs.iter().cloned());
            }
        }
        let (began, clients) =
            (self.sim().now().since_origin(), movers.iter().map(|it| it.old.name.to_string()).collect());
        self.workload.failovers.lock().push(Failover { from, to, is_back, began, ended: None, clients, groups });
        // Who has a successor shows only while all are in one cluster.
        let starting = Vec::from_iter(movers.iter().map(|it| !is_stopped(&it.old) && !it.old.has_successor()));
        let moved = movers
            .into_iter()
            .zip(starting)
            .map(|(mover, starts)| self.move_client(mover, (from, to), starts))
            .collect();
        Ok(self.see_through(runbook, moved))
    }

    fn check_way(&self, to: Region) -> Result<(), String> {
        let (failovers, target) = (self.workload.failovers.lock(), self.cluster_in(Some(to)));
        let is_up = |id| target.nodes[&id].is_up();
        Err(if let Some(last) = failovers.last().filter(|last| last.ended.is_none()) {
            format!("the clients are still on their way to {}, which does not serve them yet; mend it first", last.to)
        } else if failovers.len() == MOST_FAILOVERS {
            format!("a lab fails over and back at most {MOST_FAILOVERS} times")
        } else if !target.own_topology().broker_ids().any(is_up) {
            format!("no broker runs in {to}, so no client has moved; start or resume one")
        } else if !target.decisions().active_controller.is_some_and(is_up) {
            format!("no controller is active in {to}, so no client has moved; start or resume them, and wait for one")
        } else {
            return Ok(());
        })
    }

    fn plans_after(&self, from: Region, to: Region, is_back: bool) -> Result<Vec<(Arc<Client>, ClientPlan)>, String> {
        let (migration, mut plans) = (self.migration(from, to), Vec::new());
        for client in self.cluster_in(Some(from)).workload.clients.values().filter(|it| self.is_simulated(&it.name)) {
            let plan = match client.control.read(|control| control.home.clone()) {
                Some(home) => migration.plan_at_home(&home, &client.spec().plan)?,
                None if !is_back && migration.takes(&client.name) => migration.plan_abroad(&client.spec().plan)?,
                None => continue,
            };
            plans.push((Arc::clone(client), plan));
        }
        Ok(plans)
    }

    fn runbook(&self, from: Region, to: Region, movers: &[Mover]) -> Runbook {
        let (migration, target) = (self.migration(from, to), self.cluster_in(Some(to)));
        let mut groups = BTreeMap::<String, Arrivals>::new();
        for spec in movers.iter().map(|mover| &mover.spec) {
            if let Some((group, consumer)) = spec.group().zip(spec.consumer.as_ref()) {
                let arrivals = groups.entry(group.to_owned()).or_default();
                arrivals.client_ids.insert(consumer.client_id.clone());
                arrivals.topics.extend(spec.inputs.iter().cloned());
            }
        }
        let stays = |name: &str| self.is_simulated(name) && movers.iter().all(|mover| *mover.old.name != *name);
        for (group, arrivals) in &mut groups {
            arrivals.is_shared = self.clusters().flat_map(|it| it.members_of(group)).any(|member| stays(&member.name));
        }
        // After any earlier move, the clients have been where they are going.
        let is_return = !self.workload.failovers.lock().is_empty();
        let read = movers.iter().flat_map(|mover| &mover.spec.inputs);
        let mixed = read.filter(|topic| is_return && migration.is_mixed(topic)).cloned().collect();
        Runbook {
            mixed,
            host: self.host.clone(),
            admin: target.admin(),
            brokers: target.bootstrap(),
            source: from,
            checkpoints: migration.flow(from).map(|flow| flow.checkpoints_topic().into()),
            topics: self.topics_needed(&migration, movers),
            groups,
        }
    }

    /// Each is shaped as the topic that it stands for last was, which an operator would have written down.
    fn topics_needed(&self, migration: &Migration<'_>, movers: &[Mover]) -> BTreeMap<TopicName, NewTopic> {
        let known = self.cluster_in(Some(migration.from)).decisions();
        let used = BTreeSet::from_iter(movers.iter().flat_map(|it| it.spec.inputs.iter().chain(&it.spec.outputs)));
        // What a producer without a rate will be told to send to is not known.
        let may_use_any = movers.iter().any(|it| it.spec.producer.is_some() && it.spec.outputs.is_empty());
        let brokers = self.topology().of_cluster(Some(migration.to)).broker_ids().count();
        let mut needed = BTreeMap::new();
        for view in known.metadata.iter().flat_map(|metadata| &metadata.topics) {
            let is_users = !view.topic.starts_with("__") && !klamm_mirror::is_own_topic(&view.topic);
            let states = Vec::from_iter(known.partitions().filter(|state| state.topic_id == view.topic_id));
            let replicas = states.iter().map(|state| state.replicas.len()).fold(brokers, usize::min);
            let shaped = |name: &TopicName| {
                NewTopic::new(name).partitions(states.len() as i32).replication_factor(replicas as i16)
            };
            let successor = migration.successor(&view.topic);
            if used.contains(&successor) || may_use_any && is_users {
                // Throttles name brokers of the other cluster.
                let settings = view.configs.iter().filter(|(key, _)| !key.ends_with(".throttled.replicas"));
                let topic = settings.fold(shaped(&successor), |topic, (key, value)| topic.set(key, value));
                needed.entry(successor).or_insert(topic);
            }
            // Its settings are the mirror's to give.
            if let Some(copy) = migration.copy(&view.topic).filter(|copy| used.contains(copy)) {
                needed.entry(copy).or_insert_with_key(shaped);
            }
        }
        needed
    }

    fn move_client(&mut self, Mover { old, spec }: Mover, (from, to): (Region, Region), starts: bool) -> Arc<Client> {
        let (life, is_idle, is_away) =
            old.control.read(|control| (control.life, control.is_idle, control.home.is_some()));
        let life = match life {
            _ if is_stopped(&old) => Life::Stopped,
            // It would run on only if it had no successor, and then it is started.
            Life::Running => Life::Fenced,
            life => life,
        };
        let source = self.cluster_in_mut(Some(from));
        source.kill_client(&old);
        source.workload.clients.remove(&*old.name);
        old.resign_titles();
        self.workload.cast.borrow_mut().enter(spec.plan.clone());
        let target = self.cluster_in_mut(Some(to));
        let client = target.enrol(spec, std::mem::take(&mut old.tally.lock()));
        client.control.update(|control| {
            (control.is_idle, control.is_held, control.home) =
                (is_idle, true, (!is_away).then(|| old.spec().plan.clone()));
            control.life = life;
        });
        if starts {
            target.boot(&client);
        } else {
            target.client_host_in(&client.name, Some(to));
            target.client_machine(&client.name).kill();
        }
        client
    }

    /// The runbook outlasts the action, so that no client waits for ever for one that was abandoned.
    fn see_through(&self, mut runbook: Runbook, clients: Vec<Arc<Client>>) -> Awaited {
        let (failovers, host) = (Arc::clone(&self.workload.failovers), self.host.clone());
        let progress = Arc::new(Latest::new(Err::<String, String>("it has not answered".to_owned())));
        let (outcome, to) = (Arc::clone(&progress), failovers.lock().last().expect("it has begun").to);
        let remark = if self.outside_clients().is_empty() { "" } else { OUTSIDERS };
        let script = async move {
            let mut given = BTreeMap::new();
            while let Err(error) = runbook.run(&mut given).await {
                progress.set(Err(error.to_string()));
                runbook.host.sleep(BACKOFF).await;
                runbook.reconnect();
            }
            let mut failovers = failovers.lock();
            let failover = failovers.last_mut().expect("it has begun");
            failover.ended = Some(runbook.host.now().since_origin());
            failover.groups.iter_mut().for_each(|(name, group)| group.offsets = given.remove(name).unwrap_or_default());
            clients.iter().for_each(|client| client.control.update(|control| control.is_held = false));
            progress.set(Ok(failover.tell() + remark));
        };
        self.host.spawn(script).detach();
        Awaited::Task(self.host.spawn(async move {
            let _ = host.timeout(PATIENCE, outcome.wait_until(Result::is_ok)).await;
            outcome.get().map_err(|cause| format!("after {}, the clients still wait for {to}: {cause}", Span(PATIENCE)))
        }))
    }
}

/// Or on its way there.
fn is_stopped(client: &Client) -> bool {
    client.control.read(|control| control.life == Life::Stopped || control.leaving == Some(Leaving::ForGood))
}

impl Failover {
    fn tell(&self) -> String {
        let count = self.clients.len();
        let mut told = format!(
            "{count} client{} moved from {} to {}",
            if count == 1 { " has" } else { "s have" },
            self.from,
            self.to
        );
        for (name, group) in &self.groups {
            let offsets = Vec::from_iter(group.offsets.clone());
            told += &match offsets.is_empty() {
                true => format!("; group {name} was given no checkpoint"),
                false => format!("; group {name} resumes {}", Offsets(&offsets)),
            };
        }
        told
    }
}
