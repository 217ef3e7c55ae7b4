//! The records of `_schemas`, in Confluent's format. A key's `magic` is the format's version.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::policies::{Config, Mode};

/// What an id stands for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Definition {
    /// `None` is Avro. Another registry may have left other types in the topic, and they are served as they are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema_type: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<Reference>,
    pub schema: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Reference {
    pub name: String,
    pub subject: String,
    pub version: i32,
}

/// One version of one subject.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Version {
    pub subject: String,
    pub version: i32,
    pub id: i32,
    /// Empty in an older record, until it is applied.
    #[serde(default)]
    pub guid: String,
    #[serde(flatten)]
    pub definition: Arc<Definition>,
    #[serde(default)]
    pub deleted: bool,
    /// What another registry wrote, such as rules. It is kept and served.
    #[serde(flatten)]
    pub others: Map<String, Value>,
}

/// A subject of `None` is the whole registry, and a value of `None` a tombstone.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Record {
    Schema(Version),
    HardDelete {
        subject: String,
        version: i32,
    },
    DeleteSubject {
        subject: String,
        up_to: i32,
    },
    /// Forgets what is soft-deleted. Only Confluent's registry writes it.
    ClearSubject(Option<String>),
    Config(Option<String>, Option<Config>),
    Mode(Option<String>, Option<Mode>),
    /// Outlasts the schema that had the id, which compaction removes after a hard delete. It is the value of a `NOOP`,
    /// which Confluent's registry passes over.
    HighestId(i32),
}

#[derive(Serialize, Deserialize)]
struct Key {
    keytype: String,
    subject: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<i32>,
    magic: u8,
}

impl Definition {
    pub fn is_avro(&self) -> bool {
        self.schema_type.as_deref().is_none_or(|kind| kind == "AVRO")
    }

    /// Equal in every registry of Klamm's, for equal definitions.
    pub fn guid(&self) -> String {
        let hex = format!("{:032x}", xxhash_rust::xxh3::xxh3_128(to_json(self).as_bytes()));
        [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
    }
}

impl Record {
    /// Its key and its value.
    pub fn encode(&self) -> (String, Option<String>) {
        let key = |keytype: &str, subject: Option<&String>, version: Option<i32>| {
            let magic = version.is_some().into();
            to_json(&Key { keytype: keytype.to_owned(), subject: subject.cloned(), version, magic })
        };
        match self {
            Self::Schema(it) => (key("SCHEMA", Some(&it.subject), Some(it.version)), Some(to_json(it))),
            Self::HardDelete { subject, version } => (key("SCHEMA", Some(subject), Some(*version)), None),
            Self::DeleteSubject { subject, up_to } => {
                let value = json!({"subject": subject, "version": up_to});
                (key("DELETE_SUBJECT", Some(subject), None), Some(to_json(&value)))
            }
            Self::ClearSubject(subject) => {
                (key("CLEAR_SUBJECT", subject.as_ref(), None), Some(to_json(&json!({"subject": subject}))))
            }
            Self::Config(subject, config) => (key("CONFIG", subject.as_ref(), None), config.as_ref().map(to_json)),
            Self::Mode(subject, mode) => {
                (key("MODE", subject.as_ref(), None), mode.map(|mode| to_json(&json!({"mode": mode}))))
            }
            Self::HighestId(id) => (r#"{"keytype":"NOOP","magic":0}"#.to_owned(), Some(to_json(&json!({"maxId": id})))),
        }
    }

    /// `None` for a record that changes nothing here.
    pub fn decode(key: &[u8], value: Option<&[u8]>) -> Result<Option<Self>, String> {
        fn read<T: DeserializeOwned>(json: &[u8]) -> Result<T, String> {
            serde_json::from_slice(json).map_err(|error| error.to_string())
        }
        fn member<T: DeserializeOwned>(json: &[u8], name: &str) -> Result<T, String> {
            T::deserialize(&read::<Value>(json)?[name]).map_err(|error| format!("{name}: {error}"))
        }
        let Key { keytype, subject, version, magic } = read(key)?;
        if magic > 1 {
            return Err(format!("its format is {magic}, and this build reads 0 and 1"));
        }
        Ok(Some(match (keytype.as_str(), subject, version, value) {
            ("SCHEMA", _, _, Some(value)) => Self::Schema(read(value)?),
            ("SCHEMA", Some(subject), Some(version), None) => Self::HardDelete { subject, version },
            ("DELETE_SUBJECT", Some(subject), _, Some(value)) => {
                Self::DeleteSubject { subject, up_to: member(value, "version")? }
            }
            ("CLEAR_SUBJECT", subject, _, Some(_)) => Self::ClearSubject(subject),
            ("CONFIG", subject, _, _) => Self::Config(subject, value.map(read).transpose()?),
            ("MODE", subject, _, _) => Self::Mode(subject, value.map(|value| member(value, "mode")).transpose()?),
            ("NOOP", _, _, Some(value)) => Self::HighestId(member(value, "maxId")?),
            _ => return Ok(None),
        }))
    }
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("its keys are strings")
}
