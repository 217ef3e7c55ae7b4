//! Why bytes are not a message, and the names of Kafka's error codes.

use std::fmt;

use crate::ErrorCode;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WireError {
    #[error("malformed {message} v{version}: {reason}")]
    Malformed { message: &'static str, version: i16, reason: String },
    #[error("cannot encode {message} v{version}: {reason}")]
    Unencodable { message: &'static str, version: i16, reason: String },
    #[error("{message} of {size} bytes is over the limit of {limit}")]
    TooLarge { message: &'static str, size: usize, limit: usize },
    #[error("no API has the key {0}")]
    UnknownApi(i16),
}

impl WireError {
    pub(crate) fn malformed(message: &'static str, version: i16, reason: impl fmt::Display) -> Self {
        Self::Malformed { message, version, reason: reason.to_string() }
    }

    pub(crate) fn unencodable(message: &'static str, version: i16, reason: impl fmt::Display) -> Self {
        Self::Unencodable { message, version, reason: reason.to_string() }
    }
}

/// Kafka's name for an error, such as `NOT_ENOUGH_REPLICAS`.
pub fn error_name(code: ErrorCode) -> String {
    if let ErrorCode::Unknown(number) = code {
        return format!("ERROR_{number}");
    }
    let mut name = String::new();
    for letter in format!("{code:?}").chars() {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_uppercase());
    }
    name
}

/// The error that [`error_name`] gives this name.
pub fn error_named(name: &str) -> Option<ErrorCode> {
    let mut known = (-1..).map(ErrorCode::from).take_while(|code| !matches!(code, ErrorCode::Unknown(_)));
    known.find(|code| error_name(*code) == name)
}
