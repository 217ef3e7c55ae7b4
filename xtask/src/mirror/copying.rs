//! What reaches the target while the mirror is killed or restarted, and while the source's topics change.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::process::Mirror;
use super::route::{ALARMS, Route};

pub const PARTITIONS: usize = 3;

/// Two mirrors copy one topic, one at each isolation level. One of them compresses.
pub fn kills(route: &Route) -> Result<String> {
    let (source, topic, twin) = (&route.source, &route.topic, route.twin());
    source.create(topic, PARTITIONS)?;
    source.start_load(topic)?;
    let isolation = format!("{}.consumer.isolation.level=read_committed", twin.source.alias);
    let codec = format!("{}.producer.compression.type=zstd", twin.target.alias);
    let mut mirrors = [(route, route.mirror(&[])?), (&twin, twin.mirror(&[&isolation, &codec])?)];
    let rounds = if route.stage.is_quick { 3 } else { 20 };
    for (route, mirror) in &mut mirrors {
        let positions = format!("mm2-offsets.{}.internal", route.source.alias);
        mirror.wait_for("a stored position", || Ok(route.target.ends(&positions)?.into_iter().find(|end| *end > 0)))?;
    }
    for round in 0..rounds {
        mirrors.iter_mut().try_for_each(|(route, mirror)| route.wait_for_progress(mirror))?;
        linger(round);
        mirrors.iter_mut().try_for_each(|(_, mirror)| mirror.kill().and_then(|()| mirror.start_again()))?;
    }
    // A load that ended now might leave the last process nothing to copy.
    mirrors.iter_mut().try_for_each(|(route, mirror)| route.wait_for_progress(mirror))?;
    source.finish_load()?;

    let (mut records, mut repeats) = (Vec::new(), 0);
    for ((route, mirror), expected) in mirrors.iter_mut().zip([source.read(topic)?, source.read_committed(topic)?]) {
        route.wait_for_copy(mirror, topic, &expected)?;
        mirror.stop()?;
        mirror.require_never_said(&ALARMS)?;
        ensure!(!mirror.said(&["resumes", topic])?.is_empty(), "no restart went on from a stored position");
        let copied = route.compare(&route.copy_of(topic), &expected)?;
        records.push(copied.records);
        repeats += copied.repeats;
    }
    ensure!(records[1] < records[0], "the load had no aborted record");
    ensure!(repeats > 0, "no kill came between a copy and the saving of its position");
    Ok(format!("{rounds} kills of each mirror, {} records, {} committed, {repeats} repeats", records[0], records[1]))
}

/// Positions are saved only by stopping, and every stop comes in the midst of the load.
pub fn restarts(route: &Route) -> Result<String> {
    let (source, topic) = (&route.source, &route.topic);
    source.create(topic, PARTITIONS)?;
    source.start_load(topic)?;
    let mut mirror = route.mirror(&[&format!("{}.offset.flush.interval.ms=3600000", route.target.alias)])?;
    let rounds = if route.stage.is_quick { 2 } else { 15 };
    for _ in 0..rounds {
        route.wait_for_progress(&mut mirror)?;
        mirror.stop()?;
        mirror.start_again()?;
    }
    route.wait_for_progress(&mut mirror)?;
    source.finish_load()?;
    let records = route.require_exact_copy(&mut mirror, &source.read(topic)?)?;
    mirror.require_never_said(&ALARMS)?;
    Ok(format!("{rounds} restarts, {records} records"))
}

pub fn changes(route: &Route) -> Result<String> {
    let mut mirror = route.mirror(&[])?;
    follow_changes(route, &mut mirror)?;
    route.require_exact_copy(&mut mirror, &route.source.read(&route.topic)?)?;
    mirror.require_never_said(&ALARMS)?;
    Ok(String::new())
}

/// Makes the route's topic and changes it, all under one process of either mirror.
pub fn follow_changes(route: &Route, mirror: &mut Mirror) -> Result<()> {
    let (source, topic) = (&route.source, &route.topic);
    let (newcomer, stranger) = (format!("{topic}-new"), format!("{topic}x"));
    source.create(&stranger, 1)?;
    source.create(topic, PARTITIONS - 1)?;
    // Neither mirror copies this one.
    source.configure(topic, "unclean.leader.election.enable", Some("true"))?;
    source.configure(topic, "retention.ms", Some("500000000"))?;
    source.configure(topic, "segment.bytes", Some("20000000"))?;
    source.write(topic, 3)?;
    route.catch_up(mirror)?;
    wait_for_configs(route, mirror, &[("retention.ms", "500000000"), ("segment.bytes", "20000000")])?;

    source.grow(topic, PARTITIONS)?;
    source.write(topic, 3)?;
    source.create(&newcomer, 2)?;
    source.write(&newcomer, 3)?;
    source.configure(topic, "retention.ms", Some("600000000"))?;
    source.configure(topic, "segment.bytes", None)?;
    source.configure(topic, "max.message.bytes", Some("2000000"))?;
    route.catch_up(mirror)?;
    route.wait_for_copy(mirror, &newcomer, &source.read(&newcomer)?)?;
    wait_for_configs(route, mirror, &[("retention.ms", "600000000"), ("max.message.bytes", "2000000")])?;
    ensure!(!route.target.topics()?.contains(&route.copy_of(&stranger)), "{stranger} does not match, but was copied");
    Ok(())
}

fn wait_for_configs(route: &Route, mirror: &mut Mirror, expected: &[(&str, &str)]) -> Result<()> {
    let expected: BTreeMap<_, _> = expected.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
    let are_equal = || Ok((route.target.configs(&route.copy_of(&route.topic))? == expected).then_some(()));
    mirror.wait_for(&format!("the copy's configs to be {expected:?}"), are_equal)
}

/// Spreads kills over the time before the first saving of positions, and between later ones.
pub fn linger(round: u64) {
    sleep(Duration::from_millis(round * 277 % 700));
}
