//! What is a duplicate, and what is out of order.

use klamm_client::Record;
use klamm_lab::internal::{Fate, Requirement, Verdict};
use klamm_wire::Timestamp;

use crate::audit::staging::*;

#[test]
fn a_retry_without_idempotence_is_a_duplicate() {
    for (idempotence, duplicated) in [("true", 0), ("false", 2)] {
        let mut lab = lab("");
        let app = lab.producer("shop", &[("enable.idempotence", idempotence)]);
        lab.act("drop next produce reply");
        send(&lab, &app, &["a", "b"]);
        let audit = lab.audit();
        assert_eq!((audit.sent, audit.duplicated, audit.reordered), (2, duplicated, 0));
        if duplicated > 0 {
            assert_eq!(offsets(&audit, Fate::Duplicated), [0, 2, 1, 3]);
            let story =
                ["which read it", "drop next produce reply", "no answer", "without idempotence", "stored 2 times"];
            assert_told(&audit, Fate::Duplicated, &story);
        }
    }
}

#[test]
fn identical_heartbeats_are_counted_one_by_one() {
    let mut lab = lab("");
    let (app, now) = (lab.producer("shop", ACKS_1), Timestamp(lab.host("shop").calendar_ms()));
    send_heartbeats(&lab, &app, 5, now);
    send_heartbeats(&lab, &app, 5, now);
    lose(&mut lab, |lab| send_heartbeats(lab, &app, 3, now));
    send_heartbeats(&lab, &app, 2, now);
    let audit = lab.audit();
    assert_eq!(lab.values("orders-0").len(), 12);
    assert_eq!((audit.acknowledged, audit.kept, audit.lost, audit.duplicated, audit.reordered), (15, 12, 3, 0, 0));
    assert!(audit.findings.iter().all(|finding| finding.story.starts_with("acknowledged by broker 1")), "{audit}");

    lab.act("drop next produce reply");
    send_heartbeats(&lab, &app, 4, now);
    assert_eq!((lab.values("orders-0").len(), lab.audit().sent, lab.audit().duplicated), (20, 19, 4));
}

#[test]
fn an_applications_own_resend_is_a_duplicate_given_an_id() {
    for (place, duplicated) in [(None, 0), (Some("header:id"), 1), (Some("field:order.id"), 1), (Some("key"), 0)] {
        let mut lab = lab("partitions=2");
        place.into_iter().for_each(|place| lab.identify_records_by(place.parse().unwrap()));
        let app = lab.producer("shop", &[]);
        let order = |value| Record::new("orders").header("id", "7").value(value);
        send_records(&lab, &app, [order(r#"{"order": {"id": 7}, "try": 1}"#).partition(0)].into_iter());
        lab.act("wait 1s");
        send_records(&lab, &app, [order(r#"{"order": {"id": 7}, "try": 2}"#).partition(1)].into_iter());
        let audit = lab.audit();
        assert_eq!((audit.sent, audit.duplicated), (2 - duplicated, duplicated), "{place:?}");
        assert_eq!(audit.unidentified, if place == Some("key") { 2 } else { 0 });
        assert_eq!(audit.to_string().contains("without an id"), place == Some("key"));
        if duplicated > 0 {
            assert_eq!(audit.findings[0].id.as_deref(), Some("7"));
            assert_told(&audit, Fate::Duplicated, &["same id again", "at offset 0 and offset 0 of orders-1"]);
        }
        lab.assert_promises_kept();
    }
}

#[test]
fn an_id_that_no_record_has_cannot_rule_out_duplicates() {
    let lab = lab("");
    lab.identify_records_by("header:typo".parse().unwrap());
    let app = lab.producer("shop", &[]);
    send(&lab, &app, &["a", "a"]);
    let verdict = lab.audit().meets(&[Requirement::NoDuplicates]);
    assert!(matches!(&verdict, Verdict::Unknown(why) if why.contains("--record-id")), "{verdict:?}");
    assert_eq!(lab.audit().meets(&[Requirement::NoLoss]), Verdict::Met);
    send_records(&lab, &app, [Record::new("orders").header("typo", "7").value("b")].into_iter());
    assert_eq!(lab.audit().meets(&[Requirement::NoDuplicates]), Verdict::Met);
}

#[test]
fn a_resend_with_an_id_can_be_late_and_can_make_up_for_a_loss() {
    let mut lab = lab("");
    lab.identify_records_by("value".parse().unwrap());
    let app = lab.producer("shop", &[("acks", "1"), ("enable.idempotence", "false"), ("retries", "0")]);
    send(&lab, &app, &["a"]);
    lab.act("fail next produce request with NOT_ENOUGH_REPLICAS");
    ["b", "c", "b"].iter().for_each(|text| send(&lab, &app, &[text]));
    assert_told(
        &lab.audit(),
        Fate::Reordered,
        &["NOT_ENOUGH_REPLICAS", "same id again", "at offset 2, behind offset 1"],
    );
    lose(&mut lab, |lab| send(lab, &app, &["d"]));
    lab.expect("lost is 1");
    send(&lab, &lab.producer("restarted-shop", &[]), &["d"]);
    assert_eq!((lab.audit().kept, lab.audit().lost, lab.audit().duplicated), (4, 0, 0));
}

#[test]
fn a_retry_that_is_overtaken_is_reordered() {
    for (idempotence, reordered) in [("true", 0), ("false", 1)] {
        let mut lab = lab("");
        let app = lab.producer("shop", &[("enable.idempotence", idempotence), ("batch.size", "1")]);
        send(&lab, &app, &["a"]);
        lab.act("fail next produce request with NOT_ENOUGH_REPLICAS");
        send(&lab, &app, &["b", "c"]);
        let audit = lab.audit();
        assert_eq!((audit.reordered, lab.values("orders-0") == ["a", "c", "b"]), (reordered, reordered == 1));
        if reordered > 0 {
            assert_eq!(audit.findings[0].key.as_deref(), Some("b"));
            assert_told(&audit, Fate::Reordered, &["NOT_ENOUGH_REPLICAS", "sent again", "behind offset 1"]);
        }
    }
}
