//! Users whose passwords are in the cluster's metadata.

use klamm_client::{ErrorCode, NewTopic};
use klamm_host::Address;
use klamm_rpc::RpcError;
use klamm_wire::sasl::Mechanism;
use klamm_wire::sasl::scram::Hash;

use super::site::{BROKER_PORT, MOMENT, Site, jaas, login_with};

const SHA_256: Mechanism = Mechanism::Scram(Hash::Sha256);
const SHA_512: Mechanism = Mechanism::Scram(Hash::Sha512);
const ALL: (&str, &str) = ("sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512");

fn gets_in(site: &Site, broker: i32, mechanism: Mechanism, user: &str, password: &str) -> bool {
    let address = Address::new(format!("n{broker}"), BROKER_PORT);
    match site.connect_to(&address, Some(&login_with(mechanism, user, password))) {
        Ok(_) => true,
        Err(RpcError::LoginRefused { cause, .. }) if cause.contains("nvalid") => false,
        Err(error) => panic!("{error}"),
    }
}

#[test]
fn a_password_holds_for_its_mechanism_until_it_is_changed_and_outlasts_a_snapshot() {
    let settings = [ALL, ("metadata.log.max.record.bytes.between.snapshots", "300")];
    let site = Site::running(&[1], &[101], &settings);
    let set =
        |mechanism: Mechanism, password| site.run(site.admin().set_scram_password("carol", mechanism.name(), password));
    let tries = || {
        [(SHA_256, "one-secret"), (SHA_512, "one-secret"), (SHA_512, "two-secret"), (Mechanism::Plain, "one-secret")]
            .map(|(mechanism, password)| gets_in(&site, 1, mechanism, "carol", password))
    };
    assert_eq!(tries(), [false; 4]);
    set(SHA_256, Some("one-secret")).unwrap();
    set(SHA_512, Some("one-secret")).unwrap();
    assert_eq!(tries(), [true, true, false, false]);
    set(SHA_512, Some("two-secret")).unwrap();
    set(SHA_256, None).unwrap();
    assert_eq!(set(SHA_256, None).unwrap_err().code(), Some(ErrorCode::ResourceNotFound));
    assert_eq!(tries(), [false, false, true, false]);

    (0..10).for_each(|number| _ = site.create_topic(&format!("filler{number}")));
    site.expect_log("MetadataSnapshotWritten");
    [101, 1].into_iter().for_each(|id| site.kill(id));
    [101, 1].into_iter().for_each(|id| site.start(id, &settings));
    assert!(site.becomes_ready(1));
    assert_eq!(tries(), [false, false, true, false]);
    let users = site.run(site.admin().list_scram_users()).unwrap();
    assert_eq!(users, [("carol".to_owned(), vec!["SCRAM-SHA-512".to_owned()])].into());
    site.expect_log("set the SCRAM-SHA-512 password of user \"carol\"");
    assert!(!site.log().contains("-secret"));
}

#[test]
fn nodes_form_a_cluster_by_their_own_login_until_a_stored_one_replaces_it() {
    let own = jaas("node", "first-secret");
    let settings = [
        ALL,
        ("sasl.mechanism.inter.broker.protocol", "SCRAM-SHA-256"),
        ("sasl.mechanism.controller.protocol", "SCRAM-SHA-256"),
        ("listener.name.sasl_plaintext.scram-sha-256.sasl.jaas.config", &own),
        ("listener.name.controller.scram-sha-256.sasl.jaas.config", &own),
        // Nodes do not use this one, so Kafka would not let it in either.
        ("listener.name.sasl_plaintext.scram-sha-512.sasl.jaas.config", &own),
    ];
    let site = Site::running(&[1, 2], &[1], &settings);
    site.run(site.admin().create_topic(NewTopic::new("orders"))).unwrap();
    site.sim().run_for(600 * MOMENT);
    assert_eq!(site.run(site.admin().describe_topic("orders")).unwrap().partitions[0].isr.len(), 2);
    assert_eq!([SHA_256, SHA_512].map(|it| gets_in(&site, 2, it, "node", "first-secret")), [true, false]);
    assert!(!gets_in(&site, 2, SHA_256, "admin", "first-secret"));

    site.run(site.admin().set_scram_password("node", SHA_256.name(), Some("next-secret"))).unwrap();
    site.sim().run_for(10 * MOMENT);
    assert_eq!(["first-secret", "next-secret"].map(|it| gets_in(&site, 2, SHA_256, "node", it)), [false, true]);
}
