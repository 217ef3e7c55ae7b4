//! Writing, without faults.

use futures_util::FutureExt;
use futures_util::future::try_join_all;
use klamm_client::{ErrorCode, ErrorKind, Offset, Outcome, Producer, Record, Timestamp, TopicPartition};

use super::venue::{Venue, numbers, read, write};

#[test]
fn every_codec_and_every_acks_reads_back_in_order() {
    let venue = Venue::new();
    venue.run(async {
        let partition = venue.filled(0).await;
        let mut consumer = venue.consumer(&[]);
        consumer.assign([partition.clone()]).unwrap();
        let ways = [("none", "all"), ("gzip", "1"), ("snappy", "all"), ("lz4", "0"), ("zstd", "all")];
        for (first, (codec, acks)) in (0..).step_by(2000).zip(ways) {
            let producer = venue.producer(&[("compression.type", codec), ("acks", acks), ("batch.size", "1024")]);
            let sent = first..first + 2000;
            let receipts = write(&producer, &partition, sent.clone()).await;
            let expected = sent.clone().map(|number| (acks != "0").then_some(Offset(number.into())));
            assert!(receipts.iter().map(|receipt| receipt.offset).eq(expected), "{codec}");
            assert_eq!(numbers(&read(&mut consumer, 2000).await), Vec::from_iter(sent), "{codec}");
        }
    });
}

#[test]
fn keys_headers_times_and_nulls_survive() {
    let venue = Venue::new();
    venue.run(async {
        let (partition, producer) = (venue.filled(0).await, venue.producer(&[]));
        let time = Timestamp(venue.host.calendar_ms() - 5000);
        let full = Record::new(&partition.topic).key("k").value("").header("h", "1").null_header("n").header("h", "2");
        producer.send(full.timestamp(time)).await.unwrap();
        producer.send(Record::new(&partition.topic)).await.unwrap();
        producer.close().await;
        assert_eq!(producer.send(Record::new(&partition.topic)).await.unwrap_err().kind(), &ErrorKind::Closed);

        let mut consumer = venue.consumer(&[]);
        consumer.assign([partition]).unwrap();
        let [full, bare] = &read(&mut consumer, 2).await[..] else { panic!("there are more than two records") };
        assert_eq!((&full.key, &full.value, full.timestamp), (&Some("k".into()), &Some("".into()), time));
        let headers: Vec<_> = full.headers.iter().map(|header| (&*header.name, header.value.clone())).collect();
        assert_eq!(headers, [("h", Some("1".into())), ("n", None), ("h", Some("2".into()))]);
        assert_eq!(full.header("h"), Some(&b"2"[..]));
        assert_eq!((&bare.key, &bare.value, bare.headers.len()), (&None, &None, 0));
    });
}

#[test]
fn keys_go_where_java_and_librdkafka_put_them_and_records_without_keys_spread() {
    let venue = Venue::new();
    venue.run(async {
        let topic = venue.topic(7, &[]).await;
        // The hashes of "foobar": murmur2 without its sign bit, and CRC-32.
        for (partitioner, hash) in [("murmur2", 1_357_151_166u32), ("consistent", 0x9ef6_1f95)] {
            let producer = venue.producer(&[("partitioner", partitioner)]);
            let receipt = producer.send(Record::new(&topic).key("foobar")).await.unwrap().await.unwrap();
            assert_eq!(receipt.partition.index.cast_unsigned(), hash % 7, "{partitioner}");
        }
        let (producer, mut deliveries) = (venue.producer(&[("batch.size", "200")]), Vec::new());
        for _ in 0..2000 {
            deliveries.push(producer.send(Record::new(&topic).value(&[0; 50])).await.unwrap());
        }
        let receipts = try_join_all(deliveries).await.unwrap();
        assert!((0..7).all(|index| receipts.iter().any(|receipt| receipt.partition.index == index)));
    });
}

#[test]
fn a_small_buffer_slows_sends_down_and_loses_none() {
    let venue = Venue::new();
    venue.run(async {
        let partition = venue.filled(0).await;
        let producer = venue.producer(&[("buffer.memory", "1000"), ("batch.size", "300"), ("linger.ms", "10000")]);
        let mut deliveries = Vec::new();
        for _ in 0..500 {
            deliveries.push(producer.send(Record::new(&partition.topic).value(&[0; 40])).await.unwrap());
        }
        producer.flush().await;
        let receipts = tokio::task::unconstrained(try_join_all(deliveries)).now_or_never();
        assert!(receipts.unwrap().unwrap().iter().map(|receipt| receipt.offset.unwrap().0).eq(0..500));
    });
}

#[test]
fn only_the_record_that_is_too_large_for_its_topic_fails() {
    let venue = Venue::new();
    venue.run(async {
        let topic = venue.topic(1, &[("max.message.bytes", "500")]).await;
        let (producer, mut deliveries) = (venue.producer(&[("linger.ms", "200")]), Vec::new());
        for size in [200, 200, 200, 1000, 200, 200] {
            deliveries.push(producer.send(Record::new(&topic).value(&vec![0; size])).await.unwrap());
        }
        let fates = futures_util::future::join_all(deliveries).await.into_iter();
        let fates =
            fates.map(|fate| fate.map(|it| it.offset.unwrap().0).map_err(|error| (error.code(), error.outcome())));
        let refused = Err((Some(ErrorCode::MessageTooLarge), Outcome::Refused));
        assert_eq!(Vec::from_iter(fates), [Ok(0), Ok(1), Ok(2), refused, Ok(3), Ok(4)]);
    });
}

#[test]
fn a_topic_is_created_by_its_first_record() {
    let venue = Venue::new();
    let partition = TopicPartition::new(&*venue.name("new"), 0);
    assert_eq!(venue.run(write(&venue.producer(&[]), &partition, 0..1))[0].offset, Some(Offset(0)));
}

#[test]
fn bad_settings_and_bad_records_are_named() {
    let venue = Venue::new();
    let builder = || Producer::builder(&venue.host).set("bootstrap.servers", "broker.invalid:9092");
    for (builder, blamed) in [
        (Producer::builder(&venue.host), "bootstrap.servers"),
        (builder().set("linger.ms", "soon"), "linger.ms"),
        (builder().set("security.protocol", "SSL"), "security.protocol"),
        (builder().properties("app.properties", b"enable.idempotence=true\nacks=1").unwrap(), "app.properties:2"),
    ] {
        let error = builder.build().unwrap_err();
        assert!(*error.kind() == ErrorKind::InvalidSettings && error.to_string().contains(blamed), "{error}");
    }
    venue.run(async {
        let (topic, producer) = (venue.topic(1, &[]).await, venue.producer(&[("max.block.ms", "3000")]));
        let huge = vec![0; 2 << 20];
        for (record, kind, blamed) in [
            (Record::new("no spaces"), ErrorKind::InvalidUse, "no spaces"),
            (Record::new(&topic).partition(-1), ErrorKind::InvalidUse, "negative"),
            (Record::new(&topic).partition(1), ErrorKind::TimedOut, "partition 1"),
            (Record::new(&topic).value(&huge), ErrorKind::RecordTooLarge, "max.request.size"),
        ] {
            let error = producer.send(record).await.unwrap_err();
            assert!(*error.kind() == kind && error.to_string().contains(blamed), "{error}");
        }
    });
}
