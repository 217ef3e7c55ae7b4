//! What a group needs to go on in the other cluster. The source and the mirror may both be dead.

use std::collections::BTreeMap;

use klamm_client::ConsumedRecord;
use klamm_host::Host;
use klamm_settings::{ConsumerSettings, Properties};
use klamm_wire::{Offset, TopicPartition};

use crate::book::{self, ReadError};
use crate::naming::checkpoints_topic;
use crate::{Error, formats};

/// The group's latest checkpoint in each copy, as `RemoteClusterUtils.translateOffsets` reads them.
///
/// `target` holds a consumer's settings for the target, and `replication.policy.separator` unless that is a dot.
pub async fn translated_offsets(
    host: &Host,
    target: &[(String, String)],
    source_alias: &str,
    group: &str,
) -> Result<BTreeMap<TopicPartition, Offset>, Error> {
    let properties = Properties::from_pairs("client settings", target.iter().cloned());
    let (settings, _) = ConsumerSettings::from_properties(&properties).map_err(|error| Error(error.to_string()))?;
    let is_internal_too = properties.get("replication.policy.internal.topic.separator.enabled") != Some("false");
    let separator = properties.get("replication.policy.separator").filter(|_| is_internal_too).unwrap_or(".");
    let mut offsets = BTreeMap::new();
    let visit = |record: &ConsumedRecord| {
        let checkpoint = formats::read_checkpoint(record).filter(|checkpoint| checkpoint.group == group);
        offsets.extend(checkpoint.map(|checkpoint| (checkpoint.partition, checkpoint.downstream)));
    };
    match book::read(host, &settings, (&checkpoints_topic(source_alias, separator), 1), visit).await {
        Ok(()) | Err(ReadError::Absent(_)) => Ok(offsets),
        Err(ReadError::Other(error)) => Err(error),
    }
}
