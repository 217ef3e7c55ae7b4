use klamm_streams::{Bytes, ErrorKind, Topology, Verdict};

use super::*;

fn parser() -> Topology {
    let builder = TopologyBuilder::new();
    let words = builder.stream("a", text(), serdes::string());
    let numbers = words.try_map_values(|word| word.parse::<u8>()).named("parse");
    numbers.map_values(|number| number.to_string()).with_value_serde(serdes::string()).to("out");
    builder.build().unwrap()
}

#[test]
fn poison_stops_the_driver_by_default() {
    let mut driver = TestDriver::new(&parser()).unwrap();
    let error = try_feed(&mut driver, "a k 1 1; a k x 2").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Processing);
    assert_eq!(error.to_string(), "node parse of task 0_0 failed on offset 1 of a-0: invalid digit found in string");
    assert!(try_feed(&mut driver, "a k 3 3").unwrap_err().to_string().starts_with("the driver has stopped"));
    assert_eq!(take(&mut driver, "out"), "k 1 1");
}

#[test]
fn a_handler_lets_poison_pass_to_the_dead_letter_topic() {
    let driver = TestDriver::builder(&parser()).set("errors.dead.letter.queue.topic.name", "dead");
    let mut driver = driver.on_poison(|_| Verdict::Continue).start().unwrap();
    feed(&mut driver, "a k x 1; a k - 2; a k 3 3");
    assert_eq!(take(&mut driver, "out"), "k 3 3");
    let dead = driver.take("dead", (&text(), &text())).unwrap();
    assert_eq!(list(&dead), "k x 1; k - 2");
    let kinds: Vec<_> = dead.iter().map(|it| it.headers[0].value.clone().unwrap()).collect();
    assert_eq!(kinds, ["Processing", "Deserialization"]);
}

#[test]
fn settings_choose_handlers_and_are_checked() {
    let driver = TestDriver::builder(&parser());
    let handler = "org.apache.kafka.streams.errors.LogAndContinueExceptionHandler";
    let mut driver = driver.set("deserialization.exception.handler", handler).start().unwrap();
    feed(&mut driver, "a k - 1");
    assert_eq!(try_feed(&mut driver, "a k x 2").unwrap_err().kind(), ErrorKind::Processing);
    let error = TestDriver::builder(&parser()).set("statestore.cache.max.bytes", "much").start().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidSettings);
}

#[test]
fn a_global_table_takes_no_unreadable_row() {
    let builder = TopologyBuilder::new();
    builder.global_table("a", "rows", text(), serdes::i32());
    let topology = builder.build().unwrap();
    let error = try_feed(&mut TestDriver::new(&topology).unwrap(), "a k x 1").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Deserialization);
    let mut driver = TestDriver::builder(&topology).on_poison(|_| Verdict::Continue).start().unwrap();
    feed(&mut driver, "a k x 1; a j four 2");
    assert_eq!(list(&driver.rows("rows", (&text(), &text())).unwrap()), "j four 2");
}

#[test]
fn a_wrong_name_or_serde_is_an_error_and_loses_nothing() {
    let builder = TopologyBuilder::new();
    changes(&table(&builder, "a"));
    let mut driver = TestDriver::builder(&builder.build().unwrap()).set("application.id", "shop").start().unwrap();
    let both = (&text(), &text());
    assert_eq!(try_feed(&mut driver, "out k x 1").unwrap_err().to_string(), "the topology does not read out");
    feed(&mut driver, "a k x 1");
    assert_eq!(driver.take("b", both).unwrap_err().to_string(), "the topology has no topic b");
    assert_eq!(driver.rows("b", both).unwrap_err().to_string(), "store b is not in the topology");
    assert_eq!(driver.windows("a-rows", both).unwrap_err().kind(), ErrorKind::InvalidUse);
    assert_eq!(driver.take("out", (&text(), &serdes::i64())).unwrap_err().kind(), ErrorKind::Deserialization);
    assert_eq!([take(&mut driver, "out"), take(&mut driver, "shop-a-rows-changelog")], ["k x 1", "k x 1"]);
    assert_eq!(take(&mut driver, "out"), "");
}

#[test]
fn a_topology_may_read_its_own_output() {
    let build = |b: &TopologyBuilder| {
        let words = b.stream("a", text(), serdes::string());
        words.to("out");
        words.filter_map(|_, word| word.get(1..).map(String::from)).with_value_serde(serdes::string()).to("a");
    };
    check(build, "a k xy 1", "k xy 1; k y 1; k  1");
}

#[test]
fn serdes_write_the_bytes_that_java_does() {
    fn bytes_of<T: klamm_streams::Datum + PartialEq + std::fmt::Debug>(serde: Serde<T>, value: T) -> Option<Bytes> {
        let builder = TopologyBuilder::new();
        let records = builder.stream("a", text(), serde.clone());
        records.to("raw");
        records.to("typed");
        let mut driver = start(&builder, 0);
        driver.pipe("a", (&text(), &serde), Record::new(None, value.clone(), Timestamp(0))).unwrap();
        assert_eq!(driver.take("typed", (&text(), &serde)).unwrap()[0].value, value);
        driver.take("raw", (&text(), &serdes::bytes().nullable())).unwrap().remove(0).value
    }
    assert_eq!(bytes_of(serdes::i32(), -2).unwrap(), [255, 255, 255, 254][..]);
    assert_eq!(bytes_of(serdes::i64(), 258).unwrap(), [0, 0, 0, 0, 0, 0, 1, 2][..]);
    assert_eq!(bytes_of(serdes::f64(), 1.0).unwrap(), [0x3f, 0xf0, 0, 0, 0, 0, 0, 0][..]);
    assert_eq!(bytes_of(serdes::json(), vec![1, 2]).unwrap(), "[1,2]");
    assert_eq!(bytes_of(text(), Some(String::new())).unwrap(), "");
    assert_eq!([bytes_of(text(), None), bytes_of(serdes::ignored(), ())], [None, None]);
    let write = |flag: &bool, out: &mut Vec<u8>| std::io::Write::write_all(out, &[u8::from(*flag)]);
    assert_eq!(
        bytes_of(Serde::new(write, |bytes| <[u8; 1]>::try_from(bytes).map(|it| it == [1])), true).unwrap(),
        "\x01"
    );
}
