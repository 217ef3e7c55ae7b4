//! Groups whose members tell the history what they do.

use klamm_lab::internal::{Basis, Fate};

use crate::audit::staging::*;

const QUICK: &str = "session.timeout.ms=4000 auto.commit.interval.ms=500";

#[test]
fn a_crash_skips_what_was_committed_early_and_repeats_what_was_not() {
    for commit in ["before", "background", "after"] {
        let mut lab = lab("");
        lab.play(&format!(
            "send 10 records to orders
             add consumer billing auto.offset.reset=earliest topic=orders work=1s commit={commit} {QUICK}
             wait until consumer billing processed 3
             expect delivered is 3
             expect skipped is 0
             kill consumer billing
             start consumer billing
             send 1 record to orders
             wait until consumer billing caught-up"
        ));
        let audit = lab.audit();
        assert_eq!(audit.groups[0].basis, Basis::History);
        if commit == "after" {
            assert_eq!((audit.delivered, audit.redelivered, audit.skipped), (11, 3, 0));
        } else {
            assert_eq!((audit.delivered, audit.redelivered, offsets(&audit, Fate::Skipped)), (4, 0, (3..10).collect()));
            assert_told(&audit, Fate::Skipped, &["polled by billing", "committed offset 10", "billing ended"]);
        }
    }
}

#[test]
fn a_seek_and_a_reset_are_told_as_deliberate() {
    let mut lab = lab("");
    lab.play(
        "send 10 records to orders
         add consumer billing auto.offset.reset=earliest topic=orders
         wait until consumer billing caught-up
         stop consumer billing
         send 5 records to orders
         expect skipped is 0
         reset group billing orders to offset 13
         start consumer billing
         wait until consumer billing caught-up",
    );
    assert_eq!(offsets(&lab.audit(), Fate::Skipped), [10, 11, 12]);
    assert_told(&lab.audit(), Fate::Skipped, &["on purpose: the group was reset to offset 13"]);
    lab.play(
        "seek consumer billing orders-0 to offset 9 \n wait 2s
         expect skipped is 0 \n expect redelivered is 3 \n expect reordered is 0
         add consumer slow auto.offset.reset=earliest topic=orders work=1s max.poll.records=1
         wait until consumer slow processed 1
         seek consumer slow orders-0 to offset 14
         wait until consumer slow caught-up
         expect skipped is at least 12",
    );
    assert_told(&lab.audit(), Fate::Skipped, &["on purpose: slow sought offset 14"]);
}

#[test]
fn what_retention_takes_before_it_is_read_is_skipped() {
    let mut lab = lab("retention.ms=5000 segment.ms=100");
    lab.play(
        "send 3 records to orders
         add consumer billing auto.offset.reset=earliest topic=orders
         wait until consumer billing caught-up
         stop consumer billing
         send 5 records to orders
         wait until log-start orders-0 is 8
         send 1 record to orders
         start consumer billing
         add consumer newcomer auto.offset.reset=earliest topic=orders
         wait until consumer billing caught-up
         wait until consumer newcomer caught-up",
    );
    let audit = lab.audit();
    assert_eq!((audit.lost, offsets(&audit, Fate::Skipped)), (0, (3..8).collect()));
    assert_told(&audit, Fate::Skipped, &["deleted by retention.ms", "auto.offset.reset moved billing to offset 8"]);
}

#[test]
fn a_processors_second_committed_output_is_a_duplicate() {
    for (keys, duplicated) in [("commit=after", true), ("transactional.id=copier", false)] {
        let mut lab = lab("");
        lab.play(&format!(
            "create topic copies
             send 10 records to orders
             add processor copier auto.offset.reset=earliest from=orders to=copies work=1s session.timeout.ms=4000 {keys}
             wait until processor copier acknowledged 3
             kill processor copier
             start processor copier
             wait until processor copier caught-up
             wait 1s"
        ));
        let audit = lab.audit_topic("copies");
        let expected = if duplicated { (3, 0) } else { (0, 3) };
        assert_eq!((audit.kept, (audit.duplicated, audit.aborted), lab.audit().skipped), (10, expected, 0), "{keys}");
        if duplicated {
            assert_told(&audit, Fate::Duplicated, &["from offset 0 of orders-0", "copier died", "that input again"]);
        }
    }
}

#[test]
fn only_an_uncommitted_reader_is_given_aborted_records() {
    let mut lab = lab("");
    lab.play(
        "add producer shop transactional.id=shop
         begin transaction shop \n send 2 records to orders from shop \n abort transaction shop
         begin transaction shop \n send 3 records to orders from shop \n commit transaction shop
         add consumer careful auto.offset.reset=earliest topic=orders isolation.level=read_committed
         add consumer hasty auto.offset.reset=earliest topic=orders
         wait until consumer careful caught-up \n wait until consumer hasty caught-up",
    );
    let groups: Vec<_> = lab.audit().groups.iter().map(|it| (it.delivered, it.read_aborted, it.skipped)).collect();
    assert_eq!(groups, [(3, 0, 0), (5, 2, 0)]);
}
