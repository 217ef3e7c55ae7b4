//! Helps to write actions, and shows settings.
//!
//! The console's completion and the builder's fields both follow the patterns in the lab's tables of forms, so a new
//! action needs no work here unless it has a new placeholder. Whether a text is an action is for the lab's parser
//! alone to say.

mod completion;
mod filler;
mod grammar;
mod keys;
mod pattern;
mod regions;
mod settings;
mod slot;
#[cfg(test)]
mod tests;

use klamm_lab::internal::{Action, Quoted};

pub use completion::complete;
pub use filler::draft;
pub use grammar::forms;
pub use settings::{setting_action, settings};

use crate::protocol::DraftChoice;

fn choice(value: impl ToString, meaning: impl ToString) -> DraftChoice {
    DraftChoice { value: value.to_string(), meaning: meaning.to_string() }
}

fn bare(values: impl IntoIterator<Item = impl ToString>) -> Vec<DraftChoice> {
    values.into_iter().map(|value| choice(value, "")).collect()
}

fn text_of(words: &[String]) -> String {
    words.iter().map(|word| Quoted(word).to_string()).collect::<Vec<_>>().join(" ")
}

fn obstacle_in(text: &str) -> Option<String> {
    text.parse::<Action>().err().map(|error| error.to_string())
}

/// Kafka's own topics, and their partitions, which are seldom meant.
fn is_internal(name: &str) -> bool {
    name.starts_with("__")
}
