use super::plot::Calm;
use super::*;
use crate::{Requirement, Scenario};

const NOISY_LOSS: &str = "
seed: 1
cluster: {controllers: 1, fast-failover: true}
topics:
  orders: {replicas: [1, 2, 3]}
  other: {}
producers:
  shop: {acks: 1}
  bystander: {}
steps:
  - try: send 2 records to other from bystander
  - try: slow broker 3 5ms
  - try: isolate broker 1
  - try: disconnect client bystander
  - try: send 3 records to orders from shop
  - wait 2s
  - wait 7s
  - try: send 1 record to other from bystander
";

fn plot(text: &str, calm: Calm, requirements: &[Requirement]) -> Plot {
    let storm = Scenario::parse("test", text.as_bytes()).unwrap().draft();
    Plot { storm, calm, requirements: requirements.to_vec() }
}

#[test]
fn a_loss_shrinks_to_the_steps_that_cause_it() {
    let find = plot(NOISY_LOSS, Calm::None, &[Requirement::NoLoss]).play().unwrap().find.unwrap();
    assert_eq!(find.symptom.kind, "required-no-loss");

    let shrunk = find.shrink(SHRINK_RUNS, &mut InTurn);
    let draft = shrunk.find.draft();
    assert!(shrunk.is_finished);
    let actions = Vec::from_iter(draft.steps.iter().filter_map(plot::action_of));
    assert_eq!(actions, ["isolate broker 1", "send 3 records to orders from shop", "wait 2s"], "{draft}");
    assert_eq!(Vec::from_iter(draft.topics.keys().chain(draft.producers.keys())), ["orders", "shop"]);
    assert_eq!(draft.producers["shop"]["acks"], "1", "a requirement is asked of the user's own settings");

    let report = draft.scenario("shrunk").unwrap().run(draft.seed.unwrap()).unwrap();
    assert_eq!((report.passed, report.audit.lost), (false, 3));
}

#[test]
fn shrinking_stops_at_its_bound() {
    let find = plot(NOISY_LOSS, Calm::None, &[Requirement::NoLoss]).play().unwrap().find.unwrap();
    let shrunk = find.shrink(3, &mut InTurn);
    assert_eq!((shrunk.runs, shrunk.is_finished), (3, false));
}

#[test]
fn a_loss_that_the_settings_allow_is_no_find_unless_it_is_required_away() {
    assert_eq!(plot(NOISY_LOSS, Calm::Whole, &[]).play().unwrap().find, None);
}

#[test]
fn a_cluster_that_never_recovers_is_a_find() {
    let text = "
cluster: {fast-failover: true}
topics: {orders: {}}
steps: [wipe controller 1, wipe controller 2]
";
    let find = plot(text, Calm::Whole, &[]).play().unwrap().find.unwrap();
    assert_eq!(find.symptom.kind, "no-progress", "{find}");
}

#[test]
fn a_transaction_may_hang_once_its_coordinator_has_lost_its_log() {
    let text = "
cluster: {fast-failover: true}
settings: {transaction.state.log.num.partitions: 1}
topics: {orders: {flush.messages: 1}}
producers: {teller: {transactional.id: till}}
steps:
  - begin transaction teller
  - send 1 record to orders from teller
  - kill producer teller
  - power-off all brokers
  - start all brokers
";
    let hangs = |plot: &Plot| {
        let report = plot.draft().scenario("file").unwrap().run(plot.seed()).unwrap();
        report.failure.is_some_and(|failure| failure.text.contains("orders-0 has a transaction open"))
    };
    // What a power loss spares depends on the seed.
    let plot = (1..10).map(|seed| plot(&format!("seed: {seed}{text}"), Calm::Whole, &[])).find(hangs).unwrap();
    assert_eq!(plot.play().unwrap().find.map(|find| find.to_string()), None);
}

