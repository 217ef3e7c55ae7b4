//! The commands, run as a user runs them: the real binary, on real ports and disks.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod check;
mod clients;
mod explore;
mod fixtures;
mod lab;
mod processes;
mod run;
mod running;
mod serve;

use running::{Running, finish, klamm};
