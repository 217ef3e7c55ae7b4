//! The bounds on what the audit remembers and lists.

use klamm_lab::internal::{Fate, Requirement, Verdict};

use crate::audit::staging::*;

#[test]
fn under_a_cap_the_oldest_is_forgotten_and_said_and_no_fault_is_made_up() {
    let mut lab = lab("");
    lab.limit_memory(200_000);
    let app = lab.producer("shop", ACKS_1);
    lab.play("add producer steady topic=orders rate=100 \n add consumer billing topic=orders \n wait 20s");
    lab.play("stop producer steady \n wait until consumer billing caught-up");
    let audit = lab.audit();
    assert!(audit.sent > 10 && audit.sent < 400 && audit.delivered > 10, "{audit}");
    assert_eq!((audit.sent + audit.forgotten) as usize, lab.values("orders-0").len());
    assert_eq!((audit.findings.len(), lab.forgotten()), (0, audit.forgotten), "{audit}");
    assert!(audit.to_string().contains("has forgotten all before"));
    assert!(matches!(audit.meets(&[Requirement::NoLoss]), Verdict::Unknown(why) if why.contains("forgotten")));
    lab.assert_promises_kept();

    lose(&mut lab, |lab| send(lab, &app, &["recent"]));
    assert_told(&lab.audit(), Fate::Lost, &["broker 1 was killed", "broker 2 was elected", "truncated"]);
    assert!(matches!(lab.audit().meets(&[Requirement::NoLoss]), Verdict::Broken(_)));
    let kept = lab.events_since(0).len() as u64;
    assert!(kept < 200 && lab.audit().forgotten_events == lab.event_count() - kept);
}

#[test]
fn a_batch_that_does_not_fit_is_forgotten_at_once() {
    let lab = lab("");
    lab.limit_memory(200_000);
    let app = lab.producer("shop", &[("compression.type", "zstd"), ("batch.size", "1000000"), ("linger.ms", "100")]);
    send(&lab, &app, &["a"]);
    send(&lab, &app, &[""; 800]);
    send(&lab, &app, &["b"]);
    let audit = lab.audit();
    assert_eq!((audit.forgotten, audit.sent, audit.kept, audit.findings.len()), (801, 1, 1, 0));
    assert!(matches!(audit.meets(&[Requirement::NoLoss]), Verdict::Unknown(why) if why.contains("forgotten")));
    lab.assert_promises_kept();
}

#[test]
fn a_log_is_read_whole_though_its_batches_straddle_the_reads() {
    let mut lab = lab("");
    lab.play("add producer shop size=300000 \n send 10 records to orders from shop \n expect kept is 10");
}

#[test]
fn a_cap_of_nothing_forgets_everything() {
    let mut lab = lab("");
    lab.limit_memory(0);
    lab.play("send 5 records to orders \n expect sent is 0");
    assert_eq!((lab.forgotten(), lab.events_since(0).len()), (5, 0));
}

#[test]
fn findings_beyond_the_bound_are_counted() {
    let mut lab = lab("");
    lab.play("send 20010 records to orders \n wipe all brokers \n reset \n wait until settled");
    let audit = lab.audit();
    assert_eq!((audit.lost, audit.findings.len(), audit.findings_left_out), (20_010, 20_000, 10));
    assert!(audit.to_string().lines().count() <= 6, "{audit}");
}
