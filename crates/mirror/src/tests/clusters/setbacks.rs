use std::path::Path;

use klamm_client::{ConfigChange, ConfigResource, NewTopic, Producer, Record};
use klamm_host::{Disk, Instant};
use klamm_sim::{Frame, Gate, Passage, Side};
use klamm_wire::{NodeId, Offset, TopicPartition};

use super::{EAST, Rig, WEST, all};

impl Rig {
    #[track_caller]
    fn require_one_complaint(&self, words: &str) {
        let complaints = self.complaints();
        assert_eq!(complaints.iter().filter(|it| it.contains(words)).count(), 1, "{complaints:#?}");
    }

    /// With `is_down`, the mirror is stopped while `change` happens.
    fn around(&mut self, is_down: bool, change: impl FnOnce(&mut Self)) {
        let mirror = self.sim.machine("mirror");
        if is_down {
            self.stop().unwrap()
        } else {
            mirror.pause()
        }
        change(self);
        if is_down { self.start() } else { mirror.resume() }
    }
}

#[test]
fn a_truncated_source_is_reported_and_its_new_records_are_copied() {
    for is_down in [false, true] {
        let mut rig = Rig::new(1, 3, "");
        rig.create_fragile(WEST, "t");
        rig.write(0..10);
        rig.start();
        rig.lose(WEST, "t", |rig| {
            rig.write(10..20);
            rig.until_copied(20);
            if is_down { rig.stop().unwrap() } else { rig.sim.machine("mirror").pause() }
        });
        rig.write(20..50);
        if is_down {
            rig.start()
        } else {
            rig.sim.machine("mirror").resume()
        }
        rig.until_copied(40);
        assert_eq!(rig.copy(), all(0..50));
        rig.require_one_complaint("t-0 truncated below offset 20: the copy keeps records that the source has lost");
    }
}

fn copy_folder(from: &dyn Disk, to: &dyn Disk, folder: &Path) {
    to.create_folder(folder).unwrap();
    for entry in from.list(folder).unwrap() {
        let path = folder.join(entry.name);
        match entry.is_folder {
            true => copy_folder(from, to, &path),
            false => to.replace(&path, &from.read(&path).unwrap().unwrap()).unwrap(),
        }
    }
}

#[test]
fn a_cluster_that_is_put_back_from_a_backup_counts_as_truncated() {
    for (cluster, is_down) in [(WEST, false), (WEST, true), (EAST, false)] {
        let mut rig = Rig::new(1, 1, "");
        let (machine, backup) = (rig.sim.machine(&format!("{cluster}1")), rig.sim.machine("backup").boot());
        rig.create(WEST, NewTopic::new("t"));
        rig.write(0..10);
        rig.start();
        rig.until_copied(10);
        rig.kill(cluster, 1);
        copy_folder(&*machine.disk().observe(), backup.disk(), Path::new("data"));
        for _ in 0..3 {
            rig.kill(cluster, 1);
            rig.boot(cluster, 1);
            rig.wait(8);
        }
        rig.write(10..20);
        rig.until_copied(20);
        rig.around(is_down, |rig| {
            machine.wipe();
            copy_folder(backup.disk(), machine.boot().disk(), Path::new("data"));
            rig.kill(cluster, 1);
            rig.boot(cluster, 1);
            rig.write(20..50);
        });
        rig.wait(60);
        if cluster == WEST {
            assert_eq!(rig.copy(), [all(0..20), all(0..10), all(20..50)].concat());
            rig.require_one_complaint("found t-0 truncated below offset 20");
        } else {
            assert_eq!(rig.copy(), all(0..50));
            rig.require_one_complaint("the copy of t-0 truncated from offset 20 back to 10");
        }
    }
}

#[test]
fn a_recreated_source_is_reported_and_copied_from_its_start() {
    for is_down in [false, true] {
        let mut rig = Rig::new(1, 1, "offset.lag.max = 0");
        rig.create(WEST, NewTopic::new("t"));
        rig.write(0..10);
        rig.start();
        rig.until_copied(10);
        rig.around(is_down, |rig| {
            rig.run(rig.admin(WEST).delete_topic("t")).unwrap();
            rig.create(WEST, NewTopic::new("t"));
            rig.write(10..40);
        });
        rig.until_copied(30);
        rig.commit(5);
        rig.until(|| rig.translated() == Some(15));
        assert_eq!(rig.copy(), all(0..40));
        rig.require_one_complaint("t-0 deleted and recreated");
    }
}

