//! The simulated applications, and the words for them, on whole clusters.

#[path = "../cluster/harness.rs"]
#[allow(dead_code)]
mod harness;

mod groups;
mod processors;
mod producers;
mod readers;
mod transactions;
mod words;
