//! Finding a group's coordinator, and finding it again when it moves.

use std::ops::RangeInclusive;
use std::time::Duration;

use klamm_host::Address;
use klamm_wire::messages::FindCoordinatorRequest;
use klamm_wire::{ErrorCode, KafkaString, NodeId, Request, text};
use parking_lot::Mutex;

use super::{Cluster, Lane, address_of};
use crate::{Error, ErrorKind};

pub(crate) struct Coordinator {
    pub group: KafkaString,
    found: Mutex<Option<(NodeId, Address)>>,
}

impl Coordinator {
    pub fn new(group: &str) -> Self {
        Self { group: text(group), found: Mutex::default() }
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
        let result = cluster.call((&address, Lane::Group), request, versions, patience).await.and_then(read);
        if result.as_ref().is_err_and(may_have_moved) {
            self.forget(cluster);
        }
        result
    }

    pub async fn find(&self, cluster: &Cluster) -> Result<(NodeId, Address), Error> {
        if let Some(found) = self.known() {
            return Ok(found);
        }
        let request = FindCoordinatorRequest { coordinator_keys: vec![self.group.clone()], ..Default::default() };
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

    pub fn known(&self) -> Option<(NodeId, Address)> {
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
        write!(f, "group {:?}", self.group.as_str())
    }
}
