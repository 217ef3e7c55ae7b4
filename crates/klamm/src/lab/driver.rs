//! The loop that steps the live run in time with the wall clock, and feeds it what happens outside.
//!
//! While the page has paused, slowed or hurried the run, its [`Desk`] moves time instead.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use klamm_host::{Host, Instant};
use klamm_lab::internal::{Action, Audit, Cluster, Input, LabError, Output, RegistryCall};
use klamm_page::{Desk, ViewerId};
use tokio::sync::oneshot;

use super::bridge::{Change, Connections};
use super::memory::Memory;
use super::pace::{MOST_LAG, Pace, RealTime};
use super::page::{Viewers, Visit};
use super::ports::BrokerPorts;
use super::saving::Saving;
use super::terminal::Terminal;

const MESSAGES_PER_TURN: usize = 1024;
/// How often events, callers and memory are looked at, while anything happens.
const REVIEW_INTERVAL: Duration = Duration::from_millis(10);

pub type Outcome = Result<String, LabError>;

/// All that reaches the driver from the other thread.
pub enum Message {
    Connection(u64, Change),
    Act(Action, oneshot::Sender<Outcome>),
    /// As JSON.
    Testify(String, oneshot::Sender<Outcome>),
    Registry(RegistryCall, oneshot::Sender<Outcome>),
    /// Of one topic, or of all.
    Audit(Option<String>, oneshot::Sender<Audit>),
    Page(ViewerId, Visit),
    Quit,
}

/// The real things that surround a run.
pub struct Surroundings {
    /// This computer, for its clocks.
    pub real: Host,
    pub terminal: Terminal,
    pub saving: Saving,
    pub memory: Memory,
    pub ports: BrokerPorts,
}

pub struct Driver {
    pub desk: Desk,
    pub around: Surroundings,
    /// `None` while the desk moves time. Each new one sets the calendar, and knows of no time lost before it.
    pace: Option<Pace>,
    connections: Connections,
    viewers: Viewers,
    /// Who waits for the outcome of each action, testimony or request to the registry.
    callers: BTreeMap<u64, oneshot::Sender<Outcome>>,
    calls_made: u64,
}

impl Driver {
    pub fn new(desk: Desk, around: Surroundings) -> Self {
        let (connections, viewers, callers) = Default::default();
        let mut driver = Self { desk, around, pace: None, connections, viewers, callers, calls_made: 0 };
        driver.deliver();
        driver
    }

