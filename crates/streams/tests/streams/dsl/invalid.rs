use std::time::Duration;

use klamm_streams::ErrorKind;

use super::*;

#[track_caller]
fn refused<T>(build: impl FnOnce(&TopologyBuilder) -> T, expected: &str) {
    let builder = TopologyBuilder::new();
    build(&builder);
    let error = builder.build().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidTopology);
    assert!(error.to_string().contains(expected), "{error}");
}

#[test]
fn a_missing_serde_names_the_node_that_needs_it_and_the_one_to_give_it_to() {
    refused(
        |b| stream(b, "a").map_values(|it| it).named("same").to("out"),
        "node sink-2: it needs a value serde; call with_value_serde after node same",
    );
    refused(
        |b| stream(b, "a").select_key(|_, _| 1).group_by_key().count("counts"),
        "node repartition-sink-2: it needs a key serde; call with_key_serde after node select-key-1",
    );
    refused(|b| stream(b, "a").map_values(|it| it).to_table("rows").named("latest"), "node latest: it needs a value");
    refused(|b| table(b, "a").map_values(|it| it).materialize("rows"), "node materialize-3: it needs a value");
}

#[test]
fn names_are_legal_and_unique() {
    refused(|b| stream(b, "a b"), r#"node source-0: "a b" cannot name a topic"#);
    refused(|b| stream(b, "a").to(""), r#"node sink-1: "" cannot name a topic"#);
    refused(|b| stream(b, "a").named("two words"), r#"node "two words": "#);
    refused(|b| stream(b, "a").to_table("../rows"), r#"node to-table-1: "../rows" cannot name a store"#);
    refused(|b| b.global_table("a", "..", text(), text()), r#"store ..: ".." cannot name a store"#);
    refused(|b| b.global_table("a/b", "rows", text(), text()), r#"global table rows: "a/b" cannot name a topic"#);
    refused(|b| (stream(b, "a").named("x"), stream(b, "b").named("x")), "node x: another node has this name");
    refused(|b| (table(b, "a"), stream(b, "b").to_table("a-rows")), "node to-table-3: another store is named a-rows");
    refused(|b| stream(b, "a").repartition("x").repartition("x"), "sink-5: another repartition topic is named x");
}

#[test]
fn each_topic_is_read_once() {
    refused(|_| (), "it reads no topic");
    refused(|b| (stream(b, "a"), table(b, "a")), "node source-1: node source-0 reads a already");
    let global = |b: &TopologyBuilder, store| b.global_table("a", store, text(), text());
    refused(|b| (global(b, "rows"), stream(b, "a")), "node source-0: global table rows reads a already");
    refused(|b| (global(b, "one"), global(b, "two")), "global table two: global table one reads a already");
}

#[test]
fn handles_of_another_builder_are_refused() {
    let other = TopologyBuilder::new();
    let (rows, records) = (table(&other, "x").filter(|_, _| true), stream(&other, "y").filter(|_, _| true));
    let global = other.global_table("z", "global", text(), text());
    refused(|b| stream(b, "a").merge(&records).to("out"), "node merge-1: its inputs come from two builders");
    refused(|b| stream(b, "a").join_table(&rows, |_, _| 1), "node join-table-1: its inputs come from two builders");
    refused(|b| changes(&table(b, "a").join(&rows, |_, _| 1)), "node table-join-2: its inputs come from two builders");
    refused(
        |b| stream(b, "a").join_global(&global, |key, _| key.clone(), |_, _| 1),
        "node join-global-1: store global comes from another builder",
    );
    other.build().unwrap();
}

#[test]
fn stores_and_repartitions_have_to_make_sense() {
    refused(|b| (stream(b, "a"), b.key_value_store("rows", text(), text())), "store rows: no processor is connected");
    let [short, long] = [1, 2].map(Duration::from_secs);
    refused(|b| b.window_store("rows", text(), text(), long, short), "store rows: its windows last at least 1 ms");
    refused(|b| stream(b, "a").repartition_into("x", 0), "node repartition-source-3: a topic cannot have 0 partitions");
}

#[test]
fn handles_outlive_a_build() {
    let builder = TopologyBuilder::new();
    let records = stream(&builder, "a");
    let first = builder.build().unwrap();
    records.to("out");
    assert!(!first.describe().contains("out"));
    assert!(builder.build().unwrap().describe().contains("writes out"));
}
