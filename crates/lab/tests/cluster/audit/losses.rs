//! Lost and dropped records, their stories, and what a requirement makes of them.

use klamm_client::Record;
use klamm_lab::internal::{Audit, Fate, LabError, Requirement, Testimony, Verdict};
use klamm_wire::Offset;

use crate::audit::staging::*;

#[test]
fn each_lost_record_is_named_with_its_story() {
    let mut lab = lab("");
    let app = lab.producer("shop", ACKS_1);
    send(&lab, &app, &["a", "b"]);
    lose(&mut lab, |lab| ["c", "d", "e\x1b[2J"].iter().for_each(|text| send(lab, &app, &[text])));
    send(&lab, &app, &["f"]);

    let trace = lab.sim().trace_hash();
    let audit = lab.audit();
    assert_eq!((audit.acknowledged, audit.kept, audit.lost), (6, 3, 3));
    let keys: Vec<_> = audit.findings.iter().map(|finding| finding.key.as_deref().unwrap()).collect();
    assert_eq!((keys, offsets(&audit, Fate::Lost)), (vec!["c", "d", r"e\u{1b}[2J"], vec![2, 3, 4]));
    let story = [
        "acknowledged by broker 1 at ",
        "with acks=1; broker 1 had been isolated at ",
        "; broker 1 was killed at ",
        " before a follower fetched it; ",
        "broker 2 was elected at ",
        "ended before offset 2; truncated from broker 1 at ",
    ];
    assert_told(&audit, Fate::Lost, &story);
    let text = audit.to_string();
    assert!(text.lines().count() == 2 && text.contains("3 records from shop lost, at offsets 2 to 4"), "{text}");
    assert_eq!(audit.meets(&Requirement::ALL), Verdict::Broken("no-loss is broken: 3 lost".into()));
    assert_eq!(audit.meets(&[Requirement::NoDuplicates, Requirement::InOrder]), Verdict::Met);

    let json = serde_json::to_value(&audit).unwrap();
    assert_eq!((&json["lost"], &json["findings"][0]["value"]), (&3.into(), &"c".into()));
    assert_eq!(serde_json::from_value::<Audit>(json).unwrap(), audit);
    assert!(Audit::COUNTS.iter().all(|name| lab.audit_counts().count(name) == audit.count(name)));

    let there: Vec<_> = lab.story_of(&orders(), Offset(2)).into_iter().map(|it| (it.fate, it.key.unwrap())).collect();
    assert_eq!(there, [(Fate::Lost, "c".to_owned()), (Fate::Kept, "f".to_owned())]);
    assert_eq!((lab.story_of(&orders(), Offset(9)), lab.sim().trace_hash()), (vec![], trace));
}

#[test]
fn a_loss_outlives_the_retention_of_its_offset() {
    let mut lab = lab("");
    let app = lab.producer("shop", ACKS_1);
    send(&lab, &app, &["a"]);
    lose(&mut lab, |lab| send(lab, &app, &["b"]));
    send(&lab, &app, &["c", "d"]);
    lab.play("wait 1s \n delete records orders-0 before 3 \n expect lost is 1 \n expect kept is 3");
    assert!(lab.story_of(&orders(), Offset(0))[0].story.contains("deleted on request"));
}

#[test]
fn a_power_loss_everywhere_is_told_as_such() {
    let mut lab = lab("");
    send(&lab, &lab.producer("shop", &[]), &["a", "b", "c"]);
    lab.play("wipe all brokers \n reset \n wait until settled \n expect lost is 3");
    assert_told(&lab.audit(), Fate::Lost, &["acks=all; brokers 1, 2 and 3 were wiped at ", "ended before offset 0"]);
    assert!(!lab.audit().findings[0].story.contains("before a follower"));
}

