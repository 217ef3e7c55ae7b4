//! The active controller's side of the [`MetadataFeed`](crate::MetadataFeed). It gives out committed entries only.

use std::time::Duration;

use klamm_wire::Offset;

use crate::active::Desk;
use crate::controller::Shared;
use crate::protocol::{FetchMetadata, MetadataUpdate, NotActive, SnapshotPart};
use crate::quorum::Member;

const LONGEST_WAIT: Duration = Duration::from_secs(30);
const SNAPSHOT_PART_BYTES: usize = 1 << 20;

pub(crate) async fn fetch(shared: &Shared, request: FetchMetadata) -> Result<MetadataUpdate, NotActive> {
    let (desk, member) = (Desk::of(shared).await?, &shared.member);
    let FetchMetadata { broker, acted_on, after, .. } = request;
    if let Some(ours) = member.charter.read(|charter| charter.as_ref().map(|charter| charter.cluster_id))
        && request.cluster_id.is_some_and(|theirs| theirs != ours)
    {
        return Ok(MetadataUpdate::OtherCluster(ours));
    }
    let committed = || member.applied.read(|applied| applied.image.offset());
    if after > committed() {
        // The broker has heard from a later controller.
        return Err(NotActive::UNTOUCHED);
    }
    shared.audience.lock().fetched(broker, after, member.host.now());
    desk.mention(move |core| core.note_progress(broker, acted_on));
    let news =
        member.applied.wait_until(|applied| applied.image.offset() > after && applied.image.cluster_id().is_some());
    tokio::select! {
        biased;
        _ = member.host.timeout(request.max_wait.min(LONGEST_WAIT), news) => Ok(read(member, &request, committed())),
        () = desk.closed() => Err(NotActive::UNTOUCHED),
    }
}

fn read(member: &Member, request: &FetchMetadata, committed: Offset) -> MetadataUpdate {
    member.store.read(|contents| match &contents.snapshot {
        Some(snapshot) if contents.purged.is_some_and(|purged| purged.offset() > request.after) => {
            let (offset, size) = (snapshot.last.offset(), snapshot.records.len());
            let resume = request.resume.filter(|&(partial, _)| partial == offset);
            let start = resume.map_or(0, |(_, position)| position.min(size as u64) as usize);
            let end = size.min(start + SNAPSHOT_PART_BYTES);
            let bytes = snapshot.records.slice(start..end);
            MetadataUpdate::Snapshot(SnapshotPart { offset, position: start as u64, bytes, is_last: end == size })
        }
        _ => {
            let following = contents.batch(request.after.next().0.max(0) as u64..);
            let entries = following.take_while(|entry| entry.position.offset() <= committed);
            MetadataUpdate::Entries { entries: entries.map(|entry| entry.records()).collect(), committed }
        }
    })
}
