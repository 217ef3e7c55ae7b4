//! The one door to the world: clock, randomness, tasks, network and disk.
//!
//! Code that reaches the world only through a [`Host`] runs unchanged on a real machine and in the simulator.
//! This crate is internal to Klamm, and knows nothing of Kafka but the names of its [`Flaw`]s.
//!
//! In the simulator, these waits take no real time, and the seed decides their lengths:
//!
//! ```
//! use std::time::Duration;
//!
//! use klamm_host::{Address, Host, Stream};
//!
//! async fn connect_patiently(host: &Host, address: &Address) -> Option<Stream> {
//!     for _ in 0..5 {
//!         if let Ok(Ok(stream)) = host.timeout(Duration::from_secs(1), host.connect(address)).await {
//!             return Some(stream);
//!         }
//!         host.sleep(Duration::from_millis(100 + host.random_below(100))).await;
//!     }
//!     None
//! }
//! ```

mod disk;
mod flaw;
mod host;
mod latest;
mod net;
mod outgoing;
#[cfg(feature = "real")]
pub mod real;
mod task;
mod time;
pub mod tls;

pub use disk::{Disk, Entry, File, FileHandle, FolderLock, Open, Space};
pub use flaw::{Flaw, Flaws};
pub use host::{Host, Machine, TimedOut};
pub use latest::Latest;
pub use net::{Acceptor, Address, InvalidAddress, Listener, Socket, Stream};
pub use outgoing::{Chunk, FileRange, Generation, Outgoing};
pub use task::Task;
pub use time::Instant;
