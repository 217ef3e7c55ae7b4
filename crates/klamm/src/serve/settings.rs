//! A node's properties, from weakest to strongest: its file, the environment, and `--override`.

use std::net::{IpAddr, SocketAddr};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use klamm_settings::{NodeSettings, Properties};

use super::Args;
use crate::properties;

const BUILT_IN: &str = "the built-in settings";
/// Where Kafka's image expects keystores, and the files that hold their passwords.
const SECRETS: &str = "/etc/kafka/secrets";
/// The image's own names, for a file in that folder: each with its setting, and whether that takes the file's contents.
const IN_SECRETS: [(&str, &str, bool); 5] = [
    ("KAFKA_SSL_KEYSTORE_FILENAME", "KAFKA_SSL_KEYSTORE_LOCATION", false),
    ("KAFKA_SSL_TRUSTSTORE_FILENAME", "KAFKA_SSL_TRUSTSTORE_LOCATION", false),
    ("KAFKA_SSL_KEY_CREDENTIALS", "KAFKA_SSL_KEY_PASSWORD", true),
    ("KAFKA_SSL_KEYSTORE_CREDENTIALS", "KAFKA_SSL_KEYSTORE_PASSWORD", true),
    ("KAFKA_SSL_TRUSTSTORE_CREDENTIALS", "KAFKA_SSL_TRUSTSTORE_PASSWORD", true),
];

/// Also gives the settings that the environment has set, which are easily forgotten about.
pub(super) fn gather(args: &Args) -> Result<(Properties, Vec<String>)> {
    let environment = Properties::from_environment(variables()?);
    // The lone node's settings would give a real cluster one copy of its offsets.
    let is_described =
        environment.iter().any(|(key, _)| key == "process.roles" || key.starts_with("controller.quorum."));
    let mut properties = args.file.as_deref().map_or(Ok(Properties::new("the environment")), properties::read)?;
    properties.extend(&environment);
    for assignment in &args.overrides {
        properties.set_assignment("--override", assignment)?;
    }
    if args.file.is_none() {
        let mut built_in = if is_described { Properties::new(BUILT_IN) } else { lone_node(&properties, args.bind) };
        built_in.set(BUILT_IN, "log.dirs", properties.get("log.dir").unwrap_or("./klamm-data"));
        built_in.extend(&properties);
        properties = built_in;
    }
    if let Some(bind) = args.bind {
        let (host, listeners) = (SocketAddr::new(bind, 0).to_string(), properties.get("listeners"));
        let listeners =
            listeners.unwrap_or("PLAINTEXT://:9092").replace("://:", &format!("://{}", host.trim_end_matches('0')));
        properties.set(&properties.origin("listeners").to_string(), "listeners", listeners);
    }
    let is_setting = |key: &&str| klamm_settings::Scope::Node.find(key).is_some() || key.starts_with("listener.name.");
    Ok((properties, environment.iter().map(|(key, _)| key).filter(is_setting).map(str::to_owned).collect()))
}

/// It is its own quorum, whichever id and port it is `given`.
fn lone_node(given: &Properties, bind: Option<IpAddr>) -> Properties {
    let mut properties = NodeSettings::standalone_properties();
    if let Some(bind) = bind {
        properties.set("--bind", "listeners", "PLAINTEXT://:9092,CONTROLLER://127.0.0.1:9093");
        if bind.is_unspecified() && given.get("listeners").is_none() {
            properties.set("--bind", "advertised.listeners", "PLAINTEXT://localhost:9092");
        }
    }
    let value = |key| given.get(key).or(properties.get(key)).unwrap_or_default().trim();
    let prefix = format!("{}://", value("controller.listener.names"));
    if let Some(address) = value("listeners").split(',').find_map(|it| it.trim().strip_prefix(&prefix)) {
        let port = address.strip_prefix("0.0.0.0:").or(address.strip_prefix(':'));
        let voter = format!("{}@{}", value("node.id"), port.map_or(address.to_owned(), |it| format!("127.0.0.1:{it}")));
        properties.set(BUILT_IN, "controller.quorum.voters", voter);
    }
    properties
}

fn variables() -> Result<Vec<(String, String)>> {
    let named = std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    let read = |(name, value): (String, std::ffi::OsString)| {
        let value = value.into_string().map_err(|_| anyhow!("{name} is not UTF-8"))?;
        let Some(&(_, setting, takes_contents)) = IN_SECRETS.iter().find(|(own, ..)| *own == name) else {
            return Ok((name, value));
        };
        let path = Path::new(SECRETS).join(value);
        // Its value may be a password by mistake, so the path is not told.
        let unreadable = || format!("{name} must name a file in {SECRETS}");
        let value = match takes_contents {
            true => std::fs::read_to_string(path).with_context(unreadable)?,
            false => path.to_string_lossy().into_owned(),
        };
        Ok((setting.to_owned(), value))
    };
    named.filter(|(name, _)| name.starts_with("KAFKA_")).map(read).collect()
}
