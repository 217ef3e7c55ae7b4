//! Lists, counts and times as sentences have them.

use std::fmt::Display;
use std::time::Duration;

/// A longer list counts the rest.
const MOST_NAMED: usize = 3;

/// `a`, `a and b`, `a, b and c`, `a, b and 7 more`.
pub fn listed<T: Display>(items: &[T]) -> String {
    match items {
        [] => "none".to_owned(),
        [only] => only.to_string(),
        [first, second, rest @ ..] if items.len() > MOST_NAMED => format!("{first}, {second} and {} more", rest.len()),
        [others @ .., last] => {
            format!("{} and {last}", Vec::from_iter(others.iter().map(T::to_string)).join(", "))
        }
    }
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The verb that agrees with a list.
pub fn agreeing<'a, T>(items: &[T], one: &'a str, several: &'a str) -> &'a str {
    if items.len() == 1 { one } else { several }
}

/// To a tenth.
pub fn seconds(time: Duration) -> String {
    format!("{} s", (time.as_secs_f64() * 10.0).round() / 10.0)
}

/// A client's name, from its id in the scene.
pub fn name_of(client: &str) -> &str {
    client.strip_prefix("client ").unwrap_or(client)
}
