use std::sync::LazyLock;
use std::time::Duration;

use klamm_client::{Admin, ConfigChange, ConfigResource};
use klamm_lab::internal::{Action, ClientAction, ClientCondition, Condition};
use klamm_wire::NodeId;
use proptest::prelude::*;

use super::*;
use crate::protocol::{DraftFieldKind, Entered, Form, Scene, SettingRow, SettingScope};
use crate::scene::studio::Studio;

/// Has everything that the manual's examples name.
static SCENE: LazyLock<Scene> = LazyLock::new(|| {
    let actions = [
        "create topic orders partitions=2",
        "create topic invoices",
        "add producer shop transactional.id=shop",
        "add consumer billing topic=orders",
        "add consumer my-app topic=orders \"group.id=night shift\"",
        "add processor enricher from=orders to=invoices",
        "create topic payments",
        "create topic totals",
        "add streams ada app=totals",
        "wait until group billing is stable",
        "wait until group \"night shift\" is stable",
    ];
    Studio::after("racks", &actions).scene
});

/// Has what the examples about regions name.
static REGIONS: LazyLock<Scene> = LazyLock::new(|| {
    let actions = ["create topic orders", "add consumer billing topic=orders", "wait until group billing is stable"];
    Studio::after("active-passive", &actions).scene
});

fn scene_for(form: &Form) -> &'static Scene {
    if ["mirror ", "fail over", "fail back"].iter().any(|it| form.pattern.contains(it)) { &REGIONS } else { &SCENE }
}

fn labels_in(scene: &Scene, text: &str) -> Vec<String> {
    complete(scene, text).candidates.into_iter().map(|candidate| candidate.label).collect()
}

fn all_forms() -> Vec<Form> {
    forms().into_iter().flat_map(|group| group.forms).collect()
}

fn labels(text: &str) -> Vec<String> {
    labels_in(&SCENE, text)
}

#[test]
fn the_forms_are_all_there_in_the_groups_of_the_manual() {
    let manual = include_str!("../../../../docs/actions.md");
    let groups = forms();
    assert_eq!(groups.len(), 10);
    for group in &groups[..7] {
        let section = manual.split("\n## ").find(|section| section.starts_with(&group.name)).unwrap();
        assert!(group.forms.iter().all(|form| section.contains(&format!("| `{}` |", form.pattern))), "{}", group.name);
    }
    let tables = [Action::FORMS, ClientAction::FORMS, Condition::FORMS, ClientCondition::FORMS];
    // `wait until` itself gives way to its conditions.
    assert_eq!(all_forms().len(), tables.concat().len() - 1);
}

#[test]
fn every_example_is_reached_word_by_word() {
    for form in all_forms() {
        let mut text = String::new();
        for word in form.example.split(' ') {
            let wanted = word.split_inclusive('=').next().filter(|_| word != "rack=a").unwrap_or(word);
            let offered = labels_in(scene_for(&form), &text);
            let is_number = |word: &str| word.starts_with(|first: char| first.is_ascii_digit());
            let is_free =
                is_number(word) && !offered.is_empty() || ["create topic ", "add consumer "].contains(&&*text);
            assert!(is_free || offered.iter().any(|label| label == wanted), "{wanted} after {text:?}: {offered:?}");
            text = format!("{text}{word} ");
        }
        assert_eq!(complete(&SCENE, &text).obstacle, None);
    }
}

