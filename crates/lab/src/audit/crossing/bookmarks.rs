//! The offsets that groups are offered on the other cluster: in checkpoints, and by failovers.

use bytes::Buf;
use klamm_wire::{Offset, TopicPartition};

use super::{Handover, Side};
use crate::{Cluster, Failover, LoggedRecord};

/// A record of `<source>.checkpoints.internal`, as MirrorMaker 2 lays it out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Checkpoint {
    pub group: String,
    /// The copy.
    pub partition: TopicPartition,
    pub upstream: Offset,
    pub downstream: Offset,
}

impl Checkpoint {
    fn decode(mut key: &[u8], mut value: &[u8]) -> Option<Self> {
        let (group, topic, index) = (text(&mut key)?, text(&mut key)?, key.try_get_i32().ok()?);
        value.try_get_i16().ok().filter(|version| *version == 0)?;
        let (upstream, downstream) = (Offset(value.try_get_i64().ok()?), Offset(value.try_get_i64().ok()?));
        Some(Self { group: group.to_owned(), partition: TopicPartition::new(topic, index), upstream, downstream })
    }
}

fn text<'a>(bytes: &mut &'a [u8]) -> Option<&'a str> {
    let length = bytes.try_get_u16().ok()?;
    str::from_utf8(bytes.split_off(..usize::from(length))?).ok()
}

impl Side<'_> {
    /// What the cluster's disks hold of a topic of checkpoints. `Err` is the offset of a record that is none. Nothing
    /// is given of a topic that an application has written to.
    pub(super) fn checkpoints(&self, topic: &str) -> Vec<Result<Checkpoint, Offset>> {
        if self.cases.iter().any(|case| *case.partition.topic == *topic) {
            return Vec::new();
        }
        let (cluster, survey) = (self.cluster, self.cluster.decisions());
        let states = survey.partitions().filter(|state| *state.partition.topic == *topic);
        let records = states.filter_map(|state| Some(cluster.log(cluster.keeper(state)?.0, &state.partition)));
        let decode =
            |it: LoggedRecord| Some(Checkpoint::decode(&it.key.unwrap_or_default(), &it.value?).ok_or(it.offset));
        records.flatten().filter_map(decode).collect()
    }
}

impl Cluster {
    /// `number` gives the side that has a name.
    pub(super) fn handovers(&self, number: impl Fn(&str) -> Option<usize>) -> Vec<Handover> {
        let handover = |failover: Failover| {
            let given = failover.groups.iter().flat_map(|(name, group)| {
                group.offsets.iter().map(|(partition, offset)| (name.clone(), partition.clone(), *offset))
            });
            Some(Handover {
                from: number(failover.from)?,
                to: number(failover.to)?,
                is_back: failover.is_back,
                began: failover.began,
                ended: failover.ended.unwrap_or(self.sim().now().since_origin()),
                has_ended: failover.ended.is_some(),
                given: given.collect(),
            })
        };
        self.failovers().into_iter().filter_map(handover).collect()
    }
}
