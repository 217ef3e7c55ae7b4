//! What the streams protocol (KIP-1071) asks of the groups, and the answers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use klamm_events::GroupState;
use klamm_wire::{TopicName, TopicPartition};

use crate::{Client, GroupId, MemberId};

/// A subtopology's id, and the partition that the task reads of each of its topics.
pub type Task = (Arc<str>, i32);
pub type Tasks = BTreeSet<(Task, Role)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Active,
    /// It only keeps a copy of the task's state.
    Standby,
}

/// The ids of the tasks that have this role, by subtopology.
pub fn by_subtopology<'a>(
    tasks: impl IntoIterator<Item = &'a (Task, Role)>,
    role: Role,
) -> BTreeMap<&'a Arc<str>, Vec<i32>> {
    let mut grouped = BTreeMap::<_, Vec<i32>>::new();
    for ((subtopology, index), _) in tasks.into_iter().filter(|(_, has)| *has == role) {
        grouped.entry(subtopology).or_default().push(*index);
    }
    grouped
}

/// The topics of an application. The coordinator knows nothing of its processors.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Topology {
    pub epoch: i32,
    /// A group keeps them in the order of their ids.
    pub subtopologies: Vec<Subtopology>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subtopology {
    pub id: Arc<str>,
    pub sources: Vec<TopicName>,
    pub changelogs: Vec<InternalTopic>,
    pub repartition_sinks: Vec<TopicName>,
    pub repartition_sources: Vec<InternalTopic>,
    pub copartitions: Vec<Copartition>,
}

/// A topic that the broker creates for the application.
#[derive(Clone, Debug, PartialEq)]
pub struct InternalTopic {
    pub name: TopicName,
    /// 0 leaves it to the coordinator.
    pub partitions: i32,
    /// 0 or -1 for the cluster's default.
    pub replication_factor: i16,
    pub configs: BTreeMap<Arc<str>, Arc<str>>,
}

/// Topics that must have equally many partitions, as indexes into their subtopology's lists.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Copartition {
    pub sources: Vec<i16>,
    pub repartition_sources: Vec<i16>,
}

/// Where an instance answers interactive queries.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Endpoint {
    pub host: Arc<str>,
    pub port: u16,
}

/// StreamsGroupHeartbeat. What is `None` has not changed since the member's last one.
#[derive(Clone, Debug, Default)]
pub struct StreamsHeartbeat {
    pub group: GroupId,
    pub member: MemberId,
    pub epoch: i32,
    pub client: Client,
    pub rack: Option<Arc<str>>,
    pub rebalance_timeout: Option<Duration>,
    /// Sent with a join, and only then.
    pub topology: Option<Topology>,
    pub owned: Option<Tasks>,
    pub process: Option<Arc<str>>,
    pub endpoint: Option<Endpoint>,
    pub tags: Option<BTreeMap<Arc<str>, Arc<str>>>,
    /// The last that the member was told.
    pub endpoints_epoch: i32,
    /// Asks every member to shut down.
    pub shutdown: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StreamsInstructions {
    pub epoch: i32,
    pub heartbeat_interval: Duration,
    pub statuses: Vec<Status>,
    /// All that the member may hold. `None` if it has been told already.
    pub assignment: Option<Tasks>,
    pub endpoints_epoch: i32,
    /// What each endpoint's tasks read. `None` if the member has been told already.
    pub endpoints: Option<BTreeMap<Endpoint, BTreeSet<(TopicPartition, Role)>>>,
    /// For the broker to create.
    pub missing_topics: Vec<InternalTopic>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    pub code: StatusCode,
    pub detail: String,
}

/// The numbers are the protocol's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatusCode {
    StaleTopology = 0,
    MissingSourceTopics = 1,
    IncorrectlyPartitionedTopics = 2,
    MissingInternalTopics = 3,
    ShutdownApplication = 4,
    AssignmentDelayed = 5,
}

/// StreamsGroupDescribe.
#[derive(Clone, Debug)]
pub struct DescribeStreams {
    pub group: GroupId,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StreamsDescription {
    pub state: GroupState,
    pub epoch: i32,
    pub assignment_epoch: i32,
    /// Its internal topics have their partition counts, once all its topics are as it needs them.
    pub topology: Topology,
    pub members: Vec<DescribedStreamsMember>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DescribedStreamsMember {
    pub member: MemberId,
    pub epoch: i32,
    pub profile: Arc<StreamsProfile>,
    pub assigned: Tasks,
    pub target: Tasks,
}

/// What a member, which is one thread of an application's instance, says of itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StreamsProfile {
    pub rack: Option<Arc<str>>,
    pub client: Client,
    pub rebalance_timeout: Duration,
    pub topology_epoch: i32,
    /// Members of one process share a state folder, so no two of them may hold the same task.
    pub process: Arc<str>,
    pub endpoint: Option<Endpoint>,
    pub tags: BTreeMap<Arc<str>, Arc<str>>,
}
