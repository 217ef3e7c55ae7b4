//! Scenario files with regions.

use klamm_lab::internal::Scenario;

fn parse(text: &str) -> Scenario {
    Scenario::parse("test.yaml", text.as_bytes()).unwrap()
}

fn manual_example() -> Scenario {
    let (_, section) =
        include_str!("../../../../../docs/scenarios.md").split_once("### Two clusters\n\n```yaml").unwrap();
    parse(section.split_once("```").unwrap().0)
}

#[test]
fn the_example_in_the_manual_passes_the_same_way_twice() {
    let report = manual_example().run(1).unwrap();
    assert!(report.passed && report.warnings.is_empty(), "{report}");
    assert_eq!(manual_example().run(1).unwrap(), report);
}

#[test]
fn a_story_says_where_things_happen() {
    let cases = [
        (
            "active-passive",
            "region: east, replicas: [4, 5]",
            "leader t-0 is 5 in east",
            "in east, the controller elected broker 5",
        ),
        ("stretched", "replicas: [1, 2]", "leader t-0 is 2", "elected broker 2 (east) to lead"),
    ];
    for (topology, topic, end, told) in cases {
        let text = format!("cluster: {{topology: {topology}}}\ntopics: {{t: {{{topic}}}}}\nsteps:\n");
        let leader = if topology == "stretched" { 1 } else { 4 };
        let report = parse(&format!("{text}- stop broker {leader}\n- wait until {end}")).run(1).unwrap();
        assert!(report.story.iter().any(|line| line.text.contains(told)), "{report}");
    }
}

#[test]
fn a_setting_for_the_mirror_is_checked_and_overrides_the_files() {
    let mut scenario = manual_example();
    scenario.set("mirror.offset.lag.max", "7").unwrap();
    assert_eq!(scenario.topology.mirror, [("offset.lag.max".to_owned(), "7".to_owned())]);
    assert!(scenario.set("mirror.offset.lag.mux", "7").unwrap_err().to_string().contains("offset.lag.max?"));
    assert!(parse("steps: [heal]").set("mirror.offset.lag.max", "7").unwrap_err().to_string().contains("nothing in"));
}

#[test]
fn every_key_survives_being_written_and_read() {
    let texts = [
        "cluster: {topology: two-sites, brokers: 2, controller-regions: [west], wan-latency: 5ms}\nsteps: [heal]",
        r"
        mirror: {'west->east.topics': 'west\.o.*', groups: [a, b]}
        cluster: {topology: active-active}
        topics: {west.o: {}, east.o: {}, both: {region: [west, east]}}
        consumers: {c: {topic: [west.o, east.o, both], region: east}}
        steps: [kill mirror east->west, try: fail back, fail over to west, expect: settled in east]",
    ];
    for scenario in texts.map(parse) {
        assert_eq!(scenario.draft().scenario("test.yaml").unwrap().draft(), scenario.draft());
        assert_eq!(scenario.draft().scenario("test.yaml").unwrap().topology, scenario.topology);
    }
}

#[test]
fn a_mistake_is_found_before_the_run() {
    let two = "topology: active-passive";
    let cases = [
        ("", "", "kill region west", "this lab has no regions"),
        ("", "", "expect: settled in east", "this lab has no regions"),
        ("", "", "fail over", "this lab has no standby"),
        ("", "", "kill mirror west->east", "this lab has no mirror"),
        ("", "mirror: {offset.lag.max: 0}", "heal", "only the topologies active-passive"),
        ("", "producers: {p: {region: east}}", "heal", "this lab has no regions"),
        ("wan-latency: 5ms", "", "heal", "holds between regions"),
        ("topology: streched", "", "heal", "did you mean \"stretched\"?"),
        ("topology: stretched", "", "fail over", "has no standby"),
        ("topology: stretched, racks: [a]", "", "heal", "rack is its region"),
        ("topology: stretched, brokers: 2", "", "heal", "at least 3"),
        ("topology: stretched, controllers: 3, controller-regions: [west]", "", "heal", "names 1 regions"),
        ("topology: stretched, controller-regions: [south]", "", "heal", "no region \"south\""),
        ("topology: two-sites, combined: true", "", "heal", "stands where its broker does"),
        ("topology: two-sites", "", "kill all brokers in north", "none of all brokers is in north"),
        ("topology: active-active, brokers: 26", "", "heal", "two clusters of 26"),
        ("topology: active-active", "mirror: {topics: .*}", "heal", "circle"),
        (two, "mirror: {clusters: a}", "heal", "the lab sets clusters itself"),
        (two, "mirror: {colour: red}", "heal", "unknown mirror setting \"colour\""),
        (two, "", "kill region eats", "did you mean \"east\"?"),
        (two, "", "expect: records t is 1 in east", "its copy in east is west.t"),
        (two, "", "expect: records west.t is 1", "it is in east"),
        (two, "", "kill leader west.t-1 in east", "the last is west.t-0"),
        (two, "", "expect: leader west.t-0 is 1 in east", "broker 1 is in west"),
        (two, "", "expect: mirror east->west lag is 0", "enabled are west->east"),
        (two, "", "add producer mirror-west-east", "give the client another name"),
        (two, "", "add producer p region=west in east", "contradicts"),
        (two, "producers: {p: {}}", "kill producer p in east", "p is in west"),
        (two, "", "fail back", "nothing to fail back"),
        (two, "", "fail over, fail over", "`fail back` first"),
    ];
    for (cluster, more, steps, advice) in cases {
        let text = format!("cluster: {{{cluster}}}\ntopics: {{t: {{partitions: 1}}}}\n{more}\nsteps: [{steps}]");
        let error = Scenario::parse("test.yaml", text.as_bytes()).expect_err(&text);
        assert!(error.message.contains(advice), "{text}\n{error}");
    }
}
