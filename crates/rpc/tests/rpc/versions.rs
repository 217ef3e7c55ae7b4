//! ApiVersions, from both sides.

use klamm_rpc::RpcError;
use klamm_wire::messages::{ApiVersionsResponse, FetchRequest, MetadataRequest, ProduceRequest};
use klamm_wire::{ApiKey, ErrorCode, Message};

use crate::harness::*;

const SOFTWARE: &[u8] = b"\x05test\x041.0\0";

/// Asks with a null client id, and reads the reply as `reply_version`.
fn ask(world: &World, raw: &mut Raw, version: i16, body: &[u8], reply_version: i16) -> ApiVersionsResponse {
    world.finish(raw.send(&request(ApiKey::ApiVersions.code(), version, body)));
    let mut reply = world.finish(raw.receive()).unwrap();
    assert_eq!(reply.split_to(4), [0, 0, 0, 7][..]);
    let response = ApiVersionsResponse::decode(&mut reply, reply_version).unwrap();
    assert!(reply.is_empty());
    response
}

fn offers(response: &ApiVersionsResponse) -> Vec<(i16, i16, i16)> {
    response.api_keys.iter().map(|api| (api.api_key, api.min_version, api.max_version)).collect()
}

#[test]
fn every_version_is_answered_without_a_client_id_and_offers_produce_from_v0() {
    let world = World::new();
    let mut raw = world.connect_raw();
    for version in ApiKey::ApiVersions.versions() {
        let (body, epoch) = if version >= 3 { (SOFTWARE, FEATURES_EPOCH) } else { (&[][..], -1) };
        let response = ask(&world, &mut raw, version, body, version);
        assert_eq!((response.error_code, response.finalized_features_epoch), (0, epoch));
        assert_eq!(offers(&response), [(0, 0, 13), (3, 0, 13), (18, 0, 4)]);
    }
}

#[test]
fn a_version_from_the_future_is_told_in_v0_which_to_try() {
    let world = World::new();
    let mut raw = world.connect_raw();
    for version in [5, i16::MAX] {
        let response = ask(&world, &mut raw, version, b"\xff a body of unknown shape", 0);
        assert_eq!((response.error_code, offers(&response)), (ErrorCode::UnsupportedVersion.code(), vec![(18, 0, 4)]));
    }
    assert_eq!(ask(&world, &mut raw, 4, SOFTWARE, 4).error_code, 0);
}

#[test]
fn a_software_name_that_is_no_label_is_an_invalid_request() {
    let world = World::new();
    let mut raw = world.connect_raw();
    for body in [&b"\x01\x041.0\0"[..], b"\x04a b\x041.0\0", b"\x05test\x031.\0"] {
        assert_eq!(ask(&world, &mut raw, 3, body, 3).error_code, ErrorCode::InvalidRequest.code());
    }
}

#[test]
fn a_call_takes_the_highest_version_that_both_sides_have() {
    let world = World::new();
    let connection = world.connect();
    // The server puts the request's version in this field.
    assert_eq!(world.finish(connection.call(&MetadataRequest::default(), SECOND)).unwrap().controller_id, 13);
    assert_eq!(connection.version_in::<ProduceRequest>(3..=9), Ok(9));
    assert_eq!(connection.version_in::<ProduceRequest>(9..=20), Ok(13));
    assert!(connection.version_in::<ProduceRequest>(14..=20).is_err());

    let error = world.finish(connection.call(&FetchRequest::default(), SECOND)).unwrap_err();
    assert_eq!(error, RpcError::Unsupported { address: world.address.clone(), api: "Fetch" });
    assert!(!connection.is_closed());
}
