//! Record batches, with each codec. Whatever a broker accepts, a reader must be able to read.

use std::time::Duration;

use bytes::BytesMut;
use crc_fast::CrcAlgorithm;
use klamm_wire::batch::{
    self, Batch, BatchBuilder, Codec, HEADER_SIZE, Marker, NewRecord, Outcome, Producer, RecordHeader, Rules, Thinning,
    TimestampType,
};
use klamm_wire::{ProducerEpoch, ProducerId, Timestamp};

pub const NOW: Timestamp = Timestamp(1_767_225_600_000);

/// The first byte chooses the topic's rules, and whether the length and the checksum are put right.
pub fn run(input: &[u8]) -> bool {
    let Some((&choices, rest)) = input.split_first() else { return false };
    let (mut bytes, is_chosen) = (BytesMut::from(rest), |bit: u8| choices >> bit & 1 == 1);
    if !is_chosen(0) && bytes.len() >= HEADER_SIZE {
        let length = bytes.len() as u32 - 12;
        bytes[8..12].copy_from_slice(&length.to_be_bytes());
        mend_checksum(&mut bytes);
    }
    for batch in batch::batches(&bytes).flatten() {
        let _ = (batch.check_crc(), batch.marker(), batch.next_offset(), batch.last_sequence(), contents(&batch));
    }
    let rules = Rules {
        max_bytes: 1 << 20,
        max_decompressed_bytes: 1 << 20,
        timestamp_type: if is_chosen(1) { TimestampType::LogAppendTime } else { TimestampType::CreateTime },
        timestamp_before_max: Duration::MAX,
        timestamp_after_max: if is_chosen(2) { Duration::from_secs(3600) } else { Duration::MAX },
        keys_required: is_chosen(3),
        zstd_allowed: !is_chosen(4),
        codec: usize::from(choices >> 5).checked_sub(1).and_then(|place| Codec::ALL.get(place).copied()),
    };
    let sent = Batch::parse(&bytes).ok().and_then(|batch| contents(&batch));
    let Ok(header) = batch::validate(&mut bytes, &rules, NOW) else { return false };

    let stored = Batch::parse(&bytes).expect("an accepted batch parses");
    stored.check_crc().expect("an accepted batch has its checksum");
    let records = contents(&stored).expect("an accepted batch can be read");
    assert_eq!((Some(&records), records.len()), (sent.as_ref(), header.record_count() as usize));
    let thinned = stored
        .records()
        .expect("it has records")
        .thinned(Thinning::default(), |record| record.key.is_some())
        .expect("it can be compacted");
    let kept = contents(&Batch::parse(&thinned).expect("a compacted batch parses"));
    assert_eq!(kept, Some(Vec::from_iter(records.into_iter().filter(|(key, ..)| key.is_some()))));
    true
}

/// For bytes that hold one whole header.
pub fn mend_checksum(batch: &mut [u8]) {
    let checksum = crc_fast::checksum(CrcAlgorithm::Crc32Iscsi, &batch[21..]) as u32;
    batch[17..21].copy_from_slice(&checksum.to_be_bytes());
}

/// Each record's key and value, and how many headers it has.
type Contents = Vec<(Option<Vec<u8>>, Option<Vec<u8>>, usize)>;

fn contents(batch: &Batch<'_>) -> Option<Contents> {
    let records = batch.records().ok()?;
    let copies = records.iter().map(|record| {
        record.ok().map(|it| (it.key.map(<[u8]>::to_vec), it.value.map(<[u8]>::to_vec), it.headers.iter().count()))
    });
    copies.collect()
}

/// Two records.
pub fn sample(codec: Codec, producer: Producer) -> BytesMut {
    let (mut builder, headers) = (BatchBuilder::new(codec), [RecordHeader { key: b"h", value: Some(b"v") }]);
    builder.push(&NewRecord {
        timestamp: NOW,
        key: Some(b"key"),
        value: Some(b"value value value"),
        headers: &headers,
    });
    builder.push(&NewRecord { timestamp: Timestamp(NOW.0 + 1), ..NewRecord::default() });
    builder.finish(producer)
}

pub fn marker(outcome: Outcome) -> BytesMut {
    Marker { outcome, coordinator_epoch: 0 }.to_batch(ProducerId(1), ProducerEpoch(0), NOW)
}

pub fn seeds() -> Vec<Vec<u8>> {
    Vec::from_iter(Codec::ALL.map(|codec| [&[0], &sample(codec, Producer::NONE)[..]].concat()))
}
