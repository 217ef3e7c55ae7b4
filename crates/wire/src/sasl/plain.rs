//! PLAIN (RFC 4616): one token, which holds a name and a password.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;

use super::{Login, Rejection, Secret, are_equal};

impl Login {
    pub fn plain_token(&self) -> Bytes {
        format!("\0{}\0{}", self.user, self.password.0).into()
    }
}

/// Who may log in with PLAIN on a listener. Cloning is cheap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Users(Arc<BTreeMap<String, Secret>>);

impl Users {
    pub fn new(passwords: BTreeMap<String, Secret>) -> Self {
        Self(Arc::new(passwords))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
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
        match (are_equal(known.unwrap_or(&nobodys).0.as_bytes(), password.as_bytes()), known) {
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
