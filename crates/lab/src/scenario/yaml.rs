//! YAML as a tree of texts that remember their lines.
//!
//! Scalars stay as they were typed, since Kafka's settings are text: `no` and `007` mean what they say. Nothing is
//! dropped: a repeated or unknown key, an alias, a tag and a second document are all errors.

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

use crate::action::suggestion;

/// Deeper than any scenario, and shallow enough for any stack.
const DEPTH: usize = 16;

/// A fault in a file, before the file's name is known.
#[derive(Debug)]
pub(super) struct Fault {
    pub line: usize,
    pub message: String,
}

pub(super) type Read<T> = Result<T, Fault>;

#[derive(Debug)]
pub(super) struct Node {
    pub line: usize,
    value: Value,
}

#[derive(Debug)]
enum Value {
    Text(String),
    List(Vec<Node>),
    Table(Vec<Entry>),
}

#[derive(Debug)]
pub(super) struct Entry {
    pub line: usize,
    pub key: String,
    pub value: Node,
}

pub(super) fn fault(line: usize, message: impl ToString) -> Fault {
    Fault { line, message: message.to_string() }
}

pub(super) fn parse(text: &str) -> Read<Node> {
    let mut open: Vec<(usize, Vec<Node>)> = Vec::new();
    let mut document = None;
    for event in Parser::new_from_str(text) {
        let (event, span) =
            event.map_err(|error| fault(error.marker().line(), format!("this is not YAML: {}", error.info())))?;
        let line = span.start.line();
        if event.is_alias() || event.tag().is_some() {
            return Err(fault(line, "scenarios use no YAML aliases or tags; quote a text that starts with * or !"));
        }
        let node = match event {
            Event::Scalar { value, style, .. } => {
                let is_null = matches!(style, ScalarStyle::Plain { .. }) && value == "~";
                Node { line, value: Value::Text(if is_null { String::new() } else { value.into_owned() }) }
            }
            Event::SequenceStart { .. } | Event::MappingStart { .. } if open.len() == DEPTH => {
                return Err(fault(line, format!("this is nested more than {DEPTH} levels deep")));
            }
            Event::SequenceStart { .. } | Event::MappingStart { .. } => {
                open.push((line, Vec::new()));
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let (line, items) = open.pop().expect("the parser ends only what it began");
                Node {
                    line,
                    value: if matches!(event, Event::SequenceEnd { .. }) { Value::List(items) } else { table(items)? },
                }
            }
            _ => continue,
        };
        match open.last_mut() {
            Some((_, items)) => items.push(node),
            None if document.is_none() => document = Some(node),
            None if node.is_empty() => {}
            None => return Err(fault(node.line, "a file holds one scenario; move this one to a file of its own")),
        }
    }
    document.filter(|node| !node.is_empty()).ok_or_else(|| fault(1, "the file is empty; a scenario needs `steps`"))
}

fn table(items: Vec<Node>) -> Read<Value> {
    let mut entries: indexmap::IndexMap<String, Entry, xxhash_rust::xxh3::Xxh3DefaultBuilder> = Default::default();
    let mut items = items.into_iter();
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        let (line, key) = (key.line, key.text("a key")?.to_owned());
        if let Some(first) = entries.insert(key.clone(), Entry { line, key, value }) {
            return Err(fault(line, format!("{:?} is already given on line {}; remove one", first.key, first.line)));
        }
    }
    Ok(Value::Table(entries.into_values().collect()))
}

impl Node {
    fn is_empty(&self) -> bool {
        matches!(&self.value, Value::Text(text) if text.is_empty())
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn text(&self, what: &str) -> Read<&str> {
        let message = || format!("{what} must be one text; put it in quotes if it holds a colon or a bracket");
        self.as_text().ok_or_else(|| fault(self.line, message()))
    }

    /// A text, or a list of texts joined by commas, as Kafka writes lists.
    pub fn joined(&self, what: &str) -> Read<String> {
        match &self.value {
            Value::List(items) => Ok(items.iter().map(|item| item.text(what)).collect::<Read<Vec<_>>>()?.join(",")),
            _ => self.text(what).map(str::to_owned),
        }
    }

    pub fn list(&self, what: &str) -> Read<&[Node]> {
        match &self.value {
            Value::List(items) => Ok(items),
            _ => Err(fault(self.line, format!("{what} must be a list, with `- ` before each item"))),
        }
    }

    /// Nothing at all counts as an empty table.
    pub fn table(&self, what: &str) -> Read<&[Entry]> {
        match &self.value {
            Value::Table(entries) => Ok(entries),
            _ if self.is_empty() => Ok(&[]),
            _ => Err(fault(self.line, format!("{what} must be made of `key: value` lines"))),
        }
    }
}

impl Entry {
    pub fn text(&self) -> Read<&str> {
        self.value.text(&format!("the value of {:?}", self.key))
    }

    pub fn setting(&self) -> Read<(String, String)> {
        Ok((self.key.clone(), self.value.joined(&format!("the value of {:?}", self.key))?))
    }

    pub fn table(&self) -> Read<&[Entry]> {
        self.value.table(&format!("{:?}", self.key))
    }

    pub fn number(&self, least: u32, most: u32) -> Read<u32> {
        let number = self.text()?.parse().ok().filter(|number| (least..=most).contains(number));
        number.ok_or_else(|| self.unfit(&format!("a whole number from {least} to {most}")))
    }

    pub fn flag(&self) -> Read<bool> {
        self.text()?.to_lowercase().parse().map_err(|_| self.unfit("true or false"))
    }

    pub fn unfit(&self, wanted: &str) -> Fault {
        let value = self.value.as_text().unwrap_or_default();
        fault(self.line, format!("{value:?} does not fit {}; expected {wanted}", self.key))
    }

    pub fn unknown(&self, keys: &[&str]) -> Fault {
        let advice = match suggestion(&self.key, keys.iter().copied()) {
            Some(close) => format!("did you mean `{close}`?"),
            None => format!("expected one of {}", keys.join(", ")),
        };
        fault(self.line, format!("unknown key {:?}; {advice}", self.key))
    }
}
