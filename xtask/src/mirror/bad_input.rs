//! Sources that lose records, records that the target refuses, and flows in a circle. Each check demands both the
//! mirror's report, with the right offsets in it, and the right records on the target.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};
use xtask::process::{Signal, run};

use super::judge::Copied;
use super::process::Mirror;
use super::route::{ALARMS, Route};
use super::witness::Logs;

const VALUE_BYTES: usize = 100;
/// Longer than a fetch waits at a broker, so that a paused mirror has none that new records could still answer.
const FETCH_WAIT: Duration = Duration::from_millis(1500);

/// Once while the mirror is stopped, and once while it is paused. The new topic is always longer than the old, so that
/// the mirror's offset is valid in it.
pub fn recreated(route: &Route) -> Result<String> {
    let (source, topic) = (&route.source, &route.topic);
    let (mut mirror, mut expected) = begin(route, 100)?;
    for (is_stopped, old, new) in [(true, 100, 150), (false, 150, 200)] {
        behind_its_back(&mut mirror, is_stopped, || {
            source.delete(topic)?;
            source.create(topic, 1)?;
            source.put(topic, 0, new, VALUE_BYTES)
        })?;
        mirror.wait_until_said(&[&format!("{topic}-0 deleted and recreated"), &format!("offset {old},")], 1)?;
        expected[0].extend(&source.read(topic)?[0]);
        route.wait_for_copy(&mut mirror, topic, &expected)?;
    }
    route.require_exact_copy(&mut mirror, &expected).map(|_| String::new())
}

/// To a fetch, retention and a request to delete records are the same thing.
pub fn overtaken(route: &Route) -> Result<String> {
    let (source, topic) = (&route.source, &route.topic);
    let (mut mirror, mut expected) = begin(route, 100)?;
    for (is_stopped, end) in [(true, 100), (false, 200)] {
        behind_its_back(&mut mirror, is_stopped, || {
            if !is_stopped {
                sleep(FETCH_WAIT);
            }
            source.put(topic, 0, 100, VALUE_BYTES)?;
            source.trim(topic, 0, end + 30)
        })?;
        mirror.wait_until_said(&[&format!("missed offsets {end} to {} of {topic}-0", end + 29)], 1)?;
        expected[0].extend(&source.read(topic)?[0]);
        route.wait_for_copy(&mut mirror, topic, &expected)?;
    }
    route.require_exact_copy(&mut mirror, &expected).map(|_| String::new())
}

/// The log loses its tail, as in a power cut or an unclean election. The first time it is then shorter than the
/// mirror's position. The second time new records have filled it past that position, and only epochs tell.
pub fn truncated(route: &Route) -> Result<String> {
    let log = route.source_node().data().join(format!("{}-0", route.topic));
    let (mut mirror, mut expected) = begin(route, 100)?;
    lose_records(route, &mut mirror, &mut expected, &log, 20)?;
    lose_records(route, &mut mirror, &mut expected, &log, 80)?;
    route.require_exact_copy(&mut mirror, &expected).map(|_| String::new())
}

/// The metadata goes back too, and with it the leader epoch. Nothing tells where the logs part, so records may repeat.
pub fn restored(route: &Route) -> Result<String> {
    let data = route.source_node().data();
    let (mut mirror, mut expected) = begin(route, 100)?;
    lose_records(route, &mut mirror, &mut expected, &data, 80)?;
    Ok(format!("{} repeats", route.compare(&route.copy_of(&route.topic), &expected)?.repeats))
}

/// Backs up `folder`, lets the mirror copy 50 more records, puts the backup back and writes `added` others.
fn lose_records(route: &Route, mirror: &mut Mirror, expected: &mut Logs, folder: &Path, added: usize) -> Result<()> {
    let (source, topic, backup) = (&route.source, &route.topic, route.source_node().data().with_extension("backup"));
    let while_down = |act: &dyn Fn() -> Result<()>| {
        route.source_node().stop()?;
        act()?;
        route.source_node().start()?;
        route.source_node().wait_until_listening()?;
        source.ends(topic).map(drop)
    };
    let kept = source.read(topic)?[0].len();
    while_down(&|| run(Command::new("cp").arg("-a").arg(folder).arg(&backup)).map(drop))?;
    // Each start raises the leader epoch. After this one, a restored node does not reach that of the lost records.
    while_down(&|| Ok(()))?;
    source.put(topic, 0, 50, VALUE_BYTES)?;
    expected[0].extend(&source.read(topic)?[0][kept..]);
    route.wait_for_copy(mirror, topic, expected)?;

    behind_its_back(mirror, true, || {
        while_down(&|| Ok(fs::remove_dir_all(folder).and_then(|()| fs::rename(&backup, folder))?))?;
        source.put(topic, 0, added, VALUE_BYTES)
    })?;
    mirror.wait_until_said(&[&format!("{topic}-0 truncated below offset {}", kept + 50)], 1)?;
    expected[0].extend(&source.read(topic)?[0][kept..]);
    route.wait_for_copy(mirror, topic, expected).map(drop)
}

