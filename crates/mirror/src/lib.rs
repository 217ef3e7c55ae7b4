//! Copies topics between clusters, as MirrorMaker 2 does. This crate is internal to Klamm.
//!
//! The cores are `naming` (what is copied, and as what), `progress` (where copying goes on), `syncs` and `checkpoints`
//! (translation) and `copy` (which requests are due). `flow` is the shell around them.
//!
//! MirrorMaker 2's file says what is copied, and as what:
//!
//! ```
//! let file = b"
//!     clusters = east, west
//!     east.bootstrap.servers = east:9092
//!     west.bootstrap.servers = west:9092
//!     east->west.enabled = true
//! ";
//! let config = klamm_mirror::Config::parse("mm2.properties", file)?;
//! let flow = &config.flows()[0];
//!
//! assert!(flow.copies("orders"));
//! assert_eq!(flow.remote_name("orders"), "east.orders");
//! assert!(!flow.copies("west.orders"), "a copy never goes back to where it came from");
//! # Ok::<(), klamm_mirror::ConfigError>(())
//! ```

mod book;
mod checkpoints;
mod config;
mod copy;
mod failover;
mod flow;
mod formats;
mod mirror;
mod naming;
mod progress;
mod syncs;
#[cfg(test)]
mod tests;
mod troubles;

pub use config::{Config, ConfigError, Flow};
pub use failover::translated_offsets;
pub use mirror::Mirror;
pub use naming::is_own_topic;

/// Why something could not be done, as a sentence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl From<klamm_client::Error> for Error {
    fn from(error: klamm_client::Error) -> Self {
        Self(error.to_string())
    }
}
