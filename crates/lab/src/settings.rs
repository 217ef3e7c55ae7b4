//! Settings under Kafka's names, as a lab takes them.
//!
//! A real node only warns about an unknown key, since it may be a plug-in's. A lab has no plug-ins, and a key that
//! did nothing would spoil the experiment, so here it is an error.

use std::collections::BTreeMap;

use klamm_host::Address;
use klamm_settings::{
    ConsumerSettings, Effect, NodeSettings, ProducerSettings, Properties, Scope, SettingsError, StoreKind,
    StreamsSettings, TopicSettings, Warning,
};

use crate::LabError;

#[derive(Debug)]
pub(crate) struct SettingFault {
    pub key: Option<String>,
    pub message: String,
}

impl From<SettingFault> for LabError {
    fn from(fault: SettingFault) -> Self {
        Self::Invalid(fault.message)
    }
}

/// Settings, and the warnings about them.
pub(crate) type Checked<T> = Result<(T, Vec<String>), SettingFault>;
type Reader<T> = fn(&Properties) -> Result<(T, Vec<Warning>), SettingsError>;

/// Where a setting's name has a meaning.
pub(crate) struct Scopes {
    pub node: bool,
    pub topic: bool,
    pub producer: bool,
    pub consumer: bool,
    pub streams: bool,
}

pub(crate) fn scopes_of(key: &str) -> Result<Scopes, String> {
    let scopes = [Scope::Node, Scope::Topic, Scope::Producer, Scope::Consumer, Scope::Streams];
    match scopes.map(|scope| scope.find(key).is_some()) {
        [false, false, false, false, false] => Err(unknown(key, &scopes)),
        [node, topic, producer, consumer, own] => {
            Ok(Scopes { node, topic, producer, consumer, streams: own || producer || consumer })
        }
    }
}

pub(crate) fn node(defaults: &[(&str, String)], given: &[(String, String)]) -> Checked<NodeSettings> {
    read(Scope::Node, defaults, given, NodeSettings::from_properties)
}

pub(crate) fn producer(name: &str, given: &[(String, String)], bootstrap: &[Address]) -> Checked<ProducerSettings> {
    let defaults = client_defaults(name, bootstrap, given)?;
    read(Scope::Producer, &defaults, given, ProducerSettings::from_properties)
}

pub(crate) fn consumer(name: &str, given: &[(String, String)], bootstrap: &[Address]) -> Checked<ConsumerSettings> {
    let mut defaults = client_defaults(name, bootstrap, given)?;
    defaults.push(("group.id", name.to_owned()));
    read(Scope::Consumer, &defaults, given, ConsumerSettings::from_properties)
}

/// All the settings of a Streams instance, as text. `app` is the default for its `application.id`.
pub(crate) fn streams(
    name: &str,
    app: &str,
    given: &[(String, String)],
    bootstrap: &[Address],
) -> Checked<Vec<(String, String)>> {
    const STORE: &str = "default.dsl.store";
    let fault = |key: &str, message| Err(SettingFault { key: Some(key.to_owned()), message });
    for (key, _) in given {
        let (scopes, bare) = scopes_in_streams(key);
        if scopes.iter().all(|scope| scope.find(bare).is_none()) {
            return fault(key, unknown(bare, scopes));
        }
    }
    let mut defaults = client_defaults(name, bootstrap, given)?;
    defaults.extend([("application.id", app.to_owned()), (STORE, "host".to_owned())]);
    let all =
        Vec::from_iter(defaults.into_iter().map(|(key, value)| (key.to_owned(), value)).chain(given.iter().cloned()));
    let (settings, warnings) =
        typed(&Properties::from_pairs("the lab", all.iter().cloned()), StreamsSettings::from_properties)?;
    match settings.default_dsl_store {
        StoreKind::Host | StoreKind::Memory => Ok((all, warnings)),
        _ => fault(STORE, format!("a simulated machine has no real disk; set {STORE} to host or memory")),
    }
}

