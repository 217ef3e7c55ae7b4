//! How keys and values become bytes, and back.
//!
//! A serde refuses a null, which makes its record poison, unless it is [`nullable`](Serde::nullable).

#[cfg(feature = "avro")]
mod avro;
mod awaited;
mod plain;

use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use klamm_client::{Bytes, Host};

#[cfg(feature = "avro")]
pub use avro::avro;
#[cfg(feature = "avro")]
pub use klamm_registry::{Client as Registry, Error as RegistryError};
pub(crate) use plain::missing;
pub use plain::{bytes, f64, i32, i64, ignored, json, string};

use crate::error::Cause;
use crate::{Datum, Error, ErrorKind};

/// Writes and reads one type. Cloning is cheap.
pub struct Serde<T>(pub(crate) Arc<dyn Format<T>>);

/// Where bytes are stored. A Schema Registry derives its subject from this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field<'a> {
    pub topic: &'a str,
    pub part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    Key,
    Value,
}

/// Asks another server for something. It fails only after its own retries.
pub(crate) type Errand = BoxFuture<'static, Result<(), Error>>;

pub(crate) enum Unread {
    /// These bytes will never be readable.
    Invalid(Cause),
    /// Read them again after this.
    Needs(Box<dyn FnOnce(&Host) -> Errand + Send>),
}

/// The part of a format that is the same for every type.
pub(crate) trait Encoding: Send + Sync {
    /// Runs before a task first uses the field, since processing cannot wait for the network.
    fn prepare(&self, _host: &Host, _field: Field<'_>, _is_written: bool) -> Option<Errand> {
        None
    }

    /// How many of a key's last bytes have no say in its partition, as those of a window.
    fn unpartitioned_suffix(&self) -> usize {
        0
    }

    /// For people to read.
    fn show(&self, bytes: &[u8]) -> String {
        match str::from_utf8(bytes) {
            Ok(text) if !text.contains(char::is_control) => text.to_owned(),
            _ => bytes.escape_ascii().to_string(),
        }
    }
}

pub(crate) trait Format<T>: Encoding {
    fn is_null(&self, _value: &T) -> bool {
        false
    }

    /// Appends a value that is not null.
    fn write(&self, field: Field<'_>, value: &T, out: &mut Vec<u8>) -> Result<(), Cause>;
    fn read(&self, field: Field<'_>, bytes: &Bytes) -> Result<T, Unread>;

    /// What a null reads as, if it is allowed.
    fn null(&self) -> Option<T> {
        None
    }
}

impl<T: Datum> Serde<T> {
    /// A format of the application's own. `write` appends to its buffer.
    pub fn new<WriteError: Into<Cause>, ReadError: Into<Cause>>(
        write: impl Fn(&T, &mut Vec<u8>) -> Result<(), WriteError> + Send + Sync + 'static,
        read: impl Fn(&[u8]) -> Result<T, ReadError> + Send + Sync + 'static,
    ) -> Self {
        plain::own(move |value, out| write(value, out).map_err(Into::into), move |it| read(it).map_err(Into::into))
    }

    /// Reads a null as `None`, and writes `None` as a null.
    #[must_use]
    pub fn nullable(self) -> Serde<Option<T>> {
        Serde(Arc::new(Nullable(self)))
    }
}

impl<T> Serde<T> {
    pub(crate) fn is_nullable(&self) -> bool {
        self.0.null().is_some()
    }

    pub(crate) fn is_null(&self, value: &T) -> bool {
        self.0.is_null(value)
    }

    /// Appends the value, and says `false` if it is null. After an error `out` is as it was.
    pub(crate) fn write(&self, field: Field<'_>, value: &T, out: &mut Vec<u8>) -> Result<bool, Error> {
        if self.0.is_null(value) {
            return Ok(false);
        }
        let length = out.len();
        self.0.write(field, value, out).map(|()| true).map_err(|cause| {
            out.truncate(length);
            Error::new(ErrorKind::Production, format_args!("cannot write a {field}: {cause}"))
        })
    }

    pub(crate) fn try_read(&self, field: Field<'_>, bytes: Option<&Bytes>) -> Result<T, Unread> {
        match bytes {
            Some(bytes) => self.0.read(field, bytes),
            None => self.0.null().ok_or_else(|| Unread::Invalid("it is null, and its serde is not nullable".into())),
        }
    }

    /// For where nothing can wait, as in a store.
    pub(crate) fn read(&self, field: Field<'_>, bytes: Option<&Bytes>) -> Result<T, Error> {
        self.try_read(field, bytes).map_err(|unread| match unread {
            Unread::Invalid(cause) => field.unreadable(cause),
            Unread::Needs(_) => {
                Error::new(ErrorKind::Cluster, format_args!("a {field} has a schema that is not loaded"))
            }
        })
    }
}

impl<T: Datum> Serde<T> {
    pub(crate) fn encoding(&self) -> Arc<dyn Encoding> {
        self.0.clone()
    }
}

impl Field<'_> {
    pub fn unreadable(self, cause: Cause) -> Error {
        Error::new(ErrorKind::Deserialization, format_args!("cannot read a {self}: {cause}"))
    }
}

impl fmt::Display for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", if self.part == Part::Key { "key" } else { "value" }, self.topic)
    }
}

impl<T> Clone for Serde<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> fmt::Debug for Serde<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Serde<{}>", std::any::type_name::<T>())
    }
}

struct Nullable<T>(Serde<T>);

impl<T> Encoding for Nullable<T> {
    fn prepare(&self, host: &Host, field: Field<'_>, is_written: bool) -> Option<Errand> {
        self.0.0.prepare(host, field, is_written)
    }

    fn unpartitioned_suffix(&self) -> usize {
        self.0.0.unpartitioned_suffix()
    }

    fn show(&self, bytes: &[u8]) -> String {
        self.0.0.show(bytes)
    }
}

impl<T> Format<Option<T>> for Nullable<T> {
    fn is_null(&self, value: &Option<T>) -> bool {
        value.as_ref().is_none_or(|value| self.0.is_null(value))
    }

    fn write(&self, field: Field<'_>, value: &Option<T>, out: &mut Vec<u8>) -> Result<(), Cause> {
        value.as_ref().map_or(Ok(()), |value| self.0.0.write(field, value, out))
    }

    fn read(&self, field: Field<'_>, bytes: &Bytes) -> Result<Option<T>, Unread> {
        self.0.0.read(field, bytes).map(Some)
    }

    fn null(&self) -> Option<Option<T>> {
        Some(None)
    }
}
