//! Real clusters, watched step by step.

use std::task::Poll;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use klamm_lab::internal::{Topology, read_kafka_message};
use klamm_wire::{ApiKey, ApiVisitor, Message as _, NodeId, Request, RequestHeader, frame};

use super::*;
use crate::protocol::Field;

/// Takes a frame after every step.
struct Watched {
    cluster: Cluster,
    traffic: Traffic,
    frame: u64,
}

impl Watched {
    fn new(bytes: usize) -> Self {
        let cluster = Cluster::start(Topology::default(), 1).unwrap();
        let mut watched = Self { traffic: Traffic::attach(&cluster, bytes), cluster, frame: 0 };
        watched.act(&["wait until settled", "create topic orders replicas=1,2,3", "add producer shop"]);
        watched
    }

    fn after(actions: &[&str]) -> Self {
        let mut watched = Self::new(16 << 20);
        watched.act(actions);
        watched
    }

    fn stamp(&self) -> Stamp {
        Stamp { step: self.cluster.sim().steps(), nanos: self.cluster.sim().now().since_origin().as_nanos() as u64 }
    }

    fn now(&self) -> Moment {
        Moment { frame: self.frame, at: self.stamp().time() }
    }

    fn act(&mut self, actions: &[&str]) {
        actions.iter().for_each(|action| self.act_with(action, None));
    }

    /// Takes `aside` when its step has come.
    fn act_with(&mut self, action: &str, mut aside: Option<(Stamp, String)>) {
        let mut pending = self.cluster.begin(&action.parse().unwrap()).unwrap();
        while self.cluster.poll(&mut pending).map(|outcome| outcome.unwrap()) == Poll::Pending {
            let until = self.cluster.sim().now() + Duration::from_millis(10);
            loop {
                let before = self.stamp();
                if let Some((_, aside)) = aside.take_if(|(stamp, _)| stamp.step == before.step) {
                    drop(self.cluster.begin(&aside.parse().unwrap()).unwrap());
                }
                if !self.cluster.sim().step_by(until) {
                    break;
                }
                self.film(before);
            }
            self.cluster.sim().run_until(until);
        }
        self.film(self.stamp());
    }

    fn film(&mut self, before: Stamp) {
        self.frame += 1;
        self.traffic.after_step(&self.cluster, before, self.frame);
    }

    fn all(&self) -> Vec<Message> {
        let shelves = [&self.traffic.store.notable, &self.traffic.store.routine];
        let mut all: Vec<_> = shelves.iter().flat_map(|it| it.sent(None, self.now())).collect();
        all.sort_by_key(|message| message.number);
        all.into_iter().map(|message| self.traffic.show(message, self.now())).collect()
    }

    fn of(&self, api: &str, is_reply: bool) -> Vec<Message> {
        self.all().into_iter().filter(|message| message.api == api && message.is_reply == is_reply).collect()
    }

    fn detail(&self, message: &Message) -> MessageDetail {
        self.traffic.detail(message.number, self.now()).unwrap()
    }

    /// A line for each field.
    fn fields(&self, message: &Message) -> String {
        fn lines(field: &Field) -> String {
            let inner: String = field.fields.iter().map(lines).collect();
            format!("{}: {}\n{inner}", field.name, field.value.as_deref().unwrap_or_default())
        }
        self.detail(message).fields.iter().map(lines).collect()
    }

