use klamm_lab::internal::LabError;
use klamm_wire::NodeId;
use klamm_wire::messages::alter_partition_reassignments_request::{ReassignablePartition, ReassignableTopic};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::*;

/// Moves `orders-0`, or cancels its move.
fn reassign(lab: &Lab, through: i32, version: i16, target: Option<&[i32]>) -> ErrorCode {
    let partitions = vec![ReassignablePartition { replicas: target.map(Vec::from), ..Default::default() }];
    let topics = vec![ReassignableTopic { name: text("orders"), partitions, ..Default::default() }];
    let request = AlterPartitionReassignmentsRequest { topics, ..Default::default() };
    Line::to(lab, through).call(version, &request).responses[0].partitions[0].error_code.into()
}

fn is_moving(lab: &Lab, through: i32) -> bool {
    !lab.call(through, ListPartitionReassignmentsRequest::default()).topics.is_empty()
}

#[test]
fn a_move_to_a_dead_broker_waits_and_can_be_cancelled_at_every_version() {
    let mut lab = Lab::new();
    lab.play("create topic orders replicas=1 \n send 5 records to orders \n stop broker 3");
    for version in AlterPartitionReassignmentsRequest::VERSIONS {
        assert_eq!(reassign(&lab, 1, version, Some(&[3, 2])), ErrorCode::None);
        lab.play("wait until isr orders-0 is 1,2 \n expect leader orders-0 is 1");
        assert!(is_moving(&lab, 1) && lab.values_on(2, "orders-0").len() == 5);
        assert_eq!(reassign(&lab, 2, version, None), ErrorCode::None);
        assert!(!is_moving(&lab, 1) && lab.values_on(2, "orders-0").is_empty());
        assert_eq!(reassign(&lab, 1, version, None), ErrorCode::NoReassignmentInProgress);
    }
    assert_eq!(lab.act("send 5 records to orders"), "5 of 5 acknowledged");
    lab.assert_promises_kept();
}

#[test]
fn a_partition_moves_under_load_whichever_node_is_killed_and_when() {
    let victims = ["broker 1", "broker 2", "broker 3", "broker 4", "broker 5", "active controller"];
    for (seed, (victim, delay)) in (1..).zip(victims.into_iter().flat_map(|victim| [(victim, 0), (victim, 150)])) {
        let topology = Topology { brokers: 6, fast_failover: true, ..Topology::default() };
        let mut lab = Lab::seeded(topology, seed);
        lab.act("create topic orders replicas=1,2,3 min.insync.replicas=2");
        lab.add_producer("steady", Some(("orders", 40)), &[]);
        lab.add_consumer("reader", "orders", &[]);
        lab.play("wait 1s \n slow broker 5 100ms");
        assert_eq!(reassign(&lab, 6, 1, Some(&[4, 5, 3])), ErrorCode::None);
        lab.play(&format!(
            "wait {delay}ms
             kill {victim}
             wait 5s
             reset
             wait until isr orders-0 is 3,4,5
             wait 1s
             stop producer steady
             wait until settled
             wait until consumer reader caught-up
             expect producer steady failed 0
             expect lost is 0"
        ));
        lab.assert_promises_kept();
        assert_eq!(lab.partition("orders-0").replicas, [4, 5, 3].map(NodeId));
        let values = lab.values("orders-0");
        assert!(values.len() > 200 && !is_moving(&lab, 6));
        for broker in 1..=5 {
            let expected = if broker >= 3 { &values[..] } else { &[] };
            assert_eq!(lab.values_on(broker, "orders-0"), expected, "broker {broker}, after {victim} was killed");
        }
    }
}

/// `KLAMM_SEEDS=1000` runs more of them.
#[test]
fn promises_hold_through_random_moves_cancellations_and_faults() {
    for seed in 1..=std::env::var("KLAMM_SEEDS").map_or(4, |count| count.parse().unwrap()) {
        let mut throws = 0_u64;
        let mut below = |bound: u64| {
            throws += 1;
            (xxh3_64_with_seed(&throws.to_le_bytes(), seed) % bound) as i32
        };
        // Broker 5 holds nothing and is spared, so that there is always one to ask.
        let topology = Topology { brokers: 5, controllers: 1, fast_failover: true, ..Topology::default() };
        let mut lab = Lab::seeded(topology, seed);
        lab.act("create topic orders replicas=1,2");
        lab.add_producer("steady", Some(("orders", 20)), &[]);
        lab.add_consumer("reader", "orders", &[]);
        for _ in 0..40 {
            let (one, other) = (1 + below(4), below(3));
            let step = match below(12) {
                0..4 => {
                    let target: Vec<i32> = (0..=below(3)).map(|place| 1 + (one + place) % 4).collect();
                    assert_eq!(reassign(&lab, 5, 1, Some(&target)), ErrorCode::None);
                    None
                }
                4 | 5 => {
                    reassign(&lab, 5, 1, None);
                    None
                }
                6 => {
                    let resources = vec![setting(TOPIC, "orders", "min.insync.replicas", &(1 + other).to_string())];
                    lab.call(5, IncrementalAlterConfigsRequest { resources, ..Default::default() });
                    None
                }
                7 | 8 => Some(format!("{} broker {one}", ["kill", "pause", "isolate"][other as usize])),
                9 => Some(format!("cut broker {one} controller 1")),
                _ => Some("reset".to_owned()),
            };
            // A fault may strike a broker that is down already.
            let invalid = step.and_then(|step| lab.attempt(&step).err()).filter(|e| matches!(e, LabError::Invalid(_)));
            assert!(invalid.is_none(), "{invalid:?}");
            lab.act(&format!("wait {}ms", [0, 2, 30, 500, 2500][below(5) as usize]));
        }
        lab.play(
            "reset
             wait until settled
             stop producer steady
             wait until consumer reader caught-up
             expect lost is 0
             expect pending is 0",
        );
        lab.assert_promises_kept();
        assert!(!is_moving(&lab, 5));
        assert_eq!(lab.act("send 5 records to orders"), "5 of 5 acknowledged");
    }
}

#[test]
fn committed_offsets_move_with_their_partition() {
    let topology =
        Topology::default().set("offsets.topic.num.partitions", 1).set("offsets.topic.replication.factor", 1);
    let mut lab = Lab::with(topology);
    lab.play("create topic orders \n send 5 records to orders");
    lab.add_consumer("reader", "orders", &[("group.id", "readers")]);
    lab.play("wait until consumer reader caught-up \n wait 10s");
    let next = 1 + lab.coordinator("readers") % 3;
    let partitions = vec![ReassignablePartition { replicas: Some(vec![next]), ..Default::default() }];
    let topics = vec![ReassignableTopic { name: text("__consumer_offsets"), partitions, ..Default::default() }];
    lab.call(1, AlterPartitionReassignmentsRequest { topics, ..Default::default() });
    lab.act("wait 1s");
    let fetched = Line::to(&lab, next)
        .call(7, &OffsetFetchRequest { group_id: text("readers"), topics: None, ..Default::default() });
    assert_eq!(fetched.topics[0].partitions[0].committed_offset, 5);
}
