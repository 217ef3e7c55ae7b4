//! Groups that are known only from the wire, or from their own testimony.

use std::time::Duration;

use klamm_client::Consumer;
use klamm_lab::internal::{Basis, Fate, LabError, Testimony};
use klamm_wire::Offset;
use serde_json::json;

use crate::audit::staging::*;
use crate::harness::*;

/// With ten records, whose keys are their offsets.
fn filled() -> Lab {
    let mut lab = lab("");
    lab.identify_records_by("key".parse().unwrap());
    (0..10).for_each(|_| drop(lab.act("send 1 record to orders")));
    lab
}

fn join(lab: &Lab, client: &str, group: &str, more: &[(&str, &str)]) -> Consumer {
    let settings = [("group.id", group), ("enable.auto.commit", "false"), ("auto.offset.reset", "earliest")];
    let mut consumer = lab.consumer(client, &[&settings[..], &[("max.poll.records", "1")], more].concat());
    consumer.subscribe(["orders"]).unwrap();
    consumer
}

fn process(lab: &Lab, consumer: &mut Consumer, mut records: usize) {
    while records > 0 {
        records -= lab.run(consumer.poll(Duration::from_secs(1))).unwrap().records.len();
    }
}

fn commit(lab: &Lab, consumer: &mut Consumer) {
    lab.run(consumer.commit()).unwrap();
}

fn testify(lab: &Lab, testimony: serde_json::Value) -> Result<(), LabError> {
    lab.take_testimony(serde_json::from_value::<Testimony>(testimony).unwrap())
}

#[test]
fn a_prefetch_is_neither_processing_nor_redelivery() {
    for protocol in ["classic", "consumer"] {
        let lab = filled();
        let mut first = join(&lab, "one", "billing", &[("group.protocol", protocol)]);
        process(&lab, &mut first, 4);
        assert_eq!((lab.audit().groups[0].fetched, lab.audit().delivered), (10, 0));
        commit(&lab, &mut first);
        lab.run(first.close()).unwrap();
        assert_eq!(lab.audit().delivered, 4);

        let mut second = join(&lab, "two", "billing", &[("group.protocol", protocol)]);
        process(&lab, &mut second, 6);
        commit(&lab, &mut second);
        let audit = lab.audit();
        assert_eq!((audit.delivered, audit.redelivered, audit.skipped), (10, 0, 0));
        assert_eq!((audit.groups[0].basis, audit.groups[0].refetched), (Basis::Wire, 6));
    }
}

#[test]
fn going_back_behind_a_commit_is_inferred_redelivery() {
    let lab = filled();
    let mut app = join(&lab, "app", "billing", &[]);
    process(&lab, &mut app, 6);
    commit(&lab, &mut app);
    app.seek(&orders(), Offset(2)).unwrap();
    process(&lab, &mut app, 3);
    assert_eq!(lab.audit().redelivered, 0);
    commit(&lab, &mut app);
    assert_eq!((lab.audit().redelivered, lab.audit().redelivered_inferred), (3, 3));
    assert!(lab.audit().to_string().contains("3 redelivered (3 inferred)"));
}

#[test]
fn two_groups_with_one_client_id_do_not_repeat_each_other() {
    let lab = filled();
    for group in ["billing", "shipping"] {
        let mut app = join(&lab, "rdkafka", group, &[]);
        process(&lab, &mut app, 10);
        commit(&lab, &mut app);
    }
    let audit = lab.audit();
    assert_eq!((audit.delivered, audit.redelivered, audit.skipped), (20, 0, 0));
    assert!(audit.to_string().contains("shares a client.id"));
}

#[test]
fn a_group_does_not_begin_where_another_with_its_client_id_did() {
    let mut lab = filled();
    let mut first = join(&lab, "rdkafka", "billing", &[]);
    process(&lab, &mut first, 10);
    lab.run(first.close()).unwrap();
    lab.play("wait 1s \n send 10 records to orders");
    let mut second = lab.consumer("rdkafka", &[("group.id", "shipping"), ("enable.auto.commit", "false")]);
    second.assign([orders()]).unwrap();
    assert!(lab.run(second.poll(Duration::from_secs(3))).unwrap().records.is_empty());
    lab.act("send 5 records to orders");
    process(&lab, &mut second, 5);
    commit(&lab, &mut second);
    assert_eq!(lab.audit().skipped, 0);

    let say = |offsets: &[i64]| {
        let processed = Vec::from_iter(offsets.iter().map(|offset| json!({ "partition": 0, "offset": offset })));
        testify(&lab, json!({ "topic": "orders", "group": "shipping", "processed": processed })).unwrap();
        crate::audit::staging::offsets(&lab.audit(), Fate::Skipped)
    };
    assert_eq!(say(&[20, 21, 23, 24]), [22]);
    assert_eq!(say(&[22]), [0; 0]);
}

