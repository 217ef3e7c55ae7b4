//! Power cuts at every disk operation: what was flushed is there, and nothing wrong is served.

use crate::harness::Case;
use crate::model::Action::{self, *};
use crate::model::Run;

#[rustfmt::skip]
const WORKLOAD: &[Action] = &[
    Append(1), Append(3), Append(2), Append(4), Append(1), Append(2), Append(3), Append(3), Append(4), Flush,
    NewEpoch, Append(2), BeginFlush, Append(4), Append(4), RunJobs, Append(1), Flush, Append(2), Flush,
    Append(3), Truncate(2), NewEpoch, Append(2), Append(4), BeginFlush, Truncate(14), RunJobs,
    Append(4), Append(4), Append(4), Append(4), Append(1), Kill, Append(2), Retain, Flush, Wait, Retain,
    Append(3), Append(3), Close, NewEpoch, Append(4), Truncate(8), Append(4), Append(4), Close,
    Append(4), Append(4), Append(4), Append(4), Append(4), Append(4), Append(4), Append(4), Append(4), Retain,
    AdvanceStart(3), Append(1), AdvanceStart(100), Append(2), Flush,
    RestartAt(50), Append(2), Flush, Truncate(30), Append(3), Close,
];
/// Each tears the unsynced writes in another way.
const SEEDS: u64 = 8;

fn all_operations() -> u64 {
    let mut run = Run::new(0);
    WORKLOAD.iter().for_each(|&action| run.act(action).unwrap());
    println!("the workload takes {} disk operations", run.bench.disk().operations());
    run.bench.disk().operations()
}

/// Runs the workload until the power goes.
fn cut_after(operations: u64, seed: u64) -> Run {
    let mut run = Run::new(seed);
    run.bench.disk().cut_power_after(operations);
    for &action in WORKLOAD {
        let outcome = run.act(action);
        if !run.bench.machine.is_running() {
            run.bench.machine.power_off();
            return run;
        }
        outcome.unwrap();
    }
    panic!("the workload ended before the cut");
}

/// The recovered log must also work, and keep what it then flushes.
fn recover_and_go_on(mut run: Run) {
    run.reopen().unwrap();
    run.check_recovery();
    for action in [NewEpoch, Append(2), Flush, Append(1)] {
        run.act(action).unwrap();
    }
    run.bench.machine.power_off();
    run.reopen().unwrap();
    run.check_recovery();
}

#[test]
fn a_power_cut_at_any_operation_loses_nothing_that_was_flushed() {
    for seed in 0..all_operations() * SEEDS {
        let _case = Case(format!("of a cut after {} operations, with seed {seed}", seed / SEEDS));
        recover_and_go_on(cut_after(seed / SEEDS, seed));
    }
}

#[test]
fn a_power_cut_during_recovery_loses_nothing_either() {
    for first in (0..all_operations()).step_by(3) {
        for second in 0.. {
            let _case = Case(format!("of cuts after {first} and {second} operations"));
            let mut run = cut_after(first, first);
            run.bench.disk().cut_power_after(second);
            let has_recovered = run.reopen().is_ok() && run.bench.machine.is_running();
            run.bench.machine.power_off();
            recover_and_go_on(run);
            if has_recovered {
                break;
            }
        }
    }
}
