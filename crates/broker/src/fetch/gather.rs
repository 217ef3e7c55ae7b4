//! Collecting a fetch's reply, and waiting until there is enough for one.

use std::time::Duration;

use klamm_host::{FileRange, Instant};
use klamm_log::{Read, Records};
use klamm_wire::ErrorCode;
use klamm_wire::fetch::{DivergingEpoch, PartitionResponse, Response};

use super::Lease;
use super::session::Session;
use crate::broker::Broker;
use crate::partition::{Isolation, Look, Reader, Wanted};

/// A follower's fetch vouches for every partition of its session, and their leaders hear of that this often.
const SWEEP_INTERVAL: Duration = Duration::from_millis(500);

/// When a fetch is to be answered.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    pub min_bytes: usize,
    pub max_bytes: usize,
    pub max_wait: Duration,
}

/// One pass over the entries that are due.
#[derive(Default)]
struct Pass {
    found: Vec<Found>,
    bytes: usize,
    /// Something was found that waiting cannot improve on.
    is_final: bool,
}

/// Something that the fetcher has not been told.
struct Found {
    slot: usize,
    /// It is more than new offsets, so the next fetch must look again even if it asks for the same.
    is_behind: bool,
    response: PartitionResponse<FileRange>,
}

pub(crate) async fn gather(broker: &Broker, mut lease: Lease, demand: Demand) -> Response<FileRange> {
    let (host, session) = (&broker.host, &mut lease.kept.session);
    let deadline = host.now() + demand.max_wait;
    let mut is_last_pass = demand.max_wait.is_zero() || session.is_empty();
    let mut pass = loop {
        session.take_news();
        sweep_if_due(session, host.now(), broker.settings.replica_lag_time_max);
        let pass = look_at_due(broker, session, demand).await;
        if is_last_pass || pass.is_final || pass.bytes >= demand.min_bytes {
            break pass;
        }
        session.keep_due(pass.found.iter().map(|found| found.slot));
        is_last_pass = host.timeout_at(deadline, session.inbox.wait()).await.unwrap_or(true);
    };
    note_reply(session, &pass);
    if lease.is_incremental {
        // Neighbours of one topic share its entry in the reply.
        pass.found.sort_by_key(|found| found.slot);
    }
    let partitions = pass.found.into_iter().map(|found| found.response).collect();
    Response { session_id: lease.end(), partitions, ..Response::default() }
}

fn sweep_if_due(session: &mut Session, now: Instant, max_lag: Duration) {
    if matches!(session.reader, Reader::Follower { .. }) && now - session.swept_at >= SWEEP_INTERVAL.min(max_lag / 8) {
        session.swept_at = now;
        session.make_all_due();
    }
}

/// Finds what the fetcher has not been told, in the order of `session.due`.
async fn look_at_due(broker: &Broker, session: &mut Session, demand: Demand) -> Pass {
    let mut pass = Pass::default();
    for place in 0..session.due.len() {
        let slot = session.due[place];
        let Some(wanted) = session.entries[slot].wanted else { continue };
        let wanted = Wanted { max_bytes: wanted.max_bytes.min(demand.max_bytes.saturating_sub(pass.bytes)), ..wanted };
        let entry = &session.entries[slot];
        let mut response = PartitionResponse::new(entry.topic.clone(), entry.index, ErrorCode::None);
        let outcome = read(broker, session, slot, (&wanted, pass.bytes == 0, demand.min_bytes), &mut response).await;
        let entry = &mut session.entries[slot];
        let is_behind = match outcome {
            Ok(records) => {
                pass.bytes +=
                    records.as_ref().and_then(|records| records.range.as_ref()).map_or(0, |range| range.length);
                pass.is_final |= records.as_ref().is_none_or(|records| records.more);
                let is_behind = records.as_ref().is_none_or(|records| records.more || records.range.is_some());
                response.records.extend(records.and_then(|records| records.range));
                is_behind
            }
            Err(error) => {
                (response.error, entry.partition, pass.is_final) = (error, None, true);
                true
            }
        };
        if is_behind || entry.told != Some((response.high_watermark, response.log_start_offset)) {
            pass.found.push(Found { slot, is_behind, response });
        }
    }
    pass
}

/// Fills in the offsets of `response`. Gives `None` if the fetcher's log has diverged.
async fn read(
    broker: &Broker,
    session: &mut Session,
    slot: usize,
    (wanted, is_first, min_bytes): (&Wanted, bool, usize),
    response: &mut PartitionResponse<FileRange>,
) -> Result<Option<Records>, ErrorCode> {
    let (reader, inbox, entry) = (session.reader, &session.inbox, &mut session.entries[slot]);
    let partition = match &mut entry.partition {
        Some(partition) => partition,
        unknown => {
            // An earlier watch may sit on a partition that this one has replaced.
            entry.is_watched = false;
            unknown.insert(broker.snapshot().partition(&entry.topic, entry.index)?.clone())
        }
    };
    let look = partition.look(reader, wanted, is_first, |look: &Look| {
        let may_wait = match &look.read {
            Ok(Some(Read::Ready(records))) => {
                !records.more && records.range.as_ref().is_none_or(|r| r.length < min_bytes)
            }
            Ok(Some(Read::Cold(_))) => true,
            Ok(None) | Err(_) => false,
        };
        (may_wait && !std::mem::replace(&mut entry.is_watched, true)).then(|| inbox.watch(slot))
    })?;
    if matches!(reader, Reader::Follower { .. }) {
        // With this, a follower that is out of range needs no further request to learn where to go on.
        response.log_start_offset = look.log_start;
    }
    let records = match look.read? {
        None => None,
        Some(Read::Ready(records)) => Some(records),
        Some(Read::Cold(job)) => Some(partition.read_cold(job).await?),
    };
    (response.high_watermark, response.last_stable_offset) = (look.high_watermark, look.last_stable);
    response.log_start_offset = look.log_start;
    response.diverging_epoch = look.diverging.map(|at| DivergingEpoch { epoch: at.epoch, end_offset: at.end });
    if matches!(reader, Reader::Client { isolation: Isolation::LastStable, .. }) {
        response.aborted_transactions = Some(Vec::new());
    }
    Ok(records)
}

/// Leaves due what the next fetch must look at: first those that this reply had no room for, then those it served.
fn note_reply(session: &mut Session, pass: &Pass) {
    for Found { slot, response, .. } in &pass.found {
        session.entries[*slot].told = Some((response.high_watermark, response.log_start_offset));
    }
    let behind =
        |was_served| pass.found.iter().filter(move |f| f.is_behind && f.response.records.is_empty() != was_served);
    session.keep_due(behind(false).chain(behind(true)).map(|found| found.slot));
}
