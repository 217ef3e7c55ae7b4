//! SASL's mechanisms PLAIN and SCRAM: their tokens, and what is checked in them.

mod plain;
pub mod scram;

use std::fmt;
use std::hint::black_box;
use std::sync::Arc;

pub use plain::Users;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mechanism {
    Plain,
    Scram(scram::Hash),
}

impl Mechanism {
    pub const ALL: [Self; 3] = [Self::Plain, Self::Scram(scram::Hash::Sha256), Self::Scram(scram::Hash::Sha512)];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Plain => "PLAIN",
            Self::Scram(scram::Hash::Sha256) => "SCRAM-SHA-256",
            Self::Scram(scram::Hash::Sha512) => "SCRAM-SHA-512",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|mechanism| mechanism.name() == name)
    }
}

impl fmt::Display for Mechanism {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Text that `Debug` does not show, and that has no `Display`.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(Arc<str>);

impl Secret {
    pub fn new(text: &str) -> Self {
        Self(text.into())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[hidden]")
    }
}

/// Takes a time that depends on the length of `offered`, and not on where the two differ.
fn are_equal(own: &[u8], offered: &[u8]) -> bool {
    let cycled = own.iter().chain(&[0]).cycle();
    let differences = offered.iter().zip(cycled).fold(0, |all, (one, other)| black_box(all | (one ^ other)));
    (differences == 0) & (offered.len() == own.len())
}

/// What the side that connects logs in with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Login {
    pub mechanism: Mechanism,
    pub user: String,
    pub password: Secret,
}

/// Why a token is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("the token does not have the mechanism's form")]
    Malformed,
    /// The name is left out, since it may be a password in the wrong place.
    #[error("no user has the name")]
    UnknownUser,
    #[error("the password of {0:?} is wrong")]
    WrongPassword(String),
    #[error("{0:?} asks to act as another user")]
    OtherIdentity(String),
}

impl Rejection {
    /// What the peer is told, in Kafka's words. It does not say whether the user exists.
    pub fn for_peer(&self, mechanism: Mechanism) -> String {
        match (self, mechanism) {
            (Self::OtherIdentity(_), _) => {
                "Authentication failed: Client requested an authorization id that is different from username".to_owned()
            }
            (Self::Malformed, Mechanism::Plain) => {
                "Invalid SASL/PLAIN response: expected a username and a password".to_owned()
            }
            (_, Mechanism::Plain) => "Authentication failed: Invalid username or password".to_owned(),
            _ => format!(
                "Authentication failed during authentication due to invalid credentials with SASL mechanism {mechanism}"
            ),
        }
    }
}
