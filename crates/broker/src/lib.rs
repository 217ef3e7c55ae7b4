//! The broker, and the [`Node`] that runs it beside or without a controller. This crate is internal to Klamm.
//!
//! It is a shell: what could lose or duplicate a record is decided in `klamm-replica`, `klamm-groups` and
//! `klamm-controller`. It reaches the world only through a `Host`, and does not know whether that is simulated.
//!
//! A node's whole life:
//!
//! ```
//! use klamm_broker::{Node, NodeError};
//! use klamm_events::Reporter;
//! use klamm_host::Host;
//! use klamm_settings::NodeSettings;
//!
//! async fn serve_until(host: &Host, settings: NodeSettings, shutdown: impl Future) -> Result<(), NodeError> {
//!     let node = Node::start(host.clone(), settings, Reporter::default()).await?;
//!     node.ready().await;
//!     println!("answering clients at {:?}", node.addresses());
//!     shutdown.await;
//!     node.stop().await // Hands leaderships over, and syncs every log.
//! }
//! ```

mod api;
mod auto_create;
mod broker;
mod cleaner;
mod coordinator;
mod error;
mod fetch;
mod folder;
mod housekeeping;
mod life;
mod membership;
mod monitor;
mod node;
mod partition;
mod producer_ids;
mod quotas;
mod reconcile;
mod replication;
mod snapshot;
mod transactions;

pub use error::NodeError;
pub use monitor::{Monitor, PartitionTraffic, REQUEST_TIME_BOUNDS, RequestTimes, Traffic};
pub use node::Node;
