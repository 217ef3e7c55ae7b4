//! Compatibility levels and modes, of the registry and of each subject.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::state::Seen;
use super::{Code, Decision, Failure, Outcome, Record, State};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum Level {
    None,
    #[default]
    Backward,
    BackwardTransitive,
    Forward,
    ForwardTransitive,
    Full,
    FullTransitive,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Mode {
    #[default]
    ReadWrite,
    ReadOnly,
    /// Of the whole registry, it overrules the subjects' own modes.
    #[serde(rename = "READONLY_OVERRIDE")]
    ReadOnlyOverride,
    Import,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Config {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compatibility_level: Option<Level>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub normalize: Option<bool>,
}

impl Level {
    /// A new schema must read what older ones wrote.
    pub fn is_backward(self) -> bool {
        matches!(self, Self::Backward | Self::BackwardTransitive | Self::Full | Self::FullTransitive)
    }

    /// Older schemas must read what a new one writes.
    pub fn is_forward(self) -> bool {
        matches!(self, Self::Forward | Self::ForwardTransitive | Self::Full | Self::FullTransitive)
    }

    pub fn is_transitive(self) -> bool {
        matches!(self, Self::BackwardTransitive | Self::ForwardTransitive | Self::FullTransitive)
    }
}

impl Config {
    fn or(self, fallback: Self) -> Self {
        Self {
            compatibility_level: self.compatibility_level.or(fallback.compatibility_level),
            normalize: self.normalize.or(fallback.normalize),
        }
    }
}

/// `None` is the whole registry.
type Scope<'a> = Option<&'a str>;

fn key(scope: Scope<'_>) -> Option<String> {
    scope.map(str::to_owned)
}

/// Reads the name of a level or a mode, in any case.
fn word<T: serde::de::DeserializeOwned>(json: &Value) -> Option<T> {
    serde_json::from_value(json.as_str()?.to_ascii_uppercase().into()).ok()
}

impl State {
    pub(super) fn config_in_force(&self, scope: Scope<'_>) -> Config {
        let of = |scope| self.configs.get(&key(scope)).copied().unwrap_or_default();
        of(scope).or(of(None)).or(Config { compatibility_level: Some(Level::default()), normalize: None })
    }

    pub(super) fn mode_in_force(&self, scope: Scope<'_>) -> Mode {
        match self.modes.get(&None).copied().unwrap_or_default() {
            Mode::ReadOnlyOverride => Mode::ReadOnlyOverride,
            global => self.modes.get(&key(scope)).copied().unwrap_or(global),
        }
    }

    pub(super) fn check_writable(&self, scope: Scope<'_>) -> Result<(), Failure> {
        if matches!(self.mode_in_force(scope), Mode::ReadOnly | Mode::ReadOnlyOverride) {
            let what = scope.map_or("The registry".to_owned(), |subject| format!("Subject {subject}"));
            return Err(Code::NotPermitted.because(format_args!("{what} is in read-only mode")));
        }
        Ok(())
    }

    pub(super) fn get_config(&self, scope: Scope<'_>, inherits: bool) -> Outcome {
        match scope {
            Some(subject) if !inherits && !self.configs.contains_key(&key(scope)) => {
                Err(Code::NoSubjectConfig.because(format_args!("Subject '{subject}' has no compatibility of its own")))
            }
            _ => Decision::reply(self.config_in_force(scope)),
        }
    }

    pub(super) fn set_config(&self, scope: Scope<'_>, mut body: Map<String, Value>) -> Outcome {
        body.retain(|_, value| !value.is_null());
        let mut change = Config::default();
        for (name, value) in &body {
            match (name.as_str(), value) {
                ("compatibility" | "compatibilityLevel", _) => {
                    let levels = "NONE, BACKWARD, FORWARD, FULL, and the last three with _TRANSITIVE";
                    let unknown = || Code::InvalidLevel.because(format!("Invalid level {value}; there are {levels}"));
                    change.compatibility_level = Some(word(value).ok_or_else(unknown)?);
                }
                ("normalize", Value::Bool(normalize)) => change.normalize = Some(*normalize),
                _ => {
                    let cause = "this registry takes only \"compatibility\", and \"normalize\" as true or false";
                    return Err(Code::InvalidLevel.because(format_args!("Cannot set {name:?}: {cause}")));
                }
            }
        }
        if change == Config::default() {
            return Err(Code::InvalidLevel.because("The request sets neither \"compatibility\" nor \"normalize\""));
        }
        self.check_writable(scope)?;
        let config = change.or(self.configs.get(&key(scope)).copied().unwrap_or_default());
        Decision::write(vec![Record::Config(key(scope), Some(config))], body)
    }

    pub(super) fn delete_config(&self, scope: Scope<'_>) -> Outcome {
        if let Some(subject) = scope.filter(|_| !self.configs.contains_key(&key(scope))) {
            return Err(Code::SubjectNotFound.because(format_args!("Subject '{subject}' has no config of its own")));
        }
        self.check_writable(scope)?;
        Decision::write(vec![Record::Config(key(scope), None)], self.config_in_force(scope))
    }

    pub(super) fn get_mode(&self, scope: Scope<'_>, inherits: bool) -> Outcome {
        match scope {
            Some(subject) if !inherits && !self.modes.contains_key(&key(scope)) => {
                Err(Code::NoSubjectMode.because(format_args!("Subject '{subject}' has no mode of its own")))
            }
            _ => Decision::reply(json!({"mode": self.mode_in_force(scope)})),
        }
    }

    pub(super) fn set_mode(&self, scope: Scope<'_>, body: &Map<String, Value>, is_forced: bool) -> Outcome {
        let unknown =
            || Code::InvalidMode.because("Invalid mode; there are READWRITE, READONLY, READONLY_OVERRIDE and IMPORT");
        let mode: Mode = body.get("mode").and_then(word).ok_or_else(unknown)?;
        let has_schemas = self.everything(Seen::Live).any(|it| scope.is_none_or(|subject| subject == it.subject));
        if mode == Mode::Import && self.mode_in_force(scope) != mode && has_schemas && !is_forced {
            return Err(Code::NotPermitted.because("Cannot import over existing subjects without force=true"));
        }
        Decision::write(vec![Record::Mode(key(scope), Some(mode))], json!({"mode": mode}))
    }

    pub(super) fn delete_mode(&self, scope: Scope<'_>) -> Outcome {
        let old = self.modes.get(&key(scope)).copied();
        if let (Some(subject), None) = (scope, old) {
            return Err(Code::SubjectNotFound.because(format_args!("Subject '{subject}' has no mode of its own")));
        }
        Decision::write(vec![Record::Mode(key(scope), None)], json!({"mode": old.unwrap_or_default()}))
    }
}
