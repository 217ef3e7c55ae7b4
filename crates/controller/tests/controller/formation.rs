//! How a cluster comes to be, and who may join it.

use klamm_controller::ControllerError;
use klamm_host::Instant;
use klamm_wire::NodeId;

use crate::harness::*;

#[test]
fn a_cluster_forms_and_restarts_without_waiting_for_any_timeout() {
    for (seed, size) in (0..12).zip([1, 2, 3, 5].into_iter().cycle()) {
        let mut quorum = Quorum::new(seed, size, &[]);
        quorum.create("first");
        let took = quorum.sim.now() - Instant::ORIGIN;
        assert!(took < SECOND / 10, "{size} controllers took {took:?}");
        let cluster_id = quorum.finish(quorum.controller(0).cluster_id());
        quorum.expect_everywhere(&names(&["first"]));

        (0..size).for_each(|node| _ = quorum.machine(node).power_off());
        let stopped = quorum.sim.now();
        (0..size).for_each(|node| quorum.start(node));
        assert_eq!(quorum.topics(quorum.active()), names(&["first"]));
        assert!(quorum.sim.now() - stopped < SECOND / 10);
        for node in 0..size {
            assert_eq!(quorum.finish(quorum.controller(node).cluster_id()), cluster_id);
            assert!(!quorum.has_told(node, "empty disk"));
        }
    }
}

#[test]
fn an_idle_quorum_only_heartbeats() {
    let quorum = Quorum::new(1, 3, &[]);
    quorum.create("first");
    let before = quorum.sim.steps();
    quorum.sim.run_for(10 * SECOND);
    let steps = quorum.sim.steps() - before;
    assert!(steps < 5000, "{steps} steps");
}

#[test]
fn a_majority_of_empty_disks_is_not_enough_to_form_a_cluster() {
    let mut quorum = Quorum::planned(1, 3, &[]);
    (0..2).for_each(|node| quorum.start(node));
    let error = quorum.finish(create(&quorum.link, "early", 1, 10 * SECOND)).unwrap_err();
    assert!(!error.may_have_taken_effect(), "{error}");
    assert!(quorum.has_told(0, "waits for every other controller: c2:9093 (does not answer)"));
    quorum.start(2);
    quorum.start_broker();
    quorum.create("late");
}

#[test]
fn controllers_that_are_listed_without_ids_find_out_who_is_who() {
    let listed = [("controller.quorum.voters", ""), ("controller.quorum.bootstrap.servers", "c2:9093,c0:9093,c1:9093")];
    let quorum = Quorum::new(1, 3, &listed);
    quorum.machine(quorum.active()).kill();
    quorum.create("orders");
}

#[test]
fn formation_survives_a_power_loss_at_any_moment() {
    for seed in 0..90 {
        let mut quorum = Quorum::planned(seed, 3, &[]);
        (0..3).for_each(|node| quorum.start(node));
        quorum.sim.run_for(SECOND / 2000 * (seed as u32 / 3));
        let victims = (0..3).filter(|&node| node != seed as usize % 3 || seed % 2 == 0);
        victims.clone().for_each(|node| _ = quorum.machine(node).power_off());
        victims.for_each(|node| quorum.start(node));
        quorum.start_broker();
        quorum.create("orders");
        quorum.expect_everywhere(&names(&["orders"]));
    }
}

#[test]
fn a_wiped_controller_does_not_vote_until_it_has_caught_up() {
    let mut quorum = Quorum::new(1, 3, &[]);
    let leader = quorum.active();
    let (wiped, stale) = ((leader + 1) % 3, (leader + 2) % 3);
    quorum.sim.run_for(SECOND);
    quorum.machine(stale).kill();
    quorum.create("precious");

    // Only the leader has the topic now. The other two are a majority, and would lose it.
    quorum.machine(wiped).wipe();
    quorum.machine(leader).kill();
    quorum.start(stale);
    quorum.start(wiped);
    quorum.sim.run_for(20 * SECOND);
    assert!(!quorum.view(stale).active && !quorum.view(wiped).active);

    // Nor does it help that the wiped one has had a word with the leader, even across a restart.
    quorum.sim.network().cut(&quorum.machine(leader), &quorum.machine(stale));
    quorum.start(leader);
    quorum.until(|| quorum.has_told(wiped, "will not vote"));
    quorum.machine(leader).kill();
    quorum.start(wiped);
    quorum.sim.run_for(20 * SECOND);
    assert!(!quorum.view(stale).active && !quorum.view(wiped).active && !quorum.view(wiped).voting);

    quorum.sim.network().heal_all();
    quorum.start(leader);
    quorum.expect_everywhere(&names(&["precious"]));
    quorum.machine(quorum.active()).kill();
    quorum.create("later");
}

#[test]
fn a_controller_with_the_folder_of_another_cluster_gives_up() {
    let other = Quorum::new(1, 3, &[]);
    other.create("old");
    let ours = other.finish(other.controller(2).cluster_id());
    let foreign = other.machine(2).disk().observe().read(LOG.as_ref()).unwrap().unwrap();

    let mut quorum = Quorum::new(2, 3, &[]);
    let theirs = quorum.finish(quorum.controller(2).cluster_id());
    quorum.machine(2).boot().disk().replace(LOG.as_ref(), &foreign).unwrap();
    quorum.start(2);
    assert_eq!(quorum.finish(quorum.controller(2).failed()), ControllerError::OtherCluster { ours, theirs });
    quorum.create("new");
    assert_eq!(quorum.topics(quorum.active()), names(&["new"]));
}

#[test]
fn a_changed_list_of_voters_is_refused() {
    let mut quorum = Quorum::new(1, 3, &[]);
    quorum.changed.push(("controller.quorum.voters".into(), "0@c0:9093".into()));
    assert_eq!(quorum.try_start(0), Err(ControllerError::OtherVoters { formed_by: [0, 1, 2].map(NodeId).into() }));
}
