//! What can be set, and the limits that cannot.

use std::time::Duration;

use klamm_metadata::Image;
pub use klamm_shard::MAX_STRING_BYTES;

use crate::assignor::Assignor;

/// Groups in one partition of the offsets topic. One more is refused with POLICY_VIOLATION.
pub const MAX_GROUPS: u32 = 100_000;

/// Members of one group, whatever the settings say, and also member ids handed out and not yet used. One more is
/// refused with GROUP_MAX_SIZE_REACHED.
pub const MAX_MEMBERS: u32 = 20_000;

/// Protocols that one member may offer. More are refused with INVALID_REQUEST.
pub const MAX_PROTOCOLS: usize = 64;

/// Different patterns that one group's members subscribe to. One more is refused with INVALID_REGULAR_EXPRESSION.
pub const MAX_PATTERNS: usize = 256;

/// The memory that one compiled pattern may take. A larger one is refused with INVALID_REGULAR_EXPRESSION.
pub const MAX_COMPILED_PATTERN_BYTES: usize = 1 << 20;

/// The length of a group's id times the offsets in one commit. More is refused with INVALID_COMMIT_OFFSET_SIZE. The
/// offsets topic's `max.message.bytes` is normally met long before.
pub const MAX_COMMIT_KEY_BYTES: usize = 16 << 20;

/// Subtopologies in a streams group's topology. More are refused with STREAMS_INVALID_TOPOLOGY.
pub const MAX_SUBTOPOLOGIES: usize = 500;

/// How often a topology may name a topic, in all its lists together. More is refused with STREAMS_INVALID_TOPOLOGY.
pub const MAX_TOPOLOGY_TOPICS: usize = 10_000;

/// Active tasks of one streams group. With more, none is assigned, and the status is INCORRECTLY_PARTITIONED_TOPICS.
pub const MAX_TASKS: u64 = 100_000;

/// The broker settings of the same names.
#[derive(Clone, Debug)]
pub struct Settings {
    pub group_min_session_timeout: Duration,
    pub group_max_session_timeout: Duration,
    pub group_initial_rebalance_delay: Duration,
    pub group_max_size: u32,
    pub offset_metadata_max_bytes: usize,
    pub offsets_retention: Duration,
    pub offsets_retention_check_interval: Duration,
    pub consumer: ConsumerSettings,
    pub streams: StreamsSettings,
}

/// The broker settings `group.consumer.*`.
#[derive(Clone, Debug)]
pub struct ConsumerSettings {
    pub session_timeout: Adjustable,
    pub heartbeat_interval: Adjustable,
    pub assignment_interval: Adjustable,
    pub max_size: u32,
    /// Never empty. The first is the default.
    pub assignors: Vec<Assignor>,
    pub migration: Migration,
}

/// The broker settings `group.streams.*`.
#[derive(Clone, Debug)]
pub struct StreamsSettings {
    pub session_timeout: Adjustable,
    pub heartbeat_interval: Adjustable,
    pub assignment_interval: Adjustable,
    pub initial_rebalance_delay: Duration,
    pub max_size: u32,
    pub standbys: u32,
    pub max_standbys: u32,
}

/// The same for one streams group, with its own `streams.*` settings.
pub(crate) struct StreamsTerms {
    pub session_timeout: Duration,
    pub heartbeat_interval: Duration,
    pub assignment_interval: Duration,
    pub initial_rebalance_delay: Duration,
    pub standbys: u32,
}

/// A time that a group's own settings may move within bounds.
#[derive(Clone, Copy, Debug)]
pub struct Adjustable {
    pub default: Duration,
    pub min: Duration,
    pub max: Duration,
}

/// Which way a group with members may change its protocol. With neither, the two kinds of member never mix.
#[derive(Clone, Copy, Debug)]
pub struct Migration {
    pub upgrade: bool,
    pub downgrade: bool,
}

impl Settings {
    pub(crate) fn member_limit(&self) -> u32 {
        self.group_max_size.min(MAX_MEMBERS)
    }
}

impl ConsumerSettings {
    pub(crate) fn member_limit(&self) -> u32 {
        self.max_size.min(MAX_MEMBERS)
    }
}

impl StreamsSettings {
    pub(crate) fn member_limit(&self) -> u32 {
        self.max_size.min(MAX_MEMBERS)
    }

    pub(crate) fn of(&self, group: &str, image: &Image) -> StreamsTerms {
        let own = |key| image.group_configs(group).and_then(|configs| configs.get(key));
        let delay = Adjustable { default: self.initial_rebalance_delay, min: Duration::ZERO, max: Duration::MAX };
        let standbys = own("streams.num.standby.replicas").and_then(|text| text.trim().parse().ok());
        StreamsTerms {
            session_timeout: self.session_timeout.given(own("streams.session.timeout.ms")),
            heartbeat_interval: self.heartbeat_interval.given(own("streams.heartbeat.interval.ms")),
            assignment_interval: self.assignment_interval.given(own("streams.assignment.interval.ms")),
            initial_rebalance_delay: delay.given(own("streams.initial.rebalance.delay.ms")),
            standbys: standbys.unwrap_or(self.standbys).min(self.max_standbys),
        }
    }
}

impl Adjustable {
    /// The bounds may have been narrowed since the group's value was accepted.
    pub(crate) fn given(self, milliseconds: Option<&String>) -> Duration {
        let own = milliseconds.and_then(|text| text.trim().parse().ok()).map(Duration::from_millis);
        own.map_or(self.default, |own| own.min(self.max).max(self.min))
    }
}
