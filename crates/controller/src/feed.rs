//! A broker's view of the committed metadata log.

use std::time::Duration;

use klamm_host::Task;
use klamm_metadata::{Batch, Changes, Image};
use klamm_wire::Offset;

use crate::protocol::{FetchMetadata, MetadataUpdate, SnapshotPart};
use crate::{ControllerLink, LinkError};

/// How long the controller holds a poll when nothing happens.
const MAX_WAIT: Duration = Duration::from_secs(1);
/// How many attempts' worth of time may pass without an answer: enough to outlast a failover.
const PATIENCE: u32 = 4;

/// Follows the metadata log from its start.
pub struct MetadataFeed {
    link: ControllerLink,
    /// The image that was last returned.
    returned: Image,
    image: Image,
    /// From `returned` to `image`.
    changes: Changes,
    /// The part of a snapshot that has arrived.
    arriving: Option<(Offset, Vec<u8>)>,
    /// It outlives a dropped call of [`Self::next`], since the connection would wait for it anyway.
    poll: Option<Task<Result<MetadataUpdate, LinkError>>>,
}

impl MetadataFeed {
    pub fn new(link: ControllerLink) -> Self {
        let (returned, image, changes) = Default::default();
        Self { link: link.separate(), returned, image, changes, arriving: None, poll: None }
    }

    /// Waits for a newer image, for as long as an active controller answers. The image holds all that the controller
    /// had committed when it answered, so a broker never sees the states that it slept through. The changes may be
    /// empty. Dropping the future loses nothing, and the feed may be used again after an error.
    ///
    /// Calling this tells the controller that the broker has acted on the previous image.
    pub async fn next(&mut self) -> Result<(Image, Changes), LinkError> {
        loop {
            let poll = self.poll.take().unwrap_or_else(|| self.start_poll());
            let update = self.poll.insert(poll).await;
            self.poll = None;
            if self.absorb(update?)? && self.image.offset() > self.returned.offset() {
                self.returned = self.image.clone();
                return Ok((self.image.clone(), std::mem::take(&mut self.changes)));
            }
        }
    }

    fn start_poll(&self) -> Task<Result<MetadataUpdate, LinkError>> {
        let request = FetchMetadata {
            broker: self.link.node,
            cluster_id: self.image.cluster_id(),
            acted_on: self.returned.offset(),
            after: self.image.offset(),
            resume: self.arriving.as_ref().map(|(offset, bytes)| (*offset, bytes.len() as u64)),
            max_wait: if self.image.offset() > self.returned.offset() { Duration::ZERO } else { MAX_WAIT },
        };
        let link = self.link.clone();
        let timeout = link.attempt_timeout.saturating_mul(PATIENCE).saturating_add(MAX_WAIT);
        self.link.host.spawn(async move { link.call_waiting(&request, MAX_WAIT, timeout).await })
    }

    /// Says whether the image has caught up with the controller's.
    fn absorb(&mut self, update: MetadataUpdate) -> Result<bool, LinkError> {
        match update {
            MetadataUpdate::OtherCluster(id) => Err(LinkError::OtherCluster(id)),
            MetadataUpdate::Snapshot(part) => self.absorb_snapshot(part).map(|()| false),
            MetadataUpdate::Entries { entries, committed } => {
                self.arriving = None;
                let mut image = self.image.clone();
                for records in entries {
                    let batch = Batch::decode(image.offset().next(), &records).map_err(LinkError::malformed)?;
                    image.apply_batch(&batch, &mut self.changes).map_err(LinkError::malformed)?;
                }
                self.image = image;
                Ok(self.image.offset() >= committed)
            }
        }
    }

    fn absorb_snapshot(&mut self, part: SnapshotPart) -> Result<(), LinkError> {
        let continues =
            |(offset, bytes): &(Offset, Vec<u8>)| (*offset, bytes.len() as u64) == (part.offset, part.position);
        let mut bytes = match self.arriving.take().filter(continues) {
            Some((_, bytes)) => bytes,
            None if part.position == 0 => Vec::new(),
            None => return Err(LinkError::malformed("a part of a snapshot came out of turn")),
        };
        bytes.extend_from_slice(&part.bytes);
        if !part.is_last {
            self.arriving = Some((part.offset, bytes));
            return Ok(());
        }
        let snapshot = Batch::decode(part.offset, &bytes).map_err(LinkError::malformed)?;
        self.image = Image::from_snapshot(&snapshot).map_err(LinkError::malformed)?;
        self.changes = Changes::between(&self.returned, &self.image);
        Ok(())
    }
}
