//! Records in any order give what a brute-force look at all of them gives. The grace is long enough for each.

use std::collections::{BTreeMap, BTreeSet};

use klamm_streams::{JoinWindow, Sessions, Windows};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const GRACE: i64 = 100;

/// Each record's topic, key and time. Its value is a letter of its own.
fn inputs() -> impl Strategy<Value = Vec<(char, char, char, i64)>> {
    prop::collection::vec((any::<bool>(), any::<bool>(), 0..60_i64), 1..24).prop_map(|records| {
        let named =
            |(value, (is_a, is_k, time))| (if is_a { 'a' } else { 'b' }, if is_k { 'k' } else { 'j' }, value, time);
        ('a'..).zip(records).map(named).collect()
    })
}

/// The final results, each with its letters sorted. No window may give two.
fn finals(
    is_caching: bool,
    inputs: &[(char, char, char, i64)],
    aggregate: impl FnOnce(Texts) -> Table<Windowed<Text>, String>,
) -> BTreeMap<String, String> {
    let mut run = Run::new(is_caching, |a, _| changes(&aggregate(a).suppress_until_closed("final")));
    let records = inputs.iter().map(|(_, key, value, time)| record(&format!("{key} {value} {time}")));
    for batch in records.chain([record("end . 1000")]).collect::<Vec<_>>().chunks(5) {
        run.0.pipe_all("a", (&text(), &text()), batch.to_vec()).unwrap();
    }
    let mut finals = BTreeMap::new();
    for result in run.0.take("out", (&text(), &text())).unwrap() {
        let mut letters: Vec<_> = result.value.unwrap().chars().collect();
        letters.sort_unstable();
        assert_eq!(finals.insert(result.key.unwrap(), String::from_iter(letters)), None);
    }
    finals
}

/// The letters in each of the windows, which are given by key, start, end and last time, if there are any.
fn contents(
    inputs: &[(char, char, char, i64)],
    windows: impl IntoIterator<Item = (char, i64, i64, i64)>,
) -> BTreeMap<String, String> {
    let content = |(key, start, end, last)| {
        let inside = inputs.iter().filter(|it| it.1 == key && (start..=last).contains(&it.3));
        (format!("{key}@{start}/{end}"), inside.map(|it| it.2).collect::<String>())
    };
    windows.into_iter().map(content).filter(|(_, letters)| !letters.is_empty()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn hopping_windows_hold_their_records(inputs in inputs(), advance in 1..9_i64, more in 0..9_i64, cache: bool) {
        let size = advance + more;
        let windows = Windows::hopping(ms(size), ms(advance)).grace(ms(GRACE));
        let all = (0..60).flat_map(|hop| ['j', 'k'].map(|key| (key, hop * advance, hop * advance + size, hop * advance + size - 1)));
        prop_assert_eq!(finals(cache, &inputs, |a| letters(&a.group_by_key().windowed(windows))), contents(&inputs, all));
    }

    #[test]
    fn sliding_windows_hold_their_records(inputs in inputs(), size in 1..15_i64, cache: bool) {
        let windows = Windows::sliding(ms(size)).grace(ms(GRACE));
        let starts = inputs.iter().flat_map(|&(_, key, _, time)| [(key, (time - size).max(0)), (key, time + 1)]);
        let all = starts.map(|(key, start)| (key, start, start + size, start + size));
        prop_assert_eq!(finals(cache, &inputs, |a| letters(&a.group_by_key().windowed(windows))), contents(&inputs, all));
    }

    #[test]
    fn sessions_are_the_runs_without_a_gap(inputs in inputs(), gap in 1..9_i64, cache: bool) {
        let mut runs: Vec<(char, i64, i64, i64)> = Vec::new();
        for (key, time) in inputs.iter().map(|it| (it.1, it.3)).collect::<BTreeSet<_>>() {
            match runs.last_mut() {
                Some(run) if run.0 == key && time - run.2 <= gap => (run.2, run.3) = (time, time),
                _ => runs.push((key, time, time, time)),
            }
        }
        let sessions = Sessions::gap(ms(gap)).grace(ms(GRACE));
        prop_assert_eq!(finals(cache, &inputs, |a| session_letters(&a.group_by_key().sessions(sessions))), contents(&inputs, runs));
    }

    /// Only in order do unmatched records always wait for their partners.
    #[test]
    fn joins_give_each_pair_once(mut inputs in inputs(), before in 0..9_i64, after in 0..9_i64, is_outer: bool) {
        let window = JoinWindow::within(ms(before)).after(ms(after));
        let mut run = if is_outer {
            inputs.sort_by_key(|it| it.3);
            joins::outer(window.grace(ms(1)))
        } else {
            joins::inner(window.grace(ms(GRACE)))
        };
        let lines = inputs.iter().map(|(topic, key, value, time)| format!("{topic} {key} {value} {time}"));
        let mut results: Vec<_> = lines.chain(["a end . 1000".to_owned()]).flat_map(|line| run.pipe(&line)).collect();

        let side = |topic| inputs.iter().filter(move |it| it.0 == topic);
        let pairs: Vec<_> = side('a').flat_map(|a| side('b').map(move |b| (a, b)))
            .filter(|(a, b)| a.1 == b.1 && (a.3 - before..=a.3 + after).contains(&b.3))
            .collect();
        let mut expected: Vec<_> = pairs.iter().map(|(a, b)| format!("{} {}+{} {}", a.1, a.2, b.2, a.3.max(b.3))).collect();
        let alone = inputs.iter().filter(|it| is_outer && !pairs.iter().any(|(a, b)| a == it || b == it));
        expected.extend(alone.map(|&(topic, key, value, time)| match topic {
            'a' => format!("{key} {value}+ {time}"),
            _ => format!("{key} +{value} {time}"),
        }));
        results.sort();
        expected.sort();
        prop_assert_eq!(results, expected);
    }
}
