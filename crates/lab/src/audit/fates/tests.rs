use std::sync::Arc;

use klamm_wire::{ErrorCode, LeaderEpoch, ProducerEpoch, Timestamp};

use super::super::chronicle::Reign;
use super::super::label::Label;
use super::super::ledger::{Ending, Journey, TopicKey};
use super::super::logs::StoredMarker;
use super::super::print::{Sequence, Stored};
use super::Standing::*;
use super::*;

const TOPIC: TopicId = TopicId(7);
const PRODUCER: ProducerId = ProducerId(1);

fn plain(content: u64) -> Print {
    Print { content, timestamp: Some(Timestamp(1)), ..Print::default() }
}

fn numbered(number: i32) -> Print {
    Print { sequence: Some(Sequence { producer: PRODUCER, epoch: ProducerEpoch(0), number }), ..plain(0) }
}

fn transactional(number: i32) -> Print {
    Print { is_transactional: true, key: Some(1), ..numbered(number) }
}

fn acknowledged(offset: i64) -> Answer {
    Answer::Acknowledged { first: Offset(offset), at: Duration::ZERO, topic: Some(TOPIC) }
}

fn refused(before_turn: usize) -> Answer {
    Answer::Failed { code: ErrorCode::NotEnoughReplicas, at: Duration::ZERO, before_turn }
}

fn stored(offset: i64, print: Print) -> Stored {
    let status = if print.is_transactional { Status::Committed } else { Status::Plain };
    Stored { offset: Offset(offset), leader_epoch: LeaderEpoch(0), print, status }
}

struct Trial {
    attempts: Vec<Attempt>,
    topic: Option<TopicId>,
    log: Option<Log>,
    is_compacted: bool,
    endings: Vec<Ending>,
    past: Past<'static>,
}

impl Trial {
    /// Sendings are (connection, record, answer).
    fn new(sendings: &[(u64, Print, Answer)], log: &[Print]) -> Self {
        let attempt = |(turn, (connection, print, answer)): (usize, &(u64, Print, Answer))| Attempt {
            topic: TopicKey::Id(TOPIC),
            index: 0,
            client: Arc::default(),
            connection: *connection,
            broker: NodeId(1),
            acks: -1,
            turn,
            at: Duration::ZERO,
            records: vec![*print],
            labels: vec![Label::default()],
            journey: Journey::Read(Duration::ZERO),
            answer: answer.clone(),
        };
        let records = (0..).zip(log).map(|(offset, print)| stored(offset, *print)).collect();
        let log = Some(Log { end: Offset(log.len() as i64), records, ..Log::default() });
        let attempts = sendings.iter().enumerate().map(attempt).collect();
        Self { attempts, topic: Some(TOPIC), log, is_compacted: false, endings: vec![], past: Past::default() }
    }

    fn compacted_to(self, records: Vec<Stored>) -> Self {
        let log = Log { end: Offset(self.attempts.len() as i64 + 1), records, ..Log::default() };
        Self { log: Some(log), is_compacted: true, ..self }
    }

    fn ended(mut self, before_turn: usize, is_commit: bool, is_answered: bool) -> Self {
        self.endings.push(Ending {
            client: Arc::default(),
            transactional_id: "id".into(),
            producer: PRODUCER,
            epoch: ProducerEpoch(0),
            is_commit,
            version: 5,
            before_turn,
            at: Duration::ZERO,
            reply: is_answered.then_some((Duration::ZERO, 0)),
        });
        self
    }

    fn marked(mut self, epoch: i16, is_commit: bool) -> Self {
        let (log, epoch) = (self.log.as_mut().unwrap(), ProducerEpoch(epoch));
        let marker =
            StoredMarker { offset: log.end, leader_epoch: LeaderEpoch(0), producer: PRODUCER, epoch, is_commit };
        log.markers.push(marker);
        log.end = log.end.next();
        self
    }

    fn judge(&self) -> Judged<'_> {
        let evidence = Evidence {
            topic: self.topic,
            born: Duration::ZERO,
            log: self.log.as_ref(),
            is_compacted: self.is_compacted,
            past: &self.past,
            endings: &Endings::of(&self.endings),
            is_under_way: &|_| true,
            now: Duration::from_secs(1),
        };
        judge(&self.attempts.iter().collect::<Vec<_>>(), evidence)
    }

    fn standings(&self) -> Vec<Standing> {
        self.judge().trails.iter().map(|trail| trail.standing).collect()
    }
}

