//! Klamm's side of `cargo xtask bench-streams`. `compat/StreamsBench.java` is the same in Java.
//!
//! Each line of input is `TOPOLOGY WINDOW_MS GRACE_MS RECORDS SETTING=VALUE...`. It runs an instance until that has read
//! so many records, and closes it. It prints `begun` when the work starts, and then `done`.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use klamm_streams::serdes::string;
use klamm_streams::{JoinWindow, Streams, TopologyBuilder, Windows};

fn main() -> Result<(), Box<dyn Error>> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).max_blocking_threads(1).enable_all().build()?;
    for line in std::io::stdin().lines() {
        runtime.block_on(run(&line?))?;
        println!("done");
    }
    Ok(())
}

async fn run(line: &str) -> Result<(), Box<dyn Error>> {
    let words: Vec<&str> = line.split(' ').collect();
    let [topology, window, grace, records, settings @ ..] = &words[..] else {
        return Err("too few words".into());
    };
    let (window, grace) = (Duration::from_millis(window.parse()?), Duration::from_millis(grace.parse()?));

    let (builder, read) = (TopologyBuilder::new(), Arc::new(AtomicU64::new(0)));
    let input = |topic: &str| {
        let read = read.clone();
        builder.stream(topic, string(), string()).inspect(move |_, _| _ = read.fetch_add(1, Relaxed))
    };
    match *topology {
        "stateless" => input("left")
            .filter(|_, value| !value.starts_with('a'))
            .map_values(|value| value.to_uppercase())
            .with_value_serde(string())
            .to("out"),
        "count" => input("left")
            .group_by_key()
            .windowed(Windows::tumbling(window).grace(grace))
            .count("counts")
            .to_stream()
            .to("out"),
        "join" => input("left")
            .join("pairs", &input("right"), JoinWindow::within(window).grace(grace), |a, b| [a.as_str(), b].concat())
            .with_value_serde(string())
            .to("out"),
        "look-up" => input("left")
            .join_table(&builder.table("right", "rows", string(), string()), |_, row| row.clone())
            .with_value_serde(string())
            .to("out"),
        other => return Err(format!("no topology is called {other}").into()),
    }

    let (host, records) = (klamm_streams::tokio_host(), records.parse()?);
    let settings = settings.iter().filter_map(|setting| setting.split_once('='));
    let streams = Streams::builder(&host, &builder.build()?).set_all(settings).start()?;
    let wait_for = async |records: u64, interval_ms: u64| {
        while read.load(Relaxed) < records {
            if let Ok(failure) = host.timeout(Duration::from_millis(interval_ms), streams.failure()).await {
                return Err(failure);
            }
        }
        Ok(())
    };
    // The work of a look-up is the restore, which comes before its first record.
    wait_for(u64::from(*topology != "look-up"), 1).await?;
    println!("begun");
    wait_for(records, 20).await?;
    Ok(streams.close().await?)
}
