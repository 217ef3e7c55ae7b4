//! What a topology comes to in a cluster: its tasks and the sizes of its internal topics, or what stands in the way.

use std::collections::{BTreeMap, BTreeSet};

use klamm_metadata::Image;
use klamm_wire::TopicName;

use crate::assignor::sticky::Work;
use crate::{Copartition, InternalTopic, MAX_TASKS, Status, StatusCode, Subtopology, Topology};

/// How many topics a status names. It counts the rest.
const MOST_NAMED: usize = 10;

type Sizes<'a> = BTreeMap<&'a TopicName, i32>;

#[derive(Debug, Default)]
pub(super) struct Layout {
    /// Empty while there is an obstacle.
    pub work: Vec<Work>,
    pub obstacle: Option<Status>,
    /// Of the internal topics, unless there is an obstacle.
    pub sizes: BTreeMap<TopicName, i32>,
    pub missing: Vec<InternalTopic>,
}

impl Subtopology {
    pub(super) fn inputs(&self) -> impl Iterator<Item = &TopicName> {
        self.sources.iter().chain(self.repartition_sources.iter().map(|topic| &topic.name))
    }

    pub(super) fn internal_topics(&self) -> impl Iterator<Item = &InternalTopic> {
        self.repartition_sources.iter().chain(&self.changelogs)
    }

    pub(super) fn topics(&self) -> impl Iterator<Item = &TopicName> {
        self.inputs().chain(&self.repartition_sinks).chain(self.changelogs.iter().map(|topic| &topic.name))
    }

    /// As many as its largest input has partitions.
    fn task_count(&self, repartitions: &Sizes<'_>, size_of: impl Fn(&TopicName) -> i32) -> i32 {
        let size = |topic| repartitions.get(topic).copied().unwrap_or_else(|| size_of(topic));
        self.inputs().map(size).max().unwrap_or(0)
    }
}

impl Topology {
    pub(super) fn find(&self, id: &str) -> Option<&Subtopology> {
        self.subtopologies.binary_search_by(|it| (*it.id).cmp(id)).ok().map(|place| &self.subtopologies[place])
    }
}

impl Layout {
    pub fn of(topology: &Topology, image: &Image) -> Self {
        Self::try_of(topology, image).unwrap_or_else(|status| Self { obstacle: Some(status), ..Self::default() })
    }

    fn try_of(topology: &Topology, image: &Image) -> Result<Self, Status> {
        let (all, size_of) = (&topology.subtopologies, |topic: &TopicName| size_in(image, topic));
        let absent: BTreeSet<_> = all.iter().flat_map(|it| &it.sources).filter(|it| size_of(it) == 0).collect();
        if !absent.is_empty() {
            let detail = format!("Source topics {} are missing.", listed(absent.iter()));
            return Err(Status { code: StatusCode::MissingSourceTopics, detail });
        }
        let mut repartitions = repartition_sizes(topology, size_of);
        for subtopology in all {
            subtopology.copartitions.iter().try_for_each(|it| align(subtopology, it, &mut repartitions, image))?;
        }

        let (mut work, mut internal) = (Vec::new(), BTreeMap::<&TopicName, InternalTopic>::new());
        for subtopology in all {
            let tasks = subtopology.task_count(&repartitions, size_of);
            work.push(Work {
                subtopology: subtopology.id.clone(),
                tasks,
                has_state: !subtopology.changelogs.is_empty(),
            });
            // A table may use its source as its changelog, and that topic's size is the user's to choose.
            for topic in subtopology.internal_topics().filter(|topic| !subtopology.sources.contains(&topic.name)) {
                let size = repartitions.get(&topic.name).copied().unwrap_or(tasks);
                let wanted = internal.entry(&topic.name).or_insert_with(|| topic.clone());
                wanted.partitions = wanted.partitions.max(size);
            }
        }
        let tasks: u64 = work.iter().map(|work| u64::from(work.tasks.unsigned_abs())).sum();
        if tasks > MAX_TASKS {
            return Err(ill_partitioned(format!("The topics make {tasks} tasks, and a group may have {MAX_TASKS}.")));
        }
        if let Some(topic) = internal.values().find(|topic| ![0, topic.partitions].contains(&size_of(&topic.name))) {
            let (name, has, needs) = (&topic.name, size_of(&topic.name), topic.partitions);
            return Err(ill_partitioned(format!("Internal topic {name} has {has} partitions, and needs {needs}.")));
        }
        let missing: Vec<_> = internal.values().filter(|topic| size_of(&topic.name) == 0).cloned().collect();
        if missing.is_empty() {
            let sizes = internal.into_values().map(|topic| (topic.name, topic.partitions)).collect();
            return Ok(Self { work, obstacle: None, sizes, missing });
        }
        let detail = format!("Internal topics are missing: {}", listed(missing.iter().map(|topic| &topic.name)));
        let obstacle = Some(Status { code: StatusCode::MissingInternalTopics, detail });
        Ok(Self { obstacle, missing, ..Self::default() })
    }
}

