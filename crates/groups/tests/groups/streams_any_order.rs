//! Whatever happens to a streams group, no task runs twice, the log holds everything, and the group settles evenly.

use std::collections::BTreeSet;

use klamm_events::GroupState;
use klamm_groups::assignor::sticky::{Work, Worker, assign};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::driver::*;
use crate::streams_driver::*;

const NAMES: [&str; 5] = ["a1", "a2", "b1", "b2", "c1"];

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1071),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Panics if a task is active twice, or twice in one process.
fn require_exclusive<'a>(holders: impl Iterator<Item = (&'a str, &'a Tasks)>) {
    let (mut active, mut housed) = (BTreeSet::new(), BTreeSet::new());
    for (process, tasks) in holders {
        for (task, role) in tasks {
            assert!(*role == Role::Standby || active.insert(task), "{task:?} is active twice");
            assert!(housed.insert((process, task)), "process {process} has {task:?} twice");
        }
    }
}

fn count(tasks: &Tasks, role: Role) -> usize {
    tasks.iter().filter(|(_, has)| *has == role).count()
}

/// A member that is turned away gives up its tasks, and joins again.
fn beat(thread: &mut Thread, driver: &mut Driver) {
    if let Err(ErrorCode::FencedMemberEpoch | ErrorCode::UnknownMemberId) = thread.beat(driver) {
        (thread.request.epoch, thread.held) = (JOIN_EPOCH, Tasks::new());
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn no_task_is_held_twice_and_the_group_settles(steps in prop::collection::vec((0..12, 0..NAMES.len()), 0..80)) {
        let (mut driver, mut threads) = (with_topics(7), NAMES.map(Thread::new));
        beat(&mut threads[0], &mut driver);
        for (step, who) in steps {
            match step {
                0 => drop(threads[who].leave(&mut driver)),
                1 => drop(driver.call(threads[who].heartbeat())),
                2 => driver.set_for_group("streams.num.standby.replicas", &(who % 3).to_string()),
                3 => {
                    let mut next = driver.successor_after_compacting(driver.log.len() * who / 4);
                    prop_assert_eq!(next.streams(), driver.streams());
                    driver = next;
                }
                4 => {
                    driver.refusing_writes = true;
                    beat(&mut threads[who], &mut driver);
                    driver.refusing_writes = false;
                }
                _ => beat(&mut threads[who], &mut driver),
            }
            require_exclusive(threads.iter().map(|thread| (&thread.request.member[..1], &thread.held)));
        }
        driver.set_for_group("streams.num.standby.replicas", "2");
        (0..6).for_each(|_| threads.iter_mut().for_each(|thread| beat(thread, &mut driver)));
        prop_assert_eq!(driver.state(), (GroupState::Stable, NAMES.len()));
        let total = |role| threads.iter().map(|thread| count(&thread.held, role)).sum::<usize>();
        prop_assert_eq!((total(Role::Active), total(Role::Standby)), (7, 14));
    }

    #[test]
    fn the_assignor_is_even_and_moves_only_what_a_newcomer_needs(
        processes in prop::collection::vec(0..4_usize, 2..9),
        sizes in prop::collection::vec((1..12, any::<bool>()), 1..4),
        standbys in 0..3_u32,
    ) {
        let work = |(id, &(tasks, has_state)): (usize, _)| Work { subtopology: id.to_string().into(), tasks, has_state };
        let work: Vec<_> = sizes.iter().enumerate().map(work).collect();
        let names: Vec<_> = processes.iter().map(|&process| ["a", "b", "c", "d"][process]).collect();
        let share = |before: &[Tasks]| {
            let workers: Vec<_> = names.iter().zip(before).map(|(process, had)| Worker { process, had }).collect();
            assign(&workers, &work, standbys)
        };
        let mut before = share(&vec![Tasks::new(); names.len() - 1]);
        before.push(Tasks::new());
        let after = share(&before);
        require_exclusive(names.iter().copied().zip(&after));

        let active: Vec<_> = after.iter().map(|tasks| count(tasks, Role::Active)).collect();
        prop_assert_eq!(active.iter().sum::<usize>(), sizes.iter().map(|(tasks, _)| *tasks as usize).sum::<usize>());
        prop_assert!(active.iter().max().unwrap() - active.iter().min().unwrap() <= 1);
        let moved = after.iter().zip(&before).flat_map(|(now, had)| now.difference(had));
        prop_assert_eq!(moved.filter(|(_, role)| *role == Role::Active).count(), *active.last().unwrap());
        let copies = (standbys as usize).min(BTreeSet::from_iter(&names).len() - 1);
        let stateful: i32 = work.iter().filter(|work| work.has_state).map(|work| work.tasks).sum();
        prop_assert_eq!(after.iter().map(|tasks| count(tasks, Role::Standby)).sum::<usize>(), copies * stateful as usize);
    }
}
