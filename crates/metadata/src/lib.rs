//! The cluster's [`Record`]s, and the [`Image`] that they add up to. This crate is internal to Klamm, and does no I/O.
//!
//! The active controller decides on records, the quorum commits them in [`Batch`]es, and every controller and broker
//! applies the same batches in the same order.
//!
//! Applying a record changes the image, and notes what changed:
//!
//! ```
//! use klamm_metadata::{Changes, Image, Record};
//! use klamm_wire::TopicId;
//!
//! let (mut image, mut changes) = (Image::default(), Changes::default());
//! let before = image.clone();
//! image.apply(&Record::Topic { id: TopicId(7), name: "orders".into() }, &mut changes)?;
//!
//! assert_eq!(image.topic("orders").map(|topic| topic.id), Some(TopicId(7)));
//! assert!(changes.topics.contains(&TopicId(7)));
//! assert!(before.topic("orders").is_none(), "whoever holds an older image still sees that one");
//! # Ok::<(), klamm_metadata::InvalidRecord>(())
//! ```

mod access;
mod acls;
mod broker;
mod changes;
mod features;
mod image;
mod quotas;
mod record;
mod topic;

pub use access::{Access, Identity};
pub use acls::Acls;
pub use broker::{Broker, Incarnation};
pub use changes::Changes;
pub use features::FEATURES;
pub use image::{Image, InvalidRecord};
pub use quotas::{Allowance, Quotas};
pub use record::{Batch, ConfigOwner, Record};
pub use topic::{Partition, Topic};