#[test]
fn candidates_come_from_the_scene_and_pass_the_parser() {
    let cases: [(&str, &[&str]); 14] = [
        ("wipe streams ", &["ada"]),
        ("kill processor ", &["enricher"]),
        ("kill bro", &["broker"]),
        ("kill consumer ", &["billing", "my-app"]),
        ("kill leader ord", &["orders-0", "orders-1"]),
        ("kill leader __consumer_offsets-2", &["__consumer_offsets-2"]),
        ("delete topic ", &["invoices", "orders", "payments", "totals", "totals-balances-changelog"]),
        ("rebalance group \"night s", &["\"night shift\""]),
        ("begin transaction ", &["shop"]),
        ("send 1 ", &["record", "tombstone"]),
        ("set topic orders insync", &["min.insync.replicas="]),
        ("set consumer billing isolation.level=read_c", &["isolation.level=read_committed"]),
        ("hold next produce reply from cl", &[]),
        ("fail next describe-acls", &[]),
    ];
    for (text, wanted) in cases {
        assert_eq!(labels(text), wanted, "{text}");
    }
    let completion = complete(&SCENE, "isol");
    assert_eq!(completion.candidates[0].text, "isolate ");
    assert!(completion.candidates[0].meaning.starts_with("Cuts it off"));
    assert!(complete(&SCENE, "kill brokr 1").obstacle.unwrap().contains("did you mean `broker`?"));
}

#[test]
fn the_words_of_regions_are_offered_only_where_there_are_some() {
    let cases: [(&str, &[&str]); 8] = [
        ("kill region ", &["west", "east"]),
        ("kill mi", &["mirror"]),
        ("kill mirror ", &["west->east"]),
        ("fail o", &["over"]),
        ("cut client mi", &["mirror-west-east"]),
        ("kill leader west.o", &["west.orders-0"]),
        ("kill leader west.orders-0 ", &["in"]),
        ("create topic new partitions=2 in ", &["west", "east"]),
    ];
    for (text, wanted) in cases {
        assert_eq!(labels_in(&REGIONS, text), wanted, "{text}");
        assert_eq!(labels(text), [""; 0], "{text}");
    }
    let entered = [("in", "on"), ("in/region", "east")]
        .map(|(field, value)| Entered { field: field.into(), value: value.into() });
    assert_eq!(draft(&REGIONS, "delete topic TOPIC", &entered).unwrap().text, "delete topic west.orders in east");
    assert_eq!(draft(&REGIONS, "delete topic TOPIC", &[]).unwrap().text, "delete topic orders");
}

#[test]
fn each_cluster_has_its_own_settings_and_no_password_is_shown() {
    let mut studio = Studio::after("active-active", &["create topic orders", "create topic orders in east"]);
    let scopes = [
        ["east/orders", "west/orders"].map(|id| SettingScope::Topic(id.into())),
        ["east", "west"].map(|id| SettingScope::Region(id.into())),
    ];
    for [changed, other] in scopes {
        assert_eq!(set(&mut studio, &changed, "min.insync.replicas", "3").value, "3");
        assert_eq!(row(&studio, &other, "min.insync.replicas").value, "2");
    }
    let mirror = SettingScope::Mirror("west->east".into());
    assert_eq!(row(&studio, &mirror, "west.sasl.jaas.config").value, "[hidden]");
    assert!(setting_action(&studio.cluster, &mirror, "clusters", "a").unwrap_err().contains("start a new run"));
    for scope in [mirror, SettingScope::Cluster, SettingScope::Node("broker 4".into())] {
        assert!(!format!("{:?}", settings(&studio.cluster, &scope).unwrap()).contains("mirror-secret"));
    }
}

#[test]
fn following_candidates_ends_in_an_action() {
    for (verb, turn) in labels("").iter().flat_map(|verb| (0..5).map(move |turn| (verb, turn))) {
        let mut text = format!("{verb} ");
        for step in 1.. {
            let completion = complete(&SCENE, &text);
            // Which keys go together is for their writer to choose.
            let is_at_pairs = completion.candidates.iter().any(|candidate| candidate.text.ends_with('='));
            if is_at_pairs || completion.candidates.is_empty() {
                assert!(is_at_pairs || completion.obstacle.is_none(), "{text:?} is a dead end");
                break;
            }
            text = completion.candidates[turn * (7 * step + turn) % completion.candidates.len()].text.clone();
        }
    }
}

