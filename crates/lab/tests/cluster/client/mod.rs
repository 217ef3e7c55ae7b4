//! The client, through its public interface.
//!
//! Tests that use a [`venue::Venue`] need no faults. With `KLAMM_TEST_BOOTSTRAP=host:port` they run against that
//! cluster instead of a simulated one.

mod admin;
mod consuming;
mod faults;
mod groups;
mod producing;
mod venue;
