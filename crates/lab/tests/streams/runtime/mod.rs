//! The runtime of Streams, with small topologies of its own.

mod damage;
mod guarantees;
mod poison;
mod queries;
mod rig;
mod state;
mod tasks;
mod topics;
