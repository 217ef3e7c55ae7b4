//! Real processes of Klamm and of Apache Kafka, and the outside programs that talk to them.
//!
//! The chores and the binary's own tests share this. Every process that it starts ends with its owner.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

pub mod cluster;
pub mod install;
pub mod load;
pub mod port;
pub mod process;
pub mod program;
pub mod secured;
pub mod watch;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

/// The root of the repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the repository")
}

/// Calls `probe` until it finds something or fails. `what` completes "waited for".
pub fn wait_for<T>(what: &str, patience: Duration, mut probe: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(found) = probe()? {
            return Ok(found);
        }
        if start.elapsed() > patience {
            bail!("waited {} s for {what}", patience.as_secs());
        }
        // Quick at first, so that a short wait is measured well.
        std::thread::sleep((start.elapsed() / 50).clamp(Duration::from_millis(1), Duration::from_millis(100)));
    }
}
