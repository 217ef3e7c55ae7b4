//! How a user knows a record: by an id of their own, and by the start of its key and value.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::str::FromStr;

use klamm_wire::batch::Record;
use serde_json::Value;

use crate::history::digest;

/// The bytes that are kept to be shown. An id is compared in full, however long it is.
const ID_BYTES: usize = 256;
const KEY_BYTES: usize = 64;
const VALUE_BYTES: usize = 128;

/// Where an application keeps the id of each record. Records of one topic with equal ids are one record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RecordId {
    /// The last header of this name.
    Header(String),
    Key,
    Value,
    /// A path into a JSON value.
    Field(Vec<String>),
}

impl RecordId {
    fn of<'a>(&self, record: &Record<'a>) -> Option<Cow<'a, [u8]>> {
        let bytes = match self {
            Self::Header(name) => record.headers.iter().filter(|header| header.key == name.as_bytes()).last()?.value,
            Self::Key => record.key,
            Self::Value => record.value,
            Self::Field(path) => return field(record.value?, path).map(|text| text.into_bytes().into()),
        };
        bytes.map(Cow::Borrowed)
    }
}

fn field(value: &[u8], path: &[String]) -> Option<String> {
    // A schema registry's serializer puts a zero and the id of a schema first.
    let json = if let [0, _, _, _, _, json @ ..] = value { json } else { value };
    let root: Value = serde_json::from_slice(json).ok()?;
    let found = path.iter().try_fold(&root, |value, step| match value {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        other => other.get(step),
    });
    match found? {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

impl FromStr for RecordId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':') {
            None if text == "key" => Ok(Self::Key),
            None if text == "value" => Ok(Self::Value),
            Some(("header", name)) if !name.is_empty() => Ok(Self::Header(name.to_owned())),
            Some(("field", path)) if !path.split('.').any(str::is_empty) => {
                Ok(Self::Field(path.split('.').map(str::to_owned).collect()))
            }
            _ => Err(format!(
                "{text:?} does not say where a record's id is; write `key`, `value`, `header:NAME`, or \
                 `field:order.id` for a field of a JSON value"
            )),
        }
    }
}

impl fmt::Display for RecordId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Header(name) => write!(f, "header:{name}"),
            Self::Key => f.write_str("key"),
            Self::Value => f.write_str("value"),
            Self::Field(path) => write!(f, "field:{}", path.join(".")),
        }
    }
}

/// What the ledger keeps of a record's bytes, since a lost record can be read from no log.
#[derive(Clone, Debug, Default)]
pub(super) struct Label {
    /// The hash of its id.
    pub id: Option<u64>,
    /// The starts of its id, key and value, packed.
    parts: Box<[u8]>,
}

impl Label {
    pub fn of(record: &Record<'_>, place: Option<&RecordId>) -> Self {
        Self::new(place.and_then(|place| place.of(record)).as_deref(), record.key, record.value)
    }

    pub fn new(id: Option<&[u8]>, key: Option<&[u8]>, value: Option<&[u8]>) -> Self {
        // One byte more than is shown tells that there was more.
        let parts = [(id, ID_BYTES), (key, KEY_BYTES), (value, VALUE_BYTES)]
            .map(|(bytes, most)| bytes.map(|bytes| &bytes[..bytes.len().min(most + 1)]));
        let mut packed = [0; ID_BYTES + KEY_BYTES + VALUE_BYTES + 16];
        let packed = postcard::to_slice(&parts, &mut packed).expect("each part takes at most 4 bytes more");
        Self { id: id.map(hash_of_id), parts: (&*packed).into() }
    }

    /// The id, the key and the value, fit to be shown.
    pub fn previews(&self) -> [Option<String>; 3] {
        let [id, key, value]: [Option<&[u8]>; 3] = postcard::from_bytes(&self.parts).unwrap_or_default();
        [(id, ID_BYTES), (key, KEY_BYTES), (value, VALUE_BYTES)].map(|(bytes, most)| Some(preview(bytes?, most)))
    }

    pub fn heap_bytes(&self) -> usize {
        self.parts.len()
    }
}

pub(super) fn hash_of_id(id: &[u8]) -> u64 {
    digest([Some(id)])
}

/// A name that a client has chosen, fit to be shown.
pub(super) fn shown(name: &str) -> String {
    preview(name.as_bytes(), ID_BYTES)
}

/// Printable text stays as it is. Backslashes, other characters and bytes that are not UTF-8 are escaped.
fn preview(bytes: &[u8], most: usize) -> String {
    let mut text = String::new();
    for chunk in bytes[..bytes.len().min(most)].utf8_chunks() {
        for letter in chunk.valid().chars() {
            match letter {
                '"' | '\'' => text.push(letter),
                _ => text.extend(letter.escape_debug()),
            }
        }
        chunk.invalid().iter().for_each(|byte| write!(text, "\\x{byte:02x}").expect("a string takes any text"));
    }
    if bytes.len() > most {
        text.push('…');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_reads_back_and_a_wrong_one_is_told_the_forms() {
        for text in ["key", "value", "header:trace:id", "field:order.lines.0"] {
            assert_eq!(text.parse::<RecordId>().unwrap().to_string(), text);
        }
        for text in ["", "id", "header:", "field:", "field:a..b", "key:a"] {
            assert!(text.parse::<RecordId>().unwrap_err().contains("header:NAME"), "{text}");
        }
    }

    #[test]
    fn a_field_is_found_in_json_and_nowhere_else() {
        let found = |value: &[u8]| field(value, &["a".into(), "0".into()]);
        assert_eq!(found(br#"{"a": {"0": "x"}}"#).unwrap(), "x");
        assert_eq!(found(b"\0\0\0\0\x07{\"a\": [17]}").unwrap(), "17");
        assert_eq!(
            [found(br#"{"a": [null]}"#), found(b"{}"), found(b"\xff"), found(&[b'['; 9999])],
            [const { None }; 4]
        );
    }

    #[test]
    fn a_preview_is_bounded_and_harmless_in_a_terminal() {
        let long = [b'v'; 1000];
        let [id, key, value] = Label::new(Some(&long), Some(&long), Some(&long)).previews().map(Option::unwrap);
        assert_eq!([id, key, value], [256, 64, 128].map(|kept| "v".repeat(kept) + "…"));
        let key = ["\"é\"\x1b[2J\n\u{202e}\\".as_bytes(), b"\xff"].concat();
        let shown = r#""é"\u{1b}[2J\n\u{202e}\\\xff"#.to_owned();
        assert_eq!(Label::new(None, Some(&key), Some(b"")).previews(), [None, Some(shown), Some(String::new())]);
    }
}
