//! A pattern as a deterministic automaton over the characters of topic names, built only as far as it is walked.

use std::collections::{BTreeMap, BTreeSet};

use regex_automata::nfa::thompson::{NFA, State};
use regex_automata::util::primitives::StateID;

use super::Pattern;

/// In the order that makes the plainest examples.
pub(super) const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789-._ABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// The states that the characters so far lead to, and a stand-in for the last of them, which `^` and `\b` look at.
type Situation = (BTreeSet<StateID>, Option<u8>);

pub(super) struct Automaton {
    nfa: NFA,
    situations: Vec<Situation>,
    numbers: BTreeMap<Situation, usize>,
    /// By situation, and by class of character.
    steps: Vec<[Option<usize>; 128]>,
}

impl Automaton {
    pub const START: usize = 0;

    pub fn new(pattern: &Pattern) -> Self {
        let nfa = NFA::new(pattern.expression()).expect("it has been compiled once");
        let start = (BTreeSet::from([nfa.start_anchored()]), None);
        let mut automaton = Self { nfa, situations: Vec::new(), numbers: BTreeMap::new(), steps: Vec::new() };
        automaton.number(start);
        automaton
    }

    /// Equal for characters that the pattern does not tell apart.
    pub fn class(&self, character: u8) -> u8 {
        self.nfa.byte_classes().get(character)
    }

    pub fn step(&mut self, from: usize, character: u8) -> usize {
        let class = usize::from(self.class(character));
        if let Some(known) = self.steps[from][class] {
            return known;
        }
        let next = self.closure(from, Some(character)).into_iter().filter_map(|id| match self.nfa.state(id) {
            State::ByteRange { trans } => trans.matches_byte(character).then_some(trans.next),
            State::Sparse(transitions) => transitions.matches_byte(character),
            State::Dense(transitions) => transitions.matches_byte(character),
            _ => None,
        });
        let ends_word = self.nfa.look_set_any().contains_word() && matches!(character, b'.' | b'-');
        let next = self.number((next.collect(), Some(if ends_word { b'.' } else { b'a' })));
        *self.steps[from][class].insert(next)
    }

    pub fn accepts(&self, at: usize) -> bool {
        self.closure(at, None).into_iter().any(|id| matches!(self.nfa.state(id), State::Match { .. }))
    }

    /// Nothing that follows can lead to a match.
    pub fn is_dead(&self, at: usize) -> bool {
        self.situations[at].0.is_empty()
    }

    /// Every state that is reached without reading, if `next` or else the end follows.
    fn closure(&self, at: usize, next: Option<u8>) -> BTreeSet<StateID> {
        let (states, last) = &self.situations[at];
        let (around, place) = (Vec::from_iter(last.iter().copied().chain(next)), usize::from(last.is_some()));
        let (mut reached, mut open) = (BTreeSet::new(), Vec::from_iter(states.iter().copied()));
        while let Some(id) = open.pop() {
            if !reached.insert(id) {
                continue;
            }
            match self.nfa.state(id) {
                State::Look { look, next } if self.nfa.look_matcher().matches(*look, &around, place) => {
                    open.push(*next)
                }
                State::Union { alternates } => open.extend(alternates.iter()),
                State::BinaryUnion { alt1, alt2 } => open.extend([alt1, alt2]),
                State::Capture { next, .. } => open.push(*next),
                _ => {}
            }
        }
        reached
    }

    fn number(&mut self, situation: Situation) -> usize {
        *self.numbers.entry(situation).or_insert_with_key(|situation| {
            self.situations.push(situation.clone());
            self.steps.push([None; 128]);
            self.situations.len() - 1
        })
    }
}
