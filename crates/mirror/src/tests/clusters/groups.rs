use klamm_client::NewTopic;
use klamm_wire::{Offset, TopicPartition};

use super::{EAST, Rig, WEST};

#[test]
fn translated_offsets_land_at_or_before_the_record_and_outlive_the_source() {
    let mut rig = Rig::new(1, 1, "");
    rig.create(WEST, NewTopic::new("t"));
    rig.write(0..500);
    assert_eq!(rig.translated(), None);
    rig.start();
    rig.until_copied(500);
    for (upstream, downstream) in [(0, 0), (50, 1), (202, 202), (450, 405), (500, 500), (150, 102)] {
        rig.commit(upstream);
        rig.wait(3);
        assert_eq!(rig.translated(), Some(downstream), "from {upstream}");
    }
    let syncs = rig.records(WEST, ("mm2-offset-syncs.east.internal", 0));
    let upstream = |it: klamm_client::ConsumedRecord| i64::from_be_bytes(it.value.unwrap()[..8].try_into().unwrap());
    assert_eq!(Vec::from_iter(syncs.into_iter().map(upstream)), [0, 101, 202, 303, 404, 499]);

    rig.crash();
    rig.start();
    rig.commit(310);
    rig.wait(3);
    rig.kill(WEST, 1);
    rig.crash();
    assert_eq!((rig.translated(), rig.synced()), (Some(304), None));
}

#[test]
fn no_checkpoint_passes_the_copies_of_a_crashed_run_until_they_are_made_again() {
    let mut rig = Rig::new(1, 1, "offset.flush.interval.ms = 600000\noffset.lag.max = 0\nproducer.batch.size = 100");
    rig.create(WEST, NewTopic::new("t"));
    rig.write(0..100);
    rig.start();
    rig.until_copied(100);
    rig.crash();
    let (mirror, east) = (rig.sim.machine("mirror"), rig.sim.machine("east1"));
    rig.sim.network().slow(&mirror, &east, std::time::Duration::from_millis(150));
    rig.commit(5);
    rig.start();
    rig.until(|| !rig.view().checkpoints.is_empty() && rig.view().partitions[0].copied > Offset(70));
    assert_eq!(rig.view().checkpoints[0].downstream, Offset(0));
    rig.until(|| rig.translated() == Some(105));
}

#[test]
fn group_sync_touches_only_idle_groups_and_never_rewinds() {
    let mut rig = Rig::new(
        1,
        1,
        "sync.group.offsets.enabled = true\nsync.group.offsets.interval.seconds = 1\noffset.lag.max = 0",
    );
    rig.create(WEST, NewTopic::new("t"));
    rig.write(0..20);
    rig.start();
    let after_commit = |upstream| {
        rig.commit(upstream);
        rig.wait(5);
        (rig.translated(), rig.synced())
    };
    assert_eq!(after_commit(5), (Some(5), Some(5)));
    assert_eq!(after_commit(3), (Some(3), Some(5)));
    let member = rig.member();
    assert_eq!(after_commit(9), (Some(9), Some(5)));
    rig.run(member.close()).unwrap();
    assert_eq!(after_commit(9), (Some(9), Some(9)));
    rig.run(rig.admin(EAST).alter_group_offsets("g", [(TopicPartition::new("west.t", 0), Offset(15))])).unwrap();
    assert_eq!(after_commit(12), (Some(12), Some(15)));
    assert_eq!(rig.complaints(), [] as [&str; 0]);
}
