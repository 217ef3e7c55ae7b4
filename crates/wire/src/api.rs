//! What every API has: a key, versions, and messages that turn into bytes and back.

use std::fmt;
use std::ops::RangeInclusive;

use bytes::{Bytes, BytesMut};

use crate::{ApiKey, WireError};

/// The body of a request or a response.
pub trait Message: Default + fmt::Debug + Send + Sync + 'static {
    /// Reads a body from the front of `bytes`. Strings and byte fields share its buffer.
    fn decode(bytes: &mut Bytes, version: i16) -> Result<Self, WireError>;

    /// Appends the body. Fails on a field that `version` cannot carry, and may then have appended a part.
    fn encode(&self, out: &mut BytesMut, version: i16) -> Result<(), WireError>;
}

pub trait Request: Message {
    const KEY: ApiKey;
    /// The stable versions of Kafka 4.3.
    const VERSIONS: RangeInclusive<i16>;
    type Response: Message;
}

/// Generic code to run for an API that is known only at run time; see [`ApiKey::visit`].
pub trait ApiVisitor {
    type Output;

    fn visit<R: Request>(self) -> Self::Output;
}

// The message library believes no length or count beyond the bytes that are really there, but it takes up to 40
// bytes of memory for each of those. So a request may be only as large as its API has a use for.

/// Room for three strings of the greatest length.
pub(crate) const FEW_FIELDS: usize = 128 << 10;
/// Room for about 100,000 partitions.
pub(crate) const LIST: usize = 4 << 20;
/// Room for the assignments of a large group.
pub(crate) const GROUP: usize = 8 << 20;
/// All that a frame's size can say.
pub(crate) const UNCAPPED: usize = i32::MAX as usize;

pub(crate) struct Description {
    pub name: &'static str,
    pub versions: RangeInclusive<i16>,
    pub first_flexible: Option<i16>,
    pub max_request_bytes: usize,
}

impl ApiKey {
    pub const fn code(self) -> i16 {
        self as i16
    }

    /// Kafka's name, such as `ListOffsets`.
    pub const fn name(self) -> &'static str {
        self.description().name
    }

    /// The stable versions of Kafka 4.3.
    pub const fn versions(self) -> RangeInclusive<i16> {
        let versions = &self.description().versions;
        *versions.start()..=*versions.end()
    }

    /// Whether this version has compact lengths and tagged fields (KIP-482).
    pub const fn is_flexible(self, version: i16) -> bool {
        matches!(self.description().first_flexible, Some(first) if version >= first)
    }

    /// The largest request worth reading. Only `socket.request.max.bytes` bounds Produce.
    pub const fn max_request_bytes(self) -> usize {
        self.description().max_request_bytes
    }
}

impl From<ApiKey> for i16 {
    fn from(key: ApiKey) -> Self {
        key.code()
    }
}

impl TryFrom<i16> for ApiKey {
    type Error = WireError;

    fn try_from(code: i16) -> Result<Self, WireError> {
        Self::from_code(code).ok_or(WireError::UnknownApi(code))
    }
}

impl fmt::Display for ApiKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
