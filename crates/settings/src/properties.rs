//! Properties files, read as `java.util.Properties` reads them. Each entry remembers where it came from.
//!
//! Unlike Java, this also takes UTF-8, and UTF-16 with a byte order mark, because editors write them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::SettingsError;

const BLANKS: [char; 3] = [' ', '\t', '\x0c'];

/// Keys and their values. A later entry replaces an earlier one with the same key.
#[derive(Clone, PartialEq, Eq)]
pub struct Properties {
    /// Blamed for what is missing.
    source: Arc<str>,
    entries: BTreeMap<String, (String, Origin)>,
}

/// Values are left out, since some are passwords.
impl fmt::Debug for Properties {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.entries.keys()).finish()
    }
}

/// Where an entry was set: a file and a line, or a name such as `--override`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub source: Arc<str>,
    pub line: Option<u32>,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.source.contains(char::is_control) {
            true => write!(f, "{:?}", self.source)?,
            false => f.write_str(&self.source)?,
        }
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

impl Properties {
    /// No entries. `source` is what messages call these properties.
    pub fn new(source: &str) -> Self {
        Self { source: source.into(), entries: BTreeMap::new() }
    }

    pub fn from_pairs(source: &str, pairs: impl IntoIterator<Item = (impl ToString, impl ToString)>) -> Self {
        let mut properties = Self::new(source);
        for (key, value) in pairs {
            properties.set(source, key, value);
        }
        properties
    }

    /// Reads the bytes of the file called `file`.
    pub fn parse(file: &str, bytes: &[u8]) -> Result<Self, SettingsError> {
        let mut properties = Self::new(file);
        let text = decode(bytes).map_err(|reason| SettingsError {
            origin: properties.origin(""),
            key: None,
            reason: reason.to_owned(),
        })?;
        for (line, entry) in logical_lines(&text) {
            let origin = Origin { source: properties.source.clone(), line: Some(line) };
            let (key, value) = split(&entry);
            let (Some(key), Some(value)) = (unescape(key), unescape(value)) else {
                let reason = r"\u needs four hexadecimal digits; write a backslash itself as \\".to_owned();
                return Err(SettingsError { origin, key: Some(key.to_owned()), reason });
            };
            properties.entries.insert(key, (value, origin));
        }
        Ok(properties)
    }

    /// Sets one entry, which messages will say came from `source`.
    pub fn set(&mut self, source: &str, key: impl ToString, value: impl ToString) {
        self.entries.insert(key.to_string(), (value.to_string(), Origin { source: source.into(), line: None }));
    }

    /// Sets the `KEY=VALUE` that was given to a flag such as `--override`.
    pub fn set_assignment(&mut self, flag: &str, assignment: &str) -> Result<(), SettingsError> {
        let Some((key, value)) = assignment.split_once('=').filter(|(key, _)| !key.trim().is_empty()) else {
            let origin = Origin { source: flag.into(), line: None };
            let reason = "expected KEY=VALUE".to_owned();
            return Err(SettingsError { origin, key: Some(assignment.to_owned()), reason });
        };
        self.set(flag, key.trim(), value);
        Ok(())
    }

    /// Lays `stronger` over these. Its entries keep their origins.
    pub fn extend(&mut self, stronger: &Self) {
        self.entries.extend(stronger.entries.clone());
    }

    /// The entries for which `rename` has a key, under that key. They keep their origins.
    pub(crate) fn select<'a>(&'a self, rename: impl Fn(&'a str) -> Option<&'a str>) -> Self {
        let entries = self.entries.iter().filter_map(|(key, entry)| Some((rename(key)?.to_owned(), entry.clone())));
        Self { source: self.source.clone(), entries: entries.collect() }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.entries.get(key).map(|(value, _)| value.as_str())
    }

    /// Keys and values, in the order of the keys.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries.iter().map(|(key, (value, _))| (key.as_str(), value.as_str()))
    }

    /// Where `key` was set, or else where it is missing from.
    pub fn origin(&self, key: &str) -> Origin {
        let missing = || Origin { source: self.source.clone(), line: None };
        self.entries.get(key).map_or_else(missing, |(_, origin)| origin.clone())
    }
}

fn decode(bytes: &[u8]) -> Result<String, &'static str> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks();
        let text = String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>());
        text.ok().filter(|_| rest.is_empty()).ok_or("the file starts as UTF-16, but is damaged or cut short")
    };
    let text = match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => {
            let latin1 = |_| rest.iter().copied().map(char::from).collect();
            str::from_utf8(rest).map_or_else(latin1, str::to_owned)
        }
    };
    if text.contains('\0') {
        return Err("the file holds NUL bytes, so it is not text; save it as UTF-8");
    }
    Ok(text)
}

/// Each entry with the number of its first line: comments and blank lines dropped, continuations joined.
fn logical_lines(text: &str) -> Vec<(u32, String)> {
    let mut entries = Vec::new();
    let (mut first, mut entry) = (0, String::new());
    for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
        let line = line.trim_start_matches(BLANKS);
        if entry.is_empty() {
            if line.is_empty() || line.starts_with(['#', '!']) {
                continue;
            }
            first = number;
        }
        entry.push_str(line);
        if (line.len() - line.trim_end_matches('\\').len()) % 2 == 1 {
            entry.pop();
        } else {
            entries.push((first, std::mem::take(&mut entry)));
        }
    }
    entries.extend((!entry.is_empty()).then_some((first, entry)));
    entries
}

/// The key ends at the first `=`, `:` or blank that is not escaped.
fn split(entry: &str) -> (&str, &str) {
    let mut escaped = false;
    let end = entry.find(|c| {
        let ends = !escaped && (c == '=' || c == ':' || BLANKS.contains(&c));
        escaped = !escaped && c == '\\';
        ends
    });
    let (key, rest) = entry.split_at(end.unwrap_or(entry.len()));
    let rest = rest.trim_start_matches(BLANKS);
    (key, rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start_matches(BLANKS))
}

/// Works in UTF-16, since two `\u` escapes can make one character.
fn unescape(text: &str) -> Option<String> {
    let mut units = Vec::new();
    let mut characters = text.chars();
    while let Some(mut character) = characters.next() {
        if character == '\\' {
            character = match characters.next()? {
                't' => '\t',
                'n' => '\n',
                'r' => '\r',
                'f' => '\x0c',
                'u' => {
                    units
                        .push((0..4).try_fold(0, |unit, _| Some(unit << 4 | characters.next()?.to_digit(16)? as u16))?);
                    continue;
                }
                other => other,
            };
        }
        units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
    }
    Some(String::from_utf16_lossy(&units))
}
