//! The simulated half of the live lab, and its recordings.
//!
//! A [`Session`] is a cluster that the world outside reaches only through [`Input`]s, each applied between two steps
//! of the executor. A [`Recorder`] writes them down with their [`Stamp`]s, and a [`Replay`] applies them again at the
//! same steps, which gives the same trace. Real ports, clocks, files and terminals belong to whoever owns the session.

mod input;
mod recording;
mod relay;
mod replay;
mod session;
mod setup;
mod shares;
mod start;

pub use input::{Doing, Input, Output, Stamp};
pub use recording::{Recorder, RecordingError, RecordingHeader, build_identity, is_recording};
pub use relay::{ANONYMOUS_CLIENT, CHUNKS_ON_THEIR_WAY};
pub use replay::{Replay, ReplayEnd};
pub use session::Session;
pub use setup::{Setup, Stage};
pub use shares::Shares;
