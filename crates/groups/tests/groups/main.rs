//! The group coordinator's core, driven by hand: no sockets, and a clock that moves only when told.

mod any_order;
mod driver;
mod failover;
mod formats;
mod limits;
mod offsets;
mod rebalances;
mod static_members;
