//! Turns a step into a whole request of one version, still in symbols.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::codec::{Codec, characters};
use super::data::{Fields, Step};
use super::schema::{Field, Kind, Schemas, present};

/// By actor and name.
pub type Variables = BTreeMap<(String, String), Value>;

pub struct Filler<'a> {
    pub schemas: &'a Schemas,
    pub version: i16,
    pub variables: &'a Variables,
    pub actor: &'a str,
    /// The round's. Names inside bytes need it before they are encoded.
    pub prefix: &'a str,
}

impl Filler<'_> {
    pub fn request(&self, step: &Step, usual: &Value) -> Result<Value> {
        let fields = &self.schemas.request(&step.api)?.fields;
        for name in step.changes.keys() {
            ensure!(has_field(fields, name), "{} has no field {name}", step.api);
        }
        self.fill_struct(fields, usual, usual, &step.changes)
    }

    /// A field takes its value from `changes`, which apply to the outermost field of their name; else from `given`;
    /// else from `usual`; else it has its default.
    fn fill_struct(&self, fields: &[Field], given: &Value, usual: &Value, changes: &Fields) -> Result<Value> {
        for name in given.as_object().into_iter().flat_map(Fields::keys) {
            ensure!(fields.iter().any(|field| field.name == *name), "{given} has a field {name} that Kafka lacks");
        }
        let written = |name: &str| changes.get(name).or(given.get(name)).or(usual.get(name));
        let mut inner_changes = changes.clone();
        inner_changes.retain(|name, _| !fields.iter().any(|field| field.name == *name));
        let mut filled = Fields::new();
        for field in present(fields, self.version) {
            let value = match written(&field.name).and_then(|value| self.evaluate(value)) {
                Some(value) => value,
                None if field.name == "TopicId" => {
                    // Where an id has replaced the name, it is the id of that name.
                    let replaced =
                        fields.iter().find(|name| name.entity == "topicName" && !name.versions.contains(&self.version));
                    json!(
                        replaced
                            .and_then(|name| written(&name.name)?.as_str())
                            .map_or(String::new(), |name| format!("id:{name}"))
                    )
                }
                None => field.unset(),
            };
            filled.insert(field.name.clone(), self.fill_field(field, value, &usual[&field.name], &inner_changes)?);
        }
        Ok(filled.into())
    }

    fn fill_field(&self, field: &Field, value: Value, usual: &Value, changes: &Fields) -> Result<Value> {
        match value {
            Value::Null if field.nullable.contains(&self.version) => Ok(Value::Null),
            Value::Null => Ok(if field.is_list { json!([]) } else { field.kind.zero() }),
            Value::Array(items) if field.is_list => items
                .iter()
                .map(|item| self.fill_item(field, self.evaluate(item).unwrap_or(field.kind.zero()), &usual[0], changes))
                .collect(),
            // Short for a list of names and values.
            Value::Object(pairs) if field.is_list => pairs
                .iter()
                .map(|(name, value)| self.fill_item(field, json!({ "Name": name, "Value": value }), &usual[0], changes))
                .collect(),
            _ => self.fill_item(field, value, usual, changes),
        }
    }

    fn fill_item(&self, field: &Field, value: Value, usual: &Value, changes: &Fields) -> Result<Value> {
        match (field.kind, &value) {
            (Kind::Struct | Kind::Records, _) => self.fill_struct(&field.fields, &value, usual, changes),
            (Kind::Text, Value::Number(_) | Value::Bool(_)) => Ok(json!(value.to_string())),
            (Kind::Bytes, Value::Object(messages)) => self.embed(messages),
            _ => Ok(value),
        }
    }

    /// The bytes of a message of the consumer protocol, which lead with their version.
    fn embed(&self, messages: &Fields) -> Result<Value> {
        let mut bytes = Vec::new();
        for (name, value) in messages {
            let message = self.schemas.message(name)?;
            let (version, value) = (*message.versions.end(), value.to_string().replace('^', self.prefix));
            bytes.extend(version.to_be_bytes());
            Codec::new(message, version).write_struct(&message.fields, &serde_json::from_str(&value)?, &mut bytes)?;
        }
        Ok(json!(characters(&bytes)))
    }

    /// Reads `$name`, `$actor.name`, and either with a number added, as in `$epoch+-1`. `None` if it was never set.
    fn evaluate(&self, value: &Value) -> Option<Value> {
        let Some(variable) = value.as_str().and_then(|text| text.strip_prefix('$')) else { return Some(value.clone()) };
        let (variable, addend) = variable.split_once('+').unwrap_or((variable, "0"));
        let (actor, name) = variable.split_once('.').unwrap_or((self.actor, variable));
        let value = self.variables.get(&(actor.to_owned(), name.to_owned()))?;
        Some(
            value
                .as_i64()
                .zip(addend.parse::<i64>().ok())
                .map_or_else(|| value.clone(), |(number, addend)| json!(number + addend)),
        )
    }
}

fn has_field(fields: &[Field], name: &str) -> bool {
    fields.iter().any(|field| field.name == name || has_field(&field.fields, name))
}
