//! The codecs' framing, and their limits. `recorded` has what other encoders made.

use bytes::BytesMut;
use klamm_wire::ErrorCode;
use klamm_wire::batch::{MAX_DECOMPRESSED_BYTES, Rules, validate};
use klamm_wire::compression::{Codec, DecompressError};

use crate::heap::allocated_by;
use crate::{NOW, batch_of};

const COMPRESSING: [Codec; 4] = [Codec::Gzip, Codec::Snappy, Codec::Lz4, Codec::Zstd];
const XERIAL_HEADER: &[u8] = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01";

fn compress(codec: Codec, plain: &[u8]) -> BytesMut {
    let mut out = BytesMut::new();
    codec.compress(plain, &mut out);
    out
}

fn decompress(codec: Codec, compressed: &[u8], limit: usize) -> Result<Vec<u8>, DecompressError> {
    let mut plain = b"stale".to_vec();
    codec.decompress(compressed, &mut plain, limit).map(|()| plain)
}

/// Stretches that compress well and stretches that do not, each longer than any codec's block.
fn mixed(length: usize) -> Vec<u8> {
    let byte = |at: u64| if at & 1 << 17 == 0 { xxhash_rust::xxh32::xxh32(&at.to_le_bytes(), 0) as u8 } else { b'x' };
    (0..length as u64).map(byte).collect()
}

#[test]
fn the_limit_is_exact_at_every_size() {
    for codec in Codec::ALL {
        for length in [1, 100, 32 << 10, 64 << 10, (64 << 10) + 1, 300_000] {
            let (plain, limit) = (mixed(length), length - 1);
            let compressed = compress(codec, &plain);
            assert!(decompress(codec, &compressed, length) == Ok(plain), "{codec}, {length} bytes");
            assert_eq!(decompress(codec, &compressed, limit).map(drop), Err(DecompressError::TooLarge { limit }));
        }
    }
}

#[test]
fn a_bomb_is_refused_in_the_memory_of_the_limit() {
    const LIMIT: usize = 100_000;
    let zeros = vec![0; 8 << 20];
    for codec in COMPRESSING {
        let mut bomb = batch_of(codec, &[&zeros]);
        let rules = Rules { max_decompressed_bytes: LIMIT, ..Rules::default() };
        let (allocated, refusal) = allocated_by(|| validate(&mut bomb, &rules, NOW).unwrap_err());
        assert_eq!(refusal.code, ErrorCode::MessageTooLarge);
        assert_eq!(refusal.message, "the records decompress to more than 100000 bytes");
        assert!(allocated < 8 * LIMIT, "{codec} allocated {allocated} bytes");
    }
}

#[test]
fn a_topic_has_a_limit_by_default() {
    let mut bomb = batch_of(Codec::Zstd, &[&vec![0; MAX_DECOMPRESSED_BYTES]]);
    assert!(bomb.len() < 10_000);
    assert_eq!(validate(&mut bomb, &Rules::default(), NOW).unwrap_err().code, ErrorCode::MessageTooLarge);
}

#[test]
fn a_claimed_size_allocates_nothing() {
    let claims: [(Codec, &[u8]); 4] = [
        (Codec::Snappy, b"\x80\x80\x80\x10\0x"),
        (Codec::Snappy, &[XERIAL_HEADER, b"\x02\0\0\0x"].concat()),
        (Codec::Lz4, b"\x04\x22\x4d\x18\x60\x40\x82\0\0\0\x02x"),
        (Codec::Zstd, b"\x28\xb5\x2f\xfd\x80\0\0\0\0\x02\x09\0\0x"),
    ];
    for (codec, claim) in claims {
        let (allocated, outcome) = allocated_by(|| decompress(codec, claim, MAX_DECOMPRESSED_BYTES));
        assert!(matches!(outcome, Err(DecompressError::Invalid { .. })), "{codec}: {outcome:?}");
        assert!(allocated < 100_000, "{codec} allocated {allocated} bytes");
    }
}

#[test]
fn a_stream_that_is_cut_short_is_invalid_and_harms_no_later_one() {
    let plain = b"a few words, a few words, a few words";
    for codec in COMPRESSING {
        let whole = compress(codec, plain);
        // A xerial stream has no end mark, so its header alone is a stream of nothing.
        for length in (1..whole.len()).filter(|&length| &whole[..length] != XERIAL_HEADER) {
            let outcome = decompress(codec, &whole[..length], 1000);
            assert!(matches!(outcome, Err(DecompressError::Invalid { .. })), "{codec} cut at {length}: {outcome:?}");
            assert_eq!(decompress(codec, &whole, 1000).unwrap(), plain);
        }
    }
}

#[test]
fn snappy_is_written_in_xerial_blocks() {
    let plain = mixed(70_000);
    let compressed = compress(Codec::Snappy, &plain);
    let (mut rest, mut blocks) = (compressed.strip_prefix(XERIAL_HEADER).unwrap(), Vec::new());
    while let Some((length, after)) = rest.split_first_chunk() {
        let block;
        (block, rest) = after.split_at(u32::from_be_bytes(*length) as usize);
        blocks.push(snap::raw::Decoder::new().decompress_vec(block).unwrap());
    }
    assert!(rest.is_empty() && blocks.iter().eq(plain.chunks(32 << 10)));
}

#[test]
fn snappy_is_read_raw_and_in_joined_streams() {
    let raw = snap::raw::Encoder::new().compress_vec(&[0; 100_000]).unwrap();
    assert!(decompress(Codec::Snappy, &raw, 100_000) == Ok(vec![0; 100_000]));
    let joined = [compress(Codec::Snappy, b"one "), compress(Codec::Snappy, b"two")].concat();
    assert_eq!(decompress(Codec::Snappy, &joined, 100).unwrap(), b"one two");
}

#[test]
fn lz4_frames_agree_with_the_library() {
    use std::io::{Read, Write};

    use lz4_flex::frame::{BlockSize, FrameDecoder, FrameEncoder, FrameInfo};

    let (plain, mut read) = (mixed(300_000), Vec::new());
    FrameDecoder::new(&compress(Codec::Lz4, &plain)[..]).read_to_end(&mut read).unwrap();
    assert!(read == plain);
    for size in [BlockSize::Max64KB, BlockSize::Max256KB, BlockSize::Max1MB, BlockSize::Max4MB] {
        let info = FrameInfo::new().block_size(size).block_checksums(true).content_checksum(true);
        let mut encoder = FrameEncoder::with_frame_info(info.content_size(Some(300_000)), Vec::new());
        encoder.write_all(&plain).unwrap();
        assert!(decompress(Codec::Lz4, &encoder.finish().unwrap(), plain.len()).unwrap() == plain, "{size:?}");
    }
}
