//! Many partitions on three nodes, each of which has a replica of every one.

use std::collections::BTreeMap;

use anyhow::Result;
use klamm_wire::batch::Producer;

use super::{Cost, idle_cpu, rss_mib, seconds};
use crate::bench::admin::{Route, outcome_of, produce_request};
use crate::bench::link::{Link, require_no_error};
use crate::bench::subject::{Subject, whole_routes};
use crate::bench::workload::SINGLE_RECORDS;

const PER_TOPIC: usize = 100;
/// The benchmark's own requests go to node 1.
const VICTIM: i32 = 3;

pub(super) fn measure(subject: &mut Subject, partitions: usize) -> Result<Vec<Cost>> {
    let topics = Vec::from_iter((0..partitions / PER_TOPIC).map(|number| format!("many-{number}")));
    let creation = seconds(|| {
        for topic in &topics {
            subject.retry("a topic to be created", |link| link.create_topic(topic, (PER_TOPIC, 3), &[]))?;
        }
        write_to_all(subject, &topics)
    })?;
    let mut costs = vec![
        Cost::of_all("Creation, until each has taken a write, s", creation),
        Cost::of_all("Idle CPU of all nodes, ms a second", idle_cpu(subject)?),
        Cost::of_all("RSS of all nodes, MiB", rss_mib(subject)?),
    ];

    let kill = seconds(|| subject.cluster.node(VICTIM).kill().and_then(|()| write_to_all(subject, &topics)))?;
    costs.push(Cost::constant("Failover after `kill -9`, with 9 s of session timeout, s", kill));
    costs.push(Cost::of_all("Restart after that, until every ISR is whole, s", restart(subject, &topics)?));
    // The victim leads nothing now.
    let stop = seconds(|| subject.cluster.node(VICTIM - 1).stop().and_then(|_| write_to_all(subject, &topics)))?;
    costs.push(Cost::of_all("A clean stop, with its failover, s", stop));
    costs.push(Cost::of_all("Restart after that, s", restart(subject, &topics)?));
    Ok(costs)
}

fn restart(subject: &mut Subject, topics: &[String]) -> Result<f64> {
    let down = Vec::from_iter(subject.cluster.nodes().iter().filter(|node| node.pid().is_none()).map(|node| node.id));
    seconds(|| {
        down.iter().try_for_each(|&id| subject.cluster.node(id).start())?;
        let whole = |topic: &String| subject.retry("whole ISRs", |link| whole_routes(link, topic, PER_TOPIC, 3));
        topics.iter().map(whole).try_for_each(|routes| routes.map(drop))
    })
}

/// One record to each partition, with acks=all. An attempt that fails may leave some, and nobody counts them.
fn write_to_all(subject: &mut Subject, topics: &[String]) -> Result<()> {
    let batch = SINGLE_RECORDS.batch(Producer::NONE).freeze();
    topics.iter().try_for_each(|topic| {
        subject.retry("every partition to take a write", |link| {
            let mut led = BTreeMap::<u16, Vec<Route>>::new();
            link.routes(topic, PER_TOPIC)?.into_iter().for_each(|it| led.entry(it.leader_port).or_default().push(it));
            // A dead leader fails the attempt before anything is written.
            let links = led.keys().map(|&port| Link::open(port)).collect::<Result<Vec<_>>>()?;
            links.into_iter().zip(led.values()).try_for_each(|(mut link, routes)| {
                let request = produce_request(routes.iter().map(|route| (route, batch.clone())));
                require_no_error(outcome_of(&link.call(&request)?))
            })
        })
    })
}
