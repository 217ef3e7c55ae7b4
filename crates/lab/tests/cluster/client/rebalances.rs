//! Rebalances that move only what has to move: cooperative ones in classic groups, and those of consumer groups.

use std::time::Duration;

use klamm_client::{Consumer, ErrorCode, ErrorKind, NewTopic, Offset, Rebalance, TopicPartition};

use super::venue::{MOMENT, Venue, numbers, read, rebalance, settle, write};

pub const EAGER: (&str, &str) = ("partition.assignment.strategy", "range");
pub const COOPERATIVE: (&str, &str) = ("partition.assignment.strategy", "cooperative-sticky");
pub const CONSUMER: (&str, &str) = ("group.protocol", "consumer");

#[test]
fn a_newcomer_takes_only_its_part_and_reads_on_where_the_owner_stopped() {
    for protocol in [COOPERATIVE, CONSUMER] {
        let venue = Venue::new();
        venue.run(async {
            let (topic, producer) = (venue.topic(4, &[]).await, venue.producer(&[]));
            let fill = async |first: u32| {
                for (index, number) in (0..4).zip(first..) {
                    write(&producer, &TopicPartition::new(&*topic, index), number..number + 1).await;
                }
            };
            let [mut one, mut two] = [(); 2].map(|()| venue.member(&[protocol]));
            one.subscribe([&topic]).unwrap();
            two.subscribe([&topic]).unwrap();
            fill(0).await;
            read(&mut one, 4).await;
            let mut revoked = Vec::new();
            while two.assignment().len() < 2 {
                match one.poll(MOMENT).await.unwrap().rebalance {
                    Some(Rebalance::Revoking(partitions)) => revoked.extend(partitions),
                    other => assert!(!matches!(other, Some(Rebalance::Lost(_))), "{protocol:?}"),
                }
                one.commit().await.unwrap();
                assert_eq!(two.poll(MOMENT).await.unwrap().records, []);
                assert!(one.assignment().iter().all(|partition| !two.assignment().contains(partition)));
            }
            assert_eq!((revoked, one.assignment().len()), (two.assignment(), 2), "{protocol:?}");
            fill(4).await;
            let mut records = read(&mut one, 2).await;
            records.extend(read(&mut two, 2).await);
            two.close().await.unwrap();
            records.extend(settle(&mut [&mut one], &[4]).await);
            fill(8).await;
            records.extend(read(&mut one, 4).await);
            let mut read = numbers(&records);
            read.sort();
            assert_eq!(read, Vec::from_iter(4..12), "{protocol:?}");
        });
    }
}

#[test]
fn a_member_changes_its_subscription_and_then_gives_it_up() {
    for protocol in [EAGER, COOPERATIVE, CONSUMER] {
        let venue = Venue::new();
        venue.run(async {
            let (first, admin, group) = (venue.filled(2).await, venue.admin(), venue.name("group"));
            let second = TopicPartition::new(&*venue.name("second"), 0);
            admin.create_topic(NewTopic::new(&second.topic).partitions(1)).await.unwrap();
            write(&venue.producer(&[]), &second, 2..5).await;
            let mut member = venue.member(&[protocol]);
            member.subscribe([&*first.topic]).unwrap();
            read(&mut member, 2).await;
            member.subscribe([&*second.topic]).unwrap();
            assert_eq!(rebalance(&mut member).await, Rebalance::Revoking(vec![first.clone()]));
            assert_eq!(numbers(&read(&mut member, 3).await), [2, 3, 4]);

            member.unsubscribe().await.unwrap();
            assert_eq!(member.poll(MOMENT).await.unwrap_err().kind(), &ErrorKind::InvalidUse);
            assert_eq!(admin.describe_group(&group).await.unwrap().members, [], "{protocol:?}");
            let offsets = admin.group_offsets(&group).await.unwrap();
            assert_eq!([offsets[&first].offset, offsets[&second].offset], [Offset(2), Offset(3)], "{protocol:?}");
            member.assign([first.clone()]).unwrap();
            member.unsubscribe().await.unwrap();
            member.subscribe([&*first.topic]).unwrap();
            settle(&mut [&mut member], &[1]).await;
        });
    }
}

