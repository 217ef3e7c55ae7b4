//! Each of the coordinator's APIs, at every version.

use klamm_wire::messages::add_partitions_to_txn_request::AddPartitionsToTxnTransaction;

use super::*;

fn fenced_at(version: i16, known_from: i16) -> ErrorCode {
    if version < known_from { ErrorCode::InvalidProducerEpoch } else { ErrorCode::ProducerFenced }
}

/// A producer that has been fenced, and the one that did it.
fn zombie_and_heir(lab: &Lab, id: &str) -> (Writer, Writer) {
    (Writer::new(lab, id, 1), Writer::new(lab, id, 1))
}

#[test]
fn the_first_search_for_a_coordinator_creates_the_topic() {
    let mut lab =
        Lab::with(Topology { controllers: 1, ..Topology::default() }.set("transaction.state.log.num.partitions", 4));
    let find = |lab: &Lab, version| {
        let connection = connect(lab, 1);
        let mut request = FindCoordinatorRequest { key_type: 1, ..Default::default() };
        if version < 4 {
            request.key = text("a")
        } else {
            request.coordinator_keys = vec![text("a")]
        }
        let reply = lab.run(connection.call_at(&request, version, PATIENCE)).unwrap();
        reply
            .coordinators
            .first()
            .map_or((code(reply.error_code), reply.node_id), |it| (code(it.error_code), it.node_id))
    };
    assert_eq!(code(lab.call(1, init_request("a")).error_code), ErrorCode::NotCoordinator);
    assert_eq!(find(&lab, 6), (ErrorCode::CoordinatorNotAvailable, -1));
    lab.play("wait 1s \n wait until settled");
    let leader = lab.leader("__transaction_state-1");
    (1..=6).for_each(|version| assert_eq!(find(&lab, version), (ErrorCode::None, leader)));
    assert_eq!(lab.partition("__transaction_state-3").replicas.len(), 3);
    assert_eq!(code(lab.call(leader % 3 + 1, init_request("a")).error_code), ErrorCode::NotCoordinator);

    let InitProducerIdResponse { producer_id, .. } = lab.call(leader, init_request("a"));
    let request =
        AddOffsetsToTxnRequest { transactional_id: text("a"), producer_id, group_id: text("g"), ..Default::default() };
    assert_eq!(code(lab.call(leader, request).error_code), ErrorCode::None, "the offsets topic is made on the way");
}

#[test]
fn init_producer_id() {
    let lab = one_broker();
    for version in 0..=5 {
        let good = init_request(&format!("t{version}"));
        let init = |request: InitProducerIdRequest| {
            let reply = call_at(&lab, STATE, version, &request);
            (code(reply.error_code), reply.producer_id, reply.producer_epoch)
        };
        let (_, producer_id, _) = init(good.clone());
        assert_eq!(init(good.clone()), (ErrorCode::None, producer_id, 1));
        assert_eq!(init(init_request("")), (ErrorCode::InvalidRequest, -1, -1));
        for transaction_timeout_ms in [-1, 0, 900_001, i32::MAX] {
            let request = InitProducerIdRequest { transaction_timeout_ms, ..good.clone() };
            assert_eq!(init(request), (ErrorCode::InvalidTransactionTimeout, -1, -1));
        }
        if version >= 3 {
            let holding = |producer_epoch| init(InitProducerIdRequest { producer_id, producer_epoch, ..good.clone() });
            assert_eq!(holding(0), (fenced_at(version, 4), -1, -1));
            assert_eq!(holding(-1), (ErrorCode::InvalidRequest, -1, -1));
            assert_eq!([holding(1), holding(1)], [(ErrorCode::None, producer_id, 2); 2]);
        }
    }
}

#[test]
fn add_partitions_to_txn_from_producers() {
    let lab = one_broker();
    for version in 0..=3 {
        let id = format!("t{version}");
        let (zombie, heir) = zombie_and_heir(&lab, &id);
        let good = || vec![topic("orders", &[0, 2, 0])];
        assert_eq!(zombie.add(&lab, version, good()), [fenced_at(version, 2); 2]);
        assert_eq!(
            Writer { producer_id: 999, ..heir.clone() }.add(&lab, version, good()),
            [ErrorCode::InvalidProducerIdMapping; 2]
        );
        assert_eq!(Writer { id: text(""), ..heir.clone() }.add(&lab, version, good()), [ErrorCode::InvalidRequest; 2]);
        let (unknown, untried) = (ErrorCode::UnknownTopicOrPartition, ErrorCode::OperationNotAttempted);
        assert_eq!(
            heir.add(&lab, version, vec![topic("none", &[0]), topic("orders", &[1, 3])]),
            [unknown, untried, unknown]
        );
        let internal = vec![topic("__consumer_offsets", &[0]), topic("orders", &[1])];
        assert_eq!(heir.add(&lab, version, internal), [ErrorCode::TopicAuthorizationFailed, untried]);
        assert_eq!(describe(&lab, &id).transaction_state.as_str(), "Empty");
        assert_eq!(heir.add(&lab, version, good()), [ErrorCode::None; 2]);
        assert_eq!(describe(&lab, &id).topics[0].partitions, [0, 2]);
    }
}

