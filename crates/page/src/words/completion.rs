//! What may follow the start of an action: every form is followed as far as the typed words go.

use klamm_lab::internal::{Action, Quoted, limits};

use super::filler::can_finish;
use super::grammar::GRAMMAR;
use super::keys::Owner;
use super::pattern::{Part, inflected};
use super::regions::{IN, is_spoken, may_be_placed, regions, seen_from_all};
use super::{choice, is_internal, obstacle_in};
use crate::protocol::{Candidate, Completion, DraftChoice, Scene};

const CANDIDATES: usize = 200;
/// With fewer letters, only the start of a word is matched.
const LETTERS_TO_SEARCH: usize = 3;
/// Of a word that means something else in them.
const OTHER_FORMS_NAMED: usize = 3;

pub fn complete(scene: &Scene, text: &str) -> Completion {
    let candidates = (text.len() <= limits::ACTION_BYTES).then(|| candidates(&seen_from_all(scene), text)).flatten();
    Completion { candidates: candidates.unwrap_or_default(), obstacle: obstacle_in(text) }
}

fn candidates(scene: &Scene, text: &str) -> Option<Vec<Candidate>> {
    let (head, tail) = text.split_at(last_word_at(text));
    let said = Action::split(head).ok()?;
    let begun = Action::split(tail).or_else(|_| Action::split(&format!("{tail}\""))).ok()?.concat();
    let mut search = Search { scene, said: &said, begun: &begun, pattern: "", found: Vec::new() };
    for entry in GRAMMAR.iter() {
        search.pattern = &entry.form.pattern;
        search.follow(entry.parts.iter().rev().collect(), 0);
    }
    if may_be_placed(scene, &said) {
        search.offer(choice("in", IN), None);
    } else if said.split_last().is_some_and(|(last, before)| last == "in" && may_be_placed(scene, before)) {
        search.found.clear();
        regions(scene).into_iter().for_each(|region| search.offer(region, None));
    }
    search.found.sort_by_key(|found| found.is_inside);
    Some(search.found.into_iter().map(|found| found.candidate(head)).collect())
}

/// Where the word under the caret begins, which is after the last space outside quotes.
fn last_word_at(text: &str) -> usize {
    let (mut start, mut is_quoted, mut is_escaped) = (0, false, false);
    for (place, character) in text.char_indices() {
        match character {
            _ if is_escaped => is_escaped = false,
            '\\' if is_quoted => is_escaped = true,
            '"' => is_quoted = !is_quoted,
            _ if character.is_whitespace() && !is_quoted => start = place + character.len_utf8(),
            _ => {}
        }
    }
    start
}

struct Search<'a> {
    scene: &'a Scene,
    said: &'a [String],
    begun: &'a str,
    /// Of the form that is being followed.
    pattern: &'static str,
    found: Vec<Found>,
}

struct Found {
    word: String,
    /// What was begun lies inside the word, and not at its start.
    is_inside: bool,
    /// Each with a form in which the word means that.
    meanings: Vec<(String, &'static str)>,
}

impl Search<'_> {
    /// `rest` has the next part last, and `place` counts the words that are behind.
    fn follow(&mut self, mut rest: Vec<&'static Part>, place: usize) {
        let Some(part) = rest.pop() else { return };
        let with = |parts: &'static [Part]| rest.iter().copied().chain(parts.iter().rev()).collect();
        match (part, self.said.get(place)) {
            (Part::Either { options, .. }, _) => options.iter().for_each(|parts| self.follow(with(parts), place)),
            (Part::Optional(parts), _) => {
                self.follow(with(parts), place);
                self.follow(rest, place);
            }
            (Part::Pairs, _) => self.offer_pairs(place),
            (Part::Word { text, .. }, Some(word)) if word == text || word == inflected(text, &self.said[..place]) => {
                self.follow(rest, place + 1);
            }
            (Part::Slot(slot), Some(word)) if slot.may_be(word) => self.follow(rest, place + 1),
            (_, Some(_)) => {}
            (Part::Word { text, .. }, None) if !is_spoken(self.scene, self.said, text) => {}
            (Part::Word { text, meaning }, None) => {
                self.offer(choice(inflected(text, self.said), meaning), Some(&rest));
            }
            (Part::Slot(slot), None) => {
                slot.values(self.scene, self.said).into_iter().for_each(|value| self.offer(value, Some(&rest)));
            }
        }
    }

    /// Pairs are not put to the parser, since one may be valid only with another that is yet to come.
    fn offer_pairs(&mut self, first: usize) {
        if self.said[first..].iter().any(|word| !word.contains('=')) {
            return;
        }
        let owner = Owner::of(self.said);
        if let Some((key, _)) = self.begun.split_once('=') {
            for value in owner.values(key, self.scene, self.said) {
                self.offer(choice(format!("{key}={}", value.value), value.meaning), None);
            }
            return;
        }
        for key in owner.keys() {
            let opening = format!("{}=", key.value);
            if !self.said[first..].iter().any(|pair| pair.starts_with(&opening)) {
                self.offer(choice(opening, key.meaning), None);
            }
        }
    }

    /// Drops a word after which the parser would not take `rest`.
    fn offer(&mut self, DraftChoice { value: word, meaning }: DraftChoice, rest: Option<&[&'static Part]>) {
        let Some(at) = word.to_lowercase().find(&self.begun.to_lowercase()) else { return };
        let is_hidden = is_internal(word.rsplit('=').next().unwrap_or_default()) && !self.begun.contains('_');
        if is_hidden || at > 0 && self.begun.len() < LETTERS_TO_SEARCH {
            return;
        }
        if let Some(known) = self.found.iter_mut().find(|known| known.word == word) {
            if known.meanings.iter().all(|(other, _)| *other != meaning) {
                known.meanings.push((meaning, self.pattern));
            }
            return;
        }
        let said = || [self.said, std::slice::from_ref(&word)].concat();
        let has_room = self.found.len() < CANDIDATES;
        if has_room && rest.is_none_or(|rest| can_finish(self.scene, said(), rest.iter().rev().copied())) {
            self.found.push(Found { word, is_inside: at > 0, meanings: vec![(meaning, self.pattern)] });
        }
    }
}

impl Found {
    fn candidate(self, head: &str) -> Candidate {
        let mut meaning = self.meanings[0].0.clone();
        for (place, (_, pattern)) in self.meanings[1..].iter().take(OTHER_FORMS_NAMED).enumerate() {
            meaning += &format!("{} `{pattern}`", if place == 0 { " Also" } else { "," });
        }
        let label = Quoted(&self.word).to_string();
        let text = format!("{head}{label}{}", if self.word.ends_with('=') { "" } else { " " });
        Candidate { label, meaning, text }
    }
}
