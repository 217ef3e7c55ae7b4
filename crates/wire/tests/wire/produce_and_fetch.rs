//! The broker's own Produce and Fetch code must mean what the library means, at every version.

use bytes::{Bytes, BytesMut};
use klamm_wire::batch::RecordError;
use klamm_wire::fetch::{AbortedTransaction, DivergingEpoch, Part};
use klamm_wire::messages::produce_request::{PartitionProduceData, TopicProduceData};
use klamm_wire::messages::{FetchResponse, ProduceRequest, ProduceResponse, fetch_response, produce_response};
use klamm_wire::*;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;

use crate::headers::unknown_tags;
use crate::heap::allocated_by;

/// Topic `number` as this version names it: the name or the id is left at its default.
fn topic(number: usize, version: i16) -> (TopicKey, KafkaString, KafkaUuid) {
    let (name, id) = match version {
        ..13 => (text(&format!("topic-{number}")), TopicId::NONE),
        13.. => (text(""), TopicId::from_random(number as u128)),
    };
    (TopicKey::new(version, &name, id.into()), name, id.into())
}

/// A field that came with version `first`, or what stands for it before.
fn since<T>(first: i16, version: i16, value: T, absent: T) -> T {
    if version >= first { value } else { absent }
}

fn header(api: ApiKey, version: i16) -> RequestHeader {
    RequestHeader { key: api.code(), version, correlation_id: 77, client_id: None }
}

fn framed(api: ApiKey, version: i16, response: &impl Message) -> BytesMut {
    let mut out = BytesMut::new();
    frame::encode_response(&mut out, &header(api, version), response).unwrap();
    out
}

/// Long enough for lengths of two bytes.
fn bytes() -> impl Strategy<Value = Bytes> {
    vec(any::<u8>(), 0..200).prop_map(Bytes::from)
}

/// Any but KAFKA_STORAGE_ERROR, which old versions are not given.
fn error() -> impl Strategy<Value = ErrorCode> {
    (-1..56_i16).prop_map(ErrorCode::from)
}

fn leader() -> impl Strategy<Value = Option<CurrentLeader>> {
    option::of(
        (0..i32::MAX, 0..i32::MAX).prop_map(|(id, epoch)| CurrentLeader { id: NodeId(id), epoch: LeaderEpoch(epoch) }),
    )
}

fn endpoints() -> impl Strategy<Value = Vec<NodeEndpoint>> {
    let endpoint = (any::<i32>(), "[a-z.]{1,100}", any::<u16>(), option::of("\\PC{0,9}"));
    let endpoint = endpoint.prop_map(|(id, host, port, rack)| NodeEndpoint {
        id: NodeId(id),
        host: text(&host),
        port,
        rack: rack.as_deref().map(text),
    });
    vec(endpoint, 0..3)
}

/// The two responses have equal structs under different names.
macro_rules! their_endpoints {
    ($module:ident, $ours:expr) => {
        Vec::from_iter($ours.iter().cloned().map(|NodeEndpoint { id, host, port, rack }| $module::NodeEndpoint {
            node_id: id.0,
            host,
            port: port.into(),
            rack,
            ..Default::default()
        }))
    };
}

macro_rules! their_leader {
    ($module:ident, $ours:expr) => {
        $ours.map_or_else(Default::default, |CurrentLeader { id, epoch }| $module::LeaderIdAndEpoch {
            leader_id: id.0,
            leader_epoch: epoch.0,
            ..Default::default()
        })
    };
}

prop_compose! {
    fn produced()(
        (index, error, offsets) in (any::<i32>(), error(), any::<[i64; 3]>()),
        record_errors in vec((any::<i32>(), "\\PC{0,60}"), 0..3),
        error_message in option::of("\\PC{0,60}"),
        current_leader in leader(),
    ) -> produce::PartitionResponse {
        produce::PartitionResponse {
            base_offset: Offset(offsets[0]),
            log_append_time: Timestamp(offsets[1]),
            log_start_offset: Offset(offsets[2]),
            record_errors: record_errors.into_iter().map(|(index, message)| RecordError { index, message }).collect(),
            error_message,
            current_leader,
            ..produce::PartitionResponse::new(TopicKey::Id(TopicId::NONE), index, error)
        }
    }
}

