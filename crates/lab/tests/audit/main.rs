//! The audit on whole clusters. A client that a test drives itself plays an application from outside.

mod forgetting;
#[path = "../cluster/harness.rs"]
#[allow(dead_code)]
mod harness;
mod identity;
mod library;
mod losses;
mod outside_groups;
mod simulated_groups;
mod staging;
mod storms;
mod transactions;