    /// Each on a connection of its own.
    fn send_from_outside(&mut self, streams: Vec<Bytes>) {
        let (host, broker) = (self.cluster.client_host("odd \"one\""), self.cluster.address(NodeId(1)));
        let machine = host.clone();
        let task = async move {
            for bytes in streams {
                let stream = host.connect(&broker).await.unwrap();
                let _ = stream.write(&mut bytes.into()).await;
                let _ =
                    host.timeout(Duration::from_millis(2), stream.read(&mut BytesMut::with_capacity(1 << 16))).await;
            }
        };
        machine.spawn(task).detach();
        self.act(&["wait 2s"]);
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in\n{text}"));
}

const SEND: &str = "send 3 records to orders from shop";

#[test]
fn a_write_is_followed_from_its_producer_to_the_followers() {
    let watched = Watched::after(&[SEND]);
    let [request] = &watched.of("Produce", false)[..] else { panic!("one request") };
    let fetches = watched.all().into_iter().filter(|it| it.number >= request.number && !it.is_routine);
    let line = |it: Message| format!("{} > {}: {} {}", it.from, it.to, it.api, it.summary);
    let told: Vec<String> = fetches.filter(|it| it.from != "broker 3" && it.to != "broker 3").map(line).collect();
    assert_eq!(
        told,
        [
            "client shop > broker 1: Produce 3 records for orders-0",
            "broker 1 > broker 2: Fetch 3 records of orders-0, offsets 0 to 2",
            "broker 2 > broker 1: Fetch orders-0 from offset 3",
            "broker 1 > client shop: Produce orders-0 at offset 0",
        ]
    );
    assert_has(
        &watched.fields(request),
        &["acks: -1 (all)", "name: \"orders\"", "base_sequence: 0", "record 2", "key: \""],
    );
    let reply = &watched.of("Produce", true)[0];
    assert_eq!(
        (watched.detail(request).counterpart, watched.detail(reply).counterpart),
        (Some(reply.number), Some(request.number))
    );
    let usage = &watched.traffic.usage()["client shop"];
    assert_eq!((usage.records_written, Vec::from_iter(&usage.writes)), (3, vec![&"orders".to_owned()]));
}

#[test]
fn looking_back_shows_a_message_on_its_way() {
    let watched = Watched::after(&[SEND]);
    let (traffic, number) = (&watched.traffic, watched.of("Produce", false)[0].number);
    let sent = traffic.store.get(number).unwrap().sent;
    let seen = |cursor| traffic.moving(None, cursor).into_iter().find(|message| message.number == number);
    let before = traffic.neighbour(sent, true).unwrap();
    assert!(before < sent && seen(before).is_none() && traffic.detail(number, before).is_err());
    assert_eq!(traffic.neighbour(before, false), Some(sent));
    let flying = seen(Moment { at: sent.at + Duration::from_micros(50), ..sent }).unwrap();
    assert!(flying.state == MessageState::Flying && (0.1..0.6).contains(&flying.progress), "{flying:?}");
    assert_eq!(traffic.detail(number, sent).unwrap().counterpart, None);
    assert_eq!(seen(watched.now()), None);
}

#[test]
fn an_idle_cluster_is_routine_and_watching_leaves_its_trace() {
    let actions = [
        "add consumer billing topic=orders commit=never auto.offset.reset=earliest",
        "wait until group billing is stable",
        SEND,
        "wait 1s",
    ];
    let mut watched = Watched::after(&actions);
    let count = watched.all().len();
    watched.act(&["wait 1s"]);
    let idle = watched.all().split_off(count);
    let news = Vec::from_iter(idle.iter().filter(|message| !message.is_routine));
    assert!(idle.len() > 10 && news.is_empty(), "{news:?}");
    let usage = &watched.traffic.usage()["client billing"];
    assert_eq!((usage.records_read, usage.fetch_positions["orders-0"]), (3, 3));

    let mut unwatched = Watched::new(0);
    unwatched.cluster.sim().network().observe(|_, _, _| {});
    unwatched.act(&actions);
    unwatched.act(&["wait 1s"]);
    assert_eq!(unwatched.cluster.sim().trace_hash(), watched.cluster.sim().trace_hash());
}

#[test]
fn faults_stall_or_lose_a_message_and_say_how() {
    let mut watched = Watched::after(&[SEND]);
    let mut check = |fault: &str, end: &str, why: &str, state: MessageState| {
        watched.act(&[fault, "send 1 record to orders from shop without waiting", "wait 50ms"]);
        let (request, then) = (watched.of("Produce", false).pop().unwrap(), watched.now());
        assert_has(&watched.detail(&request).status.meaning, &[why]);
        watched.act(&[end, "wait 50ms"]);
        assert_eq!(watched.detail(&request).message.state, state, "after {fault}");
        let moving = watched.traffic.moving(None, then);
        assert!(moving.iter().any(|it| it.number == request.number && it.state == MessageState::Stalled), "{fault}");
        watched.act(&["heal", SEND]);
    };
    check("cut client shop broker 1", "heal", "is cut", MessageState::Delivered);
    check("hold next produce request", "release", "holds it", MessageState::Delivered);
    check("delay next produce request by 80ms", "wait 10ms", "delays it", MessageState::Delivered);
    check("pause broker 1", "resume broker 1", "paused", MessageState::Delivered);
    check("half-open client shop", "disconnect client shop", "half-open", MessageState::Lost);
}

#[test]
fn errors_are_named_and_told_as_refusals() {
    let mut watched = Watched::after(&["fail next produce request with NOT_ENOUGH_REPLICAS", SEND]);
    let (request, reply) = (&watched.of("Produce", false)[0], &watched.of("Produce", true)[0]);
    assert_eq!((request.state, reply.state), (MessageState::Lost, MessageState::Delivered));
    assert_has(&watched.fields(reply), &["error_code: 19 (NOT_ENOUGH_REPLICAS)"]);
    assert_eq!(watched.detail(request).no_drop.unwrap(), "a rule has already struck this message");
    assert_eq!(watched.traffic.usage()["client shop"].failed_produce_requests, 1);
    watched.act(&[
        "fail next offset-commit request with NOT_COORDINATOR",
        "add consumer billing topic=orders auto.offset.reset=earliest",
        "wait 12s",
    ]);
    let refusals = watched.traffic.take_refusals();
    let told =
        refusals.iter().map(|it| format!("{} {} {} {:?} {:?}\n", it.client, it.api, it.error, it.partition, it.group));
    assert_has(
        &told.collect::<String>(),
        &[
            "client shop Produce NOT_ENOUGH_REPLICAS Some(\"orders-0\") None",
            "client billing OffsetCommit NOT_COORDINATOR Some(\"orders-0\") Some(\"billing\")",
        ],
    );
}

#[test]
fn dropping_strikes_exactly_the_chosen_message() {
    let first = Watched::after(&[]);
    let (count, start) = (first.all().len(), ["set producer shop size=9000 linger.ms=0", SEND]);
    let actions = [start[0], start[1], "send 40 records to orders from shop"];
    let original = Watched::after(&actions);
    let ready = Watched::after(&start).stamp();
    let mut chosen = original.all().split_off(count);
    chosen.retain(|it| original.traffic.how_to_drop(it.number).is_ok_and(|(stamp, _)| stamp.step > ready.step));
    let aim = |message: &Message| original.traffic.how_to_drop(message.number).unwrap();
    let later = chosen.iter().find(|it| !aim(it).1.starts_with("drop next")).expect("two are sent in one step");
    let kinds = [("Produce", true), ("Fetch", true), ("Fetch", false)];
    let others =
        kinds.map(|kind| chosen.iter().find(|it| (it.api.as_str(), it.is_reply) == kind && !it.is_routine).unwrap());
    for message in others.into_iter().chain([later]) {
        let mut replay = Watched::after(&start);
        replay.act_with(actions[2], Some(aim(message)));
        let again = replay.traffic.detail(message.number, replay.now()).unwrap();
        assert_has(&again.status.meaning, &["A rule dropped it"]);
        assert_eq!(replay.fields(&again.message), original.fields(message), "{}", aim(message).1);
    }
}

#[test]
fn large_messages_keep_their_counts_and_first_records_within_the_bound() {
    let mut watched = Watched::new(200_000);
    watched.act(&["set producer shop size=200", "send 500 records to orders from shop", "wait 10s"]);
    let all = watched.all();
    let oldest = |is_routine| all.iter().find(|message| message.is_routine == is_routine).unwrap().sent_ms;
    assert!(watched.traffic.store.bytes() <= 200_000 && oldest(false) + 1000.0 < oldest(true));
    assert!(watched.traffic.detail(u64::MAX, watched.now()).is_err());
    assert_eq!(watched.traffic.usage()["client shop"].records_written, 500);
    let largest = |all: Vec<Message>| all.into_iter().max_by_key(|message| message.bytes).unwrap();
    for message in [largest(watched.of("Produce", false)), largest(watched.of("Fetch", true))] {
        assert!(message.bytes > 10_000 && watched.traffic.store.get(message.number).unwrap().weight() < 3000);
        assert_has(&watched.fields(&message), &[message.summary.split(' ').next().unwrap(), "value: \"", "not shown"]);
    }
}

#[test]
fn every_message_between_nodes_is_decoded() {
    let mut watched = Watched::after(&[SEND, "stop active controller", "stop broker 3", "start broker 3"]);
    watched.act(&["wait until settled"]);
    let mut apis = std::collections::BTreeSet::new();
    for message in watched.all() {
        assert!(!watched.fields(&message).contains("not decoded"), "{message:?}");
        apis.insert(message.api);
    }
    let apis = Vec::from_iter(apis).join(" ");
    assert_has(&apis, &["AllocateProducerIds", "AlterPartition", "BrokerHeartbeat", "BrokerRegistration", "Envelope"]);
    assert_has(&apis, &["MetadataFetch", "QuorumAppend", "QuorumGreeting", "QuorumHandOver", "Vote"]);
    assert_has(&watched.fields(&watched.of("AlterPartition", false)[0]), &["(orders)", "leader_epoch"]);
    let news: String = watched.of("MetadataFetch", true).iter().map(|reply| watched.fields(reply)).collect();
    assert_has(&news, &["BrokerState", "name: \"orders\""]);
    assert_has(&watched.fields(&watched.of("Envelope", false)[0]), &["name: \"orders\""]);
}

/// A request with every field at its default.
struct Plainest(i16);

impl ApiVisitor for Plainest {
    type Output = Option<Bytes>;

