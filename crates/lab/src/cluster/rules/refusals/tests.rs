//! Clients from outside use any version, so each error must be well-formed in all of them.

use klamm_wire::{KafkaString, text};

use super::*;

const ERROR: ErrorCode = ErrorCode::ThrottlingQuotaExceeded;

/// A list with one entry, of the type that its place calls for.
fn one<T: Default>(fill: impl FnOnce(&mut T)) -> Vec<T> {
    let mut entry = T::default();
    fill(&mut entry);
    vec![entry]
}

fn any<T: Default>() -> Vec<T> {
    one(|_| {})
}

/// Both for the request, and in place of a reply.
fn check<R: Refusable>(fill: impl Fn(&mut R, i16)) {
    for version in R::VERSIONS {
        let (mut request, mut sent) = (R::default(), BytesMut::new());
        fill(&mut request, version);
        frame::encode_request(&mut sent, &request, version, 7, None).unwrap();
        let header = RequestHeader { key: R::KEY.code(), version, correlation_id: 7, client_id: None };
        let forged = |direction, frame: &Bytes, error| {
            forge(Api::Kafka(R::KEY), direction, &header, frame, error)
                .unwrap_or_else(|| panic!("{} v{version}", R::KEY))
        };
        let sent = sent.split_off(frame::SIZE_BYTES).freeze();
        let mut reply = forged(Direction::Request, &sent, ERROR);
        let other = forged(Direction::Request, &sent, ErrorCode::RequestTimedOut);
        assert_eq!(forged(Direction::Reply, &other, ERROR), reply);
        assert_eq!(frame::decode_response_header(&mut reply, header.key, version), Ok(7));
        let decoded = format!("{:?}", R::Response::decode(&mut reply, version).unwrap());
        assert!(
            reply.is_empty() && decoded.contains(&format!("error_code: {}", ERROR.code())),
            "v{version}: {decoded}"
        );
    }
}

fn name() -> KafkaString {
    text("orders")
}

#[test]
fn errors_about_records_are_well_formed_in_every_version() {
    check(|it: &mut ProduceRequest, _| {
        (it.acks, it.topic_data) = (1, one(|it: &mut produce_request::TopicProduceData| it.partition_data = any()));
    });
    check(|it: &mut FetchRequest, _| it.topics = one(|it: &mut fetch_request::FetchTopic| it.partitions = any()));
    check(|it: &mut ListOffsetsRequest, _| {
        it.topics = one(|it: &mut list_offsets_request::ListOffsetsTopic| it.partitions = any());
    });
    check(|it: &mut OffsetForLeaderEpochRequest, _| {
        it.topics = one(|it: &mut offset_for_leader_epoch_request::OffsetForLeaderTopic| it.partitions = any());
    });
    check(|it: &mut MetadataRequest, _| {
        it.topics = Some(one(|it: &mut metadata_request::MetadataRequestTopic| it.name = Some(name())));
    });
    check(|it: &mut CreateTopicsRequest, _| it.topics = any());
}

#[test]
fn errors_about_groups_are_well_formed_in_every_version() {
    check(|it: &mut FindCoordinatorRequest, version| it.coordinator_keys.extend((version >= 4).then(name)));
    check(|it: &mut OffsetCommitRequest, _| {
        it.topics = one(|it: &mut offset_commit_request::OffsetCommitRequestTopic| it.partitions = any());
    });
    check(|it: &mut OffsetFetchRequest, version| match version {
        ..8 => {
            it.topics = Some(one(|it: &mut offset_fetch_request::OffsetFetchRequestTopic| it.partition_indexes = any()))
        }
        _ => it.groups = any(),
    });
    check(|_: &mut JoinGroupRequest, _| {});
    check(|_: &mut SyncGroupRequest, _| {});
    check(|_: &mut HeartbeatRequest, _| {});
    check(|_: &mut LeaveGroupRequest, _| {});
    check(|_: &mut ConsumerGroupHeartbeatRequest, _| {});
    check(|_: &mut StreamsGroupHeartbeatRequest, _| {});
}

#[test]
fn errors_about_transactions_are_well_formed_in_every_version() {
    use add_partitions_to_txn_request::{AddPartitionsToTxnTopic, AddPartitionsToTxnTransaction};
    use write_txn_markers_request::{WritableTxnMarker, WritableTxnMarkerTopic};
    let topics = || one(|it: &mut AddPartitionsToTxnTopic| it.partitions = any());
    check(|it: &mut AddPartitionsToTxnRequest, version| match version {
        ..4 => it.v3_and_below_topics = topics(),
        _ => it.transactions = one(|it: &mut AddPartitionsToTxnTransaction| it.topics = topics()),
    });
    check(|it: &mut TxnOffsetCommitRequest, _| {
        it.topics = one(|it: &mut txn_offset_commit_request::TxnOffsetCommitRequestTopic| it.partitions = any());
    });
    check(|it: &mut WriteTxnMarkersRequest, _| {
        let topics = one(|it: &mut WritableTxnMarkerTopic| it.partition_indexes = any());
        it.markers = one(|it: &mut WritableTxnMarker| it.topics = topics);
    });
    check(|_: &mut InitProducerIdRequest, _| {});
    check(|_: &mut AddOffsetsToTxnRequest, _| {});
    check(|_: &mut EndTxnRequest, _| {});
}
