//! Tests of `klamm explore`.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod explore;
#[path = "../commands/running.rs"]
#[allow(dead_code)]
mod running;
