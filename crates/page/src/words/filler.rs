//! Fills a form in: with what the user has entered, and with sensible values everywhere else.

use klamm_lab::internal::ClientKind;

use super::grammar::GRAMMAR;
use super::keys::Owner;
use super::pattern::{END, NODE, Part, inflected};
use super::regions::{is_spoken, may_be_placed, regions, seen_from};
use super::slot::{Slot, USUAL_ERRORS, clients};
use super::{choice, is_internal, obstacle_in, text_of};
use crate::protocol::DraftFieldKind::{Choice, Fixed, Free, Key, Switch};
use crate::protocol::{Draft, DraftChoice, DraftField, DraftFieldKind, Entered, Scene};

/// The most `KEY=VALUE` pairs in a draft.
const PAIRS: usize = 20;
/// The ids of the fields of `in REGION`.
const PLACED: &str = "in";
const REGION: &str = "in/region";

pub fn draft(scene: &Scene, pattern: &str, entered: &[Entered]) -> Result<Draft, String> {
    let entry = GRAMMAR.iter().find(|entry| entry.form.pattern == pattern);
    let entry = entry.ok_or_else(|| "no action has that form; load the page again".to_owned())?;
    let asked = |id: &str| entered.iter().rfind(|entered| entered.field == id).map(|entered| entered.value.as_str());
    let scene = &seen_from(scene, asked(REGION).filter(|_| asked(PLACED) == Some("on")));
    let mut filler = Filler { entered, example: entry.form.example.split(' ').collect(), ..Filler::new(scene) };
    filler.fill_all(&entry.parts, "");
    filler.fill_region();
    let text = text_of(&filler.said);
    Ok(Draft { pattern: pattern.to_owned(), fields: filler.fields, obstacle: obstacle_in(&text), text })
}

/// Whether the parser takes `said`, once the parts that are left are filled in the plainest way.
pub(super) fn can_finish<'a>(scene: &Scene, said: Vec<String>, rest: impl Iterator<Item = &'a Part>) -> bool {
    let mut filler = Filler { is_trial: true, said, ..Filler::new(scene) };
    rest.for_each(|part| filler.fill(part, ""));
    obstacle_in(&text_of(&filler.said)).is_none()
}

struct Filler<'a> {
    scene: &'a Scene,
    entered: &'a [Entered],
    /// The words of the form's example, which are preferred where they fit.
    example: Vec<&'a str>,
    /// Nobody will see the fields, and a name that the scene lacks may be made up.
    is_trial: bool,
    said: Vec<String>,
    fields: Vec<DraftField>,
    is_after_option: bool,
}

impl<'a> Filler<'a> {
    fn new(scene: &'a Scene) -> Self {
        let (example, said, fields) = Default::default();
        Self { scene, entered: &[], example, is_trial: false, said, fields, is_after_option: false }
    }

    fn fill_all(&mut self, parts: &[Part], id: &str) {
        parts.iter().enumerate().for_each(|(place, part)| self.fill(part, &format!("{id}/{place}")));
    }

    fn fill(&mut self, part: &Part, id: &str) {
        match part {
            Part::Word { text, .. } => {
                let word = inflected(text, &self.said);
                self.show(id, Fixed, "", word, Vec::new());
                self.said.push(word.to_owned());
            }
            Part::Slot(slot) => self.fill_slot(*slot, id),
            Part::Either { label, options } => self.fill_either(label, options, id),
            Part::Optional(parts) => {
                let is_on = self.entered(id) == Some("on");
                let label = match parts.first() {
                    Some(Part::Slot(slot)) => slot.label().to_lowercase(),
                    _ => opening(parts).join(" "),
                };
                self.show(id, Switch, &label, if is_on { "on" } else { "off" }, Vec::new());
                if is_on {
                    self.fill_after_opening(parts, id);
                }
                self.is_after_option = true;
            }
            Part::Pairs => self.fill_pairs(),
        }
    }

    /// The switch stays while it is on, since the region that it has chosen may be what the other fields lack.
    fn fill_region(&mut self) {
        let is_on = self.entered(PLACED) == Some("on") && !self.scene.regions.is_empty();
        if is_on
            || may_be_placed(self.scene, &self.said)
            || self.said.contains(&String::new()) && !self.scene.clusters().is_empty()
        {
            self.show(PLACED, Switch, "in", if is_on { "on" } else { "off" }, Vec::new());
        }
        if is_on {
            let regions = regions(self.scene);
            let chosen = regions.iter().find(|it| Some(&*it.value) == self.entered(REGION)).unwrap_or(&regions[0]);
            self.said.extend(["in".to_owned(), chosen.value.clone()]);
            self.show(REGION, Choice, "Region", &chosen.value.clone(), regions);
        }
    }

