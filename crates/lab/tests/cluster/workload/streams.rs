//! Streams instances as clients of the lab, and the conditions on what they write.

use klamm_lab::internal::{Action, Cluster, Condition, Plot, Requirement, Scenario};

const TOTALS: &str = "
cluster: {brokers: 1, controllers: 1}
topics: {payments: {partitions: 2}, totals: {}}
streams: {ada: {app: totals, processing.guarantee: exactly_once_v2, session.timeout.ms: 6000}}
steps:
  - send 3 records to payments key ann value 5
  - wait until streams ada matches-model
";

fn after(text: &str) -> Cluster {
    let scenario = Scenario::parse("test", text.as_bytes()).unwrap();
    let mut cluster = Cluster::start(scenario.topology.clone(), 1).unwrap();
    let report = scenario.run_on(&mut cluster).unwrap();
    assert!(report.passed, "{report}");
    cluster
}

fn act(cluster: &mut Cluster, actions: &[&str]) {
    actions.iter().for_each(|action| drop(cluster.perform(&action.parse().unwrap()).expect(action)));
}

fn refutation(cluster: &Cluster, condition: &str) -> String {
    cluster.verify(&condition.parse::<Condition>().unwrap()).expect_err(condition)
}

#[test]
fn the_example_in_the_manual_passes() {
    let manual = include_str!("../../../../../docs/workloads.md");
    after(manual.split("```yaml").nth(2).unwrap().split_once("```").unwrap().0);
}

#[test]
fn a_condition_that_does_not_hold_says_what_does() {
    let mut cluster = after(TOTALS);
    let cases = [
        ("streams ada is rebalancing", "it is running"),
        ("streams ada tasks 1", "tasks 2"),
        ("streams ada store balances key ann is 10", "it is 15"),
        ("streams ada store balances key bob is 15", "it is none"),
        ("streams ada store balance key ann is 15", "did you mean \"balances\"?"),
        ("streams ada store balances key ann at 0s is 15", "no windows"),
        ("streams ada reported CRC32", "nothing with that text"),
        ("streams ada departs-from-model", "it matches"),
        ("records payments is 2", "it has 3"),
        ("offsets totals-0 is none", "they are 0"),
        ("value totals key ann read_committed is none", "it is \"15\""),
        ("header id in payments key ann contains shop", "it is \"producer 2\""),
        ("header di in payments key ann contains shop", "no such header"),
    ];
    for (condition, instead) in cases {
        assert!(refutation(&cluster, condition).contains(instead), "{}", refutation(&cluster, condition));
    }
    act(&mut cluster, &["send 1 record to totals key ann value 15"]);
    assert!(refutation(&cluster, "streams ada matches-model").contains("\"15\" more often than the model"));
    act(&mut cluster, &["delete records totals-0 before 1"]);
    assert!(refutation(&cluster, "streams ada departs-from-model").contains("cannot tell"));
}

#[test]
fn only_a_lost_disk_makes_an_instance_replay_everything() {
    let mut cluster = after(TOTALS);
    let cases = [
        ("stop", "stopped", "0"),
        ("kill", "killed", "0"),
        ("power-off", "killed", "at most 1"),
        ("wipe", "killed", "1"),
    ];
    for (verb, state, restored) in cases {
        let steps = [
            &format!("{verb} streams ada"),
            &format!("wait until streams ada is {state} timeout 0s"),
            "start streams ada",
            "wait until streams ada matches-model",
            &format!("wait until streams ada restored {restored} timeout 0s"),
        ];
        act(&mut cluster, &steps);
    }
    assert_eq!(cluster.violations(), []);
}

#[test]
fn a_mistake_is_named_before_anything_runs() {
    let cases = [
        ("add streams a", "needs an `app` to run: totals, orders, clicks"),
        ("add streams a app=total", "did you mean \"totals\"?"),
        ("add streams a app=totals window=1s", "the app `totals` has no `window`"),
        ("add streams a app=clicks windo=1s", "did you mean `window`?"),
        ("add streams a app=clicks window=0s", "from 1ms to 24h"),
        ("add streams a app=clicks parts=rates,pears", "some of rates, pairs and profiles"),
        ("add streams a app=totals num.standby.replica=1", "did you mean num.standby.replicas?"),
        ("add streams a app=totals producer.lingr.ms=1", "did you mean linger.ms?"),
        ("add streams a app=totals processing.guarantee=twice", "exactly_once_v2"),
        ("add streams a app=totals default.dsl.store=fjall", "no real disk"),
        ("wipe consumer c", "nothing on its disk"),
        ("cut streams a broker 1", "`client NAME`"),
        ("send 1 record to t avro ann", "CUSTOMER:CENTS"),
        ("send 1 record to t value 1 avro ann:1", "keep one"),
        ("wait until offsets t-0 is 2,0", "rising offsets"),
        ("wait until records t read_commited is 1", "did you mean `read_committed`?"),
    ];
    for (text, advice) in cases {
        let error = text.parse::<Action>().unwrap_err().to_string();
        assert!(error.contains(advice), "{text:?} gave {error}");
    }
    let error = Scenario::parse("test", TOTALS.replace(", totals: {}", "").as_bytes()).unwrap_err();
    assert!(error.to_string().starts_with("test:4: there is no topic \"totals\""), "{error}");
}

#[test]
fn the_search_holds_at_least_once_to_the_model_only_when_asked_and_then_finds_it_out() {
    let scenario = Scenario::built_in("streams/counted-twice").unwrap();
    let symptom =
        |asked: &[Requirement], seed| Some(Plot::around(&scenario, asked, seed).play().unwrap().find?.symptom.kind);
    let (seed, kind) = (1..=10).find_map(|seed| Some((seed, symptom(&[Requirement::NoDuplicates], seed)?))).unwrap();
    assert_eq!((kind.as_str(), symptom(&[], seed)), ("sequential-model", None));
}
