use klamm_lab::internal::{Action, ClientAction, ClientCondition, ClientKind, Condition, Scenario};

#[test]
fn every_form_is_written_as_it_is_read() {
    let more = [
        "send 2 records to t partition 1 key \"a b\" value \"\" from p without waiting",
        "add producer p \"client.id=a \\\"b\\\"\"",
        "add processor x from=a,b to=c transactional.id=x offsets=outside commit=before",
        "set consumer c work=",
        "abort transaction p without waiting",
        "seek processor x t-0 to time 12s",
        "reset group \"my group\" t partition 2 to start",
    ];
    for text in ClientAction::FORMS.iter().map(|form| form.1).chain(more) {
        let action: Action = text.parse().unwrap();
        assert!(matches!(action, Action::Client(_)) && action.to_string() == text, "{text} became {action}");
    }
    let more = ["producer p got NONE", "consumer c got no-offset", "processor x waiting at most 2s"];
    for text in ClientCondition::FORMS.iter().map(|form| form.1).chain(more) {
        assert_eq!(text.parse::<Condition>().unwrap().to_string(), text);
    }
}

#[test]
fn an_error_names_the_word_at_fault() {
    let cases = [
        ("kill produser p", "did you mean `producer`?"),
        ("sned 1 record to t", "did you mean `send`?"),
        ("reset grup g t to start", "did you mean `group`?"),
        ("send 0 records to t", "from 1 to"),
        ("send 1 tombstone to t value v", "has no value"),
        ("send 1 record to t key a key b", "given twice"),
        ("seek producer p t-0 to end", "one of consumer, processor"),
        ("seek consumer c t-0 to offset -1", "an offset"),
        ("set producer p", "KEY=VALUE"),
        ("add producer p acks=1 acks=0", "given twice"),
        ("add producer broker-1", "another name"),
        ("add producer p topic=t rate=10001", "from 0 to 10000"),
        ("add producer p topic=t topics=u rate=1", "keep one"),
        ("add producer p topic=t rat=1", "did you mean `rate`?"),
        ("add producer p work=1s", "a producer has no `work`"),
        ("add producer p group.id=g", "a setting of each consumer"),
        ("add producer p abort-every=2", "needs a transactional.id"),
        ("add consumer c", "needs a `topic`"),
        ("add consumer c topic=a,,b", "a topic's name"),
        ("add consumer c topic=t group.id=", "group.id"),
        ("add consumer c topic=t work=5", "a duration"),
        ("add consumer c topic=t commit=later", "one of auto, background, before, after, never"),
        ("add consumer c topic=t commit=after enable.auto.commit=true", "contradicts"),
        ("add processor x from=a", "one to write `to`"),
        ("add processor x from=a to=b,c", "one topic"),
        ("add processor x from=a to=b offsets=inside", "only with a transactional.id"),
        ("add processor x from=a to=b transactional.id=x commit=after", "offsets: outside"),
        ("add processor x from=a to=b isolation.levl=read_committed", "did you mean isolation.level?"),
        ("add processor x from=a to=b lingr.ms=1", "did you mean linger.ms?"),
        ("wait until consumer c acknowledged 1", "received, processed"),
        ("wait until producer p is dead", "running, paused"),
    ];
    for (text, advice) in cases {
        let error = text.parse::<Action>().unwrap_err().to_string();
        assert!(error.contains(advice), "{text:?} gave {error}");
    }
}

#[test]
fn a_scenario_follows_its_clients_before_it_runs() {
    let check = |steps: &[&str]| {
        let text = format!("topics: {{t: {{}}}}\nproducers: {{p: {{}}}}\nsteps:\n - {}", steps.join("\n - "));
        Scenario::parse("file", text.as_bytes()).map(drop).map_err(|error| error.to_string())
    };
    assert_eq!(check(&["add consumer c topic=t", "remove consumer c", "reset group c t to end"]), Ok(()));
    assert_eq!(check(&["set producer p transactional.id=x", "begin transaction p"]), Ok(()));
    let cases: [(&[&str], &str); 8] = [
        (&["begin transaction p"], "file:4: producer p has no transactions"),
        (&["remove producer p", "send 1 record to t from p"], "file:5: there is no producer"),
        (&["kill consumer p"], "is a producer"),
        (&["add consumer p topic=t"], "already named"),
        (&["add consumer c topic=u"], "there is no topic"),
        (&["set producer p acks=2"], "acks"),
        (&["set producer p akcs="], "to take away"),
        (&["rebalance group g"], "there is no group"),
    ];
    for (steps, advice) in cases {
        let error = check(steps).unwrap_err();
        assert!(error.contains(advice), "{steps:?} gave {error}");
    }
}

#[test]
fn the_manual_has_every_key_and_an_example_that_passes() {
    let manual = include_str!("../../../../../docs/workloads.md");
    let example = manual.split("```").nth(1).unwrap().trim_start_matches("yaml");
    assert!(Scenario::parse("example", example.as_bytes()).unwrap().run(1).unwrap().passed);
    for (key, _) in ClientKind::ALL.iter().flat_map(|kind| kind.own_keys()) {
        assert!(manual.contains(&format!("`{key}`")), "docs/workloads.md lacks {key}");
    }
}
