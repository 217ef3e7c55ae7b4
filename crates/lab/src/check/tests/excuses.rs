use super::*;

/// Broker 1 alone holds offsets 1 and 2, and is dead. Broker 2 is out of sync.
fn stranded(settings: &str) -> Cluster {
    lab(&format!(
        "create topic orders replicas=1,2 min.insync.replicas=1 {settings}
         send 1 records to orders
         kill broker 2
         wait until isr orders-0 is 1
         send 2 records to orders
         kill broker 1
         start broker 2"
    ))
}

#[test]
fn an_unclean_election_excuses_only_what_came_before_it() {
    for (settings, election) in
        [("", "wait 10s\n elect unclean leader orders-0"), ("unclean.leader.election.enable=true", "")]
    {
        let mut cluster = stranded(settings);
        play(
            &mut cluster,
            &format!("{election}\n wait until leader orders-0 is 2\n wait 1s\n send 1 records to orders"),
        );
        assert_eq!(cluster.audit().lost, 2);
        assert!(cluster.has_had_unclean_election() && !cluster.has_exceeded_fault_budget());
        spoil_last_batch(&cluster, 2, "orders-0");
        assert_eq!(
            Vec::from_iter(cluster.violations().iter().map(|it| (it.promise, it.cases))),
            [(Promise::NoLoss, 1)]
        );
    }
}

#[test]
fn allowing_unclean_elections_excuses_nothing_by_itself() {
    let mut cluster = lab("create topic orders replicas=1,2,3 unclean.leader.election.enable=true");
    play(&mut cluster, "send 1 records to orders\n kill broker 1\n wait until isr orders-0 is 2,3");
    assert!(!cluster.has_had_unclean_election());
    [2, 3].into_iter().for_each(|broker| spoil_last_batch(&cluster, broker, "orders-0"));
    assert_eq!(broken(&cluster), [Promise::NoLoss]);
}

#[test]
fn an_unclean_election_that_nobody_allowed_excuses_nothing() {
    let mut cluster = lab("create topic orders replicas=1,2,3\n send 1 records to orders");
    cluster.perform(&"stop broker 1".parse().unwrap()).unwrap();
    let state = cluster.partitions().remove(0);
    let election = klamm_events::ControllerEvent::LeaderElected {
        partition: state.partition,
        topic_id: state.topic_id,
        leader: NodeId(2),
        previous: None,
        leader_epoch: state.leader_epoch,
        election: klamm_events::ElectionKind::Unclean,
        cause: klamm_events::PartitionCause::Rebalance,
    };
    forge_event(&cluster, None, election);
    assert!(!cluster.has_had_unclean_election());
}

#[test]
fn a_replaced_leader_is_excused_until_it_stands_down() {
    let mut cluster = lab("create topic orders replicas=1,2 min.insync.replicas=1 unclean.leader.election.enable=true
         add producer app
         cut broker 1 broker 2
         send 1 records to orders from app
         wait until isr orders-0 is 1
         isolate broker 1
         wait until leader orders-0 is 2
         wait 1s
         send 1 records to orders from app");
    play(&mut cluster, "heal\n wait until isr orders-0 is 1,2");
    assert_eq!(cluster.audit().lost, 2);
}

#[test]
fn the_budget_counts_lost_disks_since_the_isr_was_whole() {
    let exceeds = |settings: &str, faults: &str| {
        let script = format!("create topic orders {settings}\n send 1 records to orders\n {faults}");
        lab(&script).has_exceeded_fault_budget()
    };
    let three = "replicas=1,2,3";
    assert!(!exceeds(three, "wipe broker 1\n kill broker 2\n kill broker 3"));
    assert!(exceeds(three, "wipe broker 1\n wipe broker 2"));
    assert!(!exceeds(three, "wipe broker 1\n reset\n wait until settled\n wipe broker 2"));
    assert!(!exceeds("replicas=1,2", "wipe broker 1\n wipe broker 3"));
    assert!(exceeds(three, "wipe broker 1\n set topic orders min.insync.replicas=1"));
    assert!(exceeds(three, "reassign orders-0 to 1\n wait until replicas orders-0 is 1\n wipe broker 1"));

    // What was acknowledged under the lower minimum has its copies only once the ISR is whole.
    let (low, raise) = ("replicas=1,2,3 min.insync.replicas=1", "set topic orders min.insync.replicas=2");
    assert!(exceeds(low, &format!("kill broker 3\n {raise}\n wipe broker 1")));
    assert!(!exceeds(low, &format!("{raise}\n wipe broker 1")));
}

#[test]
fn lost_disks_excuse_nothing_once_the_isr_is_whole_again() {
    let mut cluster =
        lab("create topic orders replicas=1,2\n send 3 records to orders\n wipe broker 1\n wipe broker 2");
    play(&mut cluster, "reset\n wait until settled\n wait 1s\n send 1 records to orders");
    assert_eq!(cluster.audit().lost, 3);
    [1, 2].into_iter().for_each(|broker| spoil_last_batch(&cluster, broker, "orders-0"));
    assert_eq!(Vec::from_iter(cluster.violations().iter().map(|it| (it.promise, it.cases))), [(Promise::NoLoss, 1)]);
}

#[test]
fn an_offset_committed_in_a_lost_log_owes_no_outputs_in_the_new_one() {
    let cluster = lab("create topic orders replicas=1,2 min.insync.replicas=1 unclean.leader.election.enable=true
         create topic bills replicas=3 min.insync.replicas=1
         add producer till transactional.id=till
         add processor app from=orders to=bills group.id=g transactional.id=t offsets=inside auto.offset.reset=earliest
         wait 2s
         stop broker 2
         begin transaction till
         send 1 records to orders from till
         commit transaction till
         wait 1s
         send 1 records to orders
         wait until committed g orders-0 is 3
         wait 1s
         pause processor app
         kill broker 1
         start broker 2
         wait 5s
         send 2 records to orders");
    // The old log had a marker at offset 1. The processor has begun on the record that the new log has there.
    let source = Some((partition("orders-0"), klamm_wire::Offset(1)));
    forge_deed(&cluster, "app", Deed::Began);
    forge_deed(&cluster, "app", Deed::Sent { number: 9, topic: "bills".into(), content: 0, source });
    assert_eq!(broken(&cluster), []);
    cluster.verify(&"committed g orders-0 is 3".parse().unwrap()).unwrap();
}
