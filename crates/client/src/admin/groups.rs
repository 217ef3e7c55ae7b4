//! Listing, describing and deleting groups.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_wire::consumer_protocol::{self, PROTOCOL_TYPE};
use klamm_wire::messages::consumer_group_describe_response::Member;
use klamm_wire::messages::describe_groups_response::DescribedGroupMember;
use klamm_wire::messages::leave_group_request::MemberIdentity;
use klamm_wire::messages::{
    ConsumerGroupDescribeRequest, ConsumerGroupDescribeResponse, ConsumerProtocolAssignment, DeleteGroupsRequest,
    DeleteGroupsResponse, DescribeGroupsRequest, DescribeGroupsResponse, LeaveGroupRequest, LeaveGroupResponse,
    ListGroupsRequest,
};
use klamm_wire::{NodeId, TopicPartition, text};

use super::Admin;
use crate::cluster::Coordinator;
use crate::consumer::assigned_partitions;
use crate::{Error, ErrorCode, ErrorKind};

const CLASSIC: &str = "classic";

/// One group in a list.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupListing {
    /// Its `group.id`.
    pub id: String,
    /// The protocol that it is run by, such as `classic` or `consumer`.
    pub kind: String,
    /// Kafka's name for its state, such as `Stable` or `Empty`.
    pub state: String,
    /// `consumer` for consumers, and empty for a group that only stores offsets.
    pub protocol_type: String,
}

/// A group as its coordinator sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupDescription {
    /// Its `group.id`.
    pub id: String,
    /// The protocol that it is run by, such as `classic` or `consumer`.
    pub kind: String,
    /// Kafka's name for its state, such as `Stable` or `Empty`.
    pub state: String,
    /// `consumer` for consumers, and empty for a group that only stores offsets.
    pub protocol_type: String,
    /// What deals its partitions out, such as `range`. Empty in a classic group that is not stable.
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
    /// Its name within the group.
    pub id: String,
    /// Its `group.instance.id`.
    pub instance_id: Option<String>,
    /// Its `client.id`.
    pub client_id: String,
    /// Where it connected from.
    pub client_host: String,
    /// What it reads. Empty during a classic group's rebalance, and for members that are not consumers.
    pub partitions: Vec<TopicPartition>,
}

impl Admin {
    /// The groups of all live brokers, by id.
    pub async fn list_groups(&self) -> Result<Vec<GroupListing>, Error> {
        let request = ListGroupsRequest::default();
        let attempt = || async {
            // A group that is moving may be listed by two brokers.
            let mut groups = BTreeMap::new();
            for (broker, reply) in self.ask_all(&request, 4..=5).await? {
                Error::check(reply.error_code, format_args!("the groups of broker {broker}"), None)?;
                for group in reply.groups {
                    let kind = Some(group.group_type.as_str()).filter(|kind| !kind.is_empty()).unwrap_or(CLASSIC);
                    let listing = GroupListing {
                        id: group.group_id.to_string(),
                        kind: kind.to_ascii_lowercase(),
                        state: group.group_state.to_string(),
                        protocol_type: group.protocol_type.to_string(),
                    };
                    groups.insert(listing.id.clone(), listing);
                }
            }
            Ok(groups.into_values().collect())
        };
        self.cluster.retry(self.limit, "list groups", attempt).await
    }

    /// The state and members of a classic or a consumer group. Any other, like one that does not exist, is
    /// `GROUP_ID_NOT_FOUND`.
    pub async fn describe_group(&self, id: &str) -> Result<GroupDescription, Error> {
        let coordinator = Coordinator::of_group(id);
        let ids = vec![coordinator.key.clone()];
        let as_consumer_group = ConsumerGroupDescribeRequest { group_ids: ids.clone(), ..Default::default() };
        let as_classic = DescribeGroupsRequest { groups: ids, ..Default::default() };
        let attempt = || async {
            let (broker, _) = coordinator.find(&self.cluster).await?;
            let read = |reply| consumer_group(reply, &coordinator, broker);
            let mut group =
                match coordinator.ask(&self.cluster, &as_consumer_group, (0..=1, Duration::ZERO), read).await {
                    Err(error) if may_be_classic(&error) => {
                        let read = |reply| classic_group(reply, &coordinator, broker);
                        coordinator.ask(&self.cluster, &as_classic, (4..=6, Duration::ZERO), read).await?
                    }
                    described => described?,
                };
            group.members.sort_by(|one, other| one.id.cmp(&other.id));
            Ok(group)
        };
        self.cluster.retry(self.limit, &format!("describe {coordinator}"), attempt).await
    }

