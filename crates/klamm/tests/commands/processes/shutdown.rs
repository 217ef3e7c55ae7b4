//! SIGTERM: a controlled shutdown.

use xtask::cluster::{Controllers, FIRST_CONTROLLER};
use xtask::load::{PARTITIONS, TOPIC};

use super::{Servers, output};

/// No session ends within a test, so only a handover can move leadership.
const ENDLESS_SESSIONS: &[(&str, &str)] =
    &[("broker.session.timeout.ms", "3600000"), ("broker.heartbeat.interval.ms", "200")];

#[test]
fn a_rolling_restart_hands_leadership_over_and_loses_nothing() {
    let mut servers = Servers::start(3, Controllers::Separate(1), ENDLESS_SESSIONS);
    let load = servers.load();
    for (leaving, staying) in [(1, 2), (2, 3), (3, 1)] {
        assert!(servers.node(leaving).stop().unwrap().success());
        servers.wait_for("the others to lead", |servers| {
            let partitions = servers.partitions(staying, TOPIC);
            let moved = partitions.iter().filter(|each| ![-1, leaving].contains(&each.leader_id));
            (moved.filter(|each| !each.isr_nodes.contains(&leaving)).count() == PARTITIONS).then_some(())
        });
        load.wait_for_new_writes(&mut servers.cluster, "on two brokers").unwrap();

        servers.node(leaving).start().unwrap();
        servers.wait_for("the broker to be back in every ISR", |servers| {
            servers.partitions(staying, TOPIC).iter().all(|each| each.isr_nodes.contains(&leaving)).then_some(())
        });
    }
    servers.finish(load);
    assert!(!output(servers.node(FIRST_CONTROLLER)).contains("unclean"));
}

#[test]
fn the_last_nodes_stop_though_no_controller_answers() {
    let mut servers = Servers::start(3, Controllers::Combined, &[("broker.session.timeout.ms", "3000")]);
    for id in 1..=3 {
        assert!(servers.node(id).stop().unwrap().success(), "node {id}");
    }
}
