//! Avro in Confluent's wire format: a zero byte, the id of the writer's schema in four bytes, and the datum.

use std::collections::{BTreeMap, VecDeque};
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use apache_avro::schema::ResolvedSchema;
use futures_util::FutureExt;
use klamm_client::{Bytes, Host};
use klamm_registry::avro::Schema;
use klamm_registry::{Client as Registry, Error as RegistryError};
use parking_lot::{Mutex, RwLock};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Encoding, Errand, Field, Format, Part, Serde, Unread};
use crate::error::Cause;
use crate::{Datum, Error, ErrorKind};

const MAGIC: u8 = 0;
/// The oldest makes room, and its record's schema is asked for again.
const REFUSALS: usize = 1024;
/// For looking for new versions of a subject that is known. A rebalance must not wait for a registry that is down.
const REFRESH_PATIENCE: Duration = Duration::from_secs(2);

/// Avro, with `schema` registered under the subject `<topic>-key` or `<topic>-value` of each topic that is written.
/// Data of any other schema in the registry is read by Avro's rules of resolution.
///
/// `T` maps to the schema as in the `apache-avro` crate: a struct is a record, and an `Option` a union with null.
pub fn avro<T>(registry: &Registry, schema: &str) -> Result<Serde<T>, Error>
where
    T: Datum + Serialize + DeserializeOwned,
{
    let invalid = |cause: String| Error::new(ErrorKind::InvalidUse, format_args!("invalid Avro schema: {cause}"));
    let reader = Schema::parse(schema, &[]).map_err(invalid)?;
    let writer = apache_avro::Schema::parse_str(reader.canonical()).map_err(|error| invalid(error.to_string()))?;
    let (subjects, versions, refusals) = Default::default();
    let schemas = Arc::new(Schemas { registry: registry.clone(), reader, subjects, versions, refusals });
    Ok(Serde(Arc::new(Avro { schemas, has_references: has_references(&writer), writer, datum: PhantomData })))
}

struct Avro<T> {
    schemas: Arc<Schemas>,
    writer: apache_avro::Schema,
    /// Only then does a write need a table of the named types, which borrows from the schema and so cannot be kept.
    has_references: bool,
    datum: PhantomData<fn() -> T>,
}

struct Schemas {
    registry: Registry,
    reader: Schema,
    /// By topic and part.
    subjects: RwLock<BTreeMap<String, [Subject; 2]>>,
    /// Those of the loaded subjects. They stay, whatever the registry's cache drops, since a store's rows cannot wait.
    versions: RwLock<BTreeMap<i32, Arc<Schema>>>,
    /// Why these bytes have no schema. Each is told once, since an id that is unknown now may be given out later.
    refusals: Mutex<VecDeque<(Bytes, String)>>,
}

#[derive(Clone, Copy, Default)]
struct Subject {
    is_loaded: bool,
    /// Of the serde's own schema.
    id: Option<i32>,
}

fn has_references(schema: &apache_avro::Schema) -> bool {
    match schema {
        apache_avro::Schema::Ref { .. } => true,
        apache_avro::Schema::Array(array) => has_references(&array.items),
        apache_avro::Schema::Map(map) => has_references(&map.types),
        apache_avro::Schema::Union(union) => union.variants().iter().any(has_references),
        apache_avro::Schema::Record(record) => record.fields.iter().any(|field| has_references(&field.schema)),
        _ => false,
    }
}

fn subject_name(field: Field<'_>) -> String {
    format!("{}-{}", field.topic, if field.part == Part::Key { "key" } else { "value" })
}

fn unwrap(bytes: &[u8]) -> Result<(i32, &[u8]), String> {
    match *bytes {
        [MAGIC, a, b, c, d, ref datum @ ..] => Ok((i32::from_be_bytes([a, b, c, d]), datum)),
        [MAGIC, ..] | [] => Err(format!("it has {} bytes, too few for a magic byte and a schema's id", bytes.len())),
        [other, ..] => Err(format!("its magic byte is {other}, and that of Avro from a registry is {MAGIC}")),
    }
}

impl Schemas {
    fn subject(&self, field: Field<'_>) -> Subject {
        self.subjects.read().get(field.topic).map(|parts| parts[field.part as usize]).unwrap_or_default()
    }

    fn update(&self, field: Field<'_>, change: impl FnOnce(&mut Subject)) {
        change(&mut self.subjects.write().entry(field.topic.to_owned()).or_default()[field.part as usize]);
    }

    async fn register(&self, field: Field<'_>) -> Result<i32, RegistryError> {
        let id = self.registry.register(&subject_name(field), self.reader.canonical()).await?;
        self.update(field, |subject| subject.id = Some(id));
        Ok(id)
    }

    async fn prepare(&self, field: Field<'_>, is_written: bool) -> Result<(), RegistryError> {
        let known = self.subject(field);
        if is_written && known.id.is_none() {
            self.register(field).await?;
        }
        let registry = if known.is_loaded { &self.registry.with_patience(REFRESH_PATIENCE) } else { &self.registry };
        match registry.versions(&subject_name(field)).await {
            Ok(versions) => {
                self.versions.write().extend(versions.into_iter().filter_map(|(id, it)| Some((id, it.ok()?))))
            }
            Err(_) if known.is_loaded => {}
            Err(error) => return Err(error),
        }
        self.update(field, |subject| subject.is_loaded = true);
        Ok(())
    }

