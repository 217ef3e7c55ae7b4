//! Faults of the simulated network, and its tap.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use klamm_host::Address;
use klamm_sim::{Link, Side, Sim, Traffic};
use parking_lot::Mutex;

use crate::{Pair, SECOND, pattern, receive, send};

#[test]
fn cut_stalls_one_direction_until_it_heals() {
    let pair @ Pair { sim, client, server, .. } = &Pair::new();
    sim.network().cut_one_way(&client.machine, &server.machine);
    pair.finish(send(&client.stream, b"ping")).unwrap();
    pair.finish(send(&server.stream, b"pong")).unwrap();
    assert_eq!(pair.finish(receive(&client.stream, 4)).unwrap(), b"pong");
    assert!(pair.hangs(receive(&server.stream, 4)));
    sim.network().heal_all();
    assert_eq!(pair.finish(receive(&server.stream, 4)).unwrap(), b"ping");
}

#[test]
fn connecting_across_a_cut_waits_and_leaves_nothing_behind() {
    let pair @ Pair { sim, client, server, listener } = &Pair::new();
    sim.network().cut(&client.machine, &server.machine);
    assert!(pair.hangs(client.host.connect(&listener.address())));
    assert_eq!(sim.network().connection_count(), 1);
    sim.network().heal(&client.machine, &server.machine);
    assert!(pair.finish(client.host.connect(&listener.address())).is_ok());
}

#[test]
fn unknown_name_is_an_error() {
    let pair = Pair::new();
    let error = pair.finish(pair.client.host.connect(&Address::new("nobody", 1))).err().unwrap();
    assert_eq!(error.to_string(), "no machine is named \"nobody\"");
}

#[test]
fn slow_link_adds_its_delay_and_keeps_to_its_rate() {
    let pair @ Pair { sim, client, server, .. } = &Pair::new();
    let link = Link { delay: SECOND, bytes_per_second: Some(1000), ..Link::default() };
    sim.network().set_link(&client.machine, &server.machine, link);
    let start = sim.now();
    pair.finish(send(&client.stream, &pattern(2000))).unwrap();
    sim.network().heal_all();
    pair.finish(send(&client.stream, b"overtakes nothing")).unwrap();
    assert_eq!(pair.finish(receive(&server.stream, 2000)).unwrap(), pattern(2000));
    assert!((3 * SECOND..3 * SECOND + Duration::from_millis(1)).contains(&(sim.now() - start)));
}

#[test]
fn reset_fails_both_ends_and_loses_what_was_on_its_way() {
    let pair @ Pair { sim, client, server, .. } = &Pair::new();
    pair.finish(send(&client.stream, b"lost")).unwrap();
    sim.network().reset_between(&server.machine, &client.machine);
    assert_eq!(pair.finish(receive(&server.stream, 1)).unwrap_err().kind(), ErrorKind::ConnectionReset);
    assert_eq!(pair.finish(send(&client.stream, b"x")).unwrap_err().kind(), ErrorKind::ConnectionReset);
}

#[test]
fn kill_resets_connections_and_frees_the_port() {
    let pair @ Pair { client, server, listener, .. } = &Pair::new();
    server.machine.kill();
    assert_eq!(pair.finish(receive(&client.stream, 1)).unwrap_err().kind(), ErrorKind::ConnectionReset);
    assert_eq!(
        pair.finish(client.host.connect(&listener.address())).err().unwrap().kind(),
        ErrorKind::ConnectionRefused
    );
    assert!(pair.finish(server.machine.boot().listen(&listener.address())).is_ok());
}

#[test]
fn power_loss_leaves_a_connection_half_open_until_it_is_used_after_the_next_boot() {
    let pair @ Pair { client, server, listener, .. } = &Pair::new();
    server.machine.power_off();
    assert!(pair.hangs(client.host.connect(&listener.address())));
    server.machine.boot();
    assert!(pair.hangs(receive(&client.stream, 1)));
    pair.finish(send(&client.stream, b"anyone?")).unwrap();
    assert_eq!(pair.finish(receive(&client.stream, 1)).unwrap_err().kind(), ErrorKind::ConnectionReset);
}

#[test]
fn some_reads_are_short() {
    let pair @ Pair { client, server, .. } = &Pair::new();
    let is_short = |_: &i32| {
        pair.finish(send(&client.stream, &pattern(100))).unwrap();
        let count = pair.finish(server.stream.read(&mut BytesMut::with_capacity(100))).unwrap();
        pair.finish(receive(&server.stream, 100 - count)).unwrap();
        count < 100
    };
    assert!((1..50).contains(&(0..200).filter(is_short).count()));
}

#[test]
fn tap_sees_a_connection_from_open_to_close() {
    let (sim, seen) = (Sim::new(1), Arc::new(Mutex::new(Vec::new())));
    let notes = Arc::clone(&seen);
    sim.network().set_conditions(klamm_sim::Conditions { short_reads: false, ..Default::default() });
    sim.network().tap(move |_, _, traffic| {
        notes.lock().push(match traffic {
            Traffic::Opened { client, server } => format!("{} opened {server}", client.host),
            Traffic::Sent { from, bytes } => format!("{from:?} sent {bytes:?}"),
            Traffic::Delivered { from: Side::Client, bytes } => format!("Server read {bytes:?}"),
            Traffic::Delivered { from: Side::Server, bytes } => format!("Client read {bytes:?}"),
            Traffic::Closed => "closed".to_owned(),
        });
    });
    let pair = Pair::inside(sim);
    pair.finish(send(&pair.client.stream, b"ping")).unwrap();
    pair.finish(receive(&pair.server.stream, 4)).unwrap();
    pair.finish(send(&pair.server.stream, b"never read")).unwrap();
    pair.client.machine.kill();
    drop(pair.server.stream);
    let expected = [
        "client opened server:9092",
        "Client sent b\"ping\"",
        "Server read b\"ping\"",
        "Server sent b\"never read\"",
        "closed",
    ];
    assert_eq!(*seen.lock(), expected);
}
