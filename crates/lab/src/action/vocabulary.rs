//! What an editor needs to know of words, beside the forms.

use super::rule::errors;
use super::words::Words;
use super::{Action, Api, ParseError};

impl Action {
    /// The words of a text, without their quotes.
    pub fn split(text: &str) -> Result<Vec<String>, ParseError> {
        Words::split(text).map(Words::into_vec)
    }

    /// What a rule may name.
    pub fn api_names() -> Vec<String> {
        Api::all().map(|api| api.to_string()).collect()
    }

    /// Kafka's errors, by their codes.
    pub fn error_names() -> Vec<String> {
        errors().into_iter().map(|(name, _)| name).collect()
    }
}
