//! What a listener asks of those who connect, what a node or a client proves itself with, and who judges requests.

mod jaas;
mod principals;
mod sasl;
mod tls;

use std::collections::BTreeSet;

use klamm_host::Host;
use klamm_host::tls::{ClientCertificate, Side, Tls, TlsError};
use klamm_wire::sasl::{Login, Mechanism, Users};

pub use principals::PrincipalRules;
pub use tls::https;

use crate::given::Given;
use crate::{Effect, Listener, Scope, SettingsError};

pub(crate) const LISTENER_PREFIX: &str = "listener.name.";
const OPEN: &str = "allow.everyone.if.no.acl.found";
const PROTOCOLS: &str = "listener.security.protocol.map";
const STANDARD_AUTHORIZER: &str = "org.apache.kafka.metadata.authorizer.StandardAuthorizer";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Protocol {
    has_tls: bool,
    has_sasl: bool,
}

impl Protocol {
    pub const NAMES: [&str; 4] = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"];

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.contains(&name).then(|| Self { has_tls: name.ends_with("SSL"), has_sasl: name.starts_with("SASL") })
    }
}

/// What a listener asks of those who connect. The default asks nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Protection {
    pub tls: Option<Tls>,
    /// From a certificate's subject to a user's name.
    pub principal_rules: PrincipalRules,
    /// Empty if it asks for no login.
    pub mechanisms: Vec<Mechanism>,
    /// Those of PLAIN.
    pub users: Users,
    /// What this node logs in with on the same listener of others, if that is SCRAM. It is let in until the cluster
    /// has a credential of that name, so that a new cluster needs no format step.
    pub node_login: Option<Login>,
}

impl Protection {
    /// Whether nobody gets in without a password or a certificate.
    pub fn authenticates(&self) -> bool {
        let requires_certificate = |tls: &Tls| tls.settings().side == Side::Server(ClientCertificate::Required);
        !self.mechanisms.is_empty() || self.tls.as_ref().is_some_and(requires_certificate)
    }
}

/// What the side that connects does before its first request. The default does nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Credentials {
    pub tls: Option<Tls>,
    pub login: Option<Login>,
}

impl Credentials {
    /// See [`Tls::load`].
    pub fn load(&self, host: &Host) -> Result<(), TlsError> {
        self.tls.as_ref().map_or(Ok(()), |tls| tls.load(host))
    }
}

/// How a node proves who it is, and how it judges others. Each [`Listener`] has its own [`Protection`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Security {
    /// Without one, every request is allowed.
    pub authorizer: Option<Authorizer>,
    pub to_controllers: Credentials,
    pub to_brokers: Credentials,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Authorizer {
    /// Principals that no ACL applies to.
    pub super_users: BTreeSet<String>,
    /// Whether a resource that has no ACL is open to everyone, rather than to nobody.
    pub is_open_by_default: bool,
}

/// Protects `listeners`. `protocols` has theirs and then that of the first of `controller.listener.names`, which a
/// broker connects to and does not listen on.
pub(crate) fn of_node(
    given: &mut Given<'_>,
    listeners: &mut [Listener],
    protocols: &[Protocol],
) -> Result<Security, SettingsError> {
    let controller_name = given.list("controller.listener.names").next().unwrap_or_default().to_uppercase();
    let controller_protocol = protocols[listeners.len()];
    let (mut to_brokers, to_controllers) = (
        Credentials::default(),
        to_nodes(given, &controller_name, controller_protocol, "sasl.mechanism.controller.protocol")?,
    );
    for (listener, &protocol) in listeners.iter_mut().zip(protocols) {
        let mut protection = Protection::default();
        if protocol.has_tls {
            protection.tls = Some(tls::of_listener(given, &listener.name, protocol.has_sasl)?);
            protection.principal_rules = principals::of_listener(given, &listener.name)?;
        }
        if protocol.has_sasl {
            (protection.mechanisms, protection.users) = sasl::of_listener(given, &listener.name)?;
        }
        if listener.inter_broker {
            const MECHANISM: &str = "sasl.mechanism.inter.broker.protocol";
            to_brokers = to_nodes(given, &listener.name, protocol, MECHANISM)?;
            protection.node_login = sasl::admitted(given, MECHANISM, &to_brokers, &protection)?;
        } else if listener.name == controller_name {
            let key = "sasl.mechanism.controller.protocol";
            protection.node_login = sasl::admitted(given, key, &to_controllers, &protection)?;
        }
        listener.protection = protection;
    }
    if !protocols.iter().any(|protocol| protocol.has_tls) {
        tls::warn_of_unused(given, "no listener uses SSL or SASL_SSL");
    }
    let authorizer = authorizer(given)?;
    if let Some(authorizer) = authorizer.as_ref().filter(|it| it.is_open_by_default) {
        warn_of_strangers(given, listeners, authorizer);
    }
    check_unread_listener_settings(given)?;
    Ok(Security { authorizer, to_controllers, to_brokers })
}

