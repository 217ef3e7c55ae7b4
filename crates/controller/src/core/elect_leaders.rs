//! ElectLeaders: of the preferred replica, or of any live one for a partition that has no leader.

use klamm_events::PartitionCause;
use klamm_metadata::Access;
use klamm_wire::acl::Operation;
use klamm_wire::messages::elect_leaders_response::{PartitionResult, ReplicaElectionResult};
use klamm_wire::messages::{ElectLeadersRequest, ElectLeadersResponse};
use klamm_wire::{ErrorCode, KafkaString};

use super::Core;
use super::admin::{Refused, check_partition_count, denied, outcome_fields, refuse};
use super::election::Change;

const PREFERRED: i8 = 0;
const UNCLEAN: i8 = 1;

impl Core {
    pub(super) fn elect_leaders(
        &mut self,
        request: &ElectLeadersRequest,
        version: i16,
        access: &Access,
    ) -> ElectLeadersResponse {
        let kind = request.election_type;
        let allowed = access.cluster(Operation::Alter).map_err(denied);
        let asked: Vec<(KafkaString, Vec<i32>)> = match &request.topic_partitions {
            Some(topics) => topics.iter().map(|topic| (topic.topic.clone(), topic.partitions.clone())).collect(),
            None if allowed.is_err() => Vec::new(),
            None => self.image.topics().map(|all| ((&all.name).into(), (0..all.partition_count()).collect())).collect(),
        };
        let named = request.topic_partitions.iter().flatten().map(|topic| topic.partitions.len());
        let admitted = allowed.and(match kind {
            PREFERRED | UNCLEAN => check_partition_count(named.sum()),
            _ => refuse(ErrorCode::InvalidRequest, format!("Unknown election type {kind}")),
        });
        let mut response = ElectLeadersResponse::default();
        if let (Err(Refused(code, _)), 1..) = (&admitted, version) {
            response.error_code = code.code();
        }
        for (topic, indexes) in asked {
            let mut partition_result = Vec::new();
            for partition_id in indexes {
                let (error_code, error_message) = match &admitted {
                    Ok(()) => outcome_fields(self.elect_leader(topic.as_str(), partition_id, kind)),
                    Err(Refused(code, _)) => (code.code(), None),
                };
                if request.topic_partitions.is_some() || error_code != ErrorCode::ElectionNotNeeded.code() {
                    partition_result.push(PartitionResult {
                        partition_id,
                        error_code,
                        error_message,
                        ..Default::default()
                    });
                }
            }
            response.replica_election_results.push(ReplicaElectionResult {
                topic,
                partition_result,
                ..Default::default()
            });
        }
        response
    }

    fn elect_leader(&mut self, name: &str, index: i32, kind: i8) -> Result<(), Refused> {
        let Some(topic) = self.image.topic(name).cloned() else {
            return refuse(ErrorCode::UnknownTopicOrPartition, format!("No such topic as {name:.249}"));
        };
        let Some(state) = topic.partition(index) else {
            return refuse(ErrorCode::UnknownTopicOrPartition, format!("No such partition as {name}-{index}"));
        };
        let is_done = |leader: Option<_>| leader.is_some_and(|leader| kind == UNCLEAN || leader == state.replicas[0]);
        if is_done(state.leader) {
            return refuse(ErrorCode::ElectionNotNeeded, "Leader election not needed for topic partition.");
        }
        let mut policy = self.policy(&topic);
        policy.allows_unclean |= kind == UNCLEAN;
        let change = if kind == UNCLEAN { Change::Nothing } else { Change::PreferFirstReplica };
        match self.change(&topic, index, policy, &change, PartitionCause::AdminAsked).leader {
            leader if is_done(leader) => Ok(()),
            _ if kind == UNCLEAN => {
                refuse(ErrorCode::EligibleLeadersNotAvailable, "Eligible topic partition leaders are not available.")
            }
            _ => refuse(ErrorCode::PreferredLeaderNotAvailable, "The preferred leader was not available."),
        }
    }
}
