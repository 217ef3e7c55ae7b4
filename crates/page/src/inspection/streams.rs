//! Instances of Streams applications.

use klamm_lab::internal::Quoted;

use super::recipes::{GENTLE_RATE, creation_of, free_name};
use super::sheet::{Sheet, listed};
use crate::protocol::{Client, Duty, Scene, Tone};

/// The Streams view shows the offers under this heading.
const SECTION: &str = "Streams";
/// Short enough to watch windows close and tasks move.
const EXAMPLE: &str = "app=clicks parts=rates window=10s grace=5s num.standby.replicas=1 commit.interval.ms=1000 \
                       session.timeout.ms=10000";

pub fn describe(sheet: &mut Sheet, scene: &Scene, client: &Client) {
    let Some(instance) = scene.instances.get(&client.id) else { return };
    let kinds = [
        (Duty::Active, "Active tasks", "Each is one sub-topology on one partition number."),
        (Duty::Restoring, "Restoring", "Tasks that replay their changelogs before they can run."),
        (Duty::Standby, "Standby for", "Tasks whose changelogs it follows, so that it can take over sooner."),
        (Duty::Orphaned, "Left behind", "Tasks that no other instance has taken over yet."),
    ];
    for (duty, name, meaning) in kinds {
        let tasks = Vec::from_iter(instance.tasks.iter().filter(|task| task.duty == duty).map(|task| &task.name));
        if !tasks.is_empty() {
            sheet.fact(name, listed(tasks), meaning);
        }
    }
    sheet.fact("Processed", instance.counts.processed, "Records since its process started.");
    sheet.fact("Restored", instance.restored, "Changelog records that its active tasks had to wait for.");
}

/// The action that adds an instance like this one.
pub fn another(scene: &Scene, model: &Client) -> String {
    let stem: String = model.name.trim_end_matches(|it: char| it.is_ascii_digit()).chars().take(32).collect();
    let name = free_name(scene, if stem.ends_with(char::is_alphabetic) { &stem } else { "instance" });
    let is_shared = |key: &str| !matches!(key, "client.id" | "group.instance.id" | "application.server");
    let keys = model.settings.iter().filter(|(key, _)| is_shared(key));
    let keys = String::from_iter(keys.map(|(key, value)| format!(" {key}={}", Quoted(value))));
    format!("add streams {name}{keys}")
}

pub fn offer_another(sheet: &mut Sheet, scene: &Scene, model: &Client) {
    sheet.section(SECTION);
    let meaning = "It has the same settings, and the group gives it a share of the tasks.";
    sheet.offer(Tone::Plain, "Add an instance", meaning, another(scene, model));
}

pub fn offer_example(sheet: &mut Sheet, scene: &Scene) {
    let missing = ["clicks", "click-rates"].into_iter().filter(|topic| !scene.topics.contains_key(*topic));
    let mut actions = Vec::from_iter(missing.map(|topic| creation_of(scene, topic, 2)));
    actions.extend(["left", "right"].map(|name| format!("add streams {} {EXAMPLE}", free_name(scene, name))));
    actions.push(format!("add producer {} topic=clicks keys=6 rate={GENTLE_RATE}", free_name(scene, "site")));
    sheet.section(SECTION);
    let meaning = "Two instances count each user's clicks in windows of ten seconds, and stand by for each other.";
    let offer = sheet.offer_all(Tone::Plain, "Start an example application", meaning, actions).needs_control(scene);
    offer.needs(!scene.applications.contains_key("clicks"), "It has been started.");
}
