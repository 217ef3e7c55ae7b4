//! What each fault and each administrator's action does to a running cluster.

#[path = "../cluster/harness.rs"]
#[allow(dead_code)]
mod harness;

mod changes;
mod machines;
mod references;
mod rules;
