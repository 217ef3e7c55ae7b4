//! Faults of processes, links, disks and clocks.

use std::time::Duration;

use klamm_events::{Event, NodeEvent};
use klamm_host::Address;
use klamm_lab::internal::{LabError, Target};
use klamm_wire::NodeId;

use crate::harness::*;

const SECOND: Duration = Duration::from_secs(1);

pub fn fast() -> Topology {
    Topology { fast_failover: true, ..Topology::default() }
        .set("offsets.topic.num.partitions", 1)
        .set("transaction.state.log.num.partitions", 1)
}

/// Broker 1 leads orders-0, which holds one record from `shop`.
pub fn shop(topology: Topology, settings: &[(&str, &str)]) -> Lab {
    let mut lab = Lab::with(topology);
    lab.act("create topic orders replicas=1,2,3");
    lab.add_producer("shop", None, settings);
    lab.play("send 1 record to orders from shop\n wait until high-watermark orders-0 is 1");
    lab
}

pub fn time_of(lab: &mut Lab, action: &str) -> Duration {
    let start = lab.sim().now();
    lab.act(action);
    lab.sim().now() - start
}

#[test]
fn a_one_way_cut_lets_the_write_in_and_keeps_the_answer_out() {
    let mut lab = shop(fast(), &[]);
    lab.act("cut broker 1 client shop one-way");
    let _sending = lab.begin(&"send 1 record to orders from shop".parse().unwrap()).unwrap();
    lab.play("wait 1s\n expect high-watermark orders-0 is 2\n expect acknowledged is 1");
    lab.play("heal\n wait until acknowledged is 2 timeout 1s");
}

#[test]
fn a_throttled_follower_falls_out_of_the_isr_and_heal_ends_its_wait() {
    let mut lab = shop(fast(), &[]);
    lab.play(
        "throttle broker 3 1kB/s
         send 2000 records to orders from shop
         expect isr orders-0 is 1,2
         expect log-end orders-0 on broker 3 is at most 1000
         heal
         wait until log-end orders-0 on broker 3 is 2001 timeout 2s",
    );
}

#[test]
fn a_half_open_connection_costs_the_clients_timeout_and_a_reset_one_does_not() {
    let mut lab = shop(fast(), &[("request.timeout.ms", "4000")]);
    lab.act("disconnect client shop");
    assert!(time_of(&mut lab, "send 1 record to orders from shop") < SECOND);
    lab.act("half-open client shop");
    assert!(time_of(&mut lab, "send 1 record to orders from shop") >= 4 * SECOND);
    lab.play("expect acknowledged is 3\n expect log-end orders-0 is 3");
}

#[test]
fn latency_and_slow_links_and_disks_lengthen_an_acknowledgement() {
    let ms = Duration::from_millis;
    let mut lab = shop(Topology { latency: ms(10), disk_latency: ms(30), ..fast() }, &[("linger.ms", "0")]);
    let mut takes = |action: &str, least: u64| {
        lab.play(&format!("{action}\n wait 2s"));
        let time = time_of(&mut lab, "send 1 record to orders from shop");
        assert!((ms(least)..ms(least * 2)).contains(&time), "after {action}: {time:?}");
    };
    takes("slow disk broker 2 200ms", 40);
    // The first flush of a log syncs its names too.
    takes("set topic orders flush.messages=1\n send 1 record to orders from shop", 270);
    takes("heal", 70);
    takes("slow client shop broker 2 100ms", 70);
    takes("slow client shop all brokers 100ms", 270);
}

#[test]
fn a_skewed_clock_shows_in_timestamps() {
    let mut lab = shop(fast(), &[]);
    for skewed in ["client shop by 2h", "broker 1 by -2h"] {
        lab.play(&format!(
            "skew clock {skewed}
             send 1 record to orders from shop
             expect producer shop got INVALID_TIMESTAMP
             heal
             send 1 record to orders from shop"
        ));
    }
    lab.expect("log-end orders-0 is 3");
}

#[test]
fn the_clock_of_a_client_from_outside_is_its_own() {
    let mut lab = shop(Topology { outside: vec![Address::new("outside", 1); 3], ..fast() }, &[]);
    lab.act("skew clock client shop by 1m");
    assert!(
        matches!(lab.attempt("skew clock client app by 1m"), Err(LabError::Invalid(why)) if why.contains("real clock"))
    );
}

#[test]
fn a_restart_is_a_clean_stop_and_a_new_process() {
    let mut lab = shop(fast(), &[]);
    lab.play("restart leader orders-0\n wait until settled\n expect leader orders-0 is 2\n expect leader-epoch orders-0 is 1");
    lab.play("restart all nodes\n wait until settled\n expect log-end orders-0 is 1\n expect promises kept");
    assert!(!lab.events().iter().any(|event| matches!(event, Event::Node(NodeEvent::Failed { .. }))));
    lab.act("pause broker 3");
    assert!(
        matches!(lab.attempt("restart all brokers"), Err(LabError::Failed(why)) if why.contains("broker 3 is paused"))
    );
}

#[test]
fn a_rack_is_struck_as_one() {
    let mut lab = Lab::with(Topology { fast_failover: true, ..Topology::named("racks").unwrap() });
    assert_eq!(lab.resolve_all(&Target::Rack("a".into())), Ok(vec![NodeId(1), NodeId(4)]));
    lab.play(
        "create topic near replicas=1,4
         isolate rack a
         send 3 records to near
         expect high-watermark near-0 is 3
         wait until broker 1 is fenced
         wait until broker 4 is fenced
         expect broker 2 is unfenced
         heal
         wait until settled",
    );
    assert_eq!(lab.act("kill rack a"), "broker 1 is dead; broker 4 is dead");
    lab.act("wait until leader near-0 is none");
}

#[test]
fn power_lost_everywhere_loses_what_was_not_synced() {
    let losses = |settings: &str| {
        let lost = |seed| {
            let mut lab = Lab::seeded(fast(), seed);
            lab.play(&format!(
                "create topic orders {settings}\n send 50 records to orders\n power-off all nodes\n reset\n wait until settled"
            ));
            lab.expect("promises kept");
            lab.audit().lost
        };
        (1..=4).map(lost).sum::<u64>()
    };
    assert!(losses("") > 0);
    assert_eq!(losses("flush.messages=1"), 0);
}

#[test]
fn the_active_controller_can_be_waited_for() {
    let mut lab = Lab::with(fast());
    let first = lab.resolve(&Target::ActiveController).unwrap().0 - 100;
    lab.play(&format!(
        "expect active controller is {first}\n pause active controller\n expect active controller is none"
    ));
    lab.play(&format!(
        "wait until active controller is not {first}\n kill all controllers\n expect active controller is none"
    ));
}

#[test]
fn every_named_topology_serves() {
    for name in Topology::NAMES {
        Lab::with(Topology::named(name).unwrap())
            .play("create topic t\n send 1 record to t\n expect acknowledged is 1");
    }
    assert!(Topology::named("rack").unwrap_err().contains("did you mean \"racks\"?"));
}
