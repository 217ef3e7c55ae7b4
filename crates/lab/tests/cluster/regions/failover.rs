//! Moving the clients from the primary to the standby, and back.

use klamm_lab::internal::Action;
use klamm_wire::{Offset, TopicPartition};

use super::{assert_refused, client, two_clusters, values};
use crate::harness::{Lab, Topology};

/// `billing` has read five records, and the standby knows.
fn shop(topology: Topology) -> Lab {
    let mut lab = Lab::with(topology);
    lab.play(
        "create topic orders retention.ms=3600000
        add producer shop
        add consumer billing topic=orders commit=after auto.offset.reset=earliest
        wait until mirror west->east lag is 0
        send 5 records to orders from shop
        wait until mirror west->east checkpoint billing orders-0 is 5",
    );
    lab
}

#[test]
fn clients_go_on_in_the_standby_while_the_primary_is_dead() {
    let mut lab = shop(two_clusters("active-passive"));
    lab.play("stop consumer billing\n send 2 records to orders from shop\n wait until mirror west->east lag is 0");
    lab.play("cut region west region east\n send 3 records to orders from shop\n power-off region west");
    assert_eq!(
        lab.act("fail over"),
        "2 clients have moved from west to east; group billing resumes west.orders-0 at 5"
    );
    lab.play(
        "expect consumer billing is stopped in east
        start consumer billing
        send 1 record to orders from shop
        wait until consumer billing caught-up
        expect consumer billing received 8
        expect promises kept",
    );
    assert_eq!(values(&lab, "east", "west.orders-0").len(), 7);
    assert_eq!(values(&lab, "east", "orders-0"), ["shop 10"]);
    let settings = lab.cluster_of("east").unwrap().describe_topic("orders").unwrap();
    assert!(settings.iter().any(|it| it.name == "retention.ms" && it.value.as_deref() == Some("3600000")));
    let [failover] = &lab.failovers()[..] else { panic!("there was one") };
    assert_eq!(failover.groups["billing"].offsets, [(TopicPartition::new("west.orders", 0), Offset(5))].into());
    assert!(failover.ended > Some(failover.began));
}

#[test]
fn a_partition_without_a_checkpoint_is_read_from_its_start() {
    let mut lab = Lab::with(two_clusters("active-passive").set("mirror.emit.checkpoints.enabled", false));
    lab.play(
        "create topic orders partitions=2
        add consumer billing topic=orders
        wait until consumer billing caught-up
        kill consumer billing
        send 6 records to orders
        wait until mirror west->east lag is 0
        kill region west
        fail over
        wait until consumer billing caught-up
        expect consumer billing received 6",
    );
}

#[test]
fn outside_clients_are_told_how_their_groups_get_offsets() {
    let mut lab = shop(two_clusters("active-passive").set("mirror.sync.group.offsets.enabled", true));
    lab.act("wait until committed billing west.orders-0 is 5 in east timeout 5s");
    lab.client_host("mine");
    let told = lab.act("fail over");
    assert!(
        told.contains("outside clients stay") && told.ends_with("mirror.sync.group.offsets.enabled=true"),
        "{told}"
    );
}

#[test]
fn a_copy_that_was_never_made_is_waited_for() {
    let mut lab = Lab::with(two_clusters("active-passive"));
    lab.play(
        "kill mirror west->east
        create topic orders partitions=3
        send 6 records to orders
        add consumer billing topic=orders
        fail over
        start mirror west->east
        wait until consumer billing received 6",
    );
}

#[test]
fn clients_return_with_what_they_wrote_abroad_and_can_leave_again() {
    let topology = two_clusters("active-passive").set("mirror.east->west.enabled", true);
    let mut lab = shop(topology.set("mirror.replication.policy.separator", "_"));
    lab.play(
        "kill region west
        fail over
        add consumer late topic=orders commit=after
        send 2 records to orders from shop
        wait until consumer late received 7
        start region west
        wait until mirror east->west checkpoint billing orders-0 is 2
        fail back
        send 1 record to orders from shop
        wait until consumer billing caught-up timeout 10s
        expect consumer billing received 8",
    );
    let billing = client(&lab, "billing");
    assert_eq!((billing.region, billing.has_failed_over), (Some("west"), false));
    assert_eq!(billing.inputs, ["orders".into(), "east_orders".into()]);
    lab.play(
        "wait until mirror west->east checkpoint billing orders-0 is 6
        fail over
        wait until consumer billing caught-up timeout 10s
        expect consumer billing received 8
        expect consumer late is running in east
        expect promises kept",
    );
    assert_eq!(client(&lab, "billing").inputs, ["orders".into(), "west_orders".into()]);
}

