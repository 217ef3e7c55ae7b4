//! A Kafka-compatible cluster inside your `cargo test`, with your own async code on simulated machines beside it.
//!
//! A [`Lab`] runs Klamm's real controller and broker in virtual time, on one thread and from one seed. Your code gets
//! an [`App`], and talks to the cluster through `klamm-client`. The test breaks things in the words of Klamm's
//! scenarios, and an [`AuditReport`] tells the fate of every record.
//!
//! ```
//! use std::time::Duration;
//!
//! use klamm_client::{Error, Record};
//! use klamm_lab::{App, Lab};
//!
//! async fn shop(app: App) -> Result<(), Error> {
//!     let producer = app.producer().set("acks", "all").build()?;
//!     for order in 0..50 {
//!         producer.send(Record::new("orders").value(&format!("order {order}"))).await?.await?;
//!         app.host().sleep(Duration::from_millis(100)).await;
//!     }
//!     Ok(())
//! }
//!
//! // In a #[test]. A failure prints the story of the run, and names its seed.
//! Lab::builder().brokers(3).for_seeds(0..5, |lab| {
//!     lab.act("create topic orders");
//!     lab.spawn("shop", shop);
//!     lab.act("wait 2s");
//!     lab.act("isolate leader orders-0");
//!     lab.join("shop");
//!
//!     let audit = lab.audit();
//!     audit.require("no-loss,no-duplicates,in-order");
//!     assert_eq!(audit.acknowledged(), 50);
//! });
//! ```
//!
//! `docs/library.md` in Klamm's repository is the manual.

mod action;
mod assess;
mod audit;
mod check;
mod cluster;
mod error;
mod explore;
mod history;
mod journal;
mod library;
mod limits;
mod live;
mod registry;
mod scenario;
mod settings;
mod topology;
mod wiretap;
mod workload;

use internal::*;
pub use library::{App, AuditReport, Error, Lab, LabBuilder};

/// Compiles and runs the manual's example.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Manual;

/// What the `klamm` command and Klamm's own tests use. Any release may change it.
#[doc(hidden)]
pub mod internal {
    pub use crate::action::*;
    pub use crate::assess::*;
    pub use crate::audit::*;
    pub use crate::check::*;
    pub use crate::cluster::*;
    pub use crate::error::LabError;
    pub use crate::explore::*;
    pub use crate::journal::Happening;
    pub use crate::live::*;
    pub use crate::registry::*;
    pub use crate::scenario::*;
    pub use crate::topology::*;
    pub use crate::wiretap::*;
    pub use crate::workload::*;

    pub mod limits {
        pub use crate::limits::*;
    }
}
