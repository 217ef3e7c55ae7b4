//! Keys and certificates in each format, and what each side says of those that will not do.

use std::fs;
use std::time::Duration;

use klamm_client::{Acl, Admin, Consumer, Error, ErrorKind, NewTopic, Operation, Pattern, Producer, Record, Resource};
use xtask::cluster::Controllers;
use xtask::secured::{self, CAROL, STORE_PASSWORD, file};

use super::{Servers, output};
use crate::finish;

/// One node that takes clients by their certificates.
fn mutual(more: &[(&str, &str)]) -> Servers {
    let settings = secured::nodes();
    let own = [("listener.security.protocol.map", "PLAINTEXT:SSL,CONTROLLER:SSL"), ("ssl.client.auth", "required")];
    let mut servers =
        Servers::prepare(1, Controllers::Combined, &[&secured::borrowed(&settings), &own[..], more].concat());
    servers.security = vec![
        ("security.protocol", "SSL".to_owned()),
        ("ssl.truststore.location", file("authority.pem")),
        ("ssl.keystore.location", file("node.pem")),
    ];
    servers
}

fn topics(servers: &Servers, settings: &[(&str, &str)]) -> Result<Vec<String>, Error> {
    let admin = servers.client(Admin::builder).set_all(settings.iter().copied()).build()?;
    Ok(servers.run(admin.list_topics())?.iter().map(ToString::to_string).collect())
}

#[test]
fn a_certificate_in_any_format_names_the_user_as_java_would() {
    let servers = mutual(&[]).launch_watched();
    ["carols", "others"].into_iter().for_each(|name| servers.create(NewTopic::new(name)));
    let acl = Acl::allow(format!("User:{CAROL}"), Operation::Describe, Resource::Topic, Pattern::literal("carols"));
    servers.run(servers.admin().create_acls([acl])).unwrap();

    let in_one_line = |name| fs::read_to_string(file(name)).unwrap().replace('\n', " ");
    let (keystore, password) = ("ssl.keystore.location", ("ssl.keystore.password", STORE_PASSWORD));
    let (pem, authority) = (in_one_line("carol.pem"), in_one_line("authority.pem"));
    let (key, chain) = pem.split_at(pem.find("-----BEGIN CERT").unwrap());
    for settings in [
        &[(keystore, &*file("carol.pem"))][..],
        &[(keystore, &file("carol.pem")), ("ssl.enabled.protocols", "TLSv1.2")],
        &[
            (keystore, &file("carol.pem")),
            ("ssl.cipher.suites", "TLS_CHACHA20_POLY1305_SHA256,TLS_RSA_WITH_RC4_128_MD5"),
        ],
        &[(keystore, &file("carol-encrypted.pem")), ("ssl.key.password", "key-secret")],
        &[(keystore, &file("carol-legacy.p12")), password],
        &[
            (keystore, &file("carol.p12")),
            password,
            ("ssl.truststore.location", &file("authority.p12")),
            ("ssl.truststore.password", STORE_PASSWORD),
        ],
        &[
            (keystore, ""),
            ("ssl.keystore.key", key),
            ("ssl.keystore.certificate.chain", chain),
            ("ssl.truststore.location", ""),
            ("ssl.truststore.certificates", &authority),
        ],
    ] {
        assert_eq!(topics(&servers, settings).unwrap(), ["carols"], "{settings:?}");
    }
}

#[test]
fn what_will_not_do_is_refused_at_once_with_its_reason() {
    use ErrorKind::{InvalidSettings, Tls};
    let mut servers = mutual(&[("ssl.enabled.protocols", "TLSv1.3")]).launch_watched();
    let (keystore, truststore) = ("ssl.keystore.location", "ssl.truststore.location");
    for (key, value, kind, words, logged) in [
        (keystore, String::new(), Tls, "CertificateRequired", "it has no certificate"),
        (keystore, file("stranger.pem"), Tls, "UnknownCA", "not signed by anyone in the truststore"),
        (keystore, file("expired.pem"), Tls, "CertificateExpired", "expired"),
        (truststore, file("stranger.pem"), Tls, "not signed by anyone in the truststore", "UnknownCA"),
        ("ssl.enabled.protocols", "TLSv1.2".into(), Tls, "ProtocolVersion", "incompatible"),
        (keystore, file("version-1.pem"), InvalidSettings, "X.509 version 1", ""),
        (keystore, file("carol.p12"), InvalidSettings, "carol.p12\" does not open with the password", ""),
        (keystore, file("carol-encrypted.pem"), InvalidSettings, "does not open with ssl.key.password", ""),
        (keystore, file("authority.pem"), InvalidSettings, "holds no private key", ""),
        (truststore, file("authority.jks"), InvalidSettings, "keytool -importkeystore", ""),
        (truststore, file("make.sh"), InvalidSettings, "is neither PEM nor a PKCS12 file", ""),
        (truststore, file("absent.pem"), InvalidSettings, "absent.pem\" cannot be read", ""),
        (
            "ssl.cipher.suites",
            "TLS_RSA_WITH_RC4_128_MD5".into(),
            InvalidSettings,
            "Klamm has TLS_AES_256_GCM_SHA384",
            "",
        ),
    ] {
        let error = topics(&servers, &[(key, &value)]).unwrap_err();
        assert!(*error.kind() == kind && error.to_string().contains(words), "{value}: {error:?}");
        servers.wait_for(logged, |servers| output(servers.node(1)).contains(logged).then_some(()));
    }
    let briefly =
        [("request.timeout.ms", "1000"), ("default.api.timeout.ms", "1000"), ("security.protocol", "PLAINTEXT")];
    assert!(topics(&servers, &briefly).is_err());
    servers.wait_for("a reason", |servers| output(servers.node(1)).contains("does not speak TLS").then_some(()));
}

