//! `klamm mirror` between two clusters.

use std::fs;
use std::time::Duration;

use klamm_client::{Consumer, NewTopic, OffsetSpec, Producer, Record, TopicPartition};
use rustix::process::Signal;
use tempfile::TempDir;
use xtask::cluster::Controllers;

use super::Servers;
use crate::{Running, finish, klamm};

/// The manual's example, with these addresses.
pub fn example(west: &str, east: &str) -> String {
    let manual = include_str!("../../../../../docs/mirror.md");
    let example = manual.split("```").nth(1).unwrap().trim_start_matches("properties");
    example.replace("localhost:9092", west).replace("localhost:9095", east)
}

fn write(servers: &Servers, numbers: std::ops::Range<u32>) {
    let producer = Producer::builder(&servers.host).set("bootstrap.servers", servers.cluster.bootstrap());
    let producer = producer.build().unwrap();
    servers.run(async {
        for number in numbers {
            producer.send(Record::new("orders").value(&number.to_be_bytes())).await.unwrap();
        }
        producer.close().await;
    });
}

fn read_copy(servers: &Servers) -> Vec<u32> {
    let consumer = Consumer::builder(&servers.host).set("bootstrap.servers", servers.cluster.bootstrap());
    let mut consumer = consumer.set("auto.offset.reset", "earliest").build().unwrap();
    let (copy, mut numbers) = (TopicPartition::new("west.orders", 0), Vec::new());
    consumer.assign([copy.clone()]).unwrap();
    servers.run(async {
        let end = consumer.list_offsets([copy.clone()], OffsetSpec::Latest).await.unwrap()[&copy].offset;
        while (numbers.len() as i64) < end.0 {
            let records = consumer.poll(Duration::from_secs(1)).await.unwrap().into_iter();
            numbers.extend(records.map(|record| u32::from_be_bytes(record.value.unwrap()[..].try_into().unwrap())));
        }
    });
    numbers
}

#[test]
fn it_repeats_nothing_after_sigterm_and_misses_nothing_after_kill_9() {
    let [west, east] = [(); 2].map(|()| Servers::start(1, Controllers::Combined, &[]));
    west.create(NewTopic::new("orders").partitions(1));
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("mm2.properties");
    let never_saves = "east.offset.flush.interval.ms = 3600000";
    fs::write(&file, example(&west.cluster.bootstrap(), &east.cluster.bootstrap()) + never_saves).unwrap();
    let copy = |numbers: std::ops::Range<u32>| {
        write(&west, numbers.clone());
        let options = ["--json", "--report-every", "100ms", "--clusters", "east"];
        let mut mirror = Running::start(klamm().arg("mirror").arg(&file).args(options));
        mirror.line_with(&format!("\"copied\":{}", numbers.end));
        mirror
    };

    let mut first = copy(0..1000);
    first.line_with("mirror west->east has a lag of 0");
    first.signal(Signal::TERM);
    assert_eq!(first.exit_code(), 0);
    assert!(!first.stderr().contains("WARN"), "{}", first.stderr());

    drop(copy(1000..2000));
    assert!(read_copy(&east).into_iter().eq(0..2000));
    let _third = copy(2000..3000);
    assert!(read_copy(&east).into_iter().eq((0..2000).chain(1000..3000)));
}

#[test]
fn a_file_is_checked_before_anything_connects() {
    let folder = TempDir::new().unwrap();
    let run = |more: &str, options: &[&str]| {
        fs::write(folder.path().join("mm2.properties"), example("w:1", "e:1") + more).unwrap();
        finish(klamm().current_dir(folder.path()).args(["mirror", "mm2.properties", "--check"]).args(options))
    };
    let (code, flows, warnings) = run("tasks.max = 2", &[]);
    assert!(code == 0 && flows.starts_with("west->east: from w:1 to e:1") && warnings.contains("tasks.max: ignored"));

    let (code, _, error) = run("east->west.enabled = true\nreplication.policy.class = IdentityReplicationPolicy", &[]);
    assert!(code == 2 && error.contains("west->east, east->west would copy in a circle"), "{error}");
    let (code, _, error) = run("", &["--clusters", "north"]);
    assert!(code == 2 && error.contains("no cluster \"north\""), "{error}");
}
