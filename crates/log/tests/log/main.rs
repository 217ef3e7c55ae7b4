//! The log's promises, on the simulated disk and on a real one.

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
mod search;
mod upkeep;
