//! Who must log in, what a node or a client logs in with, and who judges requests.

use std::collections::BTreeSet;

use klamm_wire::sasl::{Login, PLAIN, Users};

use crate::given::Given;
use crate::jaas::Jaas;
use crate::problem::quoted;
use crate::setting::items;
use crate::{Effect, Listener, Roles, Scope, SettingsError};

pub(crate) const SASL_PLAINTEXT: &str = "SASL_PLAINTEXT";
pub(crate) const LISTENER_PREFIX: &str = "listener.name.";
const STANDARD_AUTHORIZER: &str = "org.apache.kafka.metadata.authorizer.StandardAuthorizer";
const JAAS: &str = "sasl.jaas.config";
const MECHANISMS: &str = "sasl.enabled.mechanisms";

/// How a node proves who it is, and how it judges others. Each [`Listener`] has its own users.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Security {
    /// Without one, every request is allowed.
    pub authorizer: Option<Authorizer>,
    /// For the controllers' listener, if that asks for one.
    pub controller_login: Option<Login>,
    /// For the inter-broker listener, if that asks for one.
    pub broker_login: Option<Login>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Authorizer {
    /// Principals that no ACL applies to.
    pub super_users: BTreeSet<String>,
    /// Whether a resource that has no ACL is open to everyone, rather than to nobody.
    pub is_open_by_default: bool,
}

/// `controllers_need_login` is about the first of `controller.listener.names`, which a broker does not listen on.
pub(crate) fn of_node(
    given: &mut Given<'_>,
    roles: Roles,
    listeners: &[Listener],
    controllers_need_login: bool,
) -> Result<Security, SettingsError> {
    let controller_name = given.list("controller.listener.names").next().unwrap_or_default().to_owned();
    let inter_broker = listeners.iter().find(|it| roles.broker && it.inter_broker && it.users.is_some());
    let mut login = |listener: &str, mechanism: &str| {
        require_plain(given, mechanism)?;
        let key = jaas_key(listener);
        jaas(given, &key)?.login().map_err(|reason| given.error(&key, reason))
    };
    let controller_login =
        controllers_need_login.then(|| login(&controller_name, "sasl.mechanism.controller.protocol"));
    let broker_login = inter_broker.map(|it| login(&it.name, "sasl.mechanism.inter.broker.protocol"));
    let (controller_login, broker_login) = (controller_login.transpose()?, broker_login.transpose()?);
    let authorizer = authorizer(given)?;
    if let Some(authorizer) = authorizer.as_ref().filter(|it| it.is_open_by_default) {
        warn_of_strangers(given, listeners, authorizer)?;
    }
    check_unread_listener_settings(given)?;
    Ok(Security { authorizer, controller_login, broker_login })
}

/// To a controller that has not read its ACLs yet, an open cluster has none, so whoever logs in passes for a voter.
fn warn_of_strangers(
    given: &mut Given<'_>,
    listeners: &[Listener],
    authorizer: &Authorizer,
) -> Result<(), SettingsError> {
    for listener in listeners.iter().filter(|it| it.controller && it.users.is_some()) {
        let key = jaas_key(&listener.name);
        if jaas(given, &key)?.user_names().any(|name| !authorizer.super_users.contains(&format!("User:{name}"))) {
            let reason = "has users that are not in super.users. With allow.everyone.if.no.acl.found they can act as \
                          controllers while this node starts, whatever the ACLs say; list only the nodes here";
            given.warn(&key, reason);
        }
    }
    Ok(())
}

/// Who may log in on a listener that uses SASL.
pub(crate) fn users(given: &mut Given<'_>, listener: &str) -> Result<Users, SettingsError> {
    let own = format!("{LISTENER_PREFIX}{}.{MECHANISMS}", listener.to_lowercase());
    let (key, mechanisms) = match given.take_for_listener(&own) {
        Some(mechanisms) => (own.as_str(), mechanisms),
        None => (MECHANISMS, given.text(MECHANISMS)),
    };
    if !items(mechanisms).eq([PLAIN]) {
        return Err(given.error(key, format!("must be {PLAIN} for listener {listener}: Klamm has no other mechanism")));
    }
    let key = jaas_key(listener);
    jaas(given, &key)?.users().map_err(|reason| given.error(&key, reason))
}

