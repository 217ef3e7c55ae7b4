//! No damage makes a decoder panic, and no false length becomes an allocation.

use bytes::{Bytes, BytesMut};
use klamm_wire::batch::{Batch, Codec, Producer, Rules, resequence, validate};
use klamm_wire::messages::HeartbeatRequest;
use klamm_wire::{ApiKey, ApiVisitor, Message, Request, RequestHeader, WireError, produce, text};

use crate::heap::allocated_by;
use crate::produce_and_fetch::produce_body;
use crate::{NOW, batch_of};

/// Lengths and counts that are zero, small, huge, negative and overlong, as integers and as varints.
const LIES: [&[u8]; 10] = [
    &[0],
    &[2],
    &[0x7f],
    &[0x7f, 0xff],
    &[0, 0, 0, 1],
    &[0, 0x40, 0, 0],
    &[0x7f, 0xff, 0xff, 0xff],
    &[0x80, 0x80, 0x80, 0x02],
    &[0xfe, 0xff, 0xff, 0xff, 0x07],
    &[0xff; 11],
];

/// Far below what the huge lies claim, and above what the frames here could honestly need.
const MAX_ALLOCATED_BYTES: usize = 256 << 10;

/// Gives `decode` every beginning of `sound`, and `sound` with every lie at every place.
fn check(what: &str, sound: &[u8], mut decode: impl FnMut(BytesMut)) {
    let beginnings = (0..sound.len()).map(|length| sound[..length].to_vec());
    let lying =
        |at: usize| LIES.map(|lie| [&sound[..at], lie, sound.get(at + lie.len()..).unwrap_or_default()].concat());
    for damaged in beginnings.chain((0..sound.len()).flat_map(lying)) {
        let (allocated, ()) = allocated_by(|| decode(damaged[..].into()));
        assert!(allocated < MAX_ALLOCATED_BYTES, "{what} allocated {allocated} bytes for {damaged:02x?}");
    }
}

#[test]
fn request_headers() {
    let mut sound = BytesMut::new();
    RequestHeader { key: 0, version: 9, correlation_id: 1, client_id: Some(text("client")) }.encode(&mut sound);
    check("a header", &sound, |mut damaged| drop(RequestHeader::decode(&mut damaged)));
    assert!((0..sound.len()).all(|length| RequestHeader::decode(&mut &sound[..length]).is_err()));
}

#[test]
fn produce_requests() {
    for version in ApiKey::Produce.versions() {
        let sound = produce_body(2, b"records", version);
        check("Produce", &sound, |damaged| drop(produce::Request::decode(damaged, version)));
        assert!((0..sound.len()).all(|length| produce::Request::decode(sound[..length].into(), version).is_err()));
    }
}

#[test]
fn every_message_of_the_library() {
    struct BothWays;

    impl ApiVisitor for BothWays {
        type Output = ();

        fn visit<R: Request>(self) {
            for version in R::VERSIONS {
                // A repeated 2 reads as flexible arrays of one element, and a repeated 1 as plain ones: so the lies
                // reach nested fields too.
                for filler in [&[0][..], &[2], &[0, 0, 0, 1], &[0, 0, 0, 1, 0, 0]] {
                    let body: Vec<u8> = filler.iter().copied().cycle().take(48).collect();
                    check(&format!("{} v{version}", R::KEY), &body, |damaged| {
                        let mut damaged = damaged.freeze();
                        drop(R::decode(&mut damaged.clone(), version));
                        drop(R::Response::decode(&mut damaged, version));
                    });
                }
            }
        }
    }

    ApiKey::ALL.iter().for_each(|api| api.visit(BothWays));
}

#[test]
fn a_request_larger_than_its_api_can_use_is_not_decoded() {
    let mut body = Bytes::from(vec![0; ApiKey::Heartbeat.max_request_bytes() + 1]);
    assert!(matches!(HeartbeatRequest::decode(&mut body, 0), Err(WireError::TooLarge { .. })));
}

#[test]
fn batches_that_pass_validation_can_be_read() {
    for codec in Codec::ALL {
        let mut refusals = 0;
        check(codec.name(), &batch_of(codec, &[b"one", b"two, two, two, two", b""]), |mut damaged| {
            // Without a right checksum, nothing would look at the records.
            if Batch::parse(&damaged).is_ok() {
                resequence(&mut damaged, Producer::NONE);
            }
            match validate(&mut damaged, &Rules::default(), NOW) {
                Ok(header) => {
                    let batch = Batch::parse(&damaged).unwrap();
                    assert_eq!((batch.check_crc(), batch.size()), (Ok(()), damaged.len()));
                    let records = batch.records().unwrap();
                    assert!(records.iter().map(|record| record.unwrap().offset.0).eq(0..header.next_offset().0));
                }
                Err(_) => refusals += 1,
            }
        });
        assert!(refusals > 500, "{codec} refused only {refusals}");
    }
}

#[test]
fn batches_that_were_never_validated() {
    for codec in Codec::ALL {
        check(codec.name(), &batch_of(codec, &[b"one", b"two"]), |damaged| {
            let Ok(batch) = Batch::parse(&damaged) else { return };
            let _ = (batch.next_offset(), batch.last_sequence(), batch.marker());
            let Ok(records) = batch.records() else { return };
            assert!(records.iter().count() <= damaged.len());
        });
    }
}
