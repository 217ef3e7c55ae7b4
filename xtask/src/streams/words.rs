//! Builds a topology from the words that `xtask/streams/README.md` describes.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use klamm_streams::{Datum, GroupedWindows, Timestamp, Topology, TopologyBuilder, Windowed, Windows};
use klamm_streams::{GlobalTable, Grouped, GroupedSessions, GroupedTable, JoinWindow, Sessions, Stream, Table};

use super::collector::Collector;
use super::functions::{Text, add, add_under, pair, passes, pieces, rekey, revalue, serde, take, text};

enum Item {
    Stream(Stream<Text, Text>),
    Table(Table<Text, Text>),
    Global(GlobalTable<Text, Text>),
    Group(Grouped<Text, Text>),
    TableGroup(GroupedTable<Text, Text>),
    TimeGroup(GroupedWindows<Text, Text>),
    SessionGroup(GroupedSessions<Text, Text>),
    WindowTable(Table<Windowed<Text>, Text>),
    WindowStream(Stream<Windowed<Text>, Text>),
}

/// With the topics that it writes.
pub fn build(words: &str) -> Result<(Topology, Vec<String>)> {
    let (builder, mut stack) = (TopologyBuilder::new(), Vec::new());
    for (place, word) in words.split_whitespace().enumerate() {
        let parts = Vec::from_iter(word.split(':'));
        apply(&builder, &mut stack, &parts, &format!("n{place}")).with_context(|| format!("the word {word}"))?;
    }
    let topics = Vec::from_iter((0..stack.len()).map(|place| format!("out{place}")));
    for (item, topic) in stack.into_iter().zip(&topics) {
        match item {
            Item::WindowStream(stream) => stream.to(topic),
            other => as_stream(other)?.to(topic),
        }
    }
    Ok((builder.build()?, topics))
}

/// `name` is free for a store or a topic.
fn apply(builder: &TopologyBuilder, stack: &mut Vec<Item>, word: &[&str], name: &str) -> Result<()> {
    let mut pop = || stack.pop().context("nothing is left for it");
    let items = match *word {
        ["stream", topic] => vec![Item::Stream(builder.stream(topic, serde(), serde()))],
        ["timed", topic] => {
            vec![Item::Stream(builder.timed_stream(topic, serde(), serde(), |it| Timestamp(it.timestamp.0 * 2)))]
        }
        ["table", topic] => vec![Item::Table(builder.table(topic, name, serde(), serde()))],
        ["global", topic] => vec![Item::Global(builder.global_table(topic, name, serde(), serde()))],
        ["fork"] => match pop()? {
            Item::Stream(it) => vec![Item::Stream(it.clone()), Item::Stream(it)],
            Item::Table(it) => vec![Item::Table(it.clone()), Item::Table(it)],
            _ => bail!("it takes a stream or a table"),
        },
        ["swap"] => vec![pop()?, pop()?],
        ["branch"] => {
            let (yes, no) = as_stream(pop()?)?.branch(|key, value| passes(key.as_deref(), value.as_deref()));
            vec![Item::Stream(yes), Item::Stream(no)]
        }
        ["to_stream"] => vec![Item::Stream(as_stream(pop()?)?)],
        ["merge"] => {
            let right = as_stream(pop()?)?;
            vec![Item::Stream(as_stream(pop()?)?.merge(&right))]
        }
        ["join" | "left_join" | "outer_join", ..] => {
            let right = pop()?;
            vec![join(word, pop()?, right, name)?]
        }
        [word @ ("count" | "reduce" | "aggregate")] => vec![fold(word, pop()?, name)?],
        _ => vec![match pop()? {
            Item::Stream(stream) => on_stream(builder, word, &stream, name)?,
            other => transform(word, other, name)?,
        }],
    };
    stack.extend(items);
    Ok(())
}

