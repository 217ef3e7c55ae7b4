use std::collections::BTreeSet;

use klamm_lab::internal::{Action, Topology};

use super::inspect;
use crate::protocol::{Offer, Scene, Subject};
use crate::scene::studio::Studio;

const BUSY: [&str; 7] = [
    "create topic orders partitions=2",
    "add producer shop topic=orders rate=2",
    r#"add consumer billing topic=orders group.id="odd \"group\"" group.protocol=consumer"#,
    r#"add producer till transactional.id="odd id""#,
    "begin transaction till",
    "send 1 record to orders from till",
    "wait until consumer billing holds 2",
];

fn subjects(scene: &Scene) -> Vec<Subject> {
    let racks = BTreeSet::from_iter(scene.nodes.values().filter_map(|node| node.rack.clone()));
    let kinds = [
        (Subject::Node as fn(String) -> Subject, Vec::from_iter(scene.nodes.keys())),
        (Subject::Client, scene.clients.keys().collect()),
        (Subject::Link, scene.links.keys().collect()),
        (Subject::Rack, racks.iter().collect()),
        (Subject::Topic, scene.topics.keys().collect()),
        (Subject::Partition, scene.partitions.keys().collect()),
        (Subject::Group, scene.groups.keys().collect()),
        (Subject::Transaction, scene.transactions.keys().collect()),
        (Subject::Region, scene.regions.keys().collect()),
        (Subject::Wan, scene.wans.keys().collect()),
        (Subject::Mirror, scene.mirrors.keys().collect()),
        (Subject::Failover, scene.failovers.keys().collect()),
    ];
    kinds.into_iter().flat_map(|(kind, ids)| ids.into_iter().cloned().map(kind)).chain([Subject::Cluster]).collect()
}

fn section(scene: &Scene, subject: &Subject, section: &str) -> Vec<Offer> {
    inspect(scene, subject).unwrap().offers.into_iter().filter(|offer| offer.section == section).collect()
}

fn take(studio: &mut Studio, subject: &Subject, heading: &str, label: &str) {
    let offers = section(&studio.scene, subject, heading);
    let offer = offers.iter().find(|offer| offer.label == label && offer.is_enabled);
    let offer = offer.unwrap_or_else(|| panic!("no {label:?} among {offers:#?}"));
    studio.run(&Vec::from_iter(offer.actions.iter().map(String::as_str)));
}

/// Every offer must parse. Those that are enabled are taken, each on a cluster of its own, unless they differ from an
/// earlier one only in their numbers.
fn check_offers(set_up: impl Fn() -> Studio) {
    check_some_offers(|_| true, set_up);
}

/// Takes only those whose actions, joined together, are wanted.
fn check_some_offers(is_wanted: fn(&str) -> bool, set_up: impl Fn() -> Studio) {
    let scene = set_up().scene;
    let mut shapes = BTreeSet::new();
    for subject in subjects(&scene) {
        let inspection = inspect(&scene, &subject).unwrap();
        assert!(inspection.related.iter().all(|(_, related)| inspect(&scene, related).is_ok()), "{subject:?}");
        let mut labels = BTreeSet::new();
        for offer in inspection.offers {
            assert!(labels.insert((offer.section.clone(), offer.label.clone())), "{subject:?} repeats {offer:?}");
            offer.actions.iter().for_each(|action| drop(action.parse::<Action>().expect(action)));
            let shape = offer.actions.concat().replace(char::is_numeric, "");
            if offer.is_enabled && is_wanted(&shape) && shapes.insert(shape) {
                set_up().run(&Vec::from_iter(offer.actions.iter().map(String::as_str)));
            }
        }
    }
    assert!((2..=4).contains(&section(&scene, &Subject::Cluster, "Try next").len()));
}

#[test]
fn an_empty_cluster_accepts_what_is_offered() {
    check_offers(|| Studio::after("single", &[]));
}

#[test]
fn a_busy_cluster_accepts_what_is_offered() {
    check_offers(|| {
        let mut studio = Studio::after("combined", &BUSY);
        studio.cluster.client_host("a \"real\" \\ client");
        studio.run(&["wait 1ms"]);
        studio
    });
}

#[test]
fn a_broken_cluster_accepts_what_is_offered() {
    check_offers(|| {
        let mut studio = Studio::after("standard", &["create topic orders replicas=1,2 min.insync.replicas=1"]);
        studio.run(&["add producer shop", "add consumer billing topic=orders", "kill consumer billing"]);
        studio.run(&["pause producer shop", "stop broker 2", "stop broker 1", "start broker 2", "wait 1s"]);
        studio.run(&["wait until broker 2 is unfenced", "cut client shop broker 3 one-way", "wait 1s"]);
        studio
    });
}

#[test]
fn instances_and_the_registry_accept_what_is_offered() {
    check_offers(|| {
        let mut studio = Studio::after("single", &["create topic payments", "create topic totals", "start registry"]);
        studio.run(&["add streams a app=totals", "add streams b app=totals", "wait 5s", "kill streams b"]);
        studio
    });
}

#[test]
fn dead_racks_accept_what_is_offered() {
    check_offers(|| Studio::after("racks", &["kill all nodes"]));
}

