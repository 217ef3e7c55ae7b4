//! The seeded choices: which version a step is sent at, and which field of it gets which boundary or invalid value.

use std::collections::BTreeSet;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde_json::{Value, json};

use super::data::Rules;
use super::names::PREFIX_BYTES;
use super::schema::{Field, Kind, present};
use super::values::{brief, items};

const MAX_TOPIC_NAME_BYTES: usize = 249;

pub struct Generator<'a> {
    random: Pcg64Mcg,
    rules: &'a Rules,
    /// The APIs and labels of the variations made so far. New ones are preferred.
    tried: BTreeSet<(String, String)>,
}

/// A request with one field changed.
pub struct Variation {
    pub label: String,
    pub request: Value,
}

/// A value for the field at a JSON pointer.
struct Change {
    pointer: String,
    value: Value,
    label: String,
}

impl<'a> Generator<'a> {
    pub fn new(seed: u64, rules: &'a Rules) -> Self {
        Self { random: Pcg64Mcg::seed_from_u64(seed), rules, tried: BTreeSet::new() }
    }

    pub fn one_in(&mut self, count: u64) -> bool {
        self.random.next_u64().is_multiple_of(count)
    }

    fn pick<'b, T>(&mut self, choices: &'b [T]) -> Option<&'b T> {
        choices.get(self.random.next_u64().checked_rem(choices.len() as u64)? as usize)
    }

    /// The latest version has the most fields and the most users, so it gets a third of the draws more.
    pub fn version(&mut self, allowed: &[i16]) -> Option<i16> {
        if self.one_in(3) { allowed.last() } else { self.pick(allowed) }.copied()
    }

    pub fn vary(&mut self, api: &str, fields: &[Field], version: i16, request: &Value) -> Option<Variation> {
        let mut changes = Vec::new();
        Site { rules: self.rules, api, version, changes: &mut changes }.visit_struct(fields, request, "");
        let (new, old): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|change| !self.tried.contains(&(api.to_owned(), change.label.clone())));
        let change = self.pick(if new.is_empty() { &old } else { &new })?;
        self.tried.insert((api.to_owned(), change.label.clone()));
        let mut request = request.clone();
        *request.pointer_mut(&change.pointer)? = change.value.clone();
        Some(Variation { label: change.label.clone(), request })
    }
}

/// Collects every change that can be made to one request.
struct Site<'a> {
    rules: &'a Rules,
    api: &'a str,
    version: i16,
    changes: &'a mut Vec<Change>,
}

impl Site<'_> {
    fn visit_struct(&mut self, fields: &[Field], value: &Value, pointer: &str) {
        for field in present(fields, self.version) {
            let (value, pointer) = (&value[&field.name], format!("{pointer}/{}", field.name));
            let listed = [format!("{}.{}", self.api, field.name), field.name.clone()];
            if let Some(listed) = listed.iter().find_map(|key| self.rules.values.get(key)) {
                let allowed = listed.iter().filter(|value| !value.is_null() || field.nullable.contains(&self.version));
                self.offer(field, &pointer, value, allowed.cloned().collect());
                continue;
            }
            // Kafka never answers a Produce whose records are null.
            if field.nullable.contains(&self.version) && field.kind != Kind::Records {
                self.offer(field, &pointer, value, vec![Value::Null]);
            }
            if !field.is_list {
                self.visit_item(field, value, &pointer);
            } else if let Some(first) = items(value).first() {
                self.offer(field, &pointer, value, vec![json!([])]);
                let repeated = items(value).iter().chain([first]).cloned().collect();
                self.changes.push(Change {
                    pointer: pointer.clone(),
                    value: repeated,
                    label: format!("{} repeated", field.name),
                });
                self.visit_item(field, first, &format!("{pointer}/0"));
            }
        }
    }

    fn visit_item(&mut self, field: &Field, value: &Value, pointer: &str) {
        match field.kind {
            Kind::Struct | Kind::Records if value.is_null() => {}
            Kind::Struct | Kind::Records => self.visit_struct(&field.fields, value, pointer),
            _ => self.offer(field, pointer, value, boundaries(field, value)),
        }
    }

    fn offer(&mut self, field: &Field, pointer: &str, current: &Value, values: Vec<Value>) {
        for value in values.into_iter().filter(|value| value != current) {
            let label = format!("{}={}", field.name, brief(&value, 20));
            self.changes.push(Change { pointer: pointer.to_owned(), value, label });
        }
    }
}

fn boundaries(field: &Field, current: &Value) -> Vec<Value> {
    let name_of = |bytes: usize| json!(format!("^{}", "n".repeat(bytes - PREFIX_BYTES)));
    match field.kind {
        Kind::Bool => vec![json!(true), json!(false)],
        // A small one might be that of another round's producer on only one of the servers.
        Kind::Integer { .. } if field.entity == "producerId" => vec![json!(-2), json!(-1), json!(i64::MAX)],
        Kind::Integer { bytes, .. } => {
            let (max, now) = (i64::MAX >> (64 - 8 * bytes), current.as_i64().unwrap_or(0));
            let near = [now.saturating_sub(1), now.saturating_add(1)].map(|number| number.clamp(-max - 1, max));
            [-max - 1, -2, -1, 0, 1, max].into_iter().chain(near).map(Value::from).collect()
        }
        Kind::Text if field.entity == "topicName" => {
            let longest = [name_of(MAX_TOPIC_NAME_BYTES), name_of(MAX_TOPIC_NAME_BYTES + 1)];
            ["", ".", "^unknown", "^not legal!"].into_iter().map(Value::from).chain(longest).collect()
        }
        Kind::Text => vec![json!(""), json!("^unknown"), json!("^ü ber!"), name_of(1000)],
        Kind::Bytes => vec![json!(""), json!("other bytes")],
        Kind::Uuid => vec![json!(""), json!("id:^unknown")],
        Kind::Float => vec![json!(-1.0), json!(0.0), json!(f64::MAX)],
        Kind::Struct | Kind::Records => Vec::new(),
    }
}
