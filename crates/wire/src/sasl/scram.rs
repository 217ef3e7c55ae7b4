//! SCRAM (RFC 5802 and 7677): each side proves that it knows the password, and neither sends it.
//!
//! The client's side is an [`Attempt`]. The server reads an [`Opening`], and answers with a [`Challenge`]. As in Kafka,
//! there is no channel binding, and a password is taken as its UTF-8 bytes.

use std::fmt;
use std::ops::RangeInclusive;

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256, Sha512};

use super::{Mechanism, Rejection, Secret, are_equal};

/// What Kafka allows. Fewer make guessing cheap, and a server that asked for more could tie a client up.
pub const ITERATIONS: RangeInclusive<u32> = 4096..=16384;

/// It is stored by its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Hash {
    Sha256,
    Sha512,
}

impl Hash {
    /// As the admin APIs number mechanisms.
    pub const fn code(self) -> i8 {
        self as i8 + 1
    }

    pub fn from_code(code: i8) -> Option<Self> {
        [Self::Sha256, Self::Sha512].into_iter().find(|hash| hash.code() == code)
    }

    /// Slow on purpose: it takes some milliseconds.
    pub fn salt(self, password: &Secret, salt: &[u8], iterations: u32) -> Vec<u8> {
        match self {
            Self::Sha256 => pbkdf2::pbkdf2_hmac_array::<Sha256, 32>(password.0.as_bytes(), salt, iterations).to_vec(),
            Self::Sha512 => pbkdf2::pbkdf2_hmac_array::<Sha512, 64>(password.0.as_bytes(), salt, iterations).to_vec(),
        }
    }

    fn digest(self, bytes: &[u8]) -> Vec<u8> {
        match self {
            Self::Sha256 => Sha256::digest(bytes).to_vec(),
            Self::Sha512 => Sha512::digest(bytes).to_vec(),
        }
    }

    fn sign(self, key: &[u8], message: &str) -> Vec<u8> {
        fn sign<M: Mac + KeyInit>(key: &[u8], message: &str) -> Vec<u8> {
            let keyed = M::new_from_slice(key).expect("HMAC takes a key of any length");
            keyed.chain_update(message).finalize().into_bytes().to_vec()
        }
        match self {
            Self::Sha256 => sign::<Hmac<Sha256>>(key, message),
            Self::Sha512 => sign::<Hmac<Sha512>>(key, message),
        }
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Mechanism::Scram(*self).fmt(f)
    }
}

/// What a server keeps of a password. It is not enough to log in with.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Credential {
    pub iterations: u32,
    salt: Vec<u8>,
    stored_key: Vec<u8>,
    server_key: Vec<u8>,
}

impl Credential {
    /// `salted` is what [`Hash::salt`] made of the password.
    pub fn new(hash: Hash, salted: &[u8], salt: &[u8], iterations: u32) -> Self {
        let (stored_key, server_key) = (hash.digest(&hash.sign(salted, "Client Key")), hash.sign(salted, "Server Key"));
        Self { iterations, salt: salt.to_vec(), stored_key, server_key }
    }
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[hidden]")
    }
}

/// A client's first token, read.
pub struct Opening<'a> {
    pub user: String,
    nonce: &'a str,
    bare: &'a str,
}

impl<'a> Opening<'a> {
    pub fn read(token: &'a [u8]) -> Result<Self, Rejection> {
        let (opening, acting_as) = Self::parse(token).ok_or(Rejection::Malformed)?;
        match acting_as {
            // It names a delegation token, not a user.
            _ if opening.bare.split(',').any(|part| part == "tokenauth=true") => Err(Rejection::UnknownUser),
            Some(other) if other != opening.user => Err(Rejection::Malformed),
            _ => Ok(opening),
        }
    }

    fn parse(token: &'a [u8]) -> Option<(Self, Option<String>)> {
        let text = str::from_utf8(token).ok()?;
        let (acting_as, bare) = text.strip_prefix(['n', 'y'])?.strip_prefix(',')?.split_once(',')?;
        let acting_as = if acting_as.is_empty() { None } else { Some(unescape(acting_as.strip_prefix("a=")?)?) };
        let [user, nonce] = attributes(bare, ["n=", "r="])?;
        Some((Self { user: unescape(user)?, nonce, bare }, acting_as))
    }

