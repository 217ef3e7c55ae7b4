//! The `cooperative-sticky` assignor: as even as the subscriptions allow, with few partitions moved. One that has to
//! move goes to nobody at first, and is dealt in the rebalance that its owner starts once it has let go (KIP-429).

use std::collections::BTreeMap;

use klamm_wire::TopicPartition;

use super::assignor::{Applicant, PartitionCounts};

/// Each member's share, in the order of `members`.
pub(super) fn assign(members: &[&Applicant], counts: &PartitionCounts) -> Vec<Vec<TopicPartition>> {
    let wants = |member: usize, partition: &TopicPartition| members[member].topics.contains(&partition.topic);
    let owners = owners(members);
    let (mut shares, mut free) = (vec![Vec::new(); members.len()], Vec::new());
    for (topic, &count) in counts {
        let readers = members.iter().filter(|member| member.topics.contains(topic)).count();
        for partition in (0..count).map(|index| TopicPartition::new(topic.clone(), index)) {
            match owners.get(&partition) {
                Some(&Some(owner)) if wants(owner, &partition) => shares[owner].push(partition),
                _ => free.push((readers, partition)),
            }
        }
    }
    // Those with the fewest readers go first, while the others can still make up for them.
    free.sort();
    for (_, partition) in free {
        let readers = (0..members.len()).filter(|&member| wants(member, &partition));
        if let Some(reader) = readers.min_by_key(|&member| shares[member].len()) {
            shares[reader].push(partition);
        }
    }
    // Each move lowers the sum of the squares of the shares' sizes, so this ends.
    while let Some((giver, at, taker)) = next_move(&shares, wants) {
        let partition = shares[giver].remove(at);
        shares[taker].push(partition);
    }
    for (member, share) in shares.iter_mut().enumerate() {
        share.retain(|partition| owners.get(partition).is_none_or(|&owner| owner == Some(member)));
        share.sort();
    }
    shares
}

/// The latest generation's claim counts. Two of one generation leave `None`, and both members have to let go.
fn owners<'a>(members: &[&'a Applicant]) -> BTreeMap<&'a TopicPartition, Option<usize>> {
    let mut claims = BTreeMap::new();
    for (index, member) in members.iter().enumerate() {
        for partition in &member.owned {
            let claim = claims.entry(partition).or_insert((member.generation, Some(index)));
            if member.generation > claim.0 {
                *claim = (member.generation, Some(index));
            } else if member.generation == claim.0 && claim.1 != Some(index) {
                claim.1 = None;
            }
        }
    }
    claims.into_iter().map(|(partition, (_, owner))| (partition, owner)).collect()
}

/// From the largest share that can give to the smallest that can take. A share's newest partitions go first.
fn next_move(
    shares: &[Vec<TopicPartition>],
    wants: impl Fn(usize, &TopicPartition) -> bool,
) -> Option<(usize, usize, usize)> {
    let mut by_size: Vec<usize> = (0..shares.len()).collect();
    by_size.sort_by_key(|&member| shares[member].len());
    by_size.iter().rev().find_map(|&giver| {
        let mut takers = by_size.iter().take_while(|&&taker| shares[taker].len() + 1 < shares[giver].len());
        takers.find_map(|&taker| Some((giver, shares[giver].iter().rposition(|it| wants(taker, it))?, taker)))
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn applicant(topics: &[&str], owned: &[i32], generation: i32) -> Applicant {
        let owned = owned.iter().map(|&index| TopicPartition::new("a", index)).collect();
        Applicant { topics: topics.iter().map(|&topic| topic.into()).collect(), owned, generation }
    }

    fn deal(members: &[Applicant], count: i32) -> Vec<Vec<i32>> {
        let shares = assign(&Vec::from_iter(members), &[("a".into(), count)].into());
        shares.iter().map(|share| share.iter().map(|partition| partition.index).collect()).collect()
    }

    #[test]
    fn a_newcomer_gets_its_part_only_after_the_owner_has_let_go() {
        assert_eq!(deal(&[applicant(&["a"], &[0, 1, 2, 3], 1), applicant(&["a"], &[], -1)], 4), [vec![0, 1], vec![]]);
        assert_eq!(deal(&[applicant(&["a"], &[0, 1], 2), applicant(&["a"], &[], 2)], 4), [[0, 1], [2, 3]]);
    }

    #[test]
    fn of_two_claims_the_later_counts_and_a_tie_frees_the_partition() {
        assert_eq!(deal(&[applicant(&["a"], &[0], 1), applicant(&["a"], &[0], 2)], 2), [[1], [0]]);
        assert_eq!(deal(&[applicant(&["a"], &[0], 2), applicant(&["a"], &[0], 2)], 1), [[0; 0]; 2]);
    }

    #[test]
    fn any_group_settles_with_everything_dealt_and_nothing_ever_owned_twice() {
        let mut dice = 1u64;
        let mut below = |bound: u64| {
            dice = dice.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (dice >> 33) % bound
        };
        for _ in 0..100 {
            let counts: PartitionCounts = ["a", "b", "c"].map(|topic| (topic.into(), 1 + below(8) as i32)).into();
            let mut members: Vec<Applicant> = Vec::new();
            for _ in 0..10 {
                if members.len() > 1 && below(3) == 0 {
                    members.remove(below(members.len() as u64) as usize);
                } else {
                    members.push(applicant(&["a", "b", "c"][below(2) as usize..2 + below(2) as usize], &[], 0));
                }
                let mut rounds = 0;
                while rebalance(&mut members, &counts) {
                    rounds += 1;
                    assert!(rounds <= 3, "the group does not settle: {members:?}");
                }
                let wanted = counts.iter().filter(|(topic, _)| members.iter().any(|it| it.topics.contains(*topic)));
                let owned = members.iter().map(|member| member.owned.len() as i32);
                assert_eq!(owned.sum::<i32>(), wanted.map(|(_, count)| count).sum());
                for (one, other) in members.iter().flat_map(|one| members.iter().map(move |other| (one, other))) {
                    assert!(!one.topics.is_subset(&other.topics) || one.owned.len() <= other.owned.len() + 1);
                }
            }
        }
    }

    /// Says whether a member lost something, and so rejoins.
    fn rebalance(members: &mut [Applicant], counts: &PartitionCounts) -> bool {
        let shares = assign(&Vec::from_iter(&*members), counts).into_iter().map(BTreeSet::from_iter);
        let taken: BTreeSet<_> = members.iter().flat_map(|member| member.owned.clone()).collect();
        let mut has_revoked = false;
        for (member, share) in members.iter_mut().zip(shares) {
            assert!((&share - &member.owned).is_disjoint(&taken));
            has_revoked |= !member.owned.is_subset(&share);
            member.owned = share;
        }
        has_revoked
    }
}
