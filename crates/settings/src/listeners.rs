//! Where a node listens, what it advertises, and who the controllers are.

use std::net::IpAddr;

use klamm_host::Address;
use klamm_wire::NodeId;

use crate::given::Given;
use crate::problem::quoted;
use crate::security::Protocol;
use crate::{Protection, Roles, SettingsError};

const LOOPBACK: &str = "127.0.0.1";

const LISTENERS: &str = "listeners";
const ADVERTISED: &str = "advertised.listeners";
const CONTROLLER_NAMES: &str = "controller.listener.names";
const INTER_BROKER_NAME: &str = "inter.broker.listener.name";
const INTER_BROKER_PROTOCOL: &str = "security.inter.broker.protocol";
const PROTOCOLS: &str = "listener.security.protocol.map";
const VOTERS: &str = "controller.quorum.voters";
const BOOTSTRAP: &str = "controller.quorum.bootstrap.servers";

/// One port of a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listener {
    /// In capitals.
    pub name: String,
    /// Its host is never empty. Port 0 asks for a free one.
    pub bind: Address,
    /// What others are told. Port 0 stands for the port that was bound.
    pub advertised: Address,
    /// Whether the controller serves it, rather than the broker.
    pub controller: bool,
    /// Whether other brokers fetch from it. A broker has exactly one such listener.
    pub inter_broker: bool,
    pub protection: Protection,
}

/// A member of the controller quorum.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Voter {
    /// `None` for an entry of `controller.quorum.bootstrap.servers`, unless it is plainly this node.
    pub id: Option<NodeId>,
    pub address: Address,
}

/// They are not protected yet. Also gives their protocols, and then that of the listener that controllers are reached on.
pub(crate) fn listeners(given: &mut Given<'_>, roles: Roles) -> Result<(Vec<Listener>, Vec<Protocol>), SettingsError> {
    let controller_names: Vec<_> = given.list(CONTROLLER_NAMES).map(str::to_uppercase).collect();
    if controller_names.is_empty() {
        return Err(given.error(CONTROLLER_NAMES, "must name the listener that controllers are reached on"));
    }
    let inter_broker = inter_broker_name(given)?;
    let mut listeners = Vec::new();
    let mut hostless = Vec::new();
    for (name, mut bind) in endpoints(given, LISTENERS)? {
        if bind.host.is_empty() {
            bind.host = LOOPBACK.to_owned();
            hostless.push(format!("{name}://0.0.0.0:{}", bind.port));
        }
        if listeners.iter().any(|other: &Listener| clash(&other.bind, &bind)) {
            return Err(given.error(LISTENERS, format!("two listeners have port {}", bind.port)));
        }
        let controller = controller_names.contains(&name);
        let inter_broker = roles.broker && name == inter_broker;
        listeners.push(Listener {
            name,
            advertised: bind.clone(),
            bind,
            controller,
            inter_broker,
            protection: Protection::default(),
        });
    }
    if !hostless.is_empty() {
        let everywhere = hostless.join(",");
        given.warn(
            LISTENERS,
            format!("an empty host listens on {LOOPBACK} only; for every interface write {everywhere}"),
        );
    }
    let protocols = protocols(given, &listeners, &controller_names)?;
    require_fit_for_roles(given, &listeners, roles, &controller_names[0], &inter_broker)?;
    advertise(given, &mut listeners, &controller_names)?;
    Ok((listeners, protocols))
}

