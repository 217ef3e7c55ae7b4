//! Transactions while replies are lost and brokers die.

use std::cell::Cell;
use std::time::Duration;

use klamm_client::{Consumer, Error, ErrorKind, Host, Offset, Outcome, Producer, Record, TopicPartition};
use klamm_events::{TransactorPhase, View};

use crate::client::rebalances::{CONSUMER, COOPERATIVE, EAGER};
use crate::client::venue::{MOMENT, numbers, read, write};
use crate::harness::{Lab, Topology};

const READ_COMMITTED: [(&str, &str); 2] = [("isolation.level", "read_committed"), ("auto.offset.reset", "earliest")];

/// With one partition in each internal topic, so that a coordinator can be named as its leader.
fn lab(seed: u64, partitions: i32) -> Lab {
    let topology = Topology { controllers: 1, fast_failover: true, ..Topology::default() };
    let topology = topology.set("transaction.state.log.num.partitions", 1).set("offsets.topic.num.partitions", 1);
    let mut lab = Lab::seeded(topology, seed);
    lab.play(&format!("create topic in partitions={partitions} \n create topic out partitions={partitions}"));
    lab
}

fn transactor(lab: &Lab, name: &str, version: u8, settings: &[(&str, &str)]) -> Producer {
    let producer = lab.producer(name, &[&[("transactional.id", name)], settings].concat());
    if version == 1 {
        producer.keep_to_transaction_version_1();
    }
    producer
}

/// Everything that can be read, once the cluster is whole again.
fn committed(lab: &mut Lab, partition: &TopicPartition) -> Vec<u32> {
    lab.play("reset \n wait until settled");
    let mut reader = lab.consumer("reader", &READ_COMMITTED);
    reader.assign([partition.clone()]).unwrap();
    let mut records = Vec::new();
    loop {
        match lab.run(reader.poll(Duration::from_secs(5))).unwrap().records {
            polled if polled.is_empty() => return numbers(&records),
            polled => records.extend(polled),
        }
    }
}

/// An abort between two commits, each with an offset. `before_step` is called with the number of each step.
fn three_transactions(lab: &mut Lab, version: u8, case: &str, mut before_step: impl FnMut(&mut Lab, u32)) {
    let case = format!("{case} in version {version}");
    let (input, output) = (TopicPartition::new("in", 0), TopicPartition::new("out", 0));
    let (producer, consumer) = (transactor(lab, "app", version, &[]), lab.consumer("app", &[("group.id", "g")]));
    let group = consumer.group_metadata().unwrap();
    let check = |result: Result<(), Error>| result.unwrap_or_else(|error| panic!("{case}: {error}"));
    before_step(lab, 0);
    check(lab.run(producer.init_transactions()));
    for (number, commits) in [(0, true), (1, false), (2, true)] {
        check(producer.begin_transaction());
        before_step(lab, 1 + number * 3);
        lab.run(write(&producer, &output, number..number + 1));
        before_step(lab, 2 + number * 3);
        check(lab.run(producer.send_offsets([(input.clone(), Offset(number.into()))], &group)));
        before_step(lab, 3 + number * 3);
        check(if commits { lab.run(producer.commit_transaction()) } else { lab.run(producer.abort_transaction()) });
        let offsets = lab.run(consumer.committed([input.clone()])).unwrap();
        assert_eq!(offsets[&input].offset, Offset(if number == 2 { 2 } else { 0 }), "{case}");
    }
    assert_eq!(committed(lab, &output), [0, 2], "{case}");
}

#[test]
fn a_lost_reply_at_any_step_only_delays_a_transaction() {
    let both = [("find-coordinator", 0), ("init-producer-id", 0), ("produce", 4), ("txn-offset-commit", 2)];
    let endings = [("end-txn", 3), ("end-txn", 6)];
    let first_only = [("add-partitions-to-txn", 4), ("add-offsets-to-txn", 2)];
    for (version, cases) in [(1, [&both[..], &endings, &first_only].concat()), (2, [&both[..], &endings].concat())] {
        for (api, at) in cases {
            three_transactions(&mut lab(1, 1), version, api, |lab, step| {
                if step == at {
                    lab.act(&format!("drop next {api} reply"));
                }
            });
        }
    }
}

#[test]
fn a_coordinator_may_die_before_any_step() {
    for version in [1, 2] {
        for (seed, at) in (1..).zip(1..=7) {
            three_transactions(&mut lab(seed, 1), version, &format!("step {at}"), |lab, step| {
                if step == at {
                    lab.act("kill leader __transaction_state-0");
                }
            });
        }
    }
}

