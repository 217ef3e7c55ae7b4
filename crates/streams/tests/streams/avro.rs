//! The Avro serde in a topology, with a registry in memory.

use std::collections::BTreeMap;

use klamm_streams::serdes::{self, Registry};
use klamm_streams::{Bytes, ErrorKind, Record, Serde, TestDriver, Timestamp, TopologyBuilder};
use serde::{Deserialize, Serialize};

const OLD: &str = r#"{"type":"record","name":"Order","fields":[{"name":"amount","type":"int"}]}"#;
const NEW: &str = r#"{"type":"record","name":"Order","namespace":"shop","fields":[
    {"name":"amount","type":"long"},
    {"name":"size","type":{"type":"enum","name":"Size","symbols":["Small","Large"]},"default":"Small"},
    {"name":"note","type":["null","string",{"type":"array","items":"double"}],"default":null},
    {"name":"tags","type":{"type":"map","values":"Size"},"default":{}},
    {"name":"parent","type":["null","Order"],"default":null}]}"#;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct OldOrder {
    amount: i32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Order {
    amount: i64,
    size: Size,
    note: Note,
    tags: BTreeMap<String, Size>,
    parent: Option<Box<Order>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Size {
    #[default]
    Small,
    Large,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Note {
    #[default]
    Nothing,
    Text(String),
    Numbers(Vec<f64>),
}

/// Copies orders from `in` to `out`.
fn copier(orders: &Serde<Order>) -> TestDriver {
    let builder = TopologyBuilder::new();
    builder.stream("in", serdes::ignored(), orders.clone()).to("out");
    TestDriver::new(&builder.build().unwrap()).unwrap()
}

fn record<V>(value: V) -> Record<(), V> {
    Record::new((), value, Timestamp(0))
}

#[test]
fn old_and_new_orders_come_out_as_new_ones() {
    let (registry, key) = (Registry::in_memory(), serdes::ignored());
    let (old, new) = (serdes::avro(&registry, OLD).unwrap(), serdes::avro(&registry, NEW).unwrap());
    let rich = Order {
        amount: i64::MIN,
        size: Size::Large,
        note: Note::Numbers(vec![0.5, f64::INFINITY]),
        tags: [("box".to_owned(), Size::Large)].into(),
        parent: Some(Box::new(Order { note: Note::Text("é".to_owned()), ..Order::default() })),
    };
    let mut driver = copier(&new);
    driver.pipe("in", (&key, &old), record(OldOrder { amount: 3 })).unwrap();
    driver.pipe("in", (&key, &new), record(rich.clone())).unwrap();
    let values = Vec::from_iter(driver.take("out", (&key, &new)).unwrap().into_iter().map(|it| it.value));
    assert_eq!(values, [Order { amount: 3, ..Order::default() }, rich]);

    driver.pipe("in", (&key, &old), record(OldOrder { amount: 3 })).unwrap();
    assert_eq!(driver.take("out", (&key, &serdes::bytes())).unwrap()[0].value, [0, 0, 0, 0, 2, 6, 0, 0, 0, 0][..]);
}

#[test]
fn unreadable_bytes_are_poison_that_names_its_cause() {
    let (registry, key) = (Registry::in_memory(), serdes::ignored());
    let orders = serdes::avro(&registry, NEW).unwrap();
    copier(&orders).pipe("in", (&key, &orders), record(Order::default())).unwrap();
    let endless = [&[0, 0, 0, 0, 1][..], &[0, 0, 0, 0, 2].repeat(10_000)].concat();
    for (bytes, cause) in [
        (&b"{}"[..], "its magic byte is 123"),
        (&[0, 0, 0], "it has 3 bytes"),
        (&[0, 0, 0, 0, 9, 0], "no schema with the id 9"),
        (&[0, 0, 0, 0, 1, 6], "in field size, it is cut short"),
        (&[0, 0, 0, 0, 1, 6, 0, 0, 0, 0, 0], "1 bytes are left"),
        (&[0, 0, 0, 0, 1, 6, 0, 4, 0xfe, 0xff, 0xff, 0xff, 0x0f], "absurdly many"),
        (&endless, "nested more than 128 deep"),
    ] {
        let piped = copier(&orders).pipe("in", (&key, &serdes::bytes()), record(Bytes::copy_from_slice(bytes)));
        let error = piped.unwrap_err();
        assert!(error.kind() == ErrorKind::Deserialization && error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn schema_that_is_invalid_or_incompatible_is_refused() {
    let (registry, key) = (Registry::in_memory(), serdes::ignored());
    let error = serdes::avro::<Order>(&registry, r#""Order""#).unwrap_err();
    assert_eq!(error.to_string(), "invalid Avro schema: no type is named \"Order\"");

    let (old, new) = (serdes::avro(&registry, OLD).unwrap(), serdes::avro(&registry, NEW).unwrap());
    let mut driver = copier(&new);
    driver.pipe("in", (&key, &new), record(Order::default())).unwrap();
    let error = driver.pipe("in", (&key, &old), record(OldOrder { amount: 3 })).unwrap_err();
    assert!(error.to_string().contains("40901") && error.to_string().contains("at Order.amount"), "{error}");
}
