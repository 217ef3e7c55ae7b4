//! The inputs, and the output that they have to give. Each record is a pure function of its number.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

pub const APPLICATION: &str = "bench";
/// Both sides read a plain store's changelog alike, so one that is written for them needs no first run.
pub const CHANGELOG: &str = "bench-rows-changelog";

/// For the workloads that show memory: the stores' share, and the uncommitted changes.
pub const SMALL_MEMORY: [(&str, u64); 2] =
    [("store.memory.max.bytes", 8 << 20), ("statestore.cache.max.bytes", 2 << 20)];
pub const SMALL_MEMORY_BYTES: u64 = SMALL_MEMORY[0].1 + SMALL_MEMORY[1].1;

const MINUTE_MS: u64 = 60_000;
const KEY_BYTES: usize = 16;
/// As long as a UUID, so that a large state takes fewer records.
const LONG_KEY_BYTES: usize = 36;
const VALUE_BYTES: usize = 100;
const COUNTED_KEYS: u64 = 50_000;
/// A join's right record comes so long after its partner.
const PARTNER_DELAY_MS: u64 = 500;
const LOOK_UPS: u64 = 2_000;
/// In the workloads that show memory, so many last records come two hours late and make all the others expire.
const STRAGGLERS: u64 = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Topology {
    Stateless,
    Count,
    Join,
    LookUp,
}

#[derive(Clone, Copy)]
pub struct Workload {
    pub name: &'static str,
    pub topology: Topology,
    /// In each input of a join, and in the changelog of a restore.
    pub size: u64,
    /// Whether its live state is ten times [`SMALL_MEMORY_BYTES`]. Only Klamm runs it.
    pub is_large: bool,
    window_ms: u64,
    grace_ms: u64,
    /// The event time that its records are spread over.
    span_ms: u64,
}

/// Enough for three times the ten minutes that they are kept. A row's bytes are those of its key, time and value.
const fn large(row_bytes: usize) -> u64 {
    3 * (10 * SMALL_MEMORY_BYTES).div_ceil(row_bytes as u64) + STRAGGLERS
}

pub const WORKLOADS: [Workload; 6] = {
    use Topology::{Count, Join, LookUp, Stateless};
    const fn new(name: &'static str, topology: Topology, size: u64, [window_s, grace_s, span_s]: [u64; 3]) -> Workload {
        let (window_ms, grace_ms, span_ms) = (1000 * window_s, 1000 * grace_s, 1000 * span_s);
        Workload { name, topology, size, is_large: false, window_ms, grace_ms, span_ms }
    }
    [
        new("stateless", Stateless, 3_000_000, [0, 0, 300]),
        new("count", Count, 1_500_000, [60, 10, 300]),
        new("join", Join, 300_000, [10, 10, 300]),
        new("restore", LookUp, 2_000_000, [0, 0, 300]),
        Workload { is_large: true, ..new("large-count", Count, large(LONG_KEY_BYTES + 16), [60, 540, 1800]) },
        Workload {
            is_large: true,
            ..new("large-join", Join, large(2 * (LONG_KEY_BYTES + 8 + VALUE_BYTES)), [240, 120, 1800])
        },
    ]
};

pub struct Input {
    pub topic: &'static str,
    pub key: Vec<u8>,
    pub value: Vec<u8>,
    pub time_ms: u64,
}

impl Workload {
    /// What an app is told before its settings.
    pub fn order(&self) -> String {
        let (topology, records) = match self.topology {
            Topology::Stateless => ("stateless", self.size),
            Topology::Count => ("count", self.size),
            Topology::Join => ("join", 2 * self.size),
            Topology::LookUp => ("look-up", self.looked_up().count() as u64),
        };
        format!("{topology} {} {} {records}", self.window_ms, self.grace_ms)
    }

    /// The records that a rate counts.
    pub fn records(&self) -> u64 {
        if self.topology == Topology::Join { 2 * self.size } else { self.size }
    }

    /// The start of event time: whole minutes, and long enough ago that no record is from the future.
    pub fn origin_ms(now_ms: u64) -> u64 {
        (now_ms / MINUTE_MS - 180) * MINUTE_MS
    }

    pub fn inputs(self, origin_ms: u64) -> Box<dyn Iterator<Item = Input>> {
        let input = move |topic, number, value, delay_ms| Input {
            topic,
            key: self.key(number),
            value,
            time_ms: origin_ms + self.time_ms(number) + delay_ms,
        };
        let (numbers, left) = (0..self.size, move |number| input("left", number, value(number), 0));
        match self.topology {
            Topology::Stateless | Topology::Count => Box::new(numbers.map(left)),
            Topology::Join => {
                Box::new(numbers.flat_map(move |it| [left(it), input("right", it, value(!it), PARTNER_DELAY_MS)]))
            }
            Topology::LookUp => {
                Box::new(numbers.map(move |it| input(CHANGELOG, it, value(!it), 0)).chain(self.looked_up().map(left)))
            }
        }
    }

