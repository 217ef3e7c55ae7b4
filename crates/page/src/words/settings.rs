//! The settings in force for the cluster, a node, a topic or a simulated client, and the actions that change them.

use klamm_lab::internal::{ClientKind, ClientPlan, Cluster};
use klamm_settings::{Described, Effect, Scope, Setting, Source};

use super::keys::{Owner, choices, suggestions};
use super::{obstacle_in, text_of};
use crate::protocol::{SettingRow, SettingScope, SettingSheet};
use crate::scene::unqualified;
use crate::shot::is_secret;

const HIDDEN: &str = "[hidden]";
const STATIC: &str = "Read only at startup: start a new run to change it.";
const OF_CONTROLLER: &str =
    "A controller has no dynamic settings of its own: change the cluster's, or start a new run.";
const OUTSIDE: &str = "The lab does not run this client. An outside client's settings are its own, and it does not tell \
                       brokers of them: change them in its program.";

/// As of the present.
pub fn settings(cluster: &Cluster, scope: &SettingScope) -> Result<SettingSheet, String> {
    let (title, note, mut rows) = match scope {
        SettingScope::Cluster | SettingScope::Region(_) => {
            let own = cluster_in(cluster, region_of(scope))?;
            let rows = described_rows(own.describe_defaults(), Scope::Node, Source::DynamicDefault, |setting| {
                (!setting.dynamic).then(|| STATIC.to_owned())
            });
            (
                placed("The cluster", own.name()),
                "The defaults of all brokers. A broker or a topic may override them.",
                rows,
            )
        }
        SettingScope::Node(node) => {
            let lock = |setting: &Setting| match node.starts_with("broker") {
                _ if !setting.dynamic => Some(STATIC.to_owned()),
                true => obstacle_in(&format!("set {node} {}=", setting.name)),
                false => Some(OF_CONTROLLER.to_owned()),
            };
            let rows = described_rows(cluster.describe_node(node)?, Scope::Node, Source::DynamicBroker, lock);
            (node.clone(), "What is set here overrides the cluster's defaults, on this node alone.", rows)
        }
        SettingScope::Topic(topic) => {
            let (region, name) = unqualified(topic);
            let described = cluster_in(cluster, region)?.describe_topic(name)?;
            let rows = described_rows(described, Scope::Topic, Source::Topic, |_| None);
            (
                placed(&format!("topic {name}"), region),
                "What the topic does not set, it inherits from its brokers.",
                rows,
            )
        }
        SettingScope::Mirror(flow) => {
            let note = "The lab's mm2.properties, which all flows share. A scenario's mirror section changes it.";
            (format!("mirror {flow}"), note, mirror_rows(cluster, flow)?)
        }
        SettingScope::Client(id) => match plan_of(cluster, id) {
            Some(plan) => {
                let note = "A change to one of Kafka's settings restarts the client.";
                (format!("{} {}", plan.kind, plan.name), note, client_rows(&plan))
            }
            None => (id.clone(), OUTSIDE, Vec::new()),
        },
    };
    rows.iter_mut().filter(|row| is_secret(&row.value)).for_each(|row| HIDDEN.clone_into(&mut row.value));
    rows.sort_by_key(|row| (!row.is_own, !row.is_changed, row.lock.is_some()));
    Ok(SettingSheet { title, note: note.to_owned(), rows })
}

/// The action that changes one setting. An empty value restores the default.
pub fn setting_action(cluster: &Cluster, scope: &SettingScope, name: &str, value: &str) -> Result<String, String> {
    let sheet = settings(cluster, scope)?;
    let Some(row) = sheet.rows.iter().find(|row| row.name == name) else {
        return Err(if sheet.rows.is_empty() {
            sheet.note
        } else {
            format!("{} has no setting {name:?}", sheet.title)
        });
    };
    row.lock.clone().map_or(Ok(()), Err)?;
    let value = value.trim();
    if value.is_empty() && !row.is_own {
        return Err(format!("{name} is not set here, so there is nothing to take back; give it a value"));
    }
    let (subject, pairs) = match scope {
        SettingScope::Cluster | SettingScope::Region(_) => ("cluster".to_owned(), vec![format!("{name}={value}")]),
        SettingScope::Topic(id) => (format!("topic {}", unqualified(id).1), vec![format!("{name}={value}")]),
        SettingScope::Client(id) => (sheet.title, client_pairs(&plan_of(cluster, id).ok_or(OUTSIDE)?, name, value)),
        SettingScope::Node(_) | SettingScope::Mirror(_) => (sheet.title, vec![format!("{name}={value}")]),
    };
    let action = placed(
        &format!("set {subject} {}", text_of(&pairs)),
        cluster_in(cluster, region_of(scope))?.name().and(region_of(scope)),
    );
    obstacle_in(&action).map_or(Ok(action), Err)
}

fn region_of(scope: &SettingScope) -> Option<&str> {
    match scope {
        SettingScope::Region(region) => Some(region),
        SettingScope::Topic(id) => unqualified(id).0,
        _ => None,
    }
}

fn cluster_in<'a>(lab: &'a Cluster, region: Option<&str>) -> Result<&'a Cluster, String> {
    let region = region.map(|region| lab.topology().region(region)).transpose()?;
    Ok(region.and_then(|region| lab.cluster_of(region)).unwrap_or(lab))
}

fn placed(text: &str, region: Option<&str>) -> String {
    region.map_or_else(|| text.to_owned(), |region| format!("{text} in {region}"))
}

