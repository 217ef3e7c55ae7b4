//! What can be learnt from any of Kafka's messages by the names of its fields, which are alike in every API.

use std::fmt::Debug;

use klamm_wire::{ErrorCode, TopicId};

use super::Namer;
use super::tree::{self, Tree};

/// Longer text of a user's is cut.
const MOST_CHARACTERS: usize = 300;

/// An error in a reply, and what it is about.
pub struct Failure {
    pub error: ErrorCode,
    pub partition: Option<String>,
    pub group: Option<String>,
}

/// What a struct is about, by its own fields and those of the structs around it.
#[derive(Clone, Default)]
pub struct Context {
    pub topic: Option<String>,
    pub index: Option<i64>,
    pub group: Option<String>,
}

pub fn topic_of(tree: &Tree, namer: &Namer) -> Option<String> {
    let by_name = ["name", "topic", "topic_name"].into_iter().find_map(|name| tree.text(name));
    let by_id = || {
        ["topic_id", "topic"].into_iter().find_map(|name| match tree.field(name)? {
            Tree::Uuid(id) if *id != TopicId::NONE => Some(namer(*id).to_string()),
            _ => None,
        })
    };
    by_name.map(|name| cut(name, MOST_CHARACTERS)).or_else(by_id)
}

pub fn index_of(tree: &Tree) -> Option<i64> {
    ["partition_index", "partition", "partition_id", "index"].into_iter().find_map(|name| tree.field(name)?.number())
}

/// Shows `visit` every field, outermost first. An item of a list has the list's name.
pub fn walk(tree: &Tree, namer: &Namer, visit: &mut dyn FnMut(&str, &Tree, &Context)) {
    descend("", tree, &Context::default(), namer, visit);
}

fn descend(name: &str, tree: &Tree, around: &Context, namer: &Namer, visit: &mut dyn FnMut(&str, &Tree, &Context)) {
    match tree {
        Tree::List(items) => items.iter().for_each(|item| descend(name, item, around, namer, visit)),
        Tree::Fields(kind, fields) => {
            // Settings, features and assignors have names too.
            let is_topic = kind.contains("Topic") || tree.field("partitions").is_some();
            let context = Context {
                topic: topic_of(tree, namer).filter(|_| is_topic).or_else(|| around.topic.clone()),
                index: index_of(tree).or(around.index),
                group: tree.text("group_id").map(|group| cut(group, MOST_CHARACTERS)).or_else(|| around.group.clone()),
            };
            fields.iter().for_each(|(name, value)| descend(name, value, &context, namer, visit));
        }
        _ => visit(name, tree, around),
    }
}

pub fn error_in(name: &str, value: &Tree) -> Option<ErrorCode> {
    let code = value.number().filter(|_| name.ends_with("error_code"))?;
    Some(ErrorCode::from(i16::try_from(code).ok()?))
}

pub fn failures(reply: &dyn Debug, namer: &Namer) -> Vec<Failure> {
    let (description, mut failures) = (tree::describe(reply), Vec::new());
    // Few replies have an error, and looking for one costs less than making the tree.
    if description.split("error_code: ").skip(1).any(|rest| !rest.starts_with('0')) {
        walk(&tree::parse(&description), namer, &mut |name, value, Context { topic, index, group }| {
            if let Some(error) = error_in(name, value).filter(|error| error.code() != 0) {
                let partition = topic.as_ref().zip(*index).map(|(topic, index)| format!("{topic}-{index}"));
                failures.push(Failure { error, partition, group: group.clone() });
            }
        });
    }
    failures
}

pub fn cut(text: &str, most_characters: usize) -> String {
    match text.char_indices().nth(most_characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

pub fn plural(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
