//! A connection's requests start, and are answered, in the order in which they came.

use futures_util::future::join_all;
use klamm_wire::messages::ProduceRequest;

use crate::harness::*;

/// Sends all `frames` at once, and returns each reply as `text@second`.
fn pipeline(world: &World, frames: &[Vec<u8>]) -> Vec<String> {
    let mut raw = world.connect_raw();
    world.finish(raw.send(&frames.concat()));
    frames.iter().map(|_| format!("{}@{}", world.finish(raw.receive_echo()).unwrap(), world.second())).collect()
}

#[test]
fn a_quick_request_waits_for_a_slow_one_and_the_service_hears_of_it() {
    let world = World::new();
    assert_eq!(pipeline(&world, &[work("slow", 5).frame(), work("quick", 0).frame()]), ["slow@5", "quick@5"]);
    assert_eq!(world.started(), ["slow@0", "quick@5"]);
    assert_eq!(world.journal.lock().queued, 1);
}

#[test]
fn appends_overlap_and_their_replies_keep_their_order() {
    let world = World::new();
    let frames = [append("a", 5), append("b", 1), append("c", 0), append("d", 7)].map(|echo| echo.frame());
    assert_eq!(pipeline(&world, &frames), ["a@5", "b@5", "c@5", "d@7"]);
    assert_eq!(world.started(), ["a@0", "b@0", "c@0", "d@0"]);
}

#[test]
fn nothing_else_overlaps_an_append_or_is_overtaken_by_one() {
    let world = World::new();
    let frames = [append("a", 5).frame(), work("b", 2).frame(), append("c", 1).frame()];
    assert_eq!(pipeline(&world, &frames), ["a@5", "b@7", "c@8"]);
    assert_eq!(world.started(), ["a@0", "b@5", "c@7"]);
}

#[test]
fn a_slow_request_holds_up_no_other_connection() {
    let world = World::new();
    let _slow = world.connect().call_internal(&work("slow", 30), MINUTE);
    assert_eq!(pipeline(&world, &[work("quick", 0).frame()]), ["quick@0"]);
}

#[test]
fn requests_leave_in_the_order_of_the_calls_whichever_is_awaited() {
    let world = World::new();
    let connection = world.connect();
    let [first, dropped, last] = ["a", "b", "c"].map(|text| connection.call_internal(&work(text, 1), MINUTE));
    drop(dropped);
    assert_eq!([world.finish(last), world.finish(first)].map(Result::unwrap), ["c", "a"]);
    assert_eq!(world.started(), ["a@0", "b@1", "c@2"]);
}

#[test]
fn a_request_without_a_reply_takes_no_other_reply() {
    let world = World::new();
    let connection = world.connect();
    let sent = connection.send_unanswered(&ProduceRequest::default(), 9, SECOND);
    assert_eq!(world.finish(connection.call_internal(&work("next", 5), MINUTE)).unwrap(), "next");
    assert_eq!((world.finish(sent), world.journal.lock().produced, connection.in_flight()), (Ok(()), 1, 0));
}

#[test]
fn frames_of_any_size_arrive_whole_however_the_stream_is_cut() {
    for seed in 0..10 {
        let world = World::with(seed, LIMITS);
        let connection = world.connect();
        let text = |number: u64| {
            let length = if number == 20 { 5 << 20 } else { world.host.random_below(1 << (number % 18)) };
            format!("{number};").repeat(length as usize / 3)
        };
        let texts: Vec<_> = (0..60).map(text).collect();
        let call = |text: &String| connection.call_internal(&append(text, world.host.random_below(2) as u32), MINUTE);
        let replies = world.finish(join_all(texts.iter().map(call)));
        assert!(replies.into_iter().map(Result::unwrap).eq(texts), "seed {seed}");
    }
}
