//! A message's fields as the page shows them, within bounds.

use klamm_lab::internal::Direction;
use klamm_wire::messages::{ConsumerProtocolAssignment, ConsumerProtocolSubscription};
use klamm_wire::{ApiKey, TopicId, consumer_protocol, error_name};

use super::facts::{self, cut, plural};
use super::kept::{Contents, Kept};
use super::tree::{self, Tree};
use super::{Namer, batches, summary};
use crate::protocol::Field;
use crate::shot::is_secret;

/// Of one list, and of all the lists of a message together.
const MOST_ITEMS: usize = 100;
const MOST_ITEMS_IN_ALL: usize = 400;
const MOST_CHARACTERS: usize = 200;
const MOST_BYTES: usize = 32;

pub fn leaf(name: &str, value: impl ToString) -> Field {
    Field { name: name.to_owned(), value: Some(value.to_string()), fields: Vec::new() }
}

pub fn of(message: &Kept, request: Option<&Kept>, namer: &Namer) -> Vec<Field> {
    let mut fields = Vec::new();
    if let Ok((header, _)) = message.open() {
        let mut parts = vec![leaf("correlation_id", header.correlation_id)];
        if message.direction == Direction::Request {
            let client_id = header.client_id.as_ref().map(|id| id.as_str().as_bytes());
            parts.splice(..0, [leaf("api_key", header.key), leaf("api_version", header.version)]);
            parts.push(leaf("client_id", shown(client_id)));
        }
        fields.push(Field {
            fields: parts,
            ..leaf("header", format!("v{}, #{}", header.version, header.correlation_id))
        });
    }
    match summary::read(message, request) {
        Ok((body, _)) => {
            let mut writer = Writer { message, namer, items_left: MOST_ITEMS_IN_ALL };
            let tree = tree::of(&*body);
            let body = writer.field("body", &tree);
            match tree {
                Tree::Fields(kind, _) if kind.ends_with("Data") || message.direction == Direction::Request => {
                    fields.extend(body.fields);
                }
                _ => fields.push(body),
            }
        }
        Err(reason) => {
            fields.push(leaf("not decoded", reason));
            if let Contents::Whole(bytes) | Contents::Malformed(_, bytes) = &message.contents
                && message.api() != Some(ApiKey::SaslAuthenticate)
            {
                fields.push(leaf("first bytes", shown(Some(&bytes[..bytes.len().min(MOST_BYTES)]))));
            }
        }
    }
    fields
}

/// Text in quotes, and anything else in hexadecimal.
pub fn shown(bytes: Option<&[u8]>) -> String {
    let Some(bytes) = bytes else { return "null".to_owned() };
    let is_plain = |text: &&str| !text.contains(|character: char| character.is_control() && !character.is_whitespace());
    if let Some(text) = str::from_utf8(bytes).ok().filter(is_plain) {
        return format!("\"{}\"", cut(text, MOST_CHARACTERS).replace(char::is_control, " "));
    }
    let digits: Vec<String> = bytes.iter().take(MOST_BYTES).map(|byte| format!("{byte:02x}")).collect();
    let more = if bytes.len() > MOST_BYTES { format!(" … ({} bytes)", bytes.len()) } else { String::new() };
    format!("{}{more}", digits.join(" "))
}

struct Writer<'a> {
    message: &'a Kept,
    namer: &'a Namer,
    items_left: usize,
}

