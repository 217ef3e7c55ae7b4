//! Controllers in the simulator, as a broker sees them.

mod disks;
mod failover;
mod feed;
mod formation;
mod harness;
