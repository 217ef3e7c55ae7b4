//! One row of the table, and the check of a value against it. Refusals are worded as Kafka words them.

use crate::ThrottledReplicas;

/// How Kafka spells "no limit" where -1 is not allowed.
pub(crate) const UNLIMITED: &str = "9223372036854775807";

/// What is known about one of Kafka's settings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Setting {
    pub name: &'static str,
    pub kind: Kind,
    pub default: Option<&'static str>,
    pub required: bool,
    pub allowed: Allowed,
    /// Empty for most settings that Klamm does not act on.
    pub meaning: &'static str,
    pub effect: Effect,
    /// For a topic's or a group's setting, the node settings that it falls back on, strongest first.
    pub inherits: &'static [&'static str],
    /// Whether this node setting may change while the node runs.
    pub dynamic: bool,
    /// Described only when set, as in Kafka.
    pub internal: bool,
    /// Whether a misspelling of it is an error, since the default is unsafe for whoever sets it.
    pub(crate) guards: bool,
    any_case: bool,
}

/// A value's type, numbered as in DescribeConfigs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i8)]
pub enum Kind {
    /// Of a dynamic key that names no setting.
    Unknown = 0,
    Boolean = 1,
    String = 2,
    Int = 3,
    Short = 4,
    Long = 5,
    Double = 6,
    List = 7,
    Class = 8,
    Password = 9,
}

/// Which values are valid, beside the default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allowed {
    Any,
    AtLeast(i64),
    Between(i64, i64),
    /// For a list, this holds for each item.
    OneOf(&'static [&'static str]),
    /// See [`ThrottledReplicas`].
    Replicas,
}

/// What Klamm does when a setting is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Applied,
    /// It gets a warning with this reason.
    Ignored(&'static str),
    /// Ignoring it would be unsafe, so any value but the default is an error with this reason.
    Refused(&'static str),
}

macro_rules! constructors {
    ($($function:ident => $kind:ident),*) => {$(
        pub(crate) const fn $function(name: &'static str) -> Setting {
            Setting::new(name, Kind::$kind)
        }
    )*};
}

constructors!(boolean => Boolean, string => String, int => Int, short => Short, long => Long, double => Double);
constructors!(list => List, class => Class, password => Password);

impl Setting {
    /// Whether the value must never be shown.
    pub fn sensitive(&self) -> bool {
        self.kind == Kind::Password
    }

    /// The meaning, and whether Klamm acts on it.
    pub fn documentation(&self) -> String {
        match self.effect {
            Effect::Applied => self.meaning.to_owned(),
            Effect::Ignored(reason) => format!("{} Ignored: {reason}.", self.meaning).trim_start().to_owned(),
            Effect::Refused(reason) => format!("{} Refused: {reason}.", self.meaning).trim_start().to_owned(),
        }
    }

    /// The value in its usual spelling, or why it is invalid.
    pub fn check(&self, value: &str) -> Result<String, String> {
        let value = value.trim();
        if Some(value) == self.default {
            return Ok(value.to_owned());
        }
        let not_a_number = |kind: &str| format!("Not a number of type {kind}");
        match self.kind {
            Kind::Boolean if ["true", "false"].iter().any(|word| value.eq_ignore_ascii_case(word)) => {
                Ok(value.to_ascii_lowercase())
            }
            Kind::Boolean => Err("Expected value to be either true or false".to_owned()),
            Kind::Short => self.check_integer(value.parse::<i16>().map_err(|_| not_a_number("SHORT"))?.into()),
            Kind::Int => self.check_integer(value.parse::<i32>().map_err(|_| not_a_number("INT"))?.into()),
            Kind::Long => self.check_integer(value.parse().map_err(|_| not_a_number("LONG"))?),
            Kind::Double => {
                let number = value.parse::<f64>().ok().filter(|number| number.is_finite());
                let number = number.ok_or_else(|| not_a_number("DOUBLE"))?;
                self.check_range(|bound| number < bound as f64, |bound| number > bound as f64)?;
                Ok(format!("{number:?}"))
            }
            Kind::List if self.allowed == Allowed::Replicas => ThrottledReplicas::check(self.name, value),
            Kind::List => Ok(items(value).map(|item| self.check_word(item)).collect::<Result<Vec<_>, _>>()?.join(",")),
            Kind::String | Kind::Class | Kind::Password | Kind::Unknown => self.check_word(value).map(str::to_owned),
        }
    }

    /// How many milliseconds one unit of this setting lasts. Kafka's names always end in their unit.
    pub(crate) fn unit_ms(&self) -> i64 {
        match self.name.rsplit('.').next() {
            Some("seconds") => 1_000,
            Some("minutes") => 60_000,
            Some("hours") => 3_600_000,
            _ => 1,
        }
    }

    fn check_integer(&self, number: i64) -> Result<String, String> {
        self.check_range(|bound| number < bound, |bound| number > bound)?;
        Ok(number.to_string())
    }

    fn check_range(&self, below: impl Fn(i64) -> bool, above: impl Fn(i64) -> bool) -> Result<(), String> {
        match self.allowed {
            Allowed::AtLeast(least) | Allowed::Between(least, _) if below(least) => {
                Err(format!("Value must be at least {least}"))
            }
            Allowed::Between(_, most) if above(most) => Err(format!("Value must be no more than {most}")),
            _ => Ok(()),
        }
    }

    fn check_word<'a>(&self, word: &'a str) -> Result<&'a str, String> {
        let Allowed::OneOf(choices) = self.allowed else { return Ok(word) };
        let matches = |choice: &&str| *choice == word || self.any_case && choice.eq_ignore_ascii_case(word);
        choices.iter().copied().find(matches).ok_or_else(|| format!("String must be one of: {}", choices.join(", ")))
    }
}

