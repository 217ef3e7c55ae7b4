//! The live lab's desk, as its driver sees it: a session with real ports, whose time the page may borrow.

use std::mem;

use klamm_host::Instant;
use klamm_lab::internal::{Action, Input, LabError, Output, Session, Setup, Stamp};

use super::Desk;
use super::acting::Caller;
use super::run::Run;
use super::time::Time;

pub struct LiveOptions {
    /// Where outside clients find the brokers.
    pub bootstrap: String,
    /// About what the film, the observers and the kept inputs take together.
    pub bytes: usize,
    /// The run cannot be rewound then, and its inputs wait for [`Desk::take_applied`].
    pub is_recorded: bool,
}

/// A page's `add broker`, which waits for the driver to find the broker a real port.
#[derive(Debug)]
pub struct HeldAction {
    pub(super) caller: Caller,
    pub action: Action,
}

pub(super) struct Live {
    pub bootstrap: String,
    pub outputs: Vec<Output>,
    pub held: Option<HeldAction>,
    pub is_rewound: bool,
}

impl Desk {
    /// Runs until clients can produce.
    pub fn live(setup: Setup, LiveOptions { bootstrap, bytes, is_recorded }: LiveOptions) -> Result<Self, LabError> {
        let mut run = Run::start(setup, bytes)?;
        run.unrecorded = is_recorded.then(Vec::new);
        let live = Live { bootstrap, outputs: Vec::new(), held: None, is_rewound: false };
        Ok(Self { live: Some(live), ..Self::new(run, bytes, Time::REAL) })
    }

    /// To look at. It is another one after a [rewind](Self::take_rewound).
    pub fn session(&self) -> &Session {
        self.run.session()
    }

    /// A connection, an action or a testimony from outside puts the lab back to real time.
    pub fn apply(&mut self, input: Input) {
        if matches!(input, Input::Opened { .. } | Input::Act { .. } | Input::Testify { .. } | Input::Registry { .. }) {
            self.resume_real_time("a client or `klamm do` has reached the lab, which runs in real time again");
        }
        match input {
            Input::Poll if !self.time.is_running => {}
            Input::Poll => self.run.apply(Input::Advance),
            input => self.run.apply(input),
        }
    }

    /// Whether the driver moves the cluster's time, with [`run_until`](Self::run_until). If not, ticks do.
    pub fn is_real_time(&self) -> bool {
        self.live.is_some() && self.time.is_running && self.time.speed == 1.0 && self.job.is_none()
    }

    /// The cluster's own, in simulated seconds for each real one. `None` while it is paused.
    pub fn speed(&self) -> Option<f64> {
        self.time.is_running.then_some(self.time.speed)
    }

    /// In place of [`LiveOptions::bytes`]. The oldest frames are forgotten at once.
    pub fn limit_bytes(&mut self, bytes: usize) {
        self.bytes = bytes;
        self.run.limit_bytes(bytes);
    }

    /// Also polls the actions that are under way, and the scenario.
    pub fn run_until(&mut self, target: Instant) {
        while self.run.advance(target) {}
    }

    /// What has come up since the last call, in order. It may name connections and calls from before a rewind.
    pub fn take_outputs(&mut self) -> Vec<Output> {
        self.route_outputs();
        self.live.as_mut().map(|live| mem::take(&mut live.outputs)).unwrap_or_default()
    }

    /// The inputs since the last call that changed anything, the desk's own among them.
    pub fn take_applied(&mut self) -> Vec<(Stamp, Input)> {
        self.run.unrecorded.as_mut().map(mem::take).unwrap_or_default()
    }

    /// Whether the run was rewound since the last call.
    pub fn take_rewound(&mut self) -> bool {
        self.live.as_mut().is_some_and(|live| mem::take(&mut live.is_rewound))
    }

    /// Later commands wait until it is taken. Begin or refuse it before the next tick.
    pub fn take_held(&mut self) -> Option<HeldAction> {
        self.live.as_mut()?.held.take()
    }

    pub fn begin_held(&mut self, held: HeldAction) {
        self.begin(held.caller, &held.action);
    }

    pub fn refuse_held(&mut self, held: HeldAction, reason: String) {
        self.answer(held.caller.asker, Err(reason));
    }

    /// For when a broker is added, or is gone with a rewind.
    pub fn set_bootstrap(&mut self, bootstrap: String) {
        if let Some(live) = &mut self.live {
            live.bootstrap = bootstrap;
        }
    }

    /// Why the cluster's time cannot be changed.
    pub(super) fn lock(&self) -> Option<String> {
        let reason = "an outside client is connected, so the cluster keeps to the real clock";
        (self.live.is_some() && !self.run.connections.is_empty()).then(|| reason.to_owned())
    }

    pub(super) fn resume_real_time(&mut self, reason: &str) {
        self.give_up_job(reason);
        self.time = Time::REAL;
    }
}
