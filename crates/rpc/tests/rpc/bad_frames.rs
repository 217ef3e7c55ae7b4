//! A bad frame closes its own connection, with a reason, and no other.

use klamm_wire::ApiKey;

use crate::harness::*;

/// Sends a sound request, `bad`, and another sound one. Only the first may take effect, and it must be answered.
fn check(bad: &[u8], reason: &str) {
    let world = World::new();
    let (bystander, mut raw) = (world.connect(), world.connect_raw());
    let waiting = bystander.call_internal(&work("bystander", 5), MINUTE);
    world.sim.run_for(SECOND);
    world.finish(raw.send(&[&work("before", 0).frame(), bad, &work("after", 0).frame()].concat()));
    assert_eq!(world.finish(raw.receive_echo()).as_deref(), Some("before"), "{reason}");
    assert_eq!((world.finish(raw.receive()), world.second()), (None, 1), "{reason}");

    assert_eq!(world.finish(waiting).unwrap(), "bystander");
    assert_eq!(world.started(), ["bystander@0", "before@1"]);
    let refusals = world.journal.lock().refusals.clone();
    assert!(matches!(&refusals[..], [refusal] if refusal.contains(reason)), "{refusals:?} is not {reason:?}");
    world.connect();
}

#[test]
fn a_false_size_is_refused_before_its_bytes_arrive() {
    check(&[0xff; 4], "claims to be -1 bytes long");
    check(&[0, 0x80, 0, 1], "claims to be 8388609 bytes long, and the limit is 8388608");
    check(b"GET / HTTP/1.1\r\n\r\n", "claims to be 1195725856 bytes long");
    check(&[0, 0, 0x03, 0xe9, 0, ApiKey::Metadata as u8], &format!("the limit is {MAX_METADATA_BYTES}"));
}

#[test]
fn a_malformed_header_or_body_is_refused() {
    check(&sized(b""), "malformed RequestHeader");
    check(&sized(b"\0\x03\0\x01\0\0\0\x07\x7f\xff"), "a length reaches past its end");
    check(&request(ApiKey::Metadata.code(), 1, b"\x7f\xff\xff\xff"), "malformed MetadataRequest v1");
    check(&request(1000, 0, b"\xff\xff\xff\xff\x07x"), "malformed internal message");
}

#[test]
fn an_api_or_a_version_that_is_not_served_is_refused() {
    check(&request(999, 0, b""), "API key 999 v0 is not served here");
    check(&request(ApiKey::Fetch.code(), 4, b""), "Fetch v4 is not served here");
    check(&request(ApiKey::Metadata.code(), 99, b""), "Metadata v99 is not served here");
    check(&request(ApiKey::Metadata.code(), -1, b""), "Metadata v-1 is not served here");
    check(&request(1000, 1, b"\x01a\0"), "API key 1000 v1 is not served here");
}

#[test]
fn a_frame_that_is_cut_off_anywhere_has_no_effect() {
    let world = World::new();
    let (bystander, frame) = (world.connect(), work("half", 0).frame());
    for length in 1..frame.len() {
        world.finish(world.connect_raw().send(&frame[..length]));
    }
    assert_eq!(world.finish(bystander.call_internal(&work("bystander", 1), MINUTE)).unwrap(), "bystander");
    assert_eq!(world.started(), ["bystander@0"]);
    assert_eq!(world.journal.lock().refusals, vec!["closed in the middle of a frame"; frame.len() - 1]);
}

#[test]
fn a_frame_that_stalls_is_closed_as_idle_and_one_that_trickles_is_served() {
    let world = World::with(1, klamm_rpc::Limits { max_idle: 10 * SECOND, ..LIMITS });
    let (mut stalled, mut trickling, frame) =
        (world.connect_raw(), world.connect_raw(), work("drop by drop", 0).frame());
    world.finish(stalled.send(&frame[..9]));
    for byte in frame {
        world.sim.run_for(9 * SECOND);
        world.finish(trickling.send(&[byte]));
    }
    assert_eq!(world.finish(trickling.receive_echo()).unwrap(), "drop by drop");
    assert_eq!(world.sim.block_on(SECOND, stalled.receive()), Ok(None));
}