    pub fn expected(&self, origin_ms: u64) -> Digest {
        let mut output = Output::new(self);
        match self.topology {
            Topology::Stateless => (0..self.size)
                .map(|number| (number, value(number)))
                .filter(|(_, value)| value[0] != b'a')
                .for_each(|(number, value)| output.add(&self.key(number), &value.to_ascii_uppercase())),
            Topology::Count => {
                let mut counts = HashMap::<u64, i64>::new();
                for number in 0..self.size {
                    let start = (origin_ms + self.time_ms(number)) / self.window_ms * self.window_ms;
                    let key = [&self.key(number)[..], &start.to_be_bytes()].concat();
                    let count = counts.entry(hash(&key, &[])).and_modify(|count| *count += 1).or_insert(1);
                    output.add(&key, &count.to_be_bytes());
                }
            }
            Topology::Join => {
                (0..self.size).for_each(|it| output.add(&self.key(it), &[value(it), value(!it)].concat()))
            }
            Topology::LookUp => self.looked_up().for_each(|number| output.add(&self.key(number), &value(!number))),
        }
        output.digest()
    }

    /// They include the last row, so that a restore that stops early shows.
    fn looked_up(&self) -> impl Iterator<Item = u64> + use<> {
        (0..self.size).rev().step_by(self.size.div_ceil(LOOK_UPS) as usize)
    }

    fn key(&self, number: u64) -> Vec<u8> {
        match self.topology {
            _ if self.is_large => letters(number, LONG_KEY_BYTES),
            Topology::Stateless | Topology::Count => letters(mix(number) % COUNTED_KEYS, KEY_BYTES),
            Topology::Join | Topology::LookUp => letters(number, KEY_BYTES),
        }
    }

    fn time_ms(&self, number: u64) -> u64 {
        let is_straggler = self.is_large && number + STRAGGLERS >= self.size;
        number * self.span_ms / self.size + if is_straggler { 120 * MINUTE_MS } else { 0 }
    }
}

fn value(number: u64) -> Vec<u8> {
    letters(number ^ 1 << 62, VALUE_BYTES)
}

/// Random letters from `a` to `p`. No two seeds give the same first sixteen.
fn letters(mut seed: u64, length: usize) -> Vec<u8> {
    const NIBBLES: u64 = 0x0f0f_0f0f_0f0f_0f0f;
    let mut letters = Vec::with_capacity(length + 16);
    while letters.len() < length {
        seed = mix(seed);
        for half in [seed, seed >> 4] {
            letters.extend_from_slice(&((half & NIBBLES) + u64::from_le_bytes([b'a'; 8])).to_le_bytes());
        }
    }
    letters.truncate(length);
    letters
}

/// A permutation of the numbers.
fn mix(number: u64) -> u64 {
    (0..2).fold(number.wrapping_add(1), |it, _| (it ^ it >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29))
}

fn hash(key: &[u8], value: &[u8]) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one((key, value))
}

/// Of records in any order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest {
    pub records: u64,
    sum: u64,
}

pub struct Output {
    digest: Digest,
    /// For a table, whose cache decides how many updates come before each key's last.
    last: Option<HashMap<u64, u64>>,
}

impl Output {
    pub fn new(workload: &Workload) -> Self {
        Self { digest: Digest::default(), last: (workload.topology == Topology::Count).then(HashMap::new) }
    }

    pub fn add(&mut self, key: &[u8], value: &[u8]) {
        let record = hash(key, value);
        let replaced = self.last.as_mut().and_then(|last| last.insert(hash(key, &[]), record));
        self.digest.records += u64::from(replaced.is_none());
        self.digest.sum = self.digest.sum.wrapping_add(record).wrapping_sub(replaced.unwrap_or(0));
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_ignores_only_order_and_a_table_s_earlier_updates() {
        let digest = |workload: usize, records: &[(&str, &str)]| {
            let mut output = Output::new(&WORKLOADS[workload]);
            records.iter().for_each(|(key, value)| output.add(key.as_bytes(), value.as_bytes()));
            output.digest()
        };
        let (stream, table, right) = (0, 1, [("a", "2"), ("b", "1")]);
        assert_eq!(digest(stream, &[("b", "1"), ("a", "2")]), digest(stream, &right));
        assert_ne!(digest(stream, &[("a", "1"), ("b", "2")]), digest(stream, &right));
        assert_ne!(digest(stream, &[("a", "2"), ("a", "2"), ("b", "1")]), digest(stream, &right));
        assert_eq!(digest(table, &[("a", "1"), ("b", "1"), ("a", "2")]), digest(table, &right));
        assert_ne!(digest(table, &[("a", "2"), ("b", "1"), ("a", "1")]), digest(table, &right));
    }
}
