//! SASL's PLAIN mechanism (RFC 4616): one token, which holds a name and a password.

use std::collections::BTreeMap;
use std::fmt;
use std::hint::black_box;
use std::sync::Arc;

use bytes::Bytes;

pub const PLAIN: &str = "PLAIN";

/// Text that `Debug` does not show, and that has no `Display`.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(Arc<str>);

impl Secret {
    pub fn new(text: &str) -> Self {
        Self(text.into())
    }

    /// Takes a time that depends on the length of `offered`, and not on where the two differ.
    fn is(&self, offered: &str) -> bool {
        let own = self.0.bytes().chain([0]).cycle();
        let differences = offered.bytes().zip(own).fold(0, |all, (one, other)| black_box(all | (one ^ other)));
        (differences == 0) & (offered.len() == self.0.len())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[hidden]")
    }
}

/// What the side that connects logs in with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Login {
    pub user: String,
    pub password: Secret,
}

impl Login {
    pub fn token(&self) -> Bytes {
        format!("\0{}\0{}", self.user, self.password.0).into()
    }
}

/// Who may log in on a listener. Cloning is cheap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Users(Arc<BTreeMap<String, Secret>>);

/// Why a token is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("the token is not a name and a password")]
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
    /// What the peer is told, in Kafka's words. It does not show whether the user exists.
    pub fn for_peer(&self) -> &'static str {
        match self {
            Self::Malformed => "Invalid SASL/PLAIN response: expected a username and a password",
            Self::UnknownUser | Self::WrongPassword(_) => "Authentication failed: Invalid username or password",
            Self::OtherIdentity(_) => {
                "Authentication failed: Client requested an authorization id that is different from username"
            }
        }
    }
}

impl Users {
    pub fn new(passwords: BTreeMap<String, Secret>) -> Self {
        Self(Arc::new(passwords))
    }

    /// The name of the user that `token` proves its sender to be.
    pub fn verify<'a>(&self, token: &'a [u8]) -> Result<&'a str, Rejection> {
        let parts: Vec<&str> = str::from_utf8(token).or(Err(Rejection::Malformed))?.splitn(4, '\0').collect();
        let [acting_as, user, password] = parts[..] else { return Err(Rejection::Malformed) };
        if user.is_empty() || password.is_empty() {
            return Err(Rejection::Malformed);
        }
        // An unknown name takes as long as a wrong password.
        let (known, nobodys) = (self.0.get(user), Secret::new(""));
        match (known.unwrap_or(&nobodys).is(password), known) {
            (_, None) => Err(Rejection::UnknownUser),
            (false, _) => Err(Rejection::WrongPassword(user.to_owned())),
            _ if !acting_as.is_empty() && acting_as != user => Err(Rejection::OtherIdentity(user.to_owned())),
            _ => Ok(user),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_password_of_the_named_user_passes() {
        let users = Users::new([("ann".to_owned(), Secret::new("abab"))].into());
        let wrong = Err(Rejection::WrongPassword("ann".to_owned()));
        for (token, expected) in [
            (&b"\0ann\0abab"[..], Ok("ann")),
            (b"ann\0ann\0abab", Ok("ann")),
            (b"\0ann\0ab", wrong.clone()),
            (b"\0ann\0ababab", wrong.clone()),
            (b"\0ann\0abaB", wrong),
            (b"\0Ann\0abab", Err(Rejection::UnknownUser)),
            (b"root\0ann\0abab", Err(Rejection::OtherIdentity("ann".to_owned()))),
            (b"\0ann\0", Err(Rejection::Malformed)),
            (b"\0ann\0abab\0", Err(Rejection::Malformed)),
            (b"ann\0abab", Err(Rejection::Malformed)),
            (b"\0ann\0\xff", Err(Rejection::Malformed)),
        ] {
            assert_eq!(users.verify(token), expected, "{token:?}");
        }
    }
}
