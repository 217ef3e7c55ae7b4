//! What one peer can make a server hold: requests, replies, connections and time.

use bytes::Bytes;
use klamm_host::Outgoing;
use klamm_rpc::{Limits, MAX_OVERLAPPING_REQUESTS, RpcError};

use crate::harness::*;

#[test]
fn appends_beyond_the_bound_wait_for_room() {
    let world = World::new();
    let mut raw = world.connect_raw();
    let count = MAX_OVERLAPPING_REQUESTS + 10;
    world.finish(raw.send(&append("a", 5).frame().repeat(count)));
    world.sim.run_for(SECOND);
    assert_eq!(world.started().len(), MAX_OVERLAPPING_REQUESTS);
    (0..count).for_each(|_| assert_eq!(world.finish(raw.receive_echo()).unwrap(), "a"));
    assert_eq!(world.second(), 10);
}

/// Offers 20 MB of requests after `first`, and reads nothing. Returns how many bytes were taken in ten seconds.
fn flood(world: &World, raw: &Raw, first: &[u8]) -> usize {
    let frames = [first, &work(&"x".repeat(10_000), 0).frame().repeat(2000)].concat();
    let (offered, mut unsent) = (frames.len(), Outgoing::from(Bytes::from(frames)));
    assert!(world.sim.block_on(10 * SECOND, raw.stream.write(&mut unsent)).is_err(), "the server took everything");
    offered - unsent.len()
}

#[test]
fn requests_behind_a_slow_one_stay_in_the_network() {
    let world = World::new();
    let taken = flood(&world, &world.connect_raw(), &work("slow", 60).frame());
    assert!(taken < 1 << 20, "{taken} bytes were taken");
    assert_eq!(world.started(), ["slow@0"]);
}

#[test]
fn a_peer_that_reads_no_replies_is_not_read_from_until_it_does() {
    let world = World::new();
    let mut raw = world.connect_raw();
    let taken = flood(&world, &raw, &[]);
    assert!(taken < 2 << 20, "{taken} bytes were taken");
    let whole_requests = taken / work(&"x".repeat(10_000), 0).frame().len();
    assert!(world.started().len() < whole_requests);
    (0..whole_requests).for_each(|_| assert_eq!(world.finish(raw.receive_echo()).unwrap().len(), 10_000));
}

#[test]
fn a_peer_that_never_reads_its_replies_counts_as_idle() {
    let world = World::with(1, Limits { max_connections: 1, max_idle: MINUTE, ..LIMITS });
    let deaf = world.connect_raw();
    flood(&world, &deaf, &[]);
    let mut next = world.connect_raw();
    world.finish(next.send(&work("next", 0).frame()));
    assert_eq!((world.finish(next.receive_echo()).unwrap(), world.second()), ("next".to_owned(), 60));
}

#[test]
fn a_connection_beyond_the_bound_waits_for_another_to_close() {
    let world = World::with(1, Limits { max_connections: 2, ..LIMITS });
    let (first, _second, mut third) = (world.connect(), world.connect(), world.connect_raw());
    world.finish(third.send(&work("third", 0).frame()));
    assert!(world.sim.block_on(MINUTE, third.receive()).is_err());
    drop(first);
    assert_eq!((world.finish(third.receive_echo()).unwrap(), world.second()), ("third".to_owned(), 60));
}

#[test]
fn an_idle_connection_is_closed_counting_from_its_last_reply() {
    let world = World::with(1, Limits { max_idle: 10 * SECOND, ..LIMITS });
    let connection = world.connect();
    world.sim.run_for(9 * SECOND);
    assert_eq!(
        world.finish(connection.call_internal(&work("longer than idle", 25), MINUTE)).unwrap(),
        "longer than idle"
    );
    assert!(matches!(world.finish(connection.closed()), RpcError::Lost { .. }));
    assert_eq!(world.second(), 9 + 25 + 10);
    assert!(world.journal.lock().refusals.is_empty());
}

#[test]
fn work_for_a_peer_that_has_left_is_dropped() {
    let world = World::new();
    let raw = world.connect_raw();
    world.finish(raw.send(&work("abandoned", 5).frame()));
    drop(raw);
    world.sim.run_for(MINUTE);
    assert_eq!(world.started(), ["abandoned@0"]);
    assert_eq!((world.journal.lock().finished, world.sim.network().connection_count()), (0, 0));
}

#[test]
fn a_call_beyond_the_bound_is_not_sent_and_harms_no_other() {
    let world = World::new();
    let connection = world.connect();
    let mut calls: Vec<_> = (0..1025).map(|_| connection.call_internal(&work("a", 0), MINUTE)).collect();
    let error = world.finish(calls.pop().unwrap()).unwrap_err();
    assert_eq!(error.to_string(), "the request to server:9092 was not sent: 1024 requests are already waiting");
    assert!(!error.may_have_taken_effect());
    assert!(calls.into_iter().all(|call| world.finish(call).is_ok()));
    assert_eq!(world.started().len(), 1024);
}