#[test]
fn records_with_acks_0_are_dropped_and_not_lost() {
    let mut lab = lab("");
    let app = lab.producer("shop", &[("acks", "0"), ("enable.idempotence", "false")]);
    send(&lab, &app, &["a", "b"]);
    lab.play("expect pending is 2 \n expect dropped is 0 \n wait 1s \n expect kept is 2 \n pause broker 1");
    send(&lab, &app, &["c"]);
    lab.play("wait 10ms \n kill broker 1 \n wait until leader orders-0 is 2");
    let audit = lab.audit();
    assert_eq!((audit.unconfirmed, audit.unknown, audit.dropped, audit.lost, audit.pending), (3, 0, 1, 0, 0));
    assert_told(&audit, Fate::Dropped, &["with acks=0", "had been paused", "was killed", "broker 1 never read it"]);
    assert!(matches!(audit.meets(&[Requirement::NoLoss]), Verdict::Broken(_)));
    lab.play("delete records orders-0 before 2 \n expect dropped is 1");
}

#[test]
fn empty_or_pending_evidence_meets_no_requirement() {
    let mut lab = lab("");
    let doubt = |audit: Audit, requirement| match audit.meets(&[requirement]) {
        Verdict::Unknown(why) => why,
        other => panic!("{other:?}"),
    };
    assert!(doubt(lab.audit(), Requirement::NoLoss).contains("no record was sent"));
    send(&lab, &lab.producer("shop", &[]), &["a"]);
    assert_eq!(lab.audit().meets(&[Requirement::NoLoss]), Verdict::Met);
    assert!(doubt(lab.audit(), Requirement::NoSkips).contains("no group"));
    assert!(doubt(lab.audit_topic("other"), Requirement::NoLoss).contains("no record was sent"));
    lab.act("kill all brokers");
    assert!(doubt(lab.audit(), Requirement::NoLoss).contains("pending"));
    lab.play("reset \n wait until settled \n delete topic orders");
    assert!(doubt(lab.audit(), Requirement::NoLoss).contains("still exists"));
    assert!("no-los".parse::<Requirement>().unwrap_err().contains("did you mean \"no-loss\""));
}

#[test]
fn what_an_application_wrongly_takes_for_sent_is_lost() {
    let lab = lab("max.message.bytes=200");
    let testimony = |sent: &[&str]| Testimony {
        topic: "orders".into(),
        sent: sent.iter().map(|id| id.to_string()).collect(),
        ..Testimony::default()
    };
    let refusal = lab.take_testimony(testimony(&["a"]));
    assert!(matches!(refusal, Err(LabError::Invalid(why)) if why.contains("--record-id")));
    lab.identify_records_by("key".parse().unwrap());
    let app = lab.producer("shop", &[]);
    send(&lab, &app, &["kept"]);
    send_records(&lab, &app, [Record::new("orders").key("huge").value(&[0; 500])].into_iter());
    assert_eq!((lab.audit().refused, lab.audit().lost), (1, 0));

    lab.take_testimony(testimony(&["kept", "huge", "buffered", "buffered"])).unwrap();
    let audit = lab.audit();
    let ids: Vec<_> = audit.findings.iter().map(|finding| finding.id.as_deref().unwrap()).collect();
    assert_eq!((audit.sent, audit.lost, ids), (3, 2, vec!["buffered", "huge"]));
    assert!(audit.findings[1].story.contains("MESSAGE_TOO_LARGE"), "{audit}");
}

#[test]
fn deleting_a_topic_does_not_make_its_loss_a_success() {
    let mut lab = lab("");
    let app = lab.producer("shop", ACKS_1);
    send(&lab, &app, &["a"]);
    lose(&mut lab, |lab| send(lab, &app, &["b"]));
    lab.play("expect lost is 1 \n create topic bills \n delete topic orders \n send 1 record to bills");
    for next in ["wait 1s", "create topic orders \n send 1 record to orders"] {
        lab.play(next);
        let verdict = lab.audit().meets(&[Requirement::NoLoss]);
        assert!(matches!(&verdict, Verdict::Unknown(why) if why.contains("--topic")), "{verdict:?}");
        assert_eq!((lab.audit().deleted, lab.audit().lost), (2, 0));
        assert_eq!(lab.audit_topic("bills").meets(&[Requirement::NoLoss]), Verdict::Met);
    }
}
