//! Windows, suppression and joins of streams.

mod aggregates;
mod joins;
mod properties;
mod suppression;

use std::fmt::Display;
use std::time::Duration;

use klamm_streams::{
    Datum, ErrorKind, GroupedSessions, GroupedWindows, Record, Serde, Stream, Table, TestDriver, Timestamp,
    TopologyBuilder, Windowed, serdes,
};

type Text = Option<String>;
type Texts = Stream<Text, Text>;

fn text() -> Serde<Text> {
    serdes::string().nullable()
}

fn ms(millis: i64) -> Duration {
    Duration::from_millis(millis.cast_unsigned())
}

fn show(text: &Text) -> &str {
    text.as_deref().unwrap_or("-")
}

/// Strings the values of each window together.
fn letters(grouped: &GroupedWindows<Text, Text>) -> Table<Windowed<Text>, String> {
    grouped.aggregate("letters", serdes::string(), String::new, |_, value, all| all + value.as_deref().unwrap_or("?"))
}

fn session_letters(grouped: &GroupedSessions<Text, Text>) -> Table<Windowed<Text>, String> {
    grouped.aggregate(
        "letters",
        serdes::string(),
        String::new,
        |_, value, all| all + value.as_deref().unwrap_or("?"),
        |_, a, b| a + &b,
    )
}

fn changes<V: Datum + Display>(table: &Table<Windowed<Text>, V>) -> Texts {
    table.to_stream().map(|Windowed { key, start, end, .. }, value| {
        (Some(format!("{}@{}/{}", show(&key), start.0, end.0)), value.map(|value| value.to_string()))
    })
}

/// A topology from the topics `a` and `b` to `out`.
struct Run(TestDriver);

impl Run {
    fn new(is_caching: bool, write: impl FnOnce(Texts, Texts) -> Texts) -> Self {
        let builder = TopologyBuilder::new();
        let out = write(builder.stream("a", text(), text()), builder.stream("b", text(), text()));
        out.with_key_serde(text()).with_value_serde(text()).to("out");
        let cache = if is_caching { 1 << 20 } else { 0 };
        Self(TestDriver::builder(&builder.build().unwrap()).set("statestore.cache.max.bytes", cache).start().unwrap())
    }

    /// Pipes `TOPIC KEY VALUE TIME`, where `-` is null, and gives each result as `KEY VALUE TIME`.
    fn pipe(&mut self, input: &str) -> Vec<String> {
        let (topic, rest) = input.split_once(' ').unwrap();
        self.0.pipe(topic, (&text(), &text()), record(rest)).unwrap();
        self.take()
    }

    fn take(&mut self) -> Vec<String> {
        let results = self.0.take("out", (&text(), &text())).unwrap();
        results.iter().map(|it| format!("{} {} {}", show(&it.key), show(&it.value), it.timestamp.0)).collect()
    }

    /// Each line is an input, and after `=>` its results.
    #[track_caller]
    fn check(&mut self, script: &str) -> &mut Self {
        for line in script.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (input, results) = line.split_once(" => ").unwrap_or((line, ""));
            assert_eq!(self.pipe(input).join(", "), results, "after {input}");
        }
        self
    }

    fn dropped(&self) -> u64 {
        self.0.dropped()
    }
}

fn record(line: &str) -> Record<Text, Text> {
    let [key, value, time] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line} is no record") };
    let parse = |word: &str| (word != "-").then(|| word.to_owned());
    Record::new(parse(key), parse(value), Timestamp(time.parse().unwrap()))
}

#[track_caller]
fn assert_refused<T>(expected: &str, write: impl FnOnce(Texts, Texts) -> T) {
    let builder = TopologyBuilder::new();
    write(builder.stream("a", text(), text()), builder.stream("b", text(), text()));
    let error = builder.build().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidTopology);
    assert!(error.to_string().contains(expected), "{error}");
}
