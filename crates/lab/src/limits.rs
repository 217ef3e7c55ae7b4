//! The bounds of a lab, in one place. docs/scenarios.md lists them for users.

use std::time::Duration;

pub const BROKERS: u32 = 50;
pub const CONTROLLERS: u32 = 9;
/// The partitions of one topic, and of all that one scenario creates.
pub const PARTITIONS: i32 = 10_000;
/// The producers and consumers of one scenario, together.
pub const CLIENTS: usize = 100;
pub const RECORDS_PER_SEND: u32 = 100_000;
pub const RECORDS_PER_SECOND: u32 = 10_000;
/// All that the simulated producers of one cluster send.
pub const RECORDS: u64 = 2_000_000;
pub const ACTION_BYTES: usize = 4096;
pub const SCENARIO_BYTES: usize = 1 << 20;
/// What all the simulated disks of a scenario hold together. They are in memory.
pub const DISK_BYTES: u64 = 2 << 30;
/// One wait, and one whole scenario.
pub const SIMULATED_TIME: Duration = Duration::from_secs(24 * 60 * 60);
/// The events that a cluster keeps; older ones are forgotten.
pub const EVENTS: usize = 200_000;
/// The sendings of a record, retries included, whose fate the audit follows. It counts later ones as forgotten.
pub const AUDITED_RECORDS: u64 = 4_000_000;
