//! JoinGroup: newcomers, members that join again, and static members that return.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use klamm_events::{Departure, GroupEvent, GroupLimit, RebalanceReason};
use klamm_shard::Token;
use klamm_wire::ErrorCode;

use super::roster::{Member, Parked, Standing};
use super::{Checkpoint, ClassicGroup, Phase};
use crate::turn::Turn;
use crate::{Identity, Join, JoinOutcome, Joined, MAX_MEMBERS, MAX_PROTOCOLS, MAX_STRING_BYTES, MemberId, Reply};

/// How long a newcomer's join may stay parked. A client that gave up on it comes back as yet another newcomer.
const NEWCOMER_TIMEOUT: Duration = Duration::from_secs(300);

/// How much of a client or instance id goes into a member id.
const MAX_ID_PREFIX_BYTES: usize = 1024;

/// A static member's return to a stable group, with what is needed to undo it.
#[derive(Debug)]
pub(crate) struct Replacement {
    token: Token,
    old: Member,
    new: MemberId,
    can_skip_assignment: bool,
}

impl ClassicGroup {
    pub fn join(&mut self, token: Token, join: Join, turn: &mut Turn<'_>) {
        if let Err(code) = self.try_join(token, join, turn) {
            turn.answer(token, Err(code));
        }
    }

    fn try_join(&mut self, token: Token, mut join: Join, turn: &mut Turn<'_>) -> Result<(), ErrorCode> {
        check(&mut join, turn)?;
        let Identity { member: id, instance } = join.identity.clone();
        if self.is_vacant() && !id.is_empty() {
            return Err(ErrorCode::UnknownMemberId);
        }
        let returning = instance.as_ref().filter(|_| id.is_empty()).and_then(|it| self.roster.holder_of(it)).cloned();
        if !self.has_room_for(returning.as_ref().unwrap_or(&id), turn.settings.member_limit()) {
            self.remove(&id, Departure::GroupFull, turn);
            self.complete_join_if_ready(turn);
            return Err(turned_away(turn.settings.member_limit(), turn));
        }
        if !self.can_speak_with(&join) {
            return Err(ErrorCode::InconsistentGroupProtocol);
        }

        if id.is_empty() {
            let id = new_member_id(instance.as_deref().unwrap_or(&join.client.id), turn.random());
            match returning {
                Some(old) => self.replace(token, &old, id, join, turn),
                None if instance.is_some() || !join.accepts_id_first => self.add(token, id, join, turn),
                None if self.roster.pending_count() >= MAX_MEMBERS => return Err(turned_away(MAX_MEMBERS, turn)),
                None => {
                    self.roster.add_pending(id.clone(), turn.now + join.session_timeout);
                    turn.answer(token, Ok(Reply::Join(JoinOutcome::IdRequired(id))));
                }
            }
        } else if instance.is_none() && self.roster.is_pending(&id) {
            self.add(token, id, join, turn);
        } else {
            let member = self.roster.verify(&join.identity)?.clone();
            self.rejoin(token, member, join, turn);
        }
        Ok(())
    }

    /// Whether this join could begin a group.
    pub fn admit_first(&self, join: &Join) -> Result<(), ErrorCode> {
        if !join.identity.member.is_empty() {
            return Err(ErrorCode::UnknownMemberId);
        }
        if self.can_speak_with(join) { Ok(()) } else { Err(ErrorCode::InconsistentGroupProtocol) }
    }

    fn has_room_for(&self, id: &str, limit: u32) -> bool {
        let member = self.roster.get(id);
        match self.phase {
            Phase::Empty => true,
            // Only those who have joined count, so that an oversized group shrinks to the first who come.
            Phase::Gathering { .. } | Phase::Preparing => {
                member.is_some_and(Member::has_joined)
                    || (self.roster.joined() < limit && (member.is_some() || self.roster.count() < MAX_MEMBERS))
            }
            Phase::Completing | Phase::Stable | Phase::Overdue => member.is_some() || self.roster.count() < limit,
        }
    }

