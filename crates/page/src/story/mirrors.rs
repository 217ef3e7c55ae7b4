//! How the events of a mirror are told.

use klamm_events::MirrorEvent::{self, *};
use klamm_events::Severity;
use klamm_mirror::is_own_topic;
use klamm_wire::TopicPartition;

use crate::protocol::{Scene, Subject};
use crate::scene::{qualified, unqualified};

/// The source's.
pub fn partition_of(event: &MirrorEvent) -> Option<&TopicPartition> {
    match event {
        CopyResumed { partition, .. }
        | SourceTruncated { partition, .. }
        | SourceRecreated { partition, .. }
        | SourceOvertaken { partition, .. }
        | TargetTruncated { partition, .. }
        | TargetRecreated { partition, .. }
        | CopyStuck { partition, .. }
        | CopyUnstuck { partition, .. } => Some(partition),
        _ => None,
    }
}

fn is_of_target(event: &MirrorEvent) -> bool {
    matches!(event, TargetTruncated { .. } | TargetRecreated { .. } | CopyStuck { .. } | CopyUnstuck { .. })
}

pub fn cluster_of<'a>(event: &MirrorEvent, whole: &'a Scene) -> Option<&'a str> {
    whole.mirrors.get(event.flow()).map(|mirror| if is_of_target(event) { &*mirror.target } else { &*mirror.source })
}

/// The id of the copy of the partition that it is about.
pub fn copy_of<'a>(event: &MirrorEvent, whole: &'a Scene) -> Option<&'a str> {
    let (mirror, partition) = (whole.mirrors.get(event.flow())?, partition_of(event)?.to_string());
    mirror.pairs.iter().find(|pair| unqualified(&pair.original).1 == partition).map(|pair| pair.copy.as_str())
}

/// By their ids in the whole scene, since they lie in both clusters.
pub fn subjects(event: &MirrorEvent, whole: &Scene) -> Vec<Subject> {
    let mut subjects = vec![Subject::Mirror(event.flow().to_owned())];
    let Some(mirror) = whole.mirrors.get(event.flow()) else { return subjects };
    let (source, target) = (Some(&*mirror.source), Some(&*mirror.target));
    subjects.extend(partition_of(event).map(|it| Subject::Partition(qualified(source, &it.to_string()))));
    subjects.extend(copy_of(event, whole).map(|copy| Subject::Partition(copy.to_owned())));
    match event {
        TopicFound { topic, copy, .. } => {
            subjects.extend([qualified(source, topic), qualified(target, copy)].map(Subject::Topic));
        }
        SourceDeleted { topic, .. } => subjects.push(Subject::Topic(qualified(source, topic))),
        TopicConfigsSynced { copy, .. } => subjects.push(Subject::Topic(qualified(target, copy))),
        GroupCheckpointed { group, .. } => subjects.push(Subject::Group(qualified(source, group))),
        GroupSynced { group, .. } => subjects.push(Subject::Group(qualified(target, group))),
        _ => {}
    }
    subjects
}

pub fn is_detail(event: &MirrorEvent) -> bool {
    match event {
        TopicFound { topic, .. } => is_own_topic(topic),
        CopyResumed { partition, .. } => is_own_topic(&partition.topic),
        _ => event.severity() == Severity::Detail,
    }
}

pub fn meaning(event: &MirrorEvent) -> Option<&'static str> {
    Some(match event {
        TopicFound { .. } => {
            "A mirror reads a topic in one cluster and writes it to another. A copy keeps its partition, key, headers \
             and timestamp, and gets a new offset."
        }
        CopyResumed { .. } => {
            "A mirror saves its position only now and then. What it had copied beyond that is copied again."
        }
        FlowTroubled { .. } => "Producers do not wait for a mirror, so its lag grows until it gets through.",
        SourceTruncated { .. } => "The two clusters now have different histories from that offset on.",
        SourceOvertaken { .. } => "Retention does not wait for a mirror. Those records are in neither cluster.",
        CopyStuck { .. } => "Passing over a record would leave a silent gap, so the rest of its partition waits.",
        GroupCheckpointed { .. } | GroupSynced { .. } => {
            "A copy has other offsets than its original. A translated commit may repeat records, and skips none."
        }
        _ => return None,
    })
}
