//! The markers that end transactions: control batches of one record.

use bytes::{Buf, BytesMut};
use serde::{Deserialize, Serialize};

use super::header::flag;
use super::{Batch, BatchBuilder, BatchError, Codec, NewRecord, Producer};
use crate::{ProducerEpoch, ProducerId, Timestamp};

/// The numbers are those in a marker's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Abort = 0,
    Commit = 1,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Marker {
    pub outcome: Outcome,
    pub coordinator_epoch: i32,
}

impl Marker {
    /// The batch that ends this producer's transaction.
    pub fn to_batch(self, id: ProducerId, epoch: ProducerEpoch, timestamp: Timestamp) -> BytesMut {
        // Key and value each open with a version, which is 0.
        let key = [0, 0, 0, self.outcome as u8];
        let value = [&[0, 0][..], &self.coordinator_epoch.to_be_bytes()].concat();
        let mut builder = BatchBuilder::new(Codec::None);
        builder.push(&NewRecord { timestamp, key: Some(&key), value: Some(&value), headers: &[] });
        builder.finish_with_flags(Producer { id, epoch, base_sequence: -1, transactional: true }, flag::CONTROL)
    }
}

impl Batch<'_> {
    /// `None` for data, for other kinds of control record, and for a control batch that compaction has emptied.
    pub fn marker(&self) -> Result<Option<Marker>, BatchError> {
        if !self.is_control() {
            return Ok(None);
        }
        let records = self.records()?;
        let Some(record) = records.iter().next().transpose()? else { return Ok(None) };
        let too_short = |_| BatchError::Record { index: 0, reason: "it is too short for a control record" };
        let outcome = match after_version(record.key).try_get_i16().map_err(too_short)? {
            0 => Outcome::Abort,
            1 => Outcome::Commit,
            _ => return Ok(None),
        };
        Ok(Some(Marker { outcome, coordinator_epoch: after_version(record.value).try_get_i32().map_err(too_short)? }))
    }
}

/// Later versions only append fields, so the version does not matter.
fn after_version(field: Option<&[u8]>) -> &[u8] {
    field.and_then(|field| field.get(2..)).unwrap_or_default()
}
