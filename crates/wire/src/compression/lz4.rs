//! The LZ4 frame format, as far as Java's client reads it: one frame of independent blocks, with its end mark.
//!
//! The library's frame reader takes more than that, and allocates the largest block for every frame.

use bytes::{BufMut, BytesMut};
use lz4_flex::block;
use xxhash_rust::xxh32::xxh32;

use super::{Stop, invalid, take, take_array};

const MAGIC: [u8; 4] = 0x184d_2204_u32.to_le_bytes();
/// Version 1, with independent blocks.
const REQUIRED_FLAGS: u8 = 0b0110_0000;
const BLOCK_CHECKSUMS: u8 = 0b1_0000;
const CONTENT_SIZE: u8 = 0b1000;
const CONTENT_CHECKSUM: u8 = 0b100;
/// Set in the length of a block that is stored as it is.
const STORED: u32 = 1 << 31;
const BLOCKS_OF_64_KIB: u8 = 0x40;

pub(super) fn compress(plain: &[u8], out: &mut BytesMut) {
    let descriptor = [REQUIRED_FLAGS, BLOCKS_OF_64_KIB];
    out.put_slice(&MAGIC);
    out.put_slice(&descriptor);
    out.put_u8(descriptor_checksum(&descriptor));
    for chunk in plain.chunks(64 << 10) {
        let start = out.len() + 4;
        out.resize(start + block::get_maximum_output_size(chunk.len()), 0);
        let length = block::compress_into(chunk, &mut out[start..]).expect("the output has room for the worst case");
        if length < chunk.len() {
            out[start - 4..start].copy_from_slice(&(length as u32).to_le_bytes());
            out.truncate(start + length);
        } else {
            out.truncate(start - 4);
            out.put_u32_le(chunk.len() as u32 | STORED);
            out.put_slice(chunk);
        }
    }
    out.put_u32_le(0);
}

pub(super) fn decompress(mut compressed: &[u8], plain: &mut Vec<u8>, limit: usize) -> Result<(), Stop> {
    let input = &mut compressed;
    let (flags, max_block_bytes) = read_header(input)?;
    loop {
        let length = u32::from_le_bytes(take_array(input)?);
        let block = take(input, (length & !STORED) as usize)?;
        if block.is_empty() {
            break;
        }
        if block.len() > max_block_bytes {
            return Err(invalid("a block is larger than its frame allows"));
        }
        if flags & BLOCK_CHECKSUMS != 0 {
            verify(block, input)?;
        }
        match length & STORED {
            0 => decompress_block(block, plain, max_block_bytes)?,
            _ => plain.extend_from_slice(block),
        }
        if plain.len() > limit {
            return Err(Stop::AtLimit);
        }
    }
    if flags & CONTENT_CHECKSUM != 0 {
        verify(plain, input)?;
    }
    if input.is_empty() { Ok(()) } else { Err(invalid("bytes follow the end mark")) }
}

/// Returns the flags and the size of the largest block.
fn read_header(input: &mut &[u8]) -> Result<(u8, usize), Stop> {
    if take_array(input)? != MAGIC {
        return Err(invalid("they do not start as a frame does"));
    }
    let descriptor = *input;
    let [flags, block_size] = take_array(input)?;
    if flags & !(BLOCK_CHECKSUMS | CONTENT_SIZE | CONTENT_CHECKSUM) != REQUIRED_FLAGS {
        return Err(invalid("the frame has linked blocks, a dictionary or an unknown version"));
    }
    if block_size & 0b1100_1111 != BLOCKS_OF_64_KIB {
        return Err(invalid("the frame has an unknown block size"));
    }
    let content_size = take(input, if flags & CONTENT_SIZE != 0 { 8 } else { 0 })?;
    if take_array(input)? != [descriptor_checksum(&descriptor[..2 + content_size.len()])] {
        return Err(invalid("the frame header's checksum is wrong"));
    }
    Ok((flags, 1 << (8 + 2 * (block_size >> 4))))
}

/// A block does not say how large it will be, and clearing room for the largest would cost more than decoding.
fn decompress_block(block: &[u8], plain: &mut Vec<u8>, max_block_bytes: usize) -> Result<(), Stop> {
    let start = plain.len();
    let mut room = (block.len() * 16).min(max_block_bytes);
    loop {
        plain.resize(start + room, 0);
        match block::decompress_into(block, &mut plain[start..]) {
            Ok(length) => {
                plain.truncate(start + length);
                return Ok(());
            }
            Err(block::DecompressError::OutputTooSmall { .. }) if room < max_block_bytes => {
                room = (room * 4).min(max_block_bytes);
            }
            Err(error) => return Err(invalid(error)),
        }
    }
}

fn descriptor_checksum(descriptor: &[u8]) -> u8 {
    (xxh32(descriptor, 0) >> 8) as u8
}

fn verify(bytes: &[u8], input: &mut &[u8]) -> Result<(), Stop> {
    if take_array(input)? == xxh32(bytes, 0).to_le_bytes() { Ok(()) } else { Err(invalid("a checksum is wrong")) }
}
