//! Streams and the Schema Registry, on whole clusters in the simulator.

mod registry;
mod runtime;
