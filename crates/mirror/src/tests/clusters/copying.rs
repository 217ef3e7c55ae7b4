use std::time::Duration;

use klamm_client::{ConfigChange, ConfigResource, ConfigSource, NewTopic, Producer, Record, Timestamp};

use super::{EAST, Rig, WEST, all};

#[test]
fn a_copy_keeps_its_partition_key_headers_and_timestamp() {
    let mut rig = Rig::new(1, 1, "east.producer.compression.type = lz4");
    rig.create(WEST, NewTopic::new("t").partitions(2));
    let producer =
        Producer::builder(&rig.user).set_all(Rig::servers(WEST)).set("compression.type", "gzip").build().unwrap();
    for record in [
        Record::new("t").key("k").value("v").header("h", "1").header("h", "2").null_header("n"),
        Record::new("t").key("tombstone"),
        Record::new("t").value(""),
    ] {
        rig.run(async { producer.send(record.partition(1).timestamp(Timestamp(1234))).await?.await }).unwrap();
    }
    rig.start();
    rig.wait(2);
    let contents = |cluster, topic| {
        Vec::from_iter(
            rig.records(cluster, (topic, 1)).into_iter().map(|it| (it.key, it.value, it.headers, it.timestamp)),
        )
    };
    assert_eq!((contents(EAST, "west.t").len(), contents(EAST, "west.t")), (3, contents(WEST, "t")));
    assert_eq!((rig.copy(), rig.complaints()), (vec![], vec![]));
}

#[test]
fn new_topics_partitions_and_configs_are_followed() {
    let mut rig = Rig::new(1, 1, "topics.exclude = private\nsync.topic.configs.interval.seconds = 1");
    rig.start();
    rig.wait(1);
    rig.create(WEST, NewTopic::new("private"));
    rig.create(WEST, NewTopic::new("t").set("retention.ms", 77_000_000).set("message.timestamp.type", "LogAppendTime"));
    rig.write(0..3);
    rig.until_copied(3);
    let configs = || {
        let configs = rig.run(rig.admin(EAST).describe_configs(ConfigResource::Topic("west.t".into()))).unwrap();
        let own = configs.into_iter().filter(|(_, entry)| entry.source == ConfigSource::Topic);
        Vec::from_iter(own.map(|(name, entry)| format!("{name}={}", entry.value.unwrap())))
    };
    assert_eq!(configs(), ["retention.ms=77000000"]);

    let changes = [ConfigChange::delete("retention.ms"), ConfigChange::set("retention.bytes", 99_000_000)];
    rig.run(rig.admin(WEST).alter_configs(ConfigResource::Topic("t".into()), changes)).unwrap();
    rig.run(rig.admin(WEST).create_partitions("t", 2)).unwrap();
    rig.write_to(("t", 1), ["7".to_owned()]);
    rig.wait(5);
    assert_eq!((rig.numbers(EAST, ("west.t", 1)), configs()), (vec![7], vec!["retention.bytes=99000000".to_owned()]));
    let topics = rig.run(rig.admin(EAST).list_topics()).unwrap();
    assert!(topics.iter().map(|it| it.as_str()).eq([
        "mm2-offsets.west.internal",
        "west.checkpoints.internal",
        "west.t"
    ]));
    assert_eq!(rig.complaints(), [] as [&str; 0]);
}

#[test]
fn nothing_comes_back_when_both_directions_run() {
    let mut rig = Rig::new(1, 1, "east->west.enabled = true\nemit.heartbeats.enabled = true");
    [WEST, EAST].into_iter().for_each(|cluster| rig.create(cluster, NewTopic::new("t")));
    rig.start();
    rig.wait(10);
    let topics = rig.run(rig.admin(WEST).list_topics()).unwrap();
    let own = ["east.checkpoints.internal", "east.heartbeats", "east.t", "heartbeats"];
    let expected = own.into_iter().chain(["mm2-offset-syncs.east.internal", "mm2-offsets.east.internal", "t"]);
    assert_eq!(Vec::from_iter(topics.iter().map(|it| it.as_str())), Vec::from_iter(expected));
    assert_eq!(rig.records(WEST, ("east.heartbeats", 0))[0].key.as_deref(), Some(&b"\0\x04west\0\x04east"[..]));
}

#[test]
fn two_aliases_for_one_cluster_end_the_flow() {
    let mut rig = Rig::new(1, 1, "east.bootstrap.servers = west1:9092");
    rig.create(WEST, NewTopic::new("t"));
    rig.start();
    let failure = rig.run(rig.mirror.as_ref().unwrap().failure());
    assert!(failure.to_string().contains("circle: west and east are one cluster"), "{failure}");
    assert_eq!(rig.stop(), Err(failure));
}

