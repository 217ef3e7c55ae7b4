use klamm_streams::{Header, Sessions, Windows};

use super::*;

fn values(table: &Table<Text, Text>) -> Texts {
    table.to_stream().map_values(Option::flatten)
}

#[test]
fn only_the_last_result_of_a_window_is_given() {
    let windows = Windows::tumbling(ms(10)).grace(ms(5));
    Run::new(true, |a, _| changes(&letters(&a.group_by_key().windowed(windows)).suppress_until_closed("final"))).check(
        "a k a 1
         a j b 2
         a k c 14
         a k d 7
         a k e 15 => j@0/10 b 2, k@0/10 ad 7
         a k f 8
         a j g 99 => k@10/20 ce 15",
    );
}

#[test]
fn sessions_that_were_merged_away_give_nothing() {
    let sessions = |a: Texts| session_letters(&a.group_by_key().sessions(Sessions::gap(ms(5))));
    Run::new(false, |a, _| changes(&sessions(a).suppress_until_closed("final")))
        .check("a k a 1 \n a k b 4 \n a j c 8 \n a j d 9 => k@1/4 ab 4");
}

#[test]
fn time_limit_counts_from_the_first_change_and_keeps_deletions() {
    Run::new(false, |a, _| values(&a.to_table("rows").suppress_for("calm", ms(10)))).check(
        "a k a 0
         a k b 9
         a j c 10 => k b 9
         a k - 11
         a j d 21 => j d 21, k - 11
         a i e 3 => i e 3",
    );
}

#[test]
fn held_change_keeps_its_headers() {
    let mut run = Run::new(false, |a, _| values(&a.to_table("rows").suppress_for("calm", ms(10))));
    let mut held = record("k a 0");
    held.headers = vec![Header::new("trace", Some("7".into())), Header::new("empty", None)];
    run.0.pipe_all("a", (&text(), &text()), [held.clone(), record("j b 10")]).unwrap();
    assert_eq!(run.0.take("out", (&text(), &text())).unwrap(), [held]);
}

#[test]
fn join_sees_a_row_as_it_was_last_given_out() {
    Run::new(false, |a, b| {
        let calm = a.to_table("rows").suppress_for("calm", ms(10));
        b.left_join_table(&calm, |_, row| row.cloned().flatten())
    })
    .check("a k a 0 \n b k x 1 => k - 1 \n a j b 10 \n a k c 11 \n a k d 12 \n b k x 13 => k a 13");
}

#[test]
fn aggregate_downstream_takes_back_what_it_was_given() {
    Run::new(false, |a, _| {
        let calm = a.to_table("rows").suppress_for("calm", ms(10));
        let counts = calm.group_by(text(), text(), |_, value| (value.clone(), value)).count("counts");
        counts.to_stream().map_values(|count| count.map(|count| count.to_string()))
    })
    .check("a k x 0 \n a k x 10 => x 1 10 \n a k y 11 \n a k z 21 => x 0 21, z 1 21");
}

#[test]
fn suppression_needs_to_know_when_windows_close() {
    let builder = TopologyBuilder::new();
    let _ = builder.table("a", "rows", Windows::tumbling(ms(1)).serde(text()), text()).suppress_until_closed("final");
    let error = builder.build().unwrap_err().to_string();
    assert!(error.contains("node final: it does not know when windows close"), "{error}");
}
