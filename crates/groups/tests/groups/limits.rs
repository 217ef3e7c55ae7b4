//! What happens at each limit.

use klamm_events::GroupState::Stable;

use crate::driver::*;

#[test]
fn a_full_group_turns_a_newcomer_away_without_a_rebalance() {
    let mut driver = Driver::loaded(Settings { group_max_size: 2, ..settings() }, Vec::new());
    driver.stable([join("a"), static_join("b")]);
    assert_eq!(driver.call(join("c")), Err(ErrorCode::GroupMaxSizeReached));
    assert_eq!(driver.story(), ["group g turned a member away, because it may have at most 2"]);
    assert!(driver.call(static_join("b")).is_ok(), "a static member returns to its own place");
    assert_eq!(driver.state(), (Stable, 2));
}

#[test]
fn members_and_unused_ids_are_bounded_whatever_the_settings_say() {
    for accepts_id_first in [false, true] {
        let mut driver = Driver::new();
        let request = Join { accepts_id_first, ..join("a") };
        (0..MAX_MEMBERS).for_each(|_| _ = driver.send(request.clone()));
        assert!(driver.replies.values().all(|(reply, _)| reply.is_ok()));
        assert_eq!(driver.call(request), Err(ErrorCode::GroupMaxSizeReached));
    }
}

#[test]
fn a_full_partition_refuses_new_groups_and_serves_the_others() {
    let mut driver = Driver::new();
    for number in 0..MAX_GROUPS {
        let request = Join { group: number.to_string().into(), accepts_id_first: true, ..join("a") };
        driver.call(request).unwrap();
    }
    assert_eq!(driver.call(commit(1)), Err(ErrorCode::PolicyViolation));
    assert_eq!(driver.call(join("a")), Err(ErrorCode::PolicyViolation));
    assert_eq!(driver.call(Commit { group: "0".into(), ..commit(1) }), Ok(vec![ErrorCode::None]));
}

#[test]
fn what_a_record_cannot_hold_is_refused() {
    let mut driver = Driver::new();
    let (longest, overlong) = ("x".repeat(MAX_STRING_BYTES), "x".repeat(MAX_STRING_BYTES + 1));
    assert_eq!(driver.call(Commit { group: overlong.as_str().into(), ..commit(1) }), Err(ErrorCode::InvalidGroupId));
    let offsets = (0..1000).map(|index| position(index, 1)).collect();
    let swollen = Commit { group: longest.as_str().into(), offsets, ..commit(1) };
    assert_eq!(driver.call(swollen), Err(ErrorCode::InvalidCommitOffsetSize));
    for request in [
        static_join(&overlong),
        Join { protocols: protocols(&[&overlong]), ..join("a") },
        Join { protocols: protocols(&["range"; MAX_PROTOCOLS + 1]), ..join("a") },
    ] {
        assert_eq!(driver.call(request), Err(ErrorCode::InvalidRequest));
    }
    assert!(driver.log.is_empty());

    driver.stable([static_join(&longest)]);
    assert_eq!(driver.successor().view(), driver.view());
}
