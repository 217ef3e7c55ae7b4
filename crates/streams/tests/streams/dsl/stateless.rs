use std::sync::mpsc;

use klamm_streams::Header;

use super::*;

#[test]
fn filters_and_maps_see_nulls_and_keep_times() {
    let inputs = "a k x 5; a - y 3; a j - 4";
    check(|b| stream(b, "a").filter(|_, value| show(value) != "x").to("out"), inputs, "- y 3; j - 4");
    let swap = |b: &TopologyBuilder| {
        stream(b, "a").map(|key, value| (value, key)).with_key_serde(text()).with_value_serde(text()).to("out");
    };
    check(swap, inputs, "x k 5; y - 3; - j 4");
    let mark = |value: Text| format!("{}!", show(&value));
    check(
        |b| stream(b, "a").map_values(mark).with_value_serde(serdes::string()).to("out"),
        inputs,
        "k x! 5; - y! 3; j -! 4",
    );
    check(
        |b| stream(b, "a").filter_map(|_, it| it).with_value_serde(serdes::string()).to("out"),
        inputs,
        "k x 5; - y 3",
    );
    check(
        |b| stream(b, "a").select_key(|_, value| value.clone()).with_key_serde(text()).to("out"),
        inputs,
        "x x 5; y y 3; - - 4",
    );
}

#[test]
fn flat_maps_give_none_one_or_many_in_order() {
    let letters = |value: Text| value.unwrap_or_default().chars().map(String::from).collect::<Vec<_>>();
    let inputs = "a k xyz 1; a k - 2; a j w 3";
    check(
        |b| stream(b, "a").flat_map_values(letters).with_value_serde(serdes::string()).to("out"),
        inputs,
        "k x 1; k y 1; k z 1; j w 3",
    );
    let build = |b: &TopologyBuilder| {
        let pairs =
            stream(b, "a").flat_map(move |key, value| letters(value).into_iter().map(move |it| (it, key.clone())));
        pairs.with_key_serde(serdes::string()).with_value_serde(text()).to("out");
    };
    check(build, inputs, "x k 1; y k 1; z k 1; w j 3");
}

#[test]
fn branch_sends_each_record_one_way_and_a_fork_both() {
    let build = |b: &TopologyBuilder| {
        let all = stream(b, "a");
        let (yes, no) = all.branch(|key, _| show(key) == "k");
        let tag = |stream: Stream<Text, Text>, tag: &'static str| stream.map_values(move |_| Some(tag.to_owned()));
        tag(no, "no").merge(&tag(yes, "yes")).merge(&all).to("out");
    };
    check(build, "a k x 1; a j y 2", "k yes 1; k x 1; j no 2; j y 2");
}

#[test]
fn inspect_passes_on_what_for_each_takes() {
    let (builder, (seen, heard)) = (TopologyBuilder::new(), mpsc::channel());
    let taken = seen.clone();
    (stream(&builder, "a").inspect(move |key, _| seen.send(key.clone()).unwrap()))
        .for_each(move |_, value| taken.send(value).unwrap());
    feed(&mut start(&builder, 0), "a k x 1; a j y 2");
    assert_eq!(heard.try_iter().flatten().collect::<String>(), "kxjy");
}

#[test]
fn a_timed_stream_takes_its_time_from_the_record() {
    let time = |record: &Record<Text, Text>| Timestamp(show(&record.value).parse().unwrap());
    check(|b| b.timed_stream("a", text(), text(), time).to("out"), "a k 70 1", "k 70 70");
}

#[test]
fn repartition_keeps_null_keys_only_for_a_left_join() {
    let inputs = "a - x 1; a k y 2";
    assert_eq!(check(|b| stream(b, "a").repartition("moved").to("out"), inputs, "k y 2"), 0);
    let build = |b: &TopologyBuilder| {
        let moved = stream(b, "a").repartition("first").repartition_into("second", 3);
        moved.left_join_table(&table(b, "b"), |value, _| value.clone()).with_value_serde(text()).to("out");
    };
    check(build, inputs, "- x 1; k y 2");
}

#[test]
fn only_a_change_of_keys_adds_a_repartition() {
    let repartitions = |change: fn(Stream<Text, Text>) -> Stream<Text, Text>| {
        let builder = TopologyBuilder::new();
        change(stream(&builder, "a")).with_key_serde(text()).with_value_serde(text()).group_by_key().count("counts");
        builder.build().unwrap().describe().contains("writes <application.id>-counts-repartition")
    };
    assert!(!repartitions(|it| it.map_values(|value| value).flat_map_values(|value| [value])));
    assert!(repartitions(|it| it.map(|key, value| (key, value)).filter(|_, _| true)));
    assert!(repartitions(|it| it.flat_map(|key, value| [(key, value)])));
    assert!(repartitions(|it| it.merge(&it.select_key(|key, _| key.clone()))));
    assert!(!repartitions(|it| it.select_key(|key, _| key.clone()).assume_partitioned()));
    assert!(!repartitions(|it| it.select_key(|key, _| key.clone()).with_key_serde(text()).repartition("own")));
}

#[test]
fn headers_pass_through_repartitions_and_the_cache() {
    let builder = TopologyBuilder::new();
    let twice = stream(&builder, "a").flat_map_values(|value| [value.clone(), value]).with_value_serde(text());
    changes(&twice.group_by(text(), |_, value| value.clone()).count("counts"));
    let (mut driver, mut record) = (start(&builder, 1000), parse("k x 1"));
    let headers = vec![Header::new("trace", Some("7".into()))];
    record.headers.clone_from(&headers);
    driver.pipe("a", (&text(), &text()), record).unwrap();
    let results = driver.take("out", (&text(), &text())).unwrap();
    assert_eq!(results.into_iter().map(|it| it.headers).collect::<Vec<_>>(), [headers.clone(), headers]);
}

#[test]
fn a_description_lists_nodes_topics_and_stores() {
    let builder = TopologyBuilder::new();
    let text = serdes::string;
    let users = builder.table("users", "user-rows", text(), text());
    builder.global_table("rates", "rate-rows", text(), text());
    let orders = builder.stream("orders", text(), text()).select_key(|_, user| user.clone()).named("by-user");
    let orders = orders.with_key_serde(text()).repartition("orders");
    orders.join_table(&users, |_, user| user.clone()).with_value_serde(text()).to("out");
    let expected = "\
sub-topology 0
  source-0: reads users
  table-1: after source-0; uses user-rows
  repartition-source-5: reads <application.id>-orders-repartition
  join-table-6: after repartition-source-5; uses user-rows
  sink-7: after join-table-6; writes out
  co-partitioned: users, <application.id>-orders-repartition
sub-topology 1
  source-2: reads orders
  by-user: after source-2
  repartition-sink-4: after by-user; writes <application.id>-orders-repartition
global table rate-rows: reads rates
";
    assert_eq!(builder.build().unwrap().describe(), expected);
}
