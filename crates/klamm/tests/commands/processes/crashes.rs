//! Three nodes, each a broker and a controller, are killed and frozen under load.
//!
//! `KLAMM_CRASH_ROUNDS=100 cargo test -p klamm crashes` goes on for longer.

use std::thread::sleep;
use std::time::Duration;

use xtask::cluster::Controllers;
use xtask::load::{Load, PARTITIONS, TOPIC};

use super::Servers;

const QUICK_FAILOVER: &[(&str, &str)] = &[
    ("broker.heartbeat.interval.ms", "200"),
    ("broker.session.timeout.ms", "1500"),
    ("controller.quorum.fetch.timeout.ms", "1000"),
    ("controller.quorum.election.timeout.ms", "500"),
    ("replica.lag.time.max.ms", "2000"),
    ("replica.fetch.backoff.ms", "100"),
];

#[derive(Clone, Copy, Debug)]
enum Fault {
    KillLeader,
    /// It wakes believing that it still leads, with requests waiting in its sockets.
    FreezeLeader,
    /// It is back before the controller misses it.
    RestartLeaderAtOnce,
    /// It dies with records that no follower has, and must drop them when it is back.
    KillLeaderAheadOfFollowers,
    KillAll,
}

const FAULTS: [Fault; 5] = [
    Fault::KillLeader,
    Fault::FreezeLeader,
    Fault::RestartLeaderAtOnce,
    Fault::KillLeaderAheadOfFollowers,
    Fault::KillAll,
];

#[test]
fn nothing_acknowledged_is_lost_or_duplicated() {
    let rounds = std::env::var("KLAMM_CRASH_ROUNDS").map_or(FAULTS.len(), |text| text.parse().expect("a number"));
    let mut servers = Servers::start(3, Controllers::Combined, QUICK_FAILOVER);
    let load = servers.load();
    load.wait_for_new_writes(&mut servers.cluster, "at the start").unwrap();
    for (round, fault) in FAULTS.into_iter().cycle().take(rounds).enumerate() {
        let leader = servers.wait_for("every ISR to be whole", |servers| {
            let partitions = servers.partitions(1, TOPIC);
            let whole = partitions.iter().filter(|each| each.isr_nodes.len() == 3 && each.leader_id > 0).count();
            (whole == PARTITIONS).then(|| partitions[round % PARTITIONS].leader_id)
        });
        eprintln!("round {round}: {fault:?}, with leader {leader}");
        strike(fault, leader, &mut servers, &load);
        servers.cluster.launch().unwrap();
        servers.cluster.wait_until_listening().unwrap();
        load.wait_for_new_writes(&mut servers.cluster, "with every node back").unwrap();
    }
    servers.finish(load);
}

fn strike(fault: Fault, leader: i32, servers: &mut Servers, load: &Load) {
    let followers = || (1..=3).filter(|id| *id != leader);
    match fault {
        Fault::KillLeader => {
            servers.node(leader).kill().unwrap();
            load.wait_for_new_writes(&mut servers.cluster, "without the killed leader").unwrap();
        }
        Fault::FreezeLeader => {
            servers.node(leader).pause().unwrap();
            load.wait_for_new_writes(&mut servers.cluster, "without the frozen leader").unwrap();
            servers.node(leader).resume().unwrap();
        }
        Fault::RestartLeaderAtOnce => servers.node(leader).kill().unwrap(),
        Fault::KillLeaderAheadOfFollowers => {
            followers().for_each(|id| servers.node(id).pause().unwrap());
            sleep(Duration::from_millis(300));
            servers.node(leader).kill().unwrap();
            followers().for_each(|id| servers.node(id).resume().unwrap());
            load.wait_for_new_writes(&mut servers.cluster, "without the leader that was ahead").unwrap();
        }
        Fault::KillAll => (1..=3).for_each(|id| servers.node(id).kill().unwrap()),
    }
}