/// The words that rows are written in.
impl Setting {
    const fn new(name: &'static str, kind: Kind) -> Self {
        Self {
            name,
            kind,
            default: None,
            required: false,
            allowed: Allowed::Any,
            meaning: "",
            effect: Effect::Applied,
            inherits: &[],
            dynamic: false,
            internal: false,
            guards: false,
            any_case: false,
        }
    }

    pub(crate) const fn default(self, value: &'static str) -> Self {
        Self { default: Some(value), ..self }
    }

    pub(crate) const fn required(self) -> Self {
        Self { required: true, ..self }
    }

    pub(crate) const fn at_least(self, least: i64) -> Self {
        Self { allowed: Allowed::AtLeast(least), ..self }
    }

    pub(crate) const fn between(self, least: i64, most: i64) -> Self {
        Self { allowed: Allowed::Between(least, most), ..self }
    }

    pub(crate) const fn one_of(self, choices: &'static [&'static str]) -> Self {
        Self { allowed: Allowed::OneOf(choices), ..self }
    }

    pub(crate) const fn of_replicas(self) -> Self {
        Self { allowed: Allowed::Replicas, ..self }
    }

    pub(crate) const fn guards(self) -> Self {
        Self { guards: true, ..self }
    }

    pub(crate) const fn any_case(self) -> Self {
        Self { any_case: true, ..self }
    }

    pub(crate) const fn means(self, meaning: &'static str) -> Self {
        Self { meaning: meaning.trim_ascii(), ..self }
    }

    pub(crate) const fn ignored(self, reason: &'static str) -> Self {
        Self { effect: Effect::Ignored(reason), ..self }
    }

    pub(crate) const fn refused(self, reason: &'static str) -> Self {
        Self { effect: Effect::Refused(reason), ..self }
    }

    pub(crate) const fn inherits(self, node_settings: &'static [&'static str]) -> Self {
        Self { inherits: node_settings, ..self }
    }

    pub(crate) const fn dynamic(self) -> Self {
        Self { dynamic: true, ..self }
    }

    pub(crate) const fn internal(self) -> Self {
        Self { internal: true, ..self }
    }
}

/// The items of a comma-separated list.
pub(crate) fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}
