//! DescribeLogDirs v1-5, for the broker's one data folder.

use std::collections::{BTreeMap, BTreeSet};

use klamm_rpc::Incoming;
use klamm_wire::TopicName;
use klamm_wire::acl::Operation;
use klamm_wire::messages::describe_log_dirs_response::{
    DescribeLogDirsPartition, DescribeLogDirsResult, DescribeLogDirsTopic,
};
use klamm_wire::messages::{DescribeLogDirsRequest, DescribeLogDirsResponse};

use super::{Caller, Handled, reply_later, reply_now};
use crate::broker::Broker;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (broker, request) = (caller.broker.clone(), incoming.decode()?);
    if let Err(code) = caller.access().cluster(Operation::Describe) {
        return reply_now(&incoming, &DescribeLogDirsResponse { error_code: code.into(), ..Default::default() });
    }
    reply_later(&incoming, caller.broker.host.blocking(move || describe(&broker, &request)))
}

/// Slow.
fn describe(broker: &Broker, request: &DescribeLogDirsRequest) -> DescribeLogDirsResponse {
    let asked: Option<BTreeSet<(&str, i32)>> = request.topics.as_ref().map(|topics| {
        topics.iter().flat_map(|topic| topic.partitions.iter().map(|&index| (topic.topic.as_str(), index))).collect()
    });
    let mut by_topic = BTreeMap::<TopicName, Vec<DescribeLogDirsPartition>>::new();
    for partition in broker.snapshot().partitions.values() {
        let (topic, partition_index) = (&partition.name.topic, partition.name.index);
        if asked.as_ref().is_none_or(|asked| asked.contains(&(topic.as_str(), partition_index))) {
            let partition_size = signed(partition.size());
            by_topic.entry(topic.clone()).or_default().push(DescribeLogDirsPartition {
                partition_index,
                partition_size,
                ..Default::default()
            });
        }
    }
    let topic = |(name, partitions): (TopicName, _)| DescribeLogDirsTopic {
        name: (&name).into(),
        partitions,
        ..Default::default()
    };
    let folder = &broker.settings.log_dir;
    let space = broker.host.disk().space(folder).ok().flatten();
    let result = DescribeLogDirsResult {
        log_dir: std::path::absolute(folder).as_ref().unwrap_or(folder).display().to_string().into(),
        topics: by_topic.into_iter().map(topic).collect(),
        total_bytes: space.map_or(-1, |space| signed(space.total_bytes)),
        usable_bytes: space.map_or(-1, |space| signed(space.usable_bytes)),
        ..Default::default()
    };
    DescribeLogDirsResponse { results: vec![result], ..Default::default() }
}

fn signed(bytes: u64) -> i64 {
    bytes.try_into().unwrap_or(i64::MAX)
}
