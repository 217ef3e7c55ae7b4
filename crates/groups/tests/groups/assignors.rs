//! What the server-side assignors promise, for any members and topics.

use std::collections::{BTreeMap, BTreeSet};

use klamm_groups::assignor::{Assignor, Subscriber};
use klamm_groups::{Identity, Partitions};
use klamm_wire::TopicId;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Assigns, and checks that each partition with a subscriber goes to exactly one of them. `owners` gives the former
/// owner of each partition in turn, who may be gone.
fn assign(assignor: Assignor, sizes: &[i32], wishes: &[BTreeSet<TopicId>], owners: &[usize]) -> [Vec<Partitions>; 2] {
    let sizes: BTreeMap<_, _> = (0..).map(TopicId).zip(sizes.iter().copied()).collect();
    let all = || sizes.iter().flat_map(|(topic, size)| (0..*size).map(|index| (*topic, index)));
    let had_by = |place| all().zip(owners).filter(|(_, owner)| **owner == place).map(|(it, _)| it).collect();
    let had: Vec<Partitions> = (0..wishes.len()).map(had_by).collect();
    let identities: Vec<_> =
        (0..wishes.len()).map(|place| Identity { member: place.to_string().into(), instance: None }).collect();
    let subscriber =
        |place: usize| Subscriber { identity: &identities[place], topics: &wishes[place], had: &had[place] };
    let shares = assignor.assign(&(0..wishes.len()).map(subscriber).collect::<Vec<_>>(), &sizes);

    let mut given: Vec<_> = shares.iter().flatten().copied().collect();
    given.sort();
    assert_eq!(given, all().filter(|(topic, _)| wishes.iter().any(|it| it.contains(topic))).collect::<Vec<_>>());
    assert!(shares.iter().zip(wishes).all(|(share, wish)| share.iter().all(|(topic, _)| wish.contains(topic))));
    [had, shares]
}

fn wishes() -> impl Strategy<Value = Vec<BTreeSet<TopicId>>> {
    prop::collection::vec(prop::collection::btree_set((0..5_u128).prop_map(TopicId), 0..5), 1..8)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn uniform_leaves_no_move_that_would_even_things_out(
        sizes in prop::array::uniform4(1..12),
        wishes in wishes(),
        owners in prop::collection::vec(0..9_usize, 0..48),
    ) {
        let [_, shares] = assign(Assignor::Uniform, &sizes, &wishes, &owners);
        for giver in &shares {
            for (taker, wish) in shares.iter().zip(&wishes) {
                prop_assert!(giver.len() <= taker.len() + 1 || giver.iter().all(|(topic, _)| !wish.contains(topic)));
            }
        }
    }

    #[test]
    fn uniform_moves_as_little_as_possible_among_members_that_subscribe_alike(
        sizes in prop::array::uniform4(1..12),
        count in 1..8_usize,
        owners in prop::collection::vec(prop_oneof![0..2_usize, 0..9_usize], 0..48),
    ) {
        let [had, shares] = assign(Assignor::Uniform, &sizes, &vec![(0..4).map(TopicId).collect(); count], &owners);
        let total = sizes.iter().sum::<i32>() as usize;
        let (quota, with_one_more) = (total / count, total % count);
        let can_stay = had.iter().map(|it| it.len().min(quota)).sum::<usize>()
            + had.iter().filter(|it| it.len() > quota).count().min(with_one_more);
        prop_assert_eq!(had.iter().zip(&shares).map(|(had, has)| had.intersection(has).count()).sum::<usize>(), can_stay);
    }

    #[test]
    fn range_cuts_each_topic_into_even_runs_in_the_members_order(sizes in prop::array::uniform4(1..12), wishes in wishes()) {
        let [_, shares] = assign(Assignor::Range, &sizes, &wishes, &[]);
        for topic in (0..4).map(TopicId) {
            let readers = shares.iter().zip(&wishes).filter(|(_, wish)| wish.contains(&topic));
            let runs: Vec<Vec<_>> = readers.map(|(share, _)| share.iter().filter(|it| it.0 == topic).collect()).collect();
            prop_assert!(runs.concat().is_sorted() && runs.iter().rev().map(Vec::len).is_sorted());
            prop_assert!(runs.iter().all(|run| run.len() + 1 >= runs[0].len()));
        }
    }
}
