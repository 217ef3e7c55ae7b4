use bytes::BytesMut;
use klamm_wire::batch::{self, Batch, BatchBuilder, Codec, NewRecord, Producer, RecordHeader};
use klamm_wire::{LeaderEpoch, Offset, Timestamp};
use proptest::prelude::*;

use super::cases;
use crate::copy::{Backlog, Packing};
use crate::progress::Cursor;

const HEADERS: [RecordHeader<'_>; 1] = [RecordHeader { key: b"\xff", value: None }];

fn packing(most_bytes: usize) -> Packing {
    Packing { most_bytes, codec: Codec::None, checks_crcs: true, offset_lag_max: 3 }
}

/// Each record's timestamp is its offset. Says where the log ends.
fn append(log: &mut BytesMut, base: i64, records: i64, codec: Codec) -> i64 {
    let mut builder = BatchBuilder::new(codec);
    for offset in base..base + records {
        builder.push(&NewRecord { timestamp: Timestamp(offset), key: None, value: Some(b"value"), headers: &HEADERS });
    }
    let mut bytes = builder.finish(Producer::NONE);
    batch::stamp(&mut bytes, Offset(base), LeaderEpoch(base as i32 / 20));
    log.extend(bytes);
    base + records
}

proptest! {
    #![proptest_config(cases(100))]

    #[test]
    fn every_record_from_the_position_on_is_packed_once_and_in_order(
        batches in prop::collection::vec((0..3i64, 1..9i64, prop::sample::select(&Codec::ALL[..])), 1..8),
        (from, most_bytes, stump) in (0..3i64, 0..400usize, 0..70usize),
    ) {
        let (mut log, mut end, mut expected) = (BytesMut::new(), 0, Vec::new());
        for (gap, records, codec) in batches {
            expected.extend((end + gap..end + gap + records).filter(|&offset| offset >= from));
            end = append(&mut log, end + gap, records, codec);
        }
        let whole = log.len();
        append(&mut log, end, 3, Codec::None);
        log.truncate(whole + stump);

        let mut backlog = Backlog::new(log.freeze(), Vec::new()).unwrap();
        let (mut cursor, mut packed) = (Cursor { offset: Offset(from), epoch: None }, Vec::new());
        while !backlog.is_spent() {
            let (builder, manifest) = backlog.pack(cursor, cursor.offset, packing(most_bytes)).unwrap();
            cursor = manifest.end;
            prop_assert!(builder.size() <= most_bytes || builder.record_count() <= 1);
            if builder.is_empty() {
                continue;
            }
            let bytes = builder.finish(Producer::NONE);
            let records = Batch::parse(&bytes).unwrap().records().unwrap();
            let records: Vec<_> = records.iter().map(Result::unwrap).collect();
            prop_assert!(records.iter().all(|it| it.headers.iter().eq(HEADERS)));
            let offsets: Vec<_> = records.iter().map(|record| record.timestamp.0).collect();
            prop_assert_eq!((manifest.span.0.0, manifest.span.1.0), (offsets[0], offsets[offsets.len() - 1]));
            prop_assert!(manifest.due.iter().all(|&(index, offset)| offsets[index as usize] == offset.0));
            packed.extend(offsets);
        }
        prop_assert_eq!((packed, cursor.offset), (expected, Offset(end.max(from))));
    }
}

#[test]
fn packing_stops_before_a_damaged_batch() {
    let mut log = BytesMut::new();
    append(&mut log, 0, 2, Codec::None);
    append(&mut log, 2, 2, Codec::None);
    *log.last_mut().unwrap() ^= 1;
    let mut backlog = Backlog::new(log.freeze(), Vec::new()).unwrap();
    let (_, manifest) = backlog.pack(Cursor::default(), Offset(0), packing(1000)).unwrap();
    assert_eq!((manifest.records, manifest.end.offset), (2, Offset(2)));
    assert!(backlog.pack(manifest.end, Offset(0), packing(1000)).unwrap_err().to_string().contains("checksum"));
}

#[test]
fn a_backlog_that_waits_lets_go_of_its_reply() {
    for codec in [Codec::None, Codec::Lz4] {
        let mut log = BytesMut::new();
        append(&mut log, 0, 8, codec);
        let reply = log.freeze();
        let mut backlog = Backlog::new(reply.clone(), Vec::new()).unwrap();
        backlog.on_fetched(100);
        let (_, first) = backlog.pack(Cursor::default(), Offset(0), packing(0)).unwrap();
        backlog.detach_if_before(100);
        assert!(!reply.is_unique());
        backlog.detach_if_before(101);
        assert!(reply.is_unique());
        assert_eq!(backlog.inflated(), if codec == Codec::None { 0 } else { 8 * 15 });
        let (_, rest) = backlog.pack(first.end, Offset(0), packing(1000)).unwrap();
        assert_eq!((rest.span, backlog.is_spent(), backlog.inflated()), ((Offset(1), Offset(7)), true, 0));
    }
}
