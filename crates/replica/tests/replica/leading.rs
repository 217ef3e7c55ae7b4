use std::time::Duration;

use klamm_host::Instant;
use klamm_replica::{Acks, FollowerFetch, Proposal, Replica, Verdict};
use klamm_wire::{BrokerEpoch, ErrorCode, LeaderEpoch, NodeId, Offset, TopicPartition};

use crate::{LAG_LIMIT, assignment};

const SECOND: Duration = Duration::from_secs(1);

/// Broker 1, leading in epoch 5.
struct Leader {
    replica: Replica,
    now: Instant,
}

impl Leader {
    fn new(isr: &[i32]) -> Self {
        Self::elected_with(0, 0, isr)
    }

    fn elected_with(log_end: i64, high_watermark: i64, isr: &[i32]) -> Self {
        let name = TopicPartition::new("orders", 0);
        let mut replica =
            Replica::new(NodeId(1), name, klamm_wire::TopicId(1), Offset(log_end), Offset(high_watermark));
        replica.assign(assignment(1, 5, 10, isr), Instant::ORIGIN);
        Self { replica, now: Instant::ORIGIN }
    }

    fn append_to(&mut self, end: i64) {
        self.replica.appended(Offset(end), false, self.now);
    }

    fn fetch_as(&mut self, follower: i32, broker_epoch: i64, offset: i64) -> Result<(), ErrorCode> {
        let broker_epoch = Some(BrokerEpoch(broker_epoch));
        let fetch =
            FollowerFetch { follower: NodeId(follower), broker_epoch, offset: Offset(offset), log_start: Offset(0) };
        self.replica.follower_fetched(fetch, self.now)
    }

    fn fetch(&mut self, follower: i32, offset: i64) {
        self.fetch_as(follower, 7, offset).unwrap();
    }

    fn wait(&mut self, time: Duration) {
        self.now += time;
        self.replica.check_lag(self.now);
    }

    fn proposes(&mut self, isr: &[i32]) -> Proposal {
        let proposal = self.replica.take_proposal().expect("a proposal");
        assert_eq!(proposal.isr.iter().map(|(id, _)| id.0).collect::<Vec<_>>(), isr);
        proposal
    }

    fn answer(&mut self, proposal: &Proposal, verdict: Verdict) {
        self.replica.proposal_answered(proposal, verdict, self.now);
    }

    fn commit(&mut self, proposal: &Proposal) {
        let isr = proposal.isr.iter().map(|&(id, _)| id).collect();
        self.answer(proposal, Verdict::Committed { partition_epoch: proposal.partition_epoch.next(), isr });
    }

    fn high_watermark(&self) -> i64 {
        self.replica.high_watermark().0
    }

    fn outcome(&self, end: i64, acks: Acks) -> Option<Result<(), ErrorCode>> {
        self.replica.outcome(Offset(end), acks)
    }
}

#[test]
fn acks_all_waits_for_the_whole_isr_and_not_the_minimum() {
    let mut leader = Leader::new(&[1, 2, 3]);
    leader.append_to(4);
    leader.fetch(2, 4);
    assert_eq!((leader.outcome(4, Acks::Leader), leader.outcome(4, Acks::All)), (Some(Ok(())), None));
    leader.fetch(3, 4);
    assert_eq!(leader.outcome(4, Acks::All), Some(Ok(())));
}

#[test]
fn a_lagging_follower_counts_until_the_controller_has_dropped_it() {
    let mut leader = Leader::new(&[1, 2, 3]);
    leader.append_to(4);
    leader.fetch(2, 4);
    leader.wait(LAG_LIMIT);
    assert!(!leader.replica.has_proposal());
    leader.wait(SECOND);
    let proposal = leader.proposes(&[1, 2]);
    assert_eq!(leader.high_watermark(), 0);
    leader.commit(&proposal);
    assert_eq!(leader.high_watermark(), 4);
}

#[test]
fn a_follower_stays_while_it_is_level_or_one_fetch_behind() {
    let mut leader = Leader::new(&[1, 2, 3]);
    for end in 1..100 {
        leader.append_to(end);
        leader.fetch(2, end - 1);
        leader.fetch(3, end);
        leader.wait(SECOND);
    }
    leader.fetch(2, 99);
    leader.wait(10 * LAG_LIMIT);
    assert!(!leader.replica.has_proposal());
}

#[test]
fn below_min_isr_acks_all_is_refused_and_the_high_watermark_freezes() {
    let mut leader = Leader::new(&[1]);
    assert_eq!(leader.replica.admit(Acks::All), Err(ErrorCode::NotEnoughReplicas));
    assert_eq!(leader.replica.admit(Acks::Leader), Ok(LeaderEpoch(5)));
    leader.append_to(3);
    leader.fetch(2, 3);
    let proposal = leader.proposes(&[1, 2]);
    assert_eq!(leader.high_watermark(), 0);
    leader.commit(&proposal);
    assert_eq!(leader.high_watermark(), 3);
}

#[test]
fn a_retry_of_a_committed_write_is_told_when_the_isr_has_become_too_small() {
    let leader = Leader::elected_with(3, 3, &[1]);
    assert_eq!(leader.outcome(3, Acks::All), Some(Err(ErrorCode::NotEnoughReplicasAfterAppend)));
}

#[test]
fn joining_needs_the_start_of_the_epoch_and_not_just_a_stale_high_watermark() {
    let mut leader = Leader::elected_with(10, 6, &[1, 2]);
    assert!(!leader.replica.is_high_watermark_current());
    leader.fetch(3, 8);
    assert!(!leader.replica.has_proposal());
    leader.fetch(3, 10);
    leader.proposes(&[1, 2, 3]);
    leader.fetch(2, 10);
    assert!(leader.replica.is_high_watermark_current());
}

