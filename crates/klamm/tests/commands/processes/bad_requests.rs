//! A bad frame costs its own connection, and a bad batch its own place in the log. Nobody else notices.

use bytes::BytesMut;
use klamm_client::NewTopic;
use klamm_wire::batch::{BatchBuilder, Codec, MAX_DECOMPRESSED_BYTES, NewRecord, Producer};
use klamm_wire::messages::produce_request::{PartitionProduceData, TopicProduceData};
use klamm_wire::messages::{ApiVersionsRequest, ProduceRequest};
use klamm_wire::{ErrorCode, text};
use xtask::cluster::Controllers;

use super::Servers;
use super::socket::{Socket, frame_of};

const PRODUCE_VERSION: i16 = 9;

fn one_node(settings: &[(&str, &str)]) -> Servers {
    let servers = Servers::start(1, Controllers::Combined, settings);
    servers.create(NewTopic::new("orders").set("max.message.bytes", "10000000"));
    servers
}

fn batch(codec: Codec, value: &[u8]) -> BytesMut {
    let mut builder = BatchBuilder::new(codec);
    builder.push(&NewRecord { value: Some(value), ..NewRecord::default() });
    builder.finish(Producer::NONE)
}

fn produce_request(batch: BytesMut) -> ProduceRequest {
    let partition_data = vec![PartitionProduceData { index: 0, records: Some(batch.freeze()), ..Default::default() }];
    let topic_data = vec![TopicProduceData { name: text("orders"), partition_data, ..Default::default() }];
    ProduceRequest { acks: -1, timeout_ms: 60_000, topic_data, ..Default::default() }
}

/// The offset that the batch was given, or the error code.
fn outcome(socket: &mut Socket) -> Result<i64, i16> {
    let reply = socket.receive::<ProduceRequest>(PRODUCE_VERSION);
    let partition = &reply.responses[0].partition_responses[0];
    if partition.error_code == 0 { Ok(partition.base_offset) } else { Err(partition.error_code) }
}

fn produce(socket: &mut Socket, batch: BytesMut) -> Result<i64, i16> {
    socket.send(&frame_of(&produce_request(batch), PRODUCE_VERSION));
    outcome(socket)
}

/// A request with no client id, whose size is true.
fn frame(key: i16, version: i16, body: &[u8]) -> Vec<u8> {
    let request = [&key.to_be_bytes()[..], &version.to_be_bytes(), &[0, 0, 0, 7, 0xff, 0xff], body].concat();
    [&(request.len() as u32).to_be_bytes()[..], &request].concat()
}

#[test]
fn a_malformed_or_oversized_frame_closes_its_connection_only() {
    let mut servers = one_node(&[("socket.request.max.bytes", "100000")]);
    let mut bystander = servers.connect(1);
    let cases = [
        ("an empty frame", vec![0; 4]),
        ("a negative size", vec![0xff; 4]),
        ("the largest size", i32::MAX.to_be_bytes().to_vec()),
        ("HTTP", b"GET / HTTP/1.1\r\n\r\n".to_vec()),
        ("half a header", vec![0, 0, 0, 3, 0, 3, 0]),
        ("an unknown API", frame(999, 0, &[])),
        ("an unknown version", frame(3, 99, &[0; 8])),
        ("Metadata for two billion topics", frame(3, 1, &i32::MAX.to_be_bytes())),
        ("a name longer than its frame", frame(3, 1, &[0, 0, 0, 1, 0x7f, 0xff, b'a'])),
        ("four billion tagged fields", frame(3, 12, &[0xff, 0xff, 0xff, 0xff, 0x0f])),
        ("Produce that ends early", frame(0, 3, &[0xff, 0xff, 0, 1])),
        ("CreateTopics that ends early", frame(19, 4, &[0, 0, 0, 1])),
    ];
    for (offset, (name, bytes)) in (0..).zip(cases) {
        let node = servers.node(1);
        for port in [&node.port, &node.controller_port].into_iter().flatten() {
            let mut socket = Socket::connect(port);
            socket.send(&bytes);
            assert!(socket.is_closed_on(), "{name}, sent to {port}");
        }
        assert_eq!(produce(&mut bystander, batch(Codec::None, b"a")), Ok(offset), "after {name}");
    }
    // A controller has a limit of its own, with room for snapshots.
    let mut socket = servers.connect(1);
    socket.send(&100_001_i32.to_be_bytes());
    assert!(socket.is_closed_on(), "one byte over socket.request.max.bytes");
    servers.create(NewTopic::new("the-controller-lives"));
}

#[test]
fn a_half_sent_frame_holds_up_nobody_and_writes_nothing() {
    let mut servers = one_node(&[]);
    let request = frame_of(&produce_request(batch(Codec::None, b"a")), PRODUCE_VERSION);
    let (front, back) = request.split_at(request.len() - 1);
    let (mut slow, mut gone) = (servers.connect(1), servers.connect(1));
    slow.send(front);
    gone.send(front);
    gone.stop_sending();
    assert!(gone.is_closed_on());

    assert_eq!(produce(&mut servers.connect(1), batch(Codec::None, b"b")), Ok(0));
    slow.send(back);
    assert_eq!(outcome(&mut slow), Ok(1));
}

#[test]
fn a_silent_connection_is_closed_when_its_time_is_up() {
    let mut servers = Servers::start(1, Controllers::Combined, &[("connections.max.idle.ms", "1000")]);
    let mut socket = servers.connect(1);
    socket.send(&frame_of(&ApiVersionsRequest::default(), 0)[..6]);
    assert!(socket.is_closed_on());
}

#[test]
fn a_bad_checksum_is_a_corrupt_message() {
    let mut servers = one_node(&[]);
    let mut socket = servers.connect(1);
    for codec in Codec::ALL {
        let mut damaged = batch(codec, b"a");
        *damaged.last_mut().unwrap() ^= 1;
        assert_eq!(produce(&mut socket, damaged), Err(ErrorCode::CorruptMessage.code()), "{codec:?}");
    }
    assert_eq!(produce(&mut socket, batch(Codec::None, b"a")), Ok(0));
}

#[test]
fn a_decompression_bomb_is_a_message_too_large() {
    let mut servers = one_node(&[]);
    let mut socket = servers.connect(1);
    let zeros = vec![0; MAX_DECOMPRESSED_BYTES + 1];
    for codec in [Codec::Gzip, Codec::Snappy, Codec::Lz4, Codec::Zstd] {
        let bomb = batch(codec, &zeros);
        assert!(bomb.len() < 10_000_000, "max.message.bytes alone would refuse it");
        assert_eq!(produce(&mut socket, bomb), Err(ErrorCode::MessageTooLarge.code()), "{codec:?}");
    }
    assert_eq!(produce(&mut socket, batch(Codec::Zstd, &zeros[..1 << 20])), Ok(0));
}
