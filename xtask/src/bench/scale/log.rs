//! A node's restart with a long log, which is in the page cache.

use anyhow::{Result, ensure};

use super::{Cost, rss_mib, seconds};
use crate::bench::load::{PARTITIONS, Reader, complete, fill, writers};
use crate::bench::subject::{Subject, Topic};
use crate::bench::workload::LARGE_RECORDS;

pub(super) fn measure(subject: &mut Subject, megabytes: usize) -> Result<Vec<Cost>> {
    let mut topic = subject.open_topic(PARTITIONS, &[])?;
    fill(subject, &mut topic, megabytes * 1_000_000)?;
    let mut costs = vec![Cost::of_all("RSS, MiB", rss_mib(subject)?)];

    // The kill comes first, while the log is as unsynced as it can be.
    subject.cluster.node(1).kill()?;
    costs.push(Cost::of_all(
        "Start after `kill -9`, until every partition takes a write, s",
        start(subject, &mut topic)?,
    ));
    let stop = seconds(|| subject.cluster.node(1).stop().and_then(|status| require_clean(subject, status)))?;
    costs.push(Cost::of_all("A clean stop, which syncs, s", stop));
    costs.push(Cost::constant("Start after that, s", start(subject, &mut topic)?));
    let read = async {
        let mut reader = Reader::at_start(&topic).await?;
        reader.read_to(&[1; PARTITIONS]).await.map(drop)
    };
    costs.push(Cost::constant("The first read of each partition's oldest segment, s", seconds(|| complete(read))?));
    subject.close_topic(topic).map(|()| costs)
}

fn start(subject: &mut Subject, topic: &mut Topic) -> Result<f64> {
    seconds(|| subject.cluster.node(1).start().and_then(|()| writers(subject, topic, &LARGE_RECORDS)).map(drop))
}

/// A JVM reports the signal that stopped it.
fn require_clean(subject: &Subject, status: std::process::ExitStatus) -> Result<()> {
    ensure!(matches!(status.code(), Some(0 | 143)), "the node ended with {status}\n{}", subject.cluster.logs());
    Ok(())
}