#[test]
fn a_commit_past_what_was_never_served_skips_it() {
    let mut lab = filled();
    let mut app = join(&lab, "app", "billing", &[]);
    process(&lab, &mut app, 10);
    commit(&lab, &mut app);
    lab.run(app.close()).unwrap();
    lab.play("wait 1s \n send 5 records to orders");
    let mut app = lab.consumer("app", &[("group.id", "billing"), ("enable.auto.commit", "false")]);
    app.assign([orders()]).unwrap();
    app.seek(&orders(), Offset(13)).unwrap();
    process(&lab, &mut app, 2);
    assert_eq!(lab.audit().skipped, 0);
    commit(&lab, &mut app);
    assert_eq!(offsets(&lab.audit(), Fate::Skipped), [10, 11, 12]);
    assert_told(&lab.audit(), Fate::Skipped, &["never given to a member", "app committed offset 15"]);
}

#[test]
fn offsets_in_a_transaction_count_once_it_is_committed() {
    let lab = filled();
    let (mut app, writer) =
        (join(&lab, "reader", "billing", &[]), lab.producer("writer", &[("transactional.id", "t")]));
    lab.run(writer.init_transactions()).unwrap();
    for is_commit in [false, true] {
        process(&lab, &mut app, 4);
        writer.begin_transaction().unwrap();
        lab.run(writer.send_offsets(app.positions(), &app.group_metadata().unwrap())).unwrap();
        assert_eq!(lab.audit().delivered, 0);
        if is_commit { lab.run(writer.commit_transaction()) } else { lab.run(writer.abort_transaction()) }.unwrap();
        app.seek(&orders(), Offset(0)).unwrap();
    }
    assert_eq!((lab.audit().delivered, lab.audit().redelivered_inferred), (4, 4));
}

#[test]
fn testimony_shows_what_the_wire_cannot() {
    let lab = filled();
    let mut app = join(&lab, "app", "billing", &[]);
    process(&lab, &mut app, 6);
    commit(&lab, &mut app);
    assert_eq!((lab.audit().delivered, lab.audit().skipped), (6, 0));
    let processed = json!(["0", "1", "1", { "partition": 0, "offset": 3 }, "no such id"]);
    testify(&lab, json!({ "topic": "orders", "group": "billing", "processed": processed })).unwrap();
    let audit = lab.audit();
    assert_eq!((audit.delivered, audit.redelivered, audit.redelivered_inferred, audit.unmatched), (3, 1, 0, 1));
    assert_eq!((audit.groups[0].basis, offsets(&audit, Fate::Skipped)), (Basis::Testimony, vec![2, 4, 5]));
    assert_told(&audit, Fate::Skipped, &["served to app", "not among", "committed offset 6"]);
}

#[test]
fn a_testimony_that_makes_no_sense_is_refused() {
    let lab = filled();
    let at = |partition, offset| json!({ "topic": "orders", "group": "g", "processed": [{ "partition": partition, "offset": offset }] });
    let cases = [
        (json!({ "topic": "order", "sent": ["1"] }), "did you mean \"orders\""),
        (json!({ "topic": "orders" }), "says nothing"),
        (json!({ "topic": "orders", "processed": ["1"] }), "needs `group`"),
        (at(1, 0), "no partition orders-1"),
        (at(0, -1), "count from 0"),
    ];
    for (testimony, advice) in cases {
        let refusal = testify(&lab, testimony);
        assert!(matches!(&refusal, Err(LabError::Invalid(why)) if why.contains(advice)), "{refusal:?}");
    }
    assert_eq!(lab.audit().groups, []);
    testify(&lab, at(0, i64::MAX)).unwrap();
    assert_eq!(lab.audit().skipped, 0);
}
