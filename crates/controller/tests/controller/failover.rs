//! Nothing acknowledged is lost, whatever happens to a minority of the controllers.

use klamm_events::ControllerEvent;

use crate::harness::*;

#[test]
fn no_topic_is_lost_with_the_active_controller_which_then_catches_up_by_snapshot() {
    for seed in 0..6 {
        let mut quorum = Quorum::new(seed, 3, &[OFTEN_COMPACTED]);
        let (creating, acknowledged) = quorum.keep_creating(SECOND / 100);
        quorum.sim.run_for(SECOND / 2 + SECOND / 500 * seed as u32);
        let (victim, before, lost_at) = (quorum.active(), acknowledged.lock().len(), quorum.sim.now());
        if seed % 2 == 0 {
            quorum.machine(victim).kill()
        } else {
            _ = quorum.machine(victim).power_off()
        }
        quorum.until(|| acknowledged.lock().len() > before + 30);
        assert!(quorum.sim.now() - lost_at < 6 * SECOND);
        drop(creating);
        quorum.start(victim);
        quorum.expect_everywhere(&acknowledged.lock());
        assert!(quorum.has_told(victim, "by a snapshot"));
        assert!((0..3).all(|node| !quorum.has_told(node, "heartbeats stopped")));
    }
}

#[test]
fn a_wiped_follower_catches_up_though_the_log_is_compacted_while_it_installs_a_snapshot() {
    for seed in 0..5 {
        let mut quorum = Quorum::new(seed, 3, &[(OFTEN_COMPACTED.0, "1")]);
        quorum.create("early");
        quorum.sim.run_for(SECOND);
        let follower = (quorum.active() + 1) % 3;
        quorum.machine(follower).wipe();
        quorum.start(follower);
        quorum.machine(follower).disk().set_delay(SECOND / 50);
        quorum.until(|| quorum.view(follower).snapshot.is_some());
        (0..10).for_each(|number| _ = quorum.create(&format!("late-{number}")));
        quorum.sim.run_for(SECOND);
        quorum.create("last");
        quorum.expect_everywhere(&names(&["early", "last"]));
    }
}

#[test]
fn a_leader_that_is_cut_off_acknowledges_nothing_and_stands_down() {
    let quorum = Quorum::new(1, 3, &[]);
    let (old, network) = (quorum.active(), quorum.sim.network());
    for other in (0..3).filter(|&node| node != old) {
        network.cut(&quorum.machine(old), &quorum.machine(other));
    }
    let error = quorum.finish(create(&quorum.link, "doubtful", 1, SECOND / 2)).unwrap_err();
    assert!(error.may_have_taken_effect());
    quorum.until(|| {
        let active: Vec<_> = (0..3).filter(|&node| quorum.view(node).active).collect();
        assert!(active.len() <= 1);
        active.iter().any(|&node| node != old)
    });
    assert!(quorum.has_told(old, "a majority of the controllers does not answer"));
    quorum.create("certain");

    let new = quorum.active();
    network.heal_all();
    quorum.expect_everywhere(&names(&["certain"]));
    assert_eq!((quorum.active(), quorum.topics(old)), (new, names(&["certain"])));
}

#[test]
fn a_leader_carries_on_when_its_followers_come_back() {
    let quorum = Quorum::new(1, 2, &[]);
    let follower = quorum.machine(1 - quorum.active());
    follower.pause();
    assert!(quorum.finish(create(&quorum.link, "delayed", 1, 20 * SECOND)).is_err());
    follower.resume();
    quorum.create("orders");
    quorum.expect_everywhere(&names(&["delayed", "orders"]));
}

#[test]
fn a_controller_that_was_paused_blames_no_broker() {
    let quorum = Quorum::new(1, 1, &[]);
    quorum.machine(0).pause();
    quorum.sim.run_for(MINUTE);
    quorum.machine(0).resume();
    quorum.sim.run_for(MINUTE);
    quorum.create("orders");
    assert!(!quorum.has_told(0, "heartbeats stopped"));
}

#[test]
fn a_stopping_leader_hands_over_at_once() {
    for idle in [std::time::Duration::ZERO, 5 * SECOND] {
        let quorum = Quorum::new(1, 3, &[]);
        quorum.sim.run_for(idle);
        let (old, stopped) = (quorum.active(), quorum.sim.now());
        quorum.finish(quorum.controller(old).stop());
        quorum.create("orders");
        assert!(quorum.sim.now() - stopped < SECOND / 5);
        assert!(quorum.has_told(old, "it is stopping"));
    }
}

