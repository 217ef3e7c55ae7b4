//! Small things to do with JSON values and patterns.

use serde_json::Value;

/// The items of a list. Anything else has none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Every field of this name, the outermost first.
pub fn find_all<'a>(value: &'a Value, name: &str) -> Vec<&'a Value> {
    let inner = value.as_object().into_iter().flat_map(|fields| fields.values()).chain(items(value));
    value.get(name).into_iter().chain(inner.flat_map(|inner| find_all(inner, name))).collect()
}

/// A value on one line, without quotes, and cut where it is too long to read.
pub fn brief(value: &Value, letters: usize) -> String {
    let text = match value {
        Value::String(text) if text.is_empty() => "''".to_owned(),
        _ => value.to_string().replace("\"\"", "''").replace('"', ""),
    };
    match text.char_indices().nth(letters) {
        Some((end, _)) => format!("{}…({})", &text[..end], text.len()),
        None => text,
    }
}

/// Whether `text` is `pattern`, in which `*` stands for anything.
pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, pattern)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let between = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between.and_then(|rest| middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_star_stands_for_anything_and_the_rest_is_literal() {
        assert!(matches("Fetch v* *[0].ErrorCode: *", "Fetch v4 {} Partitions[0].ErrorCode: NONE"));
        assert!(!matches("Fetch", "Fetch v4"));
        assert!(!matches("ab*ba", "aba"));
        assert!(!matches("*b*a*", "ab"));
    }
}
