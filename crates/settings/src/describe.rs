//! Every setting of a topic or a node, defaults included, as DescribeConfigs and CreateTopics report them.

use std::collections::BTreeMap;

use crate::topic::own_value;
use crate::{Kind, NodeSettings, Scope, Setting, Source, TopicSettings};

/// One setting and its present value. `source as i8` and `kind as i8` are the protocol's numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Described {
    pub name: &'static str,
    /// `None` when it has no value, or a sensitive one.
    pub value: Option<String>,
    pub source: Source,
    pub kind: Kind,
    pub read_only: bool,
    pub sensitive: bool,
    /// Every value that bears on this setting, strongest first.
    pub synonyms: Vec<Synonym>,
    pub documentation: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Synonym {
    pub name: &'static str,
    pub value: Option<String>,
    pub source: Source,
}

impl TopicSettings {
    /// Sorted by name.
    pub fn describe(node: &NodeSettings, overrides: &BTreeMap<String, String>) -> Vec<Described> {
        let describe = |setting: &'static Setting| {
            let own = own_value(setting, overrides);
            let synonyms = own.iter().map(|value| (setting, value.as_str(), Source::Topic));
            let synonyms = synonyms.chain(node.layers.values(setting.inherits));
            let inherited = node.layers.inherited(setting);
            Described::new(setting, own.as_deref().or(inherited.as_deref()), false, synonyms)
        };
        Scope::Topic.settings().filter_map(describe).collect()
    }
}

impl NodeSettings {
    /// Sorted by name.
    pub fn describe(&self) -> Vec<Described> {
        let node_id = self.node_id.to_string();
        let describe = |setting: &'static Setting| {
            let own_name = [setting.name];
            let mut families = Scope::Topic.settings().map(|topic| topic.inherits);
            let family = families.find(|names| names.contains(&setting.name)).unwrap_or(&own_name);
            let value = match setting.name {
                "broker.id" => Some(node_id.as_str()),
                _ => self.layers.values(&own_name).next().map(|(_, value, _)| value),
            };
            Described::new(setting, value, !setting.dynamic, self.layers.values(family))
        };
        Scope::Node.settings().filter_map(describe).collect()
    }
}

impl Described {
    /// `None` for an internal setting that nobody has set.
    fn new<'a>(
        setting: &'static Setting,
        value: Option<&str>,
        read_only: bool,
        synonyms: impl Iterator<Item = (&'static Setting, &'a str, Source)>,
    ) -> Option<Self> {
        let shown = |value: &str| (!setting.sensitive()).then(|| value.to_owned());
        let synonyms: Vec<_> =
            synonyms.map(|(from, value, source)| Synonym { name: from.name, value: shown(value), source }).collect();
        let source = synonyms.first().map_or(Source::Default, |strongest| strongest.source);
        (!setting.internal || source != Source::Default).then(|| Self {
            name: setting.name,
            value: value.and_then(shown),
            source,
            kind: setting.kind,
            read_only,
            sensitive: setting.sensitive(),
            synonyms,
            documentation: setting.documentation(),
        })
    }
}
