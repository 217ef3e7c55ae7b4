//! The lab's side of the page. This crate is internal to Klamm.
//!
//! A [`Desk`] holds one run and those who look at it. It has no clock, socket or thread: its owner gives it requests
//! and real time, and carries its notifications away. So a server and a WebAssembly worker can own one alike.
//!
//! The run is filmed as it goes. Each frame is a [`Shot`](shot::Shot) of the cluster, from which [`scene`] draws the
//! picture, [`records`] notes the logs, [`story`] the events and [`charts`] the metrics; [`traffic`] watches the
//! network in between. All of that only looks, and leaves the trace as it is.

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

pub use desk::{Desk, HeldAction, LiveOptions, ViewerId};
