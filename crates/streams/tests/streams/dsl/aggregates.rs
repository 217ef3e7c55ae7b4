use proptest::prelude::*;

use super::*;

/// Groups rows by the first letters of their values.
fn by_letter(table: &Table<Text, String>) -> klamm_streams::GroupedTable<Text, String> {
    table.group_by(text(), serdes::string(), |_, value| (value.get(..1).filter(|it| *it != "?").map(Into::into), value))
}

#[test]
fn a_count_drops_nulls_and_never_goes_back_in_time() {
    let build = |b: &TopologyBuilder| changes(&stream(b, "a").group_by_key().count("counts"));
    assert_eq!(check(build, "a k x 5; a - x 6; a k - 7; a k y 3; a j z 1", "k 1 5; k 2 5; j 1 1"), 2);
}

#[test]
fn a_reduction_starts_with_its_first_value_and_anew_after_a_null() {
    let join = |sum: Text, value: &Text| (show(value) != "end").then(|| format!("{}{}", show(&sum), show(value)));
    let build = |b: &TopologyBuilder| stream(b, "a").group_by_key().reduce("sums", join).to_stream().to("out");
    check(build, "a k x 1; a k y 2; a k end 3; a k z 0", "k x 1; k xy 2; k - 3; k z 0");
}

#[test]
fn an_aggregate_by_new_keys_starts_from_its_initial_value() {
    let build = |b: &TopologyBuilder| {
        let grouped = stream(b, "a").select_key(|_, value| value.clone()).with_key_serde(text()).group_by_key();
        changes(&grouped.aggregate("sums", serdes::string(), || "0".to_owned(), |key, _, sum| sum + show(key)));
    };
    check(build, "a k x 1; a j x 2; a k - 3; a k y 4", "x 0x 1; x 0xx 2; y 0y 4");
}

#[test]
fn a_row_that_stays_in_its_group_changes_it_once_and_one_that_moves_leaves_first() {
    let inputs = "a k x1 5; a k x2 3; a k y1 6; a k ?1 7; a k x3 8; a k - 9";
    check(
        |b| changes(&by_letter(&table(b, "a")).count("n")),
        inputs,
        "x 1 5; x 1 5; x 0 6; y 1 6; y 0 7; x 1 8; x 0 9",
    );
    let (add, subtract) = (|sum: String, it: &String| sum + "+" + it, |sum: String, it: &String| sum + "~" + it);
    let inputs = "a k x1 1; a k x2 2; a k y1 3";
    check(
        |b| changes(&by_letter(&table(b, "a")).reduce("sums", add, subtract)),
        inputs,
        "x x1 1; x x1~x1+x2 2; x x1~x1+x2~x2 3; y y1 3",
    );
    let build = |b: &TopologyBuilder| {
        let (add, subtract) = (move |_: &_, it: &_, sum| add(sum, it), move |_: &_, it: &_, sum| subtract(sum, it));
        changes(&by_letter(&table(b, "a")).aggregate("sums", serdes::string(), || "0".to_owned(), add, subtract));
    };
    check(build, inputs, "x 0+x1 1; x 0+x1~x1+x2 2; x 0+x1~x1+x2~x2 3; y 0+y1 3");
}

#[test]
fn without_the_cache_a_new_aggregate_replaces_its_initial_value_as_in_java() {
    let builder = TopologyBuilder::new();
    let counts = stream(&builder, "a").group_by_key().count("counts");
    let all = counts.group_by(text(), serdes::string(), |_, count| (Some("all".to_owned()), count.to_string()));
    changes(&all.reduce("sums", |sum, it| sum + "+" + it, |sum, it| sum + "~" + it));
    for (cache_bytes, expected) in [(0, "all 1 1; all 1~0+1 2"), (1000, "all 1 1; all 1+1 2")] {
        let mut driver = start(&builder, cache_bytes);
        feed(&mut driver, "a k x 1; a j x 2");
        assert_eq!(take(&mut driver, "out"), expected);
    }
}

#[test]
fn a_join_whose_sides_change_in_one_commit_counts_twice_as_in_java_unless_it_is_materialized() {
    for (is_materialized, expected) in [(false, "x 1 1; x 2 1"), (true, "x 1 1")] {
        let builder = TopologyBuilder::new();
        let records = builder.stream("a", text(), serdes::string());
        let joined = records.to_table("left").join(&records.to_table("right"), |left, _| left.clone());
        let rows = if is_materialized { joined.with_value_serde(serdes::string()).materialize("rows") } else { joined };
        changes(&by_letter(&rows).count("counts"));
        let mut driver = start(&builder, 1000);
        feed(&mut driver, "a k x 1");
        assert_eq!(take(&mut driver, "out"), expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn groups_of_a_join_end_as_its_rows_say_wherever_commits_fall(
        batches in prop::collection::vec((0..2usize, prop::collection::vec(("[ijk]", "[xyz-]"), 1..5)), 1..8),
        cache_bytes in 0..2u32,
    ) {
        let builder = TopologyBuilder::new();
        let joined = table(&builder, "a").left_join(&table(&builder, "b"), |a, b| b.unwrap_or(a).clone());
        by_letter(&joined.filter(|_, value| value != "z")).count("counts");
        let mut driver = start(&builder, cache_bytes);
        let mut rows = [std::collections::BTreeMap::new(), std::collections::BTreeMap::new()];
        for (side, batch) in batches {
            let records: Vec<_> = batch.iter().map(|(key, value)| parse(&format!("{key} {value} 1"))).collect();
            rows[side].extend(records.iter().map(|record| (record.key.clone(), record.value.clone())));
            driver.pipe_all(["a", "b"][side], (&text(), &text()), records).unwrap();
        }
        let values = rows[0].iter().filter(|(_, a)| a.is_some());
        let values: Vec<_> = values.map(|(key, a)| rows[1].get(key).cloned().flatten().or(a.clone())).collect();
        let counts = driver.rows("counts", (&text(), &serdes::i64())).unwrap();
        for (letter, passes) in [("x", true), ("y", true), ("z", false)] {
            let count = counts.iter().find(|row| show(&row.key) == letter).map_or(0, |row| row.value);
            prop_assert_eq!(count, values.iter().filter(|it| passes && show(it) == letter).count() as i64);
        }
    }
}
