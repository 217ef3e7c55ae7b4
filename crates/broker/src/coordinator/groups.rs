//! Groups as a coordinator on `__consumer_offsets`, whose partitions take part in transactions like any other.

use std::time::Duration;

use klamm_groups::assignor::Assignor;
use klamm_groups::{
    Adjustable, Commit, ConsumerSettings, EndTransaction, Groups, Migration, Settings, StreamsSettings,
};
use klamm_host::Instant;
use klamm_metadata::Image;
use klamm_replica::Guard;
use klamm_settings::NodeSettings;
use klamm_wire::{ErrorCode, ProducerEpoch, ProducerId, topics};

use super::{Coordinator, Framing, Hosted, Term, ask_framed};
use crate::broker::Broker;
use crate::partition::TxnMarker;
use crate::snapshot::Snapshot;
use crate::transactions::{Enlist, enlist};

impl Hosted for Groups {
    const TOPIC: &'static str = topics::CONSUMER_OFFSETS;

    fn coordinator(broker: &Broker) -> &Coordinator<Self> {
        &broker.groups
    }

    fn empty(settings: &NodeSettings) -> Self {
        Self::new(of_groups(settings))
    }

    fn configure(&mut self, snapshot: &Snapshot) {
        self.configure(of_groups(&snapshot.settings), snapshot.image.clone());
    }

    fn load_bytes(settings: &NodeSettings) -> usize {
        settings.offsets_load_buffer_size
    }

    fn commit_timeout(settings: &NodeSettings) -> Duration {
        settings.offsets_commit_timeout
    }

    fn metadata_changed(&mut self, image: &Image, now: Instant) {
        self.topics_changed(|name| image.topic(name).map(|topic| topic.id), now);
    }
}

/// Writes offsets that count once the producer's transaction commits. An error may be the transaction coordinator's.
pub(crate) async fn commit_in_transaction(
    broker: &Broker,
    transactional_id: &str,
    (id, epoch): (ProducerId, ProducerEpoch),
    how: Enlist,
    commit: Commit,
) -> Result<Vec<ErrorCode>, ErrorCode> {
    let term = Term::holding(broker.id, &broker.snapshot(), Groups::TOPIC, &commit.group);
    let term = term.ok_or(ErrorCode::NotCoordinator)?;
    let guard = if how == Enlist::Verify && !broker.snapshot().settings.transaction_partition_verification_enable {
        Some(Guard::Waived)
    } else {
        let guard = term.partition.begin_verification(id, epoch).map_err(|code| match code {
            ErrorCode::NotLeaderOrFollower | ErrorCode::KafkaStorageError => ErrorCode::NotCoordinator,
            code => code,
        })?;
        if guard.is_some() {
            let codes = enlist(broker, transactional_id, (id, epoch), vec![term.partition.name.clone()], how).await;
            codes.into_iter().find(|code| *code != ErrorCode::None).map_or(Ok(()), Err)?;
        }
        guard
    };
    ask_framed(broker, term, Framing::Transactional(id, epoch, guard), commit).await
}

/// Appends a marker to one partition of the offsets topic, and waits until it is replicated.
pub(crate) async fn complete_transaction(broker: &Broker, index: i32, marker: TxnMarker) -> Result<(), ErrorCode> {
    let term = Term::at(broker.id, &broker.snapshot(), Groups::TOPIC, index).ok_or(ErrorCode::NotCoordinator)?;
    let ending = EndTransaction { producer: marker.producer, outcome: marker.marker.outcome };
    ask_framed(broker, term, Framing::Marker(marker), ending).await
}

fn of_groups(settings: &NodeSettings) -> Settings {
    let assignor = |name: &String| match name.as_str() {
        "range" | "org.apache.kafka.coordinator.group.assignor.RangeAssignor" => Assignor::Range,
        _ => Assignor::Uniform,
    };
    let allows = |way: &str| {
        [way, "bidirectional"]
            .iter()
            .any(|policy| settings.group_consumer_migration_policy.eq_ignore_ascii_case(policy))
    };
    let consumer = ConsumerSettings {
        session_timeout: Adjustable {
            default: settings.group_consumer_session_timeout,
            min: settings.group_consumer_min_session_timeout,
            max: settings.group_consumer_max_session_timeout,
        },
        heartbeat_interval: Adjustable {
            default: settings.group_consumer_heartbeat_interval,
            min: settings.group_consumer_min_heartbeat_interval,
            max: settings.group_consumer_max_heartbeat_interval,
        },
        assignment_interval: Adjustable {
            default: settings.group_consumer_assignment_interval,
            min: settings.group_consumer_min_assignment_interval,
            max: settings.group_consumer_max_assignment_interval,
        },
        max_size: settings.group_consumer_max_size.try_into().unwrap_or(u32::MAX),
        assignors: settings.group_consumer_assignors.iter().map(assignor).collect(),
        migration: Migration { upgrade: allows("upgrade"), downgrade: allows("downgrade") },
    };
    let count = |count: usize| count.try_into().unwrap_or(u32::MAX);
    let streams = StreamsSettings {
        session_timeout: Adjustable {
            default: settings.group_streams_session_timeout,
            min: settings.group_streams_min_session_timeout,
            max: settings.group_streams_max_session_timeout,
        },
        heartbeat_interval: Adjustable {
            default: settings.group_streams_heartbeat_interval,
            min: settings.group_streams_min_heartbeat_interval,
            max: settings.group_streams_max_heartbeat_interval,
        },
        assignment_interval: Adjustable {
            default: settings.group_streams_assignment_interval,
            min: settings.group_streams_min_assignment_interval,
            max: settings.group_streams_max_assignment_interval,
        },
        initial_rebalance_delay: settings.group_streams_initial_rebalance_delay,
        max_size: count(settings.group_streams_max_size),
        standbys: count(settings.group_streams_num_standby_replicas),
        max_standbys: count(settings.group_streams_max_standby_replicas),
    };
    Settings {
        group_min_session_timeout: settings.group_min_session_timeout,
        group_max_session_timeout: settings.group_max_session_timeout,
        group_initial_rebalance_delay: settings.group_initial_rebalance_delay,
        group_max_size: settings.group_max_size.try_into().unwrap_or(u32::MAX),
        offset_metadata_max_bytes: settings.offset_metadata_max_bytes,
        offsets_retention: settings.offsets_retention,
        offsets_retention_check_interval: settings.offsets_retention_check_interval,
        consumer,
        streams,
    }
}