fn their_produced(ours: &produce::PartitionResponse, version: i16) -> produce_response::PartitionProduceResponse {
    let record_error = |error: &RecordError| produce_response::BatchIndexAndErrorMessage {
        batch_index: error.index,
        batch_index_error_message: Some(text(&error.message)),
        ..Default::default()
    };
    produce_response::PartitionProduceResponse {
        index: ours.index,
        error_code: ours.error.code(),
        base_offset: ours.base_offset.0,
        log_append_time_ms: ours.log_append_time.0,
        log_start_offset: since(5, version, ours.log_start_offset.0, -1),
        record_errors: since(8, version, ours.record_errors.iter().map(record_error).collect(), Vec::new()),
        error_message: since(8, version, ours.error_message.as_deref().map(text), None),
        current_leader: their_leader!(produce_response, since(10, version, ours.current_leader, None)),
        ..Default::default()
    }
}

prop_compose! {
    fn fetched()(
        (index, error, offsets) in (any::<i32>(), error(), any::<[i64; 3]>()),
        diverging in option::of((0..i32::MAX, 0..i64::MAX)),
        current_leader in leader(),
        aborted in option::of(vec(any::<(i64, i64)>(), 0..3)),
        preferred in option::of(0..i32::MAX),
        records in vec(prop_oneof![bytes(), Just(Bytes::new())], 0..3),
    ) -> fetch::PartitionResponse<Bytes> {
        let transaction = |(id, first)| AbortedTransaction { producer_id: ProducerId(id), first_offset: Offset(first) };
        fetch::PartitionResponse {
            high_watermark: Offset(offsets[0]),
            last_stable_offset: Offset(offsets[1]),
            log_start_offset: Offset(offsets[2]),
            diverging_epoch: diverging.map(|(epoch, end)| DivergingEpoch { epoch: LeaderEpoch(epoch), end_offset: Offset(end) }),
            current_leader,
            aborted_transactions: aborted.map(|aborted| aborted.into_iter().map(transaction).collect()),
            preferred_read_replica: preferred.map(NodeId),
            records: records.into(),
            ..fetch::PartitionResponse::new(TopicKey::Id(TopicId::NONE), index, error)
        }
    }
}

fn their_fetched(ours: &fetch::PartitionResponse<Bytes>, version: i16) -> fetch_response::PartitionData {
    let diverging = |ours: DivergingEpoch| fetch_response::EpochEndOffset {
        epoch: ours.epoch.0,
        end_offset: ours.end_offset.0,
        ..Default::default()
    };
    let transaction = |ours: &AbortedTransaction| fetch_response::AbortedTransaction {
        producer_id: ours.producer_id.0,
        first_offset: ours.first_offset.0,
        ..Default::default()
    };
    fetch_response::PartitionData {
        partition_index: ours.index,
        error_code: ours.error.code(),
        high_watermark: ours.high_watermark.0,
        last_stable_offset: ours.last_stable_offset.0,
        log_start_offset: since(5, version, ours.log_start_offset.0, -1),
        diverging_epoch: since(12, version, ours.diverging_epoch, None).map(diverging).unwrap_or_default(),
        current_leader: their_leader!(fetch_response, since(12, version, ours.current_leader, None)),
        aborted_transactions: ours.aborted_transactions.as_ref().map(|all| all.iter().map(transaction).collect()),
        preferred_read_replica: since(11, version, ours.preferred_read_replica, None).map_or(-1, |id| id.0),
        records: Some(ours.records.concat().into()),
        ..Default::default()
    }
}

