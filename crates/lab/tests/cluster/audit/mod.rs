//! The audit on whole clusters. A client that a test drives itself plays an application from outside.

mod bad_mirrors;
mod copies;
mod failovers;
mod forgetting;
mod identity;
mod library;
mod losses;
mod outside_groups;
mod simulated_groups;
mod staging;
mod storms;
mod transactions;
