use klamm_wire::Offset;

use super::*;
use crate::history::Move;

/// `reader` has been given offsets 0 to 4.
fn read(settings: &str) -> Cluster {
    lab(&format!(
        "create topic orders
         send 5 records to orders
         add consumer reader topic=orders group.id=g auto.offset.reset=earliest {settings}
         wait until consumer reader caught-up"
    ))
}

fn poll_of(cluster: &Cluster, offset: usize) -> Deed {
    let partition = partition("orders-0");
    let record = cluster.read_log(NodeId(1), &partition).records[offset];
    Deed::Polled { partition, records: vec![(record.offset, record.print.content)] }
}

fn doctor_polls(cluster: &Cluster, mut change: impl FnMut(&mut Vec<(Offset, u64)>)) {
    doctor_deeds(cluster, |deed| {
        if let Deed::Polled { records, .. } = deed {
            change(records);
        }
    });
}

#[test]
fn one_offset_holds_one_value() {
    let cluster = read("");
    doctor_polls(&cluster, |records| records[0].1 += 1);
    assert_eq!(broken(&cluster), [Promise::FaithfulReads]);
}

#[test]
fn neither_a_member_nor_its_group_skips() {
    for skipped in [2, 0] {
        let cluster = read("");
        doctor_polls(&cluster, |records| records.retain(|(offset, _)| offset.0 != skipped));
        assert_eq!(broken(&cluster), [Promise::FaithfulReads]);
    }
}

#[test]
fn a_consumer_goes_back_only_across_a_rebalance_a_seek_or_a_truncation() {
    let cluster = read("");
    let moved = |cause| Deed::Moved { partition: partition("orders-0"), to: Some(Offset(1)), cause };
    for cause in [Deed::Assigned(vec![partition("orders-0")]), moved(Move::Seek), moved(Move::Truncation)] {
        forge_deed(&cluster, "reader", cause);
        forge_deed(&cluster, "reader", poll_of(&cluster, 1));
    }
    assert_eq!(broken(&cluster), []);
    forge_deed(&cluster, "reader", poll_of(&cluster, 1));
    assert_eq!(broken(&cluster), [Promise::FaithfulReads]);
}

#[test]
fn only_read_committed_forbids_what_is_open_or_aborted() {
    for (ending, isolation) in
        [("", "read_committed"), ("abort transaction app", "read_committed"), ("", "read_uncommitted")]
    {
        let mut cluster = read(&format!("isolation.level={isolation}"));
        play(&mut cluster, "add producer app transactional.id=t\n begin transaction app");
        play(&mut cluster, &format!("send 1 records to orders from app\n {ending}\n wait 1s"));
        if isolation == "read_committed" {
            forge_deed(&cluster, "reader", poll_of(&cluster, 5));
            assert_eq!(broken(&cluster), [Promise::ReadCommitted]);
        } else {
            cluster.verify(&"consumer reader received 6".parse().unwrap()).unwrap();
        }
    }
}

#[test]
fn a_record_may_not_be_given_before_its_commit_is_asked_for() {
    let mut cluster = read("isolation.level=read_committed");
    play(
        &mut cluster,
        "add producer app transactional.id=t\n begin transaction app\n send 1 records to orders from app",
    );
    let early = now(&cluster);
    play(&mut cluster, "wait 1s\n commit transaction app\n wait until consumer reader received 6");
    doctor_history(&cluster, |entries| {
        entries.iter_mut().rfind(|entry| matches!(entry.deed, Deed::Polled { .. })).unwrap().at = early;
    });
    assert_eq!(broken(&cluster), [Promise::ReadCommitted]);
}

#[test]
fn a_lost_record_does_not_show_how_far_a_group_has_come() {
    for is_lost in [true, false] {
        let cluster = lab("create topic orders replicas=1,2 min.insync.replicas=1 unclean.leader.election.enable=true
             stop broker 2
             kill broker 1
             start broker 2
             wait 5s
             send 5 records to orders
             add consumer reader topic=orders group.id=g auto.offset.reset=earliest
             wait until consumer reader caught-up");
        assert!(cluster.has_had_unclean_election());
        // The group has offset 0 of the new log, and an offset 4 of the old log or of the new.
        doctor_polls(&cluster, |records| records.retain(|(offset, _)| offset.0 == 0));
        let partition = partition("orders-0");
        let content = cluster.read_log(NodeId(2), &partition).records[4].print.content ^ u64::from(is_lost);
        forge_deed(&cluster, "reader", Deed::Assigned(vec![partition.clone()]));
        forge_deed(&cluster, "reader", Deed::Polled { partition, records: vec![(Offset(4), content)] });
        assert_eq!(broken(&cluster), Vec::from_iter((!is_lost).then_some(Promise::FaithfulReads)));
    }
}
