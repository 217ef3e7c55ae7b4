//! Groups and their offsets.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::try_join_all;
use klamm_wire::consumer_protocol::{self, PROTOCOL_TYPE};
use klamm_wire::messages::describe_groups_response::DescribedGroupMember;
use klamm_wire::messages::{
    ConsumerProtocolAssignment, DescribeGroupsRequest, DescribeGroupsResponse, ListGroupsRequest,
};
use klamm_wire::{ErrorCode, NodeId, TopicPartition};

use super::{Admin, BrokerDescription};
use crate::cluster::{Coordinator, Lane};
use crate::consumer::assigned_partitions;
use crate::{Error, Position};

/// One group in a list.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupListing {
    /// Its `group.id`.
    pub id: String,
    /// Kafka's name for its state, such as `Stable` or `Empty`.
    pub state: String,
    /// `consumer` for consumers, and empty for a group that only stores offsets.
    pub protocol_type: String,
}

/// A classic group as its coordinator sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupDescription {
    /// Its `group.id`.
    pub id: String,
    /// Kafka's name for its state, such as `Stable` or `Empty`.
    pub state: String,
    /// `consumer` for consumers, and empty for a group that only stores offsets.
    pub protocol_type: String,
    /// The assignor that its members agreed on, such as `range`. Empty unless the group is stable.
    pub assignor: String,
    /// The broker that runs it.
    pub coordinator: NodeId,
    /// By id.
    pub members: Vec<MemberDescription>,
}

/// One member of a group.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemberDescription {
    /// The id that the coordinator gave it.
    pub id: String,
    /// Its `group.instance.id`.
    pub instance_id: Option<String>,
    /// Its `client.id`.
    pub client_id: String,
    /// Where it connected from.
    pub client_host: String,
    /// What it reads. Empty during a rebalance, and for members that are not consumers.
    pub partitions: Vec<TopicPartition>,
}

impl Admin {
    /// The groups of all live brokers, by id.
    pub async fn list_groups(&self) -> Result<Vec<GroupListing>, Error> {
        let attempt = || async {
            let brokers = self.try_describe_cluster().await?.brokers;
            let lists = try_join_all(brokers.into_iter().map(|broker| self.groups_of(broker))).await?;
            // A group that is moving may be listed by two brokers.
            let groups: BTreeMap<_, _> = lists.into_iter().flatten().map(|group| (group.id.clone(), group)).collect();
            Ok(groups.into_values().collect())
        };
        self.cluster.retry(self.limit, "list groups", attempt).await
    }

    async fn groups_of(&self, broker: BrokerDescription) -> Result<Vec<GroupListing>, Error> {
        let request = ListGroupsRequest::default();
        let reply = self.cluster.call((&broker.address, Lane::Control), &request, 4..=5, Duration::ZERO).await?;
        Error::check(reply.error_code, format_args!("the groups of broker {}", broker.id), None)?;
        let groups = reply.groups.iter().map(|group| GroupListing {
            id: group.group_id.to_string(),
            state: group.group_state.to_string(),
            protocol_type: group.protocol_type.to_string(),
        });
        Ok(groups.collect())
    }

    /// A classic group's state and members. Any other group, like one that does not exist, is `GROUP_ID_NOT_FOUND`.
    pub async fn describe_group(&self, id: &str) -> Result<GroupDescription, Error> {
        let coordinator = Coordinator::new(id);
        let request = DescribeGroupsRequest { groups: vec![coordinator.group.clone()], ..Default::default() };
        let read = |reply: DescribeGroupsResponse, broker| {
            let group = reply.groups.first().ok_or_else(|| Error::unanswered(&coordinator))?;
            Error::check(group.error_code, &coordinator, group.error_message.as_ref())?;
            // This is how brokers said it before KIP-1043.
            if group.group_state.as_str() == "Dead" {
                return Err(Error::broker(ErrorCode::GroupIdNotFound, &coordinator, None));
            }
            let is_of_consumers = group.protocol_type.as_str() == PROTOCOL_TYPE;
            let mut members: Vec<_> = group.members.iter().map(|it| describe_member(it, is_of_consumers)).collect();
            members.sort_by(|one, other| one.id.cmp(&other.id));
            Ok(GroupDescription {
                id: id.to_owned(),
                state: group.group_state.to_string(),
                protocol_type: group.protocol_type.to_string(),
                assignor: group.protocol_data.to_string(),
                coordinator: broker,
                members,
            })
        };
        let attempt = || async {
            let (broker, _) = coordinator.find(&self.cluster).await?;
            coordinator.ask(&self.cluster, &request, (4..=6, Duration::ZERO), |reply| read(reply, broker)).await
        };
        self.cluster.retry(self.limit, &format!("describe {coordinator}"), attempt).await
    }

    /// Everything that a group has committed. A group that does not exist has committed nothing.
    pub async fn group_offsets(&self, id: &str) -> Result<BTreeMap<TopicPartition, Position>, Error> {
        let coordinator = Coordinator::new(id);
        let attempt = || coordinator.committed(&self.cluster, None, false);
        self.cluster.retry(self.limit, &format!("read the offsets of {coordinator}"), attempt).await
    }
}

fn describe_member(member: &DescribedGroupMember, is_consumer: bool) -> MemberDescription {
    let assignment = consumer_protocol::decode::<ConsumerProtocolAssignment>(member.member_assignment.clone());
    MemberDescription {
        id: member.member_id.to_string(),
        instance_id: member.group_instance_id.as_ref().map(ToString::to_string),
        client_id: member.client_id.to_string(),
        client_host: member.client_host.to_string(),
        partitions: assignment.ok().filter(|_| is_consumer).as_ref().map(assigned_partitions).unwrap_or_default(),
    }
}
