//! Which partition of an internal topic holds a group or a transactional id.

/// Java's `String.hashCode`, without its sign, modulo the count: where Apache Kafka keeps the same key.
///
/// # Panics
/// If `partitions` is not positive.
pub fn partition_for(key: &str, partitions: i32) -> i32 {
    assert!(partitions > 0, "a topic has at least one partition");
    let hash = key.encode_utf16().fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    hash.checked_abs().unwrap_or(0) % partitions
}
