//! The one table of Kafka's settings. Names, types and defaults are those of Apache Kafka 4.3.1.
//!
//! One line in a `settings!` block yields a row and a typed field, and its doc comment is the row's meaning. To act on
//! a setting that is listed as unused, move its row into such a block.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::setting::Setting;

/// Declares a struct with one field per row. `derived` fields are filled in afterwards, from the rows under `from`.
macro_rules! settings {
    (
        $(#[$attribute:meta])*
        pub struct $name:ident { $(#[doc = $meaning:literal] $field:ident: $type:ty = $row:expr;)* }
        $(derived { $($(#[$derived_doc:meta])* $visibility:vis $derived:ident: $derived_type:ty,)* })?
        $(from { $(#[doc = $input_meaning:literal] $input:expr;)* })?
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name {
            $(#[doc = $meaning] pub $field: $type,)*
            $($($(#[$derived_doc])* $visibility $derived: $derived_type,)*)?
        }

        impl $name {
            pub(crate) const ROWS: &[$crate::Setting] = &[$($row.means($meaning),)* $($($input.means($input_meaning),)*)?];

            /// `value` gives each row's value, already checked against the row.
            pub(crate) fn read<'a>(
                value: impl Fn(&'static $crate::Setting) -> Option<std::borrow::Cow<'a, str>>,
                $($($derived: $derived_type,)*)?
            ) -> Result<Self, $crate::typed::Unreadable> {
                let mut rows = Self::ROWS.iter();
                Ok(Self {
                    $($field: $crate::typed::field(rows.next().expect("a row for each field"), &value)?,)*
                    $($($derived,)*)?
                })
            }
        }
    };
}

/// Rows that share the reason why Klamm does not act on them.
macro_rules! unused {
    ($($effect:ident($reason:expr) => { $($row:expr;)* })*) => { &[$($($row.$effect($reason),)*)*] };
}

mod clients;
mod clients_unused;
mod group;
mod node;
mod security;
mod streams;
mod topic;
mod unused;

pub use clients::{AdminSettings, ClientSettings, ConsumerSettings, ProducerSettings};
pub use node::NodeSettings;
pub use streams::StreamsSettings;
pub use topic::TopicSettings;

/// Whom a setting is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Node,
    Topic,
    Group,
    Producer,
    Consumer,
    Admin,
    /// Without the settings of its clients.
    Streams,
}

impl Scope {
    pub const ALL: [Self; 7] =
        [Self::Node, Self::Topic, Self::Group, Self::Producer, Self::Consumer, Self::Admin, Self::Streams];

    /// Every setting of this scope, by name.
    pub fn settings(self) -> impl Iterator<Item = &'static Setting> {
        self.index().values().copied()
    }

    pub fn find(self, name: &str) -> Option<&'static Setting> {
        self.index().get(name).copied()
    }

    /// The setting that `name` is most likely a misspelling of.
    pub fn suggest(self, name: &str) -> Option<&'static str> {
        const LONGEST_WORTH_COMPARING: usize = 100;
        if name.len() > LONGEST_WORTH_COMPARING {
            return None;
        }
        let name = name.to_lowercase().replace(['_', '-'], ".");
        // A topic's setting in a node's file, or the other way round, is right in all but its name.
        let counterpart = match self {
            Self::Node => Self::Topic.find(&name).and_then(|topic| topic.inherits.first().copied()),
            Self::Topic => self.settings().find(|topic| topic.inherits.contains(&&*name)).map(|topic| topic.name),
            _ => None,
        };
        counterpart.or_else(|| {
            let most = (name.len() / 4).clamp(1, 4);
            let near = self.settings().filter(|known| known.name.len().abs_diff(name.chars().count()) <= most);
            let distances = near.map(|known| (strsim::damerau_levenshtein(&name, known.name), known.name));
            distances.min().filter(|(distance, _)| *distance <= most).map(|(_, name)| name)
        })
    }

    fn index(self) -> &'static BTreeMap<&'static str, &'static Setting> {
        static INDEXES: LazyLock<[BTreeMap<&str, &Setting>; 7]> = LazyLock::new(|| {
            Scope::ALL.map(|scope| scope.parts().iter().copied().flatten().map(|row| (row.name, row)).collect())
        });
        &INDEXES[self as usize]
    }

    fn parts(self) -> &'static [&'static [Setting]] {
        use clients_unused::{ADMIN, CLIENT, CONSUMER, PRODUCER};
        use security::{TLS, UNUSED};
        match self {
            Self::Node => &[NodeSettings::ROWS, unused::NODE, TLS, UNUSED],
            Self::Topic => &[TopicSettings::ROWS, unused::TOPIC],
            Self::Group => &[group::APPLIED, group::UNUSED],
            Self::Producer => &[ClientSettings::ROWS, ProducerSettings::ROWS, CLIENT, PRODUCER, TLS, UNUSED],
            Self::Consumer => &[ClientSettings::ROWS, ConsumerSettings::ROWS, CLIENT, CONSUMER, TLS, UNUSED],
            Self::Admin => &[ClientSettings::ROWS, AdminSettings::ROWS, CLIENT, ADMIN, TLS, UNUSED],
            Self::Streams => &[StreamsSettings::ROWS, streams::UNUSED],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_setting_is_declared_once_and_accepts_its_own_default() {
        for scope in Scope::ALL {
            assert_eq!(scope.parts().iter().map(|part| part.len()).sum::<usize>(), scope.settings().count());
            for setting in scope.settings() {
                if let Some(default) = setting.default {
                    assert_eq!(setting.check(default).as_deref(), Ok(default), "{}", setting.name);
                }
                assert!(setting.inherits.iter().all(|name| Scope::Node.find(name).is_some()), "{}", setting.name);
            }
        }
    }
}