    /// Also gives the token to send.
    pub fn challenge(self, hash: Hash, credential: Credential, unguessable: &[u8]) -> (Challenge, Bytes) {
        let nonce = format!("{}{}", self.nonce, BASE64.encode(unguessable));
        let token = format!("r={nonce},s={},i={}", BASE64.encode(&credential.salt), credential.iterations);
        (Challenge { hash, credential, user: self.user, nonce, said: format!("{},{token}", self.bare) }, token.into())
    }
}

/// A server that waits for the client's proof.
pub struct Challenge {
    pub hash: Hash,
    credential: Credential,
    user: String,
    nonce: String,
    said: String,
}

impl Challenge {
    /// The user that `token` proves its sender to be, and the server's own proof.
    pub fn verify(&self, token: &[u8]) -> Result<(&str, Bytes), Rejection> {
        let read = || {
            let (rest, proof) = str::from_utf8(token).ok()?.rsplit_once(",p=")?;
            let [_, nonce] = attributes(rest, ["c=", "r="])?;
            // Before 2.6.1, librdkafka put its own nonce in front once more.
            nonce.ends_with(&self.nonce).then_some((rest, BASE64.decode(proof).ok()?))
        };
        let (rest, proof) = read().ok_or(Rejection::Malformed)?;
        let (Self { hash, credential, user, .. }, all) = (self, format!("{},{rest}", self.said));
        let signature = hash.sign(&credential.stored_key, &all);
        if proof.len() != signature.len() || !are_equal(&credential.stored_key, &hash.digest(&xor(&proof, &signature)))
        {
            return Err(Rejection::WrongPassword(user.clone()));
        }
        Ok((user, server_proof(*hash, credential, &all)))
    }
}

/// A client that has sent its first token.
pub struct Attempt {
    hash: Hash,
    nonce: String,
    bare: String,
}

impl Attempt {
    /// Also gives the token to send.
    pub fn begin(hash: Hash, user: &str, unguessable: &[u8]) -> (Self, Bytes) {
        let nonce = BASE64.encode(unguessable);
        let bare = format!("n={},r={nonce}", user.replace('=', "=3D").replace(',', "=2C"));
        let token = format!("n,,{bare}").into();
        (Self { hash, nonce, bare }, token)
    }

    /// The token that answers `challenge`, and the one that a server which knows the password sends back. Slow.
    pub fn answer(&self, password: &Secret, challenge: &[u8]) -> Result<(Bytes, Bytes), String> {
        let read = || {
            let text = str::from_utf8(challenge).ok()?;
            let [nonce, salt, iterations] = attributes(text, ["r=", "s=", "i="])?;
            let is_fresh = nonce.strip_prefix(&self.nonce).is_some_and(|own| !own.is_empty());
            is_fresh.then_some((text, nonce, BASE64.decode(salt).ok()?, iterations.parse().ok()?))
        };
        let (text, nonce, salt, iterations) = read().ok_or("its challenge is malformed, or for another login")?;
        if !ITERATIONS.contains(&iterations) {
            return Err(format!("it asks for {iterations} iterations, outside {ITERATIONS:?}"));
        }
        let (hash, rest) = (self.hash, format!("c=biws,r={nonce}"));
        let (salted, all) = (hash.salt(password, &salt, iterations), format!("{},{text},{rest}", self.bare));
        let credential = Credential::new(hash, &salted, &salt, iterations);
        let proof = xor(&hash.sign(&salted, "Client Key"), &hash.sign(&credential.stored_key, &all));
        Ok((format!("{rest},p={}", BASE64.encode(proof)).into(), server_proof(hash, &credential, &all)))
    }
}

fn server_proof(hash: Hash, credential: &Credential, all_said: &str) -> Bytes {
    format!("v={}", BASE64.encode(hash.sign(&credential.server_key, all_said))).into()
}

