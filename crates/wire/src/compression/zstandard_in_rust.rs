//! Zstandard for WebAssembly, where there is no C. It compresses less, and to other bytes, than the usual library.

use bytes::BytesMut;
use ruzstd::decoding::StreamingDecoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use super::{Stop, invalid, read_past};

pub(super) fn compress(plain: &[u8], out: &mut BytesMut) {
    out.extend_from_slice(&compress_to_vec(plain, CompressionLevel::Fastest));
}

pub(super) fn decompress(mut compressed: &[u8], plain: &mut Vec<u8>, limit: usize) -> Result<(), Stop> {
    loop {
        read_past(StreamingDecoder::new(&mut compressed).map_err(invalid)?, plain, limit - plain.len())?;
        if plain.len() > limit {
            return Err(Stop::AtLimit);
        }
        if compressed.is_empty() {
            return Ok(());
        }
    }
}
