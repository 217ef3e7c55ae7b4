//! The causes of what happens to groups and transactions.

use std::time::Duration;

use klamm_events::{Departure, Ending, GroupEvent, RebalanceReason, TransactionEvent};

use super::{Causes, Failure, Inquiry, MOMENT, PROMPTLY};
use crate::story::clue::Clue;
use crate::story::faults::Harm;
use crate::story::memory::About;
use crate::story::targets::{home_of_group, home_of_transaction};
use crate::story::wording::with_names;

pub const GROUP_APIS: &[&str] = &["heartbeat", "consumer-group-heartbeat", "join-group", "sync-group", "offset-commit"];
pub const TRANSACTION_APIS: &[&str] =
    &["end-txn", "add-partitions-to-txn", "add-offsets-to-txn", "txn-offset-commit", "init-producer-id"];

impl Inquiry<'_> {
    pub(super) fn of_group(&self, source: &str, event: &GroupEvent) -> Vec<Clue> {
        let client = |member: &str| self.memory.client_of(member).unwrap_or_default();
        match event {
            GroupEvent::MemberJoined { group, member, .. } | GroupEvent::MemberReplaced { group, new: member, .. } => {
                self.arrival(group, client(member))
            }
            GroupEvent::MemberRemoved { group, member, reason } => {
                self.departure(source, group, client(member), reason)
            }
            GroupEvent::MemberPaused { member, .. } => self.farewell(client(member)),
            GroupEvent::MemberAbsent { member, .. } => self.silence(client(member), source, MOMENT, GROUP_APIS),
            GroupEvent::RebalanceBegan { group, reason } => self.rebalance(group, reason),
            GroupEvent::GenerationFormed { group, .. }
            | GroupEvent::GroupStabilised { group, .. }
            | GroupEvent::TargetAssigned { group, .. } => self.recall(About::Rebalance(group)),
            GroupEvent::CommitRefused { group, member, error } => {
                self.of_failure(&Failure { group: Some(group), ..Failure::new(client(member), error) })
            }
            GroupEvent::OffsetsDropped { topic, .. } => self.recall(About::Topic(topic)),
            _ => Vec::new(),
        }
    }

    fn rebalance(&self, group: &str, reason: &RebalanceReason) -> Vec<Clue> {
        use RebalanceReason as Why;
        let client = |member: &str| self.memory.client_of(member).unwrap_or_default();
        let stated = |causes: Vec<Clue>| self.stated(reason.to_string(), &causes);
        let stated_of =
            |member: &str, causes: Vec<Clue>| self.stated(with_names(reason.to_string(), member, self.memory), &causes);
        match reason {
            Why::MemberJoined { member } => {
                self.recent(About::Joined(group, client(member)), MOMENT).or_else(|| stated_of(member, Vec::new()))
            }
            Why::MemberRemoved { member, .. } => {
                self.recent(About::Removed(group, client(member)), MOMENT).or_else(|| stated_of(member, Vec::new()))
            }
            Why::MemberReplaced { member } => {
                self.recent(About::Replaced(group), MOMENT).or_else(|| stated_of(member, Vec::new()))
            }
            Why::MemberChanged { member, .. } | Why::LeaderRejoined { member, .. } => {
                let since = self.memory.time_of(About::Rebalance(group)).max(self.ago(PROMPTLY));
                let changes = self.topic_changes(group).into_iter().filter(|change| change.at() > since);
                match self.memory.recall_since(About::Deed("rebalance", group), since) {
                    Some(asked) => vec![asked],
                    None => match self.first_round(group, client(member)) {
                        first if first.is_empty() => stated_of(member, changes.collect()),
                        first => self.stated("a cooperative rebalance takes a second round to move partitions", &first),
                    },
                }
            }
            Why::TopicsChanged => stated(self.topic_changes(group)),
            Why::AssignmentNotStored => {
                stated(home_of_group(self.scene, group).map(|home| self.unwritable(home)).unwrap_or_default())
            }
            Why::Oversized | Why::Downgraded | Why::StandbysChanged => stated(Vec::new()),
        }
    }

    /// The partitions that a member of a cooperative group has just given up, at the end of the last rebalance.
    fn first_round(&self, group: &str, client: &str) -> Vec<Clue> {
        let is_cooperative = self.scene.groups.get(group).is_some_and(|group| group.protocol.contains("cooperative"));
        let began = self.memory.time_of(About::Rebalance(group));
        let revoked = self.memory.recall_since(About::Revoked(group, client), began.max(self.ago(PROMPTLY)));
        Vec::from_iter(revoked.filter(|_| is_cooperative))
    }

    /// The last change to a topic that the group's members read.
    fn topic_changes(&self, group: &str) -> Vec<Clue> {
        let members = self.scene.clients.values().filter(|client| client.groups.iter().any(|it| it == group));
        let topics = members.flat_map(|client| &client.reads);
        Vec::from_iter(topics.flat_map(|topic| self.recall(About::Topic(topic)))).latest()
    }

    /// What has happened to a client since it last joined.
    fn arrival(&self, group: &str, client: &str) -> Vec<Clue> {
        let since = self.memory.time_of(About::Joined(group, client));
        let begun = ["start", "set"].map(|verb| self.memory.recall_since(About::Deed(verb, client), since));
        let begun = Vec::from_iter(begun.into_iter().flatten()).latest();
        if !self.scene.clients.contains_key(client) {
            // The lab forces some rebalances with a member of its own.
            return begun.or_else(|| self.asked("rebalance", group));
        }
        begun.or_else(|| match self.memory.recall_since(About::Removed(group, client), since) {
            Some(removal) => Vec::from_iter(self.memory.faults.mend(client, removal.at())).and([removal]),
            None => Vec::new(),
        })
    }

    fn departure(&self, coordinator: &str, group: &str, client: &str, reason: &Departure) -> Vec<Clue> {
        let waited = match reason {
            Departure::Left { .. } if !self.scene.clients.contains_key(client) => {
                return self.farewell(client).or_else(|| self.asked("rebalance", group));
            }
            Departure::Left { .. } => return self.asked("expire", client).and(self.farewell(client)).latest(),
            Departure::GroupFull => return Vec::new(),
            Departure::SessionExpired { timeout_ms } => Duration::from_millis(*timeout_ms),
            _ => self.moment.at.saturating_sub(self.memory.time_of(About::Rebalance(group))),
        };
        self.silence(client, coordinator, waited, GROUP_APIS)
    }

    /// The action for which a client leaves in good order.
    fn farewell(&self, client: &str) -> Vec<Clue> {
        (self.memory.faults.blame(self.wait(MOMENT), |fault| fault.harm == Harm::Stopped && fault.strikes(client)))
            .or_else(|| self.recent(About::Deed("set", client), MOMENT))
    }

    pub(super) fn of_transaction(&self, source: &str, partition: &str, event: &TransactionEvent) -> Vec<Clue> {
        use TransactionEvent as Did;
        let by_owners = |id: &str, look: &dyn Fn(&str) -> Vec<Clue>| Vec::from_iter(self.owners(id).flat_map(look));
        match event {
            Did::TransactionalIdGranted { id, .. } | Did::TransactionDecided { id, reason: Ending::Fenced, .. } => {
                let starts = by_owners(id, &|client| self.asked("start", client)).latest();
                match event {
                    Did::TransactionDecided { .. } => {
                        self.stated(format!("a producer started up with the same transactional id, {id:?}"), &starts)
                    }
                    _ => starts,
                }
            }
            Did::TransactionDecided { id, reason: Ending::TimedOut, .. } => {
                let open = self.moment.at.saturating_sub(self.memory.time_of(About::Began(id)));
                self.desertion(id, source, open).and(self.recall(About::Began(id)))
            }
            Did::TransactionDecided { id, reason: Ending::Aborted, .. } => {
                let since = self.memory.time_of(About::Began(id));
                let asked =
                    |client: &str| Vec::from_iter(self.memory.recall_since(About::Deed("abort", client), since));
                by_owners(id, &asked).and(self.memory.recall_since(About::TransactionFailed(id), since))
            }
            Did::TransactionBegan { id, .. } => {
                let last = self.memory.recall(About::Began(id));
                let is_unused = |asked: &Clue| last.as_ref().is_none_or(|last| asked.at() >= last.at());
                by_owners(id, &|client| self.recall(About::Deed("begin", client)))
                    .into_iter()
                    .filter(is_unused)
                    .collect()
            }
            Did::TransactionResumed { id, .. } => home_of_transaction(self.scene, id)
                .map(|home| self.recall(About::Leadership(&home.id)))
                .unwrap_or_default(),
            Did::ZombieRefused { id, .. } => self.recall(About::EpochEnded(id)),
            Did::MarkerDelayed { cause, .. } => {
                self.of_failure(&Failure { partition: Some(partition), ..Failure::new(source, cause) })
            }
            _ => Vec::new(),
        }
    }

    /// Why a coordinator has not heard from the producer of a transaction that has been open for so long.
    pub fn desertion(&self, id: &str, coordinator: &str, open: Duration) -> Vec<Clue> {
        let mut owners = Vec::from_iter(self.owners(id));
        // Of those that have held the id, the last to start has it.
        owners.sort_by_key(|client| self.memory.time_of(About::Deed("start", client)));
        owners.pop().map(|client| self.silence(client, coordinator, open, TRANSACTION_APIS)).unwrap_or_default()
    }

    /// The simulated clients that have this transactional id. A Streams instance makes its own up, and is known by using it.
    pub fn owners(&self, id: &str) -> impl Iterator<Item = &str> {
        let has_used = move |client: &str| {
            self.scene.instances.contains_key(client) && self.memory.recall(About::Transacted(id, client)).is_some()
        };
        let clients = self.scene.clients.keys().map(String::as_str);
        clients.filter(move |client| self.transactional_id(client) == Some(id) || has_used(client))
    }

    pub(super) fn transactional_id(&self, client: &str) -> Option<&str> {
        let given = self.scene.clients.get(client)?.settings.iter().find(|(key, _)| key == "transactional.id");
        given.map(|(_, id)| id.as_str())
    }
}
