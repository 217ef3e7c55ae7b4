//! Any message as a tree, read from what `Debug` writes for it. That is the one description which every message has.

use std::fmt::{self, Debug, Write};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use klamm_wire::TopicId;

/// A longer description is cut off, and its tree ends there.
const MOST_TEXT_BYTES: usize = 4 << 20;

#[derive(Clone, Debug, PartialEq)]
pub enum Tree {
    /// A number, a truth value, `None`, or a variant without fields.
    Word(String),
    Text(String),
    Bytes(Vec<u8>),
    Uuid(TopicId),
    List(Vec<Tree>),
    /// A struct or a variant with the name of its type, or a map with none. The fields of a tuple have no names.
    Fields(String, Vec<(String, Tree)>),
}

pub fn of(message: &dyn Debug) -> Tree {
    parse(&describe(message))
}

pub fn describe(message: &dyn Debug) -> String {
    let mut text = Bounded(String::new());
    let _ = write!(text, "{message:?}");
    text.0
}

pub fn parse(description: &str) -> Tree {
    Parser(description).value()
}

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MOST_TEXT_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

impl Tree {
    pub fn field(&self, name: &str) -> Option<&Self> {
        let Self::Fields(_, fields) = self else { return None };
        fields.iter().find(|(field, _)| field == name).map(|(_, value)| value)
    }

    /// `None` if it is empty, as in a version that lacks it.
    pub fn text(&self, name: &str) -> Option<&str> {
        match self.field(name)? {
            Self::Text(text) if !text.is_empty() => Some(text),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<i64> {
        let Self::Word(word) = self else { return None };
        word.parse().ok()
    }
}

/// What is left to read. Its depth is that of the message's types, since users' text is always quoted.
struct Parser<'a>(&'a str);

impl Parser<'_> {
    fn skip(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    fn value(&mut self) -> Tree {
        if self.skip("b\"") {
            return Tree::Bytes(self.quoted());
        }
        if self.skip("\"") {
            return Tree::Text(String::from_utf8_lossy(&self.quoted()).into_owned());
        }
        let name;
        (name, self.0) =
            self.0.split_at(self.0.find([' ', ',', ':', '(', ')', '[', ']', '{', '}']).unwrap_or(self.0.len()));
        if self.skip("[") {
            Tree::List(self.items("]").into_iter().map(|(_, item)| item).collect())
        } else if self.skip("(") {
            unwrapped(name, self.items(")"))
        } else if self.skip(" { ") {
            unwrapped(name, self.items(" }"))
        } else if self.skip("{") {
            Tree::Fields(String::new(), self.items("}"))
        } else {
            Tree::Word(name.to_owned())
        }
    }

    fn items(&mut self, end: &str) -> Vec<(String, Tree)> {
        let mut items = Vec::new();
        while !self.skip(end) {
            let first = self.value();
            items.push(match (self.skip(": "), first) {
                (true, Tree::Word(name) | Tree::Text(name)) => {
                    let value = self.value();
                    let id = if name == "topic" { topic_id(&value) } else { None };
                    (name, id.map_or(value, Tree::Uuid))
                }
                (true, _) => (String::new(), self.value()),
                (false, value) => (String::new(), value),
            });
            if !self.skip(", ") && !self.0.starts_with(end) {
                break;
            }
        }
        items
    }

    /// Reads up to the closing quote.
    fn quoted(&mut self) -> Vec<u8> {
        let (mut bytes, mut rest) = (Vec::new(), self.0.chars());
        while let Some(character) = rest.next().filter(|character| *character != '"') {
            let character = match (character == '\\').then(|| rest.next()).flatten() {
                None => character,
                Some('x') => {
                    bytes.extend(u8::from_str_radix(&rest.by_ref().take(2).collect::<String>(), 16));
                    continue;
                }
                Some('u') => {
                    let digits: String = rest.by_ref().skip(1).take_while(|digit| *digit != '}').collect();
                    u32::from_str_radix(&digits, 16)
                        .ok()
                        .and_then(char::from_u32)
                        .unwrap_or(char::REPLACEMENT_CHARACTER)
                }
                Some('n') => '\n',
                Some('r') => '\r',
                Some('t') => '\t',
                Some('0') => '\0',
                Some(itself) => itself,
            };
            bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        }
        self.0 = rest.as_str();
        bytes
    }
}

/// Klamm's own messages write a topic's id as Kafka's tools do.
fn topic_id(value: &Tree) -> Option<TopicId> {
    let Tree::Word(word) = value else { return None };
    Some(TopicId(u128::from_be_bytes(BASE64_URL_SAFE_NO_PAD.decode(word).ok()?.try_into().ok()?)))
}

/// Takes away the types that only wrap a value.
fn unwrapped(name: &str, mut items: Vec<(String, Tree)>) -> Tree {
    let is_wrapper = ["Some", "Ok", "Offset", "Incarnation", "TopicName"].contains(&name)
        || ["Id", "Epoch"].iter().any(|ending| name.ends_with(ending));
    match (name, &items[..]) {
        ("", _) if !items.is_empty() => Tree::List(items.into_iter().map(|(_, item)| item).collect()),
        ("KafkaString", [(_, Tree::Bytes(bytes))]) => Tree::Text(String::from_utf8_lossy(bytes).into_owned()),
        ("KafkaUuid", [(_, Tree::Word(hex))]) => {
            Tree::Uuid(TopicId(u128::from_str_radix(&hex.replace('-', ""), 16).unwrap_or_default()))
        }
        (_, [(field, _)]) if is_wrapper && field.is_empty() => items.swap_remove(0).1,
        _ => Tree::Fields(name.to_owned(), items),
    }
}

#[cfg(test)]
mod tests {
    use klamm_wire::{KafkaUuid, NodeId, text};
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn text_and_bytes_come_back_as_they_were(string: String, bytes: Vec<u8>, id: u128) {
            let id = TopicId(id);
            let message = (Some(text(&string)), &string, bytes::Bytes::from(bytes.clone()), KafkaUuid::from(id), NodeId(-1));
            let wanted = [Tree::Text(string.clone()), Tree::Text(string.clone()), Tree::Bytes(bytes), Tree::Uuid(id), Tree::Word("-1".into())];
            prop_assert_eq!(of(&message), Tree::List(wanted.into()));
        }

        #[test]
        fn a_description_that_is_cut_off_still_ends(length in 0_usize..200) {
            let whole = describe(&klamm_wire::messages::FetchRequest::default());
            prop_assert!(matches!(parse(&whole[..length]), Tree::Word(_) | Tree::Fields(..)));
        }
    }
}
