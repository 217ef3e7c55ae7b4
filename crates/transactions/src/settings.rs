//! What a shard is told, and the limits that it keeps.

use std::time::Duration;

/// The transactional ids in one shard.
pub const MAX_IDS: usize = 200_000;
/// The sum of their lengths.
pub const MAX_ID_BYTES: usize = 64 << 20;
/// One transaction's partitions as they are stored: four bytes each, and each topic's name once. Its records then
/// fit the default `max.message.bytes`, so a transaction that could grow can also end.
pub const MAX_PARTITION_BYTES: usize = 512 << 10;
/// The requests that wait for markers in one shard. Further ones get CONCURRENT_TRANSACTIONS at once.
pub const MAX_PARKED_REQUESTS: usize = 10_000;

#[derive(Clone, Debug)]
pub struct Settings {
    /// Overdue transactions are aborted at the multiples of this.
    pub abort_interval: Duration,
    pub id_expiration: Duration,
    /// Unused ids are forgotten at the multiples of this.
    pub expiry_interval: Duration,
    /// How long a request waits for the markers of its producer's previous transaction.
    pub marker_wait: Duration,
}