/// The frame, and those of its parts that were passed on as records.
fn encode_fetch(response: fetch::Response<Bytes>, version: i16) -> (BytesMut, Vec<Bytes>) {
    let (mut frame, mut pieces) = (BytesMut::new(), Vec::new());
    response.encode(&header(ApiKey::Fetch, version), Bytes::len, |part| match part {
        Part::Encoded(bytes) => frame.extend_from_slice(&bytes),
        Part::Records(bytes) => {
            frame.extend_from_slice(&bytes);
            pieces.push(bytes);
        }
    });
    (frame, pieces)
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn produce_requests_are_read_as_the_library_wrote_them(
        transactional_id in option::of("\\PC{0,60}"),
        (acks, timeout_ms) in any::<(i16, i32)>(),
        topics in vec(vec((any::<i32>(), option::of(bytes())), 0..4), 0..4),
        tags in unknown_tags(),
    ) {
        let transactional_id = transactional_id.as_deref().map(text);
        for version in ApiKey::Produce.versions() {
            let tags = || since(9, version, tags.clone(), Vec::new());
            let (mut topic_data, mut partitions) = (Vec::new(), Vec::new());
            for (number, entries) in topics.iter().enumerate() {
                let (key, name, topic_id) = topic(number, version);
                let mut partition_data = Vec::new();
                for (index, records) in entries.iter().cloned() {
                    let copy = records.as_deref().unwrap_or_default().into();
                    partitions.push(produce::PartitionData { topic: key.clone(), index, records: copy });
                    partition_data.push(PartitionProduceData { index, records, _unknown_tagged_fields: tags() });
                }
                topic_data.push(TopicProduceData { name, topic_id, partition_data, _unknown_tagged_fields: tags() });
            }
            let transactional_id = || transactional_id.clone();
            let theirs = ProduceRequest {
                transactional_id: transactional_id(),
                acks,
                timeout_ms,
                topic_data,
                _unknown_tagged_fields: tags(),
            };
            let mut body = BytesMut::new();
            theirs.encode(&mut body, version).unwrap();
            let partitions = partitions.into();
            let expected = produce::Request { transactional_id: transactional_id(), acks, timeout_ms, partitions };
            prop_assert_eq!(produce::Request::decode(body, version), Ok(expected));
        }
    }

    #[test]
    fn produce_responses_are_the_bytes_of_the_library(
        topics in vec(vec(produced(), 1..4), 0..4),
        throttle_time_ms: i32,
        endpoints in endpoints(),
    ) {
        for version in ApiKey::Produce.versions() {
            let mut ours = produce::Response { throttle_time_ms, node_endpoints: endpoints.clone(), ..Default::default() };
            let node_endpoints = since(10, version, their_endpoints!(produce_response, endpoints), Vec::new());
            let mut theirs = ProduceResponse { throttle_time_ms, node_endpoints, ..Default::default() };
            for (number, partitions) in topics.iter().enumerate() {
                let (key, name, topic_id) = topic(number, version);
                let named = |partition| produce::PartitionResponse { topic: key.clone(), ..partition };
                ours.partitions.extend(partitions.iter().cloned().map(named));
                let partition_responses = partitions.iter().map(|ours| their_produced(ours, version)).collect();
                let entry = produce_response::TopicProduceResponse { name, topic_id, ..Default::default() };
                theirs.responses.push(produce_response::TopicProduceResponse { partition_responses, ..entry });
            }
            let mut frame = BytesMut::new();
            ours.encode(&mut frame, &header(ApiKey::Produce, version));
            prop_assert_eq!(frame, framed(ApiKey::Produce, version, &theirs), "v{}", version);
        }
    }

    #[test]
    fn fetch_responses_are_the_bytes_of_the_library_and_copy_no_records(
        topics in vec(vec(fetched(), 1..4), 0..4),
        (throttle_time_ms, session_id) in any::<(i32, i32)>(),
        error in error(),
        endpoints in endpoints(),
    ) {
        for version in ApiKey::Fetch.versions() {
            let node_endpoints = endpoints.clone();
            let mut ours = fetch::Response { throttle_time_ms, error, session_id, partitions: Vec::new(), node_endpoints };
            let mut theirs = FetchResponse {
                throttle_time_ms,
                error_code: since(7, version, error.code(), 0),
                session_id: since(7, version, session_id, 0),
                node_endpoints: since(16, version, their_endpoints!(fetch_response, endpoints), Vec::new()),
                ..Default::default()
            };
            for (number, partitions) in topics.iter().enumerate() {
                let (key, topic, topic_id) = topic(number, version);
                let named = |partition| fetch::PartitionResponse { topic: key.clone(), ..partition };
                ours.partitions.extend(partitions.iter().cloned().map(named));
                let partitions = partitions.iter().map(|ours| their_fetched(ours, version)).collect();
                let entry = fetch_response::FetchableTopicResponse { topic, topic_id, partitions, ..Default::default() };
                theirs.responses.push(entry);
            }
            let (frame, pieces) = encode_fetch(ours, version);
            prop_assert_eq!(frame, framed(ApiKey::Fetch, version, &theirs), "v{}", version);
            let given = topics.iter().flatten().flat_map(|partition| &partition.records).filter(|piece| !piece.is_empty());
            prop_assert!(pieces.iter().map(|piece| piece.as_ptr()).eq(given.map(|piece| piece.as_ptr())));
        }
    }
}

