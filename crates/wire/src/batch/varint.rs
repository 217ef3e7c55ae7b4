//! The zigzag varints of records. Reading them is most of what validating a batch costs.

use bytes::BytesMut;

use crate::primitives::{ENDS_EARLY, Flaw, put_unsigned};

#[inline(always)]
pub(super) fn get_long(bytes: &mut &[u8]) -> Result<i64, Flaw> {
    let zigzag = get_unsigned(bytes, 10)?;
    Ok((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed())
}

#[inline(always)]
pub(super) fn get_int(bytes: &mut &[u8]) -> Result<i32, Flaw> {
    let zigzag = get_unsigned(bytes, 5)? as u32;
    Ok((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed())
}

/// A length and that many bytes, or `None` for a negative length.
#[inline(always)]
pub(super) fn get_bytes<'a>(bytes: &mut &'a [u8]) -> Result<Option<&'a [u8]>, Flaw> {
    match usize::try_from(get_int(bytes)?) {
        Ok(length) => bytes.split_off(..length).map(Some).ok_or("a length reaches past its end"),
        Err(_) => Ok(None),
    }
}

#[inline(always)]
fn get_unsigned(bytes: &mut &[u8], max_length: usize) -> Result<u64, Flaw> {
    let (value, rest) = match *bytes {
        [first @ ..0x80, rest @ ..] => (u64::from(*first), rest),
        [first, second @ ..0x80, rest @ ..] => (u64::from(first & 0x7f) | u64::from(*second) << 7, rest),
        longer => split_unsigned(longer, max_length)?,
    };
    *bytes = rest;
    Ok(value)
}

fn split_unsigned(bytes: &[u8], max_length: usize) -> Result<(u64, &[u8]), Flaw> {
    let mut value = 0;
    for index in 0..max_length {
        let byte = *bytes.get(index).ok_or(ENDS_EARLY)?;
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            return Ok((value, &bytes[index + 1..]));
        }
    }
    Err("a varint is too long")
}

pub(super) fn put(out: &mut BytesMut, value: i64) {
    put_unsigned(out, zigzag(value));
}

pub(super) fn put_bytes(out: &mut BytesMut, bytes: Option<&[u8]>) {
    put(out, bytes.map_or(-1, |bytes| bytes.len() as i64));
    out.extend_from_slice(bytes.unwrap_or_default());
}

pub(super) fn size(value: i64) -> usize {
    (zigzag(value) | 1).ilog2() as usize / 7 + 1
}

pub(super) fn size_of_bytes(bytes: Option<&[u8]>) -> usize {
    bytes.map_or(1, |bytes| size(bytes.len() as i64) + bytes.len())
}

fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63).cast_unsigned()
}
