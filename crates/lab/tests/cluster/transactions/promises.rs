//! What clients count on, in both versions of the protocol.

use klamm_wire::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};

use super::*;

#[test]
fn an_abort_takes_one_offset_and_is_listed_for_read_committed() {
    for version in [1, 2] {
        let mut lab = one_broker();
        let mut writer = Writer::new(&lab, "t", version);
        writer.write(&lab, 0, &["a", "b", "c"]);
        assert_eq!(fetch_committed(&lab, 0).last_stable_offset, 0);
        assert_eq!(writer.end(&lab, Outcome::Abort), ErrorCode::None);
        lab.act("wait 10ms");
        let data = fetch_committed(&lab, 0);
        assert_eq!((data.last_stable_offset, data.high_watermark), (4, 4));
        let aborted =
            Vec::from_iter(data.aborted_transactions.unwrap().iter().map(|it| (it.producer_id, it.first_offset)));
        assert_eq!(aborted, [(writer.producer_id, 0)]);
    }
}

#[test]
fn a_search_by_time_stops_at_an_open_transaction() {
    let mut lab = one_broker();
    let timestamp = lab.host("caller").calendar_ms();
    let search = |lab: &Lab, isolation_level| {
        let partitions = vec![ListOffsetsPartition { timestamp, ..Default::default() }];
        let topics = vec![ListOffsetsTopic { name: text("orders"), partitions, ..Default::default() }];
        let request = ListOffsetsRequest { replica_id: -1, isolation_level, topics, ..Default::default() };
        lab.call(1, request).topics[0].partitions[0].offset
    };
    let mut writer = Writer::new(&lab, "t", 2);
    writer.write(&lab, 0, &["a"]);
    assert_eq!([search(&lab, 0), search(&lab, 1)], [0, -1]);
    writer.end(&lab, Outcome::Commit);
    lab.act("wait 10ms");
    assert_eq!(search(&lab, 1), 0);
}

#[test]
fn a_write_after_the_timeout_is_told_of_its_epoch() {
    for version in [1, 2] {
        let mut lab = one_broker();
        let mut writer = Writer::new(&lab, "t", version);
        writer.write(&lab, 0, &["slow"]);
        writer.send_offset(&lab, 5);
        lab.act("wait 59s");
        assert_eq!(fetch_committed(&lab, 0).last_stable_offset, 0);
        lab.act("wait 12s");
        assert_eq!([0, 1].map(|index| writer.produce(&lab, index, &["late"])), [ErrorCode::InvalidProducerEpoch; 2]);
        assert_eq!((committed(&lab, 0), stable_offset(&lab)), (vec![], -1));
    }
}

#[test]
fn a_successor_fences_a_zombie_at_every_leader() {
    for version in [1, 2] {
        let mut lab = three_brokers();
        let mut zombie = Writer::new(&lab, "t", version);
        zombie.write(&lab, 0, &["zombie"]);
        assert_eq!(code(call_at(&lab, STATE, 5, &init_request("t")).error_code), ErrorCode::ConcurrentTransactions);
        let mut heir = Writer::new(&lab, "t", version);
        assert_eq!(
            [0, 1, 2].map(|index| zombie.produce(&lab, index, &["again"])),
            [ErrorCode::InvalidProducerEpoch; 3]
        );
        assert_eq!(zombie.end(&lab, Outcome::Commit), ErrorCode::ProducerFenced);
        heir.write(&lab, 0, &["heir"]);
        heir.end(&lab, Outcome::Commit);
        lab.act("wait 100ms");
        assert_eq!(committed(&lab, 0), ["heir"]);
    }
}

#[test]
fn a_write_outside_the_transaction_is_refused_at_every_leader() {
    let lab = three_brokers();
    let mut writer = Writer::new(&lab, "t", 1);
    assert_eq!([0, 1, 2].map(|index| writer.produce(&lab, index, &["stray"])), [ErrorCode::TransactionAbortable; 3]);
}

