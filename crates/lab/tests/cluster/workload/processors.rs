use std::collections::BTreeSet;
use std::time::Duration;

use crate::harness::*;

/// How many outputs a reader of committed records finds, and of how many inputs.
fn outputs(lab: &Lab) -> (usize, usize) {
    let mut consumer =
        lab.consumer("judge", &[("isolation.level", "read_committed"), ("auto.offset.reset", "earliest")]);
    let partitions = lab.partitions().into_iter().map(|state| state.partition);
    consumer.assign(partitions.filter(|partition| partition.topic.as_str() == "out")).unwrap();
    let mut sources = Vec::new();
    loop {
        let records = lab.run(consumer.poll(Duration::from_secs(5))).unwrap().records;
        if records.is_empty() {
            return (sources.len(), sources.iter().collect::<BTreeSet<_>>().len());
        }
        let values = records.into_iter().map(|record| String::from_utf8(record.value.unwrap().to_vec()).unwrap());
        sources.extend(values.map(|value| value.split_once(" from ").unwrap().1.to_owned()));
    }
}

#[test]
fn only_offsets_inside_the_transaction_survive_a_lost_commit_without_repeats() {
    let cases = [
        ("transactional.id=x", "txn-offset-commit", 10),
        ("transactional.id=x offsets=outside", "offset-commit", 20),
        ("", "offset-commit", 20),
    ];
    for (keys, api, expected) in cases {
        let mut lab = Lab::new();
        lab.play(&format!(
            "create topic in
             create topic out
             send 10 records to in
             hold next {api} request
             add processor x from=in to=out auto.offset.reset=earliest session.timeout.ms=6000 {keys}
             wait until processor x acknowledged 10
             wait 1s
             kill processor x
             start processor x
             wait until processor x caught-up"
        ));
        assert_eq!(lab.values("out-0")[0], "x 0 from in-0@0");
        assert_eq!(outputs(&lab), (expected, 10), "{keys}");
    }
}

#[test]
fn an_aborted_batch_is_read_again_even_without_a_committed_offset() {
    let mut lab = Lab::new();
    lab.play(
        "create topic in
         create topic out
         add processor x from=in to=out transactional.id=x abort-every=1
         wait until processor x caught-up
         send 5 records to in
         wait until processor x aborted at least 2
         set processor x abort-every=
         wait until processor x caught-up
         expect processor x processed 5",
    );
    assert_eq!(outputs(&lab), (5, 5));
    lab.assert_promises_kept();
}

#[test]
fn processors_that_share_a_group_come_through_a_storm_with_each_output_once() {
    let faults = [
        "kill broker 1",
        "pause processor a",
        "kill all brokers",
        "isolate broker 2",
        "kill processor b",
        "drop next end-txn reply",
        "pause producer p",
        "pause all brokers",
        "cut client a broker 3",
    ];
    for seed in 0..4 {
        let few = ["offsets.topic.num.partitions", "transaction.state.log.num.partitions"];
        let settings = few.map(|key| (key.to_owned(), "3".to_owned())).to_vec();
        let mut lab = Lab::seeded(Topology { fast_failover: true, settings, ..Topology::default() }, seed);
        let protocol = if seed % 2 == 0 { "classic" } else { "consumer" };
        let brief = format!(
            "transaction-version={} transaction.timeout.ms=5000 max.block.ms=4000 request.timeout.ms=2000 delivery.timeout.ms=4000",
            seed / 2 + 1
        );
        let keys = format!(
            "from=in to=out group.id=g group.protocol={protocol} isolation.level=read_committed auto.offset.reset=earliest work=20ms {brief}"
        );
        lab.play(&format!(
            "create topic in partitions=2
             create topic out partitions=2
             add producer p topic=in rate=5 transactional.id=p transaction-size=4 abort-every=5 {brief}
             add processor a transactional.id=a {keys}
             add processor b transactional.id=b abort-every=4 {keys}
             wait 10s"
        ));
        for fault in faults.iter().cycle().skip(seed as usize).take(faults.len()) {
            lab.play(&format!("{fault}\nwait {}ms\nreset\nwait 3100ms", 8_000 + 3_333 * seed));
        }
        lab.play("wait until settled\nwait 10s");
        let before = lab.producer_report("p").unwrap().acknowledged;
        lab.play(&format!(
            "wait until producer p acknowledged at least {}
             stop producer p
             add consumer c topic=in isolation.level=read_committed auto.offset.reset=earliest
             wait until consumer c caught-up
             wait until processor a caught-up
             expect processor a is running
             expect processor b is running",
            before + 20
        ));
        let (all, distinct) = outputs(&lab);
        assert!(all == distinct && all > 100, "{all} outputs of {distinct} inputs");
        lab.expect(&format!("consumer c received {all}"));
        lab.assert_promises_kept();
    }
}

#[test]
fn a_processor_that_feeds_itself_stops_at_the_limit() {
    let mut lab = Lab::new();
    lab.limit_workload(50, u64::MAX);
    lab.play("create topic t\nsend 20 records to t\nadd processor x from=t to=t auto.offset.reset=earliest\nwait 20s");
    assert_eq!(lab.values("t-0").len(), 50);
}