    fn can_speak_with(&self, join: &Join) -> bool {
        let type_fits = match self.phase {
            Phase::Empty => !join.protocol_type.is_empty(),
            _ => join.protocol_type == self.protocol_type,
        };
        type_fits && join.protocols.iter().any(|protocol| self.roster.all_support(&protocol.name))
    }

    fn add(&mut self, token: Token, id: MemberId, join: Join, turn: &mut Turn<'_>) {
        if let Phase::Gathering { newcomers, .. } = &mut self.phase {
            *newcomers = true;
        }
        self.protocol_type = join.protocol_type.clone();
        self.leader.get_or_insert_with(|| id.clone());
        turn.report(|group| GroupEvent::MemberJoined { group, member: id.clone(), client_id: join.client.id.clone() });
        self.roster.insert(member_from(join, id.clone(), Some(token)));
        self.roster.set_expiry(&id, Some(turn.now + NEWCOMER_TIMEOUT));
        self.rebalance(RebalanceReason::MemberJoined { member: id }, turn);
    }

    fn rejoin(&mut self, token: Token, before: Member, mut join: Join, turn: &mut Turn<'_>) {
        let (id, note) = (before.identity.member.clone(), join.note.take());
        let reason = if join.protocols != before.protocols {
            RebalanceReason::MemberChanged { member: id.clone(), note }
        } else if self.is_joining() || (self.phase != Phase::Completing && self.is_leader(&id)) {
            // Joining again is how a leader says that the topics have changed.
            RebalanceReason::LeaderRejoined { member: id.clone(), note }
        } else {
            // The member missed the reply to its join.
            return turn.answer(token, Ok(self.joined(&id).into()));
        };
        if let Some(parked) = before.parked {
            turn.answer(parked.token(), Err(ErrorCode::RebalanceInProgress));
        }
        let Member { identity, client, assignment, standing, .. } = before;
        self.roster.insert(Member {
            identity,
            client,
            assignment,
            standing,
            ..member_from(join, id.clone(), Some(token))
        });
        if standing == Standing::New {
            self.roster.set_expiry(&id, Some(turn.now + NEWCOMER_TIMEOUT));
        }
        self.rebalance(reason, turn);
    }

    fn replace(&mut self, token: Token, old_id: &MemberId, id: MemberId, join: Join, turn: &mut Turn<'_>) {
        let mut old = self.roster.remove(old_id).expect("an instance is held by a member");
        if let Some(parked) = old.parked.take() {
            turn.answer(parked.token(), Err(ErrorCode::FencedInstanceId));
        }
        if self.is_leader(old_id) {
            self.leader = Some(id.clone());
        }
        let can_skip_assignment = join.can_skip_assignment;
        let member = member_from(join, id.clone(), None);
        self.roster.insert(Member { assignment: old.assignment.clone(), standing: old.standing, ..member });

        let leader = self.leader.clone().unwrap_or_default();
        if self.phase == Phase::Stable && self.roster.elect_protocol(&leader) == self.protocol {
            let replacement = Replacement { token, old, new: id, can_skip_assignment };
            self.write_checkpoint(Checkpoint::Replacement(Box::new(replacement)), turn);
        } else {
            report_replacement(&old, &id, turn);
            let before = self.roster.park(&id, Some(Parked::Join(token)));
            assert_eq!(before, None, "a member that was just made had a request parked");
            if old.standing == Standing::New {
                self.roster.set_expiry(&id, Some(turn.now + NEWCOMER_TIMEOUT));
            }
            self.rebalance(RebalanceReason::MemberReplaced { member: id }, turn);
        }
    }

