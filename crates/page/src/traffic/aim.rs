//! The rules that strike one message, or the next one like it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use klamm_lab::internal::{Action, Api, Direction, Effect, Rule, Stamp};
use klamm_wire::{ApiKey, ErrorCode, error_name};

use super::apis;
use super::kept::{Kept, Route};
use crate::protocol::{Offer, Tone};

/// A message cannot be aimed at if more than so many others were sent while it was being written.
const MOST_RECENT: usize = 1024;
const DELAY: Duration = Duration::from_secs(2);

/// The newest messages, whether or not the store keeps them.
#[derive(Default)]
pub struct Recent(VecDeque<Passed>);

struct Passed {
    /// The steps before those in which it began and was whole.
    began: u64,
    whole: u64,
    kind: (Option<i16>, Direction),
    route: Arc<Route>,
}

impl Recent {
    /// A rule counts the frames that begin after it is set, in the order in which they are whole.
    pub fn aim_at(&mut self, message: &Kept, began: Stamp, whole: Stamp) -> Option<(Stamp, u32)> {
        let (kind, route) = ((message.key(), message.direction), Arc::clone(&message.route));
        let is_alike = |it: &&Passed| {
            it.kind == kind && it.route.asker.id == route.asker.id && it.route.server.id == route.server.id
        };
        let since = self.0.iter().rev().take_while(|it| it.whole >= began.step);
        let nth = 1 + since.filter(|it| it.began >= began.step).filter(is_alike).count() as u32;
        let oldest = if self.0.len() == MOST_RECENT { self.0.pop_front() } else { None };
        self.0.push_back(Passed { began: began.step, whole: whole.step, kind, route });
        oldest.is_none_or(|oldest| oldest.whole < began.step).then_some((began, nth))
    }
}

pub fn how_to_drop(message: &Kept) -> Result<(Stamp, String), String> {
    if message.sent.frame == 0 {
        return Err("it was sent while the cluster was set up, before the timeline begins".to_owned());
    }
    if message.strike.is_some() {
        return Err("a rule has already struck this message".to_owned());
    }
    let (stamp, nth) = message.aim.ok_or("too many others were sent with this message to single it out")?;
    Ok((stamp, action(message, nth, Effect::Drop)?))
}

/// Only what the lab would accept.
fn action(message: &Kept, nth: u32, effect: Effect) -> Result<String, String> {
    let api = message.key().and_then(Api::with_key);
    let api = api.ok_or_else(|| format!("the rules have no name for {} messages", apis::name(message.key())))?;
    let (from, to) = message.ends();
    let rule =
        Rule { effect, nth, api, direction: message.direction, from: from.endpoint.clone(), to: to.endpoint.clone() };
    let text = rule.to_string();
    let is_named = rule.from.is_some() && rule.to.is_some();
    match text.parse::<Action>() {
        Ok(action) if is_named && action.to_string() == text => Ok(text),
        Ok(_) => Err("a rule cannot name this client".to_owned()),
        Err(error) => Err(format!("a rule cannot name this message: {error}")),
    }
}

pub fn offers(message: &Kept) -> Vec<Offer> {
    let error = likely_error(message);
    let failing = format!("Has the asker get {} in its place.", error_name(error));
    let choices = [
        ("Drop", "Loses it, with its connection.", Tone::Bad, Effect::Drop),
        ("Hold", "Keeps it back until it is released.", Tone::Plain, Effect::Hold),
        ("Delay 2 s", "Keeps it back for two seconds.", Tone::Plain, Effect::Delay(DELAY)),
        ("Fail", failing.as_str(), Tone::Bad, Effect::Fail(error)),
    ];
    let offer = |(label, meaning, tone, effect): (&str, &str, Tone, Effect)| {
        let (label, meaning, section) = (label.to_owned(), meaning.to_owned(), "The next one like it".to_owned());
        Some(Offer { label, meaning, section, tone, actions: vec![action(message, 1, effect).ok()?], is_enabled: true })
    };
    choices.into_iter().filter_map(offer).collect()
}

/// One that Kafka would give there, and that a client survives.
fn likely_error(message: &Kept) -> ErrorCode {
    use ApiKey::*;
    match message.api() {
        Some(Produce) if message.direction == Direction::Reply => ErrorCode::RequestTimedOut,
        Some(Produce | Fetch | ListOffsets | OffsetForLeaderEpoch | WriteTxnMarkers) => ErrorCode::NotLeaderOrFollower,
        Some(Metadata) => ErrorCode::LeaderNotAvailable,
        Some(FindCoordinator) => ErrorCode::CoordinatorNotAvailable,
        Some(CreateTopics) | None => ErrorCode::NotController,
        Some(_) => ErrorCode::NotCoordinator,
    }
}
