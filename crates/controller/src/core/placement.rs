//! Where the replicas of a new topic go.
//!
//! Leaders take turns among the active brokers, rack by rack. A partition's followers go to the racks that it uses
//! least, then to active brokers, then to those with the fewest replicas. One broker's partitions get different second
//! replicas, so that its load is shared when it fails. As in Kafka, fenced brokers are used if need be.

use std::collections::BTreeMap;

use klamm_metadata::Broker;
use klamm_wire::NodeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum CannotPlace {
    #[error("All brokers are currently fenced, or have all their log directories cordoned.")]
    NoActiveBroker,
    #[error(
        "The target replication factor of {wanted} cannot be reached because only {registered} broker(s) are \
         registered or some brokers have all their log directories cordoned."
    )]
    TooFewBrokers { wanted: usize, registered: usize },
}

/// The replicas of each partition, leader first. `start` picks the first leader, so that small topics spread too.
pub(super) fn place<'a>(
    brokers: impl Iterator<Item = &'a Broker>,
    partitions: usize,
    replication_factor: usize,
    start: u32,
) -> Result<Vec<Vec<NodeId>>, CannotPlace> {
    let ring = alternate_racks(brokers);
    let active: Vec<usize> = (0..ring.len()).filter(|&place| ring[place].is_active()).collect();
    if active.is_empty() {
        return Err(CannotPlace::NoActiveBroker);
    }
    if replication_factor > ring.len() {
        return Err(CannotPlace::TooFewBrokers { wanted: replication_factor, registered: ring.len() });
    }
    let mut load = vec![0_usize; ring.len()];
    let mut as_second = BTreeMap::<(usize, usize), usize>::new();
    let leaders = active.iter().copied().cycle().skip(start as usize % active.len()).take(partitions);
    leaders.clone().for_each(|leader| load[leader] += 1);
    let replicas_of = |leader: usize| {
        let mut chosen = vec![leader];
        while chosen.len() < replication_factor {
            let is_second = chosen.len() == 1;
            let cost = |&place: &usize| {
                let in_rack = chosen.iter().filter(|&&other| ring[other].rack == ring[place].rack).count();
                let paired = as_second.get(&(leader, place)).filter(|_| is_second).copied();
                (in_rack, !ring[place].is_active(), paired, load[place])
            };
            let others = (1..ring.len()).map(|step| (leader + step) % ring.len());
            let follower = others.filter(|place| !chosen.contains(place)).min_by_key(cost).expect("enough brokers");
            load[follower] += 1;
            if is_second {
                *as_second.entry((leader, follower)).or_default() += 1;
            }
            chosen.push(follower);
        }
        chosen.into_iter().map(|place| ring[place].id).collect()
    };
    Ok(leaders.map(replicas_of).collect())
}

/// The first broker of each rack, then the second of each, and so on.
fn alternate_racks<'a>(brokers: impl Iterator<Item = &'a Broker>) -> Vec<&'a Broker> {
    let mut seen = BTreeMap::<&Option<String>, usize>::new();
    let mut ranked: Vec<_> =
        brokers.map(|broker| (*seen.entry(&broker.rack).and_modify(|n| *n += 1).or_default(), broker)).collect();
    ranked.sort_by_key(|&(rank, broker)| (rank, &broker.rack));
    ranked.into_iter().map(|(_, broker)| broker).collect()
}
