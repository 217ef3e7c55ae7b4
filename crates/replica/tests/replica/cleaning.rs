use klamm_host::Instant;
use klamm_replica::{EpochHistory, FollowerFetch, Replica, Step};
use klamm_wire::cleaned::Cleaned;
use klamm_wire::{NodeId, Offset, TopicId, TopicPartition};

use crate::assignment;

/// Broker 1 leads, and is alone in the ISR.
fn replica(me: i32, log_end: i64) -> Replica {
    let mut replica =
        Replica::new(NodeId(me), TopicPartition::new("orders", 0), TopicId(1), Offset(log_end), Offset(0));
    replica.assign(assignment(1, 5, 1, &[1]), Instant::ORIGIN);
    replica
}

fn cleaned(everywhere: i64, furthest: i64) -> Cleaned {
    Cleaned { everywhere: Offset(everywhere), furthest: Offset(furthest), by_leader: Offset(0) }
}

#[test]
fn a_leader_waits_for_the_report_of_every_replica_and_never_goes_back() {
    let mut leader = replica(1, 100);
    leader.log_cleaned(Offset(50), Offset(10));
    let mut report = |follower, offset, clean| {
        let (follower, offset) = (NodeId(follower), Offset(offset));
        let fetch = FollowerFetch { follower, broker_epoch: None, offset, log_start: Offset(0) };
        leader.follower_fetched(fetch, Instant::ORIGIN).unwrap();
        leader.follower_cleaned(follower, Offset(clean));
        leader.cleaned()
    };
    assert_eq!(report(2, 100, 70), cleaned(10, 70));
    assert_eq!(report(3, 30, 90), cleaned(30, 70), "a log is not clean past its end");
    assert_eq!(report(3, 100, 60), cleaned(50, 70));
    assert_eq!(report(2, 0, 0), cleaned(50, 60));
}

#[test]
fn only_a_copy_from_before_the_others_moved_on_is_left_behind() {
    let mut follower = replica(2, 20);
    assert_eq!([20, 21].map(|everywhere| follower.is_left_behind(cleaned(everywhere, 50))), [false, true]);

    let asked = follower.position(&EpochHistory::default(), Offset(0)).unwrap();
    follower.rewound(&asked, Step::RestartAt(Offset(5)), Offset(5), Offset(5));
    assert!(!follower.is_left_behind(cleaned(50, 50)));
    follower.appended(Offset(10), false, Instant::ORIGIN);
    follower.learn_cleaned(cleaned(50, 50));
    assert_eq!(follower.cleaned(), cleaned(10, 50));
    assert_eq!([50, 51].map(|everywhere| follower.is_left_behind(cleaned(everywhere, 60))), [false, true]);
}

#[test]
fn a_copy_from_a_leader_that_had_not_compacted_starts_again_under_one_that_has() {
    let (uncompacted, compacted) = (cleaned(50, 50), Cleaned { by_leader: Offset(50), ..cleaned(50, 50) });
    for (source, copied, is_left_behind) in [(uncompacted, 10, true), (uncompacted, 50, false), (compacted, 10, false)]
    {
        let mut follower = replica(2, 0);
        follower.appended(Offset(copied), false, Instant::ORIGIN);
        follower.learn_cleaned(source);
        assert!(!follower.is_left_behind(source));
        assert_eq!(follower.is_left_behind(compacted), is_left_behind);
    }
}