/// Checks `[sent, lost, moved, duplicated, reordered, unexplained]`.
#[track_caller]
fn check(sendings: &[(u64, Print, Answer)], log: &[Print], expected: [usize; 6]) {
    let trial = Trial::new(sendings, log);
    let Judged { trails, fates, .. } = trial.judge();
    let Fates { lost, moved, duplicated, reordered, unexplained, .. } = &fates;
    let found = [trails.len(), lost.len(), moved.len(), duplicated.len(), reordered.len(), unexplained.len()];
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
fn an_equal_record_from_the_next_leader_does_not_hide_a_loss() {
    let mut trial = Trial::new(&[(1, plain(1), acknowledged(0)), (2, plain(1), Answer::None)], &[plain(1)]);
    trial.attempts[1].broker = NodeId(2);
    trial.past.reigns =
        vec![Reign { leader: NodeId(2), epoch: LeaderEpoch(0), since: Duration::ZERO, log_end: Offset(0) }];
    assert_eq!(trial.standings(), [Lost, Kept]);
}

#[test]
fn equal_records_are_not_duplicates() {
    check(&[(1, plain(1), acknowledged(0)), (1, plain(1), acknowledged(1))], &[plain(1); 2], [2, 0, 0, 0, 0, 0]);
    check(&[(1, plain(1), Answer::None), (1, plain(1), Answer::None)], &[plain(1); 2], [2, 0, 0, 0, 0, 0]);
    let sendings = [(1, numbered(0), Answer::None), (2, numbered(1), acknowledged(1))];
    check(&sendings, &[numbered(0), numbered(1)], [2, 0, 0, 0, 0, 0]);
}

#[test]
fn a_copy_that_may_be_either_of_two_records_is_not_out_of_order() {
    let sendings = [(1, plain(1), Answer::None), (1, plain(2), Answer::None), (1, plain(1), Answer::None)];
    check(&sendings, &[plain(2), plain(1)], [3, 0, 0, 0, 0, 0]);
}

#[test]
fn a_resend_after_a_lost_reply_is_a_duplicate_only_if_both_were_stored() {
    check(&[(1, plain(1), Answer::None), (2, plain(1), acknowledged(1))], &[plain(1); 2], [1, 0, 0, 1, 0, 0]);
    check(&[(1, plain(1), Answer::None), (2, plain(1), acknowledged(0))], &[plain(1)], [1, 0, 0, 0, 0, 0]);
    check(&[(1, numbered(0), Answer::None), (2, numbered(0), acknowledged(1))], &[numbered(0); 2], [1, 0, 0, 1, 0, 0]);
}

#[test]
fn a_retry_that_lands_behind_a_later_record_is_reordered() {
    let sendings = [(1, plain(1), refused(2)), (1, plain(2), acknowledged(0)), (1, plain(1), acknowledged(1))];
    check(&sendings, &[plain(2), plain(1)], [2, 0, 0, 0, 1, 0]);
    let sendings = [(1, numbered(1), acknowledged(0)), (1, numbered(0), acknowledged(1))];
    check(&sendings, &[numbered(1), numbered(0)], [2, 0, 0, 0, 1, 0]);
}

#[test]
fn only_a_retry_shows_that_two_connections_are_one_producers() {
    let sendings = [(1, plain(1), Answer::None), (2, plain(2), acknowledged(0)), (2, plain(1), acknowledged(1))];
    check(&sendings, &[plain(2), plain(1)], [2, 0, 0, 0, 1, 0]);
    check(&[(1, plain(1), acknowledged(1)), (2, plain(2), acknowledged(0))], &[plain(2), plain(1)], [2, 0, 0, 0, 0, 0]);
}

#[test]
fn sequences_that_wrap_are_in_order() {
    let sendings = [(1, numbered(i32::MAX), acknowledged(0)), (1, numbered(0), acknowledged(1))];
    check(&sendings, &[numbered(i32::MAX), numbered(0)], [2, 0, 0, 0, 0, 0]);
}

#[test]
fn a_refused_or_unsent_record_in_the_log_is_unexplained() {
    check(&[(1, numbered(0), refused(1))], &[numbered(0), plain(9)], [1, 0, 0, 0, 0, 2]);
}

#[test]
fn a_record_at_another_offset_than_promised_has_moved() {
    check(&[(1, numbered(0), acknowledged(5))], &[numbered(0)], [1, 0, 1, 0, 0, 0]);
}

#[test]
fn retention_deletion_and_an_offline_partition_are_not_loss() {
    let trial = || Trial::new(&[(1, plain(1), acknowledged(0))], &[]);
    let expired = Log { start: Offset(1), end: Offset(1), ..Log::default() };
    assert_eq!(Trial { log: Some(expired), ..trial() }.standings(), [Removed]);
    assert_eq!(Trial { topic: Some(TopicId(8)), ..trial() }.standings(), [Absent]);
    assert_eq!(Trial { topic: None, log: None, ..trial() }.standings(), [Absent]);
    assert_eq!(Trial { log: None, ..trial() }.standings(), [Pending]);
}

#[test]
fn a_missing_record_of_a_transaction_is_lost_only_if_that_was_committed() {
    let trial = || Trial::new(&[(1, transactional(0), acknowledged(0))], &[]);
    assert_eq!(trial().standings(), [Pending]);
    assert_eq!(trial().ended(1, true, true).standings(), [Lost]);
    assert_eq!(trial().ended(1, false, true).standings(), [Aborted]);
    assert_eq!(trial().ended(0, true, true).standings(), [Pending], "that was the transaction before");
    assert_eq!(trial().marked(0, true).standings(), [Pending], "and so was this");
    assert_eq!(trial().ended(1, true, false).marked(1, true).standings(), [Lost]);
    assert_eq!(trial().ended(1, true, false).marked(1, false).standings(), [Aborted]);
    assert_eq!(trial().marked(1, false).standings(), [Aborted]);
}

#[test]
fn an_aborted_record_whose_producer_was_told_otherwise_is_undone() {
    let mut trial = Trial::new(&[(1, transactional(0), acknowledged(0))], &[transactional(0)]).ended(1, true, true);
    trial.log.as_mut().unwrap().records[0].status = Status::Aborted;
    assert_eq!(trial.standings(), [Undone]);
}

#[test]
fn compaction_explains_only_what_was_superseded_or_deleted() {
    // The key, and whether it is deleted.
    let written = [(1, false), (1, false), (2, false), (2, true), (3, false)];
    let print = |offset: i64| {
        let (key, is_tombstone) = written[offset as usize];
        Print { key: Some(key), is_tombstone, ..plain(offset as u64) }
    };
    let sendings: Vec<_> = (0..5).map(|offset| (1, print(offset), acknowledged(offset))).collect();
    let lost = |held: &[i64]| -> Vec<i64> {
        let trial = Trial::new(&sendings, &[]).compacted_to(held.iter().map(|at| stored(*at, print(*at))).collect());
        trial.judge().fates.lost.iter().map(|receipt| receipt.offset.0).collect()
    };
    assert_eq!([lost(&[1, 3, 4]), lost(&[1, 4])], [[0; 0]; 2]);
    assert_eq!([lost(&[0, 4]), lost(&[1, 2, 4]), lost(&[1])], [[1], [3], [4]]);
}

#[test]
fn an_aborted_record_or_tombstone_does_not_excuse_a_committed_one() {
    for is_tombstone in [false, true] {
        let later = Print { is_tombstone, ..transactional(1) };
        let sendings = [(1, transactional(0), acknowledged(0)), (1, later, acknowledged(1))];
        let trial = |is_commit, held| {
            Trial::new(&sendings, &[]).compacted_to(held).ended(1, true, true).ended(2, is_commit, true).standings()
        };
        assert_eq!(trial(true, vec![stored(1, later)]), [Removed, Kept]);
        assert_eq!(trial(false, vec![Stored { status: Status::Aborted, ..stored(1, later) }]), [Lost, Aborted]);
        assert_eq!(trial(false, vec![]), [Lost, Aborted]);
    }
}

#[test]
fn compaction_does_not_explain_an_offset_that_holds_another_record() {
    let keyed = |content| Print { key: Some(1), ..plain(content) };
    let sendings = [(1, keyed(1), acknowledged(0)), (2, keyed(2), acknowledged(0)), (2, keyed(3), acknowledged(1))];
    let trial = Trial::new(&sendings, &[]).compacted_to(vec![stored(0, keyed(2)), stored(1, keyed(3))]);
    assert_eq!(trial.standings(), [Lost, Kept, Kept]);
}
