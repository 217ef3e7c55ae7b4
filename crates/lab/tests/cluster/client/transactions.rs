//! Transactions, without faults. Each test runs under both versions of KIP-890, or under an outside cluster's.

use std::time::Duration;

use klamm_client::{Consumer, ErrorCode, ErrorKind, Offset, OffsetSpec, Producer, Record, TopicPartition};

use super::venue::{MOMENT, Venue, numbers, read, settle, write};

fn in_each_version(test: impl AsyncFn(&Venue)) {
    Venue::for_transactions().for_each(|venue| venue.run(test(&venue)));
}

impl Venue {
    async fn transactor(&self, settings: &[(&str, &str)]) -> Producer {
        let producer = self.producer(&[&[("transactional.id", self.name("id").as_str())], settings].concat());
        producer.init_transactions().await.unwrap();
        producer
    }

    fn reader(&self, partition: &TopicPartition, isolation: &str) -> Consumer {
        let mut consumer = self.consumer(&[("isolation.level", isolation)]);
        consumer.assign([partition.clone()]).unwrap();
        consumer
    }
}

async fn commit(producer: &Producer, partition: &TopicPartition, numbers: std::ops::Range<u32>) {
    producer.begin_transaction().unwrap();
    write(producer, partition, numbers).await;
    producer.commit_transaction().await.unwrap();
}

#[test]
fn read_committed_sees_what_was_committed_and_nothing_else() {
    in_each_version(async |venue| {
        let (topic, producer) = (venue.topic(2, &[]).await, venue.transactor(&[]).await);
        let partitions = [0, 1].map(|index| TopicPartition::new(&*topic, index));
        for (first, commits) in [(0, true), (2, false), (4, true)] {
            producer.begin_transaction().unwrap();
            for partition in &partitions {
                write(&producer, partition, first..first + 2).await;
            }
            let ended = if commits { producer.commit_transaction().await } else { producer.abort_transaction().await };
            ended.unwrap();
        }
        for partition in &partitions {
            assert_eq!(numbers(&read(&mut venue.reader(partition, "read_committed"), 4).await), [0, 1, 4, 5]);
            assert_eq!(numbers(&read(&mut venue.reader(partition, "read_uncommitted"), 6).await), [0, 1, 2, 3, 4, 5]);
        }
        let epoch = venue.admin().describe_transaction(&venue.name("id")).await.unwrap().producer_epoch.0;
        assert_eq!(epoch >= 3, venue.transaction_version == 2, "only version 2 takes an epoch for each: {epoch}");
    });
}

#[test]
fn an_open_transaction_is_described_and_holds_readers_back_until_its_producer_closes() {
    in_each_version(async |venue| {
        let (partition, admin, id) = (venue.filled(1).await, venue.admin(), venue.name("id"));
        let producer = venue.transactor(&[("transaction.timeout.ms", "50000")]).await;
        producer.begin_transaction().unwrap();
        write(&producer, &partition, 1..2).await;
        write(&venue.producer(&[]), &partition, 2..3).await;
        let described = admin.describe_transaction(&id).await.unwrap();
        assert_eq!((&*described.state, described.timeout), ("Ongoing", Duration::from_secs(50)));
        assert_eq!(described.partitions, std::slice::from_ref(&partition));
        let listed = admin.list_transactions().await.unwrap().into_iter().find(|listed| listed.id == id).unwrap();
        assert_eq!((&*listed.state, listed.producer_id), ("Ongoing", described.producer_id));
        let error = admin.describe_transaction(&venue.name("absent")).await.unwrap_err();
        assert_eq!(error.code(), Some(ErrorCode::TransactionalIdNotFound));

        let mut reader = venue.reader(&partition, "read_committed");
        assert_eq!(numbers(&read(&mut reader, 1).await), [0]);
        let ends = reader.list_offsets([partition.clone()], OffsetSpec::Latest).await.unwrap();
        assert_eq!(ends[&partition].offset, Offset(1));
        producer.close().await;
        assert_eq!(producer.begin_transaction().unwrap_err().kind(), &ErrorKind::Closed);
        assert_eq!(numbers(&read(&mut reader, 1).await), [2]);
    });
}

#[test]
fn a_successor_aborts_what_was_open_and_its_predecessor_is_fenced() {
    in_each_version(async |venue| {
        let (partition, zombie) = (venue.filled(0).await, venue.transactor(&[]).await);
        zombie.begin_transaction().unwrap();
        write(&zombie, &partition, 0..1).await;
        let successor = venue.transactor(&[]).await;
        commit(&successor, &partition, 1..2).await;
        zombie.send(Record::new(&partition.topic).value("2")).await.unwrap();
        assert_eq!(zombie.commit_transaction().await.unwrap_err().kind(), &ErrorKind::MustAbort);
        let error = zombie.abort_transaction().await.unwrap_err();
        assert_eq!((error.kind(), error.code()), (&ErrorKind::Fenced, Some(ErrorCode::ProducerFenced)));
        assert_eq!(zombie.begin_transaction().unwrap_err().kind(), &ErrorKind::Fenced);
        commit(&successor, &partition, 3..4).await;
        assert_eq!(numbers(&read(&mut venue.reader(&partition, "read_committed"), 2).await), [1, 3]);
    });
}

