//! All that passes between the page and a lab, as JSON. The page's TypeScript types are generated from these.
//!
//! The page sends [`Request`]s, and gets one [`Notification::Answered`] or [`Notification::Refused`] for each. It
//! gets an [`Update`] only after asking with [`Command::Next`], so a slow page never has a queue.
//!
//! Times are simulated milliseconds since the lab started. Lists stand where maps would have users' text as keys.

mod charts;
mod common;
mod frame;
mod inspection;
mod records;
mod regions;
mod runs;
mod scene;
mod story;
mod streams;
mod time;
mod traffic;
#[cfg(test)]
mod typescript;
mod words;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use charts::*;
pub use common::*;
pub use frame::*;
pub use inspection::*;
pub use records::*;
pub use regions::*;
pub use runs::*;
pub use scene::*;
pub use story::*;
pub use streams::*;
pub use time::*;
pub use traffic::*;
pub use words::*;

/// The most that one request may take as JSON. An imported scenario is the largest.
pub const REQUEST_BYTES: usize = 4 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Request {
    /// Returned with the answer.
    pub id: u32,
    pub command: Command,
}

/// Whatever looks at the cluster sees it at the moment that the asker's cursor is on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Command {
    /// Leaves the run in view for another. Answered once that one can be looked at.
    Open {
        opening: Opening,
    },
    /// Asks for one [`Update`], which comes when anything has changed. It has no other answer.
    Next,

    Play,
    Pause,
    /// Simulated seconds for each real one.
    Speed {
        speed: f64,
    },
    /// Moves the cursor, and pauses unless it goes to the present.
    Seek {
        to: Place,
    },
    /// Plays until the cursor is on this frame, and pauses. Long stretches without news are hurried through.
    PlayTo {
        frame: u64,
    },
    /// Moves the cursor to the next or the last such thing, and pauses. At the present it runs the cluster.
    Step {
        stride: Stride,
        is_backwards: bool,
    },
    /// Discards all that came after the cursor. In a scenario, the steps after it are not taken.
    Rewind,

    /// Begins an action at the present and moves the cursor there. Answered when it has taken effect, which may need
    /// time to pass.
    Act {
        action: String,
    },
    /// Rewinds to just before this message was sent, and loses it.
    DropMessage {
        number: u64,
    },
    /// An action that changes one setting. An empty value restores the default, where that can be done.
    Set {
        scope: SettingScope,
        name: String,
        value: String,
    },

    /// A link to the run up to the cursor, or else up to the present.
    Share {
        is_whole: bool,
    },
    Export,
    Catalogue,
    Guide,

    Inspect {
        subject: Subject,
    },
    Strips {
        windows: Vec<LogWindow>,
    },
    Reading {
        partition: String,
        count: u32,
    },
    Record {
        place: RecordPlace,
    },
    Messages {
        filter: MessageFilter,
    },
    Message {
        number: u64,
    },
    Story {
        filter: StoryFilter,
    },
    /// The timeline's marks, in at most so many places.
    Marks {
        from_ms: f64,
        to_ms: f64,
        places: u32,
    },
    Charts {
        from_ms: f64,
        to_ms: f64,
        points: u32,
    },
    Forms,
    /// What may follow the start of an action.
    Complete {
        text: String,
    },
    /// The action that a form's pattern and the values entered so far come to.
    Draft {
        pattern: String,
        entered: Vec<Entered>,
    },
    Settings {
        scope: SettingScope,
    },
}

/// Each has the name of its command. Those that only move the cursor or the clock are answered with `Done`.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(tag = "type", content = "value", rename_all = "camelCase")]
pub enum Answer {
    Done,
    /// What happened.
    Act(String),
    DropMessage(String),
    Set(String),
    Share(Shared),
    Export(Exported),
    Catalogue(Catalogue),
    /// `None` unless the run began as a scenario.
    Guide(Option<Guide>),
    Inspect(Inspection),
    Strips(Vec<Strip>),
    Reading(Reading),
    Record(RecordStory),
    Messages(Vec<Message>),
    Message(MessageDetail),
    Story(Vec<Entry>),
    Marks(Vec<Mark>),
    Charts(Vec<Chart>),
    Forms(Vec<FormGroup>),
    Complete(Completion),
    Draft(Draft),
    Settings(SettingSheet),
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(tag = "type", rename_all = "camelCase")]
#[allow(clippy::large_enum_variant, reason = "one lives only until it is written out")]
pub enum Notification {
    Answered {
        id: u32,
        answer: Answer,
    },
    /// `id` is 0 if the request could not be read.
    Refused {
        id: u32,
        reason: String,
    },
    Update {
        update: Box<Update>,
    },
}

/// How things stand at the viewer's cursor.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Update {
    pub run: RunInfo,
    pub clock: Clock,
    /// Against the scene of the last update. `None` if nothing in it has changed.
    pub delta: Option<Delta>,
    /// Those on their way at the cursor, and a sample of those that it has just passed while playing.
    pub messages: Vec<Message>,
}