#[test]
fn aborted_records_are_copied_unless_it_reads_committed() {
    for (level, expected) in [("read_uncommitted", vec![0, 1, 2, 3]), ("read_committed", vec![0, 2])] {
        let mut rig = Rig::new(1, 1, &format!("west.consumer.isolation.level = {level}\nproducer.batch.size = 1"));
        rig.create(WEST, NewTopic::new("t"));
        let producer =
            Producer::builder(&rig.user).set_all(Rig::servers(WEST)).set("transactional.id", "x").build().unwrap();
        rig.run(async {
            producer.init_transactions().await?;
            for number in 0..4 {
                producer.begin_transaction()?;
                producer.send(Record::new("t").value(&number.to_string())).await?.await?;
                match number {
                    0 | 2 => producer.commit_transaction().await?,
                    1 => producer.abort_transaction().await?,
                    _ => {}
                }
            }
            Ok::<_, klamm_client::Error>(())
        })
        .unwrap();
        rig.start();
        rig.wait(3);
        assert_eq!((rig.copy(), rig.view().partitions[0].lag), (expected, 0));
    }
}

#[test]
fn with_the_latest_offset_it_starts_at_the_end_only_once() {
    let mut rig = Rig::new(1, 1, "west.consumer.auto.offset.reset = latest\noffset.flush.interval.ms = 600000");
    rig.create(WEST, NewTopic::new("t"));
    rig.write(0..5);
    rig.start();
    rig.wait(2);
    rig.crash();
    rig.write(5..8);
    rig.start();
    rig.until_copied(8);
    assert_eq!(rig.copy(), all(5..8));
}

/// Strikes at a random moment while records flow, so many times.
fn under_load(seed: u64, strikes: i64, mut strike: impl FnMut(&mut Rig)) -> Rig {
    let mut rig = Rig::new(seed, 3, "producer.batch.size = 200");
    rig.create(WEST, NewTopic::new("t").replication_factor(3));
    for id in 1..=3 {
        let far = rig.sim.machine(&format!("east{id}"));
        rig.sim.network().slow(&rig.sim.machine("mirror"), &far, Duration::from_millis(20));
    }
    rig.start();
    for round in 0..strikes {
        rig.until_copied(round * 300);
        rig.write(round * 300..(round + 1) * 300);
        rig.sim.run_for(Duration::from_millis(rig.user.random_below(800)));
        strike(&mut rig);
    }
    rig.until_copied(strikes * 300);
    rig
}

#[test]
fn nothing_is_copied_twice_across_stops_lost_connections_and_dead_brokers() {
    for seed in 0..4 {
        let rig = under_load(seed, 6, |rig| {
            let (cluster, id) = ([WEST, EAST][rig.user.random_below(2) as usize], 2 + rig.user.random_below(2) as i32);
            match rig.user.random_below(3) {
                0 => rig.sim.network().sever(&rig.sim.machine("mirror")),
                1 => (1..=3).for_each(|id| {
                    rig.sim.network().reset_between(&rig.sim.machine("mirror"), &rig.sim.machine(&format!("east{id}")));
                }),
                _ => {
                    rig.kill(cluster, id);
                    rig.wait(5);
                    return rig.boot(cluster, id);
                }
            }
            rig.wait(if seed % 2 == 0 { 0 } else { 40 });
            rig.sim.network().heal_all();
            rig.stop().unwrap();
            rig.start();
        });
        assert_eq!(rig.copy(), all(0..1800));
    }
}

#[test]
fn a_crash_repeats_records_and_misses_none() {
    let rig = under_load(1, 4, |rig| {
        rig.crash();
        rig.start();
    });
    let (copy, mut firsts) = (rig.copy(), Vec::new());
    copy.iter().for_each(|&number| firsts.extend((Some(&number) > firsts.last()).then_some(number)));
    assert!(copy.len() > 1200);
    assert_eq!((firsts, rig.complaints()), (all(0..1200), vec![]));
}

#[test]
fn an_idle_mirror_is_cheap() {
    let mut rig = Rig::new(1, 1, "emit.checkpoints.interval.seconds = 60\nrefresh.topics.interval.seconds = 600");
    rig.create(WEST, NewTopic::new("t").partitions(20));
    let steps_in_a_minute = |rig: &Rig| {
        let before = rig.sim.steps();
        rig.wait(60);
        rig.sim.steps() - before
    };
    let without = steps_in_a_minute(&rig);
    rig.start();
    rig.wait(5);
    let own = steps_in_a_minute(&rig) - without;
    assert!(own < 60 * 50, "{own} steps");
}
