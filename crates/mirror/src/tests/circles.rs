use proptest::prelude::*;
use proptest::sample::select;

use super::{cases, config};
use crate::Config;

const IDENTITY: &str = "b->a.enabled = true\nreplication.policy.class = IdentityReplicationPolicy\n";
const THIRD: &str = "clusters = a, b, c\nc.bootstrap.servers = c:1\nb->a.enabled = false\nb->c.enabled = true\n";

#[test]
fn a_circle_is_refused_with_an_example_and_disjoint_flows_pass() {
    for (lines, example) in [
        ("b->a.enabled = true".to_owned(), None),
        (IDENTITY.to_owned(), Some(r#"a->b, b->a would copy in a circle: a topic "a" on a"#)),
        (format!("{IDENTITY}a->b.topics = a\\\\..*\nb->a.topics = b\\\\..*"), None),
        // A properties file drops a lone backslash, and the dot then matches anything.
        (format!("{IDENTITY}a->b.topics = a\\..*\nb->a.topics = ab\\..*"), Some(r#""aba" on a"#)),
        (format!("{IDENTITY}a->b.topics = west.*\nb->a.topics = .*east"), Some(r#""westeast" on a"#)),
        (format!("{IDENTITY}a->b.topics = west.*\nb->a.topics.exclude = w.*"), None),
        (format!("{IDENTITY}a->b.topics = (?i)ORDERS\nb->a.topics = ^o.*s$"), Some(r#""orders" on a"#)),
        (format!("{IDENTITY}topics = heartbeats"), None),
        (format!("{IDENTITY}{THIRD}"), None),
        (format!("{IDENTITY}{THIRD}c->a.enabled = true\nb->c.topics = x+"), Some("a->b, b->c, c->a")),
        (
            format!("{IDENTITY}{THIRD}c->a.enabled = true\na->b.topics = x, y\nb->c.topics = y, z\nc->a.topics = z, x"),
            None,
        ),
        ("b->a.enabled = true\nb->a.replication.policy.separator = _".to_owned(), Some(r#"to a as "b_a.a""#)),
        ("b->a.enabled = true\nb->a.replication.policy.separator = _\ntopics = t".to_owned(), None),
        (
            "b->a.enabled = true\nb->a.replication.policy.separator = -_\nreplication.policy.separator = _\ntopics ="
                .to_owned(),
            Some(r#""-_heartbeats" on a"#),
        ),
        (
            "b->a.enabled = true\nb->a.replication.policy.class = IdentityReplicationPolicy".to_owned(),
            Some(r#"to a as "a.a""#),
        ),
    ] {
        match (config(&lines), example) {
            (Ok(_), None) => {}
            (Err(error), Some(example)) => assert!(error.message.contains(example), "{error}"),
            (outcome, _) => panic!("{lines}\n{outcome:?}"),
        }
    }
}

#[test]
fn patterns_too_intricate_to_judge_are_refused() {
    let error = config(&format!("{IDENTITY}topics = .*a.{{20}}\nb->a.topics.exclude = .*a.{{20}}")).unwrap_err();
    assert!(error.message.contains("too intricate"), "{error}");
}

const PATTERNS: &[&str] = &[".*", "t", r"a\..*", "b.*", ".*t", "[abc][._].*", r".*\bt", "c_.*, t", "heartbeats", ""];

/// Whether the topic gets home again, by the rules that running flows apply.
fn returns(flows: &[crate::Flow], topic: &str, visited: &mut Vec<String>) -> bool {
    let here = visited[visited.len() - 1].clone();
    flows.iter().filter(|flow| flow.source() == here && flow.copies(topic)).any(|flow| {
        if visited.iter().any(|cluster| cluster == flow.target()) {
            return visited[0] == flow.target();
        }
        visited.push(flow.target().to_owned());
        let returns = returns(flows, &flow.remote_name(topic), visited);
        visited.pop();
        returns
    })
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn a_file_is_refused_exactly_if_some_topic_would_return(
        flows in prop::collection::btree_map(
            select(&["a->b", "b->a", "b->c", "c->a", "c->b"][..]),
            (select(PATTERNS), select(PATTERNS), select(&["Default", "Identity"][..]), select(&[".", ".", "_"][..])),
            2..5,
        ),
    ) {
        let read = |enabled: &dyn Fn(&str) -> bool| {
            let mut pairs = vec![("clusters".to_owned(), "a, b, c".to_owned())];
            pairs.push(("bootstrap.servers".to_owned(), "x:1".to_owned()));
            pairs.push(("emit.heartbeats.enabled".to_owned(), "false".to_owned()));
            for (flow, &(topics, excluded, policy, separator)) in &flows {
                let settings = [
                    ("enabled", enabled(flow).to_string()),
                    ("topics", topics.to_owned()),
                    ("topics.exclude", excluded.replace(".*t", "tt").replace(".*", "x")),
                    ("replication.policy.class", format!("{policy}ReplicationPolicy")),
                    ("replication.policy.separator", separator.to_owned()),
                ];
                pairs.extend(settings.map(|(name, value)| (format!("{flow}.{name}"), value)));
            }
            Config::from_pairs(&pairs)
        };
        let alone: Vec<_> = flows.keys().map(|&name| read(&|it| it == name).unwrap().flows()[0].clone()).collect();
        match read(&|_| true) {
            Err(error) => {
                let (_, example) = error.message.split_once("a topic \"").expect("it gives an example");
                let (topic, home) = example.split_once("\" on ").unwrap();
                prop_assert!(returns(&alone, topic, &mut vec![home[..1].to_owned()]), "{error}");
            }
            Ok(_) => {
                let prefixes = ["", "a.", "b.", "c.", "a_", "b_", "c_", "b"];
                for (first, second) in prefixes.iter().flat_map(|first| prefixes.map(|second| (first, second))) {
                    for (last, home) in ["t", "heartbeats"].iter().flat_map(|last| ["a", "b", "c"].map(|it| (last, it))) {
                        let topic = format!("{first}{second}{last}");
                        prop_assert!(!returns(&alone, &topic, &mut vec![home.to_owned()]), "{topic} on {home}");
                    }
                }
            }
        }
    }
}
