//! The lab's side of the page. This crate is internal to Klamm.
//!
//! A [`Desk`] holds one run and those who look at it. It has no clock, socket or thread: its owner gives it requests
//! and real time, and carries its notifications away. So a server and a WebAssembly worker can own one alike.
//!
//! The run is filmed as it goes. Each frame is a [`Shot`](shot::Shot) of the cluster, from which [`scene`] draws the
//! picture, [`records`] notes the logs, [`story`] the events and [`charts`] the metrics; [`traffic`] watches the
//! network in between. All of that only looks, and leaves the trace as it is.
//!
//! The owner passes requests and time in, and takes notifications out:
//!
//! ```
//! use std::time::Duration;
//!
//! use klamm_page::protocol::{Command, Notification, Opening, Request};
//! use klamm_page::{Desk, PRIVATE_FILM_BYTES};
//!
//! let (topology, seed, viewer) = ("standard".into(), "1".into(), 0);
//! let opening = Opening::Free { topology, brokers: None, seed, fast_failover: true, settings: vec![] };
//! let mut desk = Desk::open(&opening, PRIVATE_FILM_BYTES)?;
//! desk.join(viewer);
//! desk.receive(viewer, Request { id: 1, command: Command::Pause });
//! desk.tick(Duration::from_millis(16));
//!
//! let notifications = desk.take_notifications();
//! assert!(notifications.iter().any(|(_, it)| matches!(it, Notification::Answered { id: 1, .. })));
//! # Ok::<(), String>(())
//! ```

mod charts;
mod desk;
mod inspection;
pub mod protocol;
mod records;
mod scene;
mod sharing;
mod shot;
mod story;
mod traffic;
mod words;

pub use desk::{Desk, HeldAction, LiveOptions, PRIVATE_FILM_BYTES, ViewerId};
pub use sharing::{Script, seal};
