use std::sync::Arc;

use super::{Reader, actions};
use crate::protocol::{ClientKind, Duty, Life, Scene, StateStore, WindowPhase};

fn duties(scene: &Scene, name: &str) -> Vec<Duty> {
    scene.instances[&format!("client {name}")].tasks.iter().map(|task| task.duty).collect()
}

fn only_store(scene: &Scene) -> &StateStore {
    assert_eq!(scene.stores.len(), 1);
    scene.stores.values().next().unwrap()
}

#[test]
fn a_wiped_instance_leaves_its_task_behind_and_its_restore_goes_back_to_the_wipe() {
    let mut reader = Reader::after(&[
        "create topic payments",
        "create topic totals",
        "add streams a app=totals commit.interval.ms=100 session.timeout.ms=6000",
        "wait until streams a is running",
        "send 1 record to payments key ann value 5",
        "send 1 record to payments key bob value junk",
        "wait 1s",
    ]);
    let ann = Arc::clone(&only_store(&reader.scene).rows[0]);
    reader.act(&["send 1 record to payments key bob value 7", "wait 1s"]);
    let rows =
        |scene: &Scene| Vec::from_iter(only_store(scene).rows.iter().map(|it| format!("{}={}", it.key, it.value)));
    assert_eq!(rows(&reader.scene), ["ann=5", "bob=7"]);
    assert!(Arc::ptr_eq(&ann, &only_store(&reader.scene).rows[0]), "frames share a row that stays the same");
    assert_eq!(reader.scene.instances["client a"].counts.skipped, 1);
    assert_eq!(reader.scene.groups["totals"].members[0].client, "client a");
    let before = reader.clock.as_ref().unwrap().frame;

    reader.act(&["wipe streams a", "wait 1s"]);
    assert_eq!((duties(&reader.scene, "a"), reader.scene.stores.len()), (vec![Duty::Orphaned], 0));
    assert_eq!(reader.scene.groups["totals"].members[0].client, "client a");
    assert!(reader.scene.applications.contains_key("totals"));

    reader.act(&["start streams a", "wait until streams a is running"]);
    assert_eq!(duties(&reader.scene, "a"), [Duty::Active]);
    let restore = reader.entry("restored task 0_0 by replaying 2 changelog records");
    assert_eq!(actions(&restore.causes)[0], "wipe streams a");

    reader.act(&["remove streams a"]);
    assert!(reader.scene.applications.is_empty() && reader.scene.instances.is_empty());
    reader.seek(before);
    assert_eq!(rows(&reader.scene), ["ann=5", "bob=7"]);
}

#[test]
fn a_window_is_open_then_in_grace_then_closed_and_a_late_record_is_told() {
    let mut reader = Reader::after(&[
        "create topic clicks",
        "create topic click-rates",
        "add streams a app=clicks parts=rates window=10s grace=5s",
        "wait until streams a is running",
    ]);
    let mut click = |time: &str| {
        reader.act(&[&format!("send 1 record to clicks key ann value home at {time}"), "wait 1s"]);
        Vec::from_iter(only_store(&reader.scene).rows.iter().map(|row| row.window.unwrap().phase.unwrap()))
    };
    assert_eq!(click("9999ms"), [WindowPhase::Open]);
    assert_eq!(click("10s"), [WindowPhase::Grace, WindowPhase::Open]);
    assert_eq!(click("15s"), [WindowPhase::Closed, WindowPhase::Open]);
    click("1s");
    assert_eq!(reader.scene.instances["client a"].counts.late, 1);
    let late = reader.entry("dropped offset 3 of clicks-0");
    assert_eq!(late.causes[0].text, "it was 14 s behind stream time, and its window had closed");
    assert!(late.meaning.unwrap().contains("grace"));
}

#[test]
fn the_registry_is_a_client_that_can_die() {
    let mut reader = Reader::after(&["start registry", "wait 2s"]);
    let seen = |reader: &Reader| reader.scene.clients.get("client registry").map(|it| (it.kind, it.life));
    assert_eq!(seen(&reader), Some((ClientKind::Registry, Life::Running)));
    reader.act(&["pause registry", "wait 1s"]);
    assert_eq!(seen(&reader), Some((ClientKind::Registry, Life::Paused)));
    reader.act(&["kill registry", "wait 1s"]);
    assert_eq!(seen(&reader), Some((ClientKind::Registry, Life::Down)));
}
