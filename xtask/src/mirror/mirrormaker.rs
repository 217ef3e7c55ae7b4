//! MirrorMaker 2 itself: under the checks of Klamm's mirror, and in turns with it.

use anyhow::{Context, Result, ensure};
use xtask::program::Program;

use super::copying::{PARTITIONS, follow_changes};
use super::offsets;
use super::route::{ALARMS, Route};

const TURNS: usize = 4;

pub fn alone(route: &Route) -> Result<String> {
    let mut mirror = route.mirror_of(&route.stage.kafka, &offsets::SETTINGS)?;
    follow_changes(route, &mut mirror)?;
    route.source.write(&route.topic, 50)?;
    let figures = offsets::translate(route, &mut mirror)?;
    offsets::require_heartbeats(route, &mut mirror)?;
    // Whenever it ends a task, it can close that task's admin client in the middle of a sync of offsets.
    let own_races = mirror.said(&["Caused by", "Cannot accept new calls when AdminClient is closing"])?.len();
    let errors = mirror.said(&[" ERROR "])?;
    let is_race = |line: &String| line.contains("Unable to sync offsets");
    ensure!(errors.len() <= own_races && errors.iter().all(is_race), "MirrorMaker 2 said: {errors:#?}");
    Ok(figures)
}

pub fn goes_first(route: &Route) -> Result<String> {
    take_turns(route, [&route.stage.kafka, &route.stage.klamm])
}

pub fn goes_second(route: &Route) -> Result<String> {
    take_turns(route, [&route.stage.klamm, &route.stage.kafka])
}

/// The first makes the topic of positions, in its own way. A turn that starts too early repeats a record, and one that
/// starts too late leaves a gap. The last translates with the offset syncs of all.
fn take_turns(route: &Route, programs: [&Program; 2]) -> Result<String> {
    let (source, topic) = (&route.source, &route.topic);
    source.create(topic, PARTITIONS)?;
    let mut records = 0;
    for (number, program) in (1..=TURNS).zip(programs.into_iter().cycle()) {
        // Partitions begin and end a turn with a plain record, which a position that is off by one would hit.
        let put = || (1..PARTITIONS).try_for_each(|partition| source.put(topic, partition, 1, 10));
        put().and_then(|()| source.write(topic, 10)).and_then(|()| put())?;
        let turn = || {
            let mut mirror = route.mirror_of(program, &["sync.group.offsets.enabled=true"])?;
            if number == TURNS {
                offsets::translate(route, &mut mirror)?;
            }
            let records = route.require_exact_copy(&mut mirror, &source.read(topic)?)?;
            if let Program::Klamm { .. } = program {
                mirror.require_never_said(&ALARMS)?;
                ensure!(number == 1 || !mirror.said(&["resumes", topic])?.is_empty(), "it found no position");
            }
            Ok(records)
        };
        records = turn().with_context(|| format!("turn {number}, of the mirror of {program}"))?;
    }
    Ok(format!("{TURNS} turns, {records} records"))
}
