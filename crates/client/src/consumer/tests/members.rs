//! A member's standing under each protocol.

use std::time::Duration;

use klamm_host::Instant;
use klamm_wire::TopicPartition;

use crate::cluster::Claim;
use crate::consumer::member::{Member, Protocol, Subscription, Turn};
use crate::consumer::share::{Change, Partitions};
use crate::{ErrorCode, ErrorKind};

fn of(indexes: &[i32]) -> Partitions {
    indexes.iter().map(|&index| TopicPartition::new("t", index)).collect()
}

fn to(topic: &str) -> Subscription {
    Subscription::Topics([topic.into()].into())
}

fn next(member: &mut Member) -> String {
    let listed = |partitions: Partitions| format!("{:?}", Vec::from_iter(partitions.iter().map(|it| it.index)));
    match member.turn() {
        Some(Turn::Change(Change::AnnounceRevocation(partitions, _))) => format!("revoke {}", listed(partitions)),
        Some(Turn::Change(Change::LetGo(partitions))) => format!("let go {}", listed(partitions)),
        Some(Turn::Change(Change::TakeUp(partitions))) => format!("take {}", listed(partitions)),
        Some(Turn::AnnounceLoss(_)) => "lose".to_owned(),
        Some(Turn::Join) => "join".to_owned(),
        Some(Turn::Fail(_)) => "fail".to_owned(),
        None => String::new(),
    }
}

fn rest(member: &mut Member) -> Vec<String> {
    std::iter::repeat_with(|| next(member)).take_while(|turn| !turn.is_empty()).collect()
}

/// Partitions 0 and 1 are granted in generation 3, and not taken up yet.
fn granted(protocol: Protocol) -> Member {
    let mut member = Member::new(protocol, to("t"), "m".to_owned());
    assert_eq!(rest(&mut member), ["join"]);
    if protocol == Protocol::Consumer {
        member.on_heartbeat(0, 3, Some(of(&[0, 1])));
    } else {
        member.generation = Some(3);
        member.on_joined(&to("t"), of(&[0, 1]));
    }
    member
}

fn stable(protocol: Protocol) -> (Member, Claim) {
    let mut member = granted(protocol);
    assert_eq!(rest(&mut member), ["take [0, 1]"]);
    let claim = member.claim().unwrap();
    (member, claim)
}

#[test]
fn the_application_can_commit_between_hearing_of_a_revocation_and_its_next_poll() {
    let (mut member, claim) = stable(Protocol::Eager);
    member.on_refused(&claim, ErrorCode::RebalanceInProgress);
    assert_eq!(next(&mut member), "revoke [0, 1]");
    assert_eq!((member.claim(), member.is_joining(), member.holds_a_place()), (Ok(claim), false, true));
    assert_eq!(rest(&mut member), ["let go [0, 1]", "join"]);
    assert!(member.claim().is_err());
}

#[test]
fn a_cooperative_member_rejoins_with_its_partitions_and_again_after_giving_one_up() {
    let (mut member, claim) = stable(Protocol::Cooperative);
    member.on_refused(&claim, ErrorCode::RebalanceInProgress);
    assert_eq!(rest(&mut member), ["join"]);
    // A commit that crossed the new generation costs it nothing.
    member.on_refused(&claim, ErrorCode::IllegalGeneration);
    assert_eq!((member.claim(), member.share.owned()), (Ok(claim), &of(&[0, 1])));
    member.on_joined(&to("t"), of(&[1, 2]));
    assert_eq!(rest(&mut member), ["revoke [0]", "let go [0]", "take [2]", "join"]);
    member.on_joined(&to("t"), of(&[1, 2]));
    assert_eq!(rest(&mut member), ["take []"]);
}

#[test]
fn a_consumer_group_hears_of_a_release_only_once_the_application_has_polled_again() {
    let (mut member, _) = stable(Protocol::Consumer);
    member.on_heartbeat(3, 3, Some(of(&[1])));
    assert_eq!(next(&mut member), "revoke [0]");
    member.has_news = false;
    member.on_heartbeat(3, 3, Some(of(&[1])));
    assert_eq!((member.share.held(), member.has_news), (of(&[0, 1]), false));
    assert_eq!(rest(&mut member), ["let go [0]", "take []"]);
    assert_eq!((member.share.held(), member.has_news), (of(&[1]), true));
}

#[test]
fn a_partition_that_a_poll_may_take_up_at_any_moment_counts_as_held() {
    let mut member = granted(Protocol::Consumer);
    assert_eq!(member.share.held(), of(&[0, 1]));
    member.on_heartbeat(3, 3, Some(of(&[1])));
    assert_eq!((member.share.held(), rest(&mut member)), (of(&[1]), vec!["take [1]".to_owned()]));
}

#[test]
fn an_expelled_member_cannot_commit_and_does_not_hand_over() {
    for (protocol, id) in [(Protocol::Eager, ""), (Protocol::Cooperative, ""), (Protocol::Consumer, "m")] {
        let (mut member, claim) = stable(protocol);
        member.on_refused(&claim, ErrorCode::UnknownMemberId);
        assert_eq!(member.claim().unwrap_err().kind(), &ErrorKind::NotAMember);
        assert_eq!(rest(&mut member), ["lose", "join"]);
        member.on_heartbeat(3, 3, Some(of(&[0])));
        assert_eq!((member.turn(), member.id.as_str()), (None, id));
    }
}

#[test]
fn a_refusal_from_an_earlier_generation_is_ignored() {
    let (mut member, claim) = stable(Protocol::Eager);
    member.on_refused(&Claim { generation: 2, ..claim }, ErrorCode::IllegalGeneration);
    assert_eq!(member.turn(), None);
}

#[test]
fn an_eager_assignment_that_is_outdated_before_the_next_poll_is_never_taken_up() {
    let mut member = granted(Protocol::Eager);
    member.subscribe(to("other"));
    assert_eq!(rest(&mut member), ["join"]);
    member.on_joined(&to("t"), of(&[0]));
    assert_eq!(rest(&mut member), ["join"]);
}

#[test]
fn a_topic_that_is_no_longer_wanted_is_given_up_without_waiting_for_the_group() {
    for protocol in [Protocol::Eager, Protocol::Cooperative, Protocol::Consumer] {
        let (mut member, _) = stable(protocol);
        member.subscribe(to("other"));
        assert_eq!(rest(&mut member)[..2], ["revoke [0, 1]", "let go [0, 1]"]);
    }
}

#[test]
fn only_time_between_polls_counts_against_the_member() {
    let (mut member, _) = stable(Protocol::Eager);
    let limit = Duration::from_secs(5);
    member.leave_poll(Instant::ORIGIN);
    assert_eq!(member.poll_deadline(limit), Instant::ORIGIN + limit);
    member.enter_poll();
    assert_eq!(member.poll_deadline(limit), Instant::NEVER);
}
