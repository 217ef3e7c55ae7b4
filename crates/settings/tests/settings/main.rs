//! What a user who writes a properties file can rely on.

mod clients;
mod dynamic;
mod environment;
mod manual;
mod node;
mod properties;
mod security;
mod streams;
mod tls;
mod topic;

use klamm_settings::{NodeSettings, Properties, SettingsError, Warning};

/// A node that draws no warning. What is appended starts at line 7.
const PLAIN_NODE: &str = "\
node.id=1
process.roles=broker,controller
listeners=PLAINTEXT://127.0.0.1:9092,CONTROLLER://127.0.0.1:9093
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:9093
log.dirs=/data
";

fn read_node(file: &str) -> Result<(NodeSettings, Vec<Warning>), SettingsError> {
    NodeSettings::from_properties(&Properties::parse("server.properties", file.as_bytes())?)
}

fn node_with(lines: &str) -> NodeSettings {
    read_node(&format!("{PLAIN_NODE}{lines}")).unwrap().0
}