#[test]
fn no_checkpoint_passes_what_the_clients_wrote_to_a_copy_of_the_same_name() {
    let topology = two_clusters("active-passive").set("mirror.replication.policy.class", "IdentityReplicationPolicy");
    let mut lab = shop(topology);
    lab.play(
        "stop consumer billing
        fail over
        expect committed billing orders-0 is 5 in east
        send 3 records to orders from shop
        fail back
        start consumer billing
        send 2 records to orders from shop
        wait until mirror west->east checkpoint billing orders-0 is 7
        wait 1s
        fail over
        wait until consumer billing caught-up
        expect skipped is 0
        expect delivered is 10
        expect read-twice is 2
        expect promises kept",
    );
}

#[test]
fn transactions_and_processors_go_on_after_each_move() {
    let mut lab = Lab::with(two_clusters("active-passive").set("mirror.consumer.isolation.level", "read_committed"));
    lab.play(
        "create topic orders
        create topic invoices
        add producer shop topic=orders rate=20 transactional.id=shop transaction-size=4
        add processor biller from=orders to=invoices transactional.id=biller isolation.level=read_committed",
    );
    for way in ["fail over", "fail back"] {
        lab.play(&format!("wait 3s\n {way}"));
        let (committed, processed) = (client(&lab, "shop").committed, client(&lab, "biller").processed);
        lab.act(&format!("wait until producer shop committed at least {}", committed + 3));
        lab.act(&format!("wait until processor biller processed at least {}", processed + 12));
    }
    lab.play("stop producer shop\n wait until processor biller caught-up\n expect promises kept");
    lab.expect("records invoices read_committed is at least 12 in east");
}

#[test]
fn clients_wait_for_a_standby_that_fails_midway() {
    let mut lab = shop(two_clusters("active-passive"));
    let abandoned = lab.begin(&"fail over".parse().unwrap()).unwrap();
    lab.play("kill all nodes in east\n wait 70s");
    drop(abandoned);
    assert_refused(&mut lab, "fail back", "still on their way to east");
    lab.play(
        "restart consumer billing\n reset\n wait until records orders is 0 in east\n send 1 record to orders from shop\n wait until consumer billing caught-up",
    );
    lab.expect("consumer billing received 6");
}

#[test]
fn a_failover_that_cannot_be_moves_nobody() {
    let mut lab = shop(two_clusters("active-passive"));
    assert_refused(&mut lab, "fail back", "nothing to fail back");
    for (slip, meant) in
        [("failover", "`fail over`"), ("fail-over to east", "`fail over`"), ("failback", "`fail back`")]
    {
        assert!(slip.parse::<Action>().unwrap_err().to_string().ends_with(meant), "{slip}");
    }
    assert_refused(&mut lab, "fail over to west", "west is the primary");
    assert_refused(&mut lab, "fail over to north", "there is no region \"north\"");
    assert_refused(&mut lab, "kill mirror east->west", "enabled are west->east");
    assert_refused(&mut lab, "set consumer billing region=east", "keeps its region");
    assert_refused(&mut lab, "kill consumer billing in east", "consumer billing is in west, not in east");
    lab.act("kill all controllers in east");
    assert_refused(&mut lab, "fail over", "no controller is active in east");
    lab.act("kill region east");
    assert_refused(&mut lab, "fail over", "no broker runs in east");
    lab.play("reset\n create topic payments\n create topic totals\n add streams ada app=totals\n wait until settled");
    assert_refused(&mut lab, "fail over", "Streams instance \"ada\" cannot fail over");
    assert!(lab.failovers().is_empty() && client(&lab, "billing").is_alive);
    lab.play("remove streams ada\n fail over");
    assert_refused(&mut lab, "fail over", "`fail back` first");
}
