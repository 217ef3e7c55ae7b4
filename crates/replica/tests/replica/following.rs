use klamm_host::Instant;
use klamm_replica::{Answer, EpochHistory, Replica, Step, divergence};
use klamm_wire::cleaned::Cleaned;
use klamm_wire::{ErrorCode, LeaderEpoch, NodeId, Offset, TopicPartition};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::assignment;

const PRESENT_EPOCH: i32 = 100;
const EMPTY: Answer = Answer {
    error: ErrorCode::None,
    diverging: None,
    log_start: Offset(0),
    first_offset: None,
    cleaned: Cleaned { everywhere: Offset(0), furthest: Offset(0), by_leader: Offset(0) },
};

/// A log is the epoch of each of its records.
fn history(log: &[i32]) -> EpochHistory {
    let mut history = EpochHistory::default();
    (0..).zip(log).for_each(|(offset, &epoch)| history.assign(LeaderEpoch(epoch), Offset(offset)));
    history
}

fn follower(log_end: i64) -> Replica {
    let mut replica =
        Replica::new(NodeId(2), TopicPartition::new("orders", 0), klamm_wire::TopicId(1), Offset(log_end), Offset(0));
    replica.assign(assignment(1, PRESENT_EPOCH, 1, &[1]), Instant::ORIGIN);
    replica
}

/// Fetches until the leader sends records, and gives the number of records that the follower kept.
fn reconcile(leaders: &[i32], mut own: &[i32]) -> usize {
    let (mut theirs, leader_end) = (history(leaders), Offset(leaders.len() as i64));
    theirs.assign(LeaderEpoch(PRESENT_EPOCH), leader_end);
    let mut replica = follower(own.len() as i64);
    loop {
        let ours = history(own);
        let asked = replica.position(&ours, Offset(0)).unwrap();
        let diverging = asked.last_epoch.and_then(|last| divergence(&theirs, leader_end, last, asked.offset).unwrap());
        match replica.step(&asked, &Answer { diverging, ..EMPTY }, &ours) {
            Step::Append => return own.len(),
            step @ Step::TruncateTo(end) => {
                assert!(end < asked.offset, "no progress");
                own = &own[..end.0 as usize];
                replica.rewound(&asked, step, Offset(0), end);
            }
            step => panic!("{step:?}"),
        }
    }
}

#[test]
fn records_above_the_high_watermark_survive_if_the_leader_has_them() {
    assert_eq!(reconcile(&[1, 1, 1, 2], &[1, 1, 1]), 3);
    assert_eq!(reconcile(&[1, 1, 2, 2], &[1, 1, 1]), 2);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// Two brokers that lead in turns, without ever copying from each other, as unclean elections allow.
    #[test]
    fn a_follower_keeps_exactly_the_common_prefix(
        shared in 0..4_usize,
        turns in prop::collection::vec((0..2_usize, 0..4_usize), 0..12),
    ) {
        let mut logs = [vec![0; shared], vec![0; shared]];
        for (epoch, (writer, count)) in (1..).zip(turns) {
            logs[writer].extend(vec![epoch; count]);
        }
        prop_assert_eq!(reconcile(&logs[0], &logs[1]), shared);
    }
}

#[test]
fn a_follower_that_retention_has_left_behind_starts_where_the_leader_does() {
    let (replica, epochs) = (follower(2), history(&[1, 1]));
    let asked = replica.position(&epochs, Offset(0)).unwrap();
    let answer = Answer { error: ErrorCode::OffsetOutOfRange, log_start: Offset(50), ..EMPTY };
    assert_eq!(replica.step(&asked, &answer, &epochs), Step::RestartAt(Offset(50)));
}

#[test]
fn an_empty_follower_takes_the_whole_batch_that_holds_the_log_start() {
    let (replica, epochs) = (follower(50), history(&[]));
    let asked = replica.position(&epochs, Offset(50)).unwrap();
    let answer = Answer { first_offset: Some(Offset(48)), ..EMPTY };
    assert_eq!(replica.step(&asked, &answer, &epochs), Step::RestartAt(Offset(48)));
}

#[test]
fn an_answer_from_an_earlier_epoch_does_not_count() {
    let mut replica = follower(0);
    let asked = replica.position(&history(&[]), Offset(0)).unwrap();
    replica.assign(assignment(1, PRESENT_EPOCH + 1, 2, &[1]), Instant::ORIGIN);
    assert!(!replica.stands_at(&asked));
}

#[test]
fn a_followers_high_watermark_stays_inside_its_own_log() {
    let mut replica = follower(3);
    replica.learn_high_watermark(Offset(9));
    assert_eq!(replica.high_watermark(), Offset(3));
}
