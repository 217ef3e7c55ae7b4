//! Restoring, standing by, rebuilding and removing stores.

use std::path::Path;

use klamm_events::TaskRole;
use klamm_streams::{TopologyBuilder, serdes};

use super::rig::{EXACTLY_ONCE, Rig, counting, once};

const UNCACHED: (&str, &str) = ("statestore.cache.max.bytes", "0");

fn restored(rig: &mut Rig<'_>, name: &str) -> u64 {
    rig.streams(name).metrics().restored
}

#[test]
fn a_kill_keeps_the_stores_and_a_wipe_replays_the_changelog() {
    for guarantee in ["at_least_once", "exactly_once_v2"] {
        once(2, |rig| {
            rig.start("a", &counting(), &[UNCACHED, ("processing.guarantee", guarantee)]);
            rig.send_rounds(5);
            rig.assert_counted(5);
            rig.act("wait 2s");

            rig.act("restart app a");
            rig.send_rounds(1);
            rig.assert_counted(6);
            assert_eq!(restored(rig, "a"), 0);
            rig.act("wait 2s");

            rig.act("wipe app a");
            rig.act("start app a");
            rig.send_rounds(1);
            rig.assert_counted(7);
            assert_eq!(restored(rig, "a"), 60);
        });
    }
}

#[test]
fn a_standby_takes_over_without_replaying() {
    once(2, |rig| {
        for name in ["a", "b"] {
            rig.start(name, &counting(), &[UNCACHED, EXACTLY_ONCE, ("num.standby.replicas", "1")]);
        }
        rig.until_running(&[("a", 1), ("b", 1)]);
        assert_eq!(rig.tasks("b", TaskRole::Standby), rig.tasks("a", TaskRole::Active));
        rig.send_rounds(5);
        rig.assert_counted(5);
        let rows = rig.view("b").unwrap().tasks.into_iter().flat_map(|task| task.stores[0].rows.to_vec());
        assert_eq!(Vec::from_iter(rows.map(|row| row.value)), ["5"; 10]);

        rig.act("wipe app a");
        rig.send_rounds(1);
        rig.assert_counted(6);
        assert_eq!(restored(rig, "b"), 0);
    });
}

#[test]
fn a_large_store_moves_only_after_it_has_warmed_up_and_is_then_removed() {
    once(2, |rig| {
        let settings = [UNCACHED, ("acceptable.recovery.lag", "10"), ("state.cleanup.delay.ms", "20000")];
        rig.start("a", &counting(), &settings);
        rig.send_rounds(50);
        rig.assert_counted(50);

        rig.start("b", &counting(), &settings);
        rig.until(|rig| rig.tasks("b", TaskRole::Standby).len() == 1);
        assert_eq!(rig.tasks("a", TaskRole::Active).len(), 2);
        rig.until_running(&[("a", 1), ("b", 1)]);
        assert_eq!((restored(rig, "b"), rig.said("a", "removed").len()), (0, 0));

        rig.act("wait 21s");
        let moved = &rig.tasks("b", TaskRole::Active)[0];
        assert_eq!(rig.said("a", "removed"), [format!("a removed the stores of task {moved}, which has moved away")]);
        rig.close("b");
        rig.send_rounds(1);
        rig.assert_counted(51);
        assert!(restored(rig, "a") >= 50);
    });
}

#[test]
fn a_damaged_store_is_rebuilt() {
    once(1, |rig| {
        rig.start("a", &counting(), &[]);
        rig.send_rounds(3);
        rig.assert_counted(3);
        rig.close("a");
        rig.host("a").disk().replace(Path::new("state/app/0_0/counts/state"), b"not what a store writes").unwrap();

        rig.act("restart app a");
        rig.send_rounds(1);
        rig.assert_counted(4);
        assert_eq!(rig.said("a", "rebuilds the store counts of task 0_0").len(), 1);
    });
}

#[test]
fn a_store_that_does_not_fit_its_changelog_is_rebuilt() {
    once(1, |rig| {
        rig.start("a", &counting(), &[]);
        rig.send_rounds(3);
        rig.assert_counted(3);
        rig.close("a");
        rig.act("delete topic app-counts-changelog");
        rig.act("restart app a");
        rig.send_rounds(4);
        rig.assert_counted(4);
        assert_eq!(rig.said("a", "made from another topic named app-counts-changelog").len(), 1);

        rig.close("a");
        rig.send("app-counts-changelog", [("k0", 9i64.to_be_bytes()), ("k0", 40i64.to_be_bytes())]);
        rig.act("set topic app-counts-changelog cleanup.policy=delete");
        rig.act("delete records app-counts-changelog-0 before 11");
        rig.act("restart app a");
        rig.send_rounds(5);
        assert_eq!(rig.until_counted(5), [45, 5, 5, 5, 5, 5, 5, 5, 5, 5]);
        assert_eq!(rig.said("a", "got to offset 10 of app-counts-changelog-0, which holds 11 to 12").len(), 1);
        assert_eq!(rig.said("a", "has cleanup.policy=delete and needs compact").len(), 1);
    });
}

#[test]
fn uncommitted_changes_at_their_cap_bring_the_commit_forward() {
    once(1, |rig| {
        rig.start("a", &counting(), &[("commit.interval.ms", "3600000"), ("statestore.cache.max.bytes", "20000")]);
        rig.send_rounds(1);
        rig.until(|rig| rig.streams("a").metrics().processed == 10);
        rig.act("wait 5s");
        assert_eq!(rig.read("out").len(), 0);
        rig.send("in", (0..500).map(|key| (key.to_string(), "v")));
        rig.until(|rig| rig.read("out").len() > 400);
    });
}

#[test]
fn a_global_table_is_loaded_before_any_record_is_processed_and_is_followed() {
    once(2, |rig| {
        rig.act("create topic names partitions=3");
        rig.send("names", (0..3000).map(|number| (format!("k{}", number % 10), format!("name {}", number / 10))));
        rig.send_rounds(1);
        let builder = TopologyBuilder::new();
        let names = builder.global_table("names", "names", serdes::string(), serdes::string());
        let stream = builder.stream("in", serdes::string(), serdes::string());
        stream
            .join_global(&names, |key, _| key.clone(), |_, name| name.clone())
            .with_value_serde(serdes::string())
            .to("out");
        rig.start("a", &builder.build().unwrap(), &[]);
        rig.until(|rig| rig.read("out").len() == 10);
        assert!(rig.read("out").iter().all(|record| record.value.as_deref() == Some(b"name 299")));

        rig.send("names", [("k0", "new")]);
        rig.act("wait 2s");
        rig.act("restart app a");
        rig.send("in", [("k0", "v")]);
        rig.until(|rig| rig.read("out").iter().any(|record| record.value.as_deref() == Some(b"new")));
        let loads = ["3000 records", "0 records"].map(|it| format!("a loaded the global store names by reading {it}"));
        assert_eq!(rig.said("a", "loaded"), loads);
    });
}
