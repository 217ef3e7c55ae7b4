use super::*;

#[test]
fn a_broker_is_unfenced_once_it_has_caught_up_and_wants_to_be() {
    let mut story = Story::new(0);
    let request = story.new_process(1);
    let registered = story.register(request.clone()).unwrap();
    assert_eq!(registered, Registered { epoch: BrokerEpoch(story.image.offset().0), cluster_id: CLUSTER });
    assert_eq!(story.register(request), Ok(registered));

    let behind = BrokerHeartbeat { metadata_offset: Offset(registered.epoch.0 - 1), ..story.pulse(1, Wish::Serve) };
    assert!(story.ask(|core, now| core.heartbeat(behind, now)).unwrap().fenced);
    assert!(story.heartbeat(1, Wish::Wait).fenced);
    assert!(!story.heartbeat(1, Wish::Serve).fenced);
    story.expect_told(&["registered broker 1 with epoch 1", "unfenced broker 1, which has caught up"]);
}

#[test]
fn a_second_process_waits_for_the_session_of_the_first_and_then_outdates_it() {
    let mut story = Story::new(1);
    let (old, rival) = (story.pulse(1, Wish::Serve), story.new_process(1));
    story.alive.clear();
    story.pass(4);
    assert_eq!(story.register(rival.clone()), Err(RegistrationRefused::IdInUse { expires_in: 5 * SECOND }));
    story.pass(5);
    assert!(story.register(rival).unwrap().epoch > old.epoch);
    assert_eq!(story.ask(|core, now| core.heartbeat(old, now)), Err(StaleBrokerEpoch));
}

#[test]
fn a_broker_of_another_cluster_is_refused() {
    let mut story = Story::new(0);
    let request = RegisterBroker { cluster_id: Some(ClusterId(8)), ..story.new_process(1) };
    assert_eq!(story.register(request), Err(RegistrationRefused::OtherCluster(CLUSTER)));
    assert_eq!(story.image.brokers().count(), 0);
}

#[test]
fn a_new_controller_grants_a_whole_session() {
    let mut story = Story::new(1);
    story.alive.clear();
    story.pass(8);
    story.fail_over(&[]);
    story.pass(8);
    story.expect_told(&[]);
    story.pass(1);
    story.expect_told(&["fenced broker 1, because its heartbeats stopped"]);
}

#[test]
fn a_broker_may_stop_once_the_others_know_the_new_leader() {
    let mut story = Story::with_orders(&[]);
    assert!(!story.heartbeat(1, Wish::ShutDown).may_shut_down);
    story.expect("leader 2; ISR 2, 3; ELR none");
    story.heartbeat(2, Wish::Serve);
    assert!(!story.heartbeat(1, Wish::ShutDown).may_shut_down);
    story.heartbeat(3, Wish::Serve);
    assert_eq!(story.heartbeat(1, Wish::ShutDown), BrokerStatus { fenced: true, may_shut_down: true });
    assert!(story.heartbeat(1, Wish::Serve).fenced);
}

#[test]
fn producer_ids_are_never_given_out_twice() {
    let mut story = Story::new(1);
    let request = AllocateProducerIds { broker: NodeId(1), epoch: story.epoch(1) };
    let first = story.ask(|core, _| core.allocate_producer_ids(request)).unwrap();
    story.fail_over(&[]);
    let second = story.ask(|core, _| core.allocate_producer_ids(request)).unwrap();
    assert_eq!([first.start.0, first.end.0, second.start.0, second.end.0], [0, 1000, 1000, 2000]);
    let stale = AllocateProducerIds { epoch: BrokerEpoch(0), ..request };
    assert_eq!(story.ask(|core, _| core.allocate_producer_ids(stale)), Err(StaleBrokerEpoch));
}