    /// Puts a member out of its group, as if its session had run out. One that still runs joins again.
    pub async fn remove_group_member(&self, id: &str, member_id: &str) -> Result<(), Error> {
        let (coordinator, reason) = (Coordinator::of_group(id), Some(text("an admin client removed it")));
        let members = vec![MemberIdentity { member_id: text(member_id), reason, ..Default::default() }];
        let request = LeaveGroupRequest { group_id: coordinator.key.clone(), members, ..Default::default() };
        let read = |reply: LeaveGroupResponse| {
            Error::check(reply.error_code, &coordinator, None)?;
            let member = reply.members.first().ok_or_else(|| Error::unanswered(&coordinator))?;
            Error::check(member.error_code, format_args!("member {member_id:?} of {coordinator}"), None)
        };
        let attempt = || coordinator.ask(&self.cluster, &request, (3..=5, Duration::ZERO), read);
        self.cluster.retry(self.limit, &format!("remove a member of {coordinator}"), attempt).await
    }

    /// Deletes a group with its offsets. One that has members is `NON_EMPTY_GROUP`.
    pub async fn delete_group(&self, id: &str) -> Result<(), Error> {
        let coordinator = Coordinator::of_group(id);
        let request = DeleteGroupsRequest { groups_names: vec![coordinator.key.clone()], ..Default::default() };
        let read = |reply: DeleteGroupsResponse| {
            let result = reply.results.first().ok_or_else(|| Error::unanswered(&coordinator))?;
            Error::check(result.error_code, &coordinator, None)
        };
        let attempt = || coordinator.ask(&self.cluster, &request, (1..=2, Duration::ZERO), read);
        self.cluster.retry(self.limit, &format!("delete {coordinator}"), attempt).await
    }
}

fn may_be_classic(error: &Error) -> bool {
    *error.kind() == ErrorKind::Unsupported
        || matches!(error.code(), Some(ErrorCode::GroupIdNotFound | ErrorCode::UnsupportedVersion))
}

fn consumer_group(
    reply: ConsumerGroupDescribeResponse,
    coordinator: &Coordinator,
    broker: NodeId,
) -> Result<GroupDescription, Error> {
    let group = reply.groups.first().ok_or_else(|| Error::unanswered(coordinator))?;
    Error::check(group.error_code, coordinator, group.error_message.as_ref())?;
    let describe = |member: &Member| {
        let topics = member.assignment.topic_partitions.iter();
        let mut partitions: Vec<_> = topics
            .flat_map(|it| it.partitions.iter().map(|&index| TopicPartition::new(&it.topic_name, index)))
            .collect();
        partitions.sort();
        MemberDescription {
            id: member.member_id.to_string(),
            instance_id: member.instance_id.as_ref().map(ToString::to_string),
            client_id: member.client_id.to_string(),
            client_host: member.client_host.to_string(),
            partitions,
        }
    };
    Ok(GroupDescription {
        id: coordinator.key.to_string(),
        kind: "consumer".to_owned(),
        state: group.group_state.to_string(),
        protocol_type: PROTOCOL_TYPE.to_owned(),
        assignor: group.assignor_name.to_string(),
        coordinator: broker,
        members: group.members.iter().map(describe).collect(),
    })
}

fn classic_group(
    reply: DescribeGroupsResponse,
    coordinator: &Coordinator,
    broker: NodeId,
) -> Result<GroupDescription, Error> {
    let group = reply.groups.first().ok_or_else(|| Error::unanswered(coordinator))?;
    Error::check(group.error_code, coordinator, group.error_message.as_ref())?;
    // This is how brokers said it before KIP-1043.
    if group.group_state.as_str() == "Dead" {
        return Err(Error::broker(ErrorCode::GroupIdNotFound, coordinator, None));
    }
    let is_of_consumers = group.protocol_type.as_str() == PROTOCOL_TYPE;
    Ok(GroupDescription {
        id: coordinator.key.to_string(),
        kind: CLASSIC.to_owned(),
        state: group.group_state.to_string(),
        protocol_type: group.protocol_type.to_string(),
        assignor: group.protocol_data.to_string(),
        coordinator: broker,
        members: group.members.iter().map(|member| classic_member(member, is_of_consumers)).collect(),
    })
}

fn classic_member(member: &DescribedGroupMember, is_consumer: bool) -> MemberDescription {
    let assignment = consumer_protocol::decode::<ConsumerProtocolAssignment>(member.member_assignment.clone());
    MemberDescription {
        id: member.member_id.to_string(),
        instance_id: member.group_instance_id.as_ref().map(ToString::to_string),
        client_id: member.client_id.to_string(),
        client_host: member.client_host.to_string(),
        partitions: assignment.iter().filter(|_| is_consumer).flat_map(assigned_partitions).collect(),
    }
}
