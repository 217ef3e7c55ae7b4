//! Simulated Kafka-compatible clusters: scenarios, faults and an audit of every record.
//!
//! A [`Cluster`] runs the shipped controller, broker and client on the simulator, and carries out [`Action`]s. The
//! same build, seed and actions give the same trace. A [`Scenario`] is a cluster and its actions in a file.
//!
//! ```
//! use klamm_lab::{Cluster, Topology};
//!
//! let mut cluster = Cluster::start(Topology::default(), 1)?;
//! for action in [
//!     "wait until settled",
//!     "create topic orders replicas=1,2,3",
//!     "send 10 records to orders",
//!     "kill leader orders-0",
//!     "wait until isr orders-0 is 2,3",
//! ] {
//!     cluster.perform(&action.parse()?)?;
//! }
//! let audit = cluster.audit();
//! assert_eq!((audit.acknowledged, audit.lost), (10, 0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod action;
mod assess;
mod audit;
mod check;
mod cluster;
mod explore;
mod history;
mod journal;
pub mod limits;
mod live;
mod scenario;
mod settings;
mod topology;
mod workload;

pub use action::*;
pub use assess::*;
pub use audit::*;
pub use check::*;
pub use cluster::*;
pub use explore::*;
pub use journal::Happening;
pub use live::*;
pub use scenario::*;
pub use topology::*;
pub use workload::*;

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
