//! The calls by which a consumer enters and leaves its group.

use std::collections::BTreeSet;
use std::time::Duration;

use klamm_wire::TopicId;

use super::member::{Member, Protocol, Subscription};
use super::{Consumer, Shared, group, heartbeats};
use crate::cluster::{Claim, topic_name};
use crate::{Error, GroupMetadata};

/// How long leaving waits for brokers to take note. They find out by themselves otherwise.
pub(super) const FAREWELL: Duration = Duration::from_secs(5);

impl Consumer {
    /// Shares these topics with the other members of `group.id`, in place of any earlier subscription. The consumer
    /// joins at its next poll.
    pub fn subscribe(&mut self, topics: impl IntoIterator<Item = impl AsRef<str>>) -> Result<(), Error> {
        let topics = topics.into_iter().map(|name| topic_name(name.as_ref())).collect::<Result<BTreeSet<_>, _>>()?;
        if topics.is_empty() {
            return Err(Error::invalid_use("a subscription needs at least one topic"));
        }
        self.replace_subscription(Subscription::Topics(topics.clone()))?;
        self.shared.cluster.watch_only(topics, false);
        Ok(())
    }

    /// Like [`subscribe`](Self::subscribe), for every topic whose whole name matches, now or later. The coordinator
    /// does the matching, in RE2 syntax, so this needs `group.protocol=consumer`. A malformed pattern fails a poll.
    pub fn subscribe_pattern(&mut self, pattern: &str) -> Result<(), Error> {
        if pattern.is_empty() || self.shared.protocol() != Protocol::Consumer {
            return Err(Error::invalid_use("a pattern needs group.protocol=consumer, and cannot be empty"));
        }
        self.replace_subscription(Subscription::Pattern(pattern.to_owned()))
    }

    /// Commits if that is automatic, drops every partition and leaves the group. The consumer can then subscribe or
    /// assign afresh. An error is the commit's; the rest is done either way.
    pub async fn unsubscribe(&mut self) -> Result<(), Error> {
        self.depart("the consumer has unsubscribed").await
    }

    /// Joins a classic group anew at the next poll. From the group's leader, that makes every member rejoin.
    pub fn enforce_rebalance(&mut self) {
        if let Some(member) = &mut self.shared.state.lock().member {
            member.rejoin("the application asked for a rebalance");
        }
    }

    /// What [`Producer::send_offsets`](crate::Producer::send_offsets) needs. Ask anew after each poll.
    pub fn group_metadata(&self) -> Result<GroupMetadata, Error> {
        let (group, claim) = (self.shared.coordinator()?.key.to_string(), self.shared.state.lock().claim()?);
        let instance_id = self.shared.settings.group_instance_id.clone().filter(|_| claim != Claim::OUTSIDER);
        Ok(GroupMetadata { group, claim, instance_id })
    }

    fn replace_subscription(&mut self, subscription: Subscription) -> Result<(), Error> {
        let (protocol, host) = (self.shared.protocol(), &self.shared.cluster.host);
        self.shared.coordinator()?;
        let state = &mut *self.shared.state.lock();
        match &mut state.member {
            Some(member) => member.subscribe(subscription),
            None if state.inbox.readings.is_empty() => {
                // Any unique text would do, and Kafka's tools are used to this form.
                let made_up = || TopicId::from_random(u128::from(host.random()) << 64 | u128::from(host.random()));
                let id = if protocol == Protocol::Consumer { made_up().to_string() } else { String::new() };
                state.member = Some(Member::new(protocol, subscription, id));
            }
            None => return Err(Error::invalid_use("a consumer that has assigned itself partitions cannot subscribe")),
        }
        self.shared.wake.group.notify_one();
        Ok(())
    }

    pub(super) fn start_group_task(&mut self) {
        let Shared { cluster, state, .. } = &*self.shared;
        if self.group_task.is_none() && state.lock().member.is_some() {
            self.group_task = Some(match self.shared.protocol() {
                Protocol::Consumer => cluster.host.spawn(heartbeats::run(self.shared.clone())),
                Protocol::Eager | Protocol::Cooperative => cluster.host.spawn(group::run(self.shared.clone())),
            });
        }
    }

    pub(super) async fn depart(&mut self, reason: &str) -> Result<(), Error> {
        let shared = &*self.shared;
        // The group's task runs on meanwhile, since a commit may need the generation that it is about to learn.
        let parted = shared.commit_parting(shared.settings.session_timeout).await;
        let positions = shared.state.lock().automatic_commit();
        let committed = shared.commit(&positions).await;
        let task = self.group_task.take();
        let may_have_joined = task.is_some();
        if let Some(task) = task {
            task.stop().await;
        }
        let member = shared.state.lock().clear();
        shared.cluster.watch_only(BTreeSet::new(), false);
        let Some(Member { id, .. }) = member.filter(|_| may_have_joined) else { return committed };
        let coordinator = shared.coordinator()?;
        let leave = async {
            match shared.protocol() {
                Protocol::Consumer => heartbeats::leave(shared, coordinator, &id).await,
                Protocol::Eager | Protocol::Cooperative => group::leave(shared, coordinator, &id, reason).await,
            }
        };
        let _ = shared.cluster.host.timeout(FAREWELL, leave).await;
        parted.and(committed)
    }
}