pub fn too_large(route: &Route) -> Result<String> {
    let (source, topic, copy) = (&route.source, &route.topic, route.copy_of(&route.topic));
    source.create(topic, 2)?;
    route.target.create(&copy, 2)?;
    route.target.configure(&copy, "max.message.bytes", Some("20000"))?;
    // Those around it fit one by one, but not as one batch.
    for (records, bytes) in [(100, 1_000), (1, 50_000), (100, 1_000)] {
        source.put(topic, 0, records, bytes)?;
    }
    let mut mirror = route.mirror(&["sync.topic.configs.enabled=false"])?;
    let report = [&*format!("is stuck at offset 100 of {topic}-0"), "max.message.bytes"];
    mirror.wait_until_said(&report, 1)?;
    // A restart is no way past it.
    mirror.stop()?;
    mirror.start_again()?;
    mirror.wait_until_said(&report, 2)?;

    source.put(topic, 1, 10, VALUE_BYTES)?;
    let all = source.read(topic)?;
    let mut passable = all.clone();
    passable[0].truncate(100);
    route.wait_for_copy(&mut mirror, topic, &passable)?;

    route.target.configure(&copy, "max.message.bytes", Some("100000"))?;
    mirror.wait_until_said(&[&format!("got past offset 100 of {topic}-0")], 1)?;
    route.require_exact_copy(&mut mirror, &all).map(|_| String::new())
}

/// Both flows keep names. The files differ only in whether the pattern of the way back also takes the other's topic.
pub fn circle(route: &Route) -> Result<String> {
    let (source, target, topic) = (&route.source, &route.target, &route.topic);
    let (ours, theirs) = (format!("{topic}-a"), format!("{topic}-b"));
    for (site, topic) in [(source, &ours), (target, &theirs)] {
        site.create(topic, 1)?;
        site.put(topic, 0, 50, VALUE_BYTES)?;
    }
    let (there, back) = (format!("{}->{}", source.alias, target.alias), format!("{}->{}", target.alias, source.alias));
    let start = |pattern: &str| {
        let flows = format!("{there}.topics={ours}\n{back}.enabled=true\n{back}.topics={pattern}");
        route.mirror(&["replication.policy.class=org.apache.kafka.connect.mirror.IdentityReplicationPolicy", &flows])
    };

    let before = [source.topics()?, target.topics()?];
    let mut mirror = start(&format!("{topic}-[ab]"))?;
    let status = mirror.wait()?;
    ensure!(status.code().is_some_and(|code| code != 0), "the mirror ended with {status}");
    let has_explained = !mirror.said(&["circle", &ours, &source.alias, &target.alias])?.is_empty();
    ensure!(has_explained, "the mirror did not name the circle");
    ensure!([source.topics()?, target.topics()?] == before, "the mirror created topics before it refused");

    let mut mirror = start(&theirs)?;
    let ends = || {
        Ok::<_, anyhow::Error>([source.ends(&ours)?, source.ends(&theirs)?, target.ends(&ours)?, target.ends(&theirs)?])
    };
    mirror.wait_for("both copies", || Ok((ends()? == [[50]; 4]).then_some(())))?;
    // A restart looks for topics again, and so finds the copies.
    mirror.stop()?;
    mirror.start_again()?;
    source.put(&ours, 0, 1, VALUE_BYTES)?;
    target.put(&theirs, 0, 1, VALUE_BYTES)?;
    mirror.wait_for("both copies to grow", || Ok((ends()? == [[51]; 4]).then_some(())))?;
    mirror.stop()?;
    ensure!(ends()? == [[51]; 4], "records went round: the logs end at {:?}", ends()?);
    let is_equal = route.compare(&ours, &source.read(&ours)?)? == Copied { records: 51, repeats: 0 };
    ensure!(is_equal, "{ours} differs from its copy");
    mirror.require_never_said(&ALARMS).map(|()| String::new())
}

/// A mirror that has copied the route's new topic of one partition, and has had nothing to report.
fn begin(route: &Route, records: usize) -> Result<(Mirror, Logs)> {
    route.source.create(&route.topic, 1)?;
    route.source.put(&route.topic, 0, records, VALUE_BYTES)?;
    let mut mirror = route.mirror(&[])?;
    route.catch_up(&mut mirror)?;
    mirror.require_never_said(&ALARMS)?;
    Ok((mirror, route.source.read(&route.topic)?))
}

/// A mirror that was stopped has only its stored position to go by. One that was paused has its memory too.
fn behind_its_back(mirror: &mut Mirror, is_stopped: bool, act: impl FnOnce() -> Result<()>) -> Result<()> {
    if is_stopped {
        mirror.stop().and_then(|()| act()).and_then(|()| mirror.start_again())
    } else {
        mirror.signal(Signal::STOP).and_then(|()| act()).and_then(|()| mirror.signal(Signal::CONT))
    }
}
