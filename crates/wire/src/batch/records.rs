//! Reading the records of a batch, with no allocation for each.

use bytes::Bytes;

use super::{Batch, BatchError, Codec, HEADER_SIZE, Header, MAX_DECOMPRESSED_BYTES, TimestampType, varint};
use crate::primitives::{ENDS_EARLY, Flaw};
use crate::{Offset, Timestamp};

/// A batch's records, decompressed if they need to be.
#[derive(Clone, Debug)]
pub struct Records<'a> {
    header: Header,
    body: Body<'a>,
}

#[derive(Clone, Debug)]
enum Body<'a> {
    Borrowed(&'a [u8]),
    Shared(Bytes),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    pub offset: Offset,
    /// The batch's time, if it has LogAppendTime.
    pub timestamp: Timestamp,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub headers: Headers<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordHeader<'a> {
    /// UTF-8 by convention, which brokers do not enforce.
    pub key: &'a [u8],
    pub value: Option<&'a [u8]>,
}

/// A record's headers, which are known to be well formed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Headers<'a> {
    bytes: &'a [u8],
}

impl<'a> Batch<'a> {
    /// Does not check the checksum. Fails on records that decompress past [`MAX_DECOMPRESSED_BYTES`].
    pub fn records(&self) -> Result<Records<'a>, BatchError> {
        let body = self.decompressed()?.map_or(Body::Borrowed(self.body()), Body::Shared);
        Ok(Records { header: self.header(), body })
    }

    /// `None` if the body is not compressed.
    fn decompressed(&self) -> Result<Option<Bytes>, BatchError> {
        let codec = self.codec()?;
        if codec == Codec::None || self.body().is_empty() {
            return Ok(None);
        }
        let mut plain = Vec::new();
        codec.decompress(self.body(), &mut plain, MAX_DECOMPRESSED_BYTES)?;
        plain.shrink_to_fit();
        Ok(Some(plain.into()))
    }
}

impl Records<'_> {
    /// The records of the batch at the front of `bytes`, such that [`Self::share`] never copies.
    pub fn shared(bytes: &Bytes) -> Result<Records<'static>, BatchError> {
        let batch = Batch::parse(bytes)?;
        let body = batch.decompressed()?.unwrap_or_else(|| bytes.slice(HEADER_SIZE..batch.size()));
        Ok(Records { header: batch.header(), body: Body::Shared(body) })
    }

    pub fn iter(&self) -> RecordIter<'_> {
        RecordIter::new(&self.header, self.body())
    }

    /// Keeps a key, a value or a header of one of these records.
    pub fn share(&self, part: &[u8]) -> Bytes {
        match &self.body {
            Body::Borrowed(_) => Bytes::copy_from_slice(part),
            Body::Shared(body) => body.slice_ref(part),
        }
    }

    pub(super) fn header(&self) -> Header {
        self.header
    }

    pub(super) fn body(&self) -> &[u8] {
        match &self.body {
            Body::Borrowed(body) => body,
            Body::Shared(body) => body,
        }
    }
}

impl<'a> IntoIterator for &'a Records<'_> {
    type Item = Result<Record<'a>, BatchError>;
    type IntoIter = RecordIter<'a>;

    fn into_iter(self) -> RecordIter<'a> {
        self.iter()
    }
}

/// Yields as many records as the header counts, and ends with an error if the bytes hold more or fewer.
#[derive(Clone, Debug)]
pub struct RecordIter<'a> {
    rest: &'a [u8],
    index: i32,
    count: i32,
    base_offset: i64,
    base_timestamp: i64,
    append_time: Option<i64>,
}

impl<'a> RecordIter<'a> {
    pub(super) fn new(header: &Header, plain: &'a [u8]) -> Self {
        Self {
            rest: plain,
            index: 0,
            count: header.record_count(),
            base_offset: header.base_offset().0,
            base_timestamp: header.base_timestamp().0,
            append_time: (header.timestamp_type() == TimestampType::LogAppendTime).then(|| header.max_timestamp().0),
        }
    }

    /// Yields the times that the records hold, even if the batch has LogAppendTime.
    pub(super) fn with_create_times(self) -> Self {
        Self { append_time: None, ..self }
    }

    #[inline(always)]
    fn read(&mut self) -> Result<Record<'a>, Flaw> {
        let record = varint::get_bytes(&mut self.rest)?.ok_or("its length is negative")?;
        let (_attributes, mut fields) = record.split_first().ok_or(ENDS_EARLY)?;
        let created = self.base_timestamp.wrapping_add(varint::get_long(&mut fields)?);
        let offset = Offset(self.base_offset.wrapping_add(varint::get_int(&mut fields)?.into()));
        let key = varint::get_bytes(&mut fields)?;
        let value = varint::get_bytes(&mut fields)?;
        let header_count = u32::try_from(varint::get_int(&mut fields)?).map_err(|_| "its header count is negative")?;
        let headers = Headers { bytes: fields };
        for _ in 0..header_count {
            read_header(&mut fields)?;
        }
        if !fields.is_empty() {
            return Err("it is longer than its fields");
        }
        Ok(Record { offset, timestamp: Timestamp(self.append_time.unwrap_or(created)), key, value, headers })
    }
}

impl<'a> Iterator for RecordIter<'a> {
    type Item = Result<Record<'a>, BatchError>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let index = self.index;
        let reason = match (index < self.count, self.rest.is_empty()) {
            (false, true) => return None,
            (false, false) => "the batch counts fewer records than it holds",
            (true, true) => "the batch counts more records than it holds",
            (true, false) => match self.read() {
                Ok(record) => {
                    self.index += 1;
                    return Some(Ok(record));
                }
                Err(flaw) => flaw,
            },
        };
        (self.count, self.rest) = (0, &[]);
        Some(Err(BatchError::Record { index, reason }))
    }
}

#[inline(always)]
fn read_header<'a>(bytes: &mut &'a [u8]) -> Result<RecordHeader<'a>, Flaw> {
    let key = varint::get_bytes(bytes)?.ok_or("a header's key is null")?;
    Ok(RecordHeader { key, value: varint::get_bytes(bytes)? })
}

impl<'a> Headers<'a> {
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = RecordHeader<'a>> + use<'a> {
        let mut bytes = self.bytes;
        std::iter::from_fn(move || read_header(&mut bytes).ok())
    }
}
