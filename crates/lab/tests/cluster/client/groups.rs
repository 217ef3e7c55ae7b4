//! Sharing topics in a group, without faults.

use std::time::Duration;

use klamm_client::{ErrorCode, ErrorKind, Offset, Rebalance, TopicPartition};

use super::venue::{MOMENT, Venue, numbers, read, rebalance, settle, write};

#[test]
fn members_come_and_go_and_each_record_is_read_once() {
    for strategy in ["range", "roundrobin"] {
        let venue = Venue::new();
        venue.run(async {
            let (topic, producer) = (venue.topic(3, &[]).await, venue.producer(&[]));
            let fill = async |first: u32| {
                for (index, first) in (0..3).zip((first..).step_by(20)) {
                    write(&producer, &TopicPartition::new(&*topic, index), first..first + 20).await;
                }
            };
            let [mut one, mut two] = [(); 2].map(|()| {
                let mut member =
                    venue.member(&[("partition.assignment.strategy", strategy), ("max.poll.records", "1")]);
                member.subscribe([&topic]).unwrap();
                member
            });
            fill(0).await;
            let mut records = read(&mut one, 10).await;
            records.extend(settle(&mut [&mut one, &mut two], &[1, 2]).await);
            fill(60).await;
            records.extend(read(&mut one, 5).await);
            one.close().await.unwrap();
            records.extend(settle(&mut [&mut two], &[3]).await);
            records.extend(read(&mut two, 120 - records.len()).await);
            let mut read = numbers(&records);
            read.sort();
            assert_eq!(read, Vec::from_iter(0..120));
        });
    }
}

#[test]
fn a_commit_after_the_revocation_is_announced_reaches_the_next_owner() {
    let venue = Venue::new();
    venue.run(async {
        let partition = venue.filled(5).await;
        let [mut one, mut two] = [(); 2].map(|()| venue.member(&[("enable.auto.commit", "false")]));
        one.subscribe([&*partition.topic]).unwrap();
        two.subscribe([&*partition.topic]).unwrap();
        assert_eq!(rebalance(&mut one).await, Rebalance::Assigned(vec![partition.clone()]));
        read(&mut one, 5).await;
        two.poll(MOMENT).await.unwrap();
        assert_eq!(rebalance(&mut one).await, Rebalance::Revoking(vec![partition.clone()]));
        one.commit().await.unwrap();
        one.close().await.unwrap();
        write(&venue.producer(&[]), &partition, 5..6).await;
        assert_eq!(numbers(&read(&mut two, 1).await), [5]);
    });
}

#[test]
fn a_waiting_poll_commits_by_itself() {
    let venue = Venue::new();
    venue.run(async {
        let partition = venue.filled(5).await;
        let mut member = venue.member(&[("auto.commit.interval.ms", "100")]);
        member.subscribe([&*partition.topic]).unwrap();
        read(&mut member, 5).await;
        let watch = async {
            let (admin, group) = (venue.admin(), venue.name("group"));
            while admin.group_offsets(&group).await.unwrap().get(&partition).map(|it| it.offset) != Some(Offset(5)) {
                venue.host.sleep(MOMENT).await;
            }
        };
        tokio::select! {
            biased;
            polled = member.poll(Duration::from_secs(60)) => panic!("there was no commit before {polled:?}"),
            () = watch => {}
        }
    });
}

#[test]
fn a_member_that_stops_polling_loses_its_partitions_and_comes_back() {
    let venue = Venue::new();
    venue.run(async {
        let partition = venue.filled(2).await;
        let mut member = venue.member(&[("max.poll.interval.ms", "1000"), ("enable.auto.commit", "false")]);
        member.subscribe([&*partition.topic]).unwrap();
        read(&mut member, 2).await;
        let (admin, group) = (venue.admin(), venue.name("group"));
        while admin.describe_group(&group).await.unwrap().state != "Empty" {
            venue.host.sleep(MOMENT).await;
        }
        let error = member.commit().await.unwrap_err();
        assert!(
            *error.kind() == ErrorKind::NotAMember && error.to_string().contains("max.poll.interval.ms"),
            "{error}"
        );
        assert_eq!(rebalance(&mut member).await, Rebalance::Lost(vec![partition]));
        assert_eq!(numbers(&read(&mut member, 2).await), [0, 1]);
    });
}

#[test]
fn a_topic_that_appears_later_is_dealt_out() {
    let venue = Venue::new();
    venue.run(async {
        let mut member = venue.member(&[("allow.auto.create.topics", "false")]);
        member.subscribe([venue.name("topic")]).unwrap();
        assert_eq!(rebalance(&mut member).await, Rebalance::Assigned(vec![]));
        let partition = venue.filled(0).await;
        assert_eq!(rebalance(&mut member).await, Rebalance::Assigned(vec![partition]));
    });
}

#[test]
fn a_static_member_takes_the_place_of_its_predecessor_who_is_fenced() {
    let venue = Venue::new();
    venue.run(async {
        let partition = venue.filled(0).await;
        let [mut old, mut new] = [(); 2].map(|()| venue.member(&[("group.instance.id", "a")]));
        for member in [&mut old, &mut new] {
            member.subscribe([&*partition.topic]).unwrap();
            assert_eq!(rebalance(member).await, Rebalance::Assigned(vec![partition.clone()]));
        }
        assert_eq!(rebalance(&mut old).await, Rebalance::Lost(vec![partition]));
        assert_eq!(old.poll(Duration::from_secs(60)).await.unwrap_err().code(), Some(ErrorCode::FencedInstanceId));
        new.commit().await.unwrap();
    });
}

#[test]
fn a_join_that_can_never_succeed_fails_the_poll() {
    let venue = Venue::new();
    venue.run(async {
        let mut member = venue.member(&[("session.timeout.ms", "201")]);
        member.subscribe([venue.topic(1, &[]).await]).unwrap();
        let error = member.poll(Duration::from_secs(60)).await.unwrap_err();
        assert_eq!(error.code(), Some(ErrorCode::InvalidSessionTimeout));
    });
}
