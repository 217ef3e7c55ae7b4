#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod checking;
#[path = "../commands/running.rs"]
#[allow(dead_code)]
mod running;
