//! Copies topics between clusters, as MirrorMaker 2 does. This crate is internal to Klamm.
//!
//! The cores are `naming` (what is copied, and as what), `progress` (where copying goes on), `syncs` and `checkpoints`
//! (translation) and `copy` (which requests are due). `flow` is the shell around them.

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
