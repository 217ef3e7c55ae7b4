//! What can be set, and the limits that cannot.

use std::time::Duration;

/// Groups in one partition of the offsets topic. One more is refused with POLICY_VIOLATION.
pub const MAX_GROUPS: u32 = 100_000;

/// Members of one group, whatever `group.max.size` says, and also member ids handed out and not yet used. One more is
/// refused with GROUP_MAX_SIZE_REACHED.
pub const MAX_MEMBERS: u32 = 20_000;

/// Protocols that one member may offer. More are refused with INVALID_REQUEST.
pub const MAX_PROTOCOLS: usize = 64;

/// The longest id, name or note that the records and the older protocol versions can hold.
pub const MAX_STRING_BYTES: usize = i16::MAX as usize;

/// The length of a group's id times the offsets in one commit. More is refused with INVALID_COMMIT_OFFSET_SIZE. The
/// offsets topic's `max.message.bytes` is normally met long before.
pub const MAX_COMMIT_KEY_BYTES: usize = 16 << 20;

/// The broker settings of the same names.
#[derive(Clone, Debug)]
pub struct Settings {
    pub group_min_session_timeout: Duration,
    pub group_max_session_timeout: Duration,
    pub group_initial_rebalance_delay: Duration,
    pub group_max_size: u32,
    pub offset_metadata_max_bytes: usize,
}

impl Settings {
    pub(crate) fn member_limit(&self) -> u32 {
        self.group_max_size.min(MAX_MEMBERS)
    }
}
