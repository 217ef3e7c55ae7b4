//! Formats that need no registry. Text and numbers have the bytes that Java's serdes give them.

use std::sync::Arc;

use klamm_client::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Encoding, Field, Format, Serde, Unread};
use crate::Datum;
use crate::error::Cause;

/// UTF-8.
pub fn string() -> Serde<String> {
    let write = |text: &String, out: &mut Vec<u8>| {
        out.extend_from_slice(text.as_bytes());
        Ok(())
    };
    own(write, |bytes| Ok(str::from_utf8(bytes)?.to_owned()))
}

/// The bytes as they are, without a copy.
pub fn bytes() -> Serde<Bytes> {
    Serde(Arc::new(Raw))
}

/// Reads anything as `()`, and writes a null. It suits topics without keys.
pub fn ignored() -> Serde<()> {
    Serde(Arc::new(Ignored))
}

/// JSON, through the type's `serde` implementation.
pub fn json<T: Datum + Serialize + DeserializeOwned>() -> Serde<T> {
    own(|value, out| Ok(serde_json::to_writer(out, value)?), |bytes| Ok(serde_json::from_slice(bytes)?))
}

macro_rules! numbers {
    ($($(#[$doc:meta])* $number:ident;)*) => {$(
        $(#[$doc])*
        pub fn $number() -> Serde<$number> {
            Serde(Arc::new(Number { to_bytes: $number::to_be_bytes, from_bytes: $number::from_be_bytes }))
        }
    )*};
}

numbers! {
    /// Four bytes, big-endian, as Java's `Integer`.
    i32;
    /// Eight bytes, big-endian, as Java's `Long`.
    i64;
    /// Eight bytes, big-endian, as Java's `Double`.
    f64;
}

/// Stands in for a serde that a topology lacks, and so is never built.
pub(crate) fn missing<T>() -> Serde<T> {
    own(|_, _| Err("it has no serde".into()), |_| Err("it has no serde".into()))
}

pub(super) fn own<T>(
    write: impl Fn(&T, &mut Vec<u8>) -> Result<(), Cause> + Send + Sync + 'static,
    read: impl Fn(&[u8]) -> Result<T, Cause> + Send + Sync + 'static,
) -> Serde<T> {
    Serde(Arc::new(Own { write, read }))
}

struct Own<Write, Read> {
    write: Write,
    read: Read,
}

impl<Write: Send + Sync, Read: Send + Sync> Encoding for Own<Write, Read> {}

impl<T, Write, Read> Format<T> for Own<Write, Read>
where
    Write: Fn(&T, &mut Vec<u8>) -> Result<(), Cause> + Send + Sync,
    Read: Fn(&[u8]) -> Result<T, Cause> + Send + Sync,
{
    fn write(&self, _: Field<'_>, value: &T, out: &mut Vec<u8>) -> Result<(), Cause> {
        (self.write)(value, out)
    }

    fn read(&self, _: Field<'_>, bytes: &Bytes) -> Result<T, Unread> {
        (self.read)(bytes).map_err(Unread::Invalid)
    }
}

struct Number<T, const SIZE: usize> {
    to_bytes: fn(T) -> [u8; SIZE],
    from_bytes: fn([u8; SIZE]) -> T,
}

impl<T: ToString, const SIZE: usize> Encoding for Number<T, SIZE> {
    fn show(&self, bytes: &[u8]) -> String {
        bytes.try_into().map_or_else(|_| Raw.show(bytes), |bytes| (self.from_bytes)(bytes).to_string())
    }
}

impl<T: Copy + ToString, const SIZE: usize> Format<T> for Number<T, SIZE> {
    fn write(&self, _: Field<'_>, value: &T, out: &mut Vec<u8>) -> Result<(), Cause> {
        out.extend_from_slice(&(self.to_bytes)(*value));
        Ok(())
    }

    fn read(&self, _: Field<'_>, bytes: &Bytes) -> Result<T, Unread> {
        let wrong_size = |_| Unread::Invalid(format!("it has {} bytes, and the number has {SIZE}", bytes.len()).into());
        bytes[..].try_into().map(self.from_bytes).map_err(wrong_size)
    }
}

struct Raw;

impl Encoding for Raw {}

impl Format<Bytes> for Raw {
    fn write(&self, _: Field<'_>, value: &Bytes, out: &mut Vec<u8>) -> Result<(), Cause> {
        out.extend_from_slice(value);
        Ok(())
    }

    fn read(&self, _: Field<'_>, bytes: &Bytes) -> Result<Bytes, Unread> {
        Ok(bytes.clone())
    }
}

struct Ignored;

impl Encoding for Ignored {}

impl Format<()> for Ignored {
    fn is_null(&self, (): &()) -> bool {
        true
    }

    fn write(&self, _: Field<'_>, (): &(), _: &mut Vec<u8>) -> Result<(), Cause> {
        Ok(())
    }

    fn read(&self, _: Field<'_>, _: &Bytes) -> Result<(), Unread> {
        Ok(())
    }

    fn null(&self) -> Option<()> {
        Some(())
    }
}
