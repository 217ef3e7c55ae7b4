//! The task that keeps a consumer in a classic group: it joins when a poll says so, sends heartbeats, and leaves when the
//! application stops polling.

use std::sync::Arc;
use std::time::Duration;

use klamm_host::Instant;
use klamm_wire::messages::leave_group_request::MemberIdentity;
use klamm_wire::messages::{HeartbeatRequest, HeartbeatResponse, LeaveGroupRequest};
use klamm_wire::text;

use super::member::Member;
use super::{Shared, join};
use crate::Error;
use crate::backoff::Backoff;
use crate::cluster::{Claim, Coordinator, Lane, Metadata};

pub(super) const POLLED_TOO_SELDOM: &str = "the application did not poll within max.poll.interval.ms";

enum Duty {
    Join,
    Leave(String),
    Heartbeat(Claim),
    Rest(Instant),
}

pub(super) async fn run(shared: Arc<Shared>) {
    let Shared { cluster, settings, wake, .. } = &*shared;
    let Ok(coordinator) = shared.coordinator() else { return };
    let (host, mut next_heartbeat, mut failures) = (&cluster.host, Instant::ORIGIN, 0u32);
    loop {
        let (now, metadata) = (host.now(), cluster.metadata());
        let duty = shared.member(|member| {
            if has_changed(member, &metadata) {
                member.rejoin("the partitions of its topics have changed");
            }
            let poll_deadline = member.poll_deadline(settings.max_poll_interval);
            match member.last_claim().filter(|_| member.holds_a_place()) {
                _ if member.is_joining() => Duty::Join,
                _ if poll_deadline <= now => Duty::Leave(member.leave(POLLED_TOO_SELDOM)),
                Some(claim) if next_heartbeat <= now => Duty::Heartbeat(claim),
                Some(_) => Duty::Rest(next_heartbeat.min(poll_deadline)),
                None => Duty::Rest(Instant::NEVER),
            }
        });
        wake.application.notify_one();
        match duty {
            Duty::Join => {
                join::join(&shared, coordinator).await;
                (next_heartbeat, failures) = (host.now() + settings.heartbeat_interval, 0);
            }
            Duty::Leave(id) => leave(&shared, coordinator, &id, POLLED_TOO_SELDOM).await,
            Duty::Heartbeat(claim) => {
                if shared.member(|member| lacks_a_topic(member)) {
                    cluster.refresh();
                }
                next_heartbeat = now + settings.heartbeat_interval;
                match heartbeat(&shared, coordinator, &claim).await {
                    Err(error) if error.is_retriable() => {
                        failures = failures.saturating_add(1);
                        let pause = Backoff::of_retries(settings).after(failures, host.random());
                        next_heartbeat = next_heartbeat.min(host.now() + pause);
                    }
                    result => {
                        failures = 0;
                        if let Some(code) = result.err().and_then(|error| error.code()) {
                            shared.member(|member| member.on_refused(&claim, code));
                        }
                    }
                }
            }
            Duty::Rest(until) => tokio::select! {
                biased;
                () = wake.group.notified() => {}
                () = cluster.changed(&metadata) => {}
                () = shared.sleep_until(until) => {}
            },
        }
    }
}

/// Whether the group's leader would now deal other partitions than it did.
fn has_changed(member: &Member, metadata: &Metadata) -> bool {
    let Some((topics, counts)) = &member.dealt_from else { return false };
    let is_described = |topic: &str| metadata.topic(topic).is_some();
    topics.iter().any(|topic| is_described(topic) && metadata.partition_count(topic) != counts.get(topic).copied())
}

fn lacks_a_topic(member: &Member) -> bool {
    member.dealt_from.as_ref().is_some_and(|(topics, counts)| counts.len() < topics.len())
}

async fn heartbeat(shared: &Shared, coordinator: &Coordinator, claim: &Claim) -> Result<(), Error> {
    let Shared { cluster, settings, .. } = shared;
    let request = HeartbeatRequest {
        group_id: coordinator.key.clone(),
        generation_id: claim.generation,
        member_id: text(&claim.member_id),
        group_instance_id: settings.group_instance_id.as_deref().map(text),
        ..Default::default()
    };
    let read = |reply: HeartbeatResponse| Error::check(reply.error_code, coordinator, None);
    coordinator.ask_within(cluster, &request, (3..=4, settings.session_timeout / 2), read).await
}

/// Tries once: the coordinator drops a silent member anyway. A static member keeps its place for its next process.
pub(super) async fn leave(shared: &Shared, coordinator: &Coordinator, id: &str, reason: &str) {
    if id.is_empty() || shared.settings.group_instance_id.is_some() {
        return;
    }
    let Ok((_, address)) = coordinator.find(&shared.cluster).await else { return };
    let member = MemberIdentity { member_id: text(id), reason: Some(text(reason)), ..Default::default() };
    let request = LeaveGroupRequest { group_id: coordinator.key.clone(), members: vec![member], ..Default::default() };
    // The coordinator's own connection may be held up by a commit.
    let _ = shared.cluster.call((&address, Lane::Control), &request, 3..=5, Duration::ZERO).await;
}
