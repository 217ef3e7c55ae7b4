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
mod audit;
mod check;
mod cluster;
mod journal;
pub mod limits;
mod scenario;
mod settings;
mod topology;

pub use action::{
    Action, ClientKind, Comparison, Condition, Count, DEFAULT_TIMEOUT, Destination, DiskFault, Endpoint, ParseError,
    ProcessChange, Target, TopicPlan,
};
pub use audit::{Audit, LoggedRecord};
pub use check::{Promise, Violation};
pub use cluster::{Cluster, ConsumerPlan, Pending, ProducerPlan};
pub use journal::Happening;
pub use scenario::{Line, Report, Scenario, ScenarioError, Step, Told};
pub use topology::Topology;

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
