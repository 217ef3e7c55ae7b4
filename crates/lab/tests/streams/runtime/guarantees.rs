//! What is counted after kills, pauses and the faults of brokers.

use std::time::Duration;

use klamm_client::{Error, Record};
use klamm_lab::App;
use klamm_streams::{Topology, TopologyBuilder, serdes};

use super::rig::{EXACTLY_ONCE, KEYS, Rig, Settings, counting, for_seeds, once};

const ROUNDS: i64 = 150;

/// Counts by value, so that every record passes a repartition topic.
fn recounting() -> Topology {
    let builder = TopologyBuilder::new();
    let stream = builder.stream("in", serdes::string(), serdes::string());
    stream.group_by(serdes::string(), |_, value| value.clone()).count("counts").to_stream().to("out");
    builder.build().unwrap()
}

async fn feed(app: App) -> Result<(), Error> {
    let producer = app.producer().set("delivery.timeout.ms", 3_000_000).build()?;
    for number in 0..ROUNDS * KEYS {
        producer.send(Record::new("in").key(&number.to_string()).value(&format!("k{}", number % KEYS))).await?;
        app.host().sleep(Duration::from_millis(50)).await;
    }
    producer.close().await;
    Ok(())
}

/// Each fault with what ends it. A seed goes through them in its own order.
const FAULTS: [[&str; 2]; 11] = [
    ["kill app a", "start app a"],
    ["pause app b", "resume app b"],
    ["kill broker 1", "start broker 1"],
    ["wipe app b", "start app b"],
    ["isolate broker 2", "heal"],
    ["drop next end-txn reply", "heal"],
    ["power-off app a", "start app a"],
    ["pause broker 3", "resume broker 3"],
    ["cut app a broker 2", "heal"],
    ["hold next end-txn request", "heal"],
    ["hold next produce request", "heal"],
];

fn suffer(rig: &mut Rig<'_>, settings: Settings<'_>) {
    let own = [("statestore.cache.max.bytes", "0"), ("num.stream.threads", "2"), ("request.timeout.ms", "5000")];
    let standbys = ("num.standby.replicas", ["0", "1"][rig.seed() as usize % 2]);
    for name in ["a", "b"] {
        rig.start(name, &recounting(), &[&own, settings, &[standbys]].concat());
    }
    rig.spawn("feed", feed);
    let seed = rig.seed() as usize;
    for step in 0..6 {
        let [fault, repair] = FAULTS[(seed * 6 + step * (1 + seed / 2 % 10)) % FAULTS.len()];
        rig.act(&format!("wait {}ms", 3000 + (seed * 7 + step) * 131 % 1000));
        rig.act(fault);
        rig.act(["wait 14s", "wait 2s", "wait 8s"][(seed + step) % 3]);
        rig.act(repair);
    }
    rig.join("feed");
}

/// `KLAMM_TEST_SEEDS` asks for more.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("KLAMM_TEST_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

#[test]
fn exactly_once_counts_each_record_once_through_faults() {
    for_seeds(seeds(2), 3, |rig| {
        suffer(rig, &[EXACTLY_ONCE]);
        rig.assert_counted(ROUNDS);
        rig.act("wait 20s");
        assert!(rig.counts().into_values().all(|counts| counts.into_iter().eq(1..=ROUNDS)));
    });
}

#[test]
fn at_least_once_misses_no_record_through_faults() {
    for_seeds(seeds(1), 3, |rig| {
        suffer(rig, &[]);
        // A zombie may have the last word in the output, so this goes by the highest count.
        rig.until(|rig| {
            rig.act("wait 5s");
            rig.counts().into_values().filter(|counts| counts.iter().any(|&count| count >= ROUNDS)).count() == 10
        });
    });
}

#[test]
fn equal_seeds_give_equal_traces() {
    let mut hashes = Vec::new();
    for_seeds([3, 3], 3, |rig| {
        for name in ["a", "b"] {
            rig.start(name, &recounting(), &[EXACTLY_ONCE, ("num.stream.threads", "2"), ("num.standby.replicas", "1")]);
        }
        rig.spawn("feed", feed);
        for action in ["wait 5s", "restart app a", "wait 12s"] {
            rig.act(action);
            // Looking changes nothing.
            assert!(hashes.is_empty() || rig.view("b").is_some());
        }
        assert!(rig.streams("b").metrics().commits > 0);
        hashes.push(rig.trace_hash());
    });
    assert_eq!(hashes[0], hashes[1]);
}

#[test]
fn a_crash_before_the_commit_counts_twice_only_at_least_once_and_uncached() {
    for (guarantee, cache, expected) in
        [("at_least_once", "0", 2), ("at_least_once", "10485760", 1), ("exactly_once_v2", "0", 1)]
    {
        once(1, |rig| {
            let settings = [("statestore.cache.max.bytes", cache), ("commit.interval.ms", "5000")];
            rig.start("a", &counting(), &[settings[0], settings[1], ("processing.guarantee", guarantee)]);
            rig.send_rounds(1);
            rig.until(|rig| rig.streams("a").metrics().processed == 10);
            rig.act("wait 2s");
            rig.act("restart app a");
            rig.act("wait until committed app in-0 is 10");
            rig.assert_counted(expected);
        });
    }
}