fn on_stream(builder: &TopologyBuilder, word: &[&str], stream: &Stream<Text, Text>, name: &str) -> Result<Item> {
    Ok(match *word {
        ["filter"] => typed(&stream.filter(|key, value| passes(key.as_deref(), value.as_deref()))),
        ["map"] => typed(&stream.map(|key, value| (rekey(value.as_deref()), key))),
        ["map_values"] => typed(&stream.map_values(|value| revalue(value.as_deref()))),
        ["try_map_values"] => typed(&stream.try_map_values(|value| Ok::<_, Infallible>(revalue(value.as_deref())))),
        ["filter_map"] => typed(
            &stream
                .filter_map(|key, value| passes(key.as_deref(), value.as_deref()).then(|| revalue(value.as_deref()))),
        ),
        ["select_key"] => typed(&stream.select_key(|_, value| rekey(value.as_deref()))),
        ["inspect"] => typed(&stream.inspect(|_, _| ())),
        ["flat_map"] => typed(
            &stream.flat_map(|_, value| pieces(value.as_deref()).into_iter().map(|it| (rekey(it.as_deref()), it))),
        ),
        ["flat_map_values"] => typed(&stream.flat_map_values(|value| pieces(value.as_deref()))),
        ["repartition"] => typed(&stream.repartition(name)),
        ["to_table"] => Item::Table(stream.to_table(name)),
        ["group"] => Item::Group(stream.group_by_key()),
        ["group_by"] => Item::Group(stream.group_by(serde(), |_, value| rekey(value.as_deref()))),
        ["process", by_stream, by_wall] => {
            let store = builder.key_value_store(name, serde(), serde());
            let (by_stream, by_wall) = (millis(by_stream)?, millis(by_wall)?);
            let collector = Collector { store: store.clone(), by_stream, by_wall, stream_timer: None };
            typed(&stream.process(&[&store], move || collector.clone()))
        }
        _ => bail!("it does not fit a stream"),
    })
}

fn transform(word: &[&str], item: Item, name: &str) -> Result<Item> {
    Ok(match (item, word) {
        (Item::Table(it), ["filter"]) => Item::Table(it.filter(|key, value| passes(key.as_deref(), value.as_deref()))),
        (Item::Table(it), ["map_values"]) => {
            Item::Table(it.map_values(|value| Some(format!("{}'", text(value.as_deref())))).with_value_serde(serde()))
        }
        (Item::Table(it), ["group_by"]) => {
            Item::TableGroup(it.group_by(serde(), serde(), |_, value| (rekey(value.as_deref()), value)))
        }
        (Item::Table(it), ["suppress_for", limit]) => Item::Table(it.suppress_for(name, millis(limit)?)),
        (Item::WindowTable(it), ["filter"]) => {
            Item::WindowTable(it.filter(|window, value| passes(window.key.as_deref(), value.as_deref())))
        }
        (Item::WindowTable(it), ["suppress_for", limit]) => Item::WindowTable(it.suppress_for(name, millis(limit)?)),
        (Item::WindowTable(it), ["until_closed"]) => Item::WindowTable(it.suppress_until_closed(name)),
        (Item::WindowTable(it), ["window_bytes"]) => Item::WindowStream(changes(&it)),
        (Item::Group(it), ["sessions", gap, grace]) => {
            Item::SessionGroup(it.sessions(Sessions::gap(millis(gap)?).grace(millis(grace)?)))
        }
        (Item::Group(it), [shape @ .., grace]) => {
            let windows = match shape {
                ["tumbling", size] => Windows::tumbling(millis(size)?),
                ["hopping", size, advance] => Windows::hopping(millis(size)?, millis(advance)?),
                ["sliding", difference] => Windows::sliding(millis(difference)?),
                _ => bail!("it is no window"),
            };
            Item::TimeGroup(it.windowed(windows.grace(millis(grace)?)))
        }
        _ => bail!("it does not fit what comes before it"),
    })
}