#[test]
fn records_deleted_before_they_were_copied_are_reported() {
    let mut rig = Rig::new(1, 1, "");
    let delete =
        |rig: &Rig, before| rig.run(rig.admin(WEST).delete_records([(TopicPartition::new("t", 0), Offset(before))]));
    rig.create(WEST, NewTopic::new("t"));
    rig.write(0..10);
    delete(&rig, 4).unwrap();
    rig.start();
    rig.until_copied(10);
    rig.around(true, |rig| {
        rig.write(10..20);
        // The epoch in which it stopped reading goes too.
        rig.kill(WEST, 1);
        rig.boot(WEST, 1);
        rig.write(20..30);
        delete(rig, 25).unwrap();
    });
    rig.until_copied(30);
    assert_eq!(rig.copy(), [all(4..10), all(25..30)].concat());
    assert_eq!(rig.complaints().len(), 1);
    rig.require_one_complaint("missed offsets 10 to 24 of t-0");
}

#[test]
fn what_the_target_loses_is_copied_again_and_no_offset_skips_it() {
    for is_down in [false, true] {
        let mut rig = Rig::new(
            1,
            3,
            "offset.lag.max = 0\nsync.group.offsets.enabled = true\nsync.group.offsets.interval.seconds = 1",
        );
        rig.create(WEST, NewTopic::new("t"));
        rig.create_fragile(EAST, "west.t");
        rig.write(0..10);
        rig.start();
        rig.until_copied(10);
        rig.lose(EAST, "west.t", |rig| {
            rig.write(10..20);
            rig.commit(15);
            rig.until(|| rig.synced() == Some(15));
            rig.wait(2);
            (1..=3).for_each(|id| {
                rig.sim.network().cut(&rig.sim.machine("mirror"), &rig.sim.machine(&format!("west{id}")))
            });
            if is_down {
                rig.stop().unwrap();
            }
        });
        if is_down {
            // The source is out of reach from the start.
            rig.start();
        }
        rig.until(|| (rig.translated(), rig.synced()) == (Some(10), Some(10)));
        rig.sim.network().heal_all();
        rig.until(|| rig.synced() == Some(15));
        assert_eq!(rig.copy(), all(0..20));
        rig.require_one_complaint("the copy of t-0 truncated from offset 20 back to 10");
    }
}

#[test]
fn a_deleted_copy_is_made_again_and_a_deleted_source_is_let_go() {
    let mut rig = Rig::new(1, 1, "refresh.topics.interval.seconds = 600");
    rig.create(WEST, NewTopic::new("t"));
    rig.write(0..10);
    rig.start();
    rig.until_copied(10);
    rig.run(rig.admin(EAST).delete_topic("west.t")).unwrap();
    rig.wait(15);
    assert_eq!(rig.copy(), all(0..10));
    rig.require_one_complaint("the copy of t-0 deleted and recreated");

    rig.run(rig.admin(WEST).delete_topic("t")).unwrap();
    rig.wait(15);
    assert_eq!((rig.view().partitions, rig.view().trouble, rig.copy()), (vec![], None, all(0..10)));
}

#[test]
fn a_record_too_large_stops_its_partition_alone_until_the_limit_is_raised() {
    let mut rig = Rig::new(1, 1, "");
    rig.create(WEST, NewTopic::new("t").partitions(2));
    rig.create(EAST, NewTopic::new("west.t").partitions(2).set("max.message.bytes", 1000));
    let values = |large| (0..100).map(move |number| format!("{number:0$}", if number == large { 2000 } else { 100 }));
    rig.write_to(("t", 0), values(60));
    rig.write_to(("t", 1), values(-1));
    rig.start();
    rig.wait(120);
    assert_eq!((rig.copy(), rig.numbers(EAST, ("west.t", 1))), (all(0..60), all(0..100)));
    rig.write(100..110);
    rig.wait(7);
    assert_eq!(rig.view().partitions[0].lag, 50);
    assert!(rig.view().trouble.unwrap().starts_with("is stuck at offset 60 of t-0"));
    assert_eq!(rig.complaints().len(), 1);
    rig.require_one_complaint("raise max.message.bytes of west.t");

    let raise = [ConfigChange::set("max.message.bytes", 3000)];
    rig.run(rig.admin(EAST).alter_configs(ConfigResource::Topic("west.t".into()), raise)).unwrap();
    rig.until_copied(110);
    assert_eq!((rig.copy(), rig.view().trouble), (all(0..110), None));
}

#[test]
fn a_dead_broker_of_the_target_keeps_only_its_own_partitions_waiting() {
    let mut rig = Rig::new(1, 3, "producer.buffer.memory = 1000\nconsumer.max.partition.fetch.bytes = 1000");
    rig.create(WEST, NewTopic::new("t").assignment(vec![vec![NodeId(1)]; 2]));
    rig.create(EAST, NewTopic::new("west.t").assignment(vec![vec![NodeId(1)], vec![NodeId(2)]]));
    rig.start();
    rig.write_to(("t", 1), ["0".to_owned()]);
    rig.wait(3);
    rig.sim.network().cut(&rig.sim.machine("mirror"), &rig.sim.machine("east2"));
    rig.write_to(("t", 1), (0..5000).map(|number| number.to_string()));
    rig.write(0..5000);
    rig.wait(1);
    assert_eq!(Vec::from_iter(rig.view().partitions.iter().map(|it| it.copied.0)), [5000, 1]);
    rig.wait(15);
    rig.require_one_complaint("cannot write to east: west.t-1 waits: broker 2 does not answer");
    assert!(rig.stop().unwrap_err().to_string().contains("so the next start may copy records again"));
}

