//! What happened and why, from the cluster's own events.
//!
//! Each event, action and refusal becomes a [`Clue`] whose causes are earlier clues. [`Memory`] holds those that may
//! yet explain something, [`causes`] chooses among them, [`Entries`] keeps what was told, and [`Notices`] says what is
//! amiss now.

mod causes;
mod clue;
mod deeds;
mod entries;
mod faults;
mod meanings;
mod memory;
mod notices;
mod phrases;
mod store;
mod streams;
mod subjects;
mod targets;
mod telling;
#[cfg(test)]
mod tests;
mod wording;

use std::time::Duration;

use klamm_events::{ClientEvent, Event, GroupEvent};
use klamm_lab::internal::{Happening, Interception, Target, adds_to};
use klamm_wire::topics::is_internal;

use self::causes::{Failure, Inquiry};
use self::clue::{Clue, digest};
use self::deeds::Deed;
use self::entries::Entries;
use self::memory::{About, Memory};
use self::notices::Notices;
use self::store::Line;
use crate::protocol::{ClientKind, Entry, EntryKind, Mark, Scene, StoryFilter, Subject, Tone};
use crate::scene::machine_id;
use crate::shot::{Moment, Shot};
use crate::traffic::Refusal;

/// That have begun and not ended.
const MOST_DEEDS: usize = 200;

#[derive(Default)]
pub struct Story {
    memory: Memory,
    entries: Entries,
    notices: Notices,
    /// Since the last frame.
    news: Vec<(Duration, News)>,
    under_way: Vec<Deed>,
    next_interception: u64,
}

enum News {
    Begun(Deed),
    Ended(String, Result<String, String>),
    Struck(Interception),
    /// By its place among the shot's.
    Event(usize),
    Refused(Refusal),
}

/// Whether an event deserves a frame of its own.
pub fn is_notable(happening: &Happening) -> bool {
    !telling::is_detail(&happening.event)
        && !matches!(happening.event, Event::Client(ClientEvent::SendRetried { attempt: 2.., .. }))
}

impl Story {
    /// An action has begun, whoever took it. `moment` is that of the frame that will show it, and `before` the last scene.
    pub fn action_begun(&mut self, moment: Moment, action: &str, before: &Scene) {
        self.news.push((moment.at, News::Begun(Deed::new(moment, action, before))));
    }

    /// With what happened, or why it failed.
    pub fn action_ended(&mut self, moment: Moment, action: &str, outcome: Result<&str, &str>) {
        self.news.push((moment.at, News::Ended(action.to_owned(), outcome.map(str::to_owned).map_err(str::to_owned))));
    }

    /// Also fills the scene's notices.
    pub fn observe(&mut self, shot: &Shot<'_>, refusals: Vec<Refusal>, scene: &mut Scene) {
        if self.memory.session_timeout.is_zero() {
            self.memory.session_timeout = shot.cluster.topology().broker_session_timeout().unwrap_or_default();
            // The film begins once the cluster is up, so its first election is known only by its result.
            self.memory.controller = targets::nodes(&Target::ActiveController, scene).pop();
        }
        self.memory.meet_members(scene);
        let struck = shot.cluster.interceptions_since(self.next_interception);
        self.next_interception = struck.last().map_or(self.next_interception, |last| last.number + 1);
        let mut news = std::mem::take(&mut self.news);
        news.extend(struck.into_iter().map(|struck| (struck.at, News::Struck(struck))));
        news.extend(shot.happenings.iter().enumerate().map(|(place, it)| (it.at, News::Event(place))));
        news.extend(refusals.into_iter().map(|refusal| (refusal.at, News::Refused(refusal))));
        news.sort_by_key(|(at, _)| *at);
        for (at, news) in news {
            let moment = Moment { frame: shot.moment.frame, at };
            match news {
                News::Begun(deed) => self.begin(Deed { moment, ..deed }),
                News::Ended(action, outcome) => self.end(moment, &action, outcome),
                News::Struck(struck) => self.strike(moment, &struck),
                News::Event(place) => self.tell(moment, &shot.happenings[place], scene),
                News::Refused(refusal) => self.refuse(moment, &refusal, scene),
            }
        }
        let (notices, lines) = self.notices.update(shot, &Inquiry { memory: &self.memory, scene, moment: shot.moment });
        lines.into_iter().for_each(|line| self.entries.add(line));
        scene.notices = notices;
    }

    fn begin(&mut self, deed: Deed) {
        deed.begin(&mut self.memory);
        if !deed.is_wait() {
            self.entries.close_folds();
        }
        let clue = Clue::new(deed.moment, deed.text.clone(), &[]);
        let line = Line::new(clue, EntryKind::Action, Tone::Plain, "lab", deed.subjects());
        self.entries.add(Line { is_detail: deed.is_wait(), ..line });
        if self.under_way.len() == MOST_DEEDS {
            self.under_way.remove(0);
        }
        self.under_way.push(deed);
    }

