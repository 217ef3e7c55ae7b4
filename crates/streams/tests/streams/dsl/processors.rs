use std::time::Duration;

use klamm_streams::{Clock, Context, Error, ErrorKind, KeyValueStore, Processor, StateStore, Timer};

use super::*;

type Output<'a> = Context<'a, Text, Text>;

/// Forwards the text that its function makes of each record.
struct Script<Run>(Run);

impl<Run> Processor<Text, Text> for Script<Run>
where
    Run: Fn(&Record<Text, Text>, &mut Output<'_>) -> Result<String, Error> + Send + 'static,
{
    type Key = Text;
    type Value = Text;

    fn process(&mut self, record: Record<Text, Text>, context: &mut Output<'_>) -> Result<(), Error> {
        let said = self.0(&record, context)?;
        context.forward(record.with_value(Some(said)))
    }
}

fn script(
    builder: &TopologyBuilder,
    stores: &[&dyn StateStore],
    run: impl Fn(&Record<Text, Text>, &mut Output<'_>) -> Result<String, Error> + Clone + Send + Sync + 'static,
) -> TestDriver {
    let said = stream(builder, "a").process(stores, move || Script(run.clone())).named("script");
    said.with_key_serde(text()).with_value_serde(text()).to("out");
    start(builder, 1000)
}

fn rows(builder: &TopologyBuilder) -> KeyValueStore<Text, Text> {
    builder.key_value_store("rows", text(), text())
}

#[test]
fn a_key_value_store_is_read_by_key_and_range_and_logs_every_change() {
    let builder = TopologyBuilder::new();
    let (rows, own) = (rows(&builder), |key: &str| Some(key.to_owned()));
    let store = rows.clone();
    let mut driver = script(&builder, &[&rows], move |record, context| {
        let old = store.get(context, &record.key)?.flatten();
        match show(&record.value) {
            "delete" => store.delete(context, &record.key)?,
            _ => store.put(context, &record.key, &record.value)?,
        }
        let some = store.range(context, &own("b"), &own("c"))?.map(|row| Ok(row?.0.unwrap()));
        Ok(format!("{}/{}/{}", show(&old), some.collect::<Result<String, Error>>()?, store.all(context)?.count()))
    });
    feed(&mut driver, "a c x 1; a a x 2; a cc x 3; a b x 4; a b y 5; a c delete 6; a b - 7");
    assert_eq!(
        take(&mut driver, "out"),
        "c -/c/1 1; a -/c/2 2; cc -/c/3 3; b -/bc/4 4; b x/bc/4 5; c x/b/3 6; b y//2 7"
    );
    assert_eq!(take(&mut driver, "test-rows-changelog"), "c x 1; a x 2; cc x 3; b x 4; b y 5; c - 6; b - 7");
    let error = try_feed(&mut driver, "a - x 8").unwrap_err().to_string();
    assert!(error.contains("node script") && error.ends_with("store rows takes no null key"), "{error}");
}

#[test]
fn a_window_store_forgets_what_is_past_its_retention() {
    let builder = TopologyBuilder::new();
    let [size, retention] = [10, 100].map(Duration::from_millis);
    let windows = builder.window_store("windows", text(), text(), size, retention);
    let store = windows.clone();
    let mut driver = script(&builder, &[&windows], move |record, context| {
        let old = store.get(context, &record.key, record.timestamp)?.flatten();
        match &record.value {
            Some(_) => store.put(context, &record.key, record.timestamp, &record.value)?,
            None => store.delete(context, &record.key, record.timestamp)?,
        }
        let found = store.windows(context, &record.key, Timestamp(10), Timestamp(110))?;
        let found: String = found.iter().map(|(start, value)| format!("{}{}", show(value), start.0)).collect();
        Ok(format!("{}/{found}/{}", show(&old), store.all(context)?.count()))
    });
    feed(&mut driver, "a k x 20; a k y 10; a j z 30; a k w 110; a k v 10; a k - 20");
    let expected = "k -/x20/1 20; k -/y10x20/2 10; j -/z30/3 30; k -/x20w110/3 110; k -/x20w110/3 10; k x/w110/2 20";
    assert_eq!(take(&mut driver, "out"), expected);
    let kept = driver.windows("windows", (&serdes::string(), &serdes::string())).unwrap();
    assert_eq!(kept.iter().map(|row| row.key.to_string()).collect::<Vec<_>>(), ["j@30/40", "k@110/120"]);
}

#[test]
fn a_processor_knows_its_input_and_times_and_reads_global_tables() {
    let builder = TopologyBuilder::new();
    let global = builder.global_table("g", "global", text(), serdes::string());
    let table = global.clone();
    let mut driver = script(&builder, &[&global], move |record, context| {
        let row = table.get(context, &record.key)?;
        let (origin, time) = (context.origin().unwrap(), context.stream_time().unwrap());
        let place = format!("{}/{}/{}", origin.partition.topic, context.partition(), origin.offset.0);
        Ok(format!("{place}/{}/{}/{}", time.0, context.wall_time().0, show(&row)))
    });
    feed(&mut driver, "a k x 9; g k r 1");
    driver.advance_wall_clock(Duration::from_millis(40)).unwrap();
    feed(&mut driver, "a k x 3");
    assert_eq!(take(&mut driver, "out"), "k a/0/0/9/0/- 9; k a/0/1/9/40/r 3");
}

#[test]
fn a_store_that_is_not_connected_to_the_node_is_refused_by_name() {
    let (builder, other) = (TopologyBuilder::new(), TopologyBuilder::new());
    let (own, foreign) = (rows(&builder), rows(&other));
    let mut driver = script(&builder, &[&own], move |it, context| foreign.get(context, &it.key).map(|_| String::new()));
    let error = try_feed(&mut driver, "a k x 1").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidUse);
    assert!(error.to_string().contains("node script: store rows is not connected"), "{error}");
}

/// Ticks by a clock, three times.
struct Ticker {
    clock: Clock,
    interval_ms: u64,
    timer: Option<Timer>,
    ticks: u32,
}

impl Processor<Text, Text> for Ticker {
    type Key = Text;
    type Value = Text;

    fn start(&mut self, context: &mut Output<'_>) -> Result<(), Error> {
        self.timer = Some(context.schedule(self.clock, Duration::from_millis(self.interval_ms))?);
        Ok(())
    }

    fn process(&mut self, _: Record<Text, Text>, _: &mut Output<'_>) -> Result<(), Error> {
        Ok(())
    }

    fn punctuate(&mut self, timer: Timer, time: Timestamp, context: &mut Output<'_>) -> Result<(), Error> {
        assert_eq!((Some(timer), context.origin().is_none()), (self.timer, true));
        self.ticks += 1;
        if self.ticks == 3 {
            context.cancel(timer);
        }
        context.forward(Record::new(None, Some(self.ticks.to_string()), time))
    }
}

fn ticker(clock: Clock, interval_ms: u64) -> Result<TestDriver, Error> {
    let builder = TopologyBuilder::new();
    let ticks = stream(&builder, "a").process(&[], move || Ticker { clock, interval_ms, timer: None, ticks: 0 });
    ticks.with_key_serde(text()).with_value_serde(text()).to("out");
    TestDriver::new(&builder.build()?)
}

#[test]
fn timers_skip_missed_intervals_and_stop_when_cancelled() {
    let play = |clock| {
        let mut driver = ticker(clock, 10).unwrap();
        for (time, wait) in [(3, 9), (9, 1), (45, 25), (49, 4), (50, 1), (90, 50)] {
            feed(&mut driver, &format!("a k x {time}"));
            driver.advance_wall_clock(Duration::from_millis(wait)).unwrap();
        }
        take(&mut driver, "out")
    };
    assert_eq!(play(Clock::Stream), "- 1 3; - 2 45; - 3 50");
    assert_eq!(play(Clock::Wall), "- 1 10; - 2 35; - 3 40");
    assert_eq!(ticker(Clock::Wall, 0).unwrap_err().to_string(), "node process-1: a timer's interval is at least 1 ms");
}
