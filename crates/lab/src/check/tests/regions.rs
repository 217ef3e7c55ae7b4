use klamm_wire::Offset;

use super::*;
use crate::Layout;
use crate::audit::Route;

/// Two clusters of one broker each, after `script`.
#[track_caller]
fn two(mirror: &[(&str, &str)], script: &str) -> Cluster {
    let mirror = mirror.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
    let topology =
        Topology { layout: Layout::ActivePassive, brokers: 1, controllers: 1, mirror, ..Topology::default() }
            .set("offsets.topic.num.partitions", 1)
            .set("transaction.state.log.num.partitions", 1)
            .set("group.initial.rebalance.delay.ms", 0);
    let mut lab = Cluster::start(topology, 1).unwrap();
    play(&mut lab, "wait until settled\n create topic orders");
    play(&mut lab, script);
    lab
}

/// Makes the checker believe that the mirror was given these settings.
fn pretend(lab: &Cluster, key: &str, value: &str) {
    let settings = [lab.topology().mirror_settings(), vec![(key.to_owned(), value.to_owned())]].concat();
    lab.clusters().for_each(|it| it.ledger.lock().routes = vec![Route::read(&settings, "west", "east", false)]);
}

#[test]
fn each_cluster_keeps_its_own_promises() {
    let lab = two(&[], "send 3 records to orders\n wait until mirrored is 3");
    spoil_last_batch(lab.cluster_of("east").unwrap(), 2, "west.orders-0");
    let violations = lab.violations();
    assert_eq!((violations[0].promise, &*violations[0].subject), (Promise::NoLoss, "west.orders-0 in east"));
    assert_eq!(lab.own_violations(), []);
}

#[test]
fn a_topic_that_the_mirror_overlooks_is_missed_once_all_is_calm() {
    let mut lab = two(&[("topics", "payments")], "send 3 records to orders");
    pretend(&lab, "topics", "orders");
    play(&mut lab, "wait 50s");
    lab.perform(&"wait 15s".parse().unwrap()).unwrap();
    assert_eq!(broken(&lab), [Promise::NoGaps]);
    play(&mut lab, "pause mirror west->east\n wait 65s");
}

#[test]
fn a_copy_of_a_topic_that_is_not_chosen_or_under_another_name_is_unfaithful() {
    for (key, value) in [("topics", "payments"), ("replication.policy.class", "IdentityReplicationPolicy")] {
        let lab = two(&[], "send 3 records to orders\n wait until mirrored is 3");
        pretend(&lab, key, value);
        assert_eq!(broken(&lab)[0], Promise::FaithfulCopies);
    }
}

#[test]
fn a_group_that_has_failed_over_must_read_all_from_its_offset() {
    let lab = two(
        &[("offset.lag.max", "0")],
        "add consumer reader topic=orders group.id=g commit=after auto.offset.reset=earliest
         send 3 records to orders
         wait until mirror west->east checkpoint g orders-0 is 3
         pause consumer reader
         send 4 records to orders
         wait until mirrored is 7
         fail over
         wait until delivered is 7",
    );
    let (east, given) = (lab.cluster_of("east").unwrap(), lab.failovers()[0].groups["g"].offsets.clone());
    let given = given[&partition("west.orders-0")];
    assert!((Offset(1)..=Offset(3)).contains(&given), "{given}");
    doctor_deeds(east, |deed| {
        if let Deed::Polled { records, .. } = deed {
            records.retain(|(offset, _)| *offset != given);
        }
    });
    assert_eq!(broken(&lab), [Promise::FaithfulReads]);
}

#[test]
fn a_processor_that_has_failed_over_still_owes_one_output_for_each_input() {
    let lab = two(
        &[("topics", "orders")],
        "create topic invoices
         add processor biller from=orders to=invoices transactional.id=b auto.offset.reset=earliest
         send 3 records to orders
         wait until mirror west->east checkpoint biller orders-0 is 3
         pause processor biller
         send 2 records to orders
         wait until mirrored is 5
         fail over
         wait until committed biller west.orders-0 is 5 in east",
    );
    doctor_deeds(lab.cluster_of("east").unwrap(), |deed| {
        if let Deed::Sent { source: Some((_, offset @ Offset(4))), .. } = deed {
            *offset = Offset(3);
        }
    });
    assert_eq!(broken(&lab), [Promise::ExactlyOnce]);
}