pub(crate) fn of_client(given: &mut Given<'_>) -> Result<Option<Login>, SettingsError> {
    const PROTOCOL: &str = "security.protocol";
    match given.text(PROTOCOL) {
        SASL_PLAINTEXT => {}
        "PLAINTEXT" => {
            if given.has(JAAS) {
                given.warn(JAAS, format!("ignored: {PROTOCOL} is not {SASL_PLAINTEXT}"));
            }
            return Ok(None);
        }
        _ => return Err(given.error(PROTOCOL, "cannot be honoured: Klamm has no TLS, so traffic would go unprotected")),
    }
    require_plain(given, "sasl.mechanism")?;
    if !given.has(JAAS) {
        return Err(given.missing(JAAS, &format!("must be set when {PROTOCOL} is {SASL_PLAINTEXT}")));
    }
    Jaas::parse(given.text(JAAS)).and_then(|jaas| jaas.login()).map(Some).map_err(|reason| given.error(JAAS, reason))
}

/// The name of the setting in a key that may start with a listener, and then a mechanism.
pub(crate) fn without_prefixes(key: &str) -> &str {
    let mut ends = key.match_indices('.').map(|(at, _)| &key[at + 1..]).filter(|_| key.starts_with(LISTENER_PREFIX));
    ends.find(|end| Scope::Node.find(end).is_some()).unwrap_or(key)
}

fn require_plain(given: &Given<'_>, key: &str) -> Result<(), SettingsError> {
    match given.text(key) {
        PLAIN => Ok(()),
        other => Err(given.missing(key, &format!("must be {PLAIN}, Klamm's only mechanism, and is {}", quoted(other)))),
    }
}

fn jaas_key(listener: &str) -> String {
    format!("{LISTENER_PREFIX}{}.plain.{JAAS}", listener.to_lowercase())
}

fn jaas(given: &mut Given<'_>, key: &str) -> Result<Jaas, SettingsError> {
    let text = given.take_for_listener(key);
    let text =
        text.ok_or_else(|| given.error(key, format!("must be set, since the listener uses {SASL_PLAINTEXT}")))?;
    Jaas::parse(text).map_err(|reason| given.error(key, reason))
}

/// What is refused for a node is refused for one of its listeners too.
fn check_unread_listener_settings(given: &mut Given<'_>) -> Result<(), SettingsError> {
    for (key, value) in std::mem::take(&mut given.for_listeners).into_iter().filter_map(|(key, it)| Some((key, it?))) {
        let setting = Scope::Node.find(without_prefixes(key));
        if let Some(setting) = setting.filter(|setting| value.trim() != setting.default.unwrap_or_default())
            && let Effect::Refused(reason) = setting.effect
        {
            return Err(given.error(key, format!("cannot be honoured: {reason}")));
        }
        given.warn(key, format!("ignored: only a {SASL_PLAINTEXT} listener has settings of its own, for {PLAIN}"));
    }
    Ok(())
}

fn authorizer(given: &mut Given<'_>) -> Result<Option<Authorizer>, SettingsError> {
    const CLASS: &str = "authorizer.class.name";
    const SUPER_USERS: &str = "super.users";
    const OPEN: &str = "allow.everyone.if.no.acl.found";
    match given.text(CLASS) {
        STANDARD_AUTHORIZER => {}
        "" => {
            for key in [SUPER_USERS, OPEN] {
                if given.has(key) {
                    given.warn(key, format!("ignored: {CLASS} is not set, so everyone may do everything"));
                }
            }
            return Ok(None);
        }
        _ => return Err(given.error(CLASS, format!("cannot be honoured: Klamm has only {STANDARD_AUTHORIZER}"))),
    }
    let listed = given.text(SUPER_USERS).split(';').map(str::trim).filter(|principal| !principal.is_empty());
    let super_users: BTreeSet<String> = listed.map(str::to_owned).collect();
    if !super_users.iter().all(|principal| principal.contains(':')) {
        return Err(given.invalid(SUPER_USERS, "expected principals such as User:admin;User:broker"));
    }
    if super_users.iter().any(|principal| principal.contains(",User:") || principal.contains(", User:")) {
        given.warn(SUPER_USERS, "a comma is part of a principal's name; separate principals with `;`");
    }
    let is_open_by_default: bool = given.typed(OPEN)?;
    if super_users.is_empty() && !is_open_by_default {
        given.warn(CLASS, format!("without {SUPER_USERS}, a new cluster refuses its own nodes"));
    }
    Ok(Some(Authorizer { super_users, is_open_by_default }))
}