#[test]
fn add_partitions_to_txn_from_leaders() {
    let lab = one_broker();
    for version in 4..=5 {
        let (zombie, heir) = zombie_and_heir(&lab, &format!("a{version}"));
        let other = Writer::new(&lab, &format!("b{version}"), 2);
        let send = |items: [(&Writer, bool, &[i32]); 2]| {
            let transactions = items.map(|(by, verify_only, partitions)| AddPartitionsToTxnTransaction {
                transactional_id: by.id.clone(),
                producer_id: by.producer_id,
                producer_epoch: by.producer_epoch,
                verify_only,
                topics: vec![topic("orders", partitions)],
                ..Default::default()
            });
            let request = AddPartitionsToTxnRequest { transactions: transactions.into(), ..Default::default() };
            let results = call_at(&lab, STATE, version, &request).results_by_transaction;
            assert_eq!([&results[0].transactional_id, &results[1].transactional_id], items.map(|item| &item.0.id));
            let partitions = results.iter().flat_map(|result| &result.topic_results[0].results_by_partition);
            partitions.map(|result| code(result.partition_error_code)).collect::<Vec<_>>()
        };
        let (ok, missing) = (ErrorCode::None, ErrorCode::TransactionAbortable);
        assert_eq!(send([(&zombie, false, &[0]), (&other, false, &[1])]), [ErrorCode::ProducerFenced, ok]);
        assert_eq!(send([(&heir, true, &[0]), (&other, true, &[0, 1])]), [missing, missing, ok]);
    }
}

#[test]
fn add_offsets_to_txn() {
    let lab = one_broker();
    for version in 0..=4 {
        let id = format!("t{version}");
        let (zombie, heir) = zombie_and_heir(&lab, &id);
        assert_eq!(zombie.add_offsets(&lab, version), fenced_at(version, 2));
        assert_eq!(heir.add_offsets(&lab, version), ErrorCode::None);
        assert_eq!(describe(&lab, &id).topics[0].topic.as_str(), "__consumer_offsets");
    }
}

#[test]
fn end_txn() {
    let mut lab = one_broker();
    for version in 0..=5 {
        let (zombie, mut heir) = zombie_and_heir(&lab, &format!("t{version}"));
        let end = |lab: &Lab, by: &Writer, outcome| {
            let reply = call_at(lab, STATE, version, &by.end_request(outcome));
            (code(reply.error_code), reply.producer_id, reply.producer_epoch)
        };
        assert_eq!(end(&lab, &heir, Outcome::Commit), (ErrorCode::InvalidTxnState, -1, -1));
        heir.write(&lab, 0, &["a"]);
        assert_eq!(end(&lab, &zombie, Outcome::Abort), (fenced_at(version, 2), -1, -1));
        let ended = if version < 5 { (ErrorCode::None, -1, -1) } else { (ErrorCode::None, heir.producer_id, 2) };
        assert_eq!([end(&lab, &heir, Outcome::Commit), end(&lab, &heir, Outcome::Commit)], [ended; 2]);
        assert_eq!(end(&lab, &heir, Outcome::Abort), (ErrorCode::InvalidTxnState, -1, -1));
        lab.act("wait 10ms");
        assert_eq!(committed(&lab, 0).len(), version as usize + 1);
    }
}

#[test]
fn describe_transactions() {
    let lab = one_broker();
    let mut writer = Writer::new(&lab, "t", 2);
    assert_eq!(describe(&lab, "t").transaction_start_time_ms, -1);
    let before = lab.host("caller").calendar_ms();
    writer.write(&lab, 1, &["a"]);
    let found = describe(&lab, "t");
    assert_eq!((found.transaction_state.as_str(), found.transaction_timeout_ms), ("Ongoing", 60_000));
    assert_eq!((found.producer_id, found.producer_epoch), (writer.producer_id, 0));
    assert!((before..before + 100).contains(&found.transaction_start_time_ms));
    assert_eq!((found.topics[0].topic.as_str(), &found.topics[0].partitions[..]), ("orders", &[1][..]));
    assert_eq!(code(describe(&lab, "u").error_code), ErrorCode::TransactionalIdNotFound);
    assert_eq!(code(describe(&lab, "").error_code), ErrorCode::InvalidRequest);
}

#[test]
fn list_transactions() {
    let mut lab = one_broker();
    let idle = Writer::new(&lab, "idle", 2);
    Writer::new(&lab, "pay-old", 2).write(&lab, 0, &["a"]);
    lab.act("wait 5s");
    Writer::new(&lab, "pay-new", 2).write(&lab, 0, &["a"]);
    for version in 0..=2 {
        let list = |request: ListTransactionsRequest| {
            let reply = call_at(&lab, STATE, version, &request);
            let ids = reply.transaction_states.iter().map(|found| found.transactional_id.to_string());
            let unknown = reply.unknown_state_filters.iter().map(|name| format!("{name}?"));
            let error = (reply.error_code != 0).then(|| klamm_wire::error_name(code(reply.error_code)));
            ids.chain(unknown).chain(error).collect::<Vec<_>>().join(" ")
        };
        let in_states = |names: &[&str]| ListTransactionsRequest {
            state_filters: names.iter().map(|name| text(name)).collect(),
            ..Default::default()
        };
        assert_eq!(list(in_states(&[])), "idle pay-new pay-old");
        assert_eq!(list(in_states(&["Ongoing", "Dead"])), "pay-new pay-old");
        assert_eq!(list(in_states(&["ongoing"])), "ongoing?");
        assert_eq!(
            list(ListTransactionsRequest { producer_id_filters: vec![idle.producer_id], ..in_states(&[]) }),
            "idle"
        );
        if version >= 1 {
            assert_eq!(list(ListTransactionsRequest { duration_filter: 4000, ..in_states(&["Ongoing"]) }), "pay-old");
        }
        if version >= 2 {
            let like = |pattern| {
                list(ListTransactionsRequest { transactional_id_pattern: Some(text(pattern)), ..in_states(&[]) })
            };
            assert_eq!([like("pay|.*-new"), like("")], ["pay-new", "idle pay-new pay-old"]);
            assert_eq!(like("a)(b"), "INVALID_REGULAR_EXPRESSION");
        }
    }
}
