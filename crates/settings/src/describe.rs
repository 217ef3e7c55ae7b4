//! Every setting of a topic, a group or a node, defaults included, as DescribeConfigs and CreateTopics report them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::dynamic::without_listener;
use crate::topic::own_value;
use crate::{Kind, NodeSettings, Scope, Setting, Source, TopicSettings};

/// One setting and its present value. `source as i8` and `kind as i8` are the protocol's numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Described {
    pub name: Cow<'static, str>,
    /// `None` when it has no value, or a sensitive one.
    pub value: Option<String>,
    pub source: Source,
    pub kind: Kind,
    pub read_only: bool,
    pub sensitive: bool,
    /// The values that bear on this setting, strongest first.
    pub synonyms: Vec<Synonym>,
    pub documentation: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Synonym {
    pub name: Cow<'static, str>,
    pub value: Option<String>,
    pub source: Source,
}

impl TopicSettings {
    /// Sorted by name.
    pub fn describe(node: &NodeSettings, overrides: &BTreeMap<String, String>) -> Vec<Described> {
        describe_overrides(Scope::Topic, Source::Topic, node, overrides)
    }
}

pub(crate) fn describe_overrides(
    scope: Scope,
    source: Source,
    node: &NodeSettings,
    overrides: &BTreeMap<String, String>,
) -> Vec<Described> {
    let describe = |setting: &'static Setting| {
        let own = own_value(setting, overrides);
        let synonyms = own.iter().map(|value| (setting, value.as_str(), source));
        // Kafka lists the default of a group's setting, and not that of a topic's.
        let default = setting.default.filter(|_| scope == Scope::Group && setting.inherits.is_empty());
        let default = default.map(|value| (setting, value, Source::Default));
        let synonyms = synonyms
            .chain(node.synonyms(setting.inherits, setting.inherits.first().copied().unwrap_or_default()))
            .chain(default);
        let inherited = node.layers.inherited(setting);
        Described::new(setting, own.as_deref().or(inherited.as_deref()), false, synonyms)
    };
    scope.settings().filter_map(describe).collect()
}

impl NodeSettings {
    /// Sorted by name.
    pub fn describe(&self) -> Vec<Described> {
        let node_id = self.node_id.to_string();
        let describe = |setting: &'static Setting| {
            let own_name = [setting.name];
            let mut families = Scope::Topic.settings().map(|topic| topic.inherits);
            let family = families.find(|names| names.contains(&setting.name)).unwrap_or(&own_name);
            let mut synonyms = self.synonyms(family, setting.name);
            let mut value = self.layers.value(setting.name);
            if setting.name == "broker.id" && value != Some(&node_id) {
                value = Some(&node_id);
                synonyms.insert(0, (setting, &node_id, Source::StaticBroker));
            }
            Described::new(setting, value, !setting.dynamic, synonyms.into_iter())
        };
        Scope::Node.settings().filter_map(describe).collect()
    }

    /// The values of `family`, layer by layer. As in Kafka, the list starts at the first value of `name` itself, so a
    /// time that only `log.retention.hours` gives has no synonyms, and counts as a default.
    fn synonyms(&self, family: &[&str], name: &str) -> Vec<(&'static Setting, &str, Source)> {
        let mut values: Vec<_> = self.layers.values(family).collect();
        values.sort_by_key(|(_, _, source)| *source as i8);
        values.into_iter().skip_while(|(setting, _, _)| setting.name != name).collect()
    }
}

impl Described {
    /// One dynamic key of a broker or of the cluster, alone. One that names no setting may be a secret.
    pub fn dynamic(key: &str, value: &str, source: Source) -> Self {
        let setting = Scope::Node.find(without_listener(key));
        let sensitive = setting.is_none_or(Setting::sensitive);
        let (name, value) = (Cow::<str>::Owned(key.to_owned()), (!sensitive).then(|| value.to_owned()));
        Self {
            synonyms: vec![Synonym { name: name.clone(), value: value.clone(), source }],
            kind: setting.map_or(Kind::Unknown, |setting| setting.kind),
            read_only: Scope::Node.find(key).is_none(),
            documentation: setting.map(Setting::documentation).unwrap_or_default(),
            name,
            value,
            source,
            sensitive,
        }
    }

    /// `None` for an internal setting that nobody has set.
    fn new<'a>(
        setting: &'static Setting,
        value: Option<&str>,
        read_only: bool,
        synonyms: impl Iterator<Item = (&'static Setting, &'a str, Source)>,
    ) -> Option<Self> {
        let shown = |value: &str| (!setting.sensitive()).then(|| value.to_owned());
        let synonyms: Vec<_> = synonyms
            .map(|(from, value, source)| Synonym { name: from.name.into(), value: shown(value), source })
            .collect();
        let source = synonyms.first().map_or(Source::Default, |strongest| strongest.source);
        (!setting.internal || source != Source::Default).then(|| Self {
            name: setting.name.into(),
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
