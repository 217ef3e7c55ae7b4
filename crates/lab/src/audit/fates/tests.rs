use klamm_wire::{LeaderEpoch, ProducerEpoch, ProducerId};

use super::super::ledger::{Print, Sequence, TopicKey};
use super::*;

const TOPIC: TopicId = TopicId(7);

fn plain(content: u64) -> Print {
    Print { content, timestamp: Some(Timestamp(1)), ..Print::default() }
}

fn numbered(number: i32) -> Print {
    let sequence = Sequence { producer: ProducerId(1), epoch: ProducerEpoch(0), number };
    Print { sequence: Some(sequence), ..plain(0) }
}

fn acknowledged(offset: i64) -> Answer {
    Answer::Acknowledged { first: Offset(offset), at: Duration::ZERO, topic: Some(TOPIC) }
}

fn judged(sendings: &[(u64, Print, Answer)], evidence: Evidence<'_>) -> Fates {
    judge(&attempts(sendings).iter().collect::<Vec<_>>(), evidence)
}

fn attempts(sendings: &[(u64, Print, Answer)]) -> Vec<Attempt> {
    let attempt = |(turn, (connection, print, answer)): (usize, &(u64, Print, Answer))| Attempt {
        topic: TopicKey::Id(TOPIC),
        index: 0,
        client: 1,
        connection: *connection,
        broker: NodeId(1),
        acks: -1,
        turn,
        records: vec![*print],
        answer: answer.clone(),
    };
    sendings.iter().enumerate().map(attempt).collect()
}

/// Checks `[sent, lost, moved, duplicated, reordered, unexplained]` for sendings of (connection, record, answer).
#[track_caller]
fn check(sendings: &[(u64, Print, Answer)], log: &[Print], expected: [usize; 6]) {
    let stored =
        |(offset, print): (i64, &Print)| Stored { offset: Offset(offset), leader_epoch: LeaderEpoch(0), print: *print };
    let records: Vec<Stored> = (0..).zip(log).map(stored).collect();
    let fates = judged(sendings, Evidence::Log { topic: TOPIC, start: Offset(0), records: &records, compaction: None });
    let Fates { sent, lost, moved, duplicated, reordered, unexplained, .. } = &fates;
    let found = [*sent as usize, lost.len(), moved.len(), duplicated.len(), reordered.len(), unexplained.len()];
    assert_eq!(found, expected, "{fates:?}");
}

#[test]
fn only_an_acknowledged_record_can_be_lost() {
    let sendings = [(1, plain(1), acknowledged(0)), (1, plain(2), acknowledged(1)), (1, plain(3), Answer::None)];
    check(&sendings, &[plain(1)], [3, 1, 0, 0, 0, 0]);
}

#[test]
fn a_record_whose_offset_went_to_another_is_lost() {
    check(&[(1, plain(1), acknowledged(0)), (2, plain(2), acknowledged(0))], &[plain(2)], [2, 1, 0, 0, 0, 0]);
    check(&[(1, plain(1), acknowledged(0)), (2, plain(1), acknowledged(0))], &[plain(1)], [2, 1, 0, 0, 0, 0]);
}

#[test]
fn equal_records_are_not_duplicates() {
    check(&[(1, plain(1), acknowledged(0)), (1, plain(1), acknowledged(1))], &[plain(1); 2], [2, 0, 0, 0, 0, 0]);
    check(&[(1, plain(1), Answer::None), (1, plain(1), Answer::None)], &[plain(1); 2], [2, 0, 0, 0, 0, 0]);
    let sendings = [(1, numbered(0), Answer::None), (2, numbered(1), acknowledged(1))];
    check(&sendings, &[numbered(0), numbered(1)], [2, 0, 0, 0, 0, 0]);
}

