//! Bytes on a connection to a simulated node: frames, headers, each API's request, and the tokens of a login.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use klamm_broker::Node;
use klamm_events::Reporter;
use klamm_host::{Address, Host, Outgoing};
use klamm_settings::{NodeSettings, Properties};
use klamm_sim::Sim;
use klamm_wire::batch::{Codec, Producer};
use klamm_wire::messages::*;
use klamm_wire::sasl::scram::{Attempt, Hash};
use klamm_wire::{ApiKey, ApiVisitor, Request, RequestHeader, frame, produce, text};

const SETTINGS: &str = "\
node.id=1
process.roles=broker,controller
listeners=PLAINTEXT://n:1,LOGINS://n:2,CONTROLLER://n:3
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,LOGINS:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT
controller.listener.names=CONTROLLER
controller.quorum.voters=1@n:3
log.dirs=/data
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256
listener.name.logins.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_a=b;
group.initial.rebalance.delay.ms=0
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1";
const PATIENCE: Duration = Duration::from_secs(2);

/// What the first byte says of the rest.
const STREAM: u8 = 0;
const STREAM_BEFORE_A_LOGIN: u8 = 1;
/// Its size is put right.
const FRAME: u8 = 2;
/// The same, but it is only decoded, which is a thousand times as fast.
const DECODED: u8 = 3;

pub fn run(input: &[u8]) -> bool {
    match input.split_first().map(|(way, rest)| (way % 4, rest)) {
        None => false,
        Some((STREAM, bytes)) => is_answered(1, bytes.to_vec()),
        Some((STREAM_BEFORE_A_LOGIN, bytes)) => is_answered(2, bytes.to_vec()),
        Some((FRAME, bytes)) => is_answered(1, [&(bytes.len() as u32).to_be_bytes(), bytes].concat()),
        Some((_, bytes)) => decode(bytes.into()).is_some(),
    }
}

fn decode(mut bytes: BytesMut) -> Option<()> {
    let header = RequestHeader::decode(&mut bytes).ok()?;
    let version = Some(header.version).filter(|it| ApiKey::Produce.versions().contains(it))?;
    produce::Request::decode(bytes, version).ok().map(drop)
}

fn is_answered(port: u16, bytes: Vec<u8>) -> bool {
    let sim = Sim::new(1);
    let settings = Properties::parse("node", SETTINGS.as_bytes()).and_then(|it| NodeSettings::from_properties(&it));
    let (server, client) = (sim.machine("n").boot(), sim.machine("client").boot());
    let work = async {
        let node = Node::start(server, settings.expect("they are valid").0, Reporter::default()).await;
        let node = node.expect("the node starts");
        node.ready().await;
        exchange(&client, 1, preparations().concat(), PATIENCE / 20).await;
        exchange(&client, port, bytes, PATIENCE).await
    };
    sim.block_on(10 * PATIENCE, work).expect("the node is ready in time")
}

/// Says whether any reply came.
async fn exchange(host: &Host, port: u16, bytes: Vec<u8>, patience: Duration) -> bool {
    let Ok(stream) = host.connect(&Address::new("n", port)).await else { return false };
    let mut has_reply = false;
    let talk = async {
        let _ = stream.write(&mut Outgoing::from(Bytes::from(bytes))).await;
        while stream.read(&mut BytesMut::with_capacity(1 << 16)).await.is_ok_and(|read| read > 0) {
            has_reply = true;
        }
    };
    let _ = host.timeout(patience, talk).await;
    has_reply
}

/// A struct whose other fields have their defaults.
macro_rules! with {
    ($($type:ident)::+ { $($field:ident $(: $value:expr)?),* }) => {
        $($type)::+ { $($field $(: $value)?,)* ..Default::default() }
    };
}

fn framed<R: Request>(request: &R, version: i16) -> Vec<u8> {
    let mut out = BytesMut::new();
    frame::encode_request(&mut out, request, version, 0, None).map(|()| out.to_vec()).unwrap_or_default()
}