/// The values of the attributes that a message must start with. None may be empty.
fn attributes<'a, const N: usize>(message: &'a str, names: [&str; N]) -> Option<[&'a str; N]> {
    let values = message.split(',').zip(names).map(|(part, name)| part.strip_prefix(name).filter(|it| !it.is_empty()));
    values.collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn unescape(name: &str) -> Option<String> {
    let is_escaped = name.split('=').skip(1).all(|rest| rest.starts_with("2C") || rest.starts_with("3D"));
    is_escaped.then(|| name.replace("=2C", ",").replace("=3D", "="))
}

fn xor(one: &[u8], other: &[u8]) -> Vec<u8> {
    one.iter().zip(other).map(|(one, other)| one ^ other).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn credential(hash: Hash, password: &str, salt: &[u8]) -> Credential {
        Credential::new(hash, &hash.salt(&Secret::new(password), salt, 4096), salt, 4096)
    }

    #[test]
    fn both_sides_give_the_values_of_rfc_7677() {
        let (own, nonce) = ("rOprNGfwEbeRWgbNEkqO", "rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0");
        let (salt, proof) = ("W22ZaJ0SNY7soEsUEjb6gQ==", "dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=");
        let (attempt, first) = Attempt::begin(Hash::Sha256, "user", &BASE64.decode(own).unwrap());
        assert_eq!(first, format!("n,,n=user,r={own}"));
        let challenge = format!("r={nonce},s={salt},i=4096");
        let (last, expected) = attempt.answer(&Secret::new("pencil"), challenge.as_bytes()).unwrap();
        assert_eq!(last, format!("c=biws,r={nonce},p={proof}"));
        assert_eq!(expected, "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=");

        let credential = credential(Hash::Sha256, "pencil", &BASE64.decode(salt).unwrap());
        let (user, nonce, said) = ("user".to_owned(), nonce.to_owned(), format!("n=user,r={own},{challenge}"));
        assert_eq!(
            Challenge { hash: Hash::Sha256, credential, user, nonce, said }.verify(&last),
            Ok(("user", expected))
        );
    }

    #[test]
    fn a_proof_counts_only_with_the_password_and_for_its_own_challenge() {
        let (hash, user) = (Hash::Sha512, "a=2C,b");
        let (credential, (attempt, first)) = (credential(hash, "right", b"salt"), Attempt::begin(hash, user, b"one"));
        let ask = |nonce: &[u8]| Opening::read(&first).unwrap().challenge(hash, credential.clone(), nonce);
        let ((challenge, token), (another, _)) = (ask(b"two"), ask(b"six"));
        let (proof, expected) = attempt.answer(&Secret::new("right"), &token).unwrap();
        assert_eq!(challenge.verify(&proof), Ok((user, expected)));
        assert_eq!(another.verify(&proof), Err(Rejection::Malformed));
        let (guess, _) = attempt.answer(&Secret::new("wrong"), &token).unwrap();
        assert_eq!(challenge.verify(&guess), Err(Rejection::WrongPassword(user.to_owned())));
        let no_proof = format!("c=biws,r={},p=", challenge.nonce);
        assert_eq!(challenge.verify(no_proof.as_bytes()), Err(Rejection::WrongPassword(user.to_owned())));
    }

    #[test]
    fn odd_tokens_are_refused() {
        for token in
            ["", "n,,", "n,,n=,r=x", "n,,n=a=b,r=x", "p=tls-unique,,n=a,r=x", "n,a=root,n=a,r=x", "n,,m=1,n=a,r=x"]
        {
            assert_eq!(Opening::read(token.as_bytes()).err(), Some(Rejection::Malformed), "{token}");
        }
        assert_eq!(Opening::read(b"n,,n=a,r=x,tokenauth=true").err(), Some(Rejection::UnknownUser));
        assert_eq!(Opening::read(b"y,a=a,n=a,r=x,more=1").unwrap().user, "a");
        let (attempt, _) = Attempt::begin(Hash::Sha256, "a", b"one");
        for challenge in
            ["r=b25l,s=AA==,i=4096", "r=other,s=AA==,i=4096", "r=b25lx,s=AA==,i=1", "r=b25lx,s=AA==,i=99999"]
        {
            assert!(attempt.answer(&Secret::new("p"), challenge.as_bytes()).is_err(), "{challenge}");
        }
    }
}
