//! A compaction that ends at any disk operation leaves a log that is right, and that can be compacted again.

use klamm_events::LogEvent;
use klamm_sim::Failing;

use super::model::Run;
use super::*;

/// Each loses the unsynced changes in another way.
const SEEDS: u64 = 4;

/// A log whose next compaction merges segments, removes tombstones and markers, and takes several passes.
fn ready(seed: u64) -> Table {
    let mut script = Run::new(1);
    (0..36).for_each(|_| script.write());
    let mut table = Table { key_bytes: 300, now: script.table.now, ..Table::with(eager(400), seed) };
    for (place, batch) in script.table.written.into_iter().enumerate() {
        table.epoch = header(&batch).leader_epoch().0;
        table.append(batch);
        if place == 20 {
            table.compact();
        }
    }
    (0..3).for_each(|producer| table.end_transaction(producer, Outcome::Abort));
    table.write("z=, z=, z=, z=, z=, z=");
    table.wait(RETENTION_MS);
    flush(&mut table.log).unwrap();
    table
}

fn check_and_go_on(mut table: Table, expected: &str) {
    table.check();
    table.compact();
    table.check();
    let values = |shown: &str| shown.split(' ').filter(|word| word.contains('=')).collect::<Vec<_>>().join(" ");
    assert_eq!(values(&table.shown()), values(expected));
    table.bench.machine.power_off();
    table.restart();
    table.check();
    assert_eq!([".draft", ".switch"].map(|extension| table.bench.paths_ending(extension).len()), [0, 0]);
    assert!(
        !table
            .bench
            .events()
            .iter()
            .any(|event| matches!(event, LogEvent::DamageFound { .. } | LogEvent::TornTailCut { .. }))
    );
}

/// How many disk operations the compaction takes, and what it leaves.
fn undisturbed() -> (u64, String) {
    let mut table = ready(0);
    let (before, segments, _) = (table.bench.disk().operations(), bases(&table.log).len(), table.bench.events());
    table.compact();
    assert!(bases(&table.log).len() < segments);
    assert!(matches!(table.bench.events()[..], [LogEvent::Compacted { passes: 2.., .. }]));
    (table.bench.disk().operations() - before, table.shown())
}

fn cut_after(operations: u64, seed: u64) -> Table {
    let mut table = ready(seed);
    table.bench.disk().cut_power_after(operations);
    let job = table.job();
    let _ = table.finish(job);
    table.bench.machine.power_off();
    table
}

#[test]
fn a_power_cut_at_any_operation_loses_nothing_and_brings_nothing_back() {
    let (operations, expected) = undisturbed();
    for seed in 0..operations * SEEDS {
        let _case = Case(format!("of a cut after {} operations, with seed {seed}", seed / SEEDS));
        let mut table = cut_after(seed / SEEDS, seed);
        table.restart();
        check_and_go_on(table, &expected);
    }
}

#[test]
fn neither_does_a_second_cut_while_recovery_completes_a_swap() {
    let (operations, expected) = undisturbed();
    let is_in_a_swap = |&first: &u64| !cut_after(first, first).bench.paths_ending(".switch").is_empty();
    for first in (0..operations).filter(is_in_a_swap).take(10) {
        for second in 0.. {
            let _case = Case(format!("of cuts after {first} and {second} operations"));
            let mut table = cut_after(first, first);
            table.bench.disk().cut_power_after(second);
            let has_recovered = table.bench.try_start().is_ok() && table.bench.machine.is_running();
            table.bench.machine.power_off();
            table.restart();
            check_and_go_on(table, &expected);
            if has_recovered {
                break;
            }
        }
    }
}

#[test]
fn a_full_disk_stops_compaction_and_leaves_the_log_in_service() {
    let (_, expected) = undisturbed();
    let mut failures = 0;
    for room in (0..2_000).step_by(100) {
        let (_case, mut table) = (Case(format!("of {room} free bytes")), ready(room));
        table.bench.disk().set_capacity_bytes(Some(table.bench.disk().used_bytes() + room));
        let job = table.job();
        failures += u32::from(table.finish(job).is_err());
        assert!(table.log.is_in_service() && table.bench.paths_ending(".draft").is_empty());
        table.bench.disk().set_capacity_bytes(None);
        check_and_go_on(table, &expected);
    }
    assert!(failures > 2);
}

#[test]
fn a_disk_that_fails_at_any_step_leaves_files_that_recover() {
    let (_, expected) = undisturbed();
    for (failing, steps) in
        [Failing::Syncs, Failing::Writes].into_iter().flat_map(|how| (0..8).map(move |steps| (how, steps)))
    {
        let mut table = ready(steps);
        let mut job = table.job().unwrap();
        (0..steps).for_each(|_| assert!(job.step().unwrap()));
        table.bench.disk().set_failing(failing);
        assert!(table.finish(Some(job)).is_err());
        table.bench.disk().set_failing(Failing::Nothing);
        table.restart();
        check_and_go_on(table, &expected);
    }
}
