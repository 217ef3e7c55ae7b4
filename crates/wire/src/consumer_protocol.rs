//! The subscriptions and assignments that consumers put in a classic group's opaque bytes: a version, then a body.

use bytes::{Buf, BufMut, Bytes, BytesMut};

use crate::{Message, WireError};

/// What consumers send as a group's protocol type.
pub const PROTOCOL_TYPE: &str = "consumer";
pub const LATEST_VERSION: i16 = 3;

pub fn encode(body: &impl Message, version: i16) -> Result<Bytes, WireError> {
    let mut out = BytesMut::new();
    out.put_i16(version);
    body.encode(&mut out, version)?;
    Ok(out.freeze())
}

/// Versions only ever append fields, so one from the future is read as the latest.
pub fn decode<M: Message>(mut bytes: Bytes) -> Result<M, WireError> {
    let version = bytes.try_get_i16().map_err(|_| WireError::malformed("ConsumerProtocol", 0, "it has no version"))?;
    M::decode(&mut bytes, version.min(LATEST_VERSION))
}
