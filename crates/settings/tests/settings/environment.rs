//! Settings from variables.

use klamm_settings::Properties;

#[test]
fn variables_are_named_as_in_kafkas_image() {
    let names = [
        "KAFKA_NODE_ID",
        "KAFKA_LISTENER_NAME_SASL__SSL_SCRAM___SHA___256_SASL_JAAS_CONFIG",
        "KAFKA_HEAP_OPTS",
        "KAFKA_JMX_PORT",
        "KAFKA_LOG4J_LOGGERS",
        "KAFKA_HOME",
        "CLUSTER_ID",
    ];
    let properties = Properties::from_environment(names.map(|name| (name.to_owned(), r"a\b".to_owned())));
    let expected = [("listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config", r"a\b"), ("node.id", r"a\b")];
    assert_eq!(Vec::from_iter(properties.iter()), expected);
    assert_eq!(properties.origin("node.id").to_string(), "KAFKA_NODE_ID");
}
