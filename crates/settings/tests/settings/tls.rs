//! The settings of TLS: whose count, and what is refused because it would protect less than it seems to.

use klamm_host::tls::{ClientCertificate, Contents, Side};
use klamm_settings::{Properties, https};

use crate::{PLAIN_NODE, read_node};

const WITH_TLS: &str = "\
listeners=PLAINTEXT://127.0.0.1:9092,CONTROLLER://127.0.0.1:9093,CERTS://127.0.0.1:9094,LOGINS://127.0.0.1:9095
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,CERTS:SSL,LOGINS:SASL_SSL
sasl.enabled.mechanisms=SCRAM-SHA-512
ssl.keystore.location=all.p12
ssl.keystore.password=hunter2
";

#[test]
fn a_listeners_own_settings_go_first_and_sasl_heeds_only_its_own_client_auth() {
    let more =
        "ssl.client.auth=required\nssl.truststore.location=ca.pem\nlistener.name.CERTS.ssl.keystore.location=own.pem";
    let (node, warnings) = read_node(&format!("{PLAIN_NODE}{WITH_TLS}{more}")).unwrap();
    let tls = |place: usize| node.listeners[place].protection.tls.as_ref().unwrap().settings();
    assert!(tls(2).identity[0].contents == Contents::File("own.pem".into()));
    assert!(tls(3).identity[0].contents == Contents::File("all.p12".into()));
    assert_eq!([tls(2).side, tls(3).side], [ClientCertificate::Required, ClientCertificate::Unasked].map(Side::Server));
    assert!(matches!(&warnings[..], [only] if only.reason.contains("set listener.name.logins.ssl.client.auth")));
    assert_eq!(
        Vec::from_iter(node.listeners.iter().map(|it| it.protection.authenticates())),
        [false, false, true, true]
    );
    assert!(!format!("{node:?} {:?}", node.describe()).contains("hunter2"));
}

#[test]
fn tls_that_cannot_work_or_would_be_weaker_is_refused() {
    for (lines, key, words) in [
        ("ssl.keystore.location=", "ssl.keystore.location", "must be set, since listener CERTS uses TLS"),
        ("ssl.client.auth=required", "ssl.truststore.location", "asks clients for certificates"),
        ("ssl.client.auht=required", "ssl.client.auht", "unsafe to ignore"),
        ("listener.name.certs.ssl.client.auht=required", "listener.name.certs.ssl.client.auht", "unsafe to ignore"),
        ("listener.name.certs.ssl.client.auth=true", "listener.name.certs.ssl.client.auth", "must be one of"),
        ("listener.name.ssl.client.auth=required", "listener.name.ssl.client.auth", "names no listener"),
        ("listener.name.cert.ssl.client.auth=required", "listener.name.cert.ssl.client.auth", "names no listener"),
        ("ssl.keystore.key=x", "ssl.keystore.key", "not both"),
        ("ssl.enabled.protocols=TLSv1.1", "ssl.enabled.protocols", "TLSv1.2 or TLSv1.3"),
        ("ssl.principal.mapping.rules=RULE:a/$2/", "ssl.principal.mapping.rules", "its pattern's groups"),
    ] {
        let error = read_node(&format!("{PLAIN_NODE}{WITH_TLS}{lines}")).unwrap_err();
        assert!(error.key.as_deref() == Some(key) && error.reason.contains(words), "{error}");
    }
    let confluents =
        Properties::from_pairs("f", [("ssl.keystore.location", "a"), ("ssl.client.authentication", "REQUIRED")]);
    assert_eq!(https(&confluents, true).unwrap_err().key.unwrap(), "ssl.client.authentication");
}

#[test]
fn a_secret_on_the_wrong_line_is_not_printed() {
    let key = "ssl.keystore.key=-----BEGIN PRIVATE KEY-----\nMIGHAgEAHunter2\n-----END PRIVATE KEY-----\n";
    let (_, warnings) = read_node(&format!("{PLAIN_NODE}{key}")).unwrap();
    assert!(warnings.iter().any(|it| it.to_string().ends_with(":8: this line: unknown, and ignored")), "{warnings:?}");
    let swallowed = read_node(&format!("{PLAIN_NODE}num.partitions=1\\\nssl.key.password=Hunter2")).unwrap_err();
    assert!(!format!("{warnings:?} {swallowed}").contains("Hunter2"));
}

#[test]
fn an_open_cluster_warns_of_whoever_else_its_controllers_admit() {
    let open = "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
        allow.everyone.if.no.acl.found=true
        ssl.truststore.location=ca.pem
        listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CERTS:SSL,LOGINS:SASL_SSL,CONTROLLER:";
    let scram = "SASL_SSL
        sasl.mechanism.controller.protocol=SCRAM-SHA-512
        listener.name.controller.scram-sha-512.sasl.jaas.config=\
        org.apache.kafka.common.security.scram.ScramLoginModule required username=node password=a;";
    for (lines, who) in
        [(scram, "users of SCRAM"), ("SSL\nlistener.name.controller.ssl.client.auth=required", "certificates")]
    {
        let (_, warnings) = read_node(&format!("{PLAIN_NODE}{WITH_TLS}{open}{lines}")).unwrap();
        assert!(matches!(&warnings[..], [only] if only.reason.contains(who)), "{warnings:?}");
    }
}