    pub(super) fn replacement_stored(
        &mut self,
        Replacement { token, old, new, can_skip_assignment }: Replacement,
        outcome: Result<(), ErrorCode>,
        turn: &mut Turn<'_>,
    ) {
        let old_id = old.identity.member.clone();
        if let Err(code) = outcome {
            if self.is_leader(&new) {
                self.leader = Some(old_id.clone());
            }
            self.roster.remove(&new);
            self.roster.insert(old);
            self.roster.heard_from(&old_id, turn.now);
            return turn.answer(token, Err(code));
        }
        report_replacement(&old, &new, turn);
        self.roster.heard_from(&new, turn.now);
        let joined = self.joined(&new);
        let joined = match (self.is_leader(&new), can_skip_assignment) {
            (false, _) => joined,
            (true, true) => Joined { skip_assignment: true, ..joined },
            // A stable group ignores assignments, so an older client must not find out that it leads.
            (true, false) => Joined { leader: old_id, members: Vec::new(), ..joined },
        };
        turn.answer(token, Ok(joined.into()));
    }

    /// What a member is told of the present generation.
    pub(super) fn joined(&self, id: &MemberId) -> Joined {
        let protocol = self.protocol_name();
        let members = if self.is_leader(id) {
            self.roster.iter().map(|member| (member.identity.clone(), member.metadata(&protocol))).collect()
        } else {
            Vec::new()
        };
        Joined {
            member: id.clone(),
            generation: self.generation,
            protocol_type: self.protocol_type.clone(),
            protocol,
            leader: self.leader.clone().unwrap_or_default(),
            skip_assignment: false,
            members,
        }
    }
}

impl From<Joined> for Reply {
    fn from(joined: Joined) -> Self {
        Self::Join(JoinOutcome::Joined(joined))
    }
}

/// Refuses what no group could accept, and keeps only the first of protocols with the same name.
pub(crate) fn check(join: &mut Join, turn: &Turn<'_>) -> Result<(), ErrorCode> {
    if !(turn.settings.group_min_session_timeout..=turn.settings.group_max_session_timeout)
        .contains(&join.session_timeout)
    {
        return Err(ErrorCode::InvalidSessionTimeout);
    }
    let overlong = [&join.client.id, &join.client.host, &join.protocol_type]
        .into_iter()
        .chain(&join.identity.instance)
        .chain(join.protocols.iter().map(|protocol| &protocol.name))
        .any(|text| text.len() > MAX_STRING_BYTES);
    if overlong || join.protocols.len() > MAX_PROTOCOLS {
        return Err(ErrorCode::InvalidRequest);
    }
    let mut seen = BTreeSet::new();
    join.protocols.retain(|protocol| seen.insert(protocol.name.clone()));
    Ok(())
}

fn member_from(join: Join, id: MemberId, parked: Option<Token>) -> Member {
    Member {
        identity: Identity { member: id, instance: join.identity.instance },
        client: join.client,
        session_timeout: join.session_timeout,
        rebalance_timeout: join.rebalance_timeout.unwrap_or(join.session_timeout),
        protocols: join.protocols,
        assignment: Bytes::new(),
        parked: parked.map(Parked::Join),
        standing: Standing::New,
    }
}

/// The prefix and a UUID. Clients sort members by id and tools show it, so it has Kafka's shape.
pub(crate) fn new_member_id(prefix: &str, random: u128) -> MemberId {
    let prefix = &prefix[..prefix.floor_char_boundary(MAX_ID_PREFIX_BYTES)];
    let hex = format!("{random:032x}");
    format!("{prefix}-{}-{}-{}-{}-{}", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]).into()
}

fn turned_away(limit: u32, turn: &mut Turn<'_>) -> ErrorCode {
    turn.report(|group| GroupEvent::GroupLimitReached { group, limit: GroupLimit::Members(limit) });
    ErrorCode::GroupMaxSizeReached
}

fn report_replacement(old: &Member, new: &MemberId, turn: &mut Turn<'_>) {
    let Identity { member: old, instance } = old.identity.clone();
    let instance = instance.unwrap_or_default();
    turn.report(|group| GroupEvent::MemberReplaced { group, instance, old, new: new.clone() });
}
