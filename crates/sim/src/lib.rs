//! A simulated world of machines, driven by one seed: virtual time, a faulty network and faulty disks.
//!
//! The same build, seed and calls give the same trace, in any process. Nothing here touches the real world.
//! This crate is internal to Klamm, and knows nothing of Kafka.
//!
//! ```text
//! let sim = Sim::new(seed);
//! let machine = sim.machine("broker-1");
//! let host = machine.boot();
//! host.spawn(serve(host.clone())).detach();
//! sim.run_for(Duration::from_secs(5));
//! machine.power_off();
//! ```

mod agenda;
mod dice;
mod disk;
mod machine;
mod net;
mod process;
mod sim;
mod world;

pub use disk::{Failing, FileImage, Mishaps, SimDisk};
pub use machine::SimMachine;
pub use net::{
    Conditions, ConnectionId, Frame, Gate, Link, Network, Obstacle, Opening, Passage, Side, Traffic, Transit,
};
pub use sim::Sim;
