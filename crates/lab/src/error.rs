//! The error of everything that is asked of a cluster.

/// Why a cluster did not do what was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LabError {
    /// The request is wrong, such as a broker that does not exist.
    #[error("{0}")]
    Invalid(String),
    /// The request is sound, and the cluster's state kept it from succeeding, such as a wait that timed out.
    #[error("{0}")]
    Failed(String),
}
