//! The log's promises, on the simulated disk and on a real one.

mod compaction;
mod damage;
mod faults;
mod folders;
mod harness;
mod model;
mod power;
mod producers;
mod promise;
mod races;
mod reading;
mod restart;
mod search;
mod upkeep;
