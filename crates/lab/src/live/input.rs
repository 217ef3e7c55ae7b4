//! All that passes between a session and the world outside it.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{LabError, Line, RegistryCall};

/// Something that happened outside. Whoever feeds a session numbers its connections and its calls.
///
/// Recordings hold these, so a change here needs a new format version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Input {
    /// The real calendar reads this many milliseconds since 1970.
    Calendar(i64),
    /// The next broker to be added is reached here.
    Port {
        host: String,
        port: u16,
    },
    /// A client has connected to a broker's real port, and has given its id.
    Opened {
        connection: u64,
        client: String,
        broker: i32,
    },
    /// Answered by [`Output::Taken`].
    Received {
        connection: u64,
        bytes: Bytes,
    },
    /// One [`Output::Reply`] has left for the client, so another may follow.
    Written {
        connection: u64,
    },
    Closed {
        connection: u64,
    },
    /// Begins an action. Answered by [`Output::Ended`].
    Act {
        call: u64,
        action: String,
    },
    /// Nobody waits for this action any more. A wait ends; anything else is still carried out.
    Abandon {
        call: u64,
    },
    /// An application's [`Testimony`](crate::Testimony), as JSON. Answered by [`Output::Ended`].
    Testify {
        call: u64,
        json: String,
    },
    /// Polls the actions that are under way, and the scenario.
    Poll,
    /// As `Poll`, but the scenario only begins or ends one step, so that the cluster can be looked at between any two.
    Advance,
    /// The scenario takes no more steps. An action of its that is under way goes on.
    TakeOver,
    /// A request at the Schema Registry's real port. Answered by [`Output::Ended`], which
    /// [`read_registry_reply`](crate::read_registry_reply) reads.
    Registry {
        call: u64,
        request: RegistryCall,
    },
}

/// What an input came to. A poll that comes to nothing has changed nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doing {
    /// The scenario's actions have no call.
    Began {
        call: Option<u64>,
        action: String,
    },
    Ended {
        call: Option<u64>,
        outcome: Result<String, LabError>,
    },
    /// The scenario has passed a step, or its end.
    Stepped,
}

/// Something for the world outside to do or to know.
#[derive(Debug)]
pub enum Output {
    /// Bytes for a client.
    Reply {
        connection: u64,
        bytes: Bytes,
    },
    /// One [`Input::Received`] is on its way to the broker, so another may follow.
    Taken {
        connection: u64,
    },
    /// No more replies will come.
    Hangup {
        connection: u64,
    },
    /// A client id is seen for the first time.
    Met {
        client: String,
    },
    Begun {
        action: String,
    },
    Ended {
        call: u64,
        outcome: Result<String, LabError>,
    },
    /// A line of the scenario's own: narration, an action or an expectation.
    Told(Line),
    /// The scenario has no more steps, and whether all of them succeeded. Its clients go on.
    Played(Result<(), String>),
    Warning(String),
}

/// A point in a run, between two steps of the executor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub step: u64,
    pub nanos: u64,
}

impl Stamp {
    pub fn time(self) -> Duration {
        Duration::from_nanos(self.nanos)
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}s (step {})", self.time().as_secs_f64(), self.step)
    }
}