fn to_nodes(
    given: &mut Given<'_>,
    listener: &str,
    protocol: Protocol,
    mechanism_key: &str,
) -> Result<Credentials, SettingsError> {
    let tls = protocol.has_tls.then(|| tls::of_client(given, Some(listener))).transpose()?;
    let login = protocol.has_sasl.then(|| sasl::of_node(given, listener, mechanism_key)).transpose()?;
    Ok(Credentials { tls, login })
}

pub(crate) fn of_client(given: &mut Given<'_>) -> Result<Credentials, SettingsError> {
    let protocol = Protocol::named(given.text("security.protocol")).expect("the table lists the protocols");
    if !protocol.has_tls {
        tls::warn_of_unused(given, "security.protocol is neither SSL nor SASL_SSL");
    }
    if !protocol.has_sasl && given.has(sasl::JAAS) {
        given.warn(sasl::JAAS, "ignored: security.protocol is neither SASL_PLAINTEXT nor SASL_SSL");
    }
    let tls = protocol.has_tls.then(|| tls::of_client(given, None)).transpose()?;
    Ok(Credentials { tls, login: protocol.has_sasl.then(|| sasl::of_client(given)).transpose()? })
}

/// To a controller that has not read its ACLs yet, an open cluster has none, so whoever logs in passes for a voter.
fn warn_of_strangers(given: &mut Given<'_>, listeners: &[Listener], authorizer: &Authorizer) {
    for Listener { name, protection, .. } in listeners.iter().filter(|it| it.controller) {
        let scram = protection.mechanisms.iter().find(|&&mechanism| mechanism != Mechanism::Plain);
        let (key, who) = if protection.users.names().any(|it| !authorizer.super_users.contains(&format!("User:{it}"))) {
            (sasl::jaas_key(name, Mechanism::Plain), "its users that are not in super.users")
        } else if scram.is_some() {
            (OPEN.to_owned(), "all users of SCRAM")
        } else if protection.mechanisms.is_empty() && protection.authenticates() {
            (OPEN.to_owned(), "all whose certificates it trusts")
        } else {
            continue;
        };
        let danger = "they can act as controllers while this node starts, whatever the ACLs say";
        given.warn(&key, format!("listener {name} admits {who}. With {OPEN} {danger}; admit only the nodes there"));
    }
}

/// The name of the setting in a key that may start with a listener, and then a mechanism.
pub(crate) fn without_prefixes(key: &str) -> &str {
    ends(key).find(|end| Scope::Node.find(end).is_some()).unwrap_or(key)
}

fn ends(key: &str) -> impl Iterator<Item = &str> {
    key.match_indices('.').map(|(at, _)| &key[at + 1..]).filter(|_| key.starts_with(LISTENER_PREFIX))
}

/// What is refused for a node is refused for one of its listeners too, and so is a misspelling that is unsafe.
fn check_unread_listener_settings(given: &mut Given<'_>) -> Result<(), SettingsError> {
    for (key, value) in std::mem::take(&mut given.for_listeners).into_iter().filter_map(|(key, it)| Some((key, it?))) {
        let setting = Scope::Node.find(without_prefixes(key));
        if let Some(setting) = setting.filter(|setting| value.trim() != setting.default.unwrap_or_default())
            && let Effect::Refused(reason) = setting.effect
        {
            return Err(given.error(key, format!("cannot be honoured: {reason}")));
        }
        let mut meant = ends(key).filter_map(|end| Scope::Node.find(Scope::Node.suggest(end)?));
        if let Some(meant) = meant.find(|meant| setting.is_none() && meant.guards) {
            return Err(given.error(key, format!("unknown; did you mean {}? That one is unsafe to ignore", meant.name)));
        }
        let is_for = |pair: &str| {
            let name = pair.split(':').next().unwrap_or_default().trim();
            key.eq_ignore_ascii_case(&format!("{LISTENER_PREFIX}{name}.{}", tls::CLIENT_AUTH))
        };
        if without_prefixes(key) == tls::CLIENT_AUTH && !given.list(PROTOCOLS).any(is_for) {
            return Err(given.error(key, format!("names no listener of {PROTOCOLS}, and is unsafe to ignore")));
        }
        given.warn(key, "ignored: no listener of this node has a use for it");
    }
    Ok(())
}

fn authorizer(given: &mut Given<'_>) -> Result<Option<Authorizer>, SettingsError> {
    const CLASS: &str = "authorizer.class.name";
    const SUPER_USERS: &str = "super.users";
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