fn fold(word: &str, item: Item, name: &str) -> Result<Item> {
    fn counted<K: Datum>(counts: &Table<K, i64>) -> Table<K, Text> {
        counts.map_values(|count| Some(count.to_string())).with_value_serde(serde())
    }
    let zero = || Some("0".to_owned());
    let plus = |sum: Text, value: &Text| add(sum.as_deref(), value.as_deref());
    Ok(match (item, word) {
        (Item::Group(it), "count") => Item::Table(counted(&it.count(name))),
        (Item::Group(it), "reduce") => Item::Table(it.reduce(name, plus)),
        (Item::Group(it), _) => Item::Table(it.aggregate(name, serde(), zero, add_under)),
        (Item::TableGroup(it), "count") => Item::Table(counted(&it.count(name))),
        (Item::TableGroup(it), "reduce") => Item::Table(it.reduce(name, plus, take)),
        (Item::TableGroup(it), _) => {
            Item::Table(it.aggregate(name, serde(), zero, add_under, |_, value, sum| take(sum, value)))
        }
        (Item::TimeGroup(it), "count") => Item::WindowTable(counted(&it.count(name))),
        (Item::TimeGroup(it), "reduce") => Item::WindowTable(it.reduce(name, plus)),
        (Item::TimeGroup(it), _) => Item::WindowTable(it.aggregate(name, serde(), zero, add_under)),
        (Item::SessionGroup(it), "count") => Item::WindowTable(counted(&it.count(name))),
        (Item::SessionGroup(it), "reduce") => Item::WindowTable(it.reduce(name, plus)),
        (Item::SessionGroup(it), _) => {
            let merge = |_: &Text, one: Text, other: Text| pair(Some(&one), Some(&other));
            Item::WindowTable(it.aggregate(name, serde(), zero, add_under, merge))
        }
        _ => bail!("it takes a group"),
    })
}

fn join(word: &[&str], left: Item, right: Item, name: &str) -> Result<Item> {
    let both = |left: &Text, right: &Text| pair(Some(left), Some(right));
    let or_left = |left: &Text, right: Option<&Text>| pair(Some(left), right);
    let global_key = |_: &Text, value: &Text| rekey(value.as_deref());
    let table = |table: Table<Text, Text>| Item::Table(table.with_value_serde(serde()));
    Ok(match (&left, &right, word) {
        (Item::Table(left), Item::Table(right), ["join"]) => table(left.join(right, both)),
        (Item::Table(left), Item::Table(right), ["left_join"]) => table(left.left_join(right, or_left)),
        (Item::Table(left), Item::Table(right), ["outer_join"]) => table(left.outer_join(right, pair)),
        (Item::Stream(left), Item::Table(right), ["join"]) => typed(&left.join_table(right, both)),
        (Item::Stream(left), Item::Table(right), ["left_join"]) => typed(&left.left_join_table(right, or_left)),
        (Item::Stream(left), Item::Global(right), ["join"]) => typed(&left.join_global(right, global_key, both)),
        (Item::Stream(left), Item::Global(right), ["left_join"]) => {
            typed(&left.left_join_global(right, global_key, or_left))
        }
        (Item::Stream(left), Item::Stream(right), [kind, before, after, grace]) => {
            let window = JoinWindow::within(millis(before)?).after(millis(after)?).grace(millis(grace)?);
            typed(&match *kind {
                "join" => left.join(name, right, window, both),
                "left_join" => left.left_join(name, right, window, or_left),
                _ => left.outer_join(name, right, window, pair),
            })
        }
        _ => bail!("it does not fit the two that come before it"),
    })
}

fn as_stream(item: Item) -> Result<Stream<Text, Text>> {
    match item {
        Item::Stream(stream) => Ok(stream),
        Item::Table(table) => Ok(changes(&table)),
        Item::WindowTable(table) => Ok(changes(&table)
            .select_key(|it, _| Some(format!("{}@{}/{}", text(it.key.as_deref()), it.start.0, it.end.0)))
            .with_key_serde(serde())),
        _ => bail!("a group or a global table has no records to send on"),
    }
}

fn changes<K: Datum>(table: &Table<K, Text>) -> Stream<K, Text> {
    table.to_stream().map_values(Option::flatten).with_value_serde(serde())
}

fn typed(stream: &Stream<Text, Text>) -> Item {
    Item::Stream(stream.with_key_serde(serde()).with_value_serde(serde()))
}

fn millis(number: &str) -> Result<Duration> {
    Ok(Duration::from_millis(number.parse()?))
}
