//! The mechanisms and users of a listener, and the login of a node or a client.

use klamm_wire::sasl::{Login, Mechanism, Users};

use super::jaas::Jaas;
use super::{Credentials, LISTENER_PREFIX, Protection};
use crate::SettingsError;
use crate::given::Given;
use crate::problem::quoted;
use crate::setting::items;

pub(super) const JAAS: &str = "sasl.jaas.config";
const MECHANISMS: &str = "sasl.enabled.mechanisms";
const CHOICES: &str = "PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512";

pub(super) fn of_listener(given: &mut Given<'_>, listener: &str) -> Result<(Vec<Mechanism>, Users), SettingsError> {
    let (key, names) = given.for_listener(Some(listener), MECHANISMS)?;
    let mechanisms = items(&names).map(Mechanism::named).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty());
    let unknown = || format!("must list only {CHOICES} for listener {listener}, and is {}", quoted(&names));
    let mechanisms = mechanisms.ok_or_else(|| given.error(&key, unknown()))?;
    let mut users = Users::default();
    for &mechanism in &mechanisms {
        let key = jaas_key(listener, mechanism);
        match mechanism {
            Mechanism::Plain => users = jaas(given, &key)?.users().map_err(|reason| given.error(&key, reason))?,
            // Kafka demands the setting, though the users are in the cluster's metadata.
            Mechanism::Scram(_) if given.take_for_listener(&key).is_some() => drop(jaas(given, &key)?),
            Mechanism::Scram(_) => {}
        }
    }
    Ok((mechanisms, users))
}

pub(super) fn of_node(given: &mut Given<'_>, listener: &str, mechanism_key: &str) -> Result<Login, SettingsError> {
    let mechanism = mechanism(given, mechanism_key)?;
    let key = jaas_key(listener, mechanism);
    jaas(given, &key)?.login(mechanism).map_err(|reason| given.error(&key, reason))
}

/// For [`Protection::node_login`].
pub(super) fn admitted(
    given: &Given<'_>,
    mechanism_key: &str,
    own: &Credentials,
    listener: &Protection,
) -> Result<Option<Login>, SettingsError> {
    match &own.login {
        Some(Login { mechanism, .. }) if !listener.mechanisms.contains(mechanism) => {
            Err(given.error(mechanism_key, format!("is {mechanism}, which {MECHANISMS} must list too")))
        }
        login => Ok(login.clone().filter(|login| login.mechanism != Mechanism::Plain)),
    }
}

pub(super) fn of_client(given: &Given<'_>) -> Result<Login, SettingsError> {
    let mechanism = mechanism(given, "sasl.mechanism")?;
    if !given.has(JAAS) {
        return Err(given.missing(JAAS, "must be set when security.protocol is SASL_PLAINTEXT or SASL_SSL"));
    }
    Jaas::parse(given.text(JAAS)).and_then(|jaas| jaas.login(mechanism)).map_err(|reason| given.error(JAAS, reason))
}

fn mechanism(given: &Given<'_>, key: &str) -> Result<Mechanism, SettingsError> {
    let name = given.text(key);
    Mechanism::named(name).ok_or_else(|| given.missing(key, &format!("must be {CHOICES}, and is {}", quoted(name))))
}

pub(super) fn jaas_key(listener: &str, mechanism: Mechanism) -> String {
    format!("{LISTENER_PREFIX}{listener}.{mechanism}.{JAAS}").to_lowercase()
}

fn jaas(given: &mut Given<'_>, key: &str) -> Result<Jaas, SettingsError> {
    let found = given.take_for_listener(key);
    let (key, text) = found.ok_or_else(|| given.error(key, "must be set, since the listener uses that mechanism"))?;
    Jaas::parse(text).map_err(|reason| given.error(key, reason))
}
