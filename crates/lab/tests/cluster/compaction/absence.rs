//! A replica that was away brings back no deleted key and no aborted record, and leaves no transaction open.

use klamm_client::{ConfigChange, ConfigResource};

use super::*;

/// The last marker of a producer that is remembered would stay as an empty batch.
const FORGETFUL: [(&str, &str); 2] =
    [("producer.id.expiration.ms", "1000"), ("producer.id.expiration.check.interval.ms", "500")];

fn leave(lab: &mut Lab) {
    lab.play("wait 50ms \n kill broker 3 \n wait until isr orders-0 is 1,2");
}

fn come_back(lab: &mut Lab) {
    lab.play("start broker 3 \n wait until isr orders-0 is 1,2,3");
    churn(lab);
}

fn reassign(lab: &Lab, replicas: &[i32]) {
    let replicas: Vec<NodeId> = replicas.iter().copied().map(NodeId).collect();
    lab.run(lab.admin().reassign(&orders(), &replicas)).unwrap();
}

#[test]
fn a_deleted_key_stays_deleted() {
    let mut lab = cluster();
    ["kept=1", "deleted=1"].iter().for_each(|record| write(&lab, record));
    leave(&mut lab);
    write(&lab, "deleted");
    churn(&mut lab);
    // What the leader knew of the others ends with its term.
    lab.play("stop broker 1 \n start broker 1 \n wait until isr orders-0 is 1,2");
    churn(&mut lab);
    let meanwhile = shown(&lab, 2);
    come_back(&mut lab);
    assert_all_show(&lab, "kept=1");
    assert_eq!((&*meanwhile, times_left_behind(&lab)), ("kept=1 deleted", 0));
}

#[test]
fn an_aborted_record_is_not_committed_by_the_producers_next_marker() {
    let mut lab = cluster();
    write_in_transaction(&lab, 0, "aborted=1");
    leave(&mut lab);
    end_transaction(&lab, Outcome::Abort);
    write_in_transaction(&lab, 1, "committed=1");
    end_transaction(&lab, Outcome::Commit);
    churn(&mut lab);
    come_back(&mut lab);
    assert_all_show(&lab, "committed=1 (Commit)");
}

#[test]
fn a_missed_commit_leaves_no_transaction_open() {
    let mut lab = cluster_with(&FORGETFUL);
    write_in_transaction(&lab, 0, "a=1");
    leave(&mut lab);
    end_transaction(&lab, Outcome::Commit);
    write(&lab, "a=2");
    churn(&mut lab);
    come_back(&mut lab);
    assert_all_show(&lab, "a=2");
}

#[test]
fn a_replica_that_was_not_assigned_meanwhile_copies_anew() {
    let mut lab = cluster();
    ["kept=1", "deleted=1"].iter().for_each(|record| write(&lab, record));
    leave(&mut lab);
    reassign(&lab, &[1, 2]);
    write(&lab, "deleted");
    churn(&mut lab);
    assert_eq!(shown(&lab, 1), "kept=1");
    reassign(&lab, &[1, 2, 3]);
    lab.play("kill broker 1 \n kill broker 2 \n start broker 1 \n start broker 2 \n wait 20s \n wait until isr orders-0 is 1,2");
    come_back(&mut lab);
    assert_all_show(&lab, "kept=1");
    assert_eq!(times_left_behind(&lab), 1);
}

#[test]
fn a_wiped_replica_may_copy_half_from_one_leader_and_half_from_the_next() {
    let mut lab = cluster_with(&[&FORGETFUL[..], &[("replica.fetch.max.bytes", "1")]].concat());
    write(&lab, "deleted=1");
    write_in_transaction(&lab, 0, "a=1");
    (0..30).for_each(|number| write(&lab, &format!("k{number}=1")));
    end_transaction(&lab, Outcome::Commit);
    churn(&mut lab);
    lab.play("wipe broker 3 \n slow broker 3 100ms \n start broker 3");
    while lab.log(NodeId(3), &orders()).len() < 2 {
        lab.act("wait 100ms");
    }
    lab.act("isolate broker 3");
    assert!(lab.log(NodeId(3), &orders()).len() < 20, "the copy is nearly done");

    ["deleted", "a=2"].iter().for_each(|record| write(&lab, record));
    churn(&mut lab);
    lab.play("stop broker 1 \n start broker 1 \n heal \n wait until isr orders-0 is 1,2,3");
    churn(&mut lab);
    let untouched: String = (0..30).map(|number| format!("k{number}=1 ")).collect();
    assert_all_show(&lab, &format!("{untouched}a=2"));
    assert_eq!(times_left_behind(&lab), 0);
}

#[test]
fn a_replica_that_would_never_compact_by_itself_holds_no_tombstone_back() {
    let mut lab = cluster();
    let never = ConfigChange::set("log.cleaner.min.cleanable.ratio", 1);
    lab.run(lab.admin().alter_configs(ConfigResource::Broker(NodeId(3)), [never])).unwrap();
    ["kept=1", "deleted=1", "deleted"].iter().for_each(|record| write(&lab, record));
    churn(&mut lab);
    assert_all_show(&lab, "kept=1");
}
