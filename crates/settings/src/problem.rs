//! Errors and warnings. Each names the key, and the place where it was set.

use std::fmt;

use crate::Origin;

/// Why settings cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{origin}: {}{reason}", key.as_ref().map(|key| format!("{}: ", Key(key))).unwrap_or_default())]
pub struct SettingsError {
    pub origin: Origin,
    /// `None` when the fault lies in the file as a whole.
    pub key: Option<String>,
    pub reason: String,
}

/// A setting that does not do what its writer may expect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub origin: Origin,
    pub key: String,
    pub reason: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}: {}", self.origin, Key(&self.key), self.reason)
    }
}

/// The message of an INVALID_CONFIG reply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidConfig(pub String);

/// Prints a key bare when it looks like one, and otherwise quoted and cut short.
struct Key<'a>(&'a str);

impl fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        match self.0 {
            UNNAMED => f.write_str(UNNAMED),
            key if (1..=LONGEST_SHOWN).contains(&key.len()) && key.chars().all(plain) => f.write_str(key),
            key => f.write_str(&quoted(key)),
        }
    }
}

const LONGEST_SHOWN: usize = 200;
/// Stands for a key that is not to be shown.
pub(crate) const UNNAMED: &str = "this line";

/// A user's text, safe to print. A line that ends in a backslash takes in the next, which may hold a secret.
pub(crate) fn quoted(text: &str) -> String {
    if ["password", "LoginModule", "PRIVATE KEY"].iter().any(|sign| text.contains(sign)) {
        return "\"[hidden]\"".to_owned();
    }
    match text.char_indices().nth(LONGEST_SHOWN) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
