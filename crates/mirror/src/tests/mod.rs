mod circles;
mod clusters;
mod config;
mod formats;
mod packing;
mod translation;

use proptest::test_runner::{Config as Cases, RngSeed};

use crate::{Config, ConfigError};

const CLUSTERS: &str = "clusters = a, b\na.bootstrap.servers = a:1\nb.bootstrap.servers = b:1\na->b.enabled = true\n";

/// The lines are the fifth onward of a file with the flow `a->b`.
fn config(lines: &str) -> Result<Config, ConfigError> {
    Config::parse("f", format!("{CLUSTERS}{lines}").as_bytes())
}

fn cases(cases: u32) -> Cases {
    Cases { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Cases::default() }
}
