//! The group coordinator's core, driven by hand: no sockets, and a clock that moves only when told.

mod any_order;
mod assignors;
mod consumer_any_order;
mod consumer_driver;
mod consumer_protocol;
mod driver;
mod failover;
mod formats;
mod limits;
mod migration;
mod offsets;
mod rebalances;
mod removal;
mod static_members;
mod streams_any_order;
mod streams_driver;
mod streams_protocol;
mod streams_topologies;
mod transactions;
