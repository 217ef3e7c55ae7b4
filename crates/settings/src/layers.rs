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
    /// The node's properties.
    StaticBroker = 4,
    Default = 5,
}

type Layer = (Source, BTreeMap<&'static str, String>);

/// Every value in it has passed its row's check. Cloning is cheap.
#[derive(Clone, PartialEq)]
pub(crate) struct Layers(Arc<[Layer]>);

impl Layers {
    pub fn new(properties: BTreeMap<&'static str, String>) -> Self {
        Self(Arc::new([(Source::StaticBroker, properties)]))
    }

    /// As if the node's properties gave `name` this value.
    pub fn with_property(&self, name: &'static str, value: String) -> Self {
        let mut layers = self.0.to_vec();
        let (_, properties) = layers.last_mut().expect("the properties are the weakest layer");
        properties.insert(name, value);
        Self(layers.into())
    }

    /// Every value that the node settings called `names` have, strongest first.
    pub fn values(&self, names: &[&str]) -> impl Iterator<Item = (&'static Setting, &str, Source)> {
        names.iter().filter_map(|name| Scope::Node.find(name)).flat_map(|setting| {
            let set = self.0.iter().filter_map(|(source, layer)| Some((layer.get(setting.name)?.as_str(), *source)));
            let default = setting.default.map(|default| (default, Source::Default));
            set.chain(default).map(move |(value, source)| (setting, value, source))
        })
    }

    /// What a topic gets when it does not set `setting`, in that setting's unit.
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
