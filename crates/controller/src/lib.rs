//! The controller and its quorum. This crate is internal to Klamm, and knows nothing of the logs of partitions.
//!
//! A [`Controller`] is one voter of the quorum. The quorum's leader is the active controller, which decides who is
//! alive, where replicas go and who leads them. A broker asks it through a [`ControllerLink`], and follows its
//! decisions through a [`MetadataFeed`].

mod active;
mod controller;
mod core;
mod describe_quorum;
mod error;
mod feed;
mod link;
mod pacing;
pub mod protocol;
mod publish;
mod quorum;
mod server;
mod view;

pub use controller::Controller;
pub use error::{ControllerError, LinkError};
pub use feed::MetadataFeed;
pub use link::ControllerLink;
pub use protocol::*;
pub use server::admission;
