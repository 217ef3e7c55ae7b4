//! Messages as JSON values, to and from the wire. Bytes are strings of one character for each byte, and a uuid is its
//! hexadecimal digits, or empty when it is zero.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};

use super::batches;
use super::schema::{Field, Kind, Message, present};

/// Kafka's strings are at most this long, whatever their length could say.
const MAX_STRING_BYTES: usize = i16::MAX as usize;

#[derive(Clone, Copy)]
pub struct Codec {
    version: i16,
    flexible: bool,
}

impl Codec {
    pub fn new(message: &Message, version: i16) -> Self {
        Self { version, flexible: message.flexible.contains(&version) }
    }

    pub fn is_flexible(self) -> bool {
        self.flexible
    }

    pub fn write_struct(self, fields: &[Field], value: &Value, out: &mut Vec<u8>) -> Result<()> {
        let mut tagged = Vec::new();
        for field in present(fields, self.version) {
            let value = value.get(&field.name).cloned().unwrap_or_else(|| field.unset());
            let mut bytes = Vec::new();
            self.write_field(field, &value, &mut bytes).with_context(|| field.name.clone())?;
            match field.tag {
                None => out.extend(bytes),
                Some(_) if value == self.absent(field) => {}
                Some(tag) => tagged.push((tag, bytes)),
            }
        }
        if self.flexible {
            tagged.sort();
            write_varint(tagged.len() as u64, out);
            for (tag, bytes) in tagged {
                write_varint(tag, out);
                write_varint(bytes.len() as u64, out);
                out.extend(bytes);
            }
        }
        Ok(())
    }

    fn write_field(self, field: &Field, value: &Value, out: &mut Vec<u8>) -> Result<()> {
        if field.is_list {
            self.write_length(value.as_array().map(Vec::len), 4, out);
            return value.as_array().into_iter().flatten().try_for_each(|item| self.write_item(field, item, out));
        }
        if field.kind == Kind::Struct && field.nullable.contains(&self.version) {
            out.push(if value.is_null() { 0xff } else { 1 });
            if value.is_null() {
                return Ok(());
            }
        }
        self.write_item(field, value, out)
    }

    fn write_item(self, field: &Field, value: &Value, out: &mut Vec<u8>) -> Result<()> {
        let (content, length_bytes) = match (field.kind, value) {
            (Kind::Struct, _) => return self.write_struct(&field.fields, value, out),
            (Kind::Text, Value::Null) => (None, 2),
            (Kind::Bytes | Kind::Records, Value::Null) => (None, 4),
            (Kind::Text, Value::String(text)) if text.len() <= MAX_STRING_BYTES => (Some(text.clone().into_bytes()), 2),
            (Kind::Bytes, Value::String(text)) => (Some(text.chars().map(|letter| letter as u8).collect()), 4),
            (Kind::Records, _) => (Some(batches::build(value)?), 4),
            _ => {
                out.extend(fixed_width(field.kind, value).with_context(|| format!("it cannot hold {value}"))?);
                return Ok(());
            }
        };
        self.write_length(content.as_ref().map(Vec::len), length_bytes, out);
        out.extend(content.unwrap_or_default());
        Ok(())
    }

    fn write_length(self, length: Option<usize>, bytes: usize, out: &mut Vec<u8>) {
        let length = length.map_or(-1, |length| length as i64);
        if self.flexible {
            write_varint((length + 1) as u64, out);
        } else {
            out.extend(&length.to_be_bytes()[8 - bytes..]);
        }
    }

    /// What a tagged field holds when it is not sent.
    fn absent(self, field: &Field) -> Value {
        match field.unset() {
            Value::Object(_) => {
                present(&field.fields, self.version).map(|inner| (inner.name.clone(), self.absent(inner))).collect()
            }
            other => other,
        }
    }

