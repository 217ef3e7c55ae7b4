//! Mirrors, and what they add to the topics and partitions that they copy.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::network::{links_of, offer_faults};
use super::regions::offer_failover;
use super::sheet::{Sheet, ranges};
use crate::protocol::{Life, Mirror, MirrorPair, Partition, Scene, SettingScope, Subject, Tone, Topic};
use crate::scene::unqualified;

/// Of the partitions that lag the most, and of the checkpoints.
const MOST_ROWS: usize = 8;

pub fn mirror(scene: &Scene, mirror: &Mirror) -> Sheet {
    let about = "A client of two clusters, as MirrorMaker 2 is. It copies records after they were acknowledged, at least \
                 once, and translates the commits of groups into the copy's offsets.";
    let badges = [&mirror.state].into_iter().chain(&mirror.badges).cloned();
    let mut sheet = Sheet::new(format!("mirror {}", mirror.id), about, badges);
    sheet.fact("Lag", mirror.lag, "The offsets that the source has, and the target has not acknowledged.");
    let (level, meaning) = match mirror.reads_committed {
        true => ("read_committed", "It copies no aborted record. A transaction still arrives piece by piece."),
        false => ("read_uncommitted", "It copies aborted records too, and on the target they look like any other."),
    };
    sheet.fact("Reads with", level, meaning);
    let mut pairs = Vec::from_iter(mirror.pairs.iter().filter(|pair| !pair.is_internal));
    pairs.sort_by_key(|pair| Reverse(pair.lag));
    for pair in pairs.iter().take(MOST_ROWS) {
        sheet.fact(unqualified(&pair.original).1, progress(pair), SAVED);
    }
    for it in mirror.checkpoints.iter().take(MOST_ROWS) {
        let meaning = "The group's commit on the source, and where it would go on in the copy after a failover.";
        let name = format!("{} in {}", it.group, unqualified(&it.copy).1);
        sheet.fact(name, format!("{} → {}", it.upstream, it.downstream), meaning);
    }
    let partitions = pairs.iter().flat_map(|pair| [&pair.original, &pair.copy]);
    let topics = BTreeSet::from_iter(partitions.filter_map(|id| Some(&scene.partitions.get(id)?.topic)));
    sheet.relate(scene, Subject::Region, [&mirror.source, &mirror.target]);
    sheet.relate(scene, Subject::Topic, topics);
    sheet.relate(scene, Subject::Link, links_of(scene, &mirror.machine));
    sheet.settings(SettingScope::Mirror(mirror.id.clone()));

    let runs = mirror.life == Life::Running;
    let offers = [
        (mirror.life == Life::Down, Tone::Good, "Start", "It goes on from its saved positions."),
        (mirror.life == Life::Paused, Tone::Good, "Resume", "The frozen process goes on where it stood."),
        (
            mirror.life != Life::Down,
            Tone::Bad,
            "Kill",
            "As kill -9: what it copied since its last save is copied again.",
        ),
        (runs, Tone::Plain, "Stop", "It saves its positions first, so nothing is copied twice."),
        (runs, Tone::Plain, "Restart", "Stops it and starts it afresh."),
        (runs, Tone::Warning, "Pause", "Freezes the process, so that its lag grows."),
    ];
    sheet.section("Process");
    for (_, tone, label, meaning) in offers.into_iter().filter(|(fits, ..)| *fits) {
        sheet.offer(tone, label, meaning, format!("{} mirror {}", label.to_lowercase(), mirror.id));
    }
    offer_failover(&mut sheet, scene);
    offer_faults(&mut sheet, scene, &mirror.machine);
    sheet
}

const SAVED: &str = "In the original's offsets. After a crash, the mirror goes on from what it has saved.";

fn progress(pair: &MirrorPair) -> String {
    format!("copied {} of {}, saved {}", pair.copied, pair.end, pair.saved)
}

/// Here and below, the thing and the scene are the whole lab's.
pub fn describe_topic(sheet: &mut Sheet, scene: &Scene, topic: &Topic) {
    if let Some(original) = &topic.copy_of {
        sheet.fact("Copy of", placed(original), "A mirror writes that topic's records here, at other offsets.");
    }
    if topic.is_read_only {
        sheet.fact("Read-only", "yes", "An ACL refuses every writer but the mirror, with TOPIC_AUTHORIZATION_FAILED.");
    }
    let copies = Vec::from_iter(scene.topics.values().filter(|it| it.copy_of.as_ref() == Some(&topic.id)));
    copies.iter().for_each(|copy| sheet.fact("Mirrored to", placed(&copy.id), ""));
    sheet.relate(scene, Subject::Topic, topic.copy_of.iter().chain(copies.iter().map(|copy| &copy.id)));
}

pub fn describe_partition(sheet: &mut Sheet, scene: &Scene, partition: &Partition) {
    for mirror in scene.mirrors.values() {
        for pair in mirror.pairs.iter().filter(|pair| pair.original == partition.id || pair.copy == partition.id) {
            let (name, other) =
                if pair.copy == partition.id { ("Copy of", &pair.original) } else { ("Mirrored to", &pair.copy) };
            sheet.fact(name, format!("{}: {}", placed(other), progress(pair)), SAVED);
            sheet.relate(scene, Subject::Partition, [other]);
            sheet.relate(scene, Subject::Mirror, [&mirror.id]);
        }
    }
    if !partition.left_behind.is_empty() {
        let meaning =
            "These records were acknowledged, and the other cluster lacked them when the clients moved there.";
        sheet.fact("Left behind", ranges(&partition.left_behind), meaning);
    }
}

/// A topic or a partition, by its id.
fn placed(id: &str) -> String {
    match unqualified(id) {
        (Some(cluster), name) => format!("{name} in {cluster}"),
        (None, name) => name.to_owned(),
    }
}
