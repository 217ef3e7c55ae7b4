//! Klamm's test driver.

use std::time::Duration;

use anyhow::Result;
use klamm_streams::{Record, TestDriver, Timestamp, serdes};

use super::functions::serde;
use super::run::{Input, Outcome, Run, show};
use super::words::build;

pub fn run(run: &Run) -> Outcome {
    let mut results = Vec::new();
    let ending = match drive(run, &mut results) {
        Ok(dropped) => format!("dropped {dropped}"),
        Err(error) => format!("failed in Klamm: {error:#}"),
    };
    Outcome { results, ending }
}

fn drive(run: &Run, results: &mut Vec<String>) -> Result<u64> {
    let (topology, topics) = build(&run.words)?;
    let cache_bytes = if run.is_cached { 10 << 20 } else { 0 };
    let mut driver = TestDriver::builder(&topology).set("statestore.cache.max.bytes", cache_bytes).start()?;
    let (text, bytes) = (serde(), serdes::bytes().nullable());
    for (number, input) in (1..).zip(run.inputs.iter().cloned()) {
        match input {
            Input::Record { topic, key, value, timestamp } => {
                driver.pipe(&topic, (&text, &text), Record::new(key, value, Timestamp(timestamp)))?;
            }
            Input::Wall(milliseconds) => driver.advance_wall_clock(Duration::from_millis(milliseconds))?,
        }
        for topic in &topics {
            for result in driver.take(topic, (&bytes, &bytes))? {
                let (key, value) = (show(result.key.as_deref()), show(result.value.as_deref()));
                results.push(format!("{number} {topic} {key} {value} {}", result.timestamp.0));
            }
        }
    }
    Ok(driver.dropped())
}