#[test]
fn offsets_count_only_when_their_transaction_commits() {
    in_each_version(async |venue| {
        let (partition, producer) = (venue.filled(4).await, venue.transactor(&[]).await);
        for protocol in ["classic", "consumer"] {
            let group = venue.name(protocol);
            let mut member =
                venue.consumer(&[("group.id", &group), ("group.protocol", protocol), ("enable.auto.commit", "false")]);
            member.subscribe([&*partition.topic]).unwrap();
            for commits in [false, true] {
                assert_eq!(numbers(&read(&mut member, 4).await), [0, 1, 2, 3]);
                producer.begin_transaction().unwrap();
                producer.send_offsets(member.positions(), &member.group_metadata().unwrap()).await.unwrap();
                let asked = venue.host.timeout(MOMENT * 5, member.committed([partition.clone()])).await;
                assert!(asked.is_err(), "offsets that a transaction may replace are waited for");
                let ended =
                    if commits { producer.commit_transaction().await } else { producer.abort_transaction().await };
                ended.unwrap();
                member.seek_to_committed().unwrap();
                assert_eq!(member.position(&partition).await.unwrap().offset, Offset(if commits { 4 } else { 0 }));
            }
        }
    });
}

#[test]
fn offsets_from_an_earlier_generation_rule_the_commit_out() {
    in_each_version(async |venue| {
        let (partition, producer) = (venue.filled(0).await, venue.transactor(&[]).await);
        let [mut one, mut two] = [(); 2].map(|()| venue.member(&[("enable.auto.commit", "false")]));
        one.subscribe([&*partition.topic]).unwrap();
        settle(&mut [&mut one], &[1]).await;
        let outdated = one.group_metadata().unwrap();
        one.close().await.unwrap();
        two.subscribe([&*partition.topic]).unwrap();
        settle(&mut [&mut two], &[1]).await;
        producer.begin_transaction().unwrap();
        let error = producer.send_offsets([(partition.clone(), Offset(9))], &outdated).await.unwrap_err();
        assert_eq!((error.kind(), error.code()), (&ErrorKind::MustAbort, Some(ErrorCode::UnknownMemberId)));
        assert_eq!(producer.commit_transaction().await, Err(error));
        producer.abort_transaction().await.unwrap();
        assert_eq!(two.committed([partition]).await.unwrap(), [].into());
    });
}

#[test]
fn a_refused_record_rules_the_commit_out_and_the_next_transaction_goes_through() {
    in_each_version(async |venue| {
        let partition = TopicPartition::new(&*venue.topic(1, &[("max.message.bytes", "500")]).await, 0);
        let producer = venue.transactor(&[("linger.ms", "1000")]).await;
        producer.begin_transaction().unwrap();
        producer.send(Record::new(&partition.topic).value("999")).await.unwrap();
        producer.send(Record::new(&partition.topic).value(&"x".repeat(1000))).await.unwrap();
        let error = producer.commit_transaction().await.unwrap_err();
        assert_eq!((error.kind(), error.code()), (&ErrorKind::MustAbort, Some(ErrorCode::MessageTooLarge)));
        producer.abort_transaction().await.unwrap();
        // These are too large together, and are split.
        commit(&producer, &partition, 0..100).await;
        assert_eq!(numbers(&read(&mut venue.reader(&partition, "read_committed"), 100).await), Vec::from_iter(0..100));
    });
}

#[test]
fn a_transaction_that_takes_too_long_is_aborted_by_its_coordinator() {
    in_each_version(async |venue| {
        let (partition, admin) = (venue.filled(0).await, venue.admin());
        let producer = venue.transactor(&[("transaction.timeout.ms", "3000")]).await;
        producer.begin_transaction().unwrap();
        write(&producer, &partition, 0..1).await;
        while admin.describe_transaction(&venue.name("id")).await.unwrap().state != "CompleteAbort" {
            venue.host.sleep(MOMENT * 5).await;
        }
        let error = producer.commit_transaction().await.unwrap_err();
        let producer = if venue.transaction_version == 2 {
            assert_eq!(error.kind(), &ErrorKind::MustAbort, "{error}");
            producer.abort_transaction().await.unwrap();
            producer
        } else {
            assert_eq!(error.kind(), &ErrorKind::Fenced, "{error}");
            venue.transactor(&[]).await
        };
        commit(&producer, &partition, 1..2).await;
        assert_eq!(numbers(&read(&mut venue.reader(&partition, "read_committed"), 1).await), [1]);
    });
}

#[test]
fn calls_out_of_turn_are_refused_and_change_nothing() {
    let venue = Venue::new();
    venue.run(async {
        let (partition, id) = (venue.filled(0).await, venue.name("id"));
        let producer = venue.producer(&[("transactional.id", &id)]);
        let mut errors = vec![venue.producer(&[]).init_transactions().await.err(), producer.begin_transaction().err()];
        producer.init_transactions().await.unwrap();
        errors.push(producer.send(Record::new(&partition.topic)).await.err());
        errors.extend([producer.commit_transaction().await.err(), producer.abort_transaction().await.err()]);
        producer.begin_transaction().unwrap();
        errors.extend([producer.begin_transaction().err(), producer.init_transactions().await.err()]);
        for error in errors {
            assert_eq!(error.unwrap().kind(), &ErrorKind::InvalidUse);
        }
        producer.commit_transaction().await.unwrap();

        let greedy = venue.producer(&[("transactional.id", &id), ("transaction.timeout.ms", "2000000000")]);
        let error = greedy.init_transactions().await.unwrap_err();
        assert_eq!((error.kind(), error.code()), (&ErrorKind::Fatal, Some(ErrorCode::InvalidTransactionTimeout)));
        commit(&producer, &partition, 0..1).await;
    });
}
