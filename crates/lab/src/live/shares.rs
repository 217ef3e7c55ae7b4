//! How a live lab divides its memory among the things that grow while it runs.

/// The code, the nodes at rest and the threads.
const BASE_MIB: u32 = 96;
const CONNECTIONS_PER_MIB: u32 = 2;
const MOST_CONNECTIONS: u32 = 4096;

/// The most of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shares {
    /// On all the simulated disks together.
    pub disk_bytes: u64,
    /// For what the audit has seen, the history of simulated clients, and the events.
    pub evidence_bytes: u64,
    /// What the simulated producers send in all. Nothing makes them wait, as outside ones must.
    pub simulated_records: u64,
    pub simulated_bytes: u64,
    pub connections: usize,
}

impl Shares {
    pub const DEFAULT_MIB: u32 = 2048;
    pub const LEAST_MIB: u32 = 128;

    /// Beyond the base, a half goes to the disks and an eighth to the evidence. The rest is for bytes on their way,
    /// and for the work of an audit.
    pub fn of(memory_mib: u32) -> Self {
        let memory_mib = memory_mib.max(Self::LEAST_MIB);
        let spare_bytes = u64::from(memory_mib - BASE_MIB) << 20;
        Self {
            disk_bytes: spare_bytes / 2,
            evidence_bytes: spare_bytes / 8,
            // With three replicas and a batch for each record, these two fill about half of the disks' share.
            simulated_records: spare_bytes / 2048,
            simulated_bytes: spare_bytes / 16,
            connections: memory_mib.saturating_mul(CONNECTIONS_PER_MIB).min(MOST_CONNECTIONS) as usize,
        }
    }
}
