//! Settings for a cluster that is secured throughout, with the certificates under `fixtures/tls`.

use crate::repository;

pub type Settings = Vec<(&'static str, String)>;

pub const SCRAM_MODULE: &str = "org.apache.kafka.common.security.scram.ScramLoginModule";
pub const STORE_PASSWORD: &str = "store-secret";
/// The subject of `carol.pem`, as Java gives it.
pub const CAROL: &str = r"1.2.840.113549.1.9.1=#160d63406578616d706c652e6f7267,CN=carol,OU=Zürich,O=Shop\, Inc.";

pub fn file(name: &str) -> String {
    repository().join("fixtures/tls").join(name).display().to_string()
}

pub fn scram_login(user: &str, password: &str) -> String {
    format!("{SCRAM_MODULE} required username=\"{user}\" password=\"{password}\";")
}

/// Brokers use TLS and SCRAM, and controllers certificates. The super users are `node` and `CN=node`.
pub fn nodes() -> Settings {
    let fixed = [
        ("listener.security.protocol.map", "PLAINTEXT:SASL_SSL,CONTROLLER:SSL"),
        ("inter.broker.listener.name", "PLAINTEXT"),
        ("sasl.enabled.mechanisms", "SCRAM-SHA-256,SCRAM-SHA-512"),
        ("sasl.mechanism.inter.broker.protocol", "SCRAM-SHA-256"),
        ("ssl.keystore.password", STORE_PASSWORD),
        ("listener.name.controller.ssl.client.auth", "required"),
        ("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer"),
        ("super.users", "User:node;User:CN=node"),
    ];
    let made = [
        ("ssl.keystore.location", file("node.p12")),
        ("ssl.truststore.location", file("authority.pem")),
        ("listener.name.plaintext.scram-sha-256.sasl.jaas.config", scram_login("node", "node-secret")),
    ];
    fixed.into_iter().map(|(key, value)| (key, value.to_owned())).chain(made).collect()
}

/// For a client of such a cluster. `node` has the password `node-secret`.
pub fn client(user: &str, password: &str) -> Settings {
    vec![
        ("security.protocol", "SASL_SSL".to_owned()),
        ("sasl.mechanism", "SCRAM-SHA-256".to_owned()),
        ("sasl.jaas.config", scram_login(user, password)),
        ("ssl.truststore.location", file("authority.pem")),
    ]
}

/// As a cluster takes them.
pub fn borrowed(settings: &Settings) -> Vec<(&str, &str)> {
    settings.iter().map(|(key, value)| (*key, value.as_str())).collect()
}
