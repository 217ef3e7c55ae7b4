use klamm_events::{RowView, WindowView};
use klamm_examples::clicks;

use super::*;

fn owned(words: &str) -> Vec<String> {
    words.split_whitespace().map(str::to_owned).collect()
}

/// Of one partition, with each record's key, value and second.
fn outcome(example: Example, is_cached: bool, input: &[(&str, &str, i64)]) -> Outcome {
    let record = |(key, value, second): &(&str, &str, i64)| Content {
        timestamp: Timestamp(second * 1000),
        key: Some(key.as_bytes().to_vec()),
        value: Some(value.as_bytes().to_vec()),
        ..Content::default()
    };
    let topic = Topic { records: input.iter().map(record).collect(), partitions: 1 };
    let inputs = BTreeMap::from([(example.inputs()[0], topic)]);
    let application =
        Application { example, reads_committed: true, is_cached, has_own_partitioner: false, instances: vec![] };
    folds::fold(&application, &inputs).unwrap()
}

#[test]
fn an_aggregate_may_skip_steps_only_with_a_cache_and_never_repeats_or_reorders_them() {
    let cases = [
        (true, "1 3 7", ""),
        (true, "3 7", ""),
        (false, "3 7", "lacks the model's \"1\""),
        (true, "1 3", "lacks the model's \"7\""),
        (true, "", "lacks the model's \"7\""),
        (true, "1 3 3 7", "\"3\" more often"),
        (true, "1 3 5 7", "\"5\", which the model never gives"),
        (true, "3 1 7", "\"1\" out of the model's order"),
    ];
    for (is_cached, written, fault) in cases {
        let model = outcome(Example::Totals, is_cached, &[("a", "1", 0), ("a", "2", 0), ("a", "x", 0), ("a", "4", 0)]);
        let found = model.compare_results(&BTreeMap::from([(("totals", "a".to_owned()), owned(written))])).err();
        assert_eq!(found.is_some(), !fault.is_empty(), "{written}: {found:?}");
        assert!(found.unwrap_or_default().contains(fault), "{written}");
    }
}

#[test]
fn a_window_store_must_have_the_open_windows_and_the_right_counts() {
    let options = clicks::Options { pairs: false, profiles: false, ..Default::default() };
    let input = [10, 89, 50, 90, 55].map(|second| ("a", "click", second));
    let (_, rows) = outcome(Example::Clicks(options), true, &input).store.unwrap();
    let fault = |windows: &[(i64, &str)]| {
        let row = |(start, count): &(i64, &str)| {
            let start = Timestamp(start * 1000);
            let window = Some(WindowView { start, end: start, grace_at: start, closes_at: start });
            RowView { key: "a".to_owned(), value: count.to_string(), timestamp: start, window }
        };
        let (name, changelog, shown) = ("rates".into(), "".into(), windows.iter().map(row).collect());
        let store = StoreView { name, changelog, offset: Offset(0), end: None, rows: shown, has_more_rows: false };
        compare_rows(&store, &rows[0]).err().unwrap_or_default()
    };
    assert_eq!([fault(&[(0, "2"), (60, "2")]), fault(&[(60, "2")])], ["", ""]);
    assert_eq!(fault(&[(0, "3"), (60, "2")]), "has 3 for \"a\", and the model has 2");
    assert_eq!(fault(&[(0, "2")]), "lacks \"a\", for which the model has 2");
}