/// 0 for a topic that does not exist.
pub(super) fn size_in(image: &Image, topic: &TopicName) -> i32 {
    image.topic(topic).map_or(0, |topic| topic.partition_count())
}

/// A repartition topic has the size that it asks for, or else a partition for each task of its largest writer.
pub(super) fn repartition_sizes(topology: &Topology, size_of: impl Fn(&TopicName) -> i32 + Copy) -> Sizes<'_> {
    let all = &topology.subtopologies;
    let asked: Sizes<'_> =
        all.iter().flat_map(|it| &it.repartition_sources).map(|it| (&it.name, it.partitions)).collect();
    let mut sizes = asked.clone();
    // Each round carries the sizes at least one subtopology further, and a loop adds nothing new.
    for _ in all {
        let mut has_grown = false;
        for writer in all {
            let tasks = writer.task_count(&sizes, size_of);
            for sink in writer.repartition_sinks.iter().filter(|sink| asked.get(sink) == Some(&0)) {
                has_grown |= sizes[sink] < tasks;
                sizes.insert(sink, sizes[sink].max(tasks));
            }
        }
        if !has_grown {
            break;
        }
    }
    sizes
}

/// Topics whose size is given must agree, and the others adopt it. If none is given, all take the largest.
fn align<'a>(of: &'a Subtopology, group: &Copartition, sizes: &mut Sizes<'a>, image: &Image) -> Result<(), Status> {
    let sources = group.sources.iter().filter_map(|&index| of.sources.get(index as usize));
    let repartitions = || group.repartition_sources.iter().filter_map(|&it| of.repartition_sources.get(it as usize));
    let given: Sizes<'_> = (sources.map(|name| (name, size_in(image, name))))
        .chain(repartitions().filter(|topic| topic.partitions > 0).map(|topic| (&topic.name, topic.partitions)))
        .collect();
    if given.values().min() != given.values().max() {
        let topics = listed(given.iter().map(|(name, size)| format!("{name}={size}")));
        return Err(ill_partitioned(format!("Following topics do not have the same number of partitions: [{topics}]")));
    }
    let size = given.values().next().copied().or_else(|| repartitions().map(|topic| sizes[&topic.name]).max());
    sizes.extend(repartitions().filter_map(|topic| Some((&topic.name, size?))));
    Ok(())
}

fn ill_partitioned(detail: String) -> Status {
    Status { code: StatusCode::IncorrectlyPartitionedTopics, detail }
}

fn listed(items: impl ExactSizeIterator<Item = impl ToString>) -> String {
    let rest = items.len().saturating_sub(MOST_NAMED);
    let named = items.take(MOST_NAMED).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    if rest == 0 { named } else { format!("{named} and {rest} more") }
}
