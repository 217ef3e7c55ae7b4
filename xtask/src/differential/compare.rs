//! The differences between two replies that are in symbols.
//!
//! Lists of structs are matched by their keys and other lists are sorted, since Kafka's order is often that of a hash
//! table. Where error codes differ, the rest of that item is not compared.

use std::collections::{BTreeMap, BTreeSet};

use klamm_wire::error_name;
use serde_json::Value;

use super::data::Rules;
use super::values::{brief, matches};

#[derive(Debug, PartialEq)]
pub struct Difference {
    /// Such as `Topics[^t].Partitions[0].ErrorCode`.
    pub place: String,
    pub kafka: String,
    pub klamm: String,
}

impl Difference {
    /// Whether the servers may have done different things, and not only said different things.
    pub fn is_of_outcome(&self) -> bool {
        let one_succeeded = self.kafka.ends_with("NONE") || self.klamm.ends_with("NONE");
        one_succeeded || self.place == "reply" || self.place == "MemberId" || self.place.ends_with("Epoch")
    }
}

pub fn differences(rules: &Rules, api: &str, kafka: &Value, klamm: &Value) -> Vec<Difference> {
    let mut comparison = Comparison { rules, api, found: Vec::new() };
    comparison.compare("", Some(kafka), Some(klamm));
    comparison.found
}

struct Comparison<'a> {
    rules: &'a Rules,
    api: &'a str,
    found: Vec<Difference>,
}

impl Comparison<'_> {
    fn compare(&mut self, place: &str, kafka: Option<&Value>, klamm: Option<&Value>) {
        if kafka == klamm || self.is_masked(place) {
            return;
        }
        match (kafka, klamm) {
            (Some(Value::Object(kafka)), Some(Value::Object(klamm))) => {
                let code = kafka.keys().find(|name| *name == "ErrorCode" && kafka.get(*name) != klamm.get(*name));
                for name in kafka.keys().filter(|name| code.is_none_or(|code| code == *name)) {
                    self.compare(format!("{place}.{name}").trim_start_matches('.'), kafka.get(name), klamm.get(name));
                }
            }
            (Some(Value::Array(kafka)), Some(Value::Array(klamm))) => {
                let (kafka, klamm) = (self.by_key(kafka), self.by_key(klamm));
                for key in kafka.keys().chain(klamm.keys()).collect::<BTreeSet<_>>() {
                    self.compare(&format!("{place}[{key}]"), kafka.get(key).copied(), klamm.get(key).copied());
                }
            }
            _ => self.found.push(Difference {
                place: if place.is_empty() { "reply" } else { place }.to_owned(),
                kafka: show(place, kafka),
                klamm: show(place, klamm),
            }),
        }
    }

    fn is_masked(&self, place: &str) -> bool {
        let place = format!("{}.{place}", self.api);
        self.rules.masked.iter().any(|pattern| matches(pattern, &place))
    }

    /// An item whose key is taken gets a `+` after it.
    fn by_key<'v>(&self, items: &'v [Value]) -> BTreeMap<String, &'v Value> {
        let mut sorted: Vec<_> = items.iter().collect();
        sorted.sort_by_key(|item| item["ErrorCode"].as_i64());
        let mut keyed = BTreeMap::new();
        for item in sorted {
            let keys = self.rules.keys.iter().filter_map(|key| item.get(key));
            let parts: Vec<_> = if item.is_object() { keys.collect() } else { vec![item] };
            let named = parts.iter().find(|part| !part.is_null() && **part != "").or(parts.first());
            let mut key = named.map(|part| brief(part, 70)).unwrap_or_default();
            while keyed.contains_key(&key) {
                key.push('+');
            }
            keyed.insert(key, item);
        }
        keyed
    }
}

fn show(place: &str, value: Option<&Value>) -> String {
    let name = |code: &Value| Some(error_name((code.as_i64()? as i16).into()));
    match value {
        None => "absent".to_owned(),
        Some(code) if place.ends_with("ErrorCode") => name(code).unwrap_or_default(),
        Some(item @ Value::Object(_)) if !place.is_empty() => {
            name(&item["ErrorCode"]).map_or("present".to_owned(), |code| format!("present with {code}"))
        }
        Some(reply @ Value::Object(_)) => {
            let codes = super::values::find_all(reply, "ErrorCode").into_iter().find(|code| **code != 0);
            format!("a reply with {}", codes.and_then(name).unwrap_or("NONE".to_owned()))
        }
        Some(value) => brief(value, 90),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(kafka: Value, klamm: Value, expected: &[&str]) {
        let (masked, keys) = (vec!["*.Port".to_owned()], vec!["Name".to_owned()]);
        let rules = Rules { settings: BTreeMap::new(), masked, keys, values: BTreeMap::new() };
        let found = differences(&rules, "Api", &kafka, &klamm);
        let lines: Vec<_> =
            found.iter().map(|found| format!("{}: {} -> {}", found.place, found.kafka, found.klamm)).collect();
        assert_eq!(lines, expected);
    }

    #[test]
    fn order_and_masked_fields_do_not_count() {
        let (first, second) = (json!({ "Name": "a", "Ids": [1, 2] }), json!({ "Name": "b" }));
        check(json!({ "Port": 1, "Topics": [first, second] }), json!({ "Port": 2, "Topics": [second, first] }), &[]);
    }

    #[test]
    fn values_codes_repeats_and_nulls_do() {
        check(json!({ "Offset": 1 }), json!({ "Offset": 2 }), &["Offset: 1 -> 2"]);
        check(json!({ "Ids": [1, 1] }), json!({ "Ids": [1] }), &["Ids[1+]: 1 -> absent"]);
        check(json!({ "Ids": [] }), json!({ "Ids": null }), &["Ids: [] -> null"]);
        let (served, refused) = (json!({ "ErrorCode": 0, "Offset": 1 }), json!({ "ErrorCode": 1, "Offset": -1 }));
        check(served, refused, &["ErrorCode: NONE -> OFFSET_OUT_OF_RANGE"]);
    }
}