    /// Returns on [`Message::Quit`].
    pub fn run(&mut self, messages: &Receiver<Message>) {
        let real = self.around.real.clone();
        let (mut rest, mut last_tick, mut next_review) = (Duration::ZERO, real.now(), Instant::ORIGIN);
        loop {
            let first = match messages.recv_timeout(rest.min(self.idle_time())) {
                Ok(message) => Some(message),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            // Input is applied at the present, so the simulation first catches up with the wait.
            self.catch_up();
            let now = real.now();
            rest = self.desk.tick(now - std::mem::replace(&mut last_tick, now));
            self.deliver();
            for message in first.into_iter().chain(messages.try_iter()).take(MESSAGES_PER_TURN) {
                match message {
                    Message::Connection(connection, change) => {
                        let input = self.connections.note(connection, change);
                        self.apply(input);
                    }
                    Message::Act(action, caller) => self.act(&action, caller),
                    Message::Testify(json, caller) => {
                        let call = self.enrol(caller);
                        self.apply(Input::Testify { call, json });
                    }
                    Message::Registry(request, caller) => {
                        let call = self.enrol(caller);
                        self.apply(Input::Registry { call, request });
                    }
                    Message::Audit(topic, caller) => self.audit(topic.as_deref(), caller),
                    Message::Page(viewer, visit) => {
                        self.viewers.attend(&mut self.desk, viewer, visit);
                        self.deliver();
                    }
                    Message::Quit => return self.around.terminal.events(self.desk.session().cluster()),
                }
                // The desk has not yet seen what follows from it.
                rest = Duration::ZERO;
            }
            if real.now() >= next_review {
                self.review();
                next_review = real.now() + REVIEW_INTERVAL;
            }
        }
    }

    fn cluster(&self) -> &Cluster {
        self.desk.session().cluster()
    }

    fn idle_time(&self) -> Duration {
        // A longer rest would look like overload.
        let longest = if self.desk.session().is_busy() { REVIEW_INTERVAL } else { MOST_LAG / 2 };
        let next_event = self.cluster().sim().next_event().unwrap_or(Instant::NEVER);
        self.pace.as_ref().map_or(longest, |pace| pace.time_until(next_event, self.around.real.now()).min(longest))
    }

    fn catch_up(&mut self) {
        if !self.desk.is_real_time() {
            return;
        }
        let now = self.cluster().sim().now();
        let real = RealTime { now: self.around.real.now(), calendar_ms: self.around.real.calendar_ms() };
        let stride = self.pace.get_or_insert_with(|| Pace::new(real.now, now)).stride(real, now);
        if let Some(calendar_ms) = stride.calendar_ms {
            self.apply(Input::Calendar(calendar_ms));
        }
        if let Some(lost) = stride.lost {
            let seconds = lost.as_secs();
            let cause = "this computer slept, is overloaded or made a long audit. The nodes lost that time together, \
                         so none is fenced";
            self.around.terminal.alert(now, format_args!("fell {seconds} s behind the real clock: {cause}"));
        }
        // No input is taken on the way. Work costs no simulated time, so a client that was heard whenever it spoke
        // could keep the clock still, and with it every timeout. This way it is the client that has to wait.
        self.desk.run_until(stride.target);
        self.deliver();
    }

    fn apply(&mut self, input: Input) {
        self.desk.apply(input);
        self.deliver();
    }

    /// Follows every call to the desk, and carries out all that came of it.
    fn deliver(&mut self) {
        self.desk.take_applied().iter().for_each(|(stamp, input)| self.around.saving.input(*stamp, input));
        if self.desk.take_rewound() {
            self.start_over();
        }
        for output in self.desk.take_outputs() {
            match output {
                Output::Reply { connection, bytes } => self.connections.reply(connection, bytes),
                Output::Taken { connection } => self.connections.make_room(connection),
                Output::Hangup { connection } => self.connections.hang_up(connection),
                Output::Ended { call, outcome } => drop(self.callers.remove(&call).map(|caller| caller.send(outcome))),
                news => self.around.terminal.news(self.desk.session().cluster(), &news),
            }
        }
        if !self.desk.is_real_time() {
            self.pace = None;
        }
        self.viewers.notify(&mut self.desk);
        if let Some(held) = self.desk.take_held() {
            match self.offer_a_port() {
                Ok(()) => self.counting_brokers(|desk| desk.begin_held(held)),
                Err(reason) => self.desk.refuse_held(held, reason),
            }
            self.deliver();
        }
    }

    /// The run has been rewound, and its cluster is a new one.
    fn start_over(&mut self) {
        let Surroundings { terminal, ports, .. } = &mut self.around;
        terminal.rewound(self.desk.session().cluster());
        ports.rewound(self.desk.session().cluster().topology());
        self.desk.set_bootstrap(ports.bootstrap());
        self.pace = None;
    }

    fn enrol(&mut self, caller: oneshot::Sender<Outcome>) -> u64 {
        self.calls_made += 1;
        self.callers.insert(self.calls_made, caller);
        self.calls_made
    }

    fn act(&mut self, action: &Action, caller: oneshot::Sender<Outcome>) {
        if matches!(action.bare(), Action::AddBroker { .. })
            && let Err(reason) = self.offer_a_port()
        {
            return drop(caller.send(Err(LabError::Failed(reason))));
        }
        let call = self.enrol(caller);
        self.around.terminal.events(self.desk.session().cluster());
        self.counting_brokers(|desk| desk.apply(Input::Act { call, action: action.to_string() }));
        self.deliver();
    }

    fn offer_a_port(&mut self) -> Result<(), String> {
        let address = self.around.ports.prepare_for_a_broker(self.desk.session().cluster().topology());
        if let Some(address) = address.map_err(|error| error.to_string())? {
            self.apply(Input::Port { host: address.host, port: address.port });
        }
        Ok(())
    }

    fn counting_brokers(&mut self, begin: impl FnOnce(&mut Desk)) {
        let next_broker = self.cluster().topology().next_broker();
        begin(&mut self.desk);
        if self.cluster().topology().next_broker() > next_broker {
            self.around.ports.count_a_broker();
        }
    }

    /// The whole cluster stands still meanwhile, so no node's timeout runs out.
    fn audit(&mut self, topic: Option<&str>, caller: oneshot::Sender<Audit>) {
        if caller.is_closed() {
            return;
        }
        self.apply(Input::Poll);
        let cluster = self.cluster();
        let _ = caller.send(topic.map_or_else(|| cluster.audit(), |topic| cluster.audit_topic(topic)));
    }

    fn review(&mut self) {
        self.around.terminal.events(self.desk.session().cluster());
        let gone: Vec<_> = self.callers.extract_if(.., |_, caller| caller.is_closed()).collect();
        gone.into_iter().for_each(|(call, _)| self.apply(Input::Abandon { call }));
        let Surroundings { terminal, saving, memory, ports, .. } = &mut self.around;
        terminal.speed(self.desk.session().cluster(), self.desk.speed());
        if ports.review(self.desk.session().cluster(), terminal) {
            self.desk.set_bootstrap(ports.bootstrap());
        }
        memory.review(&mut self.desk, terminal);
        saving.review(self.desk.session(), terminal);
    }
}
