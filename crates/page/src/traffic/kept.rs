//! One message as it is kept, and how it stands at a cursor.

use std::cell::OnceCell;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use klamm_lab::internal::{Direction, Endpoint, Stamp};
use klamm_sim::Obstacle;
use klamm_wire::{ApiKey, ErrorCode, RequestHeader, WireError, error_name, frame};

use super::{Namer, apis, summary};
use crate::protocol::{Badge, Message, MessageState, Tone};
use crate::shot::{Moment, milliseconds};

/// What a message costs beyond itself and its frame: its summary, its ending and the allocator's share.
const OVERHEAD_BYTES: usize = 192;

/// The two machines of a connection.
pub struct Route {
    pub asker: Party,
    pub server: Party,
    /// The server's, in a lab of two.
    pub cluster: Option<&'static str>,
    pub is_of_mirror: bool,
}

pub struct Party {
    /// In the simulator.
    pub machine: String,
    /// In the scene.
    pub id: String,
    /// In a rule.
    pub endpoint: Option<Endpoint>,
}

impl Route {
    pub fn is_of_client(&self) -> bool {
        !matches!(self.asker.endpoint, Some(Endpoint::Node(_)))
    }
}

/// What is kept of a frame.
#[derive(Clone)]
pub enum Contents {
    Whole(Bytes),
    /// Each partition's records are replaced by an [excerpt](super::load).
    Slimmed(Bytes),
    TooLarge,
    /// It may hold a password.
    Secret,
    /// Why it is no message, and how it begins.
    Malformed(String, Bytes),
}

/// The moments have the number of the first frame that shows them.
pub struct Kept {
    pub number: u64,
    pub route: Arc<Route>,
    pub direction: Direction,
    /// Those of the request. `None` if that had no header.
    pub key_and_version: Option<(i16, i16)>,
    pub is_routine: bool,
    pub error: Option<ErrorCode>,
    pub length: usize,
    pub contents: Contents,
    pub counterpart: Option<u64>,
    /// Where a rule must be set to strike it, and the how manieth message of its kind it then is.
    pub aim: Option<(Stamp, u32)>,
    pub strike: Option<Strike>,
    pub sent: Moment,
    /// When it reaches the other machine, or should.
    pub due: Duration,
    pub stall: Option<(Moment, Stall)>,
    pub arrived: Option<Moment>,
    pub end: Option<(Moment, Fate)>,
    pub summary: OnceCell<String>,
}

/// What a rule has done to a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strike {
    Dropped,
    Held,
    Delayed,
    /// A request that is answered on its way, or a reply that is forged.
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stall {
    Network(Obstacle),
    Paused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Read,
    Lost,
}

/// Whether a cursor has come as far as something that happened to a message.
pub fn has_passed(cursor: Moment, moment: Moment) -> bool {
    moment.frame <= cursor.frame || (moment.frame - 1 == cursor.frame && moment.at < cursor.at)
}

impl Kept {
    pub fn weight(&self) -> usize {
        let frame = match &self.contents {
            Contents::Whole(bytes) | Contents::Slimmed(bytes) => bytes.len(),
            Contents::Malformed(reason, bytes) => reason.len() + bytes.len(),
            Contents::TooLarge | Contents::Secret => 0,
        };
        size_of::<Self>() + OVERHEAD_BYTES + frame
    }

    pub fn key(&self) -> Option<i16> {
        self.key_and_version.map(|(key, _)| key)
    }

    pub fn api(&self) -> Option<ApiKey> {
        ApiKey::from_code(self.key()?)
    }

    /// The sender and the receiver.
    pub fn ends(&self) -> (&Party, &Party) {
        let Route { asker, server, .. } = &*self.route;
        if self.direction == Direction::Request { (asker, server) } else { (server, asker) }
    }

    /// Its header and its body, or why they cannot be shown.
    pub fn open(&self) -> Result<(RequestHeader, Bytes), String> {
        let (mut body, (key, version)) = match &self.contents {
            Contents::Whole(bytes) | Contents::Slimmed(bytes) => {
                (bytes.clone(), self.key_and_version.unwrap_or_default())
            }
            Contents::TooLarge => return Err("too large to be kept".to_owned()),
            Contents::Secret => return Err("credentials, which are not kept".to_owned()),
            Contents::Malformed(reason, _) => return Err(reason.clone()),
        };
        let header = match self.direction {
            Direction::Request => RequestHeader::decode(&mut body),
            Direction::Reply => frame::decode_response_header(&mut body, key, version)
                .map(|correlation_id| RequestHeader { key, version, correlation_id, client_id: None }),
        };
        Ok((header.map_err(|error: WireError| error.to_string())?, body))
    }

