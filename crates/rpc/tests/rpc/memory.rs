//! Large requests share a budget, and wait their turns for it.

use bytes::Bytes;
use futures_util::future::{join, join_all};
use klamm_host::Outgoing;
use klamm_rpc::Limits;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::harness::*;

const MIB: usize = 1 << 20;

fn world(seed: u64) -> World {
    World::with(seed, Limits { max_buffered_bytes: MIB, ..LIMITS })
}

/// Offers all of a request of 4 MiB but its last byte. Returns how many bytes were taken in half a second.
fn stall(world: &World, raw: &Raw) -> usize {
    let frame = work(&"x".repeat(4 * MIB), 0).frame();
    let mut unsent = Outgoing::from(Bytes::copy_from_slice(&frame[..frame.len() - 1]));
    let _ = world.sim.block_on(SECOND / 2, raw.stream.write(&mut unsent));
    frame.len() - unsent.len()
}

#[test]
fn one_request_at_a_time_exceeds_the_budget_and_small_ones_never_wait() {
    let world = world(1);
    let stalled = [(); 5].map(|()| world.connect_raw());
    let taken = stalled.each_ref().map(|raw| stall(&world, raw));
    assert!(taken[0] >= 4 * MIB && taken[1..].iter().all(|taken| *taken < MIB), "{taken:?}");

    let (mut small, before) = (world.connect_raw(), world.second());
    world.finish(small.send(&work(&"x".repeat(30_000), 0).frame()));
    assert_eq!((world.finish(small.receive_echo()).unwrap().len(), world.second()), (30_000, before));
}

#[test]
fn a_request_that_stands_still_is_closed_only_once_others_have_waited_for_it() {
    let world = world(1);
    let (stalled, mut next) = (world.connect_raw(), world.connect_raw());
    stall(&world, &stalled);
    world.sim.run_for(2 * MINUTE);
    assert_eq!(world.journal.lock().refusals, [""; 0]);

    let before = world.second();
    world.finish(next.send(&work(&"x".repeat(2 * MIB), 0).frame()));
    assert_eq!(world.finish(next.receive_echo()).unwrap().len(), 2 * MIB);
    assert!((3..=5).contains(&(world.second() - before)), "{}", world.second() - before);
    assert_eq!(
        world.journal.lock().refusals,
        ["it sent no more of its request for 3s, while others waited for memory"]
    );
}

#[test]
fn a_request_that_trickles_in_is_closed_too() {
    let world = world(1);
    let (slow, mut next) = (world.connect_raw(), world.connect_raw());
    world.finish(slow.send(&work(&"x".repeat(4 * MIB), 0).frame()[..3 * MIB]));
    let trickle = async {
        while slow.stream.write(&mut Bytes::from_static(b"x").into()).await.is_ok() {
            world.host.sleep(SECOND).await;
        }
    };
    world.finish(join(trickle, next.send(&work(&"x".repeat(2 * MIB), 0).frame())));
    assert_eq!(world.finish(next.receive_echo()).unwrap().len(), 2 * MIB);
    assert_eq!(world.journal.lock().refusals, ["its request made others wait for memory for 30s"]);
}

#[test]
fn an_urgent_request_goes_ahead_of_those_that_wait() {
    for (is_urgent, second) in [(false, 30), (true, 10)] {
        let world = world(1);
        world.journal.lock().are_appends_urgent = is_urgent;
        let ([slow @ .., last], text) = ([(); 4].map(|()| world.connect()), "x".repeat(2 * MIB));
        let _calls = slow.each_ref().map(|connection| connection.call_internal(&work(&text, 10), MINUTE));
        world.sim.run_for(SECOND);
        world.finish(last.call_internal(&append(&text, 0), MINUTE)).unwrap();
        assert_eq!(world.second(), second);
    }
}

#[test]
fn a_muted_connection_keeps_nobody_waiting() {
    let world = world(1);
    let (muted, other, text) = (world.connect(), world.connect(), MUTE.repeat(MIB / 2));
    let calls = [(); 2].map(|()| muted.call_internal(&work(&text, 0), 2 * MINUTE));
    world.sim.run_for(SECOND);
    world.finish(other.call_internal(&work(&text, 0), MINUTE)).unwrap();
    assert_eq!(world.second(), 1);
    assert!(world.finish(join_all(calls)).iter().all(Result::is_ok));
    assert_eq!(world.second(), 60);
}

#[test]
fn a_request_keeps_its_room_while_it_is_carried_out() {
    let world = world(1);
    let (first, mut second) = (world.connect_raw(), world.connect_raw());
    world.finish(first.send(&work(&"x".repeat(2 * MIB), 5).frame()));
    world.finish(second.send(&work(&"x".repeat(2 * MIB), 0).frame()));
    world.finish(second.receive_echo()).unwrap();
    assert_eq!(world.second(), 5);
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn requests_of_any_sizes_are_all_answered(
        seed: u64,
        sizes in prop::collection::vec(prop::collection::vec((4..22_u32, 0..50_000_usize, 0..2_u32), 1..5), 1..12),
    ) {
        let world = world(seed);
        let client = async |sizes: &Vec<(u32, usize, u32)>| {
            let address = &world.address;
            let connection = klamm_rpc::Connection::open(&world.host, address, "test", MINUTE).await.unwrap();
            let call = async |&(power, odd, seconds): &(u32, usize, u32)| {
                let size = (1 << power) + odd;
                let reply = connection.call_internal(&work(&"x".repeat(size), seconds), 10 * MINUTE).await;
                assert_eq!(reply.unwrap().len(), size);
            };
            join_all(sizes.iter().map(call)).await;
        };
        world.finish(join_all(sizes.iter().map(client)));
        prop_assert_eq!(&world.journal.lock().refusals, &[""; 0]);
    }
}
