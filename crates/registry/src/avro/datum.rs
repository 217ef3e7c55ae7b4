//! A value that has been read, on its way into a Rust type or into JSON.

use std::borrow::Cow;

use serde::de::value::{Error, MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{Deserializer, IntoDeserializer, Visitor};
use serde::{Serialize, Serializer};

/// It borrows from the bytes and from the reader's schema. Rust types are filled as `apache-avro` writes them.
#[derive(Debug)]
pub enum Datum<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f32),
    Double(f64),
    Bytes(Cow<'a, [u8]>),
    /// A string, or an enum's symbol.
    Text(&'a str),
    Array(Vec<Self>),
    /// A record, or a map.
    Entries(Vec<(&'a str, Self)>),
    /// A value of a union, and which branch of the reader's it is.
    Branch(u32, Box<Self>),
}

impl Datum<'_> {
    fn bare(self) -> Self {
        match self {
            Self::Branch(_, datum) => *datum,
            other => other,
        }
    }
}

impl Serialize for Datum<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => out.serialize_unit(),
            Self::Boolean(value) => out.serialize_bool(*value),
            Self::Integer(value) => out.serialize_i64(*value),
            Self::Float(value) => out.serialize_f32(*value),
            Self::Double(value) => out.serialize_f64(*value),
            Self::Bytes(bytes) => out.serialize_str(&String::from_iter(bytes.iter().copied().map(char::from))),
            Self::Text(text) => out.serialize_str(text),
            Self::Array(items) => out.collect_seq(items),
            Self::Entries(entries) => out.collect_map(entries.iter().map(|(key, value)| (key, value))),
            Self::Branch(_, datum) => datum.serialize(out),
        }
    }
}

impl IntoDeserializer<'_> for Datum<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// Avro has no such numbers, so they are a `fixed` of their little-endian bytes.
macro_rules! wide_numbers {
    ($($method:ident $visit:ident $number:ty;)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let datum = self.bare();
            match &datum {
                Self::Bytes(bytes) if let Ok(bytes) = bytes[..].try_into() => {
                    visitor.$visit(<$number>::from_le_bytes(bytes))
                }
                _ => datum.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Datum<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self {
            Self::Null => visitor.visit_unit(),
            Self::Boolean(value) => visitor.visit_bool(value),
            Self::Integer(value) => visitor.visit_i64(value),
            Self::Float(value) => visitor.visit_f32(value),
            Self::Double(value) => visitor.visit_f64(value),
            Self::Bytes(bytes) => visitor.visit_bytes(&bytes),
            Self::Text(text) => visitor.visit_str(text),
            Self::Array(items) => SeqDeserializer::new(items.into_iter()).deserialize_any(visitor),
            Self::Entries(entries) => MapDeserializer::new(entries.into_iter()).deserialize_any(visitor),
            Self::Branch(_, datum) => datum.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.bare() {
            Self::Null => visitor.visit_none(),
            datum => visitor.visit_some(datum),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self {
            Self::Text(symbol) => visitor.visit_enum(symbol.into_deserializer()),
            Self::Branch(index, datum) => {
                let variant = MapDeserializer::new(std::iter::once((index, *datum)));
                MapAccessDeserializer::new(variant).deserialize_enum(name, variants, visitor)
            }
            other => other.deserialize_any(visitor),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Error> {
        match self.bare() {
            Self::Entries(mut fields) if fields.len() == 1 => visitor.visit_newtype_struct(fields.remove(0).1),
            datum => visitor.visit_newtype_struct(datum),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.bare() {
            Self::Bytes(bytes) => SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor),
            datum => datum.deserialize_any(visitor),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Error> {
        match self.bare() {
            Self::Entries(fields) if fields.len() == length => {
                Self::Array(fields.into_iter().map(|(_, datum)| datum).collect()).deserialize_any(visitor)
            }
            datum if length == 1 => Self::Array(vec![datum]).deserialize_any(visitor),
            datum => datum.deserialize_seq(visitor),
        }
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.bare() {
            Self::Entries(fields) if fields.is_empty() => visitor.visit_unit(),
            datum => datum.deserialize_any(visitor),
        }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_unit(visitor)
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    wide_numbers! {
        deserialize_u64 visit_u64 u64;
        deserialize_u128 visit_u128 u128;
        deserialize_i128 visit_i128 i128;
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 f32 f64 char str string bytes byte_buf map struct identifier ignored_any
    }
}
