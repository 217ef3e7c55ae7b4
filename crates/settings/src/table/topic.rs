//! The settings of a topic.

use std::time::Duration;

use crate::setting::{UNLIMITED, boolean, double, int, list, long, string};
use crate::{CleanupPolicy, Compression, ThrottledReplicas, TimestampType};

settings! {
    /// A topic's own settings, over its node's defaults. `segment_bytes` already heeds `internal.segment.bytes`.
    pub struct TopicSettings {
        /// How small the ISR may be while acks=all writes are taken and records become visible.
        min_insync_replicas: usize =
            int("min.insync.replicas").default("1").at_least(1).inherits(&["min.insync.replicas"]);
        /// Whether a replica that may lack records can lead when no other can.
        unclean_leader_election_enable: bool =
            boolean("unclean.leader.election.enable").default("false").inherits(&["unclean.leader.election.enable"]);
        /// The replicas that keep to `leader.replication.throttled.rate` as leaders: `partition:broker` pairs, or `*`.
        leader_replication_throttled_replicas: ThrottledReplicas =
            list("leader.replication.throttled.replicas").default("").of_replicas();
        /// The replicas that keep to `follower.replication.throttled.rate` as followers.
        follower_replication_throttled_replicas: ThrottledReplicas =
            list("follower.replication.throttled.replicas").default("").of_replicas();
        /// The largest record batch, after compression.
        max_message_bytes: usize =
            int("max.message.bytes").default("1048588").at_least(0).inherits(&["message.max.bytes"]);
        /// The codec that batches are stored in; `producer` keeps what was sent.
        compression_type: Option<Compression> = string("compression.type")
            .default("producer")
            .one_of(&["uncompressed", "zstd", "lz4", "snappy", "gzip", "producer"])
            .inherits(&["compression.type"]);
        /// Whether a record's time is the producer's or the broker's.
        message_timestamp_type: TimestampType = string("message.timestamp.type")
            .default("CreateTime")
            .one_of(&["CreateTime", "LogAppendTime"])
            .inherits(&["log.message.timestamp.type"]);
        /// How far in the past a producer's timestamp may lie.
        message_timestamp_before_max: Option<Duration> = long("message.timestamp.before.max.ms")
            .default(UNLIMITED)
            .at_least(0)
            .inherits(&["log.message.timestamp.before.max.ms"]);
        /// How far in the future a producer's timestamp may lie.
        message_timestamp_after_max: Option<Duration> = long("message.timestamp.after.max.ms")
            .default("3600000")
            .at_least(0)
            .inherits(&["log.message.timestamp.after.max.ms"]);

        /// The size at which a new segment starts.
        segment_bytes: u64 =
            int("segment.bytes").default("1073741824").at_least(1048576).inherits(&["log.segment.bytes"]);
        /// Replaces `segment.bytes`, and may be tiny. For tests.
        internal_segment_bytes: Option<u64> =
            int("internal.segment.bytes").at_least(1).inherits(&["internal.log.segment.bytes"]).internal();
        /// The age at which a new segment starts.
        segment: Duration =
            long("segment.ms").default("604800000").at_least(1).inherits(&["log.roll.ms", "log.roll.hours"]);
        /// The most that is taken off that age at random, so that partitions roll apart.
        segment_jitter: Duration = long("segment.jitter.ms")
            .default("0")
            .at_least(0)
            .inherits(&["log.roll.jitter.ms", "log.roll.jitter.hours"]);
        /// How many records may be unsynced. At 1, each write is synced before its reply.
        flush_messages: Option<u64> =
            long("flush.messages").default(UNLIMITED).at_least(1).inherits(&["log.flush.interval.messages"]);
        /// How long a record may stay unsynced.
        flush: Option<Duration> = long("flush.ms")
            .default(UNLIMITED)
            .at_least(0)
            .inherits(&["log.flush.interval.ms", "log.flush.scheduler.interval.ms"]);

        /// With `delete`, retention applies. With `compact`, records need keys, and only the last of each is kept.
        cleanup_policy: CleanupPolicy =
            list("cleanup.policy").default("delete").one_of(&["compact", "delete"]).inherits(&["log.cleanup.policy"]);
        /// How long records are kept; -1 for ever.
        retention: Option<Duration> = long("retention.ms")
            .default("604800000")
            .at_least(-1)
            .inherits(&["log.retention.ms", "log.retention.minutes", "log.retention.hours"]);
        /// How much of each partition is kept; -1 for all.
        retention_bytes: Option<u64> = long("retention.bytes").default("-1").inherits(&["log.retention.bytes"]);
        /// How long compaction keeps a tombstone.
        delete_retention: Duration = long("delete.retention.ms")
            .default("86400000")
            .at_least(0)
            .inherits(&["log.cleaner.delete.retention.ms"]);
        /// How long a record is safe from compaction.
        min_compaction_lag: Duration = long("min.compaction.lag.ms")
            .default("0")
            .at_least(0)
            .inherits(&["log.cleaner.min.compaction.lag.ms"]);
        /// How long a record may wait for compaction.
        max_compaction_lag: Option<Duration> = long("max.compaction.lag.ms")
            .default(UNLIMITED)
            .at_least(1)
            .inherits(&["log.cleaner.max.compaction.lag.ms"]);
        /// The uncompacted share of a log at which compaction starts.
        min_cleanable_dirty_ratio: f64 = double("min.cleanable.dirty.ratio")
            .default("0.5")
            .between(0, 1)
            .inherits(&["log.cleaner.min.cleanable.ratio"]);
    }
}