    fn fill_slot(&mut self, slot: Slot, id: &str) {
        if self.is_trial && !slot.is_free() && !matches!(slot, Slot::Api | Slot::Error | Slot::Failure | Slot::Count) {
            return self.said.push(slot.sample().to_owned());
        }
        let mut values = slot.values(self.scene, &self.said);
        if slot == Slot::Error {
            values.truncate(if self.is_trial { USUAL_ERRORS.len() } else { usize::MAX });
            let text = text_of(&self.said);
            // If none fits, the fault lies before it, and the parser must get to say so.
            let fitting = values.iter().filter(|error| obstacle_in(&format!("{text} {}", error.value)).is_none());
            values = Some(fitting.cloned().collect()).filter(|all: &Vec<_>| !all.is_empty()).unwrap_or(values);
        }
        let usual = self.usual(&values);
        let is_free = slot.is_free() || usual.is_none();
        let entered = self.entered(id).filter(|value| is_free || values.iter().any(|known| known.value == *value));
        let value = entered.map(str::to_owned).or(usual).unwrap_or_else(|| self.nothing(slot));
        self.show(id, if is_free { Free } else { Choice }, slot.label(), &value, values);
        self.said.push(value);
    }

    fn fill_either(&mut self, label: &str, options: &[Vec<Part>], id: &str) {
        let name = |parts: &Vec<Part>| match parts.first() {
            Some(Part::Word { meaning, .. }) => choice(opening(parts).join(" "), meaning),
            _ => choice("exactly", ""),
        };
        let is_here = |parts: &&Vec<Part>| opening(parts).iter().all(|word| is_spoken(self.scene, &self.said, word));
        let options = Vec::from_iter(options.iter().filter(|parts| options.len() == 1 || is_here(parts)));
        let mut names: Vec<DraftChoice> = options.iter().copied().map(name).collect();
        // Words that merely vary a form all carry the form's own meaning.
        if names.iter().all(|name| name.meaning == names[0].meaning) {
            names.iter_mut().for_each(|name| name.meaning.clear());
        }
        // An example strikes what shows its form off, such as all nodes. One broker is the better start.
        let example = if [NODE, END].contains(&label) { String::new() } else { format!("{} ", self.example.join(" ")) };
        let rank = |name: &str| {
            (self.entered(id) != Some(name), self.lacks_clients(name), !example.contains(&format!(" {name} ")))
        };
        let chosen = (0..names.len()).min_by_key(|place| rank(&names[*place].value)).expect("a choice has options");
        self.show(id, Choice, label, &names[chosen].value.clone(), names);
        self.fill_after_opening(options[chosen], &format!("{id}:{chosen}"));
    }

    fn fill_pairs(&mut self) {
        let owner = Owner::of(&self.said);
        let (keys, mut given) = (owner.keys(), Vec::<String>::new());
        for place in 0..PAIRS {
            let id = format!("{owner:?}/{place}");
            let Some(key) = self.entered(&id).or(owner.usual_keys().get(place).copied()).map(str::to_owned) else {
                let unused = keys.into_iter().filter(|key| !given.contains(&key.value)).collect();
                return self.show(&id, Key, "Setting", "", unused);
            };
            if !keys.iter().any(|known| known.value == key) || given.contains(&key) {
                continue;
            }
            let unused = keys.iter().filter(|key| !given.contains(&key.value)).cloned().collect();
            self.show(&id, Key, "Setting", &key, unused);
            let (id, values) = (format!("{id}={key}"), owner.values(&key, self.scene, &self.said));
            let value = self.entered(&id).map(str::to_owned).or_else(|| self.usual(&values));
            let value = value.unwrap_or_else(|| self.nothing(Slot::Value));
            self.show(&id, Free, "Value", &value, values);
            self.said.push(format!("{key}={value}"));
            given.push(key);
        }
    }

    /// The field that chose these parts already shows their first words.
    fn fill_after_opening(&mut self, parts: &[Part], id: &str) {
        let opening = opening(parts);
        self.said.extend(opening.iter().map(|word| word.to_string()));
        self.fill_all(&parts[opening.len()..], id);
    }

    /// Avoids what the action names already, so that a link gets two ends and a processor two topics.
    fn usual(&self, values: &[DraftChoice]) -> Option<String> {
        let is_said = |value: &str| self.said.iter().any(|word| word.rsplit('=').next() == Some(value));
        let values = values.iter().map(|choice| choice.value.as_str()).filter(|value| !is_internal(value));
        let is_for_any = !matches!(self.said.first().map(String::as_str), Some("start" | "resume"));
        let is_shown = |value: &str| is_for_any && self.example.contains(&value);
        values.min_by_key(|value| (is_said(value), !is_shown(value))).map(str::to_owned)
    }

    fn nothing(&self, slot: Slot) -> String {
        if self.is_trial { slot.sample() } else { "" }.to_owned()
    }

    fn lacks_clients(&self, word: &str) -> bool {
        ClientKind::ALL.iter().any(|kind| kind.word() == word)
            && self.said.first().is_none_or(|verb| verb != "add")
            && clients(self.scene, &[word.to_owned()]).is_empty()
    }

    fn entered(&self, id: &str) -> Option<&str> {
        self.entered.iter().rfind(|entered| entered.field == id).map(|entered| entered.value.as_str())
    }

    fn show(&mut self, id: &str, kind: DraftFieldKind, label: &str, value: &str, choices: Vec<DraftChoice>) {
        let (id, label, value) = (id.to_owned(), label.to_owned(), value.to_owned());
        let starts_line = std::mem::take(&mut self.is_after_option) || matches!(kind, Switch | Key);
        self.fields.push(DraftField { id, kind, label, value, choices, starts_line });
    }
}

fn opening(parts: &[Part]) -> Vec<&'static str> {
    parts.iter().map_while(|part| if let Part::Word { text, .. } = part { Some(*text) } else { None }).collect()
}
