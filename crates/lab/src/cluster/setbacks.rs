//! Whether a log has changed behind a mirror's back. Until the mirror notices, its offsets are those of another log.
//!
//! Its stored positions say which logs they are about, and it stores them at once when it has noticed such a change.

use std::collections::BTreeMap;

use klamm_events::{MirrorPartitionView, MirrorView};
use klamm_wire::{LeaderEpoch, Offset, TopicId, TopicPartition};
use serde::Deserialize;

use super::{Cluster, Survey};

#[derive(Deserialize)]
struct Place {
    cluster: String,
    topic: String,
    partition: i32,
}

#[derive(Deserialize)]
struct Position {
    /// Of the last record that was copied.
    offset: i64,
    source_id: Option<String>,
    source_epoch: Option<LeaderEpoch>,
    target_id: Option<String>,
    target_end: Option<i64>,
}

/// A cluster at one end of a flow.
struct End<'a> {
    cluster: &'a Cluster,
    survey: &'a Survey,
}

impl Cluster {
    /// The first that it has yet to notice, as a clause. `survey` is of the source.
    pub(super) fn unnoticed_setback(&self, view: &MirrorView, survey: &Survey) -> Option<String> {
        let (source, target) =
            (End { cluster: self.cluster_of(&view.source)?, survey }, self.cluster_of(&view.target)?);
        let target = End { cluster: target, survey: &target.survey() };
        let positions = target.positions(&view.source);
        view.partitions.iter().filter(|copy| survey.partition(&copy.source).is_some()).find_map(|copy| {
            let position = positions.get(&copy.source);
            let of_source =
                source.change_of_source(copy, position).map(|change| format!("{} was {change}", copy.source));
            of_source
                .or_else(|| Some(format!("the copy {} was {}", copy.target, target.change_of_copy(copy, position?)?)))
        })
    }
}

impl End<'_> {
    /// The latest for each partition of this source.
    fn positions(&self, source: &str) -> BTreeMap<TopicPartition, Position> {
        let given = self.cluster.whole.mirror.iter().filter(|(key, _)| key.ends_with("offset.storage.topic"));
        let mut topics = Vec::from_iter(given.map(|(_, topic)| topic.clone()));
        topics.push(format!("mm2-offsets.{source}.internal"));
        let states =
            self.survey.partitions().filter(|state| topics.iter().any(|it| it == state.partition.topic.as_str()));
        let records = states.filter_map(|state| Some(self.cluster.log(state.leader?, &state.partition))).flatten();
        let latest = BTreeMap::from_iter(records.filter_map(|record| Some((record.key?, record.value))));
        let read = |(key, value): (Vec<u8>, Option<Vec<u8>>)| {
            let (_, place): (String, Place) = serde_json::from_slice(&key).ok()?;
            let partition = (place.cluster == source).then(|| TopicPartition::new(&*place.topic, place.partition))?;
            Some((partition, serde_json::from_slice(&value?).ok()?))
        };
        latest.into_iter().filter_map(read).collect()
    }

    fn change_of_source(&self, copy: &MirrorPartitionView, position: Option<&Position>) -> Option<&'static str> {
        let state = self.survey.partition(&copy.source)?;
        if position.is_some_and(|position| is_another(position.source_id.as_deref(), state.topic_id)) {
            return Some("recreated");
        }
        let is_short = self.survey.leader(state)?.log.end < copy.copied;
        let is_overwritten = || {
            let epoch = position?.source_epoch.filter(|epoch| *epoch < state.leader_epoch)?;
            let log = self.cluster.read_log(state.leader?, &copy.source);
            Some(log.record(Offset(position?.offset))?.leader_epoch > epoch)
        };
        (is_short || is_overwritten() == Some(true)).then_some("truncated")
    }

    /// A copy is judged by its length, since a mirror may take a new one for a truncated one and fill it all the same.
    fn change_of_copy(&self, copy: &MirrorPartitionView, position: &Position) -> Option<&'static str> {
        let Some(state) = self.survey.partition(&copy.target) else {
            return position.target_id.as_ref().map(|_| "deleted");
        };
        let change = if is_another(position.target_id.as_deref(), state.topic_id) { "recreated" } else { "truncated" };
        (self.survey.leader(state)?.log.end.0 < position.target_end?).then_some(change)
    }
}

fn is_another(stored: Option<&str>, id: TopicId) -> bool {
    stored.is_some_and(|stored| stored != format!("{:032x}", id.0))
}
