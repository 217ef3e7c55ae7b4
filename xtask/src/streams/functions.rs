//! The closures of the topologies. `StreamsOracle.java` has the same under the same names.

use klamm_streams::{Serde, serdes};

/// A key or a value, which may be null.
pub type Text = Option<String>;

pub fn serde() -> Serde<Text> {
    serdes::string().nullable()
}

fn weight(text: Option<&str>) -> usize {
    text.unwrap_or_default().bytes().map(usize::from).sum()
}

pub fn text(text: Option<&str>) -> &str {
    text.unwrap_or("-")
}

pub fn passes(key: Option<&str>, value: Option<&str>) -> bool {
    (weight(key) + weight(value)) % 3 != 1
}

pub fn rekey(value: Option<&str>) -> Text {
    (weight(value) % 7 != 6).then(|| format!("k{}", weight(value) % 3))
}

pub fn revalue(value: Option<&str>) -> Text {
    (weight(value) % 7 != 5).then(|| format!("{}'", text(value)))
}

pub fn pieces(value: Option<&str>) -> Vec<Text> {
    (0..(weight(value) + 1) % 4).map(|index| Some(format!("{}.{index}", text(value)))).collect()
}

pub fn add(sum: Option<&str>, value: Option<&str>) -> Text {
    Some(format!("{}+{}", text(sum), text(value)))
}

pub fn add_under(key: &Text, value: &Text, sum: Text) -> Text {
    add(sum.as_deref(), Some(&format!("{}{}", text(key.as_deref()), text(value.as_deref()))))
}

pub fn take(sum: Text, value: &Text) -> Text {
    Some(format!("{}~{}", text(sum.as_deref()), text(value.as_deref())))
}

pub fn pair(left: Option<&Text>, right: Option<&Text>) -> Text {
    let [left, right] = [left, right].map(|side| text(side.and_then(Option::as_deref)));
    Some(format!("({left},{right})"))
}
