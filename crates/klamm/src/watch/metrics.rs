//! The metrics. `docs/operations.md` lists them, and their names and labels are kept from release to release.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::SystemTime;

use klamm_broker::{REQUEST_TIME_BOUNDS, Traffic};
use klamm_events::{ControllerView, GroupView, MirrorView, ReplicaView, View};
use klamm_wire::{NodeId, TopicPartition};

use super::exposition::Exposition;
use super::{Subject, Watcher};
use crate::node_log::level;

pub(super) fn render(watcher: &Watcher) -> String {
    let (mut out, views) = (Exposition::default(), watcher.views());
    process(&mut out, watcher);
    if let Some(Subject::Node(monitor)) = watcher.subject.get()
        && let Some(measured) = monitor.traffic()
    {
        traffic(&mut out, &measured);
    }
    let mut transactions = BTreeMap::<_, u64>::new();
    for view in &views {
        match view {
            View::Broker(broker) => {
                let offset = broker.metadata_offset.0;
                out.add(("klamm_metadata_offset", "How far the broker has followed the metadata log."), &[], offset);
                let replicas = views.iter().filter_map(|it| if let View::Replica(it) = it { Some(it) } else { None });
                partitions(&mut out, broker.id, &Vec::from_iter(replicas));
            }
            View::Controller(view) => controller(&mut out, view),
            View::Group(view) => group(&mut out, view),
            View::Mirror(view) => mirror(&mut out, view),
            View::Transaction(view) => *transactions.entry(view.state).or_default() += 1,
            _ => {}
        }
    }
    for (state, count) in transactions {
        out.add(("klamm_transactions", "Transactional ids that this broker coordinates."), &[("state", &state)], count);
    }
    out.to_string()
}

fn process(out: &mut Exposition, watcher: &Watcher) {
    out.add(("klamm_build_info", "Always 1."), &[("version", &env!("CARGO_PKG_VERSION"))], 1);
    out.add(("klamm_ready", "Whether /readyz says so."), &[], u8::from(watcher.check_ready().is_ok()));
    for ((kind, severity), count) in watcher.events.lock().clone() {
        let metric = ("klamm_events_total", "What has happened, as the log names it.");
        out.add(metric, &[("event", &kind), ("level", &level(severity))], count);
    }
    let started = watcher.started.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    out.add(("process_start_time_seconds", "When the process started, since 1970."), &[], started.as_secs());
    if let Ok(files) = std::fs::read_dir("/dev/fd") {
        out.add(("process_open_fds", "Open files and sockets."), &[], files.count());
    }
    if let Some(bytes) = resident_bytes() {
        out.add(("process_resident_memory_bytes", "Memory in use, without the page cache."), &[], bytes);
    }
}

/// `None` on a system without `/proc`.
fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"))?;
    Some(kib.trim().parse::<u64>().ok()? * 1024)
}

fn of(partition: &TopicPartition) -> [(&'static str, &dyn Display); 2] {
    [("topic", &partition.topic), ("partition", &partition.index)]
}

fn traffic(out: &mut Exposition, traffic: &Traffic) {
    out.add(("klamm_connections", "Open connections to the broker's listeners."), &[], traffic.connections);
    let bounds = REQUEST_TIME_BOUNDS.map(|bound| bound.as_secs_f64());
    for times in &traffic.requests {
        let metric = ("klamm_request_seconds", "From the start of a request to its reply.");
        let labels: [(_, &dyn Display); 2] =
            [("api", &times.api), ("from", if times.is_internal { &"broker" } else { &"client" })];
        out.add_histogram(metric, &labels, (&bounds, &times.counts), times.total.as_secs_f64());
    }
    for it in &traffic.partitions {
        let labels = of(&it.partition);
        out.add(("klamm_partition_produced_bytes_total", "Batches that clients wrote."), &labels, it.produced_bytes);
        out.add(("klamm_partition_fetched_bytes_total", "Batches that clients read."), &labels, it.fetched_bytes);
    }
}

fn partitions(out: &mut Exposition, me: NodeId, replicas: &[&ReplicaView]) {
    let led = |is_counted: fn(&ReplicaView) -> bool| {
        replicas.iter().filter(|view| view.leader == Some(me) && is_counted(view)).count()
    };
    out.add(("klamm_replicas", "Replicas on this broker."), &[], replicas.len());
    out.add(("klamm_leaders", "Partitions that this broker leads."), &[], led(|_| true));
    let metric = ("klamm_under_replicated_partitions", "Of those, how many have a replica outside the ISR.");
    out.add(metric, &[], led(|view| view.isr.len() < view.replicas.len()));
    let metric = ("klamm_under_min_isr_partitions", "Of those, how many refuse writes with acks=all.");
    out.add(metric, &[], led(|view| view.isr.len() < view.min_isr));
    for view in replicas {
        let (labels, size) = (of(&view.partition), view.log.segments.iter().map(|segment| segment.bytes).sum::<u64>());
        out.add(
            ("klamm_partition_leader", "Whether this broker leads it."),
            &labels,
            u8::from(view.leader == Some(me)),
        );
        out.add(("klamm_partition_size_bytes", "Its segments on this broker."), &labels, size);
        out.add(("klamm_partition_log_start_offset", "The first offset."), &labels, view.log.start.0);
        out.add(("klamm_partition_log_end_offset", "The next offset."), &labels, view.log.end.0);
        out.add(("klamm_partition_high_watermark", "Where readers stop."), &labels, view.high_watermark.0);
        out.add(("klamm_partition_last_stable_offset", "Where read_committed stops."), &labels, view.last_stable.0);
    }
}

fn controller(out: &mut Exposition, view: &ControllerView) {
    out.add(("klamm_controller_active", "Whether this is the active controller."), &[], u8::from(view.active));
    out.add(("klamm_controller_voting", "0 while it refills an empty disk."), &[], u8::from(view.voting));
    out.add(("klamm_controller_term", "It rises with each election."), &[], view.term);
    out.add(("klamm_controller_applied_offset", "How far it has applied the metadata log."), &[], view.applied.0);
    // A standby may be behind, and a sum over all controllers should count each thing once.
    if view.active {
        let offline = view.partitions.iter().filter(|it| it.leader.is_none()).count();
        out.add(("klamm_offline_partitions", "Partitions without a leader."), &[], offline);
        for (state, is_fenced) in [("unfenced", false), ("fenced", true)] {
            let count = view.brokers.iter().filter(|it| it.fenced == is_fenced).count();
            out.add(("klamm_brokers", "Registered brokers."), &[("state", &state)], count);
        }
    }
}

fn group(out: &mut Exposition, view: &GroupView) {
    let group: (_, &dyn Display) = ("group", &view.group);
    out.add(("klamm_group_members", "Members of a group that this broker coordinates."), &[group], view.members.len());
    for committed in &view.offsets {
        let [topic, partition] = of(&committed.partition);
        out.add(
            ("klamm_group_committed_offset", "Where it would go on."),
            &[group, topic, partition],
            committed.offset.0,
        );
    }
}

fn mirror(out: &mut Exposition, view: &MirrorView) {
    let flow: (_, &dyn Display) = ("flow", &view.flow);
    out.add(
        ("klamm_mirror_troubled", "Whether something holds the flow up."),
        &[flow],
        u8::from(view.trouble.is_some()),
    );
    for it in view.partitions.iter().filter(|it| it.end.is_some()) {
        let [topic, partition] = of(&it.source);
        out.add(
            ("klamm_mirror_lag_offsets", "How far the copy is behind, as last seen."),
            &[flow, topic, partition],
            it.lag,
        );
    }
}