#[test]
fn an_unreachable_cluster_is_named_once_a_minute_and_copying_resumes() {
    for cluster in [WEST, EAST] {
        let mut rig = Rig::new(1, 1, "");
        rig.create(WEST, NewTopic::new("t"));
        rig.write(0..10);
        rig.kill(cluster, 1);
        rig.start();
        rig.wait(5);
        let trouble = format!("cannot reach {cluster} at {cluster}1:9092: ");
        assert!(rig.view().trouble.unwrap().starts_with(&trouble));
        rig.wait(300);
        let complaints = rig.complaints();
        assert_eq!(complaints.iter().filter(|it| it.contains(&trouble)).count(), 5);
        assert!(complaints.len() <= 15, "{complaints:#?}");

        rig.boot(cluster, 1);
        rig.until_copied(10);
        rig.until(|| rig.view().trouble.is_none());
        assert_eq!(rig.copy(), all(0..10));
    }
}

#[test]
fn a_source_that_refuses_the_login_is_named_soon() {
    let mut rig = Rig::new(
        1,
        1,
        "emit.checkpoints.enabled = false\nemit.offset-syncs.enabled = false\n\
         west.security.protocol = SASL_PLAINTEXT\nwest.sasl.mechanism = PLAIN\n\
         west.sasl.jaas.config = org.apache.kafka.common.security.plain.PlainLoginModule required \
         username=\"mirror\" password=\"sesame\";",
    );
    rig.start();
    rig.wait(10);
    rig.require_one_complaint("cannot reach west at west1:9092: ");
    assert!(!rig.complaints().concat().contains("sesame"));
}

#[test]
fn compressed_batches_are_opened_only_as_far_as_the_buffer_allows() {
    let mut rig = Rig::new(1, 1, "producer.buffer.memory = 30000\nproducer.batch.size = 2000");
    rig.create(WEST, NewTopic::new("t").partitions(8));
    let builder = Producer::builder(&rig.user).set_all(Rig::servers(WEST)).set("compression.type", "zstd");
    let producer = builder.set("batch.size", 100_000).set("linger.ms", 1000).build().unwrap();
    rig.run(async {
        let mut deliveries = Vec::new();
        for (index, number) in (0..8).flat_map(|index| (0..20).map(move |number| (index, number))) {
            let value = format!("{number:1000}");
            deliveries.push(producer.send(Record::new("t").partition(index).value(&value)).await.unwrap());
        }
        futures_util::future::try_join_all(deliveries).await.unwrap();
    });
    rig.start();
    let mut most_open = 0;
    let is_copied = || {
        let partitions = rig.view().partitions;
        most_open = most_open.max(partitions.iter().filter(|it| (1..20).contains(&it.position.0)).count());
        partitions.iter().filter(|it| it.copied == Offset(20)).count() == 8
    };
    rig.sim.run_until_true(super::PATIENCE, is_copied).unwrap();
    assert_eq!(most_open, 2);
    (0..8).for_each(|index| assert_eq!(rig.numbers(EAST, ("west.t", index)), all(0..20)));
}

#[test]
fn a_replication_factor_that_cannot_be_met_is_named() {
    for setting in ["replication.factor", "offset.storage.replication.factor"] {
        let mut rig = Rig::new(1, 1, &format!("{setting} = 3"));
        rig.create(WEST, NewTopic::new("t"));
        rig.start();
        rig.wait(20);
        rig.require_one_complaint(&format!("; {setting} is 3"));
        rig.stop().unwrap();
    }
}

/// Breaks the connection of each Metadata request that asks for all topics.
struct NoListings;

impl Gate for NoListings {
    fn judge(&mut self, _: Instant, frame: Frame<'_>) -> Passage {
        let bytes = frame.bytes;
        let is_metadata = frame.from == Side::Client && frame.client == "mirror" && bytes[..2] == [0, 3];
        // The list of topics follows the client's id and the header's tags, and begins with 0 if it is null.
        if is_metadata && bytes[11 + usize::from(bytes[9])] == 0 { Passage::Break } else { Passage::Pass }
    }

    fn is_spent(&self) -> bool {
        false
    }
}

#[test]
fn a_listing_of_topics_that_keeps_failing_is_told() {
    let mut rig = Rig::new(1, 1, "");
    rig.create(WEST, NewTopic::new("t"));
    rig.sim.network().set_gate(NoListings);
    rig.start();
    rig.wait(45);
    rig.require_one_complaint("cannot list the clusters' topics");
}
