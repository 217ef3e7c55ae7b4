//! Topologies in the test driver.

#[cfg(feature = "avro")]
mod avro;
mod dsl;
mod windows;
