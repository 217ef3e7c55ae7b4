//! Topologies in the test driver.

mod dsl;
mod windows;