#[test]
fn a_dropped_controller_leaves_no_task_behind() {
    let mut quorum = Quorum::planned(1, 3, &[]);
    (0..3).for_each(|node| quorum.start(node));
    quorum.sim.run_for(SECOND);
    quorum.active();
    quorum.nodes.clear();
    quorum.sim.run_for(SECOND);
    assert_eq!((quorum.sim.next_event(), quorum.sim.network().connection_count()), (None, 0));
    assert_eq!(quorum.machine(0).disk().open_files(), 0);
}

/// Strikes controllers at random while topics are created, and returns the trace hash.
fn storm(seed: u64, is_watched: bool) -> u64 {
    let size = if seed % 4 == 3 { 5 } else { 3 };
    let mut quorum = Quorum::new(seed, size, &[OFTEN_COMPACTED]);
    let (dice, network) = (quorum.sim.machine("dice").boot(), quorum.sim.network());
    let (creating, acknowledged) = quorum.keep_creating(SECOND / 5);
    let pick = || dice.random_below(size as u64) as usize;
    let pass = |quorum: &Quorum| {
        let look = || is_watched && (0..size).any(|node| quorum.view(node).term == u64::MAX);
        quorum.sim.run_until_true(SECOND / 1000 * dice.random_below(4000) as u32, look).unwrap_err();
    };
    for _ in 0..10 {
        let node = (0..size).find(|&node| quorum.view(node).active && dice.random_below(2) == 0).unwrap_or_else(pick);
        let machine = quorum.machine(node);
        machine.disk().set_delay(SECOND / 1000 * dice.random_below(20) as u32);
        match dice.random_below(7) {
            0 => machine.kill(),
            1 => _ = machine.power_off(),
            2 if (0..size).all(|node| quorum.view(node).voting) => machine.wipe(),
            3 => machine.pause(),
            4 => (0..size).for_each(|node| _ = quorum.machine(node).power_off()),
            5 => network.cut_one_way(&machine, &quorum.machine((node + 1) % size)),
            _ => (1..size).for_each(|step| network.cut(&machine, &quorum.machine((node + step) % size))),
        }
        pass(&quorum);
        network.heal_all();
        machine.resume();
        for node in 0..size {
            if !quorum.machine(node).is_running() {
                quorum.start(node);
            }
        }
        pass(&quorum);
    }
    let before = acknowledged.lock().len();
    quorum.until(|| acknowledged.lock().len() > before);
    drop(creating);
    quorum.expect_everywhere(&acknowledged.lock());

    let mut leaders = std::collections::BTreeMap::new();
    for (node, event) in (0..size).flat_map(|node| quorum.events(node).into_iter().map(move |event| (node, event))) {
        if let ControllerEvent::ControllerActivated { term } = event {
            assert_eq!(*leaders.entry(term).or_insert(node), node, "seed {seed}: two leaders in term {term}");
        }
    }
    quorum.sim.trace_hash()
}

#[test]
fn no_topic_is_lost_in_a_storm_of_faults() {
    let seeds = std::env::var("SEEDS").unwrap_or("0..20".to_owned());
    let (first, end) = seeds.split_once("..").expect("SEEDS is a range, such as 0..1000");
    (first.parse().unwrap()..end.parse().unwrap()).for_each(|seed| _ = storm(seed, false));
}

#[test]
fn equal_seeds_give_equal_traces_whether_watched_or_not() {
    let trace = storm(1, false);
    assert_eq!(storm(1, true), trace);
    assert_ne!(storm(2, false), trace);
}

#[test]
fn a_request_that_is_repeated_for_a_slow_disk_gets_its_first_answer() {
    let quorum = Quorum::new(1, 1, &[]);
    quorum.create("quick");
    quorum.machine(0).disk().set_sync_time(3 * SECOND);
    let before = quorum.sim.now();
    quorum.create("slow");
    assert!(quorum.sim.now() - before >= 3 * SECOND);
    let (code, _) = quorum.finish(create(&quorum.link, "slow", 1, 20 * SECOND)).unwrap();
    assert_eq!(code, klamm_wire::ErrorCode::TopicAlreadyExists);
}
