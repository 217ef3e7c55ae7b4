//! One partition on disk: segments in Kafka's batch format, their indexes, recovery, retention and compaction.
//! This crate is internal to Klamm, and knows nothing of the network.
//!
//! The caller keeps each [`Log`] under a short lock. Appends and reads of the tail only touch the page cache.
//! Everything slower is handed out as a job ([`ColdRead`], [`Search`], [`Flush`], [`Cleanup`], [`Compaction`]) to be
//! run in [`Host::blocking`](klamm_host::Host::blocking) without that lock. `docs/storage.md` describes the files.
//!
//! A read holds the lock only to learn where the records are, or to get the job that finds them:
//!
//! ```
//! use klamm_host::Host;
//! use klamm_log::{Log, LogError, Read, Records};
//! use klamm_wire::Offset;
//! use parking_lot::Mutex;
//!
//! async fn fetch(host: &Host, log: &Mutex<Log>, from: Offset, below: Offset) -> Result<Records, LogError> {
//!     let read = log.lock().read(from, below, 1 << 20, true)?;
//!     match read {
//!         Read::Ready(records) => Ok(records),
//!         Read::Cold(job) => host.blocking(move || job.run()).await,
//!     }
//! }
//! ```

mod cache;
mod compaction;
mod error;
mod flush;
mod folder;
mod formats;
mod index;
mod log;
mod mark;
mod names;
mod open_files;
mod read;
mod recovery;
mod retention;
mod scan;
mod search;
mod segment;
mod snapshot;
mod store;
mod summary;
mod tail;
mod truncate;
mod walk;

pub use compaction::Compaction;
pub use error::LogError;
pub use flush::{Flush, Flushed};
pub use log::Log;
pub use read::{ColdRead, Read, Records};
pub use retention::Cleanup;
pub use search::{Found, Search};
pub use store::{HighWatermarks, LogStore};
