//! The Host's engine on a simulated disk that fails.

use klamm_sim::Failing;

use super::*;

const STEPS: u64 = 36;

fn open(host: &Host, story: Story) -> Result<Box<dyn Engine>, Error> {
    open_engines(host, EngineKind::Host, Path::new("/state"), MEMORY_BYTES)?.open(&name("totals"), story.is_segmented)
}

#[test]
fn a_power_cut_at_any_operation_leaves_the_changelog_up_to_a_checkpoint() {
    for story in Story::BOTH {
        let mut checkpoints = std::collections::BTreeSet::new();
        for operations in 0.. {
            let sim = Sim::new(operations);
            let machine = sim.machine("app");
            let (mut has_ended, mut steps) = (false, 0);
            // The second cut meets what the first one left.
            for operations in [operations, operations % 30] {
                let host = machine.boot();
                machine.disk().cut_power_after(operations);
                let run = open(&host, story).and_then(|mut engine| {
                    for step in reached(&*engine)..STEPS {
                        steps = steps.max(step + 1);
                        story.play(&mut *engine, step..step + 1)?;
                    }
                    engine.close()
                });
                assert_ne!(kind_of(run.clone()), Some(ErrorKind::DamagedStore));
                has_ended |= run.is_ok() && operations >= 30;
                machine.power_off();
                machine.disk().cut_power_after(u64::MAX);
            }
            let mut engine = open(&machine.boot(), story).unwrap();
            checkpoints.insert(reached(&*engine));
            story.assert_restores(&mut *engine, steps);
            if has_ended {
                break;
            }
        }
        assert!(checkpoints.len() > 5 && checkpoints.contains(&STEPS), "{checkpoints:?}");
    }
}

#[test]
fn a_kill_loses_nothing_and_a_power_loss_nothing_that_was_closed() {
    let (sim, story) = (Sim::new(1), Story::BOTH[1]);
    let machine = sim.machine("app");
    let mut engine = open(&machine.boot(), story).unwrap();
    story.play(&mut *engine, 0..STEPS).unwrap();
    let engine = open(&machine.boot(), story).unwrap();
    assert_eq!(reached(&*engine), STEPS);
    engine.close().unwrap();
    machine.power_off();
    assert!(rows(&*open(&machine.boot(), story).unwrap()).unwrap() == story.rows_after(STEPS));
}

#[test]
fn a_write_that_failed_is_not_covered_up_by_a_later_one() {
    let (sim, story) = (Sim::new(1), Story::BOTH[0]);
    let machine = sim.machine("app");
    let host = machine.boot();
    let mut engine = open(&host, story).unwrap();
    story.play(&mut *engine, 0..3).unwrap();
    machine.disk().set_failing(Failing::Writes);
    assert_eq!(kind_of(story.play(&mut *engine, 3..4)), Some(ErrorKind::Store));
    machine.disk().set_failing(Failing::Nothing);
    assert_eq!(kind_of(story.play(&mut *engine, 4..5)), Some(ErrorKind::Store));
    assert_eq!(kind_of(engine.close()), Some(ErrorKind::Store));
    story.assert_restores(&mut *open(&host, story).unwrap(), 5);
}
