//! The members of a classic group, with the tallies that keep a join or a heartbeat from visiting them all.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use klamm_host::Instant;
use klamm_shard::Token;
use klamm_wire::ErrorCode;

use crate::{Client, Identity, InstanceId, MemberId, Protocol};

#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub identity: Identity,
    pub client: Client,
    pub session_timeout: Duration,
    pub rebalance_timeout: Duration,
    /// Most preferred first, and no name twice.
    pub protocols: Vec<Protocol>,
    pub assignment: Bytes,
    pub parked: Option<Parked>,
    pub standing: Standing,
}

/// A request that waits for the rest of the group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Parked {
    Join(Token),
    Sync(Token),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// Has not yet been part of a generation.
    New,
    /// Has not yet asked for its assignment in this generation.
    Unsynced,
    Synced,
}

impl Parked {
    pub fn token(self) -> Token {
        let (Self::Join(token) | Self::Sync(token)) = self;
        token
    }
}

impl Member {
    pub fn has_joined(&self) -> bool {
        matches!(self.parked, Some(Parked::Join(_)))
    }

    pub fn metadata(&self, protocol: &str) -> Bytes {
        let found = self.protocols.iter().find(|each| *each.name == *protocol);
        found.map(|each| each.metadata.clone()).unwrap_or_default()
    }
}

#[derive(Debug, Default)]
pub(super) struct Roster {
    members: BTreeMap<MemberId, Member>,
    /// Ids that were handed out with MEMBER_ID_REQUIRED, and have not joined yet.
    pending: BTreeSet<MemberId>,
    instances: BTreeMap<InstanceId, MemberId>,
    /// How many members offer each protocol.
    supporters: BTreeMap<Arc<str>, u32>,
    /// How many members have a join parked.
    joined: u32,
    /// When each member or pending id expires, both ways round.
    expiries: BTreeMap<MemberId, Instant>,
    by_expiry: BTreeSet<(Instant, MemberId)>,
}

impl Roster {
    pub fn count(&self) -> u32 {
        self.members.len() as u32
    }

    pub fn joined(&self) -> u32 {
        self.joined
    }

    pub fn all_joined(&self) -> bool {
        self.joined == self.count() && self.pending.is_empty()
    }

    pub fn get(&self, id: &str) -> Option<&Member> {
        self.members.get(id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Member> {
        self.members.values()
    }

    pub fn ids_where(&self, wanted: impl Fn(&Member) -> bool) -> Vec<MemberId> {
        self.iter().filter(|member| wanted(member)).map(|member| member.identity.member.clone()).collect()
    }

    pub fn holder_of(&self, instance: &str) -> Option<&MemberId> {
        self.instances.get(instance)
    }

    /// Finds the member that a request claims to be.
    pub fn verify(&self, identity: &Identity) -> Result<&Member, ErrorCode> {
        if let Some(instance) = &identity.instance
            && *self.holder_of(instance).ok_or(ErrorCode::UnknownMemberId)? != identity.member
        {
            return Err(ErrorCode::FencedInstanceId);
        }
        self.get(&identity.member).ok_or(ErrorCode::UnknownMemberId)
    }

    pub fn insert(&mut self, member: Member) {
        let id = member.identity.member.clone();
        self.remove(&id);
        self.instances.extend(member.identity.instance.clone().map(|instance| (instance, id.clone())));
        for protocol in &member.protocols {
            *self.supporters.entry(protocol.name.clone()).or_default() += 1;
        }
        self.joined += u32::from(member.has_joined());
        self.members.insert(id, member);
    }

    /// Forgets a member or a pending id. The caller must answer what the member had parked.
    pub fn remove(&mut self, id: &MemberId) -> Option<Member> {
        self.set_expiry(id, None);
        self.pending.remove(id);
        let member = self.members.remove(id)?;
        if let Some(instance) = &member.identity.instance {
            self.instances.remove(instance);
        }
        for protocol in &member.protocols {
            let supporters = self.supporters.get_mut(&protocol.name).expect("counted when it was inserted");
            *supporters -= 1;
            if *supporters == 0 {
                self.supporters.remove(&protocol.name);
            }
        }
        self.joined -= u32::from(member.has_joined());
        Some(member)
    }

    fn member_mut(&mut self, id: &str) -> &mut Member {
        self.members.get_mut(id).expect("the caller has found this member")
    }

    /// Returns what was parked before, which the caller must answer.
    #[must_use]
    pub fn park(&mut self, id: &str, parked: Option<Parked>) -> Option<Parked> {
        let is_join = |parked| u32::from(matches!(parked, Some(Parked::Join(_))));
        let before = std::mem::replace(&mut self.member_mut(id).parked, parked);
        self.joined = self.joined + is_join(parked) - is_join(before);
        before
    }

    pub fn set_standing(&mut self, id: &str, standing: Standing) {
        self.member_mut(id).standing = standing;
    }

    /// Members that are left out get nothing. Ids that are not members are ignored.
    pub fn assign(&mut self, assignments: Vec<(MemberId, Bytes)>) {
        self.members.values_mut().for_each(|member| member.assignment = Bytes::new());
        for (id, assignment) in assignments {
            if let Some(member) = self.members.get_mut(&id) {
                member.assignment = assignment;
            }
        }
    }

    pub fn pending_count(&self) -> u32 {
        self.pending.len() as u32
    }

    pub fn is_pending(&self, id: &str) -> bool {
        self.pending.contains(id)
    }

    pub fn add_pending(&mut self, id: MemberId, until: Instant) {
        self.set_expiry(&id, Some(until));
        self.pending.insert(id);
    }

    /// Starts a member's session timeout afresh.
    pub fn heard_from(&mut self, id: &MemberId, now: Instant) {
        let timeout = self.member_mut(id).session_timeout;
        self.set_expiry(id, Some(now + timeout));
    }

    pub fn set_expiry(&mut self, id: &MemberId, at: Option<Instant>) {
        let before = match at {
            Some(at) => self.expiries.insert(id.clone(), at),
            None => self.expiries.remove(id),
        };
        if let Some(before) = before {
            self.by_expiry.remove(&(before, id.clone()));
        }
        self.by_expiry.extend(at.map(|at| (at, id.clone())));
    }

    pub fn next_expiry(&self) -> Option<&(Instant, MemberId)> {
        self.by_expiry.first()
    }

    pub fn rebalance_timeout(&self) -> Duration {
        self.iter().map(|member| member.rebalance_timeout).max().unwrap_or_default()
    }

    pub fn all_support(&self, protocol: &str) -> bool {
        self.supporters.get(protocol).copied().unwrap_or(0) == self.count()
    }

    /// Each member votes for its favourite among the protocols that all offer. The leader's order breaks a tie.
    pub fn elect_protocol(&self, leader: &str) -> Option<Arc<str>> {
        let mut votes = BTreeMap::<&str, u32>::new();
        for member in self.iter() {
            let favourite = member.protocols.iter().find(|protocol| self.all_support(&protocol.name))?;
            *votes.entry(&favourite.name).or_default() += 1;
        }
        let winner = self.get(leader)?.protocols.iter().rev().max_by_key(|protocol| votes.get(&*protocol.name))?;
        Some(winner.name.clone())
    }
}
