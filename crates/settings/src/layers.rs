//! Where a node's values come from: layers of overrides, strongest first, over the table's defaults.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::{Scope, Setting};

/// Where a value was set, numbered as in DescribeConfigs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i8)]
pub enum Source {
    Topic = 1,
    /// Set for this broker while it ran.
    DynamicBroker = 2,
    /// Set for all brokers while they ran.
    DynamicDefault = 3,
    /// The node's properties.
    StaticBroker = 4,
    Default = 5,
    Group = 8,
}

type Layer = (Source, BTreeMap<&'static str, String>);

/// Every value in it has passed its row's check. Cloning is cheap.
#[derive(Clone, PartialEq)]
pub(crate) struct Layers(Arc<[Layer]>);

impl Layers {
    pub fn new(properties: BTreeMap<&'static str, String>) -> Self {
        Self(Arc::new([(Source::StaticBroker, properties)]))
    }

    /// The node's properties under these, in place of any earlier dynamic settings.
    pub fn with_dynamic(&self, cluster: BTreeMap<&'static str, String>, own: BTreeMap<&'static str, String>) -> Self {
        let properties = self.0.last().expect("the properties are the weakest layer").clone();
        Self(Arc::new([(Source::DynamicBroker, own), (Source::DynamicDefault, cluster), properties]))
    }

    /// The value that counts, of the node setting called `name`.
    pub fn value(&self, name: &str) -> Option<&str> {
        let set = self.0.iter().find_map(|(_, layer)| layer.get(name));
        set.map(String::as_str).or_else(|| Scope::Node.find(name)?.default)
    }

    /// Every value that the node settings called `names` have, strongest first.
    pub fn values(&self, names: &[&str]) -> impl Iterator<Item = (&'static Setting, &str, Source)> {
        names.iter().filter_map(|name| Scope::Node.find(name)).flat_map(|setting| {
            let set = self.0.iter().filter_map(|(source, layer)| Some((layer.get(setting.name)?.as_str(), *source)));
            let default = setting.default.map(|default| (default, Source::Default));
            set.chain(default).map(move |(value, source)| (setting, value, source))
        })
    }

    /// What a topic or a group gets when it does not set `setting`, in that setting's unit.
    pub fn inherited(&self, setting: &'static Setting) -> Option<Cow<'_, str>> {
        let Some((from, value, _)) = self.values(setting.inherits).next() else {
            return setting.default.map(Cow::Borrowed);
        };
        Some(match value.parse::<i64>() {
            Ok(..0) if setting.name == "retention.ms" => "-1".into(),
            Ok(number) if from.unit_ms() > 1 => number.saturating_mul(from.unit_ms()).to_string().into(),
            _ => value.into(),
        })
    }
}

/// Values are left out, since some are passwords.
impl fmt::Debug for Layers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.0.iter().map(|(source, layer)| (source, layer.keys()))).finish()
    }
}
