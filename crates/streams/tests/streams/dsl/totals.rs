//! What `table.group_by` subtracts is what it has added, whatever the table is made of.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_streams::Windows;
use proptest::prelude::*;

use super::aggregates::by_letter;
use super::*;

type Rows = Table<Text, String>;

fn pair(left: Option<&String>, right: Option<&String>) -> String {
    format!("{}{}", left.map_or("_", |it| it), right.map_or("_", |it| it))
}

fn inner(left: &Rows, right: &Rows) -> Rows {
    left.join(right, |left, right| pair(Some(left), Some(right)))
}

/// Two tables with stores of their own, which each record of `a` changes both.
fn twins(builder: &TopologyBuilder) -> (Rows, Rows) {
    let rows = table(builder, "a").to_stream().with_value_serde(text());
    let twin = |store| rows.to_table(store).filter_map(|_, value| value);
    (twin("left"), twin("right"))
}

#[test]
fn the_initial_value_of_a_new_aggregate_is_not_subtracted() {
    let build = |b: &TopologyBuilder| {
        let counts = stream(b, "a").group_by_key().count("counts");
        let all = counts.group_by(text(), serdes::string(), |_, count| (Some("all".to_owned()), count.to_string()));
        changes(&all.reduce("sums", |sum, it| sum + "+" + it, |sum, it| sum + "~" + it));
    };
    check(build, "a k x 1; a j x 2; a j x 3", "all 1 1; all 1+1 2; all 1+1~1+2 3");
}

#[test]
fn a_row_of_a_join_counts_once_when_both_sides_change_in_one_commit() {
    let builder = TopologyBuilder::new();
    let (left, right) = twins(&builder);
    changes(&by_letter(&inner(&left, &right)).count("counts"));
    let mut driver = start(&builder, 1000);
    feed(&mut driver, "a k x 1; a k - 2");
    assert_eq!(take(&mut driver, "out"), "x 1 1; x 1 1; x 0 2");
}

#[test]
fn a_row_of_an_inner_join_is_deleted_once_when_both_sides_go_at_once() {
    let build = |b: &TopologyBuilder| {
        let rows = table(b, "a");
        changes(&inner(&rows, &rows));
    };
    check(build, "a j - 1; a k x 1; a k - 2; a k - 3", "k xx 1; k xx 1; k - 2");
}

#[test]
fn windows_that_expire_in_the_cache_are_still_joined() {
    let builder = TopologyBuilder::new();
    let windows = stream(&builder, "a").group_by_key().windowed(Windows::tumbling(Duration::from_millis(10)));
    let joined = windows.count("left").join(&windows.count("right"), |left, right| left + right);
    let all = joined.group_by(text(), serdes::i64(), |_, sum| (Some("all".to_owned()), sum));
    all.reduce("sums", |sum, it| sum + it, |sum, it| sum - it);
    let mut driver = start(&builder, 1000);
    feed(&mut driver, "a k x 1");
    driver.pipe_all("a", (&text(), &text()), ["k x 2", "k x 15", "k x 50"].map(parse)).unwrap();
    assert_eq!(driver.rows("sums", (&text(), &serdes::i64())).unwrap()[0].value, 8);
}

type Model = BTreeMap<String, String>;

/// Adds a table that is made of one or two earlier ones, beside the rows that it must have in the end.
fn derive(tables: &mut Vec<(Rows, Model)>, (operator, left, right): (u8, usize, usize)) {
    let ((left, lefts), (right, rights)) = (&tables[left % tables.len()], &tables[right % tables.len()]);
    let joined = |needs_left: bool, needs_right: bool| -> Model {
        let is_kept =
            |key: &&String| (!needs_left || lefts.contains_key(*key)) && (!needs_right || rights.contains_key(*key));
        let keys = lefts.keys().chain(rights.keys()).filter(is_kept);
        keys.map(|key| (key.clone(), pair(lefts.get(key), rights.get(key)))).collect()
    };
    let passes = |value: &String| value.matches('x').count().is_multiple_of(2);
    let (name, typed) = (format!("table-{}", tables.len()), left.with_value_serde(serdes::string()));
    let made = match operator {
        0 | 1 => (inner(left, right), joined(true, true)),
        2 => (left.left_join(right, |left, right| pair(Some(left), right)), joined(true, false)),
        3 => (left.outer_join(right, pair), joined(false, false)),
        4 => (left.filter(move |_, it| passes(it)), lefts.clone().into_iter().filter(|it| passes(&it.1)).collect()),
        5 => (typed.materialize(&name), lefts.clone()),
        _ => (typed.suppress_for(&name, Duration::from_millis(3)), lefts.clone()),
    };
    tables.push(made);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn groups_end_as_the_rows_say_wherever_commits_fall(
        operators in prop::collection::vec((0..7u8, 0..60usize, 0..60usize), 1..6),
        records in prop::collection::vec((0..2usize, 0..2usize, 0..4usize, any::<bool>()), 1..16),
        cache_bytes in 0..2u32,
    ) {
        // One topic feeds both tables, so that both can change between two commits.
        let builder = TopologyBuilder::new();
        let input = stream(&builder, "a");
        let (mut models, mut batches) = ([Model::new(), Model::new()], vec![Vec::new()]);
        for (time, (side, key, value, is_committed)) in records.into_iter().enumerate() {
            let (key, value) = (["j", "k"][key], ["x", "y", "z", "~"][value]);
            models[side].insert(key.to_owned(), value.to_owned());
            batches.last_mut().unwrap().push(parse(&format!("{key} {side}{value} {time}")));
            batches.extend(is_committed.then(Vec::new));
        }
        let mut tables = Vec::new();
        for (side, mut model) in ["0", "1"].into_iter().zip(models) {
            let values = input.filter_map(move |_, value| Some(Some(value?.strip_prefix(side)?.to_owned()).filter(|it| it != "~")));
            model.retain(|_, value| value != "~");
            tables.push((values.with_value_serde(text()).to_table(side).filter_map(|_, value| value), model));
        }
        operators.into_iter().for_each(|operator| derive(&mut tables, operator));
        for (place, (table, _)) in tables.iter().enumerate() {
            let groups = table.group_by(text(), serdes::string(), |key, value| (Some(format!("{}={value}", show(key))), value));
            groups.count(&format!("counts-{place}"));
        }
        let mut driver = start(&builder, cache_bytes);
        for batch in batches {
            driver.pipe_all("a", (&text(), &text()), batch).unwrap();
        }
        // Later rows, which pass every filter and join, let the suppressions give out what they hold.
        for time in (100..900).step_by(100) {
            feed(&mut driver, &format!("a late{time} 0y {time}; a late{time} 1y {time}"));
        }
        for (place, (_, model)) in tables.iter().enumerate() {
            let counts = driver.rows(&format!("counts-{place}"), (&text(), &serdes::i64())).unwrap();
            let counts = counts.iter().map(|row| (show(&row.key).to_owned(), row.value));
            let counts: Vec<_> = counts.filter(|(group, count)| *count != 0 && !group.starts_with("late")).collect();
            let expected: Vec<_> = model.iter().map(|(key, value)| (format!("{key}={value}"), 1)).collect();
            prop_assert_eq!(counts, expected, "table {}", place);
        }
    }
}