#[test]
fn every_offered_setting_is_taken_with_every_offered_value() {
    let owners = [
        ("create topic new", ""),
        ("set topic orders", ""),
        ("set broker 1", ""),
        ("set cluster", ""),
        ("add consumer new topic=orders", ""),
        ("add producer new topic=orders rate=1 transactional.id=new", "acks=0 acks=1 enable.idempotence=false"),
    ];
    for (start, contradictory) in owners {
        let keys = labels(&format!("{start} "));
        assert!(keys.len() > 15, "{start}");
        for pair in keys.iter().flat_map(|key| labels(&format!("{start} {key}"))) {
            let needs_more = pair.starts_with("group.remote.assignor") || contradictory.contains(&pair);
            assert!(needs_more || obstacle_in(&format!("{start} {pair}")).is_none(), "{start} {pair}");
        }
    }
}

#[test]
fn every_form_is_an_action_as_drafted_and_with_any_one_choice_changed() {
    for form in all_forms() {
        let first = draft(scene_for(&form), &form.pattern, &[]).unwrap();
        assert_eq!(first.obstacle, None, "{}", first.text);
        for field in &first.fields {
            let value = match field.kind {
                DraftFieldKind::Switch => "on",
                DraftFieldKind::Choice if field.label != "API" => &field.choices.last().unwrap().value,
                _ => continue,
            };
            let entered = [Entered { field: field.id.clone(), value: value.to_owned() }];
            let next = draft(scene_for(&form), &form.pattern, &entered).unwrap();
            assert_eq!(next.obstacle, None, "{}", next.text);
            assert_eq!(next.text == first.text, value == field.value, "{}", next.text);
        }
    }
}

