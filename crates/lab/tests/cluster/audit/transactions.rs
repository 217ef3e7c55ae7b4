//! Aborted, open and committed records, also where a log no longer holds them.

use klamm_client::Producer;
use klamm_lab::internal::{Fate, Requirement, Verdict};
use klamm_wire::Offset;

use crate::audit::staging::*;
use crate::harness::*;

fn transactor(lab: &Lab) -> Producer {
    let app = lab.producer("shop", &[("transactional.id", "shop")]);
    lab.run(app.init_transactions()).unwrap();
    app
}

fn write(lab: &Lab, app: &Producer, texts: &[&str]) {
    app.begin_transaction().unwrap();
    send(lab, app, texts);
}

fn end(lab: &mut Lab, app: &Producer, is_commit: bool) {
    if is_commit { lab.run(app.commit_transaction()) } else { lab.run(app.abort_transaction()) }.unwrap();
    lab.act("wait 1s");
}

#[test]
fn a_retry_after_an_abort_is_no_duplicate() {
    let mut lab = lab("");
    lab.identify_records_by("key".parse().unwrap());
    let app = transactor(&lab);
    write(&lab, &app, &["a", "b"]);
    assert_eq!((lab.audit().pending, lab.audit().kept), (2, 0));
    assert!(matches!(lab.audit().meets(&[Requirement::NoLoss]), Verdict::Unknown(_)));
    end(&mut lab, &app, false);
    assert_eq!(lab.story_of(&orders(), Offset(0))[0].fate, Fate::Aborted);
    write(&lab, &app, &["b", "a"]);
    end(&mut lab, &app, true);
    let audit = lab.audit();
    assert_eq!(
        [audit.sent, audit.aborted, audit.kept, audit.pending, audit.duplicated, audit.reordered],
        [2, 2, 2, 0, 0, 0]
    );
    write(&lab, &app, &["a"]);
    end(&mut lab, &app, true);
    assert_told(&lab.audit(), Fate::Duplicated, &["aborted its", "committed its", "committed its", "stored 2 times"]);
}

#[test]
fn only_a_committed_transactions_missing_records_are_lost() {
    for policy in ["delete", "compact"] {
        let mut lab = lab(&format!("cleanup.policy={policy} min.insync.replicas=1"));
        let app = transactor(&lab);
        lab.play("reassign orders-0 to 1 \n wait until isr orders-0 is 1");
        write(&lab, &app, &["a"]);
        end(&mut lab, &app, false);
        write(&lab, &app, &["b", "c"]);
        end(&mut lab, &app, true);
        lab.play("wipe broker 1 \n reset \n wait until settled");
        let audit = lab.audit();
        assert_eq!((audit.aborted, audit.pending, offsets(&audit, Fate::Lost)), (1, 0, vec![2, 3]));
        assert_told(&audit, Fate::Lost, &["acks=all", "shop committed its transaction", "broker 1 was wiped"]);
    }
}

#[test]
fn what_compaction_takes_of_transactions_is_not_lost() {
    let mut lab = lab("cleanup.policy=compact segment.ms=100 min.cleanable.dirty.ratio=0 delete.retention.ms=100");
    let app = transactor(&lab);
    for round in 0..12 {
        write(&lab, &app, &["a", &round.to_string()]);
        end(&mut lab, &app, round % 3 != 0);
    }
    assert!(lab.values("orders-0").len() < 14);
    let audit = lab.audit();
    assert_eq!((audit.kept, audit.aborted, audit.lost, audit.pending), (16, 8, 0, 0));
    lab.assert_promises_kept();
}