#[test]
fn a_seed_plays_as_its_file_does() {
    for seed in 1..=2 {
        let trial = Plot::random(seed).play().unwrap();
        assert_eq!(trial.find.map(|find| find.to_string()), None);
        assert!(trial.acknowledged > 0 && trial.branches.iter().any(|(_, reach)| reach.times > 0));
        let report = Plot::random(seed).draft().scenario("file").unwrap().run(seed).unwrap();
        assert_eq!(report.trace_hash, trial.trace_hash);
    }
}

#[test]
fn a_scenario_keeps_its_workload_in_order_and_loses_its_faults() {
    let text = NOISY_LOSS.replace("slow broker 3 5ms", "slow broker 3 7ms") + "  - expect: lost is 3\n";
    let scenario = Scenario::parse("test", text.as_bytes()).unwrap();
    let Plot { storm, .. } = Plot::around(&scenario, &[], 5);
    let sends =
        Vec::from_iter(storm.steps.iter().filter_map(plot::action_of).filter_map(|step| step.strip_prefix("send ")));
    assert_eq!(
        sends,
        ["2 records to other from bystander", "3 records to orders from shop", "1 record to other from bystander"]
    );
    assert!(!storm.to_string().contains("broker 3 7ms") && !storm.to_string().contains("lost is"), "{storm}");
    assert_eq!((&storm.topics, &storm.producers), (&scenario.draft().topics, &scenario.draft().producers));
}

#[test]
fn one_seed_in_ten_has_regions_and_each_layout_has_its_turn() {
    let named = (1..=40).filter_map(|seed| Plot::random(seed).storm.cluster.get("topology").cloned());
    assert_eq!(Vec::from_iter(named), ["active-passive", "active-active", "stretched", "two-sites"]);
}

/// A step that the reader refuses would end a whole search.
#[test]
fn every_plot_with_regions_reads_as_a_scenario() {
    for (layout, seed) in Plot::LAYOUTS.into_iter().cycle().zip(1..=60) {
        let draft = Plot::in_layout(layout, seed).draft();
        assert_eq!(draft.scenario("file").unwrap_or_else(|error| panic!("{error}\n{draft}")).topology.layout, layout);
    }
}

#[test]
fn a_mirror_that_never_catches_up_is_a_find() {
    let text = "
cluster: {topology: active-passive, brokers: 1, controllers: 1, fast-failover: true}
topics: {orders: {}}
steps:
  - send 1 record to orders
  - wait until records west.orders is 1 in east
";
    let finding = |text: &str| plot(text, Calm::Whole, &[]).play().unwrap().find.map(|find| find.to_string());
    assert_eq!(finding(text), None);
    let stuck = text.replace("topics:", "mirror: {sync.topic.configs.enabled: false}\ntopics:")
        + "  - set topic west.orders max.message.bytes=1 in east\n";
    let find = finding(&stuck).unwrap();
    assert!(find.starts_with("no-progress") && find.contains("mirror west->east lag"), "{find}");
}

#[test]
fn a_repeat_by_the_mirror_is_a_duplicate_and_shrinks_to_its_crash() {
    let text = "
cluster: {topology: active-passive, brokers: 1, controllers: 1, fast-failover: true}
topics: {orders: {}}
steps:
  - send 1 record to orders
  - try: slow region west region east 5ms
  - wait 300ms
  - kill mirror west->east
  - start mirror west->east
  - wait 2s
";
    let find = plot(text, Calm::None, &[Requirement::NoDuplicates]).play().unwrap().find.unwrap();
    let draft = find.shrink(60, &mut InTurn).find.draft();
    assert!(draft.about.contains("mirrored-twice"), "{draft}");
    assert!(draft.to_string().contains("kill mirror") && !draft.to_string().contains("slow"), "{draft}");
    assert_eq!(draft.scenario("shrunk").unwrap().run(draft.seed.unwrap()).unwrap().audit.mirrored_twice, 1);
}
