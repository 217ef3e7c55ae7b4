//! From a `server.properties` to a node's settings, with the checks that span several of them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::given::Given;
use crate::layers::Layers;
use crate::{Listener, NodeSettings, Properties, Scope, SettingsError, TopicSettings, Warning, listeners, security};

impl NodeSettings {
    pub fn from_properties(properties: &Properties) -> Result<(Self, Vec<Warning>), SettingsError> {
        let properties = with_node_id(properties);
        let mut given = Given::check(Scope::Node, &properties)?;
        let (node_id, roles) = (given.typed("node.id")?, given.typed("process.roles")?);
        let log_dir = log_dir(&mut given)?;
        let (mut listeners, protocols) = listeners::listeners(&mut given, roles)?;
        let voters = listeners::voters(&mut given, node_id, roles, &listeners)?;
        let security = security::of_node(&mut given, &mut listeners, &protocols)?;
        cross_check(&mut given)?;

        let layers = Layers::new(given.values.clone());
        let topic_defaults = TopicSettings::over(&layers, &BTreeMap::new());
        let value = |setting| given.value(setting);
        let settings = Self::read(value, log_dir, listeners, voters, security, topic_defaults, layers);
        Ok((settings.map_err(|unreadable| given.unreadable(unreadable))?, given.into_warnings()))
    }

    /// What `klamm serve` runs when it is given no file: a cluster of one node, on port 9092.
    pub fn standalone_properties() -> Properties {
        Properties::from_pairs(
            "the built-in settings",
            [
                ("node.id", "1"),
                ("process.roles", "broker,controller"),
                ("listeners", "PLAINTEXT://127.0.0.1:9092,CONTROLLER://127.0.0.1:9093"),
                ("controller.listener.names", "CONTROLLER"),
                ("controller.quorum.voters", "1@127.0.0.1:9093"),
                ("log.dirs", "./klamm-data"),
                ("offsets.topic.replication.factor", "1"),
                ("transaction.state.log.replication.factor", "1"),
                ("transaction.state.log.min.isr", "1"),
            ],
        )
    }

    /// The listener that other brokers fetch from. `None` on a node that is not a broker.
    pub fn inter_broker_listener(&self) -> Option<&Listener> {
        self.listeners.iter().find(|listener| listener.inter_broker)
    }
}

/// Kafka takes `broker.id` for `node.id`.
fn with_node_id(properties: &Properties) -> Properties {
    let mut properties = properties.clone();
    if let (None, Some(id)) = (properties.get("node.id"), properties.get("broker.id").map(str::to_owned)) {
        properties.set(&properties.origin("broker.id").to_string(), "node.id", id);
    }
    properties
}

fn log_dir(given: &mut Given<'_>) -> Result<PathBuf, SettingsError> {
    const METADATA: &str = "metadata.log.dir";
    let key = ["log.dirs", "log.dir", METADATA].into_iter().find(|key| given.has(key)).unwrap_or("log.dir");
    let folders: Vec<_> = given.list(key).map(PathBuf::from).collect();
    let folder = match &folders[..] {
        [] => return Err(given.error(key, "must name a folder")),
        [folder] if folder.to_string_lossy().contains(char::is_control) => {
            return Err(given.invalid(key, r"it holds a control character; write a backslash as \\ or /"));
        }
        [folder] => folder.clone(),
        several => {
            let count = several.len();
            return Err(given.error(key, format!("names {count} folders, but Klamm keeps a node's data in one")));
        }
    };
    if !given.has(key) {
        // Without this, a misspelt log.dirs would put the data where the system deletes it.
        let missing = given.missing("log.dirs", "must name the data folder");
        if missing.key.as_deref() != Some("log.dirs") {
            return Err(missing);
        }
        given.warn("log.dirs", format!("not set, so data goes to {folder:?}, which the system may empty"));
    }
    if given.text(key).starts_with(['"', '\'']) || given.text(key).contains(" #") {
        given.warn(key, format!("data goes to {folder:?}: in a properties file, quotes and # are part of a value"));
    }
    if given.has(METADATA) && folder != *given.text(METADATA) {
        given.warn(METADATA, format!("ignored: Klamm keeps the metadata log in {key}"));
    }
    Ok(folder)
}

fn cross_check(given: &mut Given<'_>) -> Result<(), SettingsError> {
    if given.has("broker.id") && given.text("broker.id") != given.text("node.id") {
        return Err(given.error("broker.id", format!("differs from node.id ({})", given.text("node.id"))));
    }
    let wait = "replica.fetch.wait.max.ms";
    given.require_at_most(wait, "replica.socket.timeout.ms", "or idle fetches would time out")?;
    given.require_at_most(wait, "replica.lag.time.max.ms", "or idle followers would leave the ISR")?;
    given.require_at_most("group.min.session.timeout.ms", "group.max.session.timeout.ms", "or nobody could join")?;
    let compaction = ("log.cleaner.min.compaction.lag.ms", "log.cleaner.max.compaction.lag.ms");
    given.require_at_most(compaction.0, compaction.1, "as they bound the same wait")?;

    let retention = ["log.retention.ms", "log.retention.minutes", "log.retention.hours"];
    if let Some(key) = retention.into_iter().find(|key| given.has(key))
        && given.text(key) == "0"
    {
        return Err(given.invalid(key, "Value must be at least 1, or -1 to keep records for ever"));
    }
    // Only a warning, because the session that counts is the one set on the controllers.
    let (heartbeat, session) = ("broker.heartbeat.interval.ms", "broker.session.timeout.ms");
    if given.typed::<u64>(heartbeat)? >= given.typed(session)? {
        let blamed = if given.has(session) { session } else { heartbeat };
        given.warn(blamed, format!("brokers are fenced again and again unless {heartbeat} is less than {session}"));
    }
    Ok(())
}