/// One node in each cluster, which is quick to start.
fn two_small_clusters(topology: &str, actions: &[&str]) -> Studio {
    let topology = Topology { brokers: 1, controllers: 1, fast_failover: true, ..Topology::named(topology).unwrap() };
    let few = topology.set("offsets.topic.num.partitions", 1).set("transaction.state.log.num.partitions", 1);
    let mut studio = Studio::of(few.set("group.initial.rebalance.delay.ms", 0));
    studio.run(&["wait until settled"]);
    studio.run(actions);
    studio
}

#[test]
fn clusters_that_have_failed_over_accept_what_is_offered() {
    let is_wanted = |it: &str| it.ends_with(" in east") || it.contains("mirror west") || it == "fail back";
    check_some_offers(is_wanted, || {
        let actions = [
            "create topic orders",
            "add producer shop topic=orders rate=2",
            "add consumer billing topic=orders",
            "wait until mirrored is at least 1",
            "fail over",
            "wait until group billing is stable in east",
        ];
        two_small_clusters("active-passive", &actions)
    });
}

#[test]
fn two_active_clusters_accept_what_is_offered() {
    let actions = ["create topic west.news", "wait until records west.news is 0 in east"];
    check_some_offers(
        |it| it.contains("news") && it.contains("east") || it.contains("fail over"),
        || two_small_clusters("active-active", &actions),
    );
}

#[test]
fn two_sites_accept_what_is_offered() {
    check_some_offers(
        |it| it.contains(" in east") || it.contains("region east"),
        || Studio::after("two-sites", &["create topic orders"]),
    );
}

#[test]
fn the_suggestions_lead_to_a_failover_and_back() {
    for (topology, reader) in [("active-passive", "client billing"), ("active-active", "client billing-west")] {
        let mut studio = two_small_clusters(topology, &[]);
        for label in ["Start some traffic", "Kill region west", "Fail over to east", "Mend everything"] {
            take(&mut studio, &Subject::Cluster, "Try next", label);
            studio.run(&["wait 3s"]);
        }
        assert_eq!(studio.scene.clients[reader].region, "east");
        take(&mut studio, &Subject::Cluster, "Try next", "Fail back to west");
        assert_eq!(studio.scene.clients[reader].region, "west");
    }
}

#[test]
fn the_suggestions_lead_from_traffic_to_a_refused_write_and_back() {
    let mut studio = Studio::after("standard", &[]);
    let follow = |studio: &mut Studio, place: usize, start: &str| {
        let label = section(&studio.scene, &Subject::Cluster, "Try next")[place].label.clone();
        assert!(label.starts_with(start), "{label}");
        take(studio, &Subject::Cluster, "Try next", &label);
        studio.run(&["wait 5s"]);
    };
    follow(&mut studio, 0, "Start some traffic");
    assert!(studio.scene.clients["client billing"].records_read > 0);
    follow(&mut studio, 0, "Kill the leader of orders-0");
    follow(&mut studio, 1, "Kill broker");
    assert_eq!(studio.scene.partitions["orders-0"].health.label, "below min ISR");
    follow(&mut studio, 0, "Mend everything");
    assert_eq!(studio.scene.partitions["orders-0"].health.label, "in sync");
}

#[test]
fn the_four_offers_of_a_transaction_keep_their_places_and_follow_its_phase() {
    let mut studio = Studio::after("single", &[]);
    take(&mut studio, &Subject::Cluster, "Transaction", "Add a transactional producer");
    let till = Subject::Client("client till".to_owned());
    let enabled = |studio: &Studio| {
        let offers = section(&studio.scene, &till, "Transaction");
        assert_eq!(Vec::from_iter(offers.iter().map(|it| &*it.label)), ["Begin", "Send a record", "Commit", "Abort"]);
        Vec::from_iter(offers.iter().map(|offer| offer.is_enabled))
    };
    assert_eq!(enabled(&studio), [true, false, false, false]);
    for label in ["Begin", "Send a record"] {
        take(&mut studio, &till, "Transaction", label);
        assert_eq!(enabled(&studio), [false, true, true, true]);
    }
    take(&mut studio, &till, "Transaction", "Commit");
    assert_eq!(enabled(&studio), [true, false, false, false]);
    take(&mut studio, &till, "Process", "Kill");
    assert_eq!(enabled(&studio), [false; 4]);
}

#[test]
fn a_name_that_no_action_can_hold_switches_the_offers_off() {
    let mut studio = Studio::after("single", &[]);
    studio.cluster.client_host("bell\u{7}");
    studio.run(&["wait 1ms"]);
    let offers = inspect(&studio.scene, &Subject::Client("client bell\u{7}".to_owned())).unwrap().offers;
    assert!(!offers.is_empty() && offers.iter().all(|offer| !offer.is_enabled));
}

#[test]
fn what_the_scene_lacks_is_refused_by_name() {
    let refusal = inspect(&Scene::default(), &Subject::Topic("orders".to_owned())).unwrap_err();
    assert_eq!(refusal, "at this moment there is no topic \"orders\"");
    assert!(inspect(&Scene::default(), &Subject::Cluster).is_ok());
}
