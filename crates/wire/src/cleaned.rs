//! How replicas tell each other how far they have compacted: Klamm's own tagged field, in a partition of a Fetch.
//!
//! Only followers send it and are sent it, and only once something has been compacted.

use bytes::{Buf, BufMut, BytesMut};
use kacrab_protocol::tagged::RawTaggedField;

use crate::Offset;
use crate::primitives::put_unsigned;

/// Far from the numbers that Kafka gives out.
const TAG: u32 = 10_000;

/// What a leader knows of all the partition's replicas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cleaned {
    /// Every replica has compacted its log up to here.
    pub everywhere: Offset,
    /// Some replica has compacted its log up to here.
    pub furthest: Offset,
    /// The leader has, up to here. That is below `everywhere` only if it was not counted at the time.
    pub by_leader: Offset,
}

impl Cleaned {
    /// From the tagged fields of a partition in a response.
    pub fn read(fields: &[RawTaggedField]) -> Self {
        let [everywhere, furthest, by_leader] = offsets(fields);
        Self { everywhere, furthest, by_leader }
    }

    pub(crate) fn put_tagged(self, out: &mut BytesMut) {
        put_unsigned(out, TAG.into());
        put_unsigned(out, 24);
        out.put_i64(self.everywhere.0);
        out.put_i64(self.furthest.0);
        out.put_i64(self.by_leader.0);
    }
}

/// The tagged fields with which a follower says that it has compacted its log up to `offset`.
pub fn report(offset: Offset) -> Vec<RawTaggedField> {
    let field = || RawTaggedField { tag: TAG, data: offset.0.to_be_bytes().to_vec().into() };
    (offset > Offset(0)).then(field).into_iter().collect()
}

/// What [`report`] was given.
pub fn reported(fields: &[RawTaggedField]) -> Offset {
    let [offset] = offsets(fields);
    offset
}

/// Zero stands in for whatever is missing or negative, since it promises nothing.
fn offsets<const N: usize>(fields: &[RawTaggedField]) -> [Offset; N] {
    let mut data = fields.iter().find(|field| field.tag == TAG).map_or(&[][..], |field| &field.data);
    std::array::from_fn(|_| Offset(data.try_get_i64().unwrap_or(0).max(0)))
}
