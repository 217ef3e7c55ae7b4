//! Translating the offsets of the source's groups into checkpoints, and committing those for idle groups on the target.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use klamm_client::{ErrorCode, Position};
use klamm_events::MirrorEvent;
use klamm_host::Instant;
use klamm_wire::{Offset, TopicPartition};

use super::{RETRY, Shared, sum_up};
use crate::checkpoints::Checkpoint;
use crate::{Error, formats};

/// How many groups are asked about at a time.
const AT_ONCE: usize = 8;

pub(super) async fn checkpoint(shared: Arc<Shared>) {
    let Shared { host, flow, troubles, .. } = &*shared;
    let Some(every) = flow.checkpoint_every else { return };
    let (listing, translating) = (format!("list the groups of {}", flow.source()), "write checkpoints");
    let (mut groups, mut list_at) = (Vec::new(), Instant::ORIGIN);
    // By then the partitions have been found, as a rule.
    host.sleep(every.min(RETRY)).await;
    loop {
        let next = host.now() + every;
        if list_at <= host.now()
            && let Some(listed) = troubles.settle(&listing, shared.source.admin.list_groups().await)
        {
            groups = listed.into_iter().map(|group| group.id).filter(|group| flow.checkpoints(group)).collect();
            list_at = flow.find_groups_every.map_or(Instant::NEVER, |after| next - every + after);
        }
        let rounds = stream::iter(groups.clone()).map(|group| translate(&shared, group)).buffer_unordered(AT_ONCE);
        troubles.settle(translating, sum_up(rounds.collect().await));
        host.sleep_until(next).await;
    }
}

async fn translate(shared: &Shared, group: String) -> Result<(), Error> {
    let setbacks = shared.copying.lock().setbacks();
    let commits = shared.source.admin.group_offsets(&group).await?;
    let _turn = shared.turn.lock().await;
    let mut partitions = 0;
    {
        let (copying, mut checkpoints) = (shared.copying.lock(), shared.checkpoints.lock());
        if copying.setbacks() != setbacks {
            return Ok(());
        }
        for (source, Position { offset: upstream, leader_epoch, metadata, .. }) in commits {
            let Some((partition, downstream)) = copying.translate(&source, (upstream, leader_epoch)) else { continue };
            let checkpoint = Checkpoint { group: group.clone(), partition, upstream, downstream, metadata };
            partitions += u32::from(checkpoints.offer(checkpoint));
        }
    }
    write(shared).await?;
    if partitions > 0 {
        shared.reporter.report(MirrorEvent::GroupCheckpointed { flow: shared.flow.name.clone(), group, partitions });
    }
    Ok(())
}

/// The caller has the turn.
async fn write(shared: &Shared) -> Result<(), Error> {
    let unwritten = shared.checkpoints.lock().unwritten();
    if !unwritten.is_empty() {
        shared.checkpoints_book.write(Some(0), unwritten.iter().map(formats::checkpoint).collect()).await?;
        shared.checkpoints.lock().on_written();
    }
    Ok(())
}

/// Takes back all that points past the new ends of these copies, since it would skip what is now copied again. That
/// includes what was committed for idle groups.
pub(super) async fn lower(shared: &Shared, losses: &[(TopicPartition, Offset)]) -> Result<(), Error> {
    let _turn = shared.turn.lock().await;
    let mut groups = BTreeMap::<String, Vec<_>>::new();
    for (partition, end) in losses {
        let mut checkpoints = shared.checkpoints.lock();
        checkpoints.lower(partition, *end);
        for group in checkpoints.groups_of(partition) {
            groups.entry(group).or_default().push((partition.clone(), *end));
        }
    }
    write(shared).await?;
    if shared.flow.sync_groups_every.is_none() {
        return Ok(());
    }
    for (group, mut ends) in groups {
        let Some(committed) = commits_if_idle(shared, &group).await? else { continue };
        ends.retain(|(partition, end)| committed.get(partition).is_some_and(|commit| commit.offset > *end));
        commit(shared, &group, ends.into_iter().map(|(partition, end)| (partition, end.into())).collect()).await?;
    }
    Ok(())
}

pub(super) async fn sync(shared: Arc<Shared>) {
    let Some(every) = shared.flow.sync_groups_every else { return };
    let subject = format!("commit for groups on {}", shared.flow.target());
    loop {
        shared.host.sleep(every).await;
        let (mut groups, mut outcomes) = (shared.checkpoints.lock().unsynced_groups(), Vec::new());
        groups.retain(|group| shared.flow.checkpoints(group));
        for group in groups {
            outcomes.push(sync_group(&shared, &group).await);
        }
        shared.troubles.settle(&subject, sum_up(outcomes));
    }
}

async fn sync_group(shared: &Shared, group: &str) -> Result<(), Error> {
    let _turn = shared.turn.lock().await;
    let Some(committed) = commits_if_idle(shared, group).await? else { return Ok(()) };
    let writable = shared.copying.lock().writable();
    let ahead = shared.checkpoints.lock().ahead_of(group, |partition| committed.get(partition).map(|it| it.offset));
    let (due, left): (Vec<_>, _) = ahead.into_iter().partition(|it| writable.contains(&it.partition));
    let position = |it: Checkpoint| (it.partition, Position::from(it.downstream).with_metadata(it.metadata));
    if commit(shared, group, due.into_iter().map(position).collect()).await? {
        shared.checkpoints.lock().on_synced(group, &left);
    }
    Ok(())
}

async fn commits_if_idle(shared: &Shared, group: &str) -> Result<Option<BTreeMap<TopicPartition, Position>>, Error> {
    match shared.target.admin.describe_group(group).await {
        Ok(description) if !description.members.is_empty() => Ok(None),
        Err(error) if error.code() != Some(ErrorCode::GroupIdNotFound) => Err(error.into()),
        _ => Ok(Some(shared.target.admin.group_offsets(group).await?)),
    }
}

/// Says whether the group was still idle. The coordinator refuses an outsider's commit for one that has members.
async fn commit(shared: &Shared, group: &str, positions: Vec<(TopicPartition, Position)>) -> Result<bool, Error> {
    let (flow, partitions) = (shared.flow.name.clone(), positions.len() as u32);
    if partitions > 0 {
        match shared.target.admin.alter_group_offsets(group, positions).await {
            Err(error) if error.code() == Some(ErrorCode::UnknownMemberId) => return Ok(false),
            outcome => outcome?,
        }
        shared.reporter.report(MirrorEvent::GroupSynced { flow, group: group.to_owned(), partitions });
    }
    Ok(true)
}
