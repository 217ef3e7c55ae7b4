//! Connections that carry requests and replies. This crate is internal to Klamm, and does not know what they mean.
//!
//! [`serve`] is the answering side and [`Connection`] the asking side. Both pipeline, and both keep a connection's
//! replies in the order of its requests.
//!
//! Two calls share a connection, and the second does not wait for the first one's reply:
//!
//! ```
//! use std::time::Duration;
//!
//! use klamm_host::{Address, Host};
//! use klamm_rpc::{Connection, RpcError};
//! use klamm_wire::messages::{ListGroupsRequest, MetadataRequest};
//!
//! async fn survey(host: &Host, broker: &Address, timeout: Duration) -> Result<(), RpcError> {
//!     let connection = Connection::open(host, broker, "survey", timeout).await?;
//!     let metadata = connection.call(&MetadataRequest::default(), timeout);
//!     let groups = connection.call(&ListGroupsRequest::default(), timeout);
//!     println!("{} brokers, {} groups", metadata.await?.brokers.len(), groups.await?.groups.len());
//!     Ok(())
//! }
//! ```

mod budget;
mod connection;
mod error;
mod exchange;
mod frames;
mod gate;
mod incoming;
mod internal;
mod login;
mod peer;
mod pipeline;
mod server;
mod service;
mod versions;

pub use budget::{DEFAULT_BUFFERED_BYTES, FREE_BYTES};
pub use connection::Connection;
pub use error::{Refusal, RpcError};
pub use exchange::MAX_OVERLAPPING_REQUESTS;
pub use gate::{Admission, Gate, LOGIN_APIS, LOGIN_TIME};
pub use incoming::{Incoming, Responder};
pub use internal::Internal;
pub use peer::Peer;
pub use server::{Limits, serve, serve_resizable};
pub use service::{Reply, Service};
pub use versions::answer_api_versions;