fn mirror_rows(lab: &Cluster, flow: &str) -> Result<Vec<SettingRow>, String> {
    if !lab.mirror_reports().iter().any(|report| report.flow.to_string() == flow) {
        return Err(format!("this lab has no mirror {flow:?}"));
    }
    let row = |(name, value): (String, String)| {
        let is_given = lab.topology().mirror.iter().any(|(key, _)| *key == name);
        let origin = Some(if is_given { "set by the scenario" } else { "set by the topology" }.to_owned());
        SettingRow { value, origin, is_changed: true, lock: Some(STATIC.to_owned()), ..blank_row(&name, "", None) }
    };
    Ok(lab.topology().mirror_settings().into_iter().map(row).collect())
}

/// `own` is the layer that the sheet edits. A setting that Klamm ignores is shown only once it is set there.
fn described_rows(
    settings: Vec<Described>,
    scope: Scope,
    own: Source,
    lock: impl Fn(&Setting) -> Option<String>,
) -> Vec<SettingRow> {
    let row = |described: Described| {
        let setting = scope.find(&described.name)?;
        let strongest = described.synonyms.first();
        let is_own = strongest.is_some_and(|it| it.source == own && it.name == described.name);
        let alias = strongest.filter(|it| it.name != described.name).map(|it| format!(", as {}", it.name));
        let origin = origin(described.source).map(|origin| format!("{origin}{}", alias.unwrap_or_default()));
        let value = described.value.unwrap_or_default();
        let is_changed = is_own || origin.is_some() && value != setting.default.unwrap_or_default();
        (setting.effect == Effect::Applied || is_own).then(|| SettingRow {
            value,
            origin: origin.filter(|_| is_changed),
            is_changed,
            is_own,
            lock: lock(setting),
            ..blank_row(setting.name, &described.documentation, Some(setting))
        })
    };
    let mut rows: Vec<_> = settings.into_iter().filter_map(row).collect();
    // Kafka describes an internal setting, such as a throttle's rate, only once it is set.
    for setting in scope.settings().filter(|setting| setting.internal && setting.effect == Effect::Applied) {
        if let Err(place) = rows.binary_search_by_key(&setting.name, |row| &row.name) {
            let row = blank_row(setting.name, setting.meaning, Some(setting));
            rows.insert(place, SettingRow { value: row.default.clone(), lock: lock(setting), ..row });
        }
    }
    rows
}

fn origin(source: Source) -> Option<&'static str> {
    match source {
        Source::Topic => Some("set for this topic"),
        Source::DynamicBroker => Some("set for this broker"),
        Source::DynamicDefault => Some("set for the cluster"),
        Source::StaticBroker => Some("a node setting of this run"),
        Source::Default | Source::Group => None,
    }
}

fn plan_of(cluster: &Cluster, id: &str) -> Option<ClientPlan> {
    let name = id.strip_prefix("client ")?;
    cluster.client_reports().into_iter().map(|report| report.plan).find(|plan| plan.name == name)
}

fn client_rows(plan: &ClientPlan) -> Vec<SettingRow> {
    let (owner, implied) = (Owner::Client { kind: plan.kind, is_new: false }, plan.implied());
    let own_keys = owner.own_keys().into_iter().map(|(key, meaning)| blank_row(key, meaning, None));
    let kafkas = owner.settings().into_iter().map(|setting| blank_row(setting.name, setting.meaning, Some(setting)));
    let fill = |row: SettingRow| {
        let given = plan.get(given_as(plan, &row.name));
        let implied = implied.iter().find(|(key, _)| *key == row.name).map(|(_, value)| value.as_str());
        let value = given.or(implied).unwrap_or(&row.default).to_owned();
        let origin = match given {
            Some(_) => Some("set for this client"),
            None => (!row.default.is_empty() && value != row.default).then_some("follows from its other settings"),
        };
        let lacks_topic = row.name == "rate" && plan.get(given_as(plan, "topic")).is_none();
        let lock = lacks_topic.then(|| "Give it a `topic` first.".to_owned());
        let (is_changed, is_own, origin) = (origin.is_some(), given.is_some(), origin.map(str::to_owned));
        SettingRow { value, origin, is_changed, is_own, lock, ..row }
    };
    own_keys.chain(kafkas).map(fill).collect()
}

/// `topic` has two spellings.
fn given_as<'a>(plan: &ClientPlan, key: &'a str) -> &'a str {
    if key == "topic" && plan.get("topics").is_some() { "topics" } else { key }
}

/// A producer has `topic` and `rate` together or not at all, and the editor changes one key at a time.
fn client_pairs(plan: &ClientPlan, key: &str, value: &str) -> Vec<String> {
    let pair = format!("{}={value}", given_as(plan, key));
    match (plan.kind, key, value) {
        (ClientKind::Producer, "topic", "") => vec![pair, "rate=".to_owned()],
        (ClientKind::Producer, "topic", _) if plan.get("rate").is_none() => vec![pair, "rate=0".to_owned()],
        (ClientKind::Producer, "rate", "") => vec!["rate=0".to_owned()],
        _ => vec![pair],
    }
}

fn blank_row(name: &str, meaning: &str, setting: Option<&Setting>) -> SettingRow {
    let owned = |words: &[&str]| words.iter().map(|word| word.to_string()).collect();
    SettingRow {
        name: name.to_owned(),
        meaning: meaning.to_owned(),
        value: String::new(),
        default: setting.and_then(|setting| setting.default).unwrap_or_default().to_owned(),
        choices: owned(&choices(name, setting)),
        suggestions: owned(suggestions(name)),
        origin: None,
        is_changed: false,
        is_own: false,
        lock: None,
    }
}