    fn own_id(&self, field: Field<'_>) -> Result<i32, Cause> {
        let cached = || self.registry.cached_id(&subject_name(field), self.reader.canonical());
        if let Some(id) = self.subject(field).id.or_else(cached) {
            return Ok(id);
        }
        let at_once = self.registry.is_in_memory().then(|| self.register(field).now_or_never()).flatten();
        Ok(at_once.ok_or_else(|| format!("its schema has not been registered as {}", subject_name(field)))??)
    }

    /// `None` if the registry must be asked.
    fn writer(&self, id: i32) -> Option<Result<Arc<Schema>, String>> {
        let at_once = || self.registry.is_in_memory().then(|| self.registry.schema(id).now_or_never()?.ok()).flatten();
        let pinned = self.versions.read().get(&id).cloned();
        pinned.map(Ok).or_else(|| self.registry.cached(id)).or_else(at_once)
    }

    fn take_refusal(&self, bytes: &Bytes) -> Option<String> {
        let mut refusals = self.refusals.lock();
        let place = refusals.iter().position(|(refused, _)| refused == bytes)?;
        refusals.remove(place).map(|(_, cause)| cause)
    }

    async fn fetch(self: Arc<Self>, id: i32, bytes: Bytes) -> Result<(), Error> {
        let failed = |error| Error::from(error).within(format_args!("cannot fetch the schema with the id {id}"));
        if let Err(cause) = self.registry.schema(id).await.map_err(failed)? {
            let mut refusals = self.refusals.lock();
            if refusals.len() == REFUSALS {
                refusals.pop_front();
            }
            refusals.push_back((bytes, cause));
        }
        Ok(())
    }
}

impl<T> Encoding for Avro<T> {
    fn prepare(&self, _: &Host, field: Field<'_>, is_written: bool) -> Option<Errand> {
        let (schemas, topic, part) = (Arc::clone(&self.schemas), field.topic.to_owned(), field.part);
        Some(Box::pin(async move {
            let field = Field { topic: &topic, part };
            let failed = |error| Error::from(error).within(format_args!("subject {}", subject_name(field)));
            schemas.prepare(field, is_written).await.map_err(failed)
        }))
    }

    fn show(&self, bytes: &[u8]) -> String {
        let as_json = |(id, datum)| {
            let writer = self.schemas.writer(id)?.ok()?;
            serde_json::to_string(&writer.read(&writer, datum).ok()?).ok()
        };
        unwrap(bytes).ok().and_then(as_json).unwrap_or_else(|| bytes.escape_ascii().to_string())
    }
}

impl<T: Serialize + DeserializeOwned> Format<T> for Avro<T> {
    fn write(&self, field: Field<'_>, value: &T, out: &mut Vec<u8>) -> Result<(), Cause> {
        out.push(MAGIC);
        out.extend_from_slice(&self.schemas.own_id(field)?.to_be_bytes());
        let named = ResolvedSchema::new_with_schemata(Vec::from_iter(self.has_references.then_some(&self.writer)))?;
        apache_avro::writer::datum::write_avro_datum_ref(&self.writer, named.get_names(), value, out)?;
        Ok(())
    }

    fn read(&self, _: Field<'_>, bytes: &Bytes) -> Result<T, Unread> {
        let invalid = |cause: String| Unread::Invalid(cause.into());
        let (id, datum) = unwrap(bytes).map_err(invalid)?;
        let Some(writer) = self.schemas.writer(id).or_else(|| self.schemas.take_refusal(bytes).map(Err)) else {
            let (schemas, bytes) = (Arc::clone(&self.schemas), bytes.clone());
            return Err(Unread::Needs(Box::new(move |_| Box::pin(schemas.fetch(id, bytes)))));
        };
        let writer = writer.map_err(invalid)?;
        let datum = self.schemas.reader.read(&writer, datum);
        let datum = datum.map_err(|cause| invalid(format!("as Avro of the schema with the id {id}: {cause}")))?;
        T::deserialize(datum).map_err(|cause| invalid(format!("it does not fit the application's type: {cause}")))
    }
}

impl From<RegistryError> for Error {
    fn from(error: RegistryError) -> Self {
        Self::new(if error.is_transient() { ErrorKind::Unavailable } else { ErrorKind::Cluster }, error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn datum_is_shown_as_json_and_anything_else_as_its_bytes() {
        let serde = avro::<Vec<Option<i64>>>(&Registry::in_memory(), r#"{"type":"array","items":["null","long"]}"#);
        let (serde, mut bytes) = (serde.unwrap(), Vec::new());
        serde.write(Field { topic: "t", part: Part::Value }, &vec![Some(5), None], &mut bytes).unwrap();
        assert_eq!(serde.0.show(&bytes), "[5,null]");
        assert_eq!(serde.0.show(b"\0oops"), "\\x00oops");
    }
}
