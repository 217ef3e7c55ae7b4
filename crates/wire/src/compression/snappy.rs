//! Snappy. Java's client wraps blocks in the framing of the xerial library, and librdkafka sends one raw block.

use bytes::{BufMut, BytesMut};

use super::{Stop, invalid, take, take_array};

const MAGIC: &[u8] = b"\x82SNAPPY\0";
/// The writer's version, and the oldest that can read it.
const VERSIONS: [u8; 8] = [0, 0, 0, 1, 0, 0, 0, 1];
const BLOCK_BYTES: usize = 32 << 10;
/// The densest element spends three bytes on a copy of 64.
const MAX_EXPANSION: usize = 22;

pub(super) fn compress(plain: &[u8], out: &mut BytesMut) {
    out.put_slice(MAGIC);
    out.put_slice(&VERSIONS);
    let mut encoder = snap::raw::Encoder::new();
    for block in plain.chunks(BLOCK_BYTES) {
        let start = out.len() + 4;
        out.resize(start + snap::raw::max_compress_len(block.len()), 0);
        let length = encoder.compress(block, &mut out[start..]).expect("the output has room for the worst case");
        out[start - 4..start].copy_from_slice(&(length as u32).to_be_bytes());
        out.truncate(start + length);
    }
}

pub(super) fn decompress(mut compressed: &[u8], plain: &mut Vec<u8>, limit: usize) -> Result<(), Stop> {
    if !compressed.starts_with(MAGIC) {
        return decompress_block(compressed, plain, limit);
    }
    while !compressed.is_empty() {
        // Streams may be concatenated. No block is long enough for its length to look like the magic.
        if compressed.starts_with(MAGIC) {
            take(&mut compressed, MAGIC.len() + VERSIONS.len())?;
        } else {
            let length = u32::from_be_bytes(take_array(&mut compressed)?);
            decompress_block(take(&mut compressed, length as usize)?, plain, limit)?;
        }
    }
    Ok(())
}

fn decompress_block(block: &[u8], plain: &mut Vec<u8>, limit: usize) -> Result<(), Stop> {
    let (start, length) = (plain.len(), snap::raw::decompress_len(block).map_err(invalid)?);
    if length > block.len().saturating_mul(MAX_EXPANSION) {
        return Err(invalid("a block claims more bytes than it can hold"));
    }
    if length > limit - start {
        return Err(Stop::AtLimit);
    }
    plain.resize(start + length, 0);
    snap::raw::Decoder::new().decompress(block, &mut plain[start..]).map(drop).map_err(invalid)
}