#[test]
fn transactions_follow_each_other_without_a_pause_or_a_bounce() {
    for version in [1, 2] {
        let lab = three_brokers();
        let mut writer = Writer::new(&lab, "t", version);
        let start = lab.sim().now();
        call_at(&lab, STATE, 5, &init_request("yardstick"));
        let (one_write, start) = (lab.sim().now() - start, lab.sim().now());
        for round in 0..30 {
            writer.write(&lab, round % 3, &["a"]);
            assert_eq!(writer.end(&lab, Outcome::Commit), ErrorCode::None);
        }
        let each = (lab.sim().now() - start) / 30;
        assert!(each < one_write * 5, "{each:?} for a transaction, and {one_write:?} for one replicated write");
    }
}

#[test]
fn an_unused_id_is_forgotten_for_good() {
    let topology =
        Topology { brokers: 1, controllers: 1, ..Topology::default() }.set("transactional.id.expiration.ms", 20_000);
    let mut lab = started(topology.set("transaction.remove.expired.transaction.cleanup.interval.ms", 1000));
    let idle = Writer::new(&lab, "idle", 1);
    Writer::new(&lab, "busy", 2).write(&lab, 0, &["a"]);
    lab.play("wait 22s \n kill broker 1 \n start broker 1 \n wait until settled \n wait 1s");
    assert_eq!(idle.add_offsets(&lab, 4), ErrorCode::InvalidProducerIdMapping);
    assert_eq!(describe(&lab, "busy").transaction_state.as_str(), "Ongoing");
}

#[test]
fn a_producer_that_runs_out_of_epochs_goes_on_under_a_new_id() {
    let mut lab = one_broker();
    let (connection, request) = (connect(&lab, 1), init_request("t"));
    lab.run(async {
        for _ in 0..32_766 {
            connection.call(&request, PATIENCE).await.unwrap();
        }
    });
    let mut writer = Writer::new(&lab, "t", 2);
    writer.write(&lab, 0, &["last"]);
    let mut unanswered = writer.clone();
    assert_eq!([writer.end(&lab, Outcome::Commit), unanswered.end(&lab, Outcome::Commit)], [ErrorCode::None; 2]);
    assert_eq!([&writer, &unanswered].map(|it| (it.producer_id, it.producer_epoch)), [(1, 0); 2]);
    writer.write(&lab, 0, &["first"]);
    writer.end(&lab, Outcome::Commit);
    lab.act("wait 10ms");
    assert_eq!(committed(&lab, 0), ["last", "first"]);
}

#[test]
fn offsets_of_committed_aborted_and_open_transactions_load_from_a_compacted_log() {
    for (version, last, expected) in [(1, Outcome::Abort, 20), (2, Outcome::Commit, 500)] {
        let topology = Topology { controllers: 1, fast_failover: true, ..Topology::default() };
        let eager = [("log.cleaner.backoff.ms", 500), ("log.roll.ms", 100), ("log.cleaner.delete.retention.ms", 1000)];
        let mut lab = started(eager.into_iter().fold(topology, |topology, (key, value)| topology.set(key, value)));
        let mut writer = Writer::new(&lab, "t", version);
        for round in 1..=20 {
            for (offset, outcome) in [(round, Outcome::Commit), (100 + round, Outcome::Abort)] {
                writer.send_offset(&lab, offset);
                assert_eq!(writer.end(&lab, outcome), ErrorCode::None);
                lab.act("wait 150ms");
            }
        }
        writer.send_offset(&lab, 500);
        lab.act("wait 3s");
        let kept = lab.values(OFFSETS).len();
        assert!(kept < 20, "{kept} of 41 offsets are left");
        for broker in 1..=3 {
            lab.play(&format!("stop broker {broker} \n start broker {broker} \n wait until settled \n wait 1s"));
        }
        assert_eq!(writer.end(&lab, last), ErrorCode::None);
        lab.act("wait 1s");
        assert_eq!(stable_offset(&lab), expected);
    }
}
