//! An inspection as it is being written.

use std::fmt::Display;

use klamm_lab::internal::Action;

use crate::protocol::{Badge, Fact, Inspection, Offer, Scene, SettingScope, Subject, Tone};

/// Of a list in a fact, and of the related things of one kind.
const MOST_LISTED: usize = 12;

pub struct Sheet {
    inspection: Inspection,
    section: &'static str,
}

impl Sheet {
    pub fn new(title: impl Into<String>, about: &str, badges: impl IntoIterator<Item = Badge>) -> Self {
        let (title, about, badges) = (title.into(), about.to_owned(), Vec::from_iter(badges));
        let (facts, related, offers) = Default::default();
        Self { inspection: Inspection { title, about, badges, facts, related, offers, settings: None }, section: "" }
    }

    pub fn fact(&mut self, name: impl Into<String>, value: impl Display, meaning: &str) {
        let meaning = (!meaning.is_empty()).then(|| meaning.to_owned());
        self.inspection.facts.push(Fact { name: name.into(), value: value.to_string(), meaning });
    }

    /// Things of one kind, by their ids. Those that the scene lacks are left out.
    pub fn relate(&mut self, scene: &Scene, kind: fn(String) -> Subject, ids: impl IntoIterator<Item: ToString>) {
        let named = ids.into_iter().map(|id| kind(id.to_string())).filter_map(|it| Some((name_of(scene, &it)?, it)));
        for thing in named.take(MOST_LISTED) {
            if !self.inspection.related.contains(&thing) {
                self.inspection.related.push(thing);
            }
        }
    }

    pub fn settings(&mut self, scope: SettingScope) {
        self.inspection.settings = Some(scope);
    }

    /// The heading of the offers that follow.
    pub fn section(&mut self, section: &'static str) {
        self.section = section;
    }

    pub fn offer(&mut self, tone: Tone, label: &str, meaning: &str, action: impl Into<String>) -> &mut Offer {
        self.offer_all(tone, label, meaning, vec![action.into()])
    }

    pub fn offer_all(&mut self, tone: Tone, label: &str, meaning: &str, actions: Vec<String>) -> &mut Offer {
        let (label, meaning, section) = (label.to_owned(), meaning.to_owned(), self.section.to_owned());
        self.inspection.offers.push(Offer { label, meaning, section, tone, actions, is_enabled: true });
        self.inspection.offers.last_mut().expect("one was just added")
    }

    pub fn finish(mut self) -> Inspection {
        // An outside client may have a name that no action can hold, such as one with a control character.
        for offer in &mut self.inspection.offers {
            let are_actions = offer.actions.iter().all(|action| action.parse::<Action>().is_ok());
            offer.needs(are_actions, "It cannot be written as an action.");
        }
        self.inspection
    }
}

impl Offer {
    /// Switches it off unless the condition holds, and says why.
    pub(super) fn needs(&mut self, holds: bool, otherwise: &str) -> &mut Self {
        if self.is_enabled && !holds {
            self.is_enabled = false;
            self.meaning = format!("{} Not now: {otherwise}", self.meaning);
        }
        self
    }

    /// For what an administrator asks of the cluster.
    pub(super) fn needs_control(&mut self, scene: &Scene) -> &mut Self {
        self.needs(super::recipes::can_administer(scene), "It takes an active controller and a broker that serves.")
    }
}

fn name_of(scene: &Scene, subject: &Subject) -> Option<String> {
    match subject {
        Subject::Cluster => Some("the cluster".to_owned()),
        Subject::Node(id) => scene.nodes.contains_key(id).then(|| id.clone()),
        Subject::Client(id) => scene.clients.contains_key(id).then(|| id.clone()),
        Subject::Link(id) => scene.links.contains_key(id).then(|| id.clone()),
        Subject::Partition(id) => scene.partitions.contains_key(id).then(|| id.clone()),
        Subject::Rack(id) => Some(format!("rack {id}")),
        Subject::Topic(id) => scene.topics.contains_key(id).then(|| format!("topic {id}")),
        Subject::Group(id) => scene.groups.contains_key(id).then(|| format!("group {id}")),
        Subject::Transaction(id) => scene.transactions.contains_key(id).then(|| format!("transaction {id}")),
    }
}

/// `a, b and 3 more`, or `none`.
pub fn listed(items: impl IntoIterator<Item: ToString>) -> String {
    let mut items = items.into_iter();
    let first: Vec<String> = items.by_ref().take(MOST_LISTED).map(|item| item.to_string()).collect();
    match items.count() {
        _ if first.is_empty() => "none".to_owned(),
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

pub fn or_none(value: Option<impl ToString>) -> String {
    listed(value)
}
