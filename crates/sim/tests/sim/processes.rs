//! Killing, pausing and rebooting simulated processes, and driving the simulation.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use klamm_host::{Host, Instant, Open, TimedOut};
use klamm_sim::Sim;

use crate::{MINUTE, Pair, SECOND, receive, send};

/// Counts the seconds in which a process runs.
fn start_ticking(host: &Host) -> Arc<AtomicU64> {
    let ticks = Arc::new(AtomicU64::new(0));
    let (counter, clock) = (Arc::clone(&ticks), host.clone());
    let ticking = async move {
        loop {
            clock.sleep(SECOND).await;
            counter.fetch_add(1, Relaxed);
        }
    };
    host.spawn(ticking).detach();
    ticks
}

#[test]
fn destructors_of_a_killed_process_reach_no_disk() {
    struct SaysGoodbye(Host, Arc<AtomicU64>);
    impl Drop for SaysGoodbye {
        fn drop(&mut self) {
            let _ = self.0.disk().replace(Path::new("clean"), b"");
            self.1.fetch_add(1, Relaxed);
        }
    }
    let sim = Sim::new(1);
    let (machine, drops) = (sim.machine("one"), Arc::new(AtomicU64::new(0)));
    let host = machine.boot();
    let guard = SaysGoodbye(host.clone(), Arc::clone(&drops));
    let waiting = async move {
        guard.0.sleep(MINUTE).await;
        drop(guard)
    };
    host.spawn(waiting).detach();
    sim.run_for(SECOND);
    machine.kill();
    assert_eq!((drops.load(Relaxed), sim.next_event()), (1, None));
    assert_eq!(machine.boot().disk().list(Path::new("/")).unwrap(), []);
}

#[test]
fn process_may_kill_itself() {
    let sim = Sim::new(1);
    let machine = sim.machine("one");
    let host = machine.boot();
    let (ticks, own) = (start_ticking(&host), machine.clone());
    host.spawn(async move { own.kill() }).detach();
    sim.run_for(MINUTE);
    assert_eq!((machine.is_running(), ticks.load(Relaxed), Arc::strong_count(&ticks)), (false, 0, 1));
}

#[test]
fn paused_process_stands_still_while_its_kernel_accepts_and_buffers() {
    let pair @ Pair { sim, client, server, listener } = &Pair::new();
    let ticks = start_ticking(&server.host);
    sim.run_for(3 * SECOND);
    server.machine.pause();
    let stream = pair.finish(client.host.connect(&listener.address())).unwrap();
    pair.finish(send(&stream, b"buffered")).unwrap();
    sim.run_for(MINUTE);
    assert_eq!(ticks.load(Relaxed), 3);
    server.machine.resume();
    sim.run_for(SECOND / 2);
    assert_eq!(ticks.load(Relaxed), 4);
    assert_eq!(pair.finish(async { receive(&listener.accept().await?, 8).await }).unwrap(), b"buffered");
}

#[test]
fn dropping_the_simulation_drops_every_task() {
    let sim = Sim::new(1);
    let ticks = start_ticking(&sim.machine("one").boot());
    sim.machine("one").pause();
    sim.run_for(MINUTE);
    drop(sim);
    assert_eq!(Arc::strong_count(&ticks), 1);
}

#[test]
fn skew_moves_only_one_calendar() {
    let Pair { sim, client, server, .. } = &Pair::new();
    sim.set_calendar_ms(1_000_000);
    client.machine.set_clock_skew_ms(-5000);
    sim.run_for(SECOND);
    assert_eq!((client.host.calendar_ms(), server.host.calendar_ms()), (996_000, 1_001_000));
    assert_eq!(client.host.now(), server.host.now());
}

#[test]
fn offloaded_work_lasts_as_long_as_its_disk_operations_and_dies_with_its_process() {
    let sim = Sim::new(1);
    let machine = sim.machine("one");
    let host = machine.boot();
    let file = host.disk().open(Path::new("file"), Open::New).unwrap();
    machine.disk().set_delay(SECOND);
    let writer = Arc::clone(&file);
    sim.block_on(MINUTE, host.blocking(move || writer.write_at(0, b"a").and(writer.sync()))).unwrap().unwrap();
    assert_eq!(sim.now().since_origin().as_secs(), 2);

    let syncing = host.blocking(move || file.sync());
    sim.run_for(SECOND / 2);
    let never_started = host.blocking(|| panic!("the process is dead"));
    machine.kill();
    assert!(sim.block_on(MINUTE, syncing).is_err() && sim.block_on(MINUTE, never_started).is_err());
}

#[test]
fn driving_stops_at_the_condition_or_the_limit() {
    let sim = Sim::new(1);
    let ticks = start_ticking(&sim.machine("one").boot());
    assert_eq!(sim.run_until_true(MINUTE, || ticks.load(Relaxed) == 5), Ok(()));
    assert_eq!((sim.now(), sim.next_event()), (Instant::ORIGIN + 5 * SECOND, Some(Instant::ORIGIN + 6 * SECOND)));
    assert_eq!(sim.run_until_true(MINUTE, || false), Err(TimedOut));
    assert_eq!(ticks.load(Relaxed), 65);
}

#[test]
fn cancelled_timer_leaves_nothing_to_do() {
    let sim = Sim::new(1);
    let host = sim.machine("one").boot();
    sim.block_on(MINUTE, host.timeout(MINUTE, host.sleep(SECOND))).unwrap().unwrap();
    assert_eq!(sim.next_event(), None);
}

#[test]
#[should_panic(expected = "a task panicked on machine \"broker-2\" at 3s (seed 9): broken invariant")]
fn panic_names_machine_time_and_seed() {
    let sim = Sim::new(9);
    let host = sim.machine("broker-2").boot();
    let pause = host.sleep(3 * SECOND);
    let _task = host.spawn(async {
        pause.await;
        panic!("broken invariant");
    });
    sim.run_for(MINUTE);
}

#[test]
#[should_panic(expected = "a task keeps running without time passing on machine \"one\"")]
fn spinning_task_is_named() {
    let sim = Sim::new(1);
    let _task = sim.machine("one").boot().spawn(std::future::poll_fn(|context| {
        context.waker().wake_by_ref();
        std::task::Poll::<()>::Pending
    }));
    sim.run_for(SECOND);
}
