use crate::harness::*;

fn lab() -> Lab {
    let mut lab = Lab::new();
    lab.play("create topic t\nsend 10 records to t");
    lab
}

#[test]
fn the_commit_mode_decides_what_a_crash_skips_or_repeats() {
    for (mode, processed) in [("auto", 14), ("background", 4), ("before", 4), ("after", 14), ("never", 14)] {
        let mut lab = lab();
        lab.play(&format!(
            "add consumer c topic=t auto.offset.reset=earliest work=1s commit={mode} auto.commit.interval.ms=1000 session.timeout.ms=6000
             wait until consumer c processed 4
             kill consumer c
             start consumer c
             wait until consumer c caught-up
             expect consumer c processed {processed}
             restart consumer c
             wait until consumer c caught-up
             expect consumer c processed {}",
            processed + if mode == "never" { 10 } else { 0 }
        ));
        lab.assert_promises_kept();
    }
}

#[test]
fn a_consumer_commits_when_told_to() {
    let mut lab = lab();
    lab.play("add consumer c topic=t auto.offset.reset=earliest commit=never\nwait until consumer c caught-up");
    assert_eq!(lab.act("commit consumer c"), "consumer c has committed t-0 at 10");
    lab.play("restart consumer c\nwait until consumer c caught-up\nexpect consumer c received 10");
}

#[test]
fn a_seek_and_a_reset_go_to_an_offset_an_end_or_a_time() {
    let mut lab = lab();
    lab.play("wait 1m\nsend 5 records to t\nadd consumer c topic=t\nwait until consumer c caught-up");
    let places = [("offset 3", 3), ("start", 0), ("end", 15), ("time 30s", 10), ("time 1h ago", 0), ("time 2h", 15)];
    let mut received = 0;
    for (place, offset) in places {
        assert_eq!(
            lab.act(&format!("seek consumer c t-0 to {place}")),
            format!("consumer c reads t-0 from offset {offset}")
        );
        received += 15 - offset;
        lab.play(&format!("wait until consumer c caught-up\nexpect consumer c received {received}"));
    }
    assert!(lab.attempt("reset group c t to start").unwrap_err().to_string().contains("has members"));
    for (place, offset) in places {
        lab.act("stop consumer c");
        assert_eq!(lab.act(&format!("reset group c t to {place}")), format!("group c now has t-0 at {offset}"));
        received += 15 - offset;
        lab.play(&format!("start consumer c\nwait until consumer c caught-up\nexpect consumer c received {received}"));
    }
    lab.assert_promises_kept();
}

#[test]
fn a_consumer_without_a_place_to_start_waits_for_a_seek() {
    let mut lab = lab();
    lab.play(
        "add consumer c topic=t auto.offset.reset=none
         wait until consumer c got no-offset
         seek consumer c t-0 to offset 99
         wait until consumer c got OFFSET_OUT_OF_RANGE
         seek consumer c t-0 to offset 8
         wait until consumer c caught-up
         expect consumer c received 2",
    );
}

#[test]
fn work_beyond_the_poll_interval_is_repeated_until_it_is_made_shorter() {
    let mut lab = lab();
    lab.play(
        "add consumer c topic=t auto.offset.reset=earliest commit=after work=1s max.poll.interval.ms=5000
         wait until consumer c received 30
         expect consumer c got not-a-member
         set consumer c work=10ms
         wait until consumer c caught-up
         wait 30s
         expect consumer c received 30",
    );
}
