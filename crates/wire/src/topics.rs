//! Which names a topic may have, and the names that the cluster keeps for itself.

/// Holds the groups and their committed offsets.
pub const CONSUMER_OFFSETS: &str = "__consumer_offsets";
/// Holds the state of transactions.
pub const TRANSACTION_STATE: &str = "__transaction_state";
/// Names the metadata log, which is no topic; no topic may take the name.
pub const CLUSTER_METADATA: &str = "__cluster_metadata";

/// Leaves room for a dash and a partition index in a file name of 255 bytes.
pub const MAX_NAME_LENGTH: usize = 249;

/// Why a name is refused with INVALID_TOPIC_EXCEPTION, in Kafka's words.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("Topic name is invalid: {0}")]
pub struct InvalidName(String);

/// Whether only coordinators may write to this topic.
pub fn is_internal(name: &str) -> bool {
    matches!(name, CONSUMER_OFFSETS | TRANSACTION_STATE)
}

/// A name that passes is safe in a path.
pub fn validate_name(name: &str) -> Result<(), InvalidName> {
    let reason = if name.is_empty() {
        "the empty string is not allowed".to_owned()
    } else if matches!(name, "." | "..") {
        format!("'{name}' is not allowed")
    } else if name.chars().count() > MAX_NAME_LENGTH {
        // The message must itself fit in a protocol string, which the longest names would fill.
        let shown: String = name.chars().take(2 * MAX_NAME_LENGTH).collect();
        format!("the length of '{}' is longer than the max allowed length {MAX_NAME_LENGTH}", shown.escape_debug())
    } else if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte)) {
        let shown = name.escape_debug();
        format!("'{shown}' contains one or more characters other than ASCII alphanumerics, '.', '_' and '-'")
    } else {
        return Ok(());
    };
    Err(InvalidName(reason))
}

/// Kafka's metrics do not tell `.` from `_`, so it refuses a topic whose name differs from another only in those.
pub fn names_collide(one: &str, other: &str) -> bool {
    let unify = |byte| if byte == b'.' { b'_' } else { byte };
    one.bytes().map(unify).eq(other.bytes().map(unify))
}
