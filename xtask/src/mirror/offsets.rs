//! Heartbeats, offset syncs and checkpoints, as Kafka's classes read them, held against the records on both sides.

use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};

use super::copying::{PARTITIONS, linger};
use super::judge::{require_no_skip, require_same_record};
use super::process::Mirror;
use super::route::{ALARMS, Route};
use super::witness::Logs;

pub const SETTINGS: [&str; 3] =
    ["emit.heartbeats.enabled=true", "heartbeats.replication.enabled=true", "sync.group.offsets.enabled=true"];

/// Groups stand at this many places of the topic. The last is its end.
const GROUPS: usize = 6;

/// A group's topic, partition, offset and metadata.
type Position = (String, usize, i64, String);
/// A topic, a partition, an upstream offset and a downstream offset.
type Pair = (String, usize, i64, i64);

/// Deleted records and transaction markers put the copy's offsets behind the source's, and kills put them ahead.
pub fn through_kills(route: &Route) -> Result<String> {
    let (source, topic) = (&route.source, &route.topic);
    source.create(topic, PARTITIONS)?;
    source.put(topic, 0, 500, 10)?;
    source.trim(topic, 0, 400)?;
    source.start_load(topic)?;
    let mut mirror = route.mirror(&SETTINGS)?;
    for round in 0..if route.stage.is_quick { 1 } else { 10 } {
        route.wait_for_progress(&mut mirror)?;
        linger(round);
        source.commit(&format!("{topic}-live"), topic, &source.ends(topic)?)?;
        if !route.stage.is_quick {
            linger(round + 1);
        }
        mirror.kill()?;
        mirror.start_again()?;
    }
    route.wait_for_progress(&mut mirror)?;
    source.finish_load()?;
    let figures = translate(route, &mut mirror)?;
    require_heartbeats(route, &mut mirror)?;
    mirror.require_never_said(&ALARMS)?;
    Ok(figures)
}

/// Commits for new groups on the source, and judges where each of them would go on reading on the target.
pub fn translate(route: &Route, mirror: &mut Mirror) -> Result<String> {
    let (topic, copy) = (&route.topic, route.copy_of(&route.topic));
    route.catch_up(mirror)?;
    let sources = route.source.read(topic)?;
    let group = |place: usize| {
        let offsets: Vec<_> = sources.iter().map(|log| log[(log.len() - 1) * place / GROUPS].offset + 1).collect();
        (format!("{topic}-{place}"), offsets)
    };
    let groups: Vec<_> = (1..=GROUPS).map(group).collect();
    groups.iter().try_for_each(|(group, offsets)| route.source.commit(group, topic, offsets))?;

    let copies = route.target.read(&copy)?;
    for (place, (group, upstream)) in (1..).zip(&groups) {
        // A translation of 0 skips nothing either, so the group that has read everything must be given the very end.
        let is_done = |(_, partition, offset, _): &Position| {
            place < GROUPS || copies[*partition].last().is_some_and(|last| *offset > last.offset)
        };
        for request in [format!("translate {group} {}", route.source.alias), format!("committed {group}")] {
            let mut positions = Vec::<Position>::new();
            let outcome = mirror.wait_for(&format!("offsets from `{request}`"), || {
                positions = route.target.ask(&request)?;
                Ok((positions.len() == sources.len() && positions.iter().all(is_done)).then_some(()))
            });
            outcome.with_context(|| format!("{upstream:?} became {positions:?}"))?;
            for (name, partition, offset, metadata) in positions {
                ensure!(name == copy && metadata == format!("of-{group}"), "`{request}` gave {name} and {metadata:?}");
                require_no_skip(&sources[partition], &copies[partition], upstream[partition], offset)
                    .with_context(|| format!("`{request}`, partition {partition}"))?;
            }
        }
    }
    judge_history(route, &sources, &copies)
}

/// Every offset sync and every checkpoint of the route's topic, from the first on.
fn judge_history(route: &Route, sources: &Logs, copies: &Logs) -> Result<String> {
    let of_topic = |logs: Vec<Vec<Pair>>, topic: &str| -> Vec<Pair> {
        logs.into_iter().flatten().filter(|pair| pair.0 == topic).collect()
    };
    let syncs = route.source.ask(&format!("syncs mm2-offset-syncs.{}.internal", route.target.alias))?;
    let syncs = of_topic(syncs, &route.topic);
    for &(_, partition, upstream, downstream) in &syncs {
        require_same_record(&sources[partition], &copies[partition], upstream, downstream)
            .with_context(|| format!("an offset sync of partition {partition}"))?;
    }
    let checkpoints = route.target.ask(&format!("checkpoints {}", route.copy_of("checkpoints.internal")))?;
    let checkpoints = of_topic(checkpoints, &route.copy_of(&route.topic));
    for &(_, partition, upstream, downstream) in &checkpoints {
        require_no_skip(&sources[partition], &copies[partition], upstream, downstream)
            .with_context(|| format!("a checkpoint of partition {partition}"))?;
    }
    let figures = format!("{} offset syncs, {} checkpoints", syncs.len(), checkpoints.len());
    ensure!(syncs.len() >= sources.len() && checkpoints.len() >= GROUPS * sources.len(), "only {figures}");
    Ok(figures)
}

pub fn require_heartbeats(route: &Route, mirror: &mut Mirror) -> Result<()> {
    let (source, target) = (&route.source.alias, &route.target.alias);
    let now_ms = i64::try_from(SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis())?;
    // The source gets heartbeats in the name of the target, and the flow brings those back.
    for (topic, from, to) in [("heartbeats".to_owned(), source, target), (route.copy_of("heartbeats"), target, source)]
    {
        mirror.wait_for(&format!("a recent heartbeat from {from} to {to} in {topic}"), || {
            let beats: Vec<Vec<(String, String, i64)>> = route.target.ask(&format!("heartbeats {topic}"))?;
            let is_it = |beat: &(String, String, i64)| {
                (&beat.0, &beat.1) == (from, to) && (now_ms - 5_000..now_ms + 120_000).contains(&beat.2)
            };
            Ok(beats.iter().flatten().any(is_it).then_some(()))
        })?;
    }
    let (upstream, hops, checkpoints): (Vec<String>, i32, Vec<String>) =
        route.target.ask(&format!("upstream {source}"))?;
    ensure!(
        upstream.contains(source) && hops == 1,
        "RemoteClusterUtils finds {upstream:?}, and {source} {hops} hops away"
    );
    let has_checkpoints = checkpoints.contains(&route.copy_of("checkpoints.internal"));
    ensure!(has_checkpoints, "RemoteClusterUtils finds the checkpoint topics {checkpoints:?}");
    Ok(())
}
