//! `--memory`: holds outside clients back while the simulated disks are full, and says what has been forgotten.
//!
//! A process that nears its limit gives up most of the page's past first, and only then the room on its disks.

use std::sync::Arc;

use klamm_host::Latest;
use klamm_lab::internal::Shares;
use klamm_page::Desk;

use super::requests::Growth;
use super::terminal::Terminal;

/// What the page can still remember when memory is short.
const LEAST_FILM_BYTES: u64 = 4 << 20;

/// The requests that must wait: those that add this much or more.
pub type Bar = Arc<Latest<Option<Growth>>>;

pub struct Memory {
    limit_bytes: u64,
    shares: Shares,
    /// The disks' share, or less if other things have outgrown theirs.
    disk_limit_bytes: u64,
    /// For the past that the page can look back on: at first as much as for the audit's evidence.
    film_bytes: u64,
    /// The size of the process when either was last lowered.
    lowered_at_bytes: u64,
    bar: Bar,
    has_told_forgetting: bool,
}

impl Memory {
    pub fn new(memory_mib: u32, bar: Bar) -> Self {
        let (limit_bytes, shares) = (u64::from(memory_mib) << 20, Shares::of(memory_mib));
        let (disk_limit_bytes, film_bytes) = (shares.disk_bytes, shares.evidence_bytes);
        Self { limit_bytes, shares, disk_limit_bytes, film_bytes, lowered_at_bytes: 0, bar, has_told_forgetting: false }
    }

    pub fn film_bytes(&self) -> usize {
        self.film_bytes.try_into().unwrap_or(usize::MAX)
    }

    pub fn review(&mut self, desk: &mut Desk, terminal: &Terminal) {
        let (cluster, film_bytes) = (desk.session().cluster(), self.film_bytes);
        let (now, held) = (cluster.sim().now(), cluster.disk_bytes());
        let (was_full, bar) = (self.bar.get().is_some(), self.weigh(held, resident_bytes().unwrap_or(0)));
        if bar != self.bar.get() {
            self.bar.set(bar);
        }
        if bar.is_some() && !was_full {
            let (held, advice) = (held >> 20, "No record is dropped. Delete a topic, or start with a larger --memory");
            terminal.alert(now, format_args!("holds {held} MiB on its disks, so producers must wait. {advice}"));
        } else if bar.is_none() && was_full {
            terminal.note(now, "has room on its disks again");
        }
        if !self.has_told_forgetting && cluster.forgotten() > 0 {
            self.has_told_forgetting = true;
            let advice = "`klamm audit` counts what is forgotten; a larger --memory keeps more";
            terminal.alert(now, format_args!("forgets the oldest of the audit's evidence from here on. {advice}"));
        }
        if self.film_bytes < film_bytes {
            desk.limit_bytes(self.film_bytes());
            terminal.alert(now, "is near its --memory, so the page can look back only a short way from here on");
        }
    }

    fn weigh(&mut self, disk_bytes: u64, resident_bytes: u64) -> Option<Growth> {
        // Many partitions or connections can take what was meant for the disks. A process seldom shrinks, so only
        // growth counts, and the room that a deleted topic leaves is used again.
        if resident_bytes > self.limit_bytes / 8 * 7 && resident_bytes > self.lowered_at_bytes + self.limit_bytes / 64 {
            self.lowered_at_bytes = resident_bytes;
            if self.film_bytes > LEAST_FILM_BYTES {
                self.film_bytes = LEAST_FILM_BYTES;
            } else {
                self.disk_limit_bytes = disk_bytes.clamp(self.shares.disk_bytes / 8, self.disk_limit_bytes);
            }
        }
        match disk_bytes.checked_sub(self.disk_limit_bytes)? {
            excess if excess < self.shares.disk_bytes / 4 => Some(Growth::Records),
            _ => Some(Growth::Bookkeeping),
        }
    }
}

/// Known on Linux.
fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"))?;
    Some(kib.trim().parse::<u64>().ok()? << 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    fn with_464_mib_for_disks() -> Memory {
        Memory::new(1024, Bar::default())
    }

    #[test]
    fn records_wait_first_and_commits_only_once_those_too_have_filled_their_margin() {
        let mut memory = with_464_mib_for_disks();
        let bars = [463, 464, 579, 580, 100].map(|held| memory.weigh(held * MIB, 700 * MIB));
        assert_eq!(bars, [None, Some(Growth::Records), Some(Growth::Records), Some(Growth::Bookkeeping), None]);
    }

    #[test]
    fn process_near_its_limit_forgets_frames_then_stops_the_disks_and_reuses_what_is_deleted() {
        let mut memory = with_464_mib_for_disks();
        assert_eq!(memory.film_bytes, 116 * MIB);
        assert_eq!((memory.weigh(290 * MIB, 900 * MIB), memory.film_bytes), (None, LEAST_FILM_BYTES));
        let bars = [300, 100, 299, 300].map(|held| memory.weigh(held * MIB, 920 * MIB));
        assert_eq!(bars, [Some(Growth::Records), None, None, Some(Growth::Records)]);
    }
}