#[test]
fn only_the_registered_process_of_an_active_broker_may_join() {
    let mut leader = Leader::new(&[1, 2]);
    assert_eq!(leader.fetch_as(3, 6, 0), Err(ErrorCode::NotLeaderOrFollower));
    assert_eq!(leader.fetch_as(4, 7, 0), Err(ErrorCode::UnknownLeaderEpoch));
    leader.fetch_as(3, 8, 0).unwrap();
    assert!(!leader.replica.has_proposal());

    let mut registered = assignment(1, 5, 10, &[1, 2]);
    (registered.replicas[2].epoch, registered.replicas[2].active) = (BrokerEpoch(8), false);
    leader.replica.assign(registered.clone(), leader.now);
    leader.fetch_as(3, 8, 0).unwrap();
    assert!(!leader.replica.has_proposal());

    registered.replicas[2].active = true;
    leader.replica.assign(registered, leader.now);
    leader.fetch_as(3, 8, 0).unwrap();
    assert_eq!(leader.proposes(&[1, 2, 3]).isr[2].1, BrokerEpoch(8));
}

/// Broker 3 has been proposed and has then fallen silent, holding back records 0 to 3.
fn with_a_silent_joiner() -> (Leader, Proposal) {
    let mut leader = Leader::new(&[1, 2]);
    leader.fetch(3, 0);
    let proposal = leader.proposes(&[1, 2, 3]);
    leader.append_to(4);
    leader.fetch(2, 4);
    leader.wait(2 * LAG_LIMIT);
    assert_eq!(leader.high_watermark(), 0);
    (leader, proposal)
}

#[test]
fn a_refused_joiner_stops_counting() {
    let (mut leader, proposal) = with_a_silent_joiner();
    leader.answer(&proposal, Verdict::Refused(ErrorCode::IneligibleReplica));
    assert_eq!(leader.high_watermark(), 4);
}

#[test]
fn a_joiner_counts_for_as_long_as_an_unanswered_request_could_still_add_it() {
    let (mut leader, proposal) = with_a_silent_joiner();
    leader.answer(&proposal, Verdict::Unknown);
    assert_eq!(leader.proposes(&[1, 2, 3]), proposal);
    leader.answer(&proposal, Verdict::Refused(ErrorCode::IneligibleReplica));
    let voiding = leader.proposes(&[1, 2]);
    assert_eq!(leader.high_watermark(), 0);
    leader.commit(&voiding);
    assert_eq!(leader.high_watermark(), 4);
}

#[test]
fn a_proposal_on_an_old_partition_epoch_is_settled_by_the_metadata_log() {
    let (mut leader, proposal) = with_a_silent_joiner();
    leader.answer(&proposal, Verdict::Refused(ErrorCode::InvalidUpdateVersion));
    assert_eq!((leader.high_watermark(), leader.replica.has_proposal()), (0, false));
    leader.replica.assign(assignment(1, 5, 11, &[1, 2]), leader.now);
    assert_eq!(leader.high_watermark(), 4);
}

#[test]
fn an_old_image_does_not_undo_a_committed_proposal() {
    let (mut leader, proposal) = with_a_silent_joiner();
    leader.commit(&proposal);
    leader.replica.assign(assignment(1, 5, 10, &[1, 2]), leader.now);
    assert_eq!((leader.replica.assignment().isr.len(), leader.high_watermark()), (3, 0));
}

#[test]
fn a_deposed_leader_fails_what_waits_and_fences_its_old_epoch() {
    let mut leader = Leader::new(&[1, 2, 3]);
    leader.append_to(1);
    leader.replica.assign(assignment(2, 6, 11, &[2, 3]), leader.now);
    assert_eq!(leader.outcome(1, Acks::All), Some(Err(ErrorCode::NotLeaderOrFollower)));
    let codes = [5, 6, 7].map(|epoch| leader.replica.check_leader(LeaderEpoch(epoch)).unwrap_err());
    assert_eq!(codes, [ErrorCode::FencedLeaderEpoch, ErrorCode::NotLeaderOrFollower, ErrorCode::UnknownLeaderEpoch]);
}

#[test]
fn a_write_that_must_be_flushed_counts_only_once_it_is() {
    let mut leader = Leader::new(&[1, 2]);
    leader.replica.appended(Offset(2), true, leader.now);
    leader.replica.appended(Offset(4), true, leader.now);
    leader.append_to(5);
    leader.fetch(2, 5);
    assert_eq!((leader.outcome(2, Acks::Leader), leader.high_watermark()), (None, 0));
    leader.replica.flushed(Offset(2), leader.now);
    assert_eq!((leader.outcome(4, Acks::Leader), leader.high_watermark()), (None, 2));
    leader.replica.flushed(Offset(4), leader.now);
    assert_eq!((leader.outcome(5, Acks::Leader), leader.high_watermark()), (Some(Ok(())), 5));
}

#[test]
fn only_committed_records_can_be_deleted() {
    let leader = Leader::elected_with(10, 6, &[1, 2, 3]);
    let point = |asked: Option<i64>| leader.replica.deletion_point(asked.map(Offset));
    assert_eq!([point(None), point(Some(6)), point(Some(0))], [6, 6, 0].map(Offset).map(Ok));
    assert_eq!([point(Some(7)), point(Some(-2))], [Err(ErrorCode::OffsetOutOfRange); 2]);
}