pub(crate) fn voters(
    given: &mut Given<'_>,
    node_id: NodeId,
    roles: Roles,
    listeners: &[Listener],
) -> Result<Vec<Voter>, SettingsError> {
    let key = if given.text(VOTERS).is_empty() { BOOTSTRAP } else { VOTERS };
    if key == VOTERS && !given.text(BOOTSTRAP).is_empty() {
        given.warn(BOOTSTRAP, format!("ignored: {VOTERS} is set"));
    }
    let mut voters: Vec<Voter> = Vec::new();
    for entry in given.list(key) {
        let form = if key == VOTERS { "id@host:port" } else { "host:port" };
        let voter = parse_voter(entry).filter(|voter| voter.id.is_some() == (key == VOTERS));
        let voter = voter.ok_or_else(|| given.error(key, format!("{} is not of the form {form}", quoted(entry))))?;
        if voters.iter().any(|other| other.address == voter.address || other.id.is_some() && other.id == voter.id) {
            return Err(given.error(key, format!("{} repeats an id or an address", quoted(entry))));
        }
        voters.push(voter);
    }
    if voters.is_empty() {
        return Err(given.missing(VOTERS, &format!("must be set, or else {BOOTSTRAP}")));
    }
    if key == BOOTSTRAP {
        let is_own = |address: &Address| {
            listeners.iter().any(|own| own.controller && (own.advertised == *address || same_place(&own.bind, address)))
        };
        if let Some(own) = voters.iter_mut().find(|voter| is_own(&voter.address)) {
            own.id = Some(node_id);
        }
        return Ok(voters);
    }
    match (roles.controller, voters.iter().any(|voter| voter.id == Some(node_id))) {
        (true, false) => Err(given.error(VOTERS, format!("must list this controller, whose node.id is {node_id}"))),
        (false, true) => Err(given.error(VOTERS, format!("lists node {node_id}, but this node is not a controller"))),
        _ => Ok(voters),
    }
}

fn parse_voter(entry: &str) -> Option<Voter> {
    let (id, address) = match entry.split_once('@') {
        Some((id, address)) => (Some(NodeId(id.parse().ok()?).known()?), address),
        None => (None, entry),
    };
    let address = address.parse::<Address>().ok().filter(|address| !address.host.is_empty())?;
    Some(Voter { id, address })
}

fn endpoints(given: &Given<'_>, key: &str) -> Result<Vec<(String, Address)>, SettingsError> {
    let mut endpoints: Vec<(String, Address)> = Vec::new();
    for entry in given.list(key) {
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
        let parts = entry.split_once("://").filter(|(name, _)| is_name(name));
        let Some((name, address)) = parts.and_then(|(name, rest)| Some((name.to_uppercase(), rest.parse().ok()?)))
        else {
            return Err(given.error(key, format!("{} is not of the form NAME://host:port", quoted(entry))));
        };
        if endpoints.iter().any(|(other, _)| *other == name) {
            return Err(given.error(key, format!("two listeners are called {name}")));
        }
        endpoints.push((name, address));
    }
    Ok(endpoints)
}

fn inter_broker_name(given: &Given<'_>) -> Result<String, SettingsError> {
    match (given.text(INTER_BROKER_NAME), given.text(INTER_BROKER_PROTOCOL)) {
        ("", protocol) => Ok(protocol.to_owned()),
        _ if given.has(INTER_BROKER_PROTOCOL) => {
            Err(given.error(INTER_BROKER_PROTOCOL, format!("set either this or {INTER_BROKER_NAME}, not both")))
        }
        (name, _) => Ok(name.to_uppercase()),
    }
}

fn protocols(
    given: &Given<'_>,
    listeners: &[Listener],
    controllers: &[String],
) -> Result<Vec<Protocol>, SettingsError> {
    let mut map = Vec::new();
    for entry in given.list(PROTOCOLS) {
        let read = |(name, protocol): (&str, &str)| {
            Some((name.trim().to_uppercase(), Protocol::named(&protocol.trim().to_uppercase())?))
        };
        map.push(entry.split_once(':').and_then(read).ok_or_else(|| {
            let (entry, known) = (quoted(entry), Protocol::NAMES.join(", "));
            given.error(PROTOCOLS, format!("{entry} is not of the form NAME:PROTOCOL, with one of {known}"))
        })?);
    }
    let is_protected =
        |listener: &Listener| Protocol::named(&listener.name).is_some_and(|it| it != Protocol::default());
    let protocol_of = |name: &String| match map.iter().rfind(|(mapped, _)| mapped == name) {
        // As in Kafka, the last of two entries for one name counts.
        Some((_, protocol)) => Ok(*protocol),
        // Kafka assumes PLAINTEXT for a controller's listener only while no other listener is protected.
        None if !given.has(PROTOCOLS) && controllers.contains(name) && !listeners.iter().any(is_protected) => {
            Ok(Protocol::default())
        }
        None => {
            let blamed = if given.has(PROTOCOLS) { PROTOCOLS } else { LISTENERS };
            Err(given.error(blamed, format!("{PROTOCOLS} has no entry for listener {}", quoted(name))))
        }
    };
    listeners.iter().map(|listener| &listener.name).chain(&controllers[..1]).map(protocol_of).collect()
}

