//! Reading assigned partitions, without faults.

use std::time::Duration;

use klamm_client::{ErrorKind, Offset, OffsetSpec, Record, Timestamp, TopicPartition};

use super::venue::{MOMENT, Venue, numbers, read, write};

#[test]
fn seeks_go_to_an_offset_the_start_the_end_or_a_time() {
    let venue = Venue::new();
    venue.run(async {
        let (partition, producer) = (venue.filled(0).await, venue.producer(&[]));
        let start = venue.host.calendar_ms() - 60_000;
        for number in 0..10 {
            let (value, time) = (number.to_string(), Timestamp(start + number * 1000));
            producer.send(Record::new(&partition.topic).value(&value).timestamp(time)).await.unwrap();
        }
        producer.flush().await;
        let mut consumer = venue.consumer(&[("max.poll.records", "2")]);
        consumer.assign([partition.clone()]).unwrap();
        consumer.seek(&partition, Offset(3)).unwrap();
        assert_eq!(numbers(&read(&mut consumer, 1).await), [3, 4]);
        let time = |after| OffsetSpec::Time(Timestamp(start + after));
        for (spec, offset) in [(OffsetSpec::Latest, 10), (time(6500), 7), (time(50_000), 10), (OffsetSpec::Earliest, 0)]
        {
            consumer.seek_to(&partition, spec).unwrap();
            assert_eq!(consumer.position(&partition).await.unwrap().offset, Offset(offset), "{spec:?}");
        }
        assert_eq!(numbers(&read(&mut consumer, 1).await), [0, 1]);
    });
}

#[test]
fn auto_offset_reset_decides_where_no_offset_is_valid() {
    let venue = Venue::new();
    venue.run(async {
        let partition = venue.filled(3).await;
        let consumer = |policy| {
            let mut consumer = venue.consumer(&[("auto.offset.reset", policy)]);
            consumer.assign([partition.clone()]).unwrap();
            consumer
        };
        let mut latest = consumer("latest");
        assert_eq!(latest.position(&partition).await.unwrap().offset, Offset(3));
        write(&venue.producer(&[]), &partition, 3..4).await;
        assert_eq!(numbers(&read(&mut latest, 1).await), [3]);

        let mut earliest = consumer("earliest");
        earliest.seek(&partition, Offset(99)).unwrap();
        assert_eq!(numbers(&read(&mut earliest, 4).await), [0, 1, 2, 3]);

        let (mut none, long) = (consumer("none"), Duration::from_secs(60));
        assert!(matches!(none.poll(long).await.unwrap_err().kind(), ErrorKind::NoOffset { .. }));
        none.seek(&partition, Offset(99)).unwrap();
        let error = none.poll(long).await.unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::OffsetOutOfRange { position: Offset(99), .. }), "{error}");
    });
}

#[test]
fn a_paused_partition_waits_while_others_are_read() {
    let venue = Venue::new();
    venue.run(async {
        let (topic, producer) = (venue.topic(2, &[]).await, venue.producer(&[]));
        let [paused, other] = [0, 1].map(|index| TopicPartition::new(&*topic, index));
        let mut consumer = venue.consumer(&[("max.poll.records", "1")]);
        consumer.assign([paused.clone(), other.clone()]).unwrap();
        write(&producer, &paused, 0..3).await;
        assert_eq!(numbers(&read(&mut consumer, 1).await), [0]);
        consumer.pause(&paused).unwrap();
        write(&producer, &other, 10..12).await;
        assert_eq!(numbers(&read(&mut consumer, 2).await), [10, 11]);
        assert_eq!(consumer.poll(MOMENT).await.unwrap().records, []);
        consumer.resume(&paused).unwrap();
        assert_eq!(numbers(&read(&mut consumer, 2).await), [1, 2]);
    });
}

#[test]
fn tiny_fetches_and_abandoned_polls_lose_nothing() {
    let venue = Venue::new();
    venue.run(async {
        let (topic, producer) = (venue.topic(4, &[]).await, venue.producer(&[("batch.size", "150")]));
        let partitions = [0, 1, 2, 3].map(|index| TopicPartition::new(&*topic, index));
        for partition in &partitions {
            write(&producer, partition, 0..100).await;
        }
        let mut consumer = venue.consumer(&[("max.partition.fetch.bytes", "200"), ("fetch.max.bytes", "1")]);
        consumer.assign(partitions).unwrap();
        let mut records = Vec::new();
        while records.len() < 400 {
            let polled = venue.host.timeout(Duration::from_micros(200), consumer.poll(MOMENT)).await;
            records.extend(polled.into_iter().flat_map(Result::unwrap));
        }
        records.sort_by_key(|record| record.partition.index);
        assert_eq!(numbers(&records), Vec::from_iter(0..100).repeat(4));
    });
}

#[test]
fn a_consumer_outside_a_group_commits_and_resumes() {
    let venue = Venue::new();
    venue.run(async {
        let partition = venue.filled(5).await;
        let mut consumer = venue.member(&[("enable.auto.commit", "false")]);
        consumer.assign([partition.clone()]).unwrap();
        assert!(consumer.committed([partition.clone()]).await.unwrap().is_empty());
        let position = read(&mut consumer, 5).await[2].next_position().with_metadata("note");
        consumer.commit_positions([(partition.clone(), position.clone())]).await.unwrap();
        assert_eq!(consumer.committed([partition.clone()]).await.unwrap()[&partition], position);
        consumer.close().await.unwrap();

        let mut successor = venue.member(&[]);
        successor.assign([partition]).unwrap();
        assert_eq!(numbers(&read(&mut successor, 2).await), [3, 4]);
    });
}

#[test]
fn calls_that_make_no_sense_say_why() {
    let venue = Venue::new();
    venue.run(async {
        let partition = venue.filled(0).await;
        let (mut loner, mut member) = (venue.consumer(&[]), venue.member(&[]));
        let idle = loner.poll(MOMENT).await.map(drop);
        loner.assign([partition.clone()]).unwrap();
        member.subscribe([&*partition.topic]).unwrap();
        for (result, reason) in [
            (idle, "subscribe or assign"),
            (loner.subscribe(["t"]), "no group.id"),
            (loner.commit().await, "no group.id"),
            (loner.seek(&partition, Offset(-1)), "negative"),
            (loner.pause(&TopicPartition::new("other", 0)), "other-0 is not assigned"),
            (member.assign([partition.clone()]), "has subscribed"),
            (member.commit().await, "waiting for an assignment"),
            (member.subscribe_pattern("t.*"), "group.protocol=consumer"),
        ] {
            let error = result.unwrap_err().to_string();
            assert!(error.contains(reason), "{error}");
        }
    });
}
