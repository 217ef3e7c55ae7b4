use std::time::Duration;

use klamm_host::Instant;
use klamm_replica::Throttle;

fn at(seconds: u64) -> Instant {
    Instant::ORIGIN + Duration::from_secs(seconds)
}

#[test]
fn unused_time_counts_for_one_second_and_a_debt_is_waited_out() {
    let mut throttle = Throttle::default();
    throttle.record(100, 100, at(60));
    assert_eq!(throttle.wait(100, at(60)), None);
    throttle.record(300, 100, at(60));
    assert_eq!(
        [60, 62, 63].map(|now| throttle.wait(100, at(now)).map(|wait| wait.as_secs())),
        [Some(3), Some(1), None]
    );
}

#[test]
fn a_new_rate_applies_to_the_debt() {
    let mut throttle = Throttle::default();
    throttle.record(1_000_000, 1, at(60));
    assert!(throttle.wait(1, at(1000)).is_some());
    assert_eq!(throttle.wait(1_000_000, at(61)), None);
}

#[test]
fn traffic_that_was_never_held_is_forgotten_after_ten_seconds() {
    let mut throttle = Throttle::default();
    (0..1000).for_each(|_| throttle.record(100, 100, at(60)));
    assert_eq!(throttle.wait(100, at(60)), Some(Duration::from_secs(10)));
}
