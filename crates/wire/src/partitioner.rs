//! How clients choose a keyed record's partition. The two hashes disagree, so mixing them on one topic splits a key.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Partitioner {
    /// The Java client's, and librdkafka's `murmur2_random`.
    #[default]
    Murmur2,
    /// librdkafka's default, `consistent_random`, which treats an empty key as none.
    Crc32,
}

impl Partitioner {
    /// # Panics
    /// If `partitions` is not positive.
    pub fn partition(self, key: &[u8], partitions: i32) -> i32 {
        assert!(partitions > 0, "a topic has at least one partition");
        let hash = match self {
            Self::Murmur2 => murmur2(key).cast_unsigned() & 0x7fff_ffff,
            Self::Crc32 => crc32(key),
        };
        (hash % partitions.cast_unsigned()).cast_signed()
    }
}

/// MurmurHash2 with Kafka's seed.
pub fn murmur2(key: &[u8]) -> i32 {
    const SEED: u32 = 0x9747_b28c;
    const MIX: u32 = 0x5bd1_e995;

    let (words, tail) = key.as_chunks();
    let mut hash = SEED ^ key.len() as u32;
    for word in words {
        let word = u32::from_le_bytes(*word).wrapping_mul(MIX);
        hash = hash.wrapping_mul(MIX) ^ (word ^ word >> 24).wrapping_mul(MIX);
    }
    if !tail.is_empty() {
        let word = tail.iter().rev().fold(0, |word, byte| word << 8 | u32::from(*byte));
        hash = (hash ^ word).wrapping_mul(MIX);
    }
    hash = (hash ^ hash >> 13).wrapping_mul(MIX);
    (hash ^ hash >> 15).cast_signed()
}

/// The CRC-32 of zlib, which is not the CRC-32C of batches.
pub fn crc32(key: &[u8]) -> u32 {
    crc_fast::crc32_iso_hdlc(key)
}
