use proptest::prelude::*;

use super::*;

const RULES: Rules = Rules { standbys: 1, warmups: 2, acceptable_lag: 100 };

fn task(partition: i32) -> TaskId {
    TaskId { subtopology: 0, partition }
}

fn applicant(active: &[i32], offsets: &[(i32, i64)]) -> Applicant {
    let offsets = offsets.iter().map(|&(partition, offset)| (task(partition), offset)).collect();
    Applicant { threads: vec![active.iter().copied().map(task).collect()], offsets }
}

/// Each instance as `active / standby`, with a star on what warms up.
#[track_caller]
fn check(tasks: i32, instances: &[Applicant], rules: Rules, expected: &[&str]) {
    let written = |portion: &Portion| {
        let active = portion.threads[0].iter().map(|it| it.partition.to_string());
        let star = |it| if portion.warming.contains(it) { "*" } else { "" };
        let standby = portion.standby.iter().map(|it| format!("{}{}", it.partition, star(it)));
        active.chain(["/".to_owned()]).chain(standby).collect::<Vec<_>>().join(" ")
    };
    let portions = assign(&[Work { tasks, has_stores: true }], instances, rules);
    assert_eq!(portions.iter().map(written).collect::<Vec<_>>(), expected);
}

#[test]
fn an_orphan_goes_to_its_standby() {
    let instances = [applicant(&[0], &[(0, 50)]), applicant(&[1], &[(1, 50), (2, 40)])];
    check(3, &instances, Rules { standbys: 0, ..RULES }, &["0 /", "1 2 /"]);
}

#[test]
fn a_newcomer_warms_up_before_it_takes_large_stores() {
    let (rules, all) = (Rules { standbys: 0, warmups: 1, ..RULES }, [(0, 900), (1, 900), (2, 900), (3, 900)]);
    let old = || applicant(&[0, 1, 2, 3], &all);
    check(4, &[old(), applicant(&[], &[])], rules, &["0 1 2 3 /", "/ 2*"]);
    check(4, &[old(), applicant(&[], &[(2, 850)])], rules, &["0 1 3 /", "2 / 3*"]);
    check(4, &[old(), applicant(&[], &[])], Rules { acceptable_lag: 900, ..rules }, &["0 1 /", "2 3 /"]);
}

#[test]
fn a_store_from_before_a_reset_holds_no_move_up() {
    let instances =
        [applicant(&[0, 1], &[(0, 500), (1, 500)]), applicant(&[], &[(1, 500)]), applicant(&[2], &[(1, 9000)])];
    check(3, &instances, Rules { standbys: 0, ..RULES }, &["0 /", "1 /", "2 /"]);
}

#[test]
fn a_restarted_group_finds_its_stores() {
    let instances = [applicant(&[], &[(1, 5), (2, 5)]), applicant(&[], &[(0, 5), (3, 5)])];
    check(4, &instances, RULES, &["1 2 / 0 3", "0 3 / 1 2"]);
}

fn groups() -> impl Strategy<Value = (Vec<Work>, Vec<Applicant>, Rules)> {
    let work =
        prop::collection::vec((1..9, any::<bool>()).prop_map(|(tasks, has_stores)| Work { tasks, has_stores }), 1..4);
    let id = || (0..4u32, 0..9).prop_map(|(subtopology, partition)| TaskId { subtopology, partition });
    let threads = prop::collection::vec(prop::collection::btree_set(id(), 0..5), 1..4);
    let instance = (threads, prop::collection::btree_map(id(), 0..400i64, 0..10));
    let instances = prop::collection::vec(instance.prop_map(|(threads, offsets)| Applicant { threads, offsets }), 1..6);
    (work, instances, (0..3usize, 1..4usize).prop_map(|(standbys, warmups)| Rules { standbys, warmups, ..RULES }))
}

/// The group once every instance has caught up on what it was given.
fn caught_up(work: &[Work], portions: &[Portion]) -> Vec<Applicant> {
    let applicant = |portion: &Portion| {
        let held = portion.threads.iter().flatten().chain(&portion.standby);
        let offsets = held.filter(|it| work[it.subtopology as usize].has_stores).map(|&it| (it, 1000)).collect();
        Applicant { threads: portion.threads.clone(), offsets }
    };
    portions.iter().map(applicant).collect()
}

proptest! {
    #[test]
    fn every_task_has_one_thread_and_its_standbys_elsewhere((work, instances, rules) in groups()) {
        let portions = assign(&work, &instances, rules);
        let held: usize = portions.iter().flat_map(|it| &it.threads).map(BTreeSet::len).sum();
        prop_assert_eq!(held, work.iter().map(|it| it.tasks as usize).sum::<usize>());
        prop_assert!(portions.iter().map(|it| it.warming.len()).sum::<usize>() <= rules.warmups);
        for (subtopology, part) in (0..).zip(&work) {
            for id in (0..part.tasks).map(|partition| TaskId { subtopology, partition }) {
                let home = portions.iter().find(|it| it.threads.iter().any(|it| it.contains(&id)));
                prop_assert!(!home.expect("it has a home").standby.contains(&id));
                let warming = portions.iter().filter(|it| it.warming.contains(&id)).count();
                let wanted = if part.has_stores { rules.standbys.min(instances.len() - 1) } else { 0 };
                prop_assert_eq!(portions.iter().filter(|it| it.standby.contains(&id)).count(), wanted.max(warming));
            }
        }
    }

    #[test]
    fn a_group_comes_to_rest_in_balance((work, instances, rules) in groups()) {
        let mut portions = assign(&work, &instances, rules);
        for _ in 0..24 {
            portions = assign(&work, &caught_up(&work, &portions), rules);
        }
        let threads = |portions: &[Portion]| Vec::from_iter(portions.iter().flat_map(|it| it.threads.clone()));
        prop_assert_eq!(threads(&assign(&work, &caught_up(&work, &portions), rules)), threads(&portions));
        prop_assert!(portions.iter().all(|it| it.warming.is_empty()));
        let loads: Vec<_> = threads(&portions).iter().map(BTreeSet::len).collect();
        prop_assert!(loads.iter().max().unwrap() - loads.iter().min().unwrap() <= 1, "{:?}", loads);
    }

    #[test]
    fn a_departure_moves_only_its_own_tasks(tasks in 1..30, instances in 2..7usize, leaver in 0..2usize) {
        let work = [Work { tasks, has_stores: true }];
        let mut before = assign(&work, &vec![applicant(&[], &[]); instances], RULES);
        before.remove(leaver);
        let after = assign(&work, &caught_up(&work, &before), RULES);
        prop_assert!(before.iter().zip(&after).all(|(before, after)| before.threads[0].is_subset(&after.threads[0])));
    }
}