    fn end(&mut self, moment: Moment, action: &str, outcome: Result<String, String>) {
        let Some(place) = self.under_way.iter().position(|deed| deed.is(action)) else { return };
        let deed = self.under_way.remove(place);
        deed.end(moment.at, outcome.is_err(), &mut self.memory);
        let (tone, text) = match outcome {
            Ok(outcome) if deed.is_wait() || !adds_to(&deed.text, &outcome) => return,
            Ok(outcome) if meanings::error_in(&outcome).is_some() => (Tone::Warning, outcome),
            Ok(outcome) => (Tone::Plain, outcome),
            Err(reason) => (Tone::Warning, format!("{} came to nothing: {reason}", deed.text)),
        };
        let clue = Clue::new(moment, text, &[deed.request()]);
        self.entries.add(Line::new(clue, EntryKind::Other, tone, "lab", deed.subjects()));
    }

    fn strike(&mut self, moment: Moment, struck: &Interception) {
        let rule = self.memory.recall(About::Deed("rule", &struck.rule.to_string()));
        let clue = Clue::new(moment, struck.told.clone(), rule.as_slice());
        let fault = deeds::interception(struck, clue.clone());
        let ends = fault.near.iter().chain(&fault.far).map(|id| subjects::machine(id)).collect();
        self.entries.add(Line::new(clue, EntryKind::Other, Tone::Warning, "lab", ends));
        self.memory.faults.add(fault);
    }

    fn tell(&mut self, moment: Moment, happening: &Happening, scene: &Scene) {
        let (event, source) = (&happening.event, machine_id(&happening.source).unwrap_or_default());
        if let Event::Group(GroupEvent::MemberJoined { member, client_id, .. }) = event {
            self.memory.meet_member(member, client_id);
        }
        let causes = Inquiry { memory: &self.memory, scene, moment }.causes(&source, event);
        let clue = Clue::new(moment, wording::words(happening, &self.memory), &causes);
        self.memory.note(&source, event, &clue, &causes);
        let error = telling::failure_of(event).and_then(meanings::error_in);
        if matches!(event, Event::Client(ClientEvent::SendRetried { .. } | ClientEvent::SendFailed { .. })) {
            self.notices.refuse(&source, moment.at, error, &causes);
        }
        let subjects = subjects::subjects(&source, event, &self.memory);
        self.entries.add(Line {
            meaning: error.and_then(meanings::of_error).or(meanings::of_event(event)),
            is_detail: telling::is_detail(event)
                // An instance tells the same as its tasks.
                || matches!(event, Event::Client(ClientEvent::PartitionsAssigned { .. }))
                    && scene.instances.contains_key(&source)
                || error.is_some_and(|it| meanings::is_everyday(it, true) && causes.is_empty()),
            likeness: Some(telling::likeness(happening)),
            ..Line::new(clue, telling::kind(event), telling::tone(event), &source, subjects)
        });
    }

    fn refuse(&mut self, moment: Moment, refusal: &Refusal, scene: &Scene) {
        let Refusal { client, node, api, error, .. } = refusal;
        let (partition, group) = (refusal.partition.as_deref(), refusal.group.as_deref());
        let failure = Failure { client, reason: error, node: Some(node), partition, group };
        let causes = Inquiry { memory: &self.memory, scene, moment }.of_failure(&failure);
        let is_simulated = scene
            .clients
            .get(client)
            .is_some_and(|client| !matches!(client.kind, ClientKind::Outside | ClientKind::Registry));
        let is_write = api.eq_ignore_ascii_case("produce");
        if is_write && !is_simulated {
            self.notices.refuse(client, moment.at, Some(error), &causes);
        }
        let object = partition.map(str::to_owned).or(group.map(|group| format!("group {group:?}")));
        let object = object.map(|object| format!(" for {object}")).unwrap_or_default();
        let text = format!("{node} refused the {api} request of {:?}{object}: {error}", phrases::name_of(client));
        let mut subjects = vec![Subject::Client(client.clone()), Subject::Node(node.clone())];
        subjects.extend(refusal.partition.clone().map(Subject::Partition));
        subjects.extend(refusal.group.clone().map(Subject::Group));
        let is_everyday = meanings::is_everyday(error, !causes.is_empty());
        let is_own = partition.and_then(|it| it.rsplit_once('-')).is_some_and(|(topic, _)| is_internal(topic));
        let tone = if is_everyday { Tone::Plain } else { Tone::Warning };
        self.entries.add(Line {
            meaning: meanings::of_error(error),
            // A simulated client reports for itself the errors that come to matter.
            is_detail: is_simulated || is_everyday || is_own,
            likeness: Some(digest((client, api, error))),
            ..Line::new(Clue::new(moment, text, &causes), EntryKind::Error, tone, node, subjects)
        });
    }

    /// Changes whenever an entry is added or grows.
    pub fn version(&self) -> u64 {
        self.entries.version()
    }

    /// Newest first.
    pub fn entries(&self, filter: &StoryFilter, cursor: Moment) -> Vec<Entry> {
        self.entries.entries(filter, cursor)
    }

    pub fn marks(&self, from: Duration, to: Duration, places: u32) -> Vec<Mark> {
        self.entries.marks(from, to, places)
    }

    /// The nearest frame after or before the cursor's that has an entry which is no detail.
    pub fn neighbour(&self, cursor: Moment, is_backwards: bool) -> Option<u64> {
        self.entries.neighbour(cursor, is_backwards)
    }

    pub fn forget_before(&mut self, moment: Moment) {
        self.entries.forget_before(moment);
    }
}
