//! Kafka's admin requests, which brokers pass on as they got them.

use std::sync::Arc;

use bytes::Bytes;
use klamm_events::Reporter;
use klamm_metadata::{Access, Identity};
use klamm_wire::acl::Operation;
use klamm_wire::messages::{
    AlterPartitionReassignmentsResponse, ListPartitionReassignmentsResponse, UnregisterBrokerResponse,
};
use klamm_wire::{ApiKey, ErrorCode, KafkaString};

use super::Core;
use crate::protocol::Forward;

/// A message may quote the request, and must still fit a string of any version.
const MAX_MESSAGE_BYTES: usize = 4000;
/// Four bytes of request make a result with a message.
const MAX_PARTITIONS_NAMED: usize = 100_000;
const MAX_REMEMBERED_ANSWERS: usize = 256;
const MAX_REMEMBERED_BYTES: usize = 64 << 10;

/// Why one item of a request is refused. The messages are those that Kafka's users know.
#[derive(Clone, Debug)]
pub(super) struct Refused(pub ErrorCode, pub String);

pub(super) fn refuse<T>(code: ErrorCode, message: impl ToString) -> Result<T, Refused> {
    let mut message = message.to_string();
    message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
    Err(Refused(code, message))
}

/// The refusal of what the ACLs do not allow.
pub(super) fn denied(code: ErrorCode) -> Refused {
    let what = match code {
        ErrorCode::TopicAuthorizationFailed => "Topic",
        ErrorCode::GroupAuthorizationFailed => "Group",
        _ => "Cluster",
    };
    Refused(code, format!("{what} authorization failed."))
}

/// The error code and the message of a reply.
pub(super) fn outcome_fields(outcome: Result<(), Refused>) -> (i16, Option<KafkaString>) {
    outcome.map_or_else(|Refused(code, message)| (code.code(), Some(message.into())), |()| (0, None))
}

pub(super) fn check_partition_count(named: usize) -> Result<(), Refused> {
    if named > MAX_PARTITIONS_NAMED {
        return refuse(ErrorCode::PolicyViolation, format!("Name at most {MAX_PARTITIONS_NAMED} partitions at once."));
    }
    Ok(())
}

impl Core {
    /// What `client` may do, by the ACLs that have been decided so far.
    pub fn access(&self, client: &Arc<Identity>, reporter: &Reporter) -> Access {
        Access::new(&self.settings, client, reporter, || self.image.acls().clone())
    }

    /// The body of the response, or why the request could not be read. A broker repeats a request whose commit is
    /// slow, and then gets the first answer, not a complaint about the request's own effects.
    pub fn administer(&mut self, forward: Forward, access: &Access) -> Result<Bytes, String> {
        let id = forward.id;
        if let Some((_, body)) = self.answered.iter().find(|(earlier, _)| *earlier == id) {
            return Ok(body.clone());
        }
        let records = self.proposed_records();
        let body = self.carry_out(forward, access)?;
        if self.proposed_records() > records && body.len() <= MAX_REMEMBERED_BYTES {
            self.answered.truncate(MAX_REMEMBERED_ANSWERS - 1);
            self.answered.push_front((id, body.clone()));
        }
        Ok(body)
    }

    fn carry_out(&mut self, forward: Forward, access: &Access) -> Result<Bytes, String> {
        let version = forward.version;
        let refusal = |operation| access.cluster(operation).err().map(|code| outcome_fields(Err(denied(code))));
        match ApiKey::from_code(forward.api_key) {
            Some(ApiKey::AlterClientQuotas) => forward.answer(|request| self.alter_client_quotas(request, access)),
            Some(ApiKey::AlterConfigs) => forward.answer(|request| self.alter_configs(request, access)),
            Some(ApiKey::AlterPartitionReassignments) => forward.answer(|request| match refusal(Operation::Alter) {
                None => self.alter_reassignments(request),
                Some((error_code, error_message)) => {
                    AlterPartitionReassignmentsResponse { error_code, error_message, ..Default::default() }
                }
            }),
            Some(ApiKey::AlterUserScramCredentials) => forward.answer(|request| self.alter_scram(request, access)),
            Some(ApiKey::CreateAcls) => forward.answer(|request| self.create_acls(request, access)),
            Some(ApiKey::CreatePartitions) => forward.answer(|request| self.create_partitions(request, access)),
            Some(ApiKey::CreateTopics) => forward.answer(|request| self.create_topics(request, access)),
            Some(ApiKey::DeleteAcls) => forward.answer(|request| self.delete_acls(request, access)),
            Some(ApiKey::DeleteTopics) => forward.answer(|request| self.delete_topics(request, version, access)),
            Some(ApiKey::ElectLeaders) => forward.answer(|request| self.elect_leaders(request, version, access)),
            Some(ApiKey::IncrementalAlterConfigs) => {
                forward.answer(|request| self.incremental_alter_configs(request, access))
            }
            Some(ApiKey::ListPartitionReassignments) => forward.answer(|request| match refusal(Operation::Describe) {
                None => self.list_reassignments(request),
                Some((error_code, error_message)) => {
                    ListPartitionReassignmentsResponse { error_code, error_message, ..Default::default() }
                }
            }),
            Some(ApiKey::UnregisterBroker) => forward.answer(|request| match refusal(Operation::Alter) {
                None => self.unregister_broker(request),
                Some((error_code, error_message)) => {
                    UnregisterBrokerResponse { error_code, error_message, ..Default::default() }
                }
            }),
            _ => Err(format!("the controller does not carry out API key {}", forward.api_key)),
        }
    }
}