#[test]
fn a_commit_that_times_out_goes_on_and_can_only_be_asked_for_again() {
    for version in [1, 2] {
        let (mut lab, output) = (lab(1, 1), TopicPartition::new("out", 0));
        let producer = transactor(&lab, "app", version, &[("max.block.ms", "5000")]);
        lab.run(producer.init_transactions()).unwrap();
        producer.begin_transaction().unwrap();
        lab.run(write(&producer, &output, 0..3));
        lab.act("cut client app leader __transaction_state-0");
        let error = lab.run(producer.commit_transaction()).unwrap_err();
        assert_eq!((error.kind(), error.outcome()), (&ErrorKind::TimedOut, Outcome::Unknown));
        assert_eq!(lab.run(producer.abort_transaction()).unwrap_err().kind(), &ErrorKind::InvalidUse);
        let shown = lab.views().into_iter().find_map(|(_, view)| match view {
            View::Producer(producer) => producer.transactions,
            _ => None,
        });
        let shown = shown.map(|it| (it.phase, it.version, it.partitions));
        assert_eq!(shown, Some((TransactorPhase::Committing, Some(version), vec![output.clone()])));
        assert_eq!(committed(&mut lab, &output), [0, 1, 2]);
        lab.run(producer.commit_transaction()).unwrap();
        producer.begin_transaction().unwrap();
    }
}

/// Copies `in` to `out` for ever, and aborts one transaction in four.
async fn copy(host: &Host, mut consumer: Consumer, producer: Producer, aborts: &Cell<u32>) -> Result<(), Error> {
    patiently(|| producer.init_transactions()).await?;
    consumer.subscribe(["in"])?;
    loop {
        let records = consumer.poll(MOMENT).await?.records;
        if records.is_empty() {
            continue;
        }
        producer.begin_transaction()?;
        let attempt = async {
            for record in &records {
                let value = record.value.as_deref().unwrap();
                producer.send(Record::new("out").partition(record.partition.index).value(value)).await?;
            }
            host.sleep(MOMENT).await;
            producer.send_offsets(consumer.positions(), &consumer.group_metadata()?).await?;
            if host.random_below(4) == 0 {
                producer.flush().await;
                return Ok(false);
            }
            patiently(|| producer.commit_transaction()).await.map(|()| true)
        };
        match attempt.await {
            Ok(true) => continue,
            Ok(false) => aborts.set(aborts.get() + 1),
            Err(error) if matches!(error.kind(), ErrorKind::MustAbort | ErrorKind::NotAMember) => {}
            Err(error) => return Err(error),
        }
        patiently(|| producer.abort_transaction()).await?;
        consumer.seek_to_committed()?;
    }
}

async fn patiently<Call: Future<Output = Result<(), Error>>>(call: impl Fn() -> Call) -> Result<(), Error> {
    loop {
        match call().await {
            Err(error) if *error.kind() == ErrorKind::TimedOut => {}
            result => return result,
        }
    }
}

#[test]
fn copiers_that_abort_and_crash_while_brokers_are_killed_write_each_record_once() {
    const EACH: u32 = 150;
    let cases = [(1, EAGER), (2, EAGER), (1, COOPERATIVE), (2, COOPERATIVE), (1, CONSUMER), (2, CONSUMER)];
    for (seed, (version, protocol)) in (1..).zip(cases) {
        let (mut lab, aborts) = (lab(seed, 3), Cell::new(0));
        let range = |index: i32| index as u32 * EACH..(index as u32 + 1) * EACH;
        for index in 0..3 {
            lab.run(write(&lab.producer("source", &[]), &TopicPartition::new("in", index), range(index)));
        }
        let start = |lab: &Lab, name: &'static str| {
            let member = [("group.id", "g"), ("enable.auto.commit", "false"), ("max.poll.records", "2"), protocol];
            let session =
                (protocol != CONSUMER).then_some([("session.timeout.ms", "4000"), ("heartbeat.interval.ms", "300")]);
            let consumer =
                lab.consumer(name, &[&READ_COMMITTED[..], &member, session.as_slice().as_flattened()].concat());
            let (host, producer, aborts) = (lab.host(name), transactor(lab, name, version, &[]), &aborts);
            Box::pin(async move { copy(&host, consumer, producer, aborts).await })
        };
        let mut copiers = [start(&lab, "one"), start(&lab, "two")];
        let work = |lab: &Lab, [one, two]: &mut [_; 2], until: &mut (dyn Future<Output = ()> + Unpin)| {
            lab.run(async {
                tokio::select! {
                    biased;
                    ended = one => panic!("seed {seed}: {ended:?}"),
                    ended = two => panic!("seed {seed}: {ended:?}"),
                    () = until => {}
                }
            });
        };
        let clock = lab.host("clock");
        for round in 0..6 {
            let broker = 1 + (seed + round) % 3;
            work(&lab, &mut copiers, &mut clock.sleep(Duration::from_millis(2500 + clock.random_below(1000))));
            lab.act(&format!("kill broker {broker}"));
            if round == 2 {
                copiers[0] = start(&lab, "one");
            }
            work(&lab, &mut copiers, &mut clock.sleep(Duration::from_secs(3)));
            lab.act(&format!("start broker {broker}"));
        }
        let mut reader = lab.consumer("watcher", &READ_COMMITTED);
        reader.assign((0..3).map(|index| TopicPartition::new("out", index))).unwrap();
        let all_copied = async {
            read(&mut reader, 3 * EACH as usize).await;
            clock.sleep(Duration::from_secs(10)).await;
        };
        work(&lab, &mut copiers, &mut Box::pin(all_copied));
        for index in 0..3 {
            assert_eq!(committed(&mut lab, &TopicPartition::new("out", index)), Vec::from_iter(range(index)));
        }
        assert!(aborts.get() > 10);
    }
}
