//! The records that a message carries for one partition, and the excerpt that stands for them when they are many.

use bytes::{Buf, BufMut, Bytes};
use klamm_wire::batch::{HEADER_SIZE, batches};

/// A message keeps about so many bytes of its records, and at least a batch's header for each partition.
pub const KEPT_RECORD_BYTES: usize = 2048;

/// Of whole batches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Load {
    pub bytes: u64,
    pub batches: u64,
    pub records: u64,
    pub markers: u64,
    pub first_offset: i64,
    pub last_offset: i64,
}

impl Load {
    pub fn of(records: &[u8]) -> Self {
        let mut load = Self { bytes: records.len() as u64, ..Self::default() };
        for batch in batches(records).flatten() {
            if load.batches == 0 {
                load.first_offset = batch.base_offset().0;
            }
            load.batches += 1;
            load.last_offset = batch.last_offset().0;
            *if batch.is_control() { &mut load.markers } else { &mut load.records } +=
                u64::try_from(batch.record_count()).unwrap_or(0);
        }
        load
    }

    /// The load of `records` and their first bytes, for a message in which so many partitions have any.
    pub fn excerpt(records: &[u8], partitions: usize) -> Bytes {
        if records.is_empty() {
            return Bytes::new();
        }
        let (load, mut excerpt) = (Self::of(records), Vec::new());
        [load.bytes, load.batches, load.records, load.markers].into_iter().for_each(|count| excerpt.put_u64(count));
        [load.first_offset, load.last_offset].into_iter().for_each(|offset| excerpt.put_i64(offset));
        let share = (KEPT_RECORD_BYTES / partitions.max(1)).max(HEADER_SIZE);
        excerpt.extend_from_slice(&records[..records.len().min(share)]);
        excerpt.into()
    }

    /// The load that a message's field stands for, and as many of its first bytes as are kept.
    pub fn read(mut field: &[u8], is_excerpt: bool) -> (Self, &[u8]) {
        if !is_excerpt {
            return (Self::of(field), field);
        }
        let [bytes, batches, records, markers, first, last] = [(); 6].map(|()| field.try_get_u64().unwrap_or(0));
        let (first_offset, last_offset) = (first.cast_signed(), last.cast_signed());
        (Self { bytes, batches, records, markers, first_offset, last_offset }, field)
    }
}