#[test]
fn a_trusted_certificate_admits_its_owner_and_only_an_authority_admits_others() {
    let known =
        ["selfmade.pem", "stranger.pem", "carol.pem", "expired.pem"].map(|it| fs::read_to_string(file(it)).unwrap());
    let (keystore, truststore) = ("ssl.keystore.location", "ssl.truststore.location");
    let mut servers = mutual(&[
        ("listener.name.plaintext.ssl.keystore.location", &file("selfmade.pem")),
        ("listener.name.plaintext.ssl.truststore.location", ""),
        ("listener.name.plaintext.ssl.truststore.certificates", &known.concat().replace('\n', " ")),
    ])
    .launch_watched();
    servers.security.push((truststore, file("selfmade.pem")));
    for name in ["selfmade.pem", "stranger.pem", "carol.pem"] {
        topics(&servers, &[(keystore, &file(name))]).unwrap();
    }
    for (name, alert) in
        [("signed-by-stranger.pem", "UnknownCA"), ("node.pem", "UnknownCA"), ("expired.pem", "Expired")]
    {
        let error = topics(&servers, &[(keystore, &file(name))]).unwrap_err();
        assert!(*error.kind() == ErrorKind::Tls && error.to_string().contains(alert), "{name}: {error}");
    }
}

#[test]
fn a_servers_name_is_checked_unless_that_is_turned_off_and_rules_shorten_a_clients() {
    let rules = ("listener.name.plaintext.ssl.principal.mapping.rules", "RULE:^CN=(.*)$/$1/");
    let mut servers =
        mutual(&[("listener.name.plaintext.ssl.keystore.location", &file("elsewhere.pem")), rules]).launch_watched();
    let error = topics(&servers, &[]).unwrap_err();
    assert!(*error.kind() == ErrorKind::Tls && error.to_string().contains("elsewhere.example"), "{error}");
    servers.security.push(("ssl.endpoint.identification.algorithm", String::new()));
    assert_eq!(
        *topics(&servers, &[("ssl.truststore.location", &file("stranger.pem"))]).unwrap_err().kind(),
        ErrorKind::Tls
    );
    servers.create(NewTopic::new("orders"));

    let carol = [
        ("ssl.keystore.location", &*file("carol.pem")),
        ("request.timeout.ms", "1000"),
        ("default.api.timeout.ms", "1000"),
    ];
    assert!(topics(&servers, &carol).is_err());
    servers.wait_for("a reason", |servers| output(servers.node(1)).contains("mapping.rules fits").then_some(()));
}

#[test]
fn large_records_cross_both_ways_and_come_from_a_cold_disk() {
    let mut servers = mutual(&[("message.max.bytes", "9000000")]).launch_watched();
    let values = Vec::from_iter(
        [1, 20_000, 8_000_000, 300_000].map(|size| Vec::from_iter((0..size).map(|at: u32| (at % 251) as u8))),
    );
    let producer = servers.client(Producer::builder).set("max.request.size", 9_000_000).build().unwrap();
    for value in &values {
        servers.run(async { producer.send(Record::new("orders").value(value)).await?.await }).unwrap();
    }
    assert!(servers.node(1).stop().unwrap().success());
    #[cfg(target_os = "linux")]
    {
        let segment = fs::File::open(servers.node(1).data().join("orders-0/00000000000000000000.log")).unwrap();
        rustix::fs::fadvise(segment, 0, None, rustix::fs::Advice::DontNeed).unwrap();
    }
    servers.node(1).start().unwrap();
    let mut consumer = servers.client(Consumer::builder).set("auto.offset.reset", "earliest").build().unwrap();
    consumer.assign([klamm_client::TopicPartition::new("orders", 0)]).unwrap();
    let mut read = Vec::new();
    while read.len() < values.len() {
        read.extend(
            servers.run(consumer.poll(Duration::from_secs(1))).unwrap().into_iter().map(|it| it.value.unwrap()),
        );
    }
    assert!(read == values);
}

#[test]
fn a_node_whose_keystore_does_not_open_says_so_and_touches_nothing() {
    let mut servers = mutual(&[("ssl.keystore.password", "wrong-secret")]);
    let (code, _, said) = finish(&mut servers.node(1).command());
    assert!(code == 2 && said.contains("ssl.keystore.location: ") && said.contains("does not open"), "{said}");
    assert!(!said.contains("-secret") && !servers.node(1).data().exists());
}
