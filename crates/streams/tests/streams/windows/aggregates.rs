use klamm_streams::{Bytes, Sessions, Windows};

use super::*;

fn windowed(windows: Windows) -> Run {
    Run::new(false, |a, _| changes(&letters(&a.group_by_key().windowed(windows))))
}

fn in_sessions(is_caching: bool, sessions: Sessions) -> Run {
    Run::new(is_caching, |a, _| changes(&session_letters(&a.group_by_key().sessions(sessions))))
}

#[test]
fn late_record_counts_inside_grace_and_is_dropped_after_it() {
    let script = "
        a k a 9 => k@0/10 a 9
        a j b 14 => j@10/20 b 14
        a k c 3 => k@0/10 ac 9
        a j d 15 => j@10/20 bd 15
        a k e 9";
    assert_eq!(windowed(Windows::tumbling(ms(10)).grace(ms(5))).check(script).dropped(), 1);
}

#[test]
fn record_can_be_late_for_only_some_hopping_windows() {
    let script = "
        a k a 3 => k@0/10 a 3
        a k b 11 => k@4/14 b 11, k@8/18 b 11
        a k c 8 => k@4/14 bc 11, k@8/18 bc 11";
    assert_eq!(windowed(Windows::hopping(ms(10), ms(4))).check(script).dropped(), 1);
}

#[test]
fn null_key_is_dropped_and_only_sliding_windows_drop_a_null_value() {
    assert_eq!(windowed(Windows::tumbling(ms(10))).check("a - a 50 \n a k - 1 => k@0/10 ? 1").dropped(), 1);
    assert_eq!(windowed(Windows::sliding(ms(10))).check("a - a 50 \n a k - 1").dropped(), 2);
}

#[test]
fn sliding_windows_end_at_each_record_and_start_after_it() {
    let script = "
        a k a 100 => k@90/100 a 100
        a k b 111 => k@101/111 b 111
        a k c 105 => k@101/111 bc 111, k@95/105 ac 105, k@106/116 b 111
        a k d 105 => k@101/111 bcd 111, k@95/105 acd 105
        a k e 99 => k@95/105 acde 105, k@90/100 ae 100, k@89/99 e 99, k@100/110 acd 105
        a j a 5";
    assert_eq!(windowed(Windows::sliding(ms(10)).grace(ms(50))).check(script).dropped(), 1);
}

#[test]
fn record_between_two_sessions_merges_them() {
    for is_caching in [false, true] {
        in_sessions(is_caching, Sessions::gap(ms(5)).grace(ms(100))).check(
            "a k a 10 => k@10/10 a 10
             a k b 20 => k@20/20 b 20
             a k c 15 => k@10/10 - 10, k@20/20 - 20, k@10/20 abc 20",
        );
    }
}

#[test]
fn window_in_its_last_open_millisecond_has_all_its_records() {
    for is_caching in [false, true] {
        let script = "
            a j a 15 => j@15/15 a 15
            a k b 10 => k@10/10 b 10
            a i c 9
            a k d 15 => k@10/10 - 10, k@10/15 bd 15";
        assert_eq!(in_sessions(is_caching, Sessions::gap(ms(5))).check(script).dropped(), 1);
    }
    windowed(Windows::sliding(ms(5)).grace(ms(20))).check(
        "a k a 46 => k@41/46 a 46
         a j b 71 => j@66/71 b 71
         a k c 51 => k@47/52 c 51, k@46/51 ac 51",
    );
}

#[test]
fn cache_merges_the_changes_between_two_commits() {
    let mut run = in_sessions(true, Sessions::gap(ms(5)));
    run.0.pipe_all("a", (&text(), &text()), ["k a 1", "j b 2", "k c 3", "k d 4"].map(record)).unwrap();
    assert_eq!(run.take(), ["j@2/2 b 2", "k@1/4 acd 4"]);
}

#[test]
fn count_and_reduce_follow_a_new_key() {
    let by_value = |a: Texts| a.group_by(text(), |_, value| value.clone());
    let windows = Windows::tumbling(ms(10));
    Run::new(true, |a, _| changes(&by_value(a).windowed(windows).count("counts")))
        .check("a k x 1 => x@0/10 1 1 \n a j x 2 => x@0/10 2 2");
    Run::new(true, |a, _| changes(&by_value(a).sessions(Sessions::gap(ms(5))).count("counts")))
        .check("a k x 1 => x@1/1 1 1 \n a j x 2 => x@1/1 - 1, x@1/2 2 2");
    let words = |a: Texts| a.filter_map(|_, value| value).with_value_serde(serdes::string()).group_by_key();
    Run::new(true, |a, _| changes(&words(a).windowed(windows).reduce("all", |all, next| all + next)))
        .check("a k x 1 => k@0/10 x 1 \n a k y 2 => k@0/10 xy 2");
    let sessions = Sessions::gap(ms(2)).grace(ms(9));
    Run::new(true, |a, _| changes(&words(a).sessions(sessions).reduce("all", |all, next| all + next)))
        .check("a k x 1 => k@1/1 x 1 \n a k y 5 => k@5/5 y 5 \n a k z 3 => k@1/1 - 1, k@5/5 - 5, k@1/5 xyz 5");
}

