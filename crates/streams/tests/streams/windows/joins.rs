use klamm_streams::JoinWindow;

use super::*;

fn pair(a: Option<&Text>, b: Option<&Text>) -> Text {
    Some(format!("{}+{}", a.map_or("", show), b.map_or("", show)))
}

pub(super) fn inner(window: JoinWindow) -> Run {
    Run::new(true, |a, b| a.join("pairs", &b, window, |a, b| pair(Some(a), Some(b))))
}

fn left(window: JoinWindow) -> Run {
    Run::new(true, |a, b| a.left_join("pairs", &b, window, |a, b| pair(Some(a), b)))
}

pub(super) fn outer(window: JoinWindow) -> Run {
    Run::new(true, |a, b| a.outer_join("pairs", &b, window, pair))
}

#[test]
fn both_bounds_of_the_window_are_inclusive() {
    inner(JoinWindow::within(ms(2)).after(ms(5)).grace(ms(50))).check(
        "a k a 10
         a k b 10
         b k w 7
         b k x 8 => k a+x 10, k b+x 10
         b j v 10
         b k y 15 => k a+y 15, k b+y 15
         b k z 16",
    );
}

#[test]
fn record_too_old_to_be_stored_is_late_but_meets_what_is_there() {
    let script = "b k x 10 \n a j a 100 \n a k b 10 => k b+x 10 \n b k y 11";
    assert_eq!(inner(JoinWindow::within(ms(5))).check(script).dropped(), 1);
}

#[test]
fn unmatched_record_waits_until_its_window_has_closed() {
    left(JoinWindow::within(ms(10)).grace(ms(5))).check(
        "a k a 0
         a j b 0
         b i x 15
         b j y 9 => j b+y 9
         b i z 16 => k a+ 0",
    );
}

#[test]
fn unmatched_records_leave_as_late_as_in_java() {
    left(JoinWindow::within(ms(10))).check(
        "a k a 0
         a k b 8
         a k c 11 => k a+ 0
         a k d 19 => k b+ 8
         a k e 21
         a k f 22 => k c+ 11",
    );
}

#[test]
fn record_that_arrives_after_its_window_does_not_wait() {
    left(JoinWindow::within(ms(10)).grace(ms(50))).check("b x x 30 \n a k a 10 => k a+ 10 \n b k y 12 => k a+y 12");
}

#[test]
fn unmatched_records_leave_by_time_side_key_and_arrival() {
    outer(JoinWindow::within(ms(10))).check(
        "a k\0 a 1
         a k b 1
         a k c 1
         b z d 1
         a z\0 e 0
         a end f 50 => z\0 e+ 0, z +d 1, k b+ 1, k c+ 1, k\0 a+ 1",
    );
}

#[test]
fn null_key_passes_only_on_a_side_that_needs_no_partner() {
    let window = JoinWindow::within(ms(10));
    assert_eq!(inner(window).check("a - a 1 \n b - b 1 \n a k - 1 \n b k c 1").dropped(), 3);
    assert_eq!(left(window).check("a - a 1 => - a+ 1 \n b - b 1 \n a - - 1").dropped(), 2);
    assert_eq!(outer(window).check("a - a 1 => - a+ 1 \n b - b 1 => - +b 1").dropped(), 0);
}

#[test]
fn side_with_new_keys_is_repartitioned_with_its_null_keys() {
    let mut run = Run::new(true, |a, b| {
        let swapped = a.map(|key, value| (value, key)).with_key_serde(text()).with_value_serde(text());
        swapped.left_join("pairs", &b, JoinWindow::within(ms(10)), |a, b| pair(Some(a), b))
    });
    run.check("b k x 1 \n a v k 2 => k v+x 2 \n a w - 3 => - w+ 3");
    assert_eq!(run.0.take("test-pairs-left-repartition", (&text(), &text())).unwrap().len(), 2);
}

#[test]
fn stream_can_join_itself() {
    Run::new(true, |a, _| a.join("pairs", &a, JoinWindow::within(ms(10)), |a, b| pair(Some(a), Some(b))))
        .check("a k a 1 => k a+a 1 \n a k b 2 => k b+a 2, k a+b 2, k b+b 2");
}

#[test]
fn invalid_join_fails_the_build_and_names_the_node() {
    assert_refused("node pairs: its window and grace", |a, b| a.join("pairs", &b, JoinWindow::within(ms(0)), |_, _| 0));
    assert_refused("node pairs: it needs a value serde", |a, b| {
        a.join("pairs", &b.map_values(|_| 0), JoinWindow::within(ms(1)), |_, _| 0)
    });
}
