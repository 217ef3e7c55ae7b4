//! The protocol's primitive types. Reading borrows, so a false length never becomes an allocation.

use bytes::BufMut;

use crate::MAX_STRING_BYTES;
use crate::UnreadableRecord::{self, BadString, Truncated};

type Result<T> = std::result::Result<T, UnreadableRecord>;

#[derive(Clone)]
pub struct Reader<'a> {
    rest: &'a [u8],
    /// Lengths are varints, and structures end in tagged fields (KIP-482).
    flexible: bool,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, flexible: false }
    }

    pub fn flexible(self) -> Self {
        Self { flexible: true, ..self }
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).ok_or(Truncated)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| Truncated)
    }

    pub fn i8(&mut self) -> Result<i8> {
        self.array().map(i8::from_be_bytes)
    }

    pub fn i16(&mut self) -> Result<i16> {
        self.array().map(i16::from_be_bytes)
    }

    pub fn i32(&mut self) -> Result<i32> {
        self.array().map(i32::from_be_bytes)
    }

    pub fn i64(&mut self) -> Result<i64> {
        self.array().map(i64::from_be_bytes)
    }

    fn varint(&mut self) -> Result<u32> {
        let mut value = 0;
        for shift in (0..32).step_by(7) {
            let [byte] = self.array()?;
            value |= u32::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(Truncated)
    }

    fn compact_length(&mut self) -> Result<Option<usize>> {
        Ok((self.varint()? as usize).checked_sub(1))
    }

    /// The length of an array or a blob. Null counts as empty.
    pub fn length(&mut self) -> Result<usize> {
        Ok(if self.flexible { self.compact_length()? } else { self.i32()?.try_into().ok() }.unwrap_or(0))
    }

    pub fn blob(&mut self) -> Result<&'a [u8]> {
        let length = self.length()?;
        self.take(length)
    }

    pub fn nullable_string(&mut self) -> Result<Option<&'a str>> {
        match if self.flexible { self.compact_length()? } else { self.i16()?.try_into().ok() } {
            None => Ok(None),
            Some(length) if length > MAX_STRING_BYTES => Err(BadString),
            Some(length) => str::from_utf8(self.take(length)?).map(Some).map_err(|_| BadString),
        }
    }

    pub fn string(&mut self) -> Result<&'a str> {
        self.nullable_string()?.ok_or(BadString)
    }

    /// Reads all of a structure's tagged fields, and returns the wanted one.
    pub fn tagged_field(&mut self, wanted: u32) -> Result<Option<&'a [u8]>> {
        let mut found = None;
        for _ in 0..if self.flexible { self.varint()? } else { 0 } {
            let (tag, length) = (self.varint()?, self.varint()?);
            let field = self.take(length as usize)?;
            if tag == wanted {
                found = Some(field);
            }
        }
        Ok(found)
    }

    pub fn skip_tagged_fields(&mut self) -> Result<()> {
        self.tagged_field(0).map(drop)
    }
}

/// Strings were checked against [`MAX_STRING_BYTES`] when they arrived.
pub trait Writer: BufMut {
    fn put_string(&mut self, text: Option<&str>) {
        self.put_i16(text.map_or(-1, |text| i16::try_from(text.len()).expect("an overlong string was let in")));
        self.put_slice(text.unwrap_or_default().as_bytes());
    }

    fn put_length(&mut self, length: usize) {
        self.put_i32(i32::try_from(length).expect("longer than any frame"));
    }

    fn put_blob(&mut self, bytes: &[u8]) {
        self.put_length(bytes.len());
        self.put_slice(bytes);
    }

    fn put_varint(&mut self, mut value: usize) {
        while value >= 0x80 {
            self.put_u8(value as u8 | 0x80);
            value >>= 7;
        }
        self.put_u8(value as u8);
    }

    fn put_compact_string(&mut self, text: &str) {
        self.put_varint(text.len() + 1);
        self.put_slice(text.as_bytes());
    }

    fn put_only_tagged_field(&mut self, tag: u32, field: &[u8]) {
        self.put_varint(1);
        self.put_varint(tag as usize);
        self.put_varint(field.len());
        self.put_slice(field);
    }
}

impl Writer for Vec<u8> {}
