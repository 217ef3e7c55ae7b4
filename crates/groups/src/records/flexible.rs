//! What the records of consumer-protocol and streams groups share.

use std::sync::Arc;
use std::time::Duration;

use bytes::{BufMut, Bytes};
use klamm_shard::fields::{Reader, Writer};
use klamm_shard::{Record, UnreadableRecord};

/// That of a structure's only tagged field.
pub(super) const TAG: u32 = 0;

pub(super) type Result<T> = std::result::Result<T, UnreadableRecord>;

pub(super) fn keyed(kind: i16, group: &str, name: Option<&Arc<str>>, value: Option<Bytes>) -> Record {
    let mut key = Vec::new();
    key.put_i16(kind);
    key.put_string(Some(group));
    name.into_iter().for_each(|name| key.put_string(Some(name)));
    Record { key: key.into(), value }
}

pub(super) fn encode_value<T>(value: Option<T>, put: fn(&mut Vec<u8>, T)) -> Option<Bytes> {
    value.map(|value| {
        let mut out = vec![0, 0];
        put(&mut out, value);
        out.into()
    })
}

pub(super) fn decode_value<T>(value: Option<&[u8]>, read: fn(&mut Reader<'_>) -> Result<T>) -> Result<Option<T>> {
    let Some(mut reader) = value.map(Reader::new) else { return Ok(None) };
    match reader.i16()? {
        0 => read(&mut reader.flexible()).map(Some),
        version => Err(UnreadableRecord::UnknownVersion(version)),
    }
}

pub(super) fn put_array<T>(out: &mut Vec<u8>, items: impl ExactSizeIterator<Item = T>, put: impl Fn(&mut Vec<u8>, T)) {
    out.put_varint(items.len() + 1);
    items.for_each(|item| put(out, item));
}

pub(super) fn array<'a, T, C: FromIterator<T>>(
    value: &mut Reader<'a>,
    read: impl Fn(&mut Reader<'a>) -> Result<T>,
) -> Result<C> {
    (0..value.length()?).map(|_| read(value)).collect()
}

pub(super) fn put_nullable(out: &mut Vec<u8>, text: Option<&str>) {
    match text {
        Some(text) => out.put_compact_string(text),
        None => out.put_varint(0),
    }
}

pub(super) fn duration(value: &mut Reader<'_>) -> Result<Duration> {
    Ok(Duration::from_millis(value.i32()?.try_into().unwrap_or(0)))
}

pub(super) fn put_epoch(out: &mut Vec<u8>, (epoch, tagged): (i32, i64)) {
    out.put_i32(epoch);
    out.put_only_tagged_field(TAG, &tagged.to_be_bytes());
}

pub(super) fn epoch(value: &mut Reader<'_>) -> Result<(i32, i64)> {
    Ok((value.i32()?, value.tagged_field(TAG)?.map_or(Ok(0), |field| Reader::new(field).i64())?))
}
