//! A Schema Registry, and its client. This crate is internal to Klamm.
