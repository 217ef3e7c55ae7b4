//! How calls fail, and how a [`Peer`] recovers.

use futures_util::future::{join, join_all};
use klamm_host::Address;
use klamm_rpc::{Connection, Peer, RpcError};

use crate::harness::*;

#[test]
fn a_timeout_closes_the_connection_and_fails_every_call_on_it() {
    let world = World::new();
    let connection = world.connect();
    let patient = connection.call_internal(&work("slow", 30), MINUTE);
    world.sim.run_for(SECOND);
    let error = world.finish(connection.call_internal(&work("hasty", 0), 2 * SECOND)).unwrap_err();
    assert_eq!((error.to_string(), world.second()), ("server:9092 did not answer within 2.0s".to_owned(), 3));
    assert!(error.may_have_taken_effect());
    assert_eq!(world.finish(patient), Err(error));

    let later = world.finish(connection.call_internal(&work("later", 0), MINUTE)).unwrap_err();
    assert!(matches!(later, RpcError::NotSent { .. }) && connection.is_closed(), "{later}");
}

#[test]
fn the_timeout_of_an_answered_call_is_forgotten() {
    let world = World::new();
    let connection = world.connect();
    let quick = connection.call_internal(&work("quick", 1), 2 * SECOND);
    let slow = connection.call_internal(&work("slow", 30), MINUTE);
    assert_eq!([world.finish(quick), world.finish(slow)].map(Result::unwrap), ["quick", "slow"]);
    world.sim.run_for(2 * MINUTE);
    assert!(world.finish(connection.call_internal(&work("later", 1), 2 * SECOND)).is_ok());
}

#[test]
fn a_call_on_an_idle_connection_has_its_own_timeout_whatever_came_before() {
    for (before, pause, timeout) in [(60, 0, 2), (2, 0, 5), (2, 10, 5)] {
        let world = World::new();
        let connection = world.connect();
        world.sim.run_for(5 * SECOND);
        world.finish(connection.call_internal(&work("answered", 0), before * SECOND)).unwrap();
        world.sim.run_for(pause * SECOND);
        let error = world.finish(connection.call_internal(&work("slow", 30), timeout * SECOND)).unwrap_err();
        assert!(matches!(error, RpcError::TimedOut { .. }), "{error}");
        assert_eq!(world.second(), u64::from(5 + pause + timeout));
    }
}

#[test]
fn a_request_that_the_socket_takes_in_parts_stays_ahead_of_the_next() {
    let world = World::new();
    world.sim.network().set_conditions(klamm_sim::Conditions { window_bytes: 100, ..Default::default() });
    let (connection, long) = (world.connect(), "a".repeat(5000));
    let calls = [&long, "b"].map(|text| connection.call_internal(&work(text, 0), MINUTE));
    assert_eq!(world.finish(join_all(calls)), [Ok(long), Ok("b".to_owned())]);
}

#[test]
fn a_server_that_is_down_cut_off_or_paused_is_unreachable_in_time() {
    let check = |fault: fn(&World), second| {
        let world = World::new();
        fault(&world);
        let error = world.finish(Connection::open(&world.host, &world.address, "test", 3 * SECOND)).err().unwrap();
        assert!(matches!(error, RpcError::Unreachable { .. }) && !error.may_have_taken_effect(), "{error}");
        assert_eq!(world.second(), second, "{error}");
    };
    check(|world| world.server.kill(), 0);
    check(|world| world.sim.network().cut(&world.server, &world.sim.machine("client")), 3);
    check(|world| world.server.pause(), 3);
}

#[test]
fn a_bad_reply_fails_the_call_with_its_cause() {
    let cases: [(&[u8], &str); 4] = [
        (b"HTTP/1.1 400 Bad Request\r\n", "a frame claims to be 1213486160 bytes long"),
        (&sized(b"\0\0\0\x63\0\0"), "a reply does not belong to the oldest request"),
        (&sized(b"\0\0\0\0\0\0\x7f"), "malformed ApiVersionsResponse v3"),
        (b"\0\0\0\x09\0\0", "closed in the middle of a frame"),
    ];
    for (reply, cause) in cases {
        let (world, address) = (World::new(), Address::new("impostor", 1));
        let listener = world.finish(world.sim.machine("impostor").boot().listen(&address)).unwrap();
        let answer = async {
            let mut raw = Raw::new(listener.accept().await.unwrap());
            raw.receive().await.unwrap();
            raw.send(reply).await;
        };
        let (opened, ()) = world.finish(join(Connection::open(&world.host, &address, "test", MINUTE), answer));
        let error = opened.err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_connection_lives_as_long_as_its_calls() {
    let world = World::new();
    let call = world.connect().call_internal(&work("outlives", 5), MINUTE);
    assert_eq!(world.finish(call).unwrap(), "outlives");
    world.sim.run_for(SECOND);
    assert_eq!(world.sim.network().connection_count(), 0);
}

fn peer(world: &World) -> Peer {
    Peer::new(world.host.clone(), world.address.clone(), "test")
}

#[test]
fn calls_to_a_peer_share_one_connection() {
    let world = World::new();
    let (peer, echo) = (peer(&world), work("a", 0));
    let replies = world.finish(join_all((0..5).map(|_| peer.call_internal(&echo, SECOND))));
    assert!(replies.iter().all(Result::is_ok));
    assert_eq!(world.journal.lock().connections, 1);
}

#[test]
fn a_peer_reconnects_after_a_restart_and_repeats_nothing() {
    let world = World::new();
    let peer = peer(&world);
    let call = |text, seconds| world.finish(peer.call_internal(&work(text, seconds), MINUTE));
    let kill_soon = async {
        world.host.sleep(SECOND).await;
        world.server.kill();
    };
    let (interrupted, ()) = world.finish(join(peer.call_internal(&work("interrupted", 5), MINUTE), kill_soon));
    assert!(matches!(interrupted, Err(RpcError::Lost { .. })));
    assert!(matches!(call("while down", 0), Err(RpcError::Unreachable { .. })));
    world.start_server(LIMITS);
    assert_eq!(call("again", 0).unwrap(), "again");
    assert_eq!(world.started(), ["interrupted@0", "again@1"]);
}

#[test]
fn a_peer_reconnects_after_a_timeout_an_idle_close_and_a_disconnect() {
    let world = World::new();
    let peer = peer(&world);
    let call = |text, seconds| world.finish(peer.call_internal(&work(text, seconds), 2 * SECOND));
    assert!(matches!(call("late", 3), Err(RpcError::TimedOut { .. })));
    assert_eq!(call("not the late reply", 1).unwrap(), "not the late reply");
    world.sim.run_for(LIMITS.max_idle + SECOND);
    assert!(call("after idling", 0).is_ok());
    peer.disconnect();
    assert!(call("after disconnecting", 0).is_ok());
    assert_eq!(world.journal.lock().connections, 4);
}

#[test]
fn a_call_that_waits_for_another_to_connect_keeps_its_own_timeout() {
    let world = World::new();
    world.server.pause();
    let (peer, echo) = (peer(&world), work("a", 0));
    let fails_at = async |timeout| peer.call_internal(&echo, timeout).await.map_err(|_| world.second());
    assert_eq!(world.finish(join(fails_at(MINUTE), fails_at(2 * SECOND))), (Err(60), Err(2)));
}