#[test]
fn at_least_once_logs_no_change_before_its_result_is_acknowledged() {
    once(1, |rig| {
        rig.act("create topic far partitions=1 replicas=1 min.insync.replicas=1");
        let builder = TopologyBuilder::new();
        builder.stream("in", serdes::string(), serdes::string()).group_by_key().count("counts").to_stream().to("far");
        rig.start("a", &builder.build().unwrap(), &[("statestore.cache.max.bytes", "0")]);
        rig.send_rounds(1);
        rig.act("wait until committed app in-0 is 10");
        rig.act("stop leader far-0");
        rig.act("wait 5s");
        rig.send_rounds(1);
        rig.act("wait 10s");
        assert_eq!((rig.streams("a").metrics().processed, rig.read("app-counts-changelog").len()), (20, 10));
        rig.act("reset");
        rig.until(|rig| rig.read("app-counts-changelog").len() == 20);
    });
}

#[test]
fn an_abort_before_the_first_commit_skips_nothing_even_from_the_latest_offset() {
    once(1, |rig| {
        rig.send_rounds(5);
        rig.start("a", &counting(), &[EXACTLY_ONCE, ("auto.offset.reset", "latest")]);
        rig.until_running(&[("a", 1)]);
        rig.act("wait 2s");
        rig.act("fail next end-txn request with TRANSACTION_ABORTABLE");
        rig.send_rounds(1);
        rig.assert_counted(1);
        assert_eq!(rig.streams("a").metrics().aborted_commits, 1);
    });
}

#[test]
fn a_zombie_cannot_commit_and_comes_back_with_the_right_state() {
    once(2, |rig| {
        for name in ["a", "b"] {
            let long = [("commit.interval.ms", "3000"), ("transaction.timeout.ms", "60000")];
            rig.start(name, &counting(), &[EXACTLY_ONCE, long[0], long[1]]);
        }
        rig.until_running(&[("a", 1), ("b", 1)]);
        rig.send_rounds(2);
        rig.until(|rig| rig.streams("a").metrics().processed > 0);
        rig.act("pause app a");
        rig.assert_counted(2);

        rig.act("resume app a");
        rig.until(|rig| rig.streams("a").metrics().aborted_commits > 0);
        rig.until_running(&[("a", 1), ("b", 1)]);
        rig.send_rounds(1);
        rig.assert_counted(3);
        assert!(rig.counts().into_values().all(|counts| counts == [2, 3]));
    });
}

#[test]
fn a_commit_whose_outcome_is_unknown_counts_once_either_way() {
    for message in ["request", "reply"] {
        once(1, |rig| {
            rig.start("a", &counting(), &[EXACTLY_ONCE, ("max.block.ms", "3000")]);
            rig.until_running(&[("a", 1)]);
            rig.act(&format!("hold next end-txn {message}"));
            rig.send_rounds(2);
            rig.until(|rig| !rig.said("a", "could not commit the transaction").is_empty());
            rig.act("release");
            rig.send_rounds(1);
            rig.assert_counted(3);
        });
    }
}

#[test]
fn a_deposed_leader_cannot_cut_a_restore_short() {
    let mut misled = 0;
    for_seeds(0..3, 1, |rig| {
        rig.act("create topic app-counts-changelog partitions=1 replicas=1,2,3 cleanup.policy=compact");
        let settings = [EXACTLY_ONCE, ("request.timeout.ms", "2000"), ("metadata.max.age.ms", "5000")];
        rig.start("a", &counting(), &settings);
        rig.send_rounds(1);
        rig.assert_counted(1);
        for action in ["isolate broker 1", "cut app a broker 1", "cut client test broker 1", "wait 20s"] {
            rig.act(action);
        }
        rig.send_rounds(1);
        rig.assert_counted(2);
        rig.close("a");

        let stale = ("admin.bootstrap.servers", "broker-1:9092");
        rig.start("b", &counting(), &[&settings[..], &[stale]].concat());
        rig.send_rounds(1);
        rig.act("wait 30s");
        rig.act("heal");
        rig.assert_counted(3);
        misled += rig.said("b", "the task waits for a leader that has them").len();
    });
    assert!(misled > 0);
}

#[test]
fn an_instance_outlasts_an_outage_until_its_task_timeout() {
    once(1, |rig| {
        let short = [("max.block.ms", "3000"), ("delivery.timeout.ms", "4000"), ("request.timeout.ms", "2000")];
        rig.start("a", &counting(), &[&short[..], &[EXACTLY_ONCE, ("task.timeout.ms", "60000")]].concat());
        for (round, outage) in [(1, "wait 30s"), (2, "wait 100s")] {
            rig.until_running(&[("a", 1)]);
            rig.send_rounds(1);
            rig.until(|rig| rig.streams("a").metrics().processed >= [10, 30][round - 1]);
            for action in ["kill all brokers", outage, "start all brokers"] {
                rig.act(action);
            }
            if round == 1 {
                rig.assert_counted(1);
            }
        }
        assert!(rig.failure("a").to_string().starts_with("gave up after task.timeout.ms=60000: "));
    });
}
