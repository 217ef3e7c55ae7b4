//! Whether any topic, existing or not, would be copied back to a cluster that it came from.
//!
//! The search follows every chain of flows that visits no cluster twice. All the tests along a chain run side by side
//! as automata, each started on the prefix that the name has gained by then, so the answer holds for every name.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::automaton::{ALPHABET, Automaton};
use super::{Naming, Way};

/// How many combinations of states one search may visit. Ordinary files take a few hundred, which the tests'
/// lower limit shows.
const MOST_STATES: usize = if cfg!(test) { 3_000 } else { 30_000 };

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// The topic's cluster and name at each stop. The last cluster is the first.
    Circle(Vec<(String, String)>),
    TooIntricate,
}

pub(crate) fn check(flows: &[&Naming]) -> Result<(), Verdict> {
    // Under one separator, a prefix bars the way back for every flow that adds prefixes. Heartbeats always gain one.
    let is_uniform = flows.windows(2).all(|pair| pair[0].policy.separator == pair[1].policy.separator);
    if is_uniform && flows.iter().all(|flow| !flow.policy.is_identity) {
        return Ok(());
    }
    let hops = flows.iter().flat_map(|&flow| flow.ways.iter().map(move |way| (flow, way)));
    let hops: Vec<_> = hops.filter(|(_, way)| !(is_uniform && way.is_for_heartbeats)).collect();
    let mut search = Search { automata: Vec::new(), numbers: BTreeMap::new(), budget: MOST_STATES };
    hops.iter().try_for_each(|&hop| search.extend(&mut vec![hop], &hops))
}

type Hop<'a> = (&'a Naming, &'a Way);

struct Search<'a> {
    automata: Vec<Automaton>,
    numbers: BTreeMap<&'a str, usize>,
    budget: usize,
}

impl<'a> Search<'a> {
    fn extend(&mut self, chain: &mut Vec<Hop<'a>>, hops: &[Hop<'a>]) -> Result<(), Verdict> {
        let (home, here) = (&chain[0].0.source, &chain[chain.len() - 1].0.target);
        for &hop in hops.iter().filter(|(flow, _)| flow.source == *here) {
            if chain.iter().any(|(earlier, _)| earlier.target == hop.0.target) {
                continue;
            }
            chain.push(hop);
            match self.example(chain)? {
                Some(topic) if hop.0.target == *home => return Err(Verdict::Circle(stops(topic, chain))),
                Some(_) => self.extend(chain, hops)?,
                None => {}
            }
            chain.pop();
        }
        Ok(())
    }

    /// The shortest name that travels the whole chain.
    fn example(&mut self, chain: &[Hop<'a>]) -> Result<Option<String>, Verdict> {
        let (mut tests, mut start, mut prefix) = (Vec::new(), Vec::new(), String::new());
        for (_, way) in chain {
            for (pattern, wanted) in &way.tests {
                let number = *self.numbers.entry(pattern.expression()).or_insert_with(|| {
                    self.automata.push(Automaton::new(pattern));
                    self.automata.len() - 1
                });
                start.push(prefix.bytes().fold(Automaton::START, |at, it| self.automata[number].step(at, it)));
                tests.push((number, *wanted));
            }
            prefix.insert_str(0, &way.prefix);
        }
        let (mut alphabet, mut kinds) = (ALPHABET.to_vec(), BTreeSet::new());
        let kind = |character| Vec::from_iter(tests.iter().map(|&(number, _)| self.automata[number].class(character)));
        alphabet.retain(|&character| kinds.insert(kind(character)));
        let (mut seen, mut open) = (BTreeSet::new(), VecDeque::from([(start, String::new())]));
        while let Some((states, name)) = open.pop_front() {
            self.budget = self.budget.checked_sub(1).ok_or(Verdict::TooIntricate)?;
            for &character in &alphabet {
                let step = |(&(number, wanted), &at): (&(usize, bool), &usize)| {
                    let next = self.automata[number].step(at, character);
                    (!(wanted && self.automata[number].is_dead(next))).then_some(next)
                };
                let Some(next) = tests.iter().zip(&states).map(step).collect::<Option<Vec<_>>>() else { continue };
                if !seen.insert(next.clone()) {
                    continue;
                }
                let name = format!("{name}{}", char::from(character));
                if tests.iter().zip(&next).all(|(&(number, wanted), &at)| self.automata[number].accepts(at) == wanted) {
                    return Ok(Some(name));
                }
                open.push_back((next, name));
            }
        }
        Ok(None)
    }
}

fn stops(mut topic: String, chain: &[Hop<'_>]) -> Vec<(String, String)> {
    let mut stops = vec![(chain[0].0.source.clone(), topic.clone())];
    for (flow, _) in chain {
        topic = flow.remote_name(&topic);
        stops.push((flow.target.clone(), topic.clone()));
    }
    stops
}