#[test]
fn a_draft_is_sensible_and_quotes_what_was_entered() {
    let text = |pattern: &str, entered: &[Entered]| draft(&SCENE, pattern, entered).unwrap().text;
    assert_eq!(text("cut END END", &[]), "cut broker 1 broker 2");
    assert_eq!(text("add CLIENT NAME KEY=VALUE…", &[]), "add consumer my-consumer topic=invoices");
    let group = draft(&SCENE, "rebalance group GROUP", &[]).unwrap().fields.pop().unwrap();
    let entered = [Entered { field: group.id, value: "night shift".to_owned() }];
    assert_eq!(text("rebalance group GROUP", &entered), "rebalance group \"night shift\"");
    assert!(draft(&Scene::default(), "rebalance group GROUP", &[]).unwrap().obstacle.unwrap().contains("group's name"));
    assert!(draft(&SCENE, "explode", &[]).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_text_panics(form in 0..all_forms().len(), kept in 0..60usize, rest in "[ \"\\\\=İ€\u{2003}\0a-c0-9]{0,12}") {
        let form = &all_forms()[form];
        let text: String = form.example.chars().take(kept).chain(rest.chars()).collect();
        for scene in [&*SCENE, &*REGIONS, &Scene::default()] {
            for candidate in complete(scene, &text).candidates {
                prop_assert!(Action::split(&candidate.text).is_ok());
            }
            let fields = draft(scene, &form.pattern, &[]).unwrap().fields.into_iter();
            let entered: Vec<_> = fields.map(|field| Entered { field: field.id, value: rest.clone() }).collect();
            prop_assert!(draft(scene, &form.pattern, &entered).is_ok());
        }
    }
}

fn row(studio: &Studio, scope: &SettingScope, name: &str) -> SettingRow {
    settings(&studio.cluster, scope).unwrap().rows.into_iter().find(|row| row.name == name).unwrap()
}

fn set(studio: &mut Studio, scope: &SettingScope, name: &str, value: &str) -> SettingRow {
    let action = setting_action(&studio.cluster, scope, name, value).unwrap();
    studio.run(&[&action]);
    row(studio, scope, name)
}

#[test]
fn a_setting_is_changed_and_taken_back_in_every_scope() {
    let mut studio = Studio::after("standard", &["create topic orders", "add consumer billing topic=orders"]);
    let cases = [
        (SettingScope::Topic("orders".into()), "min.insync.replicas", "3", "2"),
        (SettingScope::Cluster, "num.replica.fetchers", "2", "1"),
        (SettingScope::Node("broker 2".into()), "leader.replication.throttled.rate", "1000", ""),
        (SettingScope::Client("client billing".into()), "group.id", "night \"shift\"", "billing"),
    ];
    for (scope, name, value, before) in cases {
        assert_eq!(row(&studio, &scope, name).value, before);
        let changed = set(&mut studio, &scope, name, value);
        assert_eq!((changed.value.as_str(), changed.is_own, changed.is_changed), (value, true, true));
        assert!(settings(&studio.cluster, &scope).unwrap().rows[0].is_own);
        let restored = set(&mut studio, &scope, name, "");
        assert_eq!((restored.value.as_str(), restored.is_own), (before, false));
    }
}

#[test]
fn what_an_admin_client_sets_is_shown_and_can_be_taken_back() {
    let mut studio = Studio::after("standard", &["create topic orders"]);
    let host = studio.cluster.client_host("kafka-configs");
    let admin = Admin::builder(&host).set("bootstrap.servers", studio.cluster.address(NodeId(1))).build().unwrap();
    let cases = [
        (ConfigResource::Topic("orders".into()), SettingScope::Topic("orders".into()), "retention.ms", "604800000"),
        (ConfigResource::Broker(NodeId(2)), SettingScope::Node("broker 2".into()), "message.max.bytes", "1048588"),
        (ConfigResource::Cluster, SettingScope::Cluster, "message.max.bytes", "1048588"),
    ];
    for (resource, scope, name, before) in cases {
        let change = admin.alter_configs(resource, [ConfigChange::set(name, 60_000)]);
        studio.cluster.sim().block_on(Duration::from_secs(10), change).unwrap().unwrap();
        let changed = row(&studio, &scope, name);
        assert_eq!((changed.value.as_str(), changed.is_own), ("60000", true), "{scope:?}");
        assert_eq!(set(&mut studio, &scope, name, "").value, before);
    }
}

#[test]
fn a_value_says_where_it_comes_from() {
    let mut studio = Studio::after("standard", &["create topic orders", "add producer shop acks=1"]);
    let (topic, shop) = (SettingScope::Topic("orders".into()), SettingScope::Client("client shop".into()));
    set(&mut studio, &SettingScope::Cluster, "log.retention.ms", "60000");
    let retention = row(&studio, &topic, "retention.ms");
    assert_eq!((&*retention.value, &*retention.origin.unwrap()), ("60000", "set for the cluster, as log.retention.ms"));
    let idempotence = row(&studio, &shop, "enable.idempotence");
    assert_eq!((&*idempotence.value, idempotence.is_changed, idempotence.is_own), ("false", true, false));
    set(&mut studio, &shop, "topic", "orders");
    assert_eq!(set(&mut studio, &shop, "rate", "5").value, "5");
    assert_eq!(set(&mut studio, &shop, "topic", "").value, "");
}

#[test]
fn what_cannot_be_changed_says_why() {
    let studio = Studio::after("standard", &["create topic orders"]);
    let cases = [
        (SettingScope::Cluster, "broker.session.timeout.ms", "1", "start a new run to change it"),
        (SettingScope::Cluster, "log.retention.ms", "", "nothing to take back"),
        (SettingScope::Node("broker 1".into()), "min.insync.replicas", "1", "cannot be set for one broker"),
        (SettingScope::Node("controller 1".into()), "num.replica.fetchers", "2", "no dynamic settings"),
        (SettingScope::Node("broker 9".into()), "num.replica.fetchers", "2", "there is no node"),
        (SettingScope::Topic("order".into()), "retention.ms", "1", "did you mean \"orders\"?"),
        (SettingScope::Topic("orders".into()), "retention.ms", "1 segment.ms=1", "Not a number"),
        (SettingScope::Topic("orders".into()), "a=b", "1", "has no setting"),
        (SettingScope::Client("client kcat".into()), "acks", "1", "settings are its own"),
    ];
    for (scope, name, value, reason) in cases {
        let refusal = setting_action(&studio.cluster, &scope, name, value).unwrap_err();
        assert!(refusal.contains(reason), "{name}: {refusal}");
    }
}