fn require_fit_for_roles(
    given: &Given<'_>,
    listeners: &[Listener],
    roles: Roles,
    controller_name: &str,
    inter_broker: &str,
) -> Result<(), SettingsError> {
    for Listener { name, controller, .. } in listeners {
        let (has_role, role) = if *controller { (roles.controller, "controller") } else { (roles.broker, "broker") };
        if !has_role {
            let reason = format!("by {CONTROLLER_NAMES}, {name} is a {role}'s listener, but this node is no {role}");
            return Err(given.error(LISTENERS, reason));
        }
    }
    if roles.controller && !listeners.iter().any(|listener| listener.name == controller_name) {
        let reason =
            format!("a controller must listen on {}, the first of {CONTROLLER_NAMES}", quoted(controller_name));
        return Err(given.error(LISTENERS, reason));
    }
    if roles.broker && !listeners.iter().any(|listener| listener.inter_broker && !listener.controller) {
        let blamed = if given.has(INTER_BROKER_NAME) { INTER_BROKER_NAME } else { LISTENERS };
        let name = quoted(inter_broker);
        let reason = format!("{INTER_BROKER_NAME} is {name}, which must be one of the broker's own {LISTENERS}");
        return Err(given.error(blamed, reason));
    }
    Ok(())
}

fn advertise(given: &Given<'_>, listeners: &mut [Listener], controllers: &[String]) -> Result<(), SettingsError> {
    for (name, mut address) in endpoints(given, ADVERTISED)? {
        if is_everywhere(&address) {
            return Err(given.error(ADVERTISED, format!("nobody can connect to {address}; name this machine")));
        }
        match listeners.iter_mut().find(|listener| listener.name == name) {
            Some(listener) => {
                if address.host.is_empty() {
                    address.host = listener.bind.host.clone();
                }
                listener.advertised = address;
            }
            None if controllers.contains(&name) => {}
            None => return Err(given.error(ADVERTISED, format!("{name} is not one of the {LISTENERS}"))),
        }
    }
    // Controllers are found through the list of voters, so theirs need not be reachable as written.
    match listeners.iter().find(|listener| !listener.controller && is_everywhere(&listener.advertised)) {
        Some(Listener { name, advertised, .. }) => {
            let reason =
                format!("clients cannot connect to {advertised}; name this machine in {ADVERTISED}={name}://...");
            Err(given.error(LISTENERS, reason))
        }
        None => Ok(()),
    }
}

fn is_everywhere(address: &Address) -> bool {
    address.host.parse::<IpAddr>().is_ok_and(|ip| ip.is_unspecified())
}

/// Kafka lets an IPv4 and an IPv6 listener share a port, and no others.
fn clash(one: &Address, other: &Address) -> bool {
    one.port != 0 && one.port == other.port && one.host.contains(':') == other.host.contains(':')
}

/// Whether connecting to `address` from this machine is sure to reach `bind`.
fn same_place(bind: &Address, address: &Address) -> bool {
    let local = |address: &Address| ["localhost", LOOPBACK].contains(&address.host.as_str());
    bind == address || bind.port == address.port && local(address) && (local(bind) || is_everywhere(bind))
}
