//! The four codecs of record batches, framed as Kafka's clients frame them.
//!
//! Decompression stops at a limit, so its memory and time are bounded whatever the input claims.

mod lz4;
mod snappy;
#[cfg_attr(target_family = "wasm", path = "zstandard_in_rust.rs")]
mod zstandard;

use std::fmt;
use std::io::{Read, Write};

use bytes::{BufMut, BytesMut};
use serde::{Deserialize, Serialize};

/// The numbers are those in a batch's attributes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Codec {
    #[default]
    None = 0,
    Gzip = 1,
    Snappy = 2,
    Lz4 = 3,
    Zstd = 4,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecompressError {
    #[error("the records decompress to more than {limit} bytes")]
    TooLarge { limit: usize },
    #[error("the records are not valid {codec}: {reason}")]
    Invalid { codec: Codec, reason: String },
}

/// Why a codec stopped.
enum Stop {
    AtLimit,
    Invalid(String),
}

fn invalid(reason: impl fmt::Display) -> Stop {
    Stop::Invalid(reason.to_string())
}

impl Codec {
    pub const ALL: [Self; 5] = [Self::None, Self::Gzip, Self::Snappy, Self::Lz4, Self::Zstd];

    /// As in a producer's `compression.type`.
    pub fn name(self) -> &'static str {
        ["none", "gzip", "snappy", "lz4", "zstd"][self as usize]
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|codec| codec.name() == name)
    }

    /// Appends `plain`, compressed at the level that Kafka uses by default.
    pub fn compress(self, plain: &[u8], out: &mut BytesMut) {
        match self {
            Self::None => out.extend_from_slice(plain),
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(out.writer(), flate2::Compression::default());
                encoder.write_all(plain).and_then(|()| encoder.try_finish()).expect("writing to memory succeeds");
            }
            Self::Snappy => snappy::compress(plain, out),
            Self::Lz4 => lz4::compress(plain, out),
            Self::Zstd => zstandard::compress(plain, out),
        }
    }

    /// Replaces the contents of `plain`, unless they would be more than `limit` bytes.
    pub fn decompress(self, compressed: &[u8], plain: &mut Vec<u8>, limit: usize) -> Result<(), DecompressError> {
        plain.clear();
        let outcome = match self {
            Self::None => read_past(compressed, plain, limit),
            Self::Gzip => read_past(flate2::bufread::MultiGzDecoder::new(compressed), plain, limit),
            Self::Snappy => snappy::decompress(compressed, plain, limit),
            Self::Lz4 => lz4::decompress(compressed, plain, limit),
            Self::Zstd => zstandard::decompress(compressed, plain, limit),
        };
        match outcome {
            Ok(()) if plain.len() <= limit => Ok(()),
            Ok(()) | Err(Stop::AtLimit) => Err(DecompressError::TooLarge { limit }),
            Err(Stop::Invalid(reason)) => Err(DecompressError::Invalid { codec: self, reason }),
        }
    }
}

/// Reads to the end, or to one byte past the limit.
fn read_past(reader: impl Read, plain: &mut Vec<u8>, limit: usize) -> Result<(), Stop> {
    reader.take((limit as u64).saturating_add(1)).read_to_end(plain).map(drop).map_err(invalid)
}

fn take<'a>(bytes: &mut &'a [u8], length: usize) -> Result<&'a [u8], Stop> {
    bytes.split_off(..length).ok_or_else(|| invalid("they end early"))
}

fn take_array<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], Stop> {
    Ok(take(bytes, N)?.try_into().expect("as many bytes were taken"))
}

impl fmt::Display for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