/// The topic `t`, both coordinators, and the user `a`.
fn preparations() -> [Vec<u8>; 4] {
    use alter_user_scram_credentials_request::ScramCredentialUpsertion;
    let topic =
        with!(create_topics_request::CreatableTopic { name: text("t"), num_partitions: 1, replication_factor: 1 });
    let find = |key_type| framed(&with!(FindCoordinatorRequest { key_type, key: text("t") }), 3);
    let salt = Bytes::from_static(b"salt");
    let user = with!(ScramCredentialUpsertion { name: text("a"), mechanism: 1, iterations: 4096, salt });
    let users = framed(&with!(AlterUserScramCredentialsRequest { upsertions: vec![user] }), 0);
    [framed(&with!(CreateTopicsRequest { topics: vec![topic] }), 4), find(0), find(1), users]
}

/// An API's empty request, at its first and its last version.
struct Empty;

impl ApiVisitor for Empty {
    type Output = [Vec<u8>; 2];

    fn visit<R: Request>(self) -> Self::Output {
        [R::VERSIONS.start(), R::VERSIONS.end()].map(|&version| framed(&R::default(), version))
    }
}

fn produce(version: i16) -> Vec<u8> {
    use produce_request::{PartitionProduceData, TopicProduceData};
    let records = Some(crate::batches::sample(Codec::None, Producer::NONE).freeze());
    let topic =
        with!(TopicProduceData { name: text("t"), partition_data: vec![with!(PartitionProduceData { records })] });
    framed(&with!(ProduceRequest { acks: -1, timeout_ms: 100, topic_data: vec![topic] }), version)
}

fn conversations() -> Vec<Vec<u8>> {
    use offset_commit_request::{OffsetCommitRequestPartition, OffsetCommitRequestTopic};
    let t = || text("t");
    let partitions = vec![with!(fetch_request::FetchPartition { partition_max_bytes: 999 })];
    let fetch = with!(FetchRequest { topics: vec![with!(fetch_request::FetchTopic { topic: t(), partitions })] });
    let topics =
        vec![with!(OffsetCommitRequestTopic { name: t(), partitions: vec![OffsetCommitRequestPartition::default()] })];
    let protocols = vec![with!(join_group_request::JoinGroupRequestProtocol { name: t() })];
    let join =
        with!(JoinGroupRequest { group_id: t(), session_timeout_ms: 9000, protocol_type: text("consumer"), protocols });
    let member = with!(ConsumerGroupHeartbeatRequest {
        group_id: t(),
        member_id: t(),
        rebalance_timeout_ms: 100,
        subscribed_topic_regex: Some(text("t.*")),
        topic_partitions: Some(Vec::new())
    });
    let listed = with!(list_offsets_request::ListOffsetsTopic { name: t(), partitions: vec![Default::default()] });
    vec![
        [produce(3), framed(&fetch, 12), framed(&with!(ListOffsetsRequest { topics: vec![listed] }), 1)].concat(),
        framed(&with!(OffsetCommitRequest { group_id: t(), topics }), 8),
        framed(&join, 3),
        framed(&member, 1),
        framed(&with!(InitProducerIdRequest { transactional_id: Some(t()), transaction_timeout_ms: 900 }), 4),
    ]
}

fn logins() -> [Vec<u8>; 2] {
    let shake = |name| framed(&with!(SaslHandshakeRequest { mechanism: text(name) }), 1);
    let token = |auth_bytes: Bytes| framed(&with!(SaslAuthenticateRequest { auth_bytes }), 2);
    let (_, opening) = Attempt::begin(Hash::Sha256, "a", b"nonce");
    [
        [shake("PLAIN"), token(Bytes::from_static(b"\0a\0b")), produce(9)].concat(),
        [shake("SCRAM-SHA-256"), token(opening), token(Bytes::from_static(b"c=biws,r=x,p=AA=="))].concat(),
    ]
}

pub fn seeds() -> Vec<Vec<u8>> {
    let empty = (0..128).filter_map(ApiKey::from_code).flat_map(|api| api.visit(Empty));
    let frames = empty.chain(preparations()).filter_map(|frame| Some([&[FRAME], frame.get(4..)?].concat()));
    let decoded = [3, 9, 12].map(|version| [&[DECODED], &produce(version)[4..]].concat());
    let streams = conversations().into_iter().map(|bytes| [vec![STREAM], bytes].concat());
    let logins = logins().map(|bytes| [vec![STREAM_BEFORE_A_LOGIN], bytes].concat());
    // Some APIs are not served, and some empty requests get no reply.
    frames.filter(|seed| run(seed)).chain(decoded).chain(streams).chain(logins).collect()
}
