//! Building, reading, checking and stamping record batches.

use bytes::{Bytes, BytesMut};
use kacrab_protocol::record as library;
use klamm_wire::batch::*;
use klamm_wire::{ErrorCode, LeaderEpoch, Offset, ProducerEpoch, ProducerId, Timestamp};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;

use crate::heap::allocated_by;
use crate::{NOW, batch_of};

const PRODUCER: Producer =
    Producer { id: ProducerId(9), epoch: ProducerEpoch(2), base_sequence: 40, transactional: true };

fn field() -> impl Strategy<Value = Bytes> {
    prop_oneof![20 => 0..100_usize, 1 => 8000..9000_usize]
        .prop_map(|length| (0..length).map(|position| (position * length) as u8).collect())
}

/// As the library holds them: the first timestamp is [`NOW`], and the offsets are consecutive.
fn records() -> impl Strategy<Value = Vec<library::Record>> {
    let header = (field(), option::of(field())).prop_map(|(key, value)| library::RecordHeader { key, value });
    let record = (-NOW.0..1_000_000, option::of(field()), option::of(field()), vec(header, 0..3));
    vec(record, 1..80).prop_map(|records| {
        let record = |(offset_delta, (delta, key, value, headers))| {
            let timestamp_delta = if offset_delta == 0 { 0 } else { delta };
            library::Record { attributes: 0, timestamp_delta, offset_delta, key, value, headers }
        };
        (0..).zip(records).map(record).collect()
    })
}

fn build(codec: Codec, records: &[library::Record]) -> BytesMut {
    let mut builder = BatchBuilder::new(codec);
    for record in records {
        let headers =
            record.headers.iter().map(|header| RecordHeader { key: &header.key, value: header.value.as_deref() });
        let record = NewRecord {
            timestamp: Timestamp(NOW.0 + record.timestamp_delta),
            key: record.key.as_deref(),
            value: record.value.as_deref(),
            headers: &headers.collect::<Vec<_>>(),
        };
        let foretold = builder.size_with(&record);
        builder.push(&record);
        assert_eq!(builder.size(), foretold);
    }
    builder.finish(PRODUCER)
}

fn read(bytes: &[u8]) -> Vec<library::Record> {
    let (batch, copy) = (Batch::parse(bytes).unwrap(), Bytes::copy_from_slice);
    let header =
        |header: RecordHeader<'_>| library::RecordHeader { key: copy(header.key), value: header.value.map(copy) };
    let record = |record: Record<'_>| library::Record {
        attributes: 0,
        timestamp_delta: record.timestamp.0 - NOW.0,
        offset_delta: (record.offset - batch.base_offset()) as i32,
        key: record.key.map(copy),
        value: record.value.map(copy),
        headers: record.headers.iter().map(header).collect(),
    };
    batch.records().unwrap().iter().map(Result::unwrap).map(record).collect()
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_stamped_batch_is_the_bytes_of_the_library(records in records(), offset in 0..1_i64 << 62, epoch in 0..i32::MAX) {
        let mut ours = build(Codec::None, &records);
        stamp(&mut ours, Offset(offset), LeaderEpoch(epoch));
        let batch = library::RecordBatch {
            base_offset: offset,
            partition_leader_epoch: epoch,
            magic: 2,
            attributes: 0x10,
            last_offset_delta: records.len() as i32 - 1,
            first_timestamp: NOW.0,
            max_timestamp: NOW.0 + records.iter().map(|record| record.timestamp_delta).max().unwrap(),
            producer_id: 9,
            producer_epoch: 2,
            base_sequence: 40,
            records,
        };
        let mut theirs = BytesMut::new();
        batch.encode(&mut theirs).unwrap();
        prop_assert_eq!(ours, &theirs);

        let header = Header::parse(&theirs).unwrap();
        prop_assert_eq!((header.size(), header.producer(), header.leader_epoch().0), (theirs.len(), PRODUCER, epoch));
        prop_assert_eq!(header.next_offset(), Offset(offset) + batch.records.len() as i64);
        prop_assert_eq!(header.max_timestamp().0, batch.max_timestamp);
        prop_assert_eq!(read(&theirs), batch.records);
    }

    #[test]
    fn records_survive_validation_from_any_codec_into_any_other(records in records(), from in 0..5_usize, to in 0..5_usize) {
        let mut batch = build(Codec::ALL[from], &records);
        let header = validate(&mut batch, &Rules { codec: Some(Codec::ALL[to]), ..Rules::default() }, NOW).unwrap();
        prop_assert_eq!((header.codec(), header.producer()), (Ok(Codec::ALL[to]), PRODUCER));
        prop_assert_eq!(Batch::parse(&batch).unwrap().check_crc(), Ok(()));
        prop_assert_eq!(read(&batch), records);
    }
}

