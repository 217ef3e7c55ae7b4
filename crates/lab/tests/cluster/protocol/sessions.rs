use klamm_wire::messages::fetch_request::ForgottenTopic;

use super::*;

const VERSION: i16 = 12;

struct Session<'a> {
    line: Line<'a>,
    id: i32,
    epoch: i32,
}

impl<'a> Session<'a> {
    /// On all three partitions, from their starts.
    fn open(lab: &'a Lab) -> (Self, Vec<String>) {
        let line = Line::to(lab, 1);
        let request = FetchRequest { session_epoch: 0, ..line.fetch_request(VERSION, &[(0, 0), (1, 0), (2, 0)]) };
        let reply = line.call(VERSION, &request);
        (Self { line, id: reply.session_id, epoch: 0 }, fetched(&reply))
    }

    fn next(&mut self, changed: &[(i32, i64)]) -> FetchRequest {
        self.epoch += 1;
        FetchRequest { session_id: self.id, session_epoch: self.epoch, ..self.line.fetch_request(VERSION, changed) }
    }

    fn fetch(&mut self, changed: &[(i32, i64)]) -> Vec<String> {
        let request = self.next(changed);
        fetched(&self.line.call(VERSION, &request))
    }

    fn error(&self, version: i16, request: &FetchRequest) -> ErrorCode {
        self.line.call(version, request).error_code.into()
    }
}

#[test]
fn later_replies_hold_only_what_is_new() {
    let lab = single();
    let (mut session, first) = Session::open(&lab);
    assert_eq!(first, ["0:", "1:", "2:"]);
    assert!(session.fetch(&[]).is_empty());
    session.line.write(1, &["a"]);
    assert_eq!(session.fetch(&[]), ["1: a"]);
    // Until the fetcher moves on, it gets the same again.
    assert_eq!(session.fetch(&[]), ["1: a"]);
    assert!(session.fetch(&[(1, 1)]).is_empty());
    session.line.write(1, &["b"]);
    assert_eq!(session.fetch(&[]), ["1: b"]);
}

#[test]
fn a_waiting_fetch_hears_of_a_partition_that_it_did_not_name() {
    let lab = single();
    let (mut session, _) = Session::open(&lab);
    let request = FetchRequest { max_wait_ms: 60_000, ..session.next(&[]) };
    let (started, reply) = (session.line.now(), session.line.connection.call_at(&request, VERSION, LONG));
    Line::to(&lab, 1).write(2, &["a"]);
    assert_eq!(fetched(&lab.run(reply).unwrap()), ["2: a"]);
    assert!(session.line.now() - started < 1000);
}

#[test]
fn partitions_take_turns_when_a_reply_has_room_for_one() {
    let lab = single();
    let (mut session, _) = Session::open(&lab);
    for index in 0..3 {
        session.line.write(index, &["a"]);
    }
    let mut served = || {
        let request = FetchRequest { max_bytes: 1, ..session.next(&[]) };
        fetched(&session.line.call(VERSION, &request))
            .into_iter()
            .filter(|found| found.ends_with('a'))
            .collect::<String>()
    };
    assert_eq!([served(), served(), served(), served()], ["0: a", "1: a", "2: a", "0: a"]);
}

#[test]
fn a_forgotten_partition_is_silent_until_it_is_named_again() {
    let lab = single();
    let (mut session, _) = Session::open(&lab);
    // So many that the session gives out its slots anew.
    let strangers: Vec<_> = (10..200).map(|index| (index, 0)).collect();
    assert_eq!(session.fetch(&strangers).len(), strangers.len());
    let partitions = [0].into_iter().chain(10..200).collect();
    let forgotten_topics_data = vec![ForgottenTopic { topic: text("orders"), partitions, ..Default::default() }];
    let request = FetchRequest { forgotten_topics_data, ..session.next(&[]) };
    assert!(fetched(&session.line.call(VERSION, &request)).is_empty());
    session.line.write(0, &["a"]);
    session.line.write(2, &["b"]);
    assert_eq!(session.fetch(&[]), ["2: b"]);
    assert_eq!(session.fetch(&[(0, 0), (2, 1)]), ["0: a"]);
}

#[test]
fn a_wrong_id_epoch_or_version_is_refused() {
    let lab = single();
    let (mut session, _) = Session::open(&lab);
    let good = session.next(&[]);
    assert_eq!(
        session.error(VERSION, &FetchRequest { session_epoch: 5, ..good.clone() }),
        ErrorCode::InvalidFetchSessionEpoch
    );
    let other = FetchRequest { session_id: session.id ^ 1, ..good.clone() };
    assert_eq!(session.error(VERSION, &other), ErrorCode::FetchSessionIdNotFound);
    assert_eq!(session.error(VERSION, &good), ErrorCode::None);
    let next = session.next(&[]);
    assert_eq!(session.error(13, &next), ErrorCode::FetchSessionTopicIdError);
}

#[test]
fn sessions_are_bounded_and_end_with_their_connections() {
    let topology = Topology { brokers: 1, controllers: 1, ..Topology::default() };
    let mut lab = Lab::with(topology.set("max.incremental.fetch.session.cache.slots", "1"));
    lab.act("create topic orders partitions=3");
    let (first, _) = Session::open(&lab);
    let (second, full) = Session::open(&lab);
    assert_eq!((first.id > 0, second.id, full.len()), (true, 0, 3));
    drop(first);
    assert!(Session::open(&lab).0.id > 0);
}