#[test]
fn a_resend_after_a_lost_reply_is_a_duplicate_only_if_both_were_stored() {
    check(&[(1, plain(1), Answer::None), (2, plain(1), acknowledged(1))], &[plain(1); 2], [1, 0, 0, 1, 0, 0]);
    check(&[(1, plain(1), Answer::None), (2, plain(1), acknowledged(0))], &[plain(1)], [1, 0, 0, 0, 0, 0]);
    check(&[(1, numbered(0), Answer::None), (2, numbered(0), acknowledged(1))], &[numbered(0); 2], [1, 0, 0, 1, 0, 0]);
}

#[test]
fn a_retry_that_lands_behind_a_later_record_is_reordered() {
    let failed = Answer::Failed { is_refusal: true, before_turn: 2 };
    let sendings = [(1, plain(1), failed), (1, plain(2), acknowledged(0)), (1, plain(1), acknowledged(1))];
    check(&sendings, &[plain(2), plain(1)], [2, 0, 0, 0, 1, 0]);
    let sendings = [(1, numbered(1), acknowledged(0)), (1, numbered(0), acknowledged(1))];
    check(&sendings, &[numbered(1), numbered(0)], [2, 0, 0, 0, 1, 0]);
}

#[test]
fn sequences_that_wrap_are_in_order() {
    let sendings = [(1, numbered(i32::MAX), acknowledged(0)), (1, numbered(0), acknowledged(1))];
    check(&sendings, &[numbered(i32::MAX), numbered(0)], [2, 0, 0, 0, 0, 0]);
}

#[test]
fn a_refused_or_unsent_record_in_the_log_is_unexplained() {
    let refused = Answer::Failed { is_refusal: true, before_turn: 1 };
    check(&[(1, numbered(0), refused)], &[numbered(0), plain(9)], [1, 0, 0, 0, 0, 2]);
}

#[test]
fn a_record_at_another_offset_than_promised_has_moved() {
    check(&[(1, numbered(0), acknowledged(5))], &[numbered(0)], [1, 0, 1, 0, 0, 0]);
}

#[test]
fn retention_deletion_and_an_offline_partition_are_not_loss() {
    let sendings = [(1, plain(1), acknowledged(0))];
    let kept = Fates { sent: 1, acknowledged: 1, ..Fates::default() };
    assert_eq!(
        judged(&sendings, Evidence::Log { topic: TOPIC, start: Offset(1), records: &[], compaction: None }),
        kept
    );
    assert_eq!(
        judged(&sendings, Evidence::Log { topic: TopicId(8), start: Offset(0), records: &[], compaction: None }),
        kept
    );
    assert_eq!(judged(&sendings, Evidence::Deleted), kept);
    assert_eq!(judged(&sendings, Evidence::Offline { topic: TOPIC }), Fates { pending: 1, ..kept });
}

#[test]
fn compaction_explains_only_what_was_superseded_or_deleted() {
    // The key, and whether it is deleted.
    let written = [(1, false), (1, false), (2, false), (2, true), (3, false)];
    let print =
        |offset: usize| Print { key: Some(written[offset].0), is_tombstone: written[offset].1, ..plain(offset as u64) };
    let sendings: Vec<_> = (0..written.len()).map(|offset| (1, print(offset), acknowledged(offset as i64))).collect();
    let lost = |held: &[usize]| -> Vec<i64> {
        let stored = |&offset: &usize| Stored {
            offset: Offset(offset as i64),
            leader_epoch: LeaderEpoch(0),
            print: print(offset),
        };
        let records: Vec<Stored> = held.iter().map(stored).collect();
        let compaction = Compaction::after(&attempts(&sendings).iter().collect::<Vec<_>>(), &records);
        let evidence =
            Evidence::Log { topic: TOPIC, start: Offset(0), records: &records, compaction: Some(&compaction) };
        judged(&sendings, evidence).lost.iter().map(|receipt| receipt.offset.0).collect()
    };
    assert_eq!([lost(&[1, 3, 4]), lost(&[1, 4])], [[0; 0]; 2]);
    assert_eq!([lost(&[0, 4]), lost(&[1, 2, 4]), lost(&[1])], [[1], [3], [4]]);
}