#[test]
fn any_flipped_bit_under_the_checksum_is_a_corrupt_message() {
    const CHECKSUM_AT: usize = 17;
    const ATTRIBUTES_END: usize = 22;
    let sound = batch_of(Codec::None, &[b"one", b"two"]);
    for (at, bit) in (CHECKSUM_AT..sound.len()).flat_map(|at| (0..8).map(move |bit| (at, bit))) {
        let mut batch = sound.clone();
        batch[at] ^= 1 << bit;
        assert!(matches!(Batch::parse(&batch).unwrap().check_crc(), Err(BatchError::Checksum { .. })));
        let refusal = validate(&mut batch, &Rules::default(), NOW).unwrap_err();
        assert_eq!(refusal.code, ErrorCode::CorruptMessage, "bit {bit} of byte {at}");
    }
    // Damage that also makes the codec unknown is still damage, which a producer may retry.
    let mut batch = batch_of(Codec::Zstd, &[b"one"]);
    batch[ATTRIBUTES_END] ^= 1;
    assert_eq!(validate(&mut batch, &Rules::default(), NOW).unwrap_err().code, ErrorCode::CorruptMessage);
}

#[test]
fn changes_in_place_keep_the_checksum_right() {
    let mut bytes = batch_of(Codec::Lz4, &[b"one", b"two", b"three"]);
    resequence(&mut bytes, Producer { base_sequence: i32::MAX, ..PRODUCER });
    set_log_append_time(&mut bytes, Timestamp(5));
    stamp(&mut bytes, Offset(100), LeaderEpoch(3));
    let batch = Batch::parse(&bytes).unwrap();
    assert_eq!((batch.check_crc(), batch.last_sequence()), (Ok(()), 1));
    let records = batch.records().unwrap();
    let places: Vec<_> =
        records.iter().map(Result::unwrap).map(|record| (record.offset.0, record.timestamp.0)).collect();
    assert_eq!(places, [(100, 5), (101, 5), (102, 5)]);
}

#[test]
fn a_sound_batch_is_validated_without_allocating() {
    for codec in [Codec::None, Codec::Snappy, Codec::Lz4, Codec::Zstd] {
        let mut batch = batch_of(codec, &[&[7_u8; 100][..]; 150]);
        let mut check = || validate(&mut batch, &Rules::default(), NOW).unwrap().record_count();
        // The thread's first compressed batch makes the buffer that the later ones use.
        check();
        assert_eq!(allocated_by(check), (0, 150), "{codec}");
    }
}

#[test]
fn a_refusal_names_a_bounded_number_of_records() {
    let mut batch = batch_of(Codec::None, &[&b""[..]; MAX_RECORD_ERRORS + 1]);
    let refusal = validate(&mut batch, &Rules::default(), Timestamp(0)).unwrap_err();
    assert_eq!((refusal.code, refusal.record_errors.len()), (ErrorCode::InvalidTimestamp, MAX_RECORD_ERRORS));
}

#[test]
fn a_partial_batch_at_the_end_is_left_over_and_a_broken_one_is_an_error() {
    let one = batch_of(Codec::None, &[b"one"]);
    let mut log = one.repeat(3);
    for length in 0..=log.len() {
        let mut found = batches(&log[..length]);
        assert_eq!(found.by_ref().map(Result::unwrap).count(), length / one.len());
        assert_eq!(found.rest().len(), length % one.len());
    }
    log[one.len() + 16] = 1;
    let outcomes: Vec<_> = batches(&log).map(|batch| batch.map(drop)).collect();
    assert_eq!(outcomes, [Ok(()), Err(BatchError::Magic(1))]);
}

#[test]
fn a_marker_reads_back_and_no_client_may_write_one() {
    for outcome in [Outcome::Abort, Outcome::Commit] {
        let marker = Marker { outcome, coordinator_epoch: 6 };
        let mut bytes = marker.to_batch(PRODUCER.id, PRODUCER.epoch, NOW);
        assert_eq!(Batch::parse(&bytes).unwrap().marker(), Ok(Some(marker)));
        assert!(library::RecordBatch::decode(&mut bytes.clone().freeze()).unwrap().is_control_batch());
        assert_eq!(validate(&mut bytes, &Rules::default(), NOW).unwrap_err().code, ErrorCode::InvalidRecord);
    }
    assert_eq!(Batch::parse(&batch_of(Codec::None, &[b"data"])).unwrap().marker(), Ok(None));
}