    pub fn state(&self, cursor: Moment) -> MessageState {
        match (self.end.filter(|(end, _)| has_passed(cursor, *end)), self.stall, self.arrived) {
            (Some((_, Fate::Read)), ..) => MessageState::Delivered,
            (Some((_, Fate::Lost)), ..) => MessageState::Lost,
            // A process that is busy with an earlier request leaves the next in its socket, and nothing is amiss.
            (_, _, Some(arrived)) if has_passed(cursor, arrived) && arrived.at < cursor.at => MessageState::Delivered,
            (_, Some((stalled, _)), _) if has_passed(cursor, stalled) => MessageState::Stalled,
            _ => MessageState::Flying,
        }
    }

    pub fn at(&self, cursor: Moment, namer: &Namer, request: Option<&Self>) -> Message {
        let ((from, to), state) = (self.ends(), self.state(cursor));
        let flown = cursor.at.saturating_sub(self.sent.at).as_secs_f64();
        let progress = match (state, self.stall) {
            (MessageState::Delivered, _) => 1.0,
            (MessageState::Stalled, Some((_, Stall::Paused))) => 0.9,
            (MessageState::Stalled | MessageState::Lost, _) => 0.5,
            (MessageState::Flying, _) => {
                let share = (flown / self.due.saturating_sub(self.sent.at).as_secs_f64().max(1e-9)).min(1.0);
                // One that will stall goes no further than where it will stand.
                if self.stall.is_some() { share.min(0.5) } else { share }
            }
        };
        Message {
            number: self.number,
            from: from.id.clone(),
            to: to.id.clone(),
            api: apis::name(self.key()),
            is_reply: self.direction == Direction::Reply,
            purpose: apis::purpose(self.key(), self.route.is_of_client()),
            is_routine: self.is_routine,
            summary: self.summary.get_or_init(|| summary::of(self, request, namer)).clone(),
            error: self.error.map(error_name),
            bytes: self.length as u64,
            sent_ms: milliseconds(self.sent.at),
            state,
            progress,
        }
    }

    /// Its state, and why it is in it.
    pub fn badge(&self, cursor: Moment) -> Badge {
        let (to, is_request) = (&self.ends().1.id, self.direction == Direction::Request);
        let (label, tone, meaning) = match (self.state(cursor), self.strike) {
            (MessageState::Flying, _) => ("in flight", Tone::Plain, format!("It is on its way to {to}.")),
            (MessageState::Stalled, _) => ("stalled", Tone::Warning, self.why_stalled()),
            (MessageState::Lost, Some(Strike::Dropped)) => {
                ("lost", Tone::Bad, "A rule dropped it, and its connection was reset.".to_owned())
            }
            (MessageState::Lost, Some(Strike::Failed)) if is_request => {
                ("lost", Tone::Bad, format!("A rule answered it with an error, so {to} never saw it."))
            }
            (MessageState::Lost, _) => ("lost", Tone::Bad, format!("Its connection ended before {to} had read it.")),
            (MessageState::Delivered, _) => ("delivered", Tone::Good, self.how_delivered(cursor)),
        };
        let is_forged = self.strike == Some(Strike::Failed) && !is_request;
        let meaning = if is_forged { format!("{meaning} A rule forged its error.") } else { meaning };
        Badge { label: label.to_owned(), meaning, tone }
    }

    fn why_stalled(&self) -> String {
        let to = &self.ends().1.id;
        match (self.stall.map(|(_, stall)| stall), self.strike) {
            (Some(Stall::Paused), _) => format!("It waits in the socket of {to}, which is paused."),
            (Some(Stall::Network(Obstacle::Cut)), _) => format!("The link to {to} is cut."),
            (Some(Stall::Network(Obstacle::Severed)), _) => "Its connection is half-open.".to_owned(),
            (Some(Stall::Network(Obstacle::Power)), _) => format!("The machine of {to} has no power."),
            (_, Some(Strike::Held)) => "A rule holds it until it is released.".to_owned(),
            (_, Some(Strike::Delayed)) => "A rule delays it.".to_owned(),
            _ => "It waits behind a message that a rule keeps back.".to_owned(),
        }
    }

    fn how_delivered(&self, cursor: Moment) -> String {
        let to = &self.ends().1.id;
        match self.end.filter(|(end, _)| has_passed(cursor, *end)) {
            Some((end, _)) => format!("It was read by {to} after {:.3} ms.", milliseconds(end.at - self.sent.at)),
            None => format!("It is in the socket of {to}, which has not read it yet."),
        }
    }
}
