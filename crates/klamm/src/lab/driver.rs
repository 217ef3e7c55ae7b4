//! The loop that steps the session in time with the wall clock, and feeds it what happens outside.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use klamm_host::{Host, Instant};
use klamm_lab::internal::{Action, Audit, Input, LabError, Output, Session};
use tokio::sync::oneshot;

use super::bridge::{Change, Connections};
use super::memory::Memory;
use super::pace::{MOST_LAG, Pace, RealTime};
use super::ports::BrokerPorts;
use super::saving::Saving;
use super::terminal::Terminal;

const MESSAGES_PER_TURN: usize = 1024;
/// How often actions, events and memory are looked at, while anything happens.
const REVIEW_INTERVAL: Duration = Duration::from_millis(10);
/// A condition on the audit can be slow to test, so a review is followed by this many times its length without one.
const REST_AFTER_REVIEW: u32 = 4;

pub type Outcome = Result<String, LabError>;

/// All that reaches the driver from the other thread.
pub enum Message {
    Connection(u64, Change),
    Act(Action, oneshot::Sender<Outcome>),
    /// As JSON.
    Testify(String, oneshot::Sender<Outcome>),
    /// Of one topic, or of all.
    Audit(Option<String>, oneshot::Sender<Audit>),
    Quit,
}

/// The real things that surround a session.
pub struct Surroundings {
    /// This computer, for its clocks.
    pub real: Host,
    pub terminal: Terminal,
    pub saving: Saving,
    pub memory: Memory,
    pub ports: BrokerPorts,
}

pub struct Driver {
    pub session: Session,
    pub around: Surroundings,
    connections: Connections,
    /// Who waits for the outcome of each action or testimony.
    callers: BTreeMap<u64, oneshot::Sender<Outcome>>,
    calls_made: u64,
}

impl Driver {
    pub fn new(session: Session, around: Surroundings) -> Self {
        let (connections, callers) = Default::default();
        let mut driver = Self { session, around, connections, callers, calls_made: 0 };
        driver.deliver();
        driver
    }

    /// Returns on [`Message::Quit`].
    pub fn run(&mut self, messages: &Receiver<Message>) {
        let real = self.around.real.clone();
        let mut pace = Pace::new(real.now(), self.session.cluster().sim().now());
        let mut next_review = Instant::ORIGIN;
        loop {
            let first = match messages.recv_timeout(self.idle_time(&pace)) {
                Ok(message) => Some(message),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            // Input is applied at the present, so the simulation first catches up with the wait.
            self.catch_up(&mut pace);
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
                    Message::Audit(topic, caller) => self.audit(topic.as_deref(), caller),
                    Message::Quit => return self.around.terminal.events(self.session.cluster()),
                }
            }
            let began = real.now();
            if began >= next_review {
                self.review();
                next_review = real.now() + REVIEW_INTERVAL.max((real.now() - began) * REST_AFTER_REVIEW);
            }
        }
    }

    fn idle_time(&self, pace: &Pace) -> Duration {
        // A longer rest would look like overload.
        let longest = if self.session.is_busy() { REVIEW_INTERVAL } else { MOST_LAG / 2 };
        let next_event = self.session.cluster().sim().next_event().unwrap_or(Instant::NEVER);
        pace.time_until(next_event, self.around.real.now()).min(longest)
    }

    fn catch_up(&mut self, pace: &mut Pace) {
        let now = self.session.cluster().sim().now();
        let stride =
            pace.stride(RealTime { now: self.around.real.now(), calendar_ms: self.around.real.calendar_ms() }, now);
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
        self.session.run_until(stride.target);
        self.deliver();
    }

    /// The only way in which the session is changed, so that a recording misses nothing.
    fn apply(&mut self, input: Input) {
        self.around.saving.input(&self.session, &input);
        self.session.apply(input);
        self.deliver();
    }

    fn deliver(&mut self) {
        for output in self.session.take_outputs() {
            match output {
                Output::Reply { connection, bytes } => self.connections.reply(connection, bytes),
                Output::Taken { connection } => self.connections.make_room(connection),
                Output::Hangup { connection } => self.connections.hang_up(connection),
                Output::Ended { call, outcome } => drop(self.callers.remove(&call).map(|caller| caller.send(outcome))),
                news => self.around.terminal.news(self.session.cluster(), &news),
            }
        }
    }

    fn enrol(&mut self, caller: oneshot::Sender<Outcome>) -> u64 {
        self.calls_made += 1;
        self.callers.insert(self.calls_made, caller);
        self.calls_made
    }

    fn act(&mut self, action: &Action, caller: oneshot::Sender<Outcome>) {
        let adds_a_broker = matches!(action, Action::AddBroker { .. });
        if adds_a_broker {
            match self.around.ports.prepare_for_a_broker() {
                Ok(None) => {}
                Ok(Some(address)) => self.apply(Input::Port { host: address.host, port: address.port }),
                Err(error) => return drop(caller.send(Err(LabError::Failed(error.to_string())))),
            }
        }
        let (call, next_broker) = (self.enrol(caller), self.session.cluster().topology().next_broker());
        self.around.terminal.events(self.session.cluster());
        self.apply(Input::Act { call, action: action.to_string() });
        if adds_a_broker && self.session.cluster().topology().next_broker() != next_broker {
            self.around.ports.count_a_broker();
        }
    }

    /// The whole cluster stands still meanwhile, so no node's timeout runs out.
    fn audit(&mut self, topic: Option<&str>, caller: oneshot::Sender<Audit>) {
        if caller.is_closed() {
            return;
        }
        self.apply(Input::Poll);
        let cluster = self.session.cluster();
        let _ = caller.send(topic.map_or_else(|| cluster.audit(), |topic| cluster.audit_topic(topic)));
    }

    fn review(&mut self) {
        self.around.terminal.events(self.session.cluster());
        let gone: Vec<_> = self.callers.extract_if(.., |_, caller| caller.is_closed()).collect();
        gone.into_iter().for_each(|(call, _)| self.apply(Input::Abandon { call }));
        if self.session.is_busy() {
            self.apply(Input::Poll);
        }
        let Surroundings { terminal, saving, memory, ports, .. } = &mut self.around;
        ports.review(self.session.cluster(), terminal);
        memory.review(self.session.cluster(), terminal);
        saving.review(&self.session, terminal);
    }
}
