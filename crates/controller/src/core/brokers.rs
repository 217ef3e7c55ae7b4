//! A broker's life: registration, heartbeats, fencing and controlled shutdown.
//!
//! A fenced broker, and one that is shutting down, is in no ISR and leads nothing.

use std::collections::BTreeMap;
use std::ops::Range;

use klamm_events::{ControllerEvent, FencingReason, PartitionCause};
use klamm_host::Instant;
use klamm_metadata::{Broker, Image, Record};
use klamm_wire::messages::{UnregisterBrokerRequest, UnregisterBrokerResponse};
use klamm_wire::{BrokerEpoch, ErrorCode, NodeId, Offset, ProducerId, TopicId};

use super::Core;
use crate::protocol::{
    AllocateProducerIds, BrokerHeartbeat, BrokerStatus, LogEnd, RegisterBroker, Registered, RegistrationRefused,
    StaleBrokerEpoch, Wish,
};

const PRODUCER_ID_BLOCK: i64 = 1000;

/// What the active controller knows of a live broker. It is not stored: the next controller starts afresh.
#[derive(Debug)]
pub(super) struct Session {
    pub expires: Instant,
    /// False while the session is only presumed from the image.
    heard: bool,
    metadata_offset: Offset,
    /// The offset that the others must reach before this broker may stop.
    handed_over_at: Option<Offset>,
    pub log_ends: BTreeMap<(TopicId, i32), LogEnd>,
}

impl Session {
    fn new(expires: Instant, heard: bool) -> Self {
        Self { expires, heard, metadata_offset: Offset::NONE, handed_over_at: None, log_ends: BTreeMap::new() }
    }

    /// Gives every unfenced broker a whole session in which to find the new controller.
    pub fn presume_all(image: &Image, expires: Instant) -> BTreeMap<NodeId, Self> {
        image.brokers().filter(|broker| !broker.fenced).map(|broker| (broker.id, Self::new(expires, false))).collect()
    }
}

impl Core {
    pub fn register(&mut self, request: RegisterBroker, now: Instant) -> Result<Registered, RegistrationRefused> {
        let cluster_id = self.image.cluster_id().expect("activation forms the cluster");
        if request.cluster_id.is_some_and(|id| id != cluster_id) {
            return Err(RegistrationRefused::OtherCluster(cluster_id));
        }
        let id = request.broker;
        let mut unclean = false;
        if let Some(previous) = self.image.broker(id) {
            if previous.incarnation == request.incarnation {
                return Ok(Registered { epoch: previous.epoch, cluster_id });
            }
            unclean = request.clean_epoch != Some(previous.epoch);
            if unclean && let Some(expires) = self.rival_session(id, now) {
                return Err(RegistrationRefused::IdInUse { expires_in: expires - now });
            }
            self.fence(id, FencingReason::Replaced);
        }
        let floor = self.image.broker(id).map_or(BrokerEpoch(0), |previous| previous.epoch.next());
        let epoch = BrokerEpoch(self.image.offset().next().0).max(floor);
        let RegisterBroker { incarnation, listeners, rack, min_isr, .. } = request;
        self.write(Record::Broker(Broker {
            id,
            epoch,
            incarnation,
            listeners,
            rack,
            min_isr,
            fenced: true,
            shutting_down: false,
        }));
        self.report(ControllerEvent::BrokerRegistered { broker: id, epoch, unclean });
        self.sessions.insert(id, Session::new(now + self.settings.broker_session_timeout, true));
        self.adopt_settings();
        if unclean {
            self.distrust_logs_of(id, PartitionCause::UncleanShutdown(id));
        }
        Ok(Registered { epoch, cluster_id })
    }

    /// When the session ends of a process that may still be running as broker `id`.
    fn rival_session(&self, id: NodeId, now: Instant) -> Option<Instant> {
        let session = self.sessions.get(&id)?;
        // A combined node's broker lives and dies with its controller, so the earlier one is certainly gone.
        let died_with_us = id == self.settings.node_id && !session.heard;
        (session.expires > now && !died_with_us).then_some(session.expires)
    }

    pub fn heartbeat(&mut self, request: BrokerHeartbeat, now: Instant) -> Result<BrokerStatus, StaleBrokerEpoch> {
        let id = request.broker;
        let Broker { fenced, shutting_down, .. } = *self.registered(id, request.epoch)?;
        if fenced && shutting_down {
            return Ok(BrokerStatus { fenced, may_shut_down: true });
        }
        let expires = now + self.settings.broker_session_timeout;
        let session = self.sessions.entry(id).or_insert_with(|| Session::new(expires, true));
        (session.expires, session.heard) = (expires, true);
        session.log_ends = request.log_ends.iter().map(|end| ((end.topic, end.index), *end)).collect();
        self.note_progress(id, request.metadata_offset);

        if shutting_down || request.wish == Wish::ShutDown {
            let may_shut_down = self.advance_shutdown(id);
            return Ok(BrokerStatus { fenced: may_shut_down, may_shut_down });
        }
        let unfences = fenced && request.wish == Wish::Serve && request.metadata_offset.0 >= request.epoch.0;
        if unfences {
            self.write(Record::BrokerState { id, fenced: false, shutting_down: false });
            self.report(ControllerEvent::BrokerUnfenced { broker: id });
            self.elect_for_leaderless(PartitionCause::BrokerUnfenced(id));
        } else if !request.log_ends.is_empty() {
            self.elect_for_leaderless(PartitionCause::LogEndReported(id));
        }
        Ok(BrokerStatus { fenced: fenced && !unfences, may_shut_down: false })
    }

