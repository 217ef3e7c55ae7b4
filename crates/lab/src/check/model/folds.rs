//! What each example is meant to compute, as plain loops over its input logs.

use std::collections::BTreeMap;

use klamm_examples::{Example, clicks, orders, totals};
use klamm_wire::Timestamp;
use klamm_wire::partitioner::Partitioner;

use super::{Application, Outcome, Rows, Topic};
use crate::audit::Content;

/// The magic byte and the schema's id.
const AVRO_PREFIX: usize = 5;

/// A record whose key and value are text. The examples skip any other.
#[derive(Clone, Copy)]
struct Event<'a> {
    partition: i32,
    time: i64,
    key: &'a str,
    value: &'a str,
}

/// An error says why the result does not follow from the logs.
pub(super) fn fold(application: &Application, inputs: &BTreeMap<&str, Topic>) -> Result<Outcome, String> {
    let mut outcome = Outcome::default();
    match &application.example {
        Example::Orders(_) => outcome.route(&inputs[orders::ORDERS]),
        Example::Totals => outcome.add_up(&inputs[totals::PAYMENTS], application.is_cached),
        Example::Clicks(options) => {
            let clicks = &inputs[clicks::CLICKS];
            if options.rates {
                outcome.count(clicks, options, application.is_cached);
            }
            if options.pairs && options.repartition && application.has_own_partitioner {
                return Err("it repartitions with a partitioner of its own".to_owned());
            }
            if options.pairs {
                outcome.pair(clicks, &inputs[clicks::VIEWS], options)?;
            }
            // Which row a click meets depends on what had arrived, so a click only has at most one result.
            for click in events(clicks).filter(|_| options.profiles) {
                let owed = outcome.results.entry((clicks::PROFILES, click.key.to_owned())).or_default();
                owed.possible.push(click_in(&format!("{} by ", click.value)).to_owned());
            }
        }
    }
    Ok(outcome)
}

/// What a record of an output topic is about, and what it says.
pub(super) fn result_in(topic: &str, record: &Content) -> (String, String) {
    let [key, value] = [&record.key, &record.value].map(|bytes| bytes.as_deref().unwrap_or_default());
    let (key, text) = (String::from_utf8_lossy(key).into_owned(), String::from_utf8_lossy(value));
    match topic {
        orders::SMALL | orders::LARGE => (key, value.get(AVRO_PREFIX..).unwrap_or_default().escape_ascii().to_string()),
        orders::DEAD => (key, value.escape_ascii().to_string()),
        clicks::PROFILES => (key, click_in(&text).to_owned()),
        clicks::RATES => {
            let rate: serde_json::Value = serde_json::from_slice(value).unwrap_or_default();
            (format!("{key} from {}", rate["start"]), rate["clicks"].to_string())
        }
        _ => (key, text.into_owned()),
    }
}

impl Outcome {
    fn route(&mut self, input: &Topic) {
        for record in &input.records {
            let topic = match record.value.as_deref().and_then(cents_in) {
                Some(10_000..) => orders::LARGE,
                Some(1..) => orders::SMALL,
                _ => orders::DEAD,
            };
            let (key, result) = result_in(topic, record);
            self.owe(topic, key, result);
        }
    }

    fn add_up(&mut self, payments: &Topic, is_cached: bool) {
        let mut sums: BTreeMap<(i32, &str), Vec<i64>> = BTreeMap::new();
        for payment in events(payments) {
            let Ok(amount) = payment.value.parse::<i64>() else { continue };
            let steps = sums.entry((payment.partition, payment.key)).or_default();
            steps.push(steps.last().unwrap_or(&0).saturating_add(amount));
        }
        let mut rows = vec![Rows::new(); payments.partitions as usize];
        for ((partition, key), steps) in sums {
            let last = self.owe_steps(totals::TOTALS, key.to_owned(), steps, is_cached);
            rows[partition as usize].insert((key.to_owned(), None), (last, false));
        }
        self.store = Some((totals::STORE, rows));
    }