#[test]
fn retention_keeps_closed_windows_for_queries() {
    let starts = |windows| {
        let mut run = windowed(windows);
        ["a k a 1", "a k b 11", "a k c 21"].into_iter().for_each(|input| drop(run.pipe(input)));
        let rows = run.0.windows("letters", (&text(), &serdes::string())).unwrap();
        rows.iter().map(|row| row.key.start.0).collect::<Vec<_>>()
    };
    assert_eq!(starts(Windows::tumbling(ms(10))), [20]);
    assert_eq!(starts(Windows::tumbling(ms(10)).retention(ms(20))), [10, 20]);
}

#[test]
fn windowed_tables_join_window_by_window() {
    let count = |stream: Texts, store| stream.group_by_key().windowed(Windows::tumbling(ms(10))).count(store);
    Run::new(true, |a, b| changes(&count(a, "as").join(&count(b, "bs"), |a, b| 10 * a + b)))
        .check("a k x 1 \n a k x 2 \n b k y 3 => k@0/10 21 3 \n b k y 12");
}

#[test]
fn windowed_keys_have_the_bytes_of_java() {
    let (windows, sessions) = (Windows::tumbling(ms(10)), Sessions::gap(ms(5)));
    let by_start: &[u8] = b"k\0\0\0\0\0\0\0\x14";
    let by_end_and_start: &[u8] = b"k\0\0\0\0\0\0\0\x1e\0\0\0\0\0\0\0\x14";
    for (serde, bytes) in [(windows.serde(text()), by_start), (sessions.serde(text()), by_end_and_start)] {
        let builder = TopologyBuilder::new();
        builder.stream("in", serde.clone(), text()).to("out");
        let mut driver = TestDriver::new(&builder.build().unwrap()).unwrap();
        let raw = Record::new(Bytes::from_static(bytes), None, Timestamp(0));
        driver.pipe_all("in", (&serdes::bytes(), &text()), [raw.clone()]).unwrap();
        let key = Windowed::new(Some("k".to_owned()), Timestamp(20), Timestamp(30));
        assert_eq!(driver.take("out", (&serde, &text())).unwrap()[0].key, key);
        driver.pipe("in", (&serde, &text()), raw.clone().with_key(key)).unwrap();
        assert_eq!(driver.take("out", (&serdes::bytes(), &text())).unwrap(), std::slice::from_ref(&raw));
        let error = driver.pipe("in", (&text(), &text()), record("short v 0")).unwrap_err();
        assert!(error.to_string().contains("does not end in a window"), "{error}");
    }
}

#[test]
fn times_at_the_end_of_the_range_do_not_overflow() {
    let last = format!("a k a {}", i64::MAX);
    for windows in [Windows::hopping(ms(10), ms(3)), Windows::sliding(ms(10)), Windows::tumbling(Duration::MAX)] {
        let mut run = windowed(windows.grace(Duration::MAX));
        assert!(!run.pipe(&last).is_empty() && !run.pipe(&last).is_empty());
    }
    let mut run = in_sessions(false, Sessions::gap(Duration::MAX));
    assert!(!run.pipe(&last).is_empty() && !run.pipe(&last).is_empty());
}

#[test]
fn invalid_windows_fail_the_build_and_name_the_node() {
    for (windows, expected) in [
        (Windows::tumbling(Duration::from_micros(999)), "its windows are shorter than 1 ms"),
        (Windows::sliding(ms(0)), "its windows are shorter than 1 ms"),
        (Windows::hopping(ms(10), ms(0)), "its windows advance by 0 ms"),
        (Windows::hopping(ms(10), ms(11)), "its windows advance by 11 ms"),
        (Windows::hopping(ms(100_001), ms(1)), "each record would fall into more than 100000 windows"),
        (Windows::sliding(ms(10)).grace(ms(1)).retention(ms(21)), "its retention is 21 ms, and its windows need 22 ms"),
    ] {
        assert_refused(&format!("node mine: {expected}"), |a, _| {
            a.group_by_key().windowed(windows).count("counts").named("mine")
        });
    }
    assert_refused("node session-count-2: the gap", |a, _| a.group_by_key().sessions(Sessions::gap(ms(0))).count("n"));
}
