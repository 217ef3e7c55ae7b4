//! Serdes outside a topology, for plain producers and consumers. These calls wait for a registry where they must.

use klamm_client::{Bytes, Host};

use super::{Field, Part, Serde, Unread};
use crate::{Error, ErrorKind};

/// One is enough, unless a cache drops what it fetched at once.
const ERRANDS: usize = 4;

impl<T> Serde<T> {
    /// The bytes of a key of `topic`, or `None` for a null.
    pub async fn encode_key(&self, host: &Host, topic: &str, key: &T) -> Result<Option<Bytes>, Error> {
        self.encode(host, Field { topic, part: Part::Key }, key).await
    }

    /// The bytes of a value of `topic`, or `None` for a null.
    pub async fn encode_value(&self, host: &Host, topic: &str, value: &T) -> Result<Option<Bytes>, Error> {
        self.encode(host, Field { topic, part: Part::Value }, value).await
    }

    /// As [`decode_value`](Self::decode_value), for a key.
    pub async fn decode_key(&self, host: &Host, topic: &str, bytes: Option<&Bytes>) -> Result<T, Error> {
        self.decode(host, Field { topic, part: Part::Key }, bytes).await
    }

    /// Reads a value of `topic`. [`ErrorKind::Deserialization`] is the fault of the bytes, and
    /// [`ErrorKind::Unavailable`] means that the registry is out of reach.
    pub async fn decode_value(&self, host: &Host, topic: &str, bytes: Option<&Bytes>) -> Result<T, Error> {
        self.decode(host, Field { topic, part: Part::Value }, bytes).await
    }

    async fn encode(&self, host: &Host, field: Field<'_>, value: &T) -> Result<Option<Bytes>, Error> {
        let write = || {
            let mut bytes = Vec::new();
            Ok(self.write(field, value, &mut bytes)?.then(|| bytes.into()))
        };
        let first = write();
        match first.is_err().then(|| self.0.prepare(host, field, true)).flatten() {
            Some(errand) => errand.await.and_then(|()| write()),
            None => first,
        }
    }

    async fn decode(&self, host: &Host, field: Field<'_>, bytes: Option<&Bytes>) -> Result<T, Error> {
        for _ in 0..ERRANDS {
            let errand = match self.try_read(field, bytes) {
                Ok(value) => return Ok(value),
                Err(Unread::Invalid(cause)) => return Err(field.unreadable(cause)),
                Err(Unread::Needs(errand)) => errand(host),
            };
            errand.await?;
        }
        Err(Error::new(ErrorKind::Cluster, format_args!("the schema of a {field} does not stay loaded")))
    }
}
