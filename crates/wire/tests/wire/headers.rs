//! Request and response headers, for every API and version.

use bytes::{Bytes, BytesMut};
use kacrab_protocol::generated::request_header::RequestHeaderData;
use kacrab_protocol::generated::response_header::ResponseHeaderData;
use kacrab_protocol::tagged::RawTaggedField;
use kacrab_protocol::version::{request_header_version, response_header_version};
use klamm_wire::messages::MetadataRequest;
use klamm_wire::{ApiKey, RequestHeader, WireError, frame, text};
use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;

fn every_key_and_version() -> impl Iterator<Item = (i16, i16)> {
    ApiKey::ALL.iter().flat_map(|api| api.versions().map(|version| (api.code(), version)))
}

/// Tagged fields that no version knows, which a reader must step over.
pub fn unknown_tags() -> impl Strategy<Value = Vec<RawTaggedField>> {
    btree_map(50..500_u32, vec(any::<u8>(), 0..200), 0..3)
        .prop_map(|fields| fields.into_iter().map(|(tag, data)| RawTaggedField { tag, data: data.into() }).collect())
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn request_headers_agree_with_the_library(
        correlation_id: i32,
        client_id in option::of("\\PC{0,60}"),
        tags in unknown_tags(),
    ) {
        let client_id = client_id.as_deref().map(text);
        for (key, version) in every_key_and_version() {
            let ours = RequestHeader { key, version, correlation_id, client_id: client_id.clone() };
            let theirs = |tags: &[RawTaggedField]| {
                let mut out = BytesMut::new();
                let header = RequestHeaderData {
                    request_api_key: key,
                    request_api_version: version,
                    correlation_id,
                    client_id: client_id.clone(),
                    _unknown_tagged_fields: tags.to_vec(),
                };
                header.write(&mut out, request_header_version(key, version)).unwrap();
                out
            };
            let mut encoded = BytesMut::new();
            ours.encode(&mut encoded);
            prop_assert_eq!(encoded, theirs(&[]));

            let mut frame = theirs(if request_header_version(key, version) == 2 { &tags } else { &[] });
            frame.extend_from_slice(b"body");
            prop_assert_eq!(RequestHeader::decode(&mut frame), Ok(ours));
            prop_assert_eq!(&frame[..], b"body");
        }
    }

    #[test]
    fn response_headers_agree_with_the_library(correlation_id: i32) {
        for (key, version) in every_key_and_version() {
            let mut theirs = BytesMut::new();
            let header = ResponseHeaderData { correlation_id, ..Default::default() };
            header.write(&mut theirs, response_header_version(key, version)).unwrap();

            let (request, mut ours) = (RequestHeader { key, version, correlation_id, client_id: None }, BytesMut::new());
            frame::encode_response_with(&mut ours, &request, |_| Ok::<_, WireError>(())).unwrap();
            prop_assert_eq!(ours, [&(theirs.len() as u32).to_be_bytes(), &theirs[..]].concat());

            let mut theirs = theirs.freeze();
            prop_assert_eq!(frame::decode_response_header(&mut theirs, key, version), Ok(correlation_id));
            prop_assert!(theirs.is_empty());
        }
    }
}

#[test]
fn a_key_that_kafka_lacks_has_no_tagged_fields() {
    let mut frame = Bytes::from_static(b"\x03\xe8\0\x09\0\0\0\x07\xff\xffbody");
    let expected = RequestHeader { key: frame::FIRST_INTERNAL_KEY, version: 9, correlation_id: 7, client_id: None };
    assert_eq!(RequestHeader::decode(&mut frame), Ok(expected));
    assert_eq!(frame, "body");
}

#[test]
fn a_request_that_cannot_be_encoded_leaves_the_buffer_as_it_was() {
    let mut out = BytesMut::from("earlier");
    let error = frame::encode_request(&mut out, &MetadataRequest::default(), 99, 1, None).unwrap_err();
    assert!(error.to_string().starts_with("cannot encode MetadataRequest v99"), "{error}");
    assert_eq!(out, "earlier");
}
