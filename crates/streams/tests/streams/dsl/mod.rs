//! The operators that need no windows, and the test driver.
//!
//! Records are written `KEY VALUE TIMESTAMP`, with `-` for a null, and `;` between them. An input starts with its topic.

mod aggregates;
mod driver;
mod invalid;
mod joins;
mod processors;
mod stateless;
mod tables;
mod totals;

use klamm_streams::{Record, Serde, Stream, Table, TestDriver, Timestamp, TopologyBuilder, serdes};

type Text = Option<String>;

fn text() -> Serde<Text> {
    serdes::string().nullable()
}

fn show(text: &Text) -> &str {
    text.as_deref().unwrap_or("-")
}

fn stream(builder: &TopologyBuilder, topic: &str) -> Stream<Text, Text> {
    builder.stream(topic, text(), text())
}

fn table(builder: &TopologyBuilder, topic: &str) -> Table<Text, String> {
    builder.table(topic, &format!("{topic}-rows"), text(), serdes::string())
}

/// Writes a table's changes to `out`.
fn changes<V: klamm_streams::Datum + ToString>(table: &Table<Text, V>) {
    table.to_stream().map_values(|value| value.map(|it| it.to_string())).with_value_serde(text()).to("out");
}

fn start(builder: &TopologyBuilder, cache_bytes: u32) -> TestDriver {
    TestDriver::builder(&builder.build().unwrap()).set("statestore.cache.max.bytes", cache_bytes).start().unwrap()
}

fn parse(record: &str) -> Record<Text, Text> {
    let field = |field: &str| (field != "-").then(|| field.to_owned());
    let [key, value, time] = record.split_whitespace().collect::<Vec<_>>()[..] else {
        panic!("not a record: {record}")
    };
    Record::new(field(key), field(value), Timestamp(time.parse().unwrap()))
}

fn try_feed(driver: &mut TestDriver, inputs: &str) -> Result<(), klamm_streams::Error> {
    inputs.split(';').try_for_each(|input| {
        let (topic, record) = input.trim().split_once(' ').unwrap();
        driver.pipe(topic, (&text(), &text()), parse(record))
    })
}

fn feed(driver: &mut TestDriver, inputs: &str) {
    try_feed(driver, inputs).unwrap();
}

fn list(records: &[Record<Text, Text>]) -> String {
    let shown = records.iter().map(|it| format!("{} {} {}", show(&it.key), show(&it.value), it.timestamp.0));
    shown.collect::<Vec<_>>().join("; ")
}

fn take(driver: &mut TestDriver, topic: &str) -> String {
    list(&driver.take(topic, (&text(), &text())).unwrap())
}

/// The topology must write the same to `out` with the cache and without. Gives how many records it dropped.
#[track_caller]
fn check(build: impl Fn(&TopologyBuilder), inputs: &str, expected: &str) -> u64 {
    let builder = TopologyBuilder::new();
    build(&builder);
    let mut dropped = Vec::new();
    for cache_bytes in [0, 1000] {
        let mut driver = start(&builder, cache_bytes);
        feed(&mut driver, inputs);
        assert_eq!(take(&mut driver, "out"), expected, "with a cache of {cache_bytes} bytes");
        dropped.push(driver.dropped());
    }
    assert_eq!(dropped[0], dropped[1]);
    dropped[0]
}
