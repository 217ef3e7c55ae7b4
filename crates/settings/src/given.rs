//! Properties held against the table: each is accepted, warned about or refused.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::problem::{UNNAMED, quoted};
use crate::security::LISTENER_PREFIX;
use crate::setting::items;
use crate::typed::{Typed, Unreadable};
use crate::{Effect, Properties, Scope, Setting, SettingsError, Warning};

/// The known settings among some properties, each valid on its own.
pub(crate) struct Given<'a> {
    scope: Scope,
    properties: &'a Properties,
    pub values: BTreeMap<&'static str, String>,
    /// A node's keys that start with a listener, each with its value until that is taken.
    pub for_listeners: BTreeMap<&'a str, Option<&'a str>>,
    warnings: Vec<Warning>,
}

impl<'a> Given<'a> {
    pub fn check(scope: Scope, properties: &'a Properties) -> Result<Self, SettingsError> {
        let given = Self::partly(scope, properties)?;
        match scope.settings().find(|setting| setting.required && !given.has(setting.name)) {
            Some(missing) => Err(given.missing(missing.name, "must be set")),
            None => Ok(given),
        }
    }

    /// Requires no setting.
    pub fn partly(scope: Scope, properties: &'a Properties) -> Result<Self, SettingsError> {
        let (values, for_listeners, warnings) = Default::default();
        let mut given = Self { scope, properties, values, for_listeners, warnings };
        for (key, value) in properties.iter() {
            match scope.find(key) {
                Some(setting) => given.accept(setting, value)?,
                None if scope == Scope::Node && key.starts_with(LISTENER_PREFIX) => {
                    given.for_listeners.insert(key, Some(value));
                }
                None => given.unknown(key)?,
            }
        }
        Ok(given)
    }

    fn accept(&mut self, setting: &'static Setting, value: &str) -> Result<(), SettingsError> {
        let value = setting.check(value).map_err(|reason| self.invalid(setting.name, &reason))?;
        match setting.effect {
            Effect::Refused(reason) if value != setting.default.unwrap_or_default() => {
                return Err(self.error(setting.name, format!("cannot be honoured: {reason}")));
            }
            Effect::Ignored(reason) => self.warn(setting.name, format!("ignored: {reason}")),
            Effect::Applied | Effect::Refused(_) => {}
        }
        self.values.insert(setting.name, value);
        Ok(())
    }

    /// Kafka hands unknown keys to its plug-ins, so a file that works there may hold any.
    fn unknown(&mut self, key: &str) -> Result<(), SettingsError> {
        let reason = match self.scope.suggest(key) {
            Some(name) if self.row(name).guards && !self.value_is_blank(key) => {
                return Err(self.error(key, format!("unknown; did you mean {name}? That one is unsafe to ignore")));
            }
            Some(name) if matches!(self.row(name).effect, Effect::Refused(_)) && !self.value_is_blank(key) => {
                return Err(self.error(key, format!("unknown; did you mean {name}? That one cannot be honoured")));
            }
            Some(name) => format!("unknown, and ignored; did you mean {name}?"),
            None => {
                let SettingsError { origin, key, reason } = self.stray(key, "unknown, and ignored");
                self.warnings.push(Warning { origin, key: key.unwrap_or_default(), reason });
                return Ok(());
            }
        };
        self.warn(key, reason);
        Ok(())
    }

    fn value_is_blank(&self, key: &str) -> bool {
        self.properties.get(key).is_none_or(|value| value.trim().is_empty())
    }

    fn row(&self, name: &str) -> &'static Setting {
        self.scope.find(name).expect("the table lists every setting that is read")
    }

    /// The key as it was written, in whichever case, and its value.
    pub fn take_for_listener(&mut self, key: &str) -> Option<(&'a str, &'a str)> {
        let (&key, value) = self.for_listeners.iter_mut().rfind(|(written, _)| written.eq_ignore_ascii_case(key))?;
        value.take();
        Some((key, self.properties.get(key)?))
    }

    /// The key that counts for a setting which a listener may have a value of its own for, and that value.
    pub fn for_listener(&mut self, listener: Option<&str>, name: &str) -> Result<(String, String), SettingsError> {
        match listener.and_then(|listener| self.take_for_listener(&format!("{LISTENER_PREFIX}{listener}.{name}"))) {
            Some((key, value)) => {
                Ok((key.to_owned(), self.row(name).check(value).map_err(|reason| self.invalid(key, &reason))?))
            }
            None => Ok((name.to_owned(), self.text(name).to_owned())),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    /// The given value or the default.
    pub fn value(&self, setting: &Setting) -> Option<Cow<'_, str>> {
        self.values.get(setting.name).map(String::as_str).or(setting.default).map(Cow::Borrowed)
    }

    /// The given value or the default; empty when there is neither.
    pub fn text(&self, name: &str) -> &str {
        self.values.get(name).map(String::as_str).or(self.row(name).default).unwrap_or_default()
    }

    pub fn list(&self, name: &str) -> impl Iterator<Item = &str> {
        items(self.text(name))
    }

    pub fn typed<T: Typed>(&self, name: &str) -> Result<T, SettingsError> {
        T::read(self.text(name), self.row(name)).map_err(|reason| self.invalid(name, &reason))
    }

    /// Fails unless `small` is at most `large`, and blames whichever of them was set.
    pub fn require_at_most(&self, small: &str, large: &str, why: &str) -> Result<(), SettingsError> {
        let (small_value, large_value) = (self.typed::<u64>(small)?, self.typed::<u64>(large)?);
        if small_value <= large_value {
            return Ok(());
        }
        let blamed = if self.has(small) { small } else { large };
        Err(self.error(blamed, format!("{small} ({small_value}) must not exceed {large} ({large_value}), {why}")))
    }

    pub fn error(&self, key: &str, reason: impl Into<String>) -> SettingsError {
        SettingsError { origin: self.properties.origin(key), key: Some(key.to_owned()), reason: reason.into() }
    }

    /// For a key that is no setting. It may be a line of a private key that has lost its backslash.
    pub fn stray(&self, key: &str, reason: &str) -> SettingsError {
        let is_like_base64 = !key.contains(['.', '_']) && key.contains(|c: char| c.is_ascii_uppercase());
        let shown = if is_like_base64 { UNNAMED } else { key };
        SettingsError { key: Some(shown.to_owned()), ..self.error(key, reason) }
    }

    pub fn invalid(&self, key: &str, reason: &str) -> SettingsError {
        self.error(key, format!("invalid value {}: {reason}", quoted(self.properties.get(key).unwrap_or_default())))
    }

    pub fn unreadable(&self, Unreadable { name, reason }: Unreadable) -> SettingsError {
        self.invalid(name, &reason)
    }

    /// Points at a misspelling of `name`, if there is one.
    pub fn missing(&self, name: &str, reason: &str) -> SettingsError {
        let misspelt = |key: &&str| self.scope.find(key).is_none() && self.scope.suggest(key) == Some(name);
        match self.properties.iter().map(|(key, _)| key).find(misspelt) {
            Some(key) => self.error(key, format!("unknown; did you mean {name}? It {reason}")),
            None => self.error(name, reason),
        }
    }

    pub fn warn(&mut self, key: &str, reason: impl Into<String>) {
        self.warnings.push(Warning { origin: self.properties.origin(key), key: key.to_owned(), reason: reason.into() });
    }

    /// In the order of the file.
    pub fn into_warnings(mut self) -> Vec<Warning> {
        self.warnings.sort_by_key(|warning| warning.origin.line.unwrap_or(u32::MAX));
        self.warnings
    }
}