    pub fn read_struct(self, fields: &[Field], input: &mut &[u8]) -> Result<Value> {
        let mut values = Map::new();
        for field in present(fields, self.version) {
            let value = if field.tag.is_some() { self.absent(field) } else { self.read_field(field, input)? };
            values.insert(field.name.clone(), value);
        }
        for _ in 0..if self.flexible { read_varint(input)? } else { 0 } {
            let (tag, size) = (read_varint(input)?, read_varint(input)?);
            let mut content = take(input, size as usize)?;
            let Some(field) = present(fields, self.version).find(|field| field.tag == Some(tag)) else {
                bail!("an unknown tag {tag}");
            };
            values.insert(field.name.clone(), self.read_field(field, &mut content)?);
        }
        Ok(values.into())
    }

    fn read_field(self, field: &Field, input: &mut &[u8]) -> Result<Value> {
        let nullable = field.nullable.contains(&self.version);
        let value = if field.is_list {
            match self.read_length(4, input)? {
                Some(count) => (0..count).map(|_| self.read_item(field, input)).collect::<Result<_>>()?,
                None => Value::Null,
            }
        } else if field.kind == Kind::Struct && nullable && read_integer(1, true, input)? < 0 {
            Value::Null
        } else {
            self.read_item(field, input)?
        };
        ensure!(nullable || !value.is_null(), "{} is null", field.name);
        Ok(value)
    }

    fn read_item(self, field: &Field, input: &mut &[u8]) -> Result<Value> {
        Ok(match field.kind {
            Kind::Struct => self.read_struct(&field.fields, input)?,
            Kind::Bool => json!(read_integer(1, false, input)? != 0),
            Kind::Integer { bytes, signed } => json!(read_integer(bytes, signed, input)?),
            Kind::Float => json!(f64::from_bits(read_integer(8, true, input)? as u64)),
            Kind::Uuid => match u128::from_be_bytes(take(input, 16)?.try_into()?) {
                0 => json!(""),
                id => json!(format!("{id:032x}")),
            },
            Kind::Text | Kind::Bytes | Kind::Records => {
                let length = self.read_length(if field.kind == Kind::Text { 2 } else { 4 }, input)?;
                match (length.map(|length| take(input, length)).transpose()?, field.kind) {
                    (None, _) => Value::Null,
                    (Some(content), Kind::Text) => json!(str::from_utf8(content)?),
                    (Some(content), Kind::Bytes) => json!(characters(content)),
                    (Some(content), _) => batches::show(content)?,
                }
            }
        })
    }

    fn read_length(self, bytes: usize, input: &mut &[u8]) -> Result<Option<usize>> {
        let length = if self.flexible { read_varint(input)? as i64 - 1 } else { read_integer(bytes, true, input)? };
        Ok(length.try_into().ok())
    }
}

pub fn characters(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

fn fixed_width(kind: Kind, value: &Value) -> Option<Vec<u8>> {
    Some(match kind {
        Kind::Bool => vec![value.as_bool()?.into()],
        Kind::Integer { bytes, .. } => value.as_i64()?.to_be_bytes()[8 - bytes..].to_vec(),
        Kind::Float => value.as_f64()?.to_be_bytes().to_vec(),
        Kind::Uuid => u128::from_str_radix(&format!("0{}", value.as_str()?), 16).ok()?.to_be_bytes().to_vec(),
        Kind::Text | Kind::Bytes | Kind::Records | Kind::Struct => return None,
    })
}

fn take<'a>(input: &mut &'a [u8], bytes: usize) -> Result<&'a [u8]> {
    input.split_off(..bytes).context("it ends early")
}

pub fn read_integer(bytes: usize, signed: bool, input: &mut &[u8]) -> Result<i64> {
    let digits = take(input, bytes)?;
    let sign = if signed && digits[0] >= 0x80 { -1 } else { 0 };
    Ok(digits.iter().fold(sign, |number, digit| number << 8 | i64::from(*digit)))
}

fn write_varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn read_varint(input: &mut &[u8]) -> Result<u64> {
    let mut number = 0;
    for shift in (0..35).step_by(7) {
        let digit = take(input, 1)?[0];
        number |= u64::from(digit & 0x7f) << shift;
        if digit < 0x80 {
            return Ok(number);
        }
    }
    bail!("a varint is too long")
}
