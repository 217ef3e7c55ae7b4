//! The controller and its quorum. This crate is internal to Klamm, and knows nothing of the logs of partitions.
//!
//! A [`Controller`] is one voter of the quorum. The quorum's leader is the active controller, which decides who is
//! alive, where replicas go and who leads them. A broker asks it through a [`ControllerLink`], and follows its
//! decisions through a [`MetadataFeed`].
//!
//! A broker follows the active controller, whichever voter that is:
//!
//! ```
//! use klamm_controller::{ControllerLink, LinkError, MetadataFeed};
//! use klamm_host::Host;
//! use klamm_settings::NodeSettings;
//!
//! async fn follow(host: &Host, settings: &NodeSettings) -> Result<(), LinkError> {
//!     let mut feed = MetadataFeed::new(ControllerLink::new(host.clone(), settings, None));
//!     loop {
//!         let (image, changes) = feed.next().await?;
//!         for (topic, index) in changes.partitions {
//!             let leader = image.partition(topic, index).and_then(|partition| partition.leader);
//!             println!("partition {index} of {topic} is led by {leader:?}");
//!         }
//!     }
//! }
//! ```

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
