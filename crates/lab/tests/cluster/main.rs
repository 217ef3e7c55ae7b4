//! Tests of whole clusters in the simulator: the shipped controller, broker and client, in virtual time.

mod elections;
mod harness;
mod idempotence;
mod outages;
mod replication;
mod scenarios;
mod storm;