    fn visit<R: Request>(self) -> Option<Bytes> {
        let (mut request, mut reply) = (BytesMut::new(), BytesMut::new());
        if R::Response::default().encode(&mut reply, self.0).is_ok() {
            let reply = read_kafka_message(R::KEY, self.0, Direction::Reply, reply.freeze()).unwrap();
            assert!(tree::of(&*reply).field("_unknown_tagged_fields").is_some(), "{} is read to its end", R::KEY);
        }
        frame::encode_request(&mut request, &R::default(), self.0, 7, None).ok().map(|()| request.freeze())
    }
}

#[test]
fn every_api_is_decoded_and_bad_bytes_say_so() {
    let mut watched = Watched::after(&[]);
    let versions = ApiKey::ALL.iter().flat_map(|api| api.versions().filter_map(|version| api.visit(Plainest(version))));
    let mut streams: Vec<Bytes> = versions.collect();
    let sound = streams.len();
    for (key, version, body) in [(0, 7, &b"\xff"[..]), (3, 4, b"\x7f\xff\xff\xff"), (3, 99, b""), (500, 0, b"")] {
        let (mut out, header) = (BytesMut::new(), RequestHeader { key, version, correlation_id: 1, client_id: None });
        let encoded = frame::encode_request_with(&mut out, &header, |out| {
            out.extend_from_slice(body);
            Ok::<_, ()>(())
        });
        encoded.unwrap();
        streams.push(out.freeze());
    }
    streams.extend([&b"\0\0\0\x02hi"[..], b"GET / HTTP/1.1\r\n\r\n"].map(Bytes::from_static));
    watched.send_from_outside(streams);
    let mut requests: Vec<Message> = watched.all().into_iter().filter(|it| it.from == "client odd \"one\"").collect();
    let bad: Vec<String> =
        requests.split_off(sound).into_iter().map(|it| format!("{}: {}\n", it.api, it.summary)).collect();
    assert!(sound > 250 && bad.len() == 6, "{sound} {bad:?}");
    assert_has(
        &bad.concat(),
        &[
            "Produce: malformed ProduceRequest v7",
            "Metadata: malformed MetadataRequest v4",
            "Metadata: version 99, and Kafka 4.3 has only 0 to 13",
            "API 500: malformed: no API has the key 500",
            "Malformed: malformed RequestHeader",
            "Malformed: malformed: its first four bytes are not the size of a frame",
        ],
    );
    for message in watched.all().iter().filter(|it| it.number <= requests[sound - 1].number) {
        assert!(!watched.fields(message).contains("not decoded"), "{message:?}");
    }
    assert_eq!(watched.traffic.usage()["client odd \"one\""].connections, 0);
}

#[test]
fn a_bare_token_after_a_handshake_is_not_kept() {
    let mut watched = Watched::after(&[]);
    let handshake = ApiKey::SaslHandshake.visit(Plainest(0)).unwrap();
    watched.send_from_outside(vec![[&handshake[..], b"\0\0\0\x10\0ann\0open-sesame"].concat().into()]);
    let token = watched.all().into_iter().rfind(|it| it.from == "client odd \"one\"").unwrap();
    assert_eq!(token.summary, "credentials, which are not kept");
    assert!(!watched.fields(&token).contains("first bytes"));
}
