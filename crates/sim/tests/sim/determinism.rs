//! Equal seeds give equal runs, in any process and whoever watches.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use klamm_host::{Address, Host, Open};
use klamm_sim::Sim;
use parking_lot::Mutex;

use crate::{SECOND, receive, send};

const NAMES: [&str; 3] = ["one", "two", "three"];

/// Keeps telling random peers random numbers, and what it was told before.
fn start_gossiping(host: Host) {
    let file = host.disk().open(Path::new("heard"), Open::OrCreate).unwrap();
    let listening = host.clone();
    let listen = async move {
        let listener = listening.listen(&Address::new("", 1)).await.unwrap();
        while let Ok(stream) = listener.accept().await {
            if let Ok(Ok(heard)) = listening.timeout(SECOND, receive(&stream, 1024)).await {
                file.write_at(0, &heard).unwrap();
            }
        }
    };
    host.spawn(listen).detach();
    let talking = host.clone();
    let talk = async move {
        loop {
            talking.sleep(Duration::from_millis(talking.random_below(50))).await;
            let peer = Address::new(NAMES[talking.random_below(3) as usize], 1);
            if let Ok(Ok(stream)) = talking.timeout(SECOND, talking.connect(&peer)).await {
                let heard = talking.disk().read(Path::new("heard")).unwrap().unwrap();
                let _ = send(&stream, &[&talking.random().to_be_bytes(), &heard[..]].concat()).await;
            }
        }
    };
    host.spawn(talk).detach();
}

fn trace(seed: u64, is_watched: bool) -> (u64, u64) {
    let sim = Sim::new(seed);
    if is_watched {
        let disk = sim.machine(NAMES[0]).disk().observe();
        sim.network().tap(move |_, _, _| drop(disk.read(Path::new("heard"))));
    }
    let machines = NAMES.map(|name| sim.machine(name));
    machines.iter().for_each(|machine| start_gossiping(machine.boot()));
    for machine in machines.iter().cycle().take(9) {
        sim.network().cut(machine, &machines[0]);
        sim.run_for(SECOND);
        machine.power_off();
        sim.network().heal_all();
        sim.run_for(SECOND);
        start_gossiping(machine.boot());
    }
    (sim.trace_hash(), sim.steps())
}

#[test]
fn seed_decides_the_trace_and_watching_does_not() {
    println!("trace: {:?}", trace(1, false));
    assert_eq!(trace(1, false), trace(1, true));
    assert_eq!((0..10).map(|seed| trace(seed, false).0).collect::<BTreeSet<_>>().len(), 10);
}

#[test]
fn another_process_gets_the_same_trace() {
    let other = Command::new(std::env::current_exe().unwrap()).args(["seed_decides_the_trace", "--nocapture"]).output();
    assert!(String::from_utf8(other.unwrap().stdout).unwrap().contains(&format!("trace: {:?}", trace(1, false))));
}

#[test]
fn seeds_reach_every_order_of_tasks_that_wake_together() {
    let order = |seed| {
        let (sim, order) = (Sim::new(seed), Arc::new(Mutex::new(Vec::new())));
        let host = sim.machine("one").boot();
        for number in 0..3 {
            let (order, pause) = (Arc::clone(&order), host.sleep(SECOND));
            let noting = async move {
                pause.await;
                order.lock().push(number)
            };
            host.spawn(noting).detach();
        }
        sim.run_for(SECOND);
        order.lock().clone()
    };
    assert_eq!((0..100).map(order).collect::<BTreeSet<_>>().len(), 6);
}
