use std::collections::BTreeSet;

use super::parse::{CHANGES, FAULTS};
use super::{Action, Api, Condition, Direction, ProcessChange};
use crate::cluster::check_refusal;

const MANUAL: &str = include_str!("../../../../docs/actions.md");

fn first_words(forms: &[(&'static str, &str, &str)]) -> BTreeSet<&'static str> {
    forms.iter().filter_map(|(pattern, ..)| pattern.split(' ').next()).collect()
}

#[test]
fn the_forms_cover_the_grammar_and_are_all_in_the_manual() {
    let verbs = [&ProcessChange::ALL.map(ProcessChange::verb), FAULTS, CHANGES, &["wait"]].concat();
    assert_eq!(first_words(Action::FORMS), verbs.into_iter().collect());
    assert_eq!(first_words(Condition::FORMS), Condition::subjects().into_iter().chain(["COUNT", "NODE"]).collect());
    for (pattern, example, meaning) in Action::FORMS.iter().chain(Condition::FORMS) {
        let pattern = pattern.replace('|', "\\|");
        assert!(MANUAL.contains(&format!("| `{pattern}` | `{example}` | {meaning} |")), "the manual lacks {pattern}");
    }
    let rows = MANUAL.lines().filter(|line| line.starts_with("| `") && line.contains("` | `"));
    assert_eq!(rows.count(), Action::FORMS.len() + Condition::FORMS.len());
}

#[test]
fn the_manual_names_the_apis_of_nodes_and_those_that_can_fail() {
    let can_fail = |api: &Api| check_refusal(*api, Direction::Request, klamm_wire::ErrorCode::NotController).is_ok();
    for api in Api::all().filter(|api| api.is_between_nodes() || can_fail(api)) {
        assert!(MANUAL.contains(&format!("`{api}`")), "the manual lacks {api}");
    }
}

#[test]
fn an_action_is_written_as_it_is_read() {
    let actions = [
        "wipe follower my-topic-12",
        "kill coordinator \"my group\"",
        "add broker",
        "add broker rack=\"east wing\"",
        "throttle client shop 64KiB/s",
        "throttle all nodes 1500B/s",
        "skew clock broker 1 by 365d",
        "drop 11th offset-commit reply from broker 1 to client billing",
        "hold 23rd alter-partition request",
        "set topic orders \"cleanup.policy=compact, delete\" retention.ms=5",
        "set topic orders min.insync.replicas=",
        "set quota default client-id consumer_byte_rate=5 producer_byte_rate=",
        "set quota user default default client-id producer_byte_rate=1 in east",
        "set quota default user client-id \"my app\" producer_byte_rate=1",
        "wait until settled",
        "kill leader orders-0 in east",
        "slow region west region east 200ms",
        "create topic in partitions=3",
        "create topic in partitions=3 in east",
        "add producer shop rate=1 topic=t in east",
        "send 1 record to t key in from shop",
        "send 1 record to t key in in east",
        "wait until header id in t key a contains in in east timeout 1m",
        "reset in west",
        "fail over",
    ];
    for text in Action::FORMS.iter().map(|(_, example, _)| *example).chain(actions) {
        assert_eq!(text.parse::<Action>().map(|action| action.to_string()).as_deref(), Ok(text));
    }
    let conditions =
        ["leader t-0 is none", "leader t-0 is 2", "committed \"a b\" t-0 is none", "active controller is not 2"];
    for text in Condition::FORMS.iter().map(|(_, example, _)| *example).chain(conditions) {
        assert_eq!(text.parse::<Condition>().map(|condition| condition.to_string()).as_deref(), Ok(text));
    }
}

#[test]
fn some_actions_have_two_spellings() {
    let cases = [
        ("wait until settled timeout 1m in east", "wait until settled in east timeout 1m"),
        ("wait until isr t-0 is 2,1", "wait until isr t-0 is 1,2"),
        ("delay 1st fetch reply by 2s to broker 2", "delay next fetch reply to broker 2 by 2s"),
        ("skew clock broker 1 by +60s", "skew clock broker 1 by 1m"),
    ];
    for (one, other) in cases {
        assert_eq!(one.parse::<Action>().unwrap().to_string(), other);
    }
}

#[test]
fn an_error_names_the_word_at_fault_and_the_fix() {
    let cases = [
        ("", "there are no words"),
        ("kill brokr 1", "did you mean `broker`?"),
        ("kill broker", "a word is missing after \"kill broker\""),
        ("kill broker -1", "\"-1\" does not fit"),
        ("kill broker 1 2", "expected nothing more"),
        ("kill leader orders", "a partition such as orders-0"),
        ("kill coordinator \"g", "never closes"),
        ("kill all", "brokers, controllers, nodes"),
        ("wait 10", "a duration such as"),
        ("cut producer shop broker 1", "`client NAME`"),
        ("cut broker 1 broker 2 oneway", "did you mean `one-way`?"),
        ("throttle broker 1 0kB/s", "a rate above 0"),
        ("throttle broker 1 99999999999999999GB/s", "a rate above 0"),
        ("skew clock broker 1 by 1us", "whole milliseconds"),
        ("skew clock broker 1 by -11y", "at most 3650d"),
        ("drop next produse reply", "did you mean `produce`?"),
        ("drop 0th produce reply", "2nd or 3rd"),
        ("drop 2th produce reply", "2nd or 3rd"),
        ("drop 1€ produce reply", "2nd or 3rd"),
        ("fail broker 1", "`disk`, `next`"),
        ("hold next produce reply from client shop", "write `to client shop`"),
        ("hold next vote request from client shop", "only nodes use vote"),
        ("fail next produce request with NOT_LEADER_OR_FOLOWER", "did you mean `NOT_LEADER_OR_FOLLOWER`?"),
        ("fail next produce request with NONE", "one of Kafka's errors"),
        ("fail next produce reply with NOT_ENOUGH_REPLICAS", "fail the request"),
        ("fail next describe-acls request with NOT_CONTROLLER", "drop, hold or delay it"),
        ("fail next broker-heartbeat request with CORRUPT_MESSAGE", "NOT_CONTROLLER, STALE_BROKER_EPOCH"),
        ("fail over east", "expected `to`"),
        ("fail over in east", "write `fail over to REGION`"),
        ("kill region west in east", "names its regions already"),
        ("fail back in west", "the same in every region"),
        ("wait until held is 1 in west", "the same in every region"),
        ("wait until settled in west in east", "given twice"),
        ("wait until settled in", "a region's name"),
        ("kill leader orders in east", "a partition such as orders-0"),
        ("kill mirror west", "such as west->east"),
        ("kill miror west->east", "did you mean `mirror`?"),
        ("cut mirror west->east broker 1", "`client mirror-west-east`"),
        ("create topic t region=east", "`in east`"),
        ("add broker 4", "takes the next id"),
        ("reassign orders-0 to 1,1", "distinct broker ids"),
        ("create topic a/b", "a topic's name"),
        ("create topic t partition=3", "did you mean `partitions`?"),
        ("create topic t partitions=1 partitions=2", "given twice"),
        ("create topic t retention.msec=1", "did you mean retention.ms?"),
        ("set topic t", "expected KEY=VALUE"),
        ("set topic t partitions=3", "grow topic t"),
        ("set topic t retention.ms=soon", "retention.ms"),
        ("set cluster log.retention.mss=1", "did you mean log.retention.ms?"),
        ("set topic t retention.mss=", "did you mean retention.ms?"),
        ("create topic t retention.ms=", "Not a number"),
        ("set quota client shop producer_byte_rate=1", "expected `client-id NAME`"),
        ("set quota user ann", "such as producer_byte_rate=10000"),
        ("set quota user ann producer-byte-rate=1", "did you mean producer_byte_rate?"),
        ("set quota user ann request_percentage=50", "the lab has no quota \"request_percentage\""),
        ("set quota user ann producer_byte_rate=0", "above 0"),
        ("set cluster retention.ms=1", "use `set topic`"),
        ("set cluster broker.session.timeout.ms=1", "cannot change while a broker runs"),
        ("set broker 1 min.insync.replicas=1", "use `set cluster`"),
    ];
    for (text, advice) in cases {
        let error = text.parse::<Action>().unwrap_err().to_string();
        assert!(error.contains(advice), "{text:?} gave {error}");
    }
}