/// Where a key of a Streams instance may have a meaning, and the key without its prefix.
fn scopes_in_streams(key: &str) -> (&'static [Scope], &str) {
    const PREFIXES: [(&str, &[Scope]); 7] = [
        ("consumer.", &[Scope::Consumer]),
        ("main.consumer.", &[Scope::Consumer]),
        ("restore.consumer.", &[Scope::Consumer]),
        ("global.consumer.", &[Scope::Consumer]),
        ("producer.", &[Scope::Producer]),
        ("admin.", &[Scope::Admin]),
        ("topic.", &[Scope::Topic]),
    ];
    let prefixed = PREFIXES.iter().find_map(|(prefix, scopes)| Some((*scopes, key.strip_prefix(prefix)?)));
    prefixed.unwrap_or((&[Scope::Streams, Scope::Consumer, Scope::Producer, Scope::Admin], key))
}

pub(crate) fn check_topic_setting(key: &str, value: &str) -> Result<(), String> {
    TopicSettings::validate(&BTreeMap::from([(key.to_owned(), value.to_owned())])).map_err(|error| error.0)
}

pub(crate) fn topic_warnings(given: &[(String, String)]) -> impl Iterator<Item = String> {
    given.iter().filter_map(|(key, _)| match Scope::Topic.find(key)?.effect {
        Effect::Ignored(reason) => Some(format!("{key}: ignored: {reason}")),
        Effect::Applied | Effect::Refused(_) => None,
    })
}

/// Without `bootstrap`, the settings are only good for checking.
fn client_defaults(
    name: &str,
    bootstrap: &[Address],
    given: &[(String, String)],
) -> Result<Vec<(&'static str, String)>, SettingFault> {
    const SERVERS: &str = "bootstrap.servers";
    if given.iter().any(|(key, _)| key == SERVERS) {
        let message = format!("the lab sets {SERVERS} itself; remove it");
        return Err(SettingFault { key: Some(SERVERS.to_owned()), message });
    }
    let servers = bootstrap.iter().map(Address::to_string).reduce(|all, next| format!("{all},{next}"));
    Ok(vec![(SERVERS, servers.unwrap_or_else(|| "unused:0".to_owned())), ("client.id", name.to_owned())])
}

fn read<T>(scope: Scope, defaults: &[(&str, String)], given: &[(String, String)], reader: Reader<T>) -> Checked<T> {
    let mut properties = Properties::from_pairs("the lab", defaults.iter().cloned());
    for (key, value) in given {
        if scope.find(key).is_none() {
            return Err(SettingFault { key: Some(key.clone()), message: unknown(key, &[scope]) });
        }
        properties.set("the lab", key, value);
    }
    typed(&properties, reader)
}

fn typed<T>(properties: &Properties, reader: Reader<T>) -> Checked<T> {
    let asks_for_tls =
        |(key, value): &(&str, &str)| key.ends_with("security.protocol") && value.to_uppercase().contains("SSL");
    if let Some((key, _)) = properties.iter().find(asks_for_tls) {
        let message = format!("{key}: cannot be honoured: a simulated machine has no TLS");
        return Err(SettingFault { key: Some(key.to_owned()), message });
    }
    let (settings, warnings) = reader(properties).map_err(|SettingsError { key, reason, .. }| SettingFault {
        message: key.as_ref().map_or(reason.clone(), |key| format!("{key}: {reason}")),
        key,
    })?;
    Ok((settings, warnings.into_iter().map(|Warning { key, reason, .. }| format!("{key}: {reason}")).collect()))
}

fn unknown(key: &str, scopes: &[Scope]) -> String {
    let owner = |scope: &Scope| match scope {
        Scope::Streams => "Streams instance".to_owned(),
        _ => format!("{scope:?}").to_lowercase(),
    };
    if let Some(other) = Scope::ALL.iter().find(|scope| scope.find(key).is_some()) {
        return format!("{key} does not belong here; it is a setting of each {}", owner(other));
    }
    match scopes.iter().find_map(|scope| scope.suggest(key)) {
        Some(close) => format!("unknown setting {key:?}; did you mean {close}?"),
        None => format!("unknown setting {key:?}; docs/settings.md lists them all"),
    }
}
