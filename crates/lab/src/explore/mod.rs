//! The search for failures: a scenario of random faults for each seed, and a way to shrink one that goes wrong.
//!
//! Whatever is made up here is a scenario file, and is played as one. Threads are the caller's business.

mod branches;
mod calm;
mod cast;
mod dice;
mod edits;
mod moves;
mod plot;
mod shrink;
mod site;
mod stage;
mod storm;
#[cfg(test)]
mod tests;
mod words;

pub use branches::{Branches, Reach};
pub use plot::{Find, Plot, Symptom, Trial};
pub use shrink::{InTurn, Runner, SHRINK_RUNS, Shrunk};
