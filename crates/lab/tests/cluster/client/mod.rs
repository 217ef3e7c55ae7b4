//! The client, through its public interface.
//!
//! Tests that use a [`venue::Venue`] need no faults. With `KLAMM_TEST_BOOTSTRAP=host:port` they run against that
//! cluster instead of a simulated one, as `cargo xtask client` has them do.

mod admin;
mod altering;
mod consuming;
mod faults;
mod groups;
mod producing;
mod rebalances;
mod transactions;
mod venue;
