//! Which original each copy was made from.
//!
//! A copy has the key, value, headers and timestamp of a record that the source had served to the mirror by then.
//! Where several look alike, it is the next one in order. The mirror goes back only by fetching an earlier offset, or
//! by sending under a new producer id or epoch what was not acknowledged.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::time::Duration;

use klamm_wire::Timestamp;

use crate::audit::print::Session;

/// The hash of a record's content, and its timestamp.
pub(super) type Look = (u64, Option<Timestamp>);

/// An original, in the order of the source's log.
pub(super) struct Offer {
    pub look: Look,
    pub served_at: Duration,
    /// It is aborted, and the mirror had asked to be told so.
    pub is_withdrawn: bool,
}

/// A record that the mirror sent, in the order of their first sendings.
pub(super) struct Delivery {
    pub look: Look,
    pub sent_at: Duration,
    pub session: Option<Session>,
    pub is_acknowledged: bool,
}

/// For each delivery, the number of its offer. `fetches` has the time of each reply, and its first offer.
pub(super) fn matches(
    offers: &[Offer],
    fetches: &[(Duration, usize)],
    deliveries: impl Iterator<Item = Delivery>,
) -> Vec<Option<usize>> {
    let alike = LazyCell::new(|| {
        let mut alike: BTreeMap<Look, Vec<usize>> = BTreeMap::new();
        offers.iter().enumerate().for_each(|(number, offer)| alike.entry(offer.look).or_default().push(number));
        alike
    });
    let (mut fetches, mut next, mut session) = (fetches.iter().peekable(), 0, None);
    // The first offer whose delivery has failed since one was acknowledged.
    let mut unsettled: Option<usize> = None;
    let find = |Delivery { look, sent_at, session: own, is_acknowledged }| {
        if std::mem::replace(&mut session, own) != own {
            next = unsettled.take().map_or(next, |first| first.min(next));
        }
        while let Some((_, first)) = fetches.next_if(|(at, _)| *at <= sent_at) {
            next = next.min(*first);
        }
        let is_served = |number: &usize| offers[*number].served_at <= sent_at;
        let is_due = |number: &usize| is_served(number) && !offers[*number].is_withdrawn;
        let found = match offers.get(next) {
            Some(offer) if offer.look == look && is_due(&next) => next,
            _ => {
                let alike = alike.get(&look)?;
                let (behind, ahead) = alike.split_at(alike.partition_point(|number| *number < next));
                let (mut ahead, mut behind) = (ahead.iter().copied(), behind.iter().copied());
                ahead.clone().find(is_due).or_else(|| ahead.find(is_served)).or_else(|| behind.rfind(is_served))?
            }
        };
        unsettled = if is_acknowledged { None } else { unsettled.or(Some(found)) };
        next = found + 1;
        Some(found)
    };
    deliveries.map(find).collect()
}

#[cfg(test)]
mod tests {
    use klamm_wire::{ProducerEpoch, ProducerId};

    use super::*;

    /// A letter is a record, and a capital one is withdrawn. In `script`, `<2` is a fetch from offer 2 to the end,
    /// `|` a new producer, `a` an acknowledged delivery and `a?` one that failed.
    #[track_caller]
    fn check(offers: &str, script: &str, expected: &str) {
        let look = |letter: char| (u64::from(letter.to_ascii_lowercase()), None);
        let (mut fetches, mut deliveries, mut producer) = (Vec::new(), Vec::new(), 0);
        for (step, word) in script.split(' ').enumerate() {
            let at = Duration::from_secs(step as u64);
            match word.split_at(1) {
                ("<", first) => fetches.push((at, first.parse().unwrap())),
                ("|", _) => producer += 1,
                (letter, mark) => deliveries.push(Delivery {
                    look: look(letter.parse().unwrap()),
                    sent_at: at,
                    session: Some((ProducerId(producer), ProducerEpoch(0))),
                    is_acknowledged: mark.is_empty(),
                }),
            }
        }
        let offer = |it: char| Offer { look: look(it), served_at: fetches[0].0, is_withdrawn: it.is_uppercase() };
        let found = matches(&Vec::from_iter(offers.chars().map(offer)), &fetches, deliveries.into_iter());
        let found = found.iter().map(|number| number.map_or("-".to_owned(), |number| number.to_string()));
        assert_eq!(String::from_iter(found), expected);
    }

    #[test]
    fn records_that_look_alike_are_copied_one_by_one() {
        check("aaaa", "<0 a a a a", "0123");
        check("aaaa", "<0 a a | <2 a a", "0123");
        check("aAAa", "<0 a a", "03");
    }

    #[test]
    fn a_mirror_that_goes_back_repeats_even_records_that_look_alike() {
        check("aaaa", "<0 a a a | <1 a a a", "012123");
        check("aaaa", "<0 a a? a? | a a a", "012123");
    }

    #[test]
    fn a_wrong_copy_is_taken_for_what_it_is() {
        check("abc", "<0 a c b b x", "0211-");
        check("aB", "<0 a b", "01");
        check("a", "a <0 a", "-0");
    }
}
