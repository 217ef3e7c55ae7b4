//! The protocol's integers, lengths and tagged fields, for the messages that have code of their own.

use bytes::{Buf, BufMut, BytesMut};

use crate::KafkaString;

/// What is wrong with some bytes. The caller adds where they were.
pub(crate) type Flaw = &'static str;

pub(crate) const ENDS_EARLY: Flaw = "it ends in the middle of a field";

/// How a version writes its lengths, and whether its structs end in tagged fields.
#[derive(Clone, Copy)]
pub(crate) struct Encoding {
    pub flexible: bool,
}

impl Encoding {
    /// The length of an array or of bytes, which is `None` for null. No element is shorter than a byte, so a
    /// length beyond the bytes that are left is false.
    pub fn get_length(self, bytes: &mut impl Buf) -> Result<Option<usize>, Flaw> {
        let length = match self.flexible {
            true => i64::from(get_unsigned(bytes)?) - 1,
            false => bytes.try_get_i32().map_err(|_| ENDS_EARLY)?.into(),
        };
        within(length, bytes)
    }

    pub fn get_string_length(self, bytes: &mut impl Buf) -> Result<Option<usize>, Flaw> {
        let length = match self.flexible {
            true => i64::from(get_unsigned(bytes)?) - 1,
            false => bytes.try_get_i16().map_err(|_| ENDS_EARLY)?.into(),
        };
        if length > i16::MAX.into() {
            return Err("a string is longer than 32767 bytes");
        }
        within(length, bytes)
    }

    pub fn get_string(self, bytes: &mut impl Buf) -> Result<Option<KafkaString>, Flaw> {
        let length = self.get_string_length(bytes)?;
        length
            .map(|length| KafkaString::new(bytes.copy_to_bytes(length)).map_err(|_| "a string is not UTF-8"))
            .transpose()
    }

    pub fn skip_tags(self, bytes: &mut impl Buf) -> Result<(), Flaw> {
        if self.flexible {
            for _ in 0..get_unsigned(bytes)? {
                get_unsigned(bytes)?;
                let size = within(get_unsigned(bytes)?.into(), bytes)?;
                bytes.advance(size.unwrap_or(0));
            }
        }
        Ok(())
    }

    pub fn put_length(self, out: &mut BytesMut, length: usize) {
        match self.flexible {
            true => put_unsigned(out, length as u64 + 1),
            false => out.put_i32(length as i32),
        }
    }

    pub fn put_null_array(self, out: &mut BytesMut) {
        match self.flexible {
            true => out.put_u8(0),
            false => out.put_i32(-1),
        }
    }

    /// Cuts a string that is longer than the protocol allows, which only an error's message can be.
    pub fn put_string(self, out: &mut BytesMut, string: Option<&str>) {
        let string = string.map(|string| &string[..string.floor_char_boundary(i16::MAX as usize)]);
        let length = string.map_or(-1, |string| string.len() as i32);
        match self.flexible {
            true => put_unsigned(out, (length + 1) as u64),
            false => out.put_i16(length as i16),
        }
        out.extend_from_slice(string.unwrap_or_default().as_bytes());
    }

    /// Opens a struct's tagged fields, of which `count` must follow.
    pub fn put_tag_count(self, out: &mut BytesMut, count: u8) {
        if self.flexible {
            out.put_u8(count);
        }
    }
}

fn within(length: i64, bytes: &impl Buf) -> Result<Option<usize>, Flaw> {
    if length > bytes.remaining() as i64 {
        return Err("a length reaches past its end");
    }
    Ok(usize::try_from(length).ok())
}

fn get_unsigned(bytes: &mut impl Buf) -> Result<u32, Flaw> {
    let mut value = 0;
    for shift in [0, 7, 14, 21, 28] {
        let byte = bytes.try_get_u8().map_err(|_| ENDS_EARLY)?;
        value |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err("a varint is too long")
}

pub(crate) fn put_unsigned(out: &mut BytesMut, mut value: u64) {
    while value >= 0x80 {
        out.put_u8(value as u8 | 0x80);
        value >>= 7;
    }
    out.put_u8(value as u8);
}

pub(crate) fn crc32c(bytes: &[u8]) -> u32 {
    crc_fast::crc32_iscsi(bytes)
}
