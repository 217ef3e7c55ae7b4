//! Finding the coordinator of a group or of a transactional id, and finding it again when it moves.

use std::ops::RangeInclusive;
use std::time::Duration;

use klamm_host::Address;
use klamm_wire::messages::FindCoordinatorRequest;
use klamm_wire::{KafkaString, NodeId, Request, text};
use parking_lot::Mutex;

use super::{Cluster, Lane, address_of};
use crate::{Error, ErrorCode, ErrorKind};

pub(crate) struct Coordinator {
    pub key: KafkaString,
    subject: Subject,
    found: Mutex<Option<(NodeId, Address)>>,
}

/// Numbered as in a FindCoordinator request.
#[derive(Clone, Copy)]
enum Subject {
    Group = 0,
    Transactions = 1,
}

impl Coordinator {
    pub fn of_group(id: &str) -> Self {
        Self { key: text(id), subject: Subject::Group, found: Mutex::default() }
    }

    pub fn of_transactions(transactional_id: &str) -> Self {
        Self { key: text(transactional_id), subject: Subject::Transactions, found: Mutex::default() }
    }

    /// One attempt, whose reply `read` turns into a result.
    pub async fn ask<R: Request, T>(
        &self,
        cluster: &Cluster,
        request: &R,
        (versions, patience): (RangeInclusive<i16>, Duration),
        read: impl FnOnce(R::Response) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (_, address) = self.find(cluster).await?;
        let lane = if patience.is_zero() { Lane::Coordinator } else { Lane::Join };
        let result = cluster.call((&address, lane), request, versions, patience).await.and_then(read);
        if result.as_ref().is_err_and(may_have_moved) {
            self.forget(cluster);
        }
        result
    }

    /// Gives a silent coordinator up after `limit`. For a heartbeat, waiting out `request.timeout.ms` could cost the
    /// session with its successor.
    pub async fn ask_within<R: Request, T>(
        &self,
        cluster: &Cluster,
        request: &R,
        (versions, limit): (RangeInclusive<i16>, Duration),
        read: impl FnOnce(R::Response) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let asked = self.ask(cluster, request, (versions, Duration::ZERO), read);
        cluster.host.timeout(limit, asked).await.unwrap_or_else(|_| {
            if let Some((_, address)) = self.known() {
                cluster.avoid(&address);
            }
            self.forget(cluster);
            Err(Error::broker(ErrorCode::RequestTimedOut, self, None))
        })
    }

    pub async fn find(&self, cluster: &Cluster) -> Result<(NodeId, Address), Error> {
        if let Some(found) = self.known() {
            return Ok(found);
        }
        let request = FindCoordinatorRequest {
            key_type: self.subject as i8,
            coordinator_keys: vec![self.key.clone()],
            ..Default::default()
        };
        let read = |reply: <FindCoordinatorRequest as Request>::Response| {
            let found = reply.coordinators.first().ok_or_else(|| Error::unanswered(self))?;
            Error::check(found.error_code, self, found.error_message.as_ref())?;
            Ok((NodeId(found.node_id), address_of(&found.host, found.port).ok_or_else(|| Error::unanswered(self))?))
        };
        match cluster.ask_any(&request, 4..=6).await.and_then(read) {
            Ok(found) => Ok(self.found.lock().insert(found).clone()),
            Err(error) => {
                cluster.move_on();
                Err(error.with_no_effect())
            }
        }
    }

    fn known(&self) -> Option<(NodeId, Address)> {
        self.found.lock().clone()
    }

    pub fn forget(&self, cluster: &Cluster) {
        *self.found.lock() = None;
        cluster.move_on();
    }
}

fn may_have_moved(error: &Error) -> bool {
    use ErrorCode::{CoordinatorNotAvailable, NotCoordinator, RequestTimedOut};
    *error.kind() == ErrorKind::Network
        || matches!(error.code(), Some(NotCoordinator | CoordinatorNotAvailable | RequestTimedOut))
}

impl std::fmt::Display for Coordinator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.subject {
            Subject::Group => write!(f, "group {:?}", self.key.as_str()),
            Subject::Transactions => write!(f, "transactional id {:?}", self.key.as_str()),
        }
    }
}