#[test]
fn a_pattern_finds_the_topics_that_match_it_whole() {
    let venue = Venue::new();
    venue.run(async {
        let (admin, stem) = (venue.admin(), venue.name("pattern"));
        let create = async |suffix: &str| {
            admin.create_topic(NewTopic::new(&format!("{stem}.{suffix}")).partitions(1)).await.unwrap();
            TopicPartition::new(&*format!("{stem}.{suffix}"), 0)
        };
        let (early, _other) = (create("1").await, create("1x").await);
        let mut member = venue.member(&[CONSUMER]);
        member.subscribe_pattern(&format!(r"{stem}\.\d")).unwrap();
        settle(&mut [&mut member], &[1]).await;
        let late = create("2").await;
        write(&venue.producer(&[]), &late, 0..3).await;
        assert_eq!(numbers(&read(&mut member, 3).await), [0, 1, 2]);
        assert_eq!(member.assignment(), [early, late]);

        assert_eq!(venue.member(&[]).subscribe_pattern("a.*").unwrap_err().kind(), &ErrorKind::InvalidUse);
    });
}

#[test]
fn what_a_consumer_group_refuses_fails_the_poll() {
    let venue = Venue::new();
    venue.run(async {
        let topic = venue.topic(1, &[]).await;
        let failure = async |member: &mut Consumer| member.poll(Duration::from_secs(60)).await.unwrap_err().code();
        let mut member = venue.member(&[CONSUMER]);
        member.subscribe_pattern("(").unwrap();
        assert_eq!(failure(&mut member).await, Some(ErrorCode::InvalidRegularExpression));
        let mut member = venue.member(&[CONSUMER, ("group.remote.assignor", "absent")]);
        member.subscribe([&topic]).unwrap();
        assert_eq!(failure(&mut member).await, Some(ErrorCode::UnsupportedAssignor));

        let [mut old, mut new] = [(); 2].map(|()| venue.member(&[CONSUMER, ("group.instance.id", "a")]));
        old.subscribe([&topic]).unwrap();
        new.subscribe([&topic]).unwrap();
        settle(&mut [&mut old], &[1]).await;
        assert_eq!(failure(&mut new).await, Some(ErrorCode::UnreleasedInstanceId));
        old.close().await.unwrap();
        settle(&mut [&mut new], &[1]).await;
    });
}

#[test]
fn a_consumer_group_is_described_and_drops_a_member_that_stops_polling() {
    let venue = Venue::new();
    venue.run(async {
        let (admin, group, partition) = (venue.admin(), venue.name("group"), venue.filled(2).await);
        let mut member =
            venue.member(&[CONSUMER, ("group.remote.assignor", "range"), ("max.poll.interval.ms", "5000")]);
        member.subscribe([&*partition.topic]).unwrap();
        read(&mut member, 2).await;
        let described = admin.describe_group(&group).await.unwrap();
        assert_eq!([&described.kind, &described.state, &described.assignor], ["consumer", "Stable", "range"]);
        assert_eq!(described.members[0].partitions, std::slice::from_ref(&partition));
        assert!(admin.list_groups().await.unwrap().iter().any(|it| it.id == group && it.kind == "consumer"));
        while admin.describe_group(&group).await.unwrap().state != "Empty" {
            venue.host.sleep(MOMENT).await;
        }
        assert_eq!(member.commit().await.unwrap_err().kind(), &ErrorKind::NotAMember);
        assert_eq!(rebalance(&mut member).await, Rebalance::Lost(vec![partition]));
        settle(&mut [&mut member], &[1]).await;
    });
}
