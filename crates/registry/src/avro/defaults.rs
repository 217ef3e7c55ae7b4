//! The values that fields' defaults stand for.

use std::borrow::Cow;

use serde_json::Value;

use super::{Allowance, Datum, Field, Node, Primitive, Schema, Type};

impl Schema {
    /// Fails on the first default that is not of its field's type.
    pub(crate) fn check_defaults(&self) -> Result<(), String> {
        let mut allowance = Allowance { steps: 1_000_000 };
        for node in &self.nodes {
            let Node::Record(name, record) = node else { continue };
            for field in record.fields.iter().filter(|field| field.default.is_some()) {
                let checked = self.root().default_of(field, &mut allowance, 0);
                checked.map_err(|cause| format!("in {}, {cause}", name.full))?;
            }
        }
        Ok(())
    }
}

impl<'a> Type<'a> {
    /// `field` is one of this type's schema.
    pub(super) fn default_of(
        self,
        field: &'a Field,
        allowance: &mut Allowance,
        depth: usize,
    ) -> Result<Datum<'a>, String> {
        let json = field.default.as_ref().ok_or_else(|| format!("field {} has no default", field.name))?;
        let datum = self.at(field.node).value_of(json, allowance, depth)?;
        datum.ok_or_else(|| format!("the default of field {} is not of its type", field.name))
    }

    /// `None` if the JSON is not of this type.
    fn value_of(self, json: &'a Value, allowance: &mut Allowance, depth: usize) -> Result<Option<Datum<'a>>, String> {
        allowance.spend(1 + json.as_str().map_or(0, |text| text.len() / 32), depth)?;
        let mut inner = |place, json| self.at(place).value_of(json, allowance, depth + 1);
        Ok(match (self.node(), json) {
            (Node::Primitive(primitive), _) => primitive_of(*primitive, json),
            (Node::Fixed(_, size), Value::String(text)) => {
                latin1(text).filter(|bytes| bytes.len() == *size).map(|bytes| Datum::Bytes(Cow::Owned(bytes)))
            }
            (Node::Enum(_, symbols), Value::String(text)) if symbols.places.contains_key(text) => {
                Some(Datum::Text(text))
            }
            (Node::Array(item), Value::Array(items)) => {
                let items = items.iter().map(|json| inner(*item, json));
                items.collect::<Result<Option<_>, _>>()?.map(Datum::Array)
            }
            (Node::Map(value), Value::Object(entries)) => {
                let entry = |(key, json): (&'a String, _)| Ok(inner(*value, json)?.map(|datum| (key.as_str(), datum)));
                entries.iter().map(entry).collect::<Result<Option<_>, String>>()?.map(Datum::Entries)
            }
            (Node::Record(_, record), Value::Object(given)) => {
                let field = |field: &'a Field| {
                    let Some(json) = given.get(&field.name).or(field.default.as_ref()) else { return Ok(None) };
                    Ok(inner(field.node, json)?.map(|datum| (field.name.as_str(), datum)))
                };
                record.fields.iter().map(field).collect::<Result<Option<_>, String>>()?.map(Datum::Entries)
            }
            (Node::Union(branches), _) => {
                let branch = |(index, place): (u32, &usize)| {
                    inner(*place, json).map(|datum| datum.map(|it| Datum::Branch(index, Box::new(it)))).transpose()
                };
                (0..).zip(branches).find_map(branch).transpose()?
            }
            _ => None,
        })
    }
}

fn primitive_of(primitive: Primitive, json: &Value) -> Option<Datum<'_>> {
    let real = || json.as_f64().or_else(|| json.as_str()?.parse().ok().filter(|it: &f64| !it.is_finite()));
    match primitive {
        Primitive::Null => json.as_null().map(|()| Datum::Null),
        Primitive::Boolean => json.as_bool().map(Datum::Boolean),
        Primitive::Int => json.as_i64().filter(|number| i32::try_from(*number).is_ok()).map(Datum::Integer),
        Primitive::Long => json.as_i64().map(Datum::Integer),
        Primitive::Float => real().map(|number| Datum::Float(number as f32)),
        Primitive::Double => real().map(Datum::Double),
        Primitive::Bytes => latin1(json.as_str()?).map(|bytes| Datum::Bytes(Cow::Owned(bytes))),
        Primitive::String => json.as_str().map(Datum::Text),
    }
}

/// Avro's JSON spells each byte as one character.
fn latin1(text: &str) -> Option<Vec<u8>> {
    text.chars().map(|c| u8::try_from(c).ok()).collect()
}