    /// Whether a click is too late depends on the clicks before it in its partition, and on nothing else.
    fn count(&mut self, clicks: &Topic, options: &clicks::Options, is_cached: bool) {
        let (size, grace) = (options.window.as_millis() as i64, options.grace.as_millis() as i64);
        let mut latest = vec![0; clicks.partitions as usize];
        let mut counts: BTreeMap<(usize, &str, i64), i64> = BTreeMap::new();
        for click in events(clicks) {
            let (partition, start) = (click.partition as usize, click.time - click.time % size);
            latest[partition] = latest[partition].max(click.time);
            if latest[partition] < start + size + grace {
                *counts.entry((partition, click.key, start)).or_default() += 1;
            }
        }
        let mut rows = vec![Rows::new(); latest.len()];
        for ((partition, key, start), count) in counts {
            let last = self.owe_steps(clicks::RATES, format!("{key} from {start}"), (1..=count).collect(), is_cached);
            let is_closed = latest[partition] >= start + size + grace;
            rows[partition].insert((key.to_owned(), Some(Timestamp(start))), (last, is_closed));
        }
        self.store = Some((clicks::RATE_STORE, rows));
    }

    /// While nothing can be too late, the pairs do not depend on the order in which the two sides arrive.
    fn pair(&mut self, clicks: &Topic, views: &Topic, options: &clicks::Options) -> Result<(), String> {
        let times = || events(clicks).chain(events(views)).map(|event| event.time);
        if times().max().unwrap_or(0) - times().min().unwrap_or(0) >= clicks::JOIN_GRACE.as_millis() as i64 {
            return Err("some clicks or views may have come too late to be paired".to_owned());
        }
        let mut seen: BTreeMap<(i32, &str), Vec<Event<'_>>> = BTreeMap::new();
        events(views).for_each(|view| seen.entry((view.partition, view.key)).or_default().push(view));
        for click in events(clicks) {
            let partition = match options.repartition {
                true => Partitioner::Murmur2.partition(click.key.as_bytes(), views.partitions),
                false => click.partition,
            };
            let is_near = |view: &&Event<'_>| u128::from(view.time.abs_diff(click.time)) <= options.within.as_millis();
            for view in seen.get(&(partition, click.key)).into_iter().flatten().filter(is_near) {
                self.owe(clicks::PAIRS, click.key.to_owned(), format!("{} on {}", click.value, view.value));
            }
        }
        Ok(())
    }

    fn owe(&mut self, topic: &'static str, subject: String, result: String) {
        let owed = self.results.entry((topic, subject)).or_default();
        owed.possible.push(result.clone());
        owed.required.push(result);
    }

    /// The values that an aggregate takes in one partition. Gives the last.
    fn owe_steps(&mut self, topic: &'static str, subject: String, steps: Vec<i64>, is_cached: bool) -> String {
        let steps = Vec::from_iter(steps.iter().map(i64::to_string));
        let (owed, last) = (self.results.entry((topic, subject)).or_default(), steps.len() - 1);
        // A key that is in two partitions has two writers.
        owed.is_ordered = owed.possible.is_empty();
        owed.required.extend_from_slice(&steps[if is_cached { last } else { 0 }..]);
        owed.possible.extend_from_slice(&steps);
        steps[last].clone()
    }
}

fn events(topic: &Topic) -> impl Iterator<Item = Event<'_>> {
    topic.records.iter().filter_map(|record| {
        let [key, value] = [&record.key, &record.value].map(|bytes| str::from_utf8(bytes.as_deref()?).ok());
        Some(Event { partition: record.partition, time: record.timestamp.0, key: key?, value: value? })
    })
}

fn click_in(profile: &str) -> &str {
    profile.split_once(" by ").map_or(profile, |(click, _)| click)
}

/// An order is a string and a long, after the registry's prefix.
fn cents_in(value: &[u8]) -> Option<i64> {
    let mut rest = value.get(AVRO_PREFIX..).filter(|_| value[0] == 0)?;
    let length = usize::try_from(avro_long(&mut rest)?).ok()?;
    avro_long(&mut rest.get(length..)?)
}

fn avro_long(bytes: &mut &[u8]) -> Option<i64> {
    let (digits, rest) = bytes.split_at(bytes.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1);
    let zigzag = digits.iter().rev().fold(0u64, |number, byte| number << 7 | u64::from(byte & 0x7f));
    *bytes = rest;
    Some((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}
