//! The values that must differ between two servers or two runs, and the symbols that stand for them.
//!
//! | Value | Symbol |
//! |---|---|
//! | The prefix that keeps a round's names apart from all others | `^` |
//! | A topic's id | `id:` and its name, or `old-id:` once another topic has taken the name |
//! | The id of an internal topic, or of one that was only validated | `id:?` |
//! | A producer, member or fetch session id that the server chose | Its kind and its rank, as in `<member 2>` |
//! | A time within a day of now | `<now>` |

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use super::values::find_all;

/// What every name that this test makes starts with.
pub const MARK: &str = "zq";
/// The length of a round's prefix.
pub const PREFIX_BYTES: usize = 12;

const DAY_MS: u64 = 86_400_000;

/// The fields whose values the server chooses, and their kinds.
const CHOSEN: &[(&str, &str)] =
    &[("ProducerId", "producer"), ("MemberId", "member"), ("Leader", "member"), ("SessionId", "session")];

/// One server's values, in one round.
pub struct Names {
    prefix: String,
    symbols: BTreeMap<String, Value>,
    /// Ids that a request made up. They are the same for both servers.
    made_up: Vec<Value>,
}

impl Names {
    pub fn new(prefix: &str) -> Self {
        Self { prefix: prefix.to_owned(), symbols: BTreeMap::new(), made_up: Vec::new() }
    }

    pub fn learn_topic(&mut self, name: &str, id: Value) {
        let symbol = format!("id:{}", name.replace(&self.prefix, "^"));
        if let Some(old) = self.symbols.insert(symbol.clone(), id.clone()).filter(|old| *old != id) {
            self.symbols.insert(format!("old-{symbol}"), old);
        }
    }

    /// The request as this server must get it.
    pub fn resolve(&mut self, request: &Value) -> Value {
        let request = self.resolve_value(request);
        self.made_up.extend(CHOSEN.iter().flat_map(|(field, _)| find_all(&request, field)).cloned());
        request
    }

    fn resolve_value(&mut self, value: &Value) -> Value {
        match value {
            Value::Object(fields) => {
                fields.iter().map(|(name, value)| (name.clone(), self.resolve_value(value))).collect()
            }
            Value::Array(items) => items.iter().map(|item| self.resolve_value(item)).collect(),
            Value::String(text) if text.starts_with("id:") || text.starts_with("old-id:") => {
                let mut hasher = DefaultHasher::new();
                text.hash(&mut hasher);
                self.symbols.entry(text.clone()).or_insert_with(|| json!(format!("{:032x}", hasher.finish()))).clone()
            }
            // Only the other server gave this id, which has been reported.
            Value::String(text) if !self.symbols.contains_key(text) && text.starts_with('<') => json!(-1),
            Value::String(text) => {
                self.symbols.get(text).cloned().unwrap_or_else(|| json!(text.replace('^', &self.prefix)))
            }
            other => other.clone(),
        }
    }

    /// The reply in symbols. `field` is the name of what holds `value`.
    pub fn symbolise(&mut self, field: &str, value: &Value) -> Value {
        match value {
            Value::Object(fields) => {
                fields.iter().map(|(name, value)| (name.clone(), self.symbolise(name, value))).collect()
            }
            Value::Array(items) => items
                .iter()
                .filter(|item| !self.is_foreign(item))
                .collect::<Vec<_>>()
                .into_iter()
                .map(|item| self.symbolise(field, item))
                .collect(),
            _ => self.symbol_for(field, value).map_or_else(|| value.clone(), Value::String),
        }
    }

    /// Whether this item of a listing is about a name of another round.
    fn is_foreign(&self, item: &Value) -> bool {
        let mut texts = item.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
        texts.any(|text| text.starts_with(MARK) && !text.starts_with(&self.prefix))
    }

    fn symbol_for(&mut self, field: &str, value: &Value) -> Option<String> {
        let kind = CHOSEN.iter().find(|(name, _)| *name == field).map(|(_, kind)| *kind);
        let start = kind.map(|kind| format!("<{kind} "));
        let is_of_kind =
            |symbol: &str| start.as_ref().map_or(!symbol.starts_with('<'), |start| symbol.starts_with(start));
        if let Some((symbol, _)) = self.symbols.iter().find(|(symbol, known)| *known == value && is_of_kind(symbol)) {
            return Some(symbol.clone());
        }
        if field == "TopicId" && value != "" {
            return Some("id:?".to_owned());
        }
        let stands_for_none = value.is_null() || value == "" || value == -1 || (value == 0 && kind == Some("session"));
        if let Some(kind) = kind.filter(|_| !stands_for_none && !self.made_up.contains(value)) {
            let symbol = format!("<{kind} {}>", self.symbols.keys().filter(|symbol| is_of_kind(symbol)).count() + 1);
            self.symbols.insert(symbol.clone(), value.clone());
            return Some(symbol);
        }
        if value.as_u64().is_some_and(|time| time.abs_diff(now_ms()) < DAY_MS) {
            return Some("<now>".to_owned());
        }
        Some(value.as_str()?.replace(&self.prefix, "^"))
    }
}

pub fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chosen_ids_become_symbols_and_back() {
        let mut names = Names::new("zq1");
        let reply = json!({ "Leader": "m-7", "MemberId": "m-7", "ProducerId": 0, "Epoch": 0, "Name": "zq1t" });
        let symbols = json!({ "Leader": "<member 1>", "MemberId": "<member 1>", "ProducerId": "<producer 1>", "Epoch": 0, "Name": "^t" });
        assert_eq!(names.symbolise("", &reply), symbols);
        assert_eq!(names.resolve(&symbols), reply);
    }

    #[test]
    fn listings_lose_only_what_belongs_to_other_rounds() {
        let listing = json!([{ "Name": "zq1t" }, { "Name": "zq2t" }, { "Name": "other" }]);
        assert_eq!(Names::new("zq1").symbolise("", &listing), json!([{ "Name": "^t" }, { "Name": "other" }]));
    }
}
