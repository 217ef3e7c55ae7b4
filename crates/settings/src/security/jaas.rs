//! `sasl.jaas.config`: one login module, its flag and its options, as in `Module required name="value" ...;`.
//!
//! Any part of the text may be a password, so an error gives a position and never quotes.

use std::collections::BTreeMap;
use std::iter::Peekable;

use klamm_wire::sasl::{Login, Mechanism, Secret, Users};

const PLAIN_MODULE: &str = "org.apache.kafka.common.security.plain.PlainLoginModule";
const SCRAM_MODULE: &str = "org.apache.kafka.common.security.scram.ScramLoginModule";
const FLAGS: [&str; 4] = ["required", "requisite", "sufficient", "optional"];
const USER_PREFIX: &str = "user_";

/// The options of either module. The mechanism is chosen by another setting.
pub(crate) struct Jaas(BTreeMap<String, String>);

#[derive(PartialEq)]
enum Token {
    Text(String),
    Equals,
    End,
}

impl Jaas {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut tokens = tokens(text)?.into_iter();
        if !matches!(tokens.next(), Some((_, Token::Text(module))) if [PLAIN_MODULE, SCRAM_MODULE].contains(&&*module))
        {
            return Err(format!("must start with {PLAIN_MODULE} or {SCRAM_MODULE}, the login modules that Klamm has"));
        }
        if !matches!(tokens.next(), Some((_, Token::Text(flag))) if FLAGS.contains(&&*flag.to_lowercase())) {
            return Err("the login module must be followed by `required`".to_owned());
        }
        let mut options = BTreeMap::new();
        loop {
            match (tokens.next(), tokens.next(), tokens.next()) {
                (Some((_, Token::End)), None, _) => return Ok(Self(options)),
                (Some((at, Token::End)), ..) => {
                    return Err(format!("must hold one login module, but goes on after the `;` at character {at}"));
                }
                (Some((_, Token::Text(name))), Some((_, Token::Equals)), Some((_, Token::Text(value)))) => {
                    options.insert(name, value);
                }
                (Some((at, _)), ..) => return Err(format!("expected name=\"value\" or `;` at character {at}")),
                (None, ..) => {
                    return Err("must end with `;`; to go on in the next line, end this one with \\".to_owned());
                }
            }
        }
    }

    /// What to log in with.
    pub fn login(&self, mechanism: Mechanism) -> Result<Login, String> {
        if self.0.get("tokenauth").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            return Err("cannot be honoured: Klamm has no delegation tokens".to_owned());
        }
        let option = |name: &str| match self.0.get(name).filter(|value| !value.is_empty()) {
            Some(value) if value.contains('\0') => Err(format!("its {name} must not hold a NUL")),
            Some(value) => Ok(value),
            None => Err(format!("needs {name}=\"...\" to log in with")),
        };
        Ok(Login { mechanism, user: option("username")?.clone(), password: Secret::new(option("password")?) })
    }

    /// Who may log in.
    pub fn users(&self) -> Result<Users, String> {
        let listed = self.0.iter().filter_map(|(name, password)| Some((name.strip_prefix(USER_PREFIX)?, password)));
        let users: BTreeMap<_, _> = listed.map(|(name, password)| (name.to_owned(), Secret::new(password))).collect();
        if users.is_empty() {
            return Err(format!("needs {USER_PREFIX}NAME=\"PASSWORD\" for each user, or nobody could log in"));
        }
        Ok(Users::new(users))
    }
}

/// Each with the position at which it starts, counted from 1.
fn tokens(text: &str) -> Result<Vec<(usize, Token)>, String> {
    let (mut rest, mut tokens) = ((1..).zip(text.chars()).peekable(), Vec::new());
    while let Some((at, first)) = rest.next() {
        let token = match first {
            '=' => Token::Equals,
            ';' => Token::End,
            '"' | '\'' => {
                let unclosed = || format!("the quote at character {at} is not closed");
                Token::Text(quoted(&mut rest, first).ok_or_else(unclosed)?)
            }
            '/' if rest.next_if(|(_, next)| *next == '/').is_some() => {
                rest.find(|(_, next)| *next == '\n');
                continue;
            }
            '/' if rest.next_if(|(_, next)| *next == '*').is_some() => {
                let mut previous = ' ';
                rest.find(|&(_, next)| std::mem::replace(&mut previous, next) == '*' && next == '/');
                continue;
            }
            _ if first.is_whitespace() => continue,
            _ => {
                let is_in_word = |(_, next): &(usize, char)| !next.is_whitespace() && !"=;\"'".contains(*next);
                let more = std::iter::from_fn(|| rest.next_if(is_in_word)).map(|(_, next)| next);
                Token::Text([first].into_iter().chain(more).collect())
            }
        };
        tokens.push((at, token));
    }
    Ok(tokens)
}

/// Reads up to the closing `quote`, with Java's escapes.
fn quoted(rest: &mut Peekable<impl Iterator<Item = (usize, char)>>, quote: char) -> Option<String> {
    let mut text = String::new();
    loop {
        text.push(match rest.next()?.1 {
            next if next == quote => return Some(text),
            '\\' => match rest.next()?.1 {
                first @ '0'..='7' => {
                    let more = std::iter::from_fn(|| rest.next_if(|(_, next)| next.is_digit(8))).map(|(_, next)| next);
                    let digits = [first].into_iter().chain(more).take(if first <= '3' { 3 } else { 2 });
                    char::from(digits.fold(0, |code, digit| code * 8 + (digit as u8 - b'0')))
                }
                other => "abfnrtv".find(other).map_or(other, |place| b"\x07\x08\x0c\n\r\t\x0b"[place].into()),
            },
            next => next,
        });
    }
}
