//! An inspection as it is being written.

use std::fmt::Display;

use klamm_lab::internal::{Action, ClientAction, Target};

use crate::protocol::{Badge, Fact, Inspection, Offer, OffsetRange, RecordLink, Scene, SettingScope, Subject, Tone};
use crate::scene::qualified;

/// Of a list in a fact, and of the related things of one kind.
const MOST_LISTED: usize = 12;

pub struct Sheet {
    inspection: Inspection,
    section: &'static str,
}

impl Sheet {
    pub fn new(title: impl Into<String>, about: &str, badges: impl IntoIterator<Item = Badge>) -> Self {
        let (title, about, badges) = (title.into(), about.to_owned(), Vec::from_iter(badges));
        let (facts, related, records, offers) = Default::default();
        Self {
            inspection: Inspection { title, about, badges, facts, related, records, offers, settings: None },
            section: "",
        }
    }

    pub fn fact(&mut self, name: impl Into<String>, value: impl Display, meaning: &str) {
        let meaning = (!meaning.is_empty()).then(|| meaning.to_owned());
        self.inspection.facts.push(Fact { name: name.into(), value: value.to_string(), meaning });
    }

    /// Things of one kind, by their ids. Those that the scene lacks are left out.
    pub fn relate(&mut self, scene: &Scene, kind: fn(String) -> Subject, ids: impl IntoIterator<Item: ToString>) {
        let named = ids.into_iter().map(|id| scene.lifted(None, kind(id.to_string())));
        let named = named.filter_map(|it| Some((name_of(scene, &it)?, it)));
        for thing in named.take(MOST_LISTED) {
            if !self.inspection.related.contains(&thing) {
                self.inspection.related.push(thing);
            }
        }
    }

    pub fn settings(&mut self, scope: SettingScope) {
        self.inspection.settings = Some(scope);
    }

    pub fn records(&mut self, records: Vec<RecordLink>) {
        self.inspection.records = records;
    }

    /// Turns what was written of a cluster's part into the whole lab's terms. `is_named` says that the other cluster
    /// may have a thing of the same title, and `region` is what actions must end in.
    pub fn lifted(mut self, whole: &Scene, cluster: &str, is_named: bool, region: Option<&str>) -> Self {
        let Inspection { title, related, offers, settings, .. } = &mut self.inspection;
        if is_named {
            *title = format!("{title} in {cluster}");
        }
        for (name, subject) in related {
            *subject = whole.lifted(Some(cluster), subject.clone());
            *name = name_of(whole, subject).unwrap_or_else(|| name.clone());
        }
        if let Some(SettingScope::Topic(topic)) = settings {
            *topic = qualified(Some(cluster), topic);
        }
        for text in offers.iter_mut().flat_map(|offer| &mut offer.actions) {
            if let Some(region) = region.filter(|_| text.parse().is_ok_and(|action| depends_on_cluster(&action))) {
                *text = format!("{text} in {region}");
            }
        }
        self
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

/// One that names a machine means the same in both clusters.
fn depends_on_cluster(action: &Action) -> bool {
    match action {
        Action::Process(_, target) | Action::Isolate(target) => {
            !matches!(target, Target::Broker(_) | Target::Controller(_) | Target::Region(_) | Target::AllNodes)
        }
        Action::Client(ClientAction::Send(sending)) => sending.producer.is_none(),
        Action::Client(ClientAction::Add(_) | ClientAction::Rebalance(_) | ClientAction::Reset { .. })
        | Action::CreateTopic(_)
        | Action::DeleteTopic(_)
        | Action::GrowTopic(..)
        | Action::Elect(..)
        | Action::AddBroker { .. } => true,
        _ => false,
    }
}

fn name_of(scene: &Scene, subject: &Subject) -> Option<String> {
    let named = |kind: &str, name: &str, cluster: &Option<String>| match cluster {
        Some(cluster) => format!("{kind}{name} in {cluster}"),
        None => format!("{kind}{name}"),
    };
    match subject {
        Subject::Cluster => Some("the cluster".to_owned()),
        Subject::Node(id) => scene.nodes.contains_key(id).then(|| id.clone()),
        Subject::Client(id) => scene.clients.contains_key(id).then(|| id.clone()),
        Subject::Link(id) => scene.links.contains_key(id).then(|| id.clone()),
        Subject::Partition(id) => scene.partitions.get(id).map(|it| named("", &it.name, &it.cluster)),
        Subject::Rack(id) => Some(format!("rack {id}")),
        Subject::Topic(id) => scene.topics.get(id).map(|it| named("topic ", &it.name, &it.cluster)),
        Subject::Group(id) => scene.groups.get(id).map(|it| named("group ", &it.name, &it.cluster)),
        Subject::Transaction(id) => scene.transactions.get(id).map(|it| named("transaction ", &it.name, &it.cluster)),
        Subject::Region(id) => scene.regions.contains_key(id).then(|| format!("region {id}")),
        Subject::Wan(id) => scene.wans.contains_key(id).then(|| id.clone()),
        Subject::Mirror(id) => scene.mirrors.contains_key(id).then(|| format!("mirror {id}")),
        Subject::Failover(id) => scene.failovers.get(id).map(|failover| failover.title.clone()),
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

pub fn ranges(ranges: &[OffsetRange]) -> String {
    listed(ranges.iter().map(|range| match range.to - range.from {
        1 => range.from.to_string(),
        _ => format!("{} to {}", range.from, range.to - 1),
    }))
}

pub fn or_none(value: Option<impl ToString>) -> String {
    listed(value)
}