    /// A broker has acted on the metadata up to `offset`.
    pub fn note_progress(&mut self, id: NodeId, offset: Offset) {
        if let Some(session) = self.sessions.get_mut(&id) {
            session.metadata_offset = session.metadata_offset.max(offset);
        }
    }

    /// Moves leadership away, and says whether the broker may stop: not before the others know who leads now, or they
    /// would send clients to it.
    fn advance_shutdown(&mut self, id: NodeId) -> bool {
        let Broker { fenced, shutting_down, .. } = *self.image.broker(id).expect("the sender is registered");
        let mut must_tell_others = !fenced;
        if !shutting_down {
            must_tell_others &= self.leads_anything(id);
            self.write(Record::BrokerState { id, fenced, shutting_down: true });
            self.report(ControllerEvent::BrokerShuttingDown { broker: id });
            self.leave_isrs(id, PartitionCause::BrokerShuttingDown(id));
        }
        if must_tell_others {
            let decided = self.decided_offset();
            let session = self.sessions.get_mut(&id).expect("the heartbeat renewed the session");
            let handed_over_at = *session.handed_over_at.get_or_insert(decided);
            let has_heard = |id| self.sessions.get(&id).is_none_or(|other| other.metadata_offset >= handed_over_at);
            if !self.image.brokers().filter(|other| other.is_active()).all(|other| has_heard(other.id)) {
                return false;
            }
        }
        self.fence(id, FencingReason::ShutDown);
        self.sessions.remove(&id);
        true
    }

    /// Ends sessions oldest first, so that leadership ends up with the broker that was heard from last.
    pub(super) fn expire_sessions(&mut self, now: Instant) {
        let deadlines = self.sessions.iter().map(|(id, session)| (session.expires, *id));
        let mut expired: Vec<_> = deadlines.filter(|(expires, _)| *expires <= now).collect();
        expired.sort();
        for (_, id) in expired {
            self.sessions.remove(&id);
            self.fence(id, FencingReason::SessionExpired);
        }
    }

    /// The controller itself stood still, so the brokers' silence proves nothing.
    pub fn renew_sessions(&mut self, now: Instant) {
        let expires = now + self.settings.broker_session_timeout;
        self.sessions.values_mut().for_each(|session| session.expires = expires);
    }

    fn fence(&mut self, id: NodeId, reason: FencingReason) {
        let Some(&Broker { fenced: false, shutting_down, .. }) = self.image.broker(id) else { return };
        self.write(Record::BrokerState { id, fenced: true, shutting_down });
        self.report(ControllerEvent::BrokerFenced { broker: id, reason });
        self.leave_isrs(id, PartitionCause::BrokerFenced(id));
    }

    /// Its replicas stay assigned to it. If it still runs, it stops.
    pub(super) fn unregister_broker(&mut self, request: &UnregisterBrokerRequest) -> UnregisterBrokerResponse {
        let id = NodeId(request.broker_id);
        if self.image.broker(id).is_none() {
            return UnregisterBrokerResponse {
                error_code: ErrorCode::BrokerIdNotRegistered.code(),
                error_message: Some(format!("Broker ID {id} is not currently registered").into()),
                ..Default::default()
            };
        }
        self.fence(id, FencingReason::Unregistered);
        // Whatever registers under this id next has no earlier epoch by which to prove a clean stop.
        self.distrust_logs_of(id, PartitionCause::AdminAsked);
        self.sessions.remove(&id);
        self.write(Record::RemoveBroker(id));
        self.report(ControllerEvent::BrokerUnregistered { broker: id });
        self.adopt_settings();
        UnregisterBrokerResponse::default()
    }

    pub fn allocate_producer_ids(
        &mut self,
        request: AllocateProducerIds,
    ) -> Result<Range<ProducerId>, StaleBrokerEpoch> {
        self.registered(request.broker, request.epoch)?;
        let start = self.image.next_producer_id();
        let end = ProducerId(start.0 + PRODUCER_ID_BLOCK);
        self.write(Record::NextProducerId(end));
        Ok(start..end)
    }

    pub(super) fn registered(&self, id: NodeId, epoch: BrokerEpoch) -> Result<&Broker, StaleBrokerEpoch> {
        self.image.broker(id).filter(|broker| broker.epoch == epoch).ok_or(StaleBrokerEpoch)
    }

    pub(super) fn is_active(&self, id: NodeId) -> bool {
        self.image.broker(id).is_some_and(Broker::is_active)
    }
}