/// The body of a request with the same records for each of `partitions`.
pub fn produce_body(partitions: usize, records: &[u8], version: i16) -> BytesMut {
    let (_, name, topic_id) = topic(0, version);
    let partition = PartitionProduceData { records: Some(Bytes::copy_from_slice(records)), ..Default::default() };
    let topic = TopicProduceData { name, topic_id, partition_data: vec![partition; partitions], ..Default::default() };
    let mut body = BytesMut::new();
    ProduceRequest { topic_data: vec![topic], ..Default::default() }.encode(&mut body, version).unwrap();
    body
}

#[test]
fn a_produce_request_for_one_partition_allocates_nothing() {
    for version in ApiKey::Produce.versions() {
        let body = produce_body(1, &[7; 5000], version).split();
        let (allocated, request) = allocated_by(|| produce::Request::decode(body, version).unwrap());
        assert_eq!((allocated, request.partitions[0].records.len()), (0, 5000), "v{version}");
    }
}

#[test]
fn a_produce_request_has_a_bounded_number_of_partitions() {
    let decode = |partitions| produce::Request::decode(produce_body(partitions, &[], 9), 9).map(drop);
    assert_eq!(decode(produce::MAX_PARTITIONS), Ok(()));
    let error = decode(produce::MAX_PARTITIONS + 1).unwrap_err();
    assert_eq!(error.to_string(), "malformed ProduceRequest v9: it has too many partitions");
}

#[test]
fn old_clients_are_told_of_a_storage_error_in_a_code_that_they_retry() {
    let (old, new) = (ErrorCode::NotLeaderOrFollower.code(), ErrorCode::KafkaStorageError);
    let body = |frame: BytesMut| frame.freeze().slice(8..);
    for (version, expected) in [(3, old), (4, new.code())] {
        let (mut ours, mut frame) = (produce::Response::default(), BytesMut::new());
        ours.partitions.push(produce::PartitionResponse::new(topic(0, version).0, 0, new));
        ours.encode(&mut frame, &header(ApiKey::Produce, version));
        let theirs = ProduceResponse::decode(&mut body(frame), version).unwrap();
        assert_eq!(theirs.responses[0].partition_responses[0].error_code, expected);
    }
    for (version, expected) in [(5, old), (6, new.code())] {
        let partitions = vec![fetch::PartitionResponse::new(topic(0, version).0, 0, new)];
        let (frame, _) = encode_fetch(fetch::Response { partitions, ..Default::default() }, version);
        let theirs = FetchResponse::decode(&mut body(frame), version).unwrap();
        assert_eq!(theirs.responses[0].partitions[0].error_code, expected);
    }
}
