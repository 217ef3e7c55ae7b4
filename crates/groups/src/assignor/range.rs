//! The range assignor: each topic's subscribers get consecutive runs, the first of them one partition more.

use std::collections::BTreeMap;

use klamm_wire::TopicId;

use super::{Subscriber, readers};
use crate::Partitions;

pub(super) fn assign(subscribers: &[Subscriber<'_>], sizes: &BTreeMap<TopicId, i32>) -> Vec<Partitions> {
    // Static members come first and by instance, so that a restart, which changes the member id, moves nothing.
    let mut ordered: Vec<_> = subscribers.iter().enumerate().collect();
    ordered.sort_by_key(|(_, it)| (it.identity.instance.is_none(), &it.identity.instance, &it.identity.member));

    let mut shares = vec![Partitions::new(); subscribers.len()];
    for (topic, places) in readers(ordered.into_iter(), |topic| sizes.contains_key(topic)) {
        let (size, count) = (sizes[&topic], places.len() as i32);
        let start = |rank: i32| rank * (size / count) + rank.min(size % count);
        for (rank, place) in (0..).zip(places) {
            shares[place].extend((start(rank)..start(rank + 1)).map(|index| (topic, index)));
        }
    }
    shares
}
