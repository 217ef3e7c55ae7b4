//! What the group APIs share.

use std::collections::BTreeSet;
use std::sync::Arc;

use klamm_groups::shard::Call;
use klamm_groups::{GroupId, Groups, Identity};
use klamm_wire::{ErrorCode, KafkaString};

use crate::broker::Broker;
use crate::coordinator;

/// How much of a client's reason for joining or leaving is kept. The Java client sends no more.
const MAX_NOTE_BYTES: usize = 255;

/// Asks about a group's members. Only clients that merely keep offsets may use the empty group id.
pub(super) async fn ask_membership<C: Call<Groups>>(
    broker: &Broker,
    group: GroupId,
    request: C,
) -> Result<C::Reply, ErrorCode> {
    if group.is_empty() { Err(ErrorCode::InvalidGroupId) } else { coordinator::ask(broker, &group, request).await }
}

/// A copy, so that what a group keeps does not keep the whole request alive.
pub(super) fn owned(text: &KafkaString) -> Arc<str> {
    text.as_str().into()
}

pub(super) fn identity(member: &KafkaString, instance: &Option<KafkaString>) -> Identity {
    Identity { member: owned(member), instance: instance.as_ref().map(owned) }
}

pub(super) fn note(reason: &Option<KafkaString>) -> Option<String> {
    let reason = reason.as_ref().map(KafkaString::as_str).filter(|reason| !reason.is_empty())?;
    Some(reason[..reason.floor_char_boundary(MAX_NOTE_BYTES)].to_owned())
}

/// Drops repetitions, with which a small request could ask for a reply of any size.
pub(super) fn keep_distinct<T>(items: &mut Vec<T>, name: impl Fn(&T) -> &KafkaString) {
    let mut seen = BTreeSet::new();
    items.retain(|item| seen.insert(owned(name(item))));
}
