//! What each fault and each administrator's action does to a running cluster.

mod changes;
mod machines;
mod references;
mod rules;
