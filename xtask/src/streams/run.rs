//! A topology with its generated inputs, and what comes of it.

use std::fmt;

use rand::{Rng, RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

#[derive(Clone, Debug)]
pub struct Run {
    pub words: String,
    /// In Java.
    pub uses_rocksdb: bool,
    pub is_cached: bool,
    pub inputs: Vec<Input>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    Record {
        topic: String,
        key: Option<String>,
        value: Option<String>,
        timestamp: i64,
    },
    /// The wall clock moves by so many milliseconds.
    Wall(u64),
}

/// In the lines that `StreamsOracle.java` describes, so that both sides compare as text.
pub struct Outcome {
    pub results: Vec<String>,
    /// `dropped COUNT` or `failed CAUSE`.
    pub ending: String,
}

impl Outcome {
    /// `None` after a failure.
    pub fn dropped(&self) -> Option<u64> {
        self.ending.strip_prefix("dropped ")?.parse().ok()
    }
}

/// Three keys, so that records meet. Time mostly creeps, sometimes leaps past every window, and often lands on or beside
/// a multiple of 5, where the cases' windows end.
pub fn generate(words: &str, seed: u64, count: usize) -> Vec<Input> {
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    let is_source = |(word, _): &(&str, &str)| matches!(*word, "stream" | "timed" | "table" | "global");
    let topics = Vec::from_iter(words.split(' ').filter_map(|word| word.split_once(':')).filter(is_source));
    let (pace, mut now) = ([2, 4, 8][(seed % 3) as usize], 0);
    let input = |number: usize| {
        if topics.is_empty() || words.contains("process") && random.random_bool(0.2) {
            return Input::Wall(random.random_range(0..25));
        }
        let stride = if random.random_bool(0.04) { 50 } else { pace };
        now += random.random_range(0..=stride);
        let (kind, topic) = topics[random.random_range(0..topics.len())];
        let nulls = if matches!(kind, "table" | "global") { 0.2 } else { 0.08 };
        Input::Record {
            topic: topic.to_owned(),
            key: (!random.random_bool(0.06)).then(|| format!("k{}", random.random_range(0..3))),
            value: (!random.random_bool(nulls)).then(|| format!("v{number}")),
            timestamp: timestamp(&mut random, now),
        }
    };
    (1..=count).map(input).collect()
}

fn timestamp(random: &mut impl Rng, now: i64) -> i64 {
    let delay = [0, 0, 0, 5, 15, 35][random.random_range(0..6)];
    let mut time = now - random.random_range(0..=delay);
    if random.random_bool(0.4) {
        time += random.random_range(-1..=1) - time % 5;
    }
    time.max(0)
}

/// A key or a value as the Java prints it.
pub fn show(bytes: Option<&[u8]>) -> String {
    let show = |&byte: &u8| match byte {
        b'!'..=b'~' if byte != b'%' => char::from(byte).to_string(),
        _ => format!("%{byte:02x}"),
    };
    bytes.map_or("-".to_owned(), |bytes| bytes.iter().map(show).collect())
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stores = if self.uses_rocksdb { "rocksdb" } else { "memory" };
        write!(f, "{stores} {} {}", if self.is_cached { "cached" } else { "uncached" }, self.words)?;
        self.inputs.iter().try_for_each(|input| write!(f, "\n{input}"))
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Record { topic, key, value, timestamp } => {
                let [key, value] = [key, value].map(|text| text.as_deref().unwrap_or("-"));
                write!(f, "{topic} {key} {value} {timestamp}")
            }
            Self::Wall(milliseconds) => write!(f, "wall {milliseconds}"),
        }
    }
}