impl Writer<'_> {
    fn field(&mut self, name: &str, tree: &Tree) -> Field {
        match tree {
            Tree::Word(word) => leaf(name, meaning(name, word, tree)),
            Tree::Text(text) if is_secret(text) => leaf(name, "a login, not shown"),
            Tree::Text(text) => leaf(name, shown(Some(text.as_bytes()))),
            Tree::Uuid(id) => match (self.namer)(*id) {
                topic if *topic == id.to_string() => leaf(name, id),
                topic => leaf(name, format!("{id} ({topic})")),
            },
            Tree::Bytes(bytes) => self.bytes(name, bytes),
            Tree::List(items) => self.list(name, items),
            Tree::Fields(kind, fields) => {
                let has_id = matches!(tree.field("topic_id"), Some(Tree::Uuid(id)) if *id != TopicId::NONE);
                // A version has a topic's name or its id, and the other is left at its default.
                let is_absent = |(name, value): &&(String, Tree)| match (name.as_str(), value) {
                    ("_unknown_tagged_fields", Tree::List(tags)) => tags.is_empty(),
                    ("name" | "topic", Tree::Text(text)) => text.is_empty() && has_id,
                    (_, value) => *value == Tree::Uuid(TopicId::NONE),
                };
                let present = fields.iter().filter(|field| !is_absent(field));
                let fields = present
                    .map(|(name, value)| self.field(if name.is_empty() { "value" } else { name }, value))
                    .collect();
                // Klamm's own messages have variants, whose names matter.
                let value = (self.message.api().is_none() && !kind.is_empty()).then(|| kind.clone());
                Field { name: name.to_owned(), value, fields }
            }
        }
    }

    fn list(&mut self, name: &str, items: &[Tree]) -> Field {
        let words: Option<Vec<&str>> =
            items.iter().map(|item| if let Tree::Word(word) = item { Some(word.as_str()) } else { None }).collect();
        if let Some(words) = words {
            return leaf(name, format!("[{}]", cut(&words.join(", "), MOST_CHARACTERS)));
        }
        let mut fields = Vec::new();
        for (place, item) in items.iter().take(MOST_ITEMS).enumerate() {
            if self.items_left == 0 {
                break;
            }
            self.items_left -= 1;
            let title =
                facts::topic_of(item, self.namer).or_else(|| Some(format!("partition {}", facts::index_of(item)?)));
            fields.push(self.field(&title.unwrap_or_else(|| format!("[{place}]")), item));
        }
        if fields.len() < items.len() {
            fields.push(leaf("not shown", format!("{} more", items.len() - fields.len())));
        }
        Field { fields, ..leaf(name, plural(items.len() as u64, "item", "items")) }
    }

    fn bytes(&mut self, name: &str, bytes: &[u8]) -> Field {
        let (api, copy) = (self.message.api(), || bytes.to_vec().into());
        // To a broker these are opaque. Members that are not consumers have other formats, which stay bytes.
        let inner = match name {
            "records" => {
                let is_excerpt = matches!(self.message.contents, Contents::Slimmed(_));
                return batches::field(bytes, is_excerpt, api == Some(ApiKey::Fetch));
            }
            "metadata" | "member_metadata" => {
                consumer_protocol::decode::<ConsumerProtocolSubscription>(copy()).map(|it| tree::of(&it)).ok()
            }
            "assignment" | "member_assignment" => {
                consumer_protocol::decode::<ConsumerProtocolAssignment>(copy()).map(|it| tree::of(&it)).ok()
            }
            "auth_bytes" | "salted_password" | "hmac" => {
                return leaf(name, format!("{} bytes, not shown", bytes.len()));
            }
            _ => None,
        };
        inner.map_or_else(|| leaf(name, shown(Some(bytes))), |tree| self.field(name, &tree))
    }
}

/// Spells out the numbers that are codes.
fn meaning(name: &str, word: &str, tree: &Tree) -> String {
    let meaning = match (name, word) {
        (_, "None") => return "null".to_owned(),
        ("acks", "-1") => Some("all".to_owned()),
        ("isolation_level", "0") => Some("read_uncommitted".to_owned()),
        ("isolation_level", "1") => Some("read_committed".to_owned()),
        ("key_type", "0") => Some("group".to_owned()),
        ("key_type", "1") => Some("transaction".to_owned()),
        ("api_key", _) => word.parse().ok().and_then(ApiKey::from_code).map(|api| api.name().to_owned()),
        _ => facts::error_in(name, tree).map(error_name),
    };
    meaning.map_or_else(|| word.to_owned(), |meaning| format!("{word} ({meaning})"))
}
