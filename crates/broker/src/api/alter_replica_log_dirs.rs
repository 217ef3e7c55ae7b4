//! AlterReplicaLogDirs v1-2. A broker has one folder, so a replica is either where it is wanted or cannot go there.
//!
//! Kafka's reassignment tool sends this for a plan that names folders, as the plans that it prints for a rollback do.

use std::collections::BTreeMap;
use std::path::Path;

use klamm_rpc::Incoming;
use klamm_wire::acl::Operation;
use klamm_wire::messages::alter_replica_log_dirs_response::{
    AlterReplicaLogDirPartitionResult, AlterReplicaLogDirTopicResult,
};
use klamm_wire::messages::{AlterReplicaLogDirsRequest, AlterReplicaLogDirsResponse};
use klamm_wire::{ErrorCode, text};

use super::{Caller, Handled, reply_now};

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (request, snapshot): (AlterReplicaLogDirsRequest, _) = (incoming.decode()?, caller.broker.snapshot());
    let mut topics = BTreeMap::<&str, BTreeMap<i32, ErrorCode>>::new();
    let own = std::path::absolute(&snapshot.settings.log_dir).unwrap_or_else(|_| snapshot.settings.log_dir.clone());
    let refusal = caller.access().cluster(Operation::Alter).err();
    for folder in &request.dirs {
        let is_ours = Path::new(folder.path.as_str()) == own;
        for topic in &folder.topics {
            let name = topic.name.as_str();
            let id = snapshot.image.topic(name).map(|topic| topic.id);
            let outcome = |index| match id.filter(|&id| snapshot.partitions.contains_key(&(id, index))) {
                _ if !is_ours => ErrorCode::LogDirNotFound,
                Some(_) => ErrorCode::None,
                None => ErrorCode::ReplicaNotAvailable,
            };
            topics
                .entry(name)
                .or_default()
                .extend(topic.partitions.iter().map(|&index| (index, refusal.unwrap_or_else(|| outcome(index)))));
        }
    }
    let partition = |(partition_index, error): (i32, ErrorCode)| AlterReplicaLogDirPartitionResult {
        partition_index,
        error_code: error.code(),
        ..Default::default()
    };
    let topic = |(name, partitions): (&str, BTreeMap<i32, ErrorCode>)| AlterReplicaLogDirTopicResult {
        topic_name: text(name),
        partitions: partitions.into_iter().map(partition).collect(),
        ..Default::default()
    };
    let results = topics.into_iter().map(topic).collect();
    reply_now(&incoming, &AlterReplicaLogDirsResponse { results, ..Default::default() })
}
