//! A cluster, and the one door through which the world outside reaches it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::task::Poll;

use klamm_host::{Address, Instant};
use klamm_wire::NodeId;

use super::relay::{Outbox, Relays};
use super::setup::invalid;
use super::{Doing, Input, Output, Setup, Stamp, start};
use crate::cluster::Recollection;
use crate::registry::write_registry_reply;
use crate::{Action, Cluster, LabError, Pending, Player, Telling, Told};

const UNFINISHED_ACTIONS: usize = 64;
const OUT_OF_RECORDS: &str =
    "the simulated producers have sent all that this lab's --memory allows, and stop; outside clients can go on";

/// Equal setups, given equal inputs at equal stamps, have equal traces. Its owner decides how time passes: in step
/// with the wall clock, or as a [`Replay`](super::Replay) does.
pub struct Session {
    cluster: Cluster,
    /// Until the scenario's last step.
    player: Option<Player>,
    relays: Relays,
    actions: Vec<Unfinished>,
    outbox: Outbox,
    warnings_told: BTreeSet<String>,
    /// What the inputs alone have seen.
    recollection: Recollection,
}

struct Unfinished {
    /// `None` for what is left of a scenario.
    call: Option<u64>,
    only_waits: bool,
    pending: Pending,
}

impl Session {
    /// Runs until clients can produce, and the scenario's topics and clients are there.
    pub fn start(setup: &Setup) -> Result<Self, LabError> {
        Self::start_with(setup, |_| ()).map(|(session, ())| session)
    }

    /// `attach` sees the cluster before its first step.
    pub fn start_with<T>(setup: &Setup, attach: impl FnOnce(&Cluster) -> T) -> Result<(Self, T), LabError> {
        let scenario = setup.scenario()?;
        let mut cluster = start::boot(setup, &scenario)?;
        let attached = attach(&cluster);
        let mut player = setup.has_scenario().then(|| Player::new(scenario, Telling::Story));
        match &mut player {
            Some(player) => start::set_up(player, &mut cluster)?,
            None => start::settle(&cluster)?,
        }
        let recollection = cluster.swap_recollection(Recollection::default());
        cluster.remind(recollection.clone());
        let (relays, actions, outbox, warnings_told) = Default::default();
        let mut session = Self { cluster, player, relays, actions, outbox, warnings_told, recollection };
        session.tell_warnings();
        Ok((session, attached))
    }

    /// To look at. Whatever changes it must go through [`apply`](Self::apply), or a replay would miss it.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn stamp(&self) -> Stamp {
        let sim = self.cluster.sim();
        Stamp { step: sim.steps(), nanos: sim.now().since_origin().as_nanos() as u64 }
    }

    /// Whether anything waits for an [`Input::Poll`].
    pub fn is_busy(&self) -> bool {
        self.player.is_some() || !self.actions.is_empty()
    }

    /// When a scenario that is run by itself would be polled next. `None` if nothing waits for time to pass.
    pub fn next_look(&self) -> Option<Instant> {
        let own = self.player.as_ref().and_then(Player::pending);
        self.actions.iter().map(|action| &action.pending).chain(own).map(|it| self.cluster.next_look(it)).min()
    }

    /// Whether a scenario has steps left to take.
    pub fn is_playing(&self) -> bool {
        self.player.is_some()
    }

    pub fn run_until(&mut self, time: Instant) {
        self.cluster.sim().run_until(time);
    }

    /// Lets no time pass.
    pub fn apply(&mut self, input: Input) {
        self.apply_and_tell(input);
    }

    /// As [`apply`](Self::apply), and says which actions began and ended.
    pub fn apply_and_tell(&mut self, input: Input) -> Vec<Doing> {
        // Whoever has looked at the cluster meanwhile is not in a replay, so an input must not profit from it.
        let seen = self.cluster.swap_recollection(self.recollection.clone());
        let is_poll = matches!(input, Input::Poll | Input::Advance);
        let mut doings = Vec::new();
        self.take(input, &mut doings);
        let learned = self.cluster.swap_recollection(seen);
        if !is_poll || !doings.is_empty() {
            self.recollection = learned.clone();
        }
        self.cluster.remind(learned);
        doings
    }

    fn take(&mut self, input: Input, doings: &mut Vec<Doing>) {
        match input {
            Input::Calendar(calendar_ms) => self.cluster.sim().set_calendar_ms(calendar_ms),
            Input::Port { host, port } => self.cluster.offer_outside_address(Address::new(host, port)),
            Input::Opened { connection, client, broker } => {
                self.relays.open(connection, &client, NodeId(broker), &self.cluster, &self.outbox);
            }
            Input::Received { connection, bytes } => self.relays.receive(connection, bytes),
            Input::Written { connection } => self.relays.make_room_for_a_reply(connection),
            Input::Closed { connection } => self.relays.close(connection),
            Input::Act { call, action } => match self.begin(call, action) {
                Ok(action) => doings.push(Doing::Began { call: Some(call), action }),
                Err(error) => self.tell(Output::Ended { call, outcome: Err(error) }),
            },
            Input::Abandon { call } => {
                let waits = self.actions.extract_if(.., |action| action.call == Some(call) && action.only_waits);
                let outcome = Ok("nobody waits for it any more".to_owned());
                doings.extend(waits.map(|_| Doing::Ended { call: Some(call), outcome: outcome.clone() }));
            }
            Input::Testify { call, json } => {
                let outcome = self.take_testimony(&json);
                self.tell(Output::Ended { call, outcome });
            }
            Input::Poll | Input::Advance => {
                self.poll_actions(doings);
                while self.poll_player(doings).is_ready() && input == Input::Poll {}
            }
            Input::TakeOver => self.take_over(doings),
            Input::Registry { call, request } => {
                let (reply, outbox) = (self.cluster.call_registry(request), Arc::clone(&self.outbox));
                let answer = async move {
                    let outcome = Ok(write_registry_reply(&reply.await));
                    outbox.lock().push(Output::Ended { call, outcome });
                };
                self.cluster.host.spawn(answer).detach();
            }
        }
    }

    /// What has come up since the last call, in order.
    pub fn take_outputs(&mut self) -> Vec<Output> {
        if self.cluster.is_out_of_records() && !self.warnings_told.contains(OUT_OF_RECORDS) {
            self.warn(OUT_OF_RECORDS.to_owned());
        }
        std::mem::take(&mut self.outbox.lock())
    }

    fn begin(&mut self, call: u64, text: String) -> Result<String, LabError> {
        if self.actions.len() >= UNFINISHED_ACTIONS {
            return Err(invalid(format!("{UNFINISHED_ACTIONS} actions are under way; wait for one to end")));
        }
        let action: Action = text.parse().map_err(invalid)?;
        let pending = self.cluster.begin(&action)?;
        self.actions.push(Unfinished { call: Some(call), only_waits: only_waits(&action), pending });
        self.tell(Output::Begun { action: action.to_string() });
        self.tell_warnings();
        Ok(action.to_string())
    }

    fn take_testimony(&mut self, json: &str) -> Result<String, LabError> {
        self.cluster.take_testimony(serde_json::from_str(json).map_err(invalid)?)?;
        Ok("the audit has taken it into account".to_owned())
    }

    fn poll_actions(&mut self, doings: &mut Vec<Doing>) {
        let outbox = Arc::clone(&self.outbox);
        self.actions.retain_mut(|Unfinished { call, pending, .. }| {
            let Poll::Ready(outcome) = self.cluster.poll(pending) else { return true };
            outbox.lock().extend(call.map(|call| Output::Ended { call, outcome: outcome.clone() }));
            doings.push(Doing::Ended { call: *call, outcome });
            false
        });
    }

    /// Is ready if the scenario has passed a step.
    fn poll_player(&mut self, doings: &mut Vec<Doing>) -> Poll<()> {
        let Some(player) = &mut self.player else { return Poll::Pending };
        let progress = if player.is_over() { Poll::Ready(Ok(())) } else { player.poll_step(&mut self.cluster, doings) };
        // The session's owner tells the cluster's events, whoever caused them.
        let lines = player.take_lines().into_iter().filter(|line| line.kind != Told::Event);
        self.outbox.lock().extend(lines.map(Output::Told));
        let error = if let Poll::Ready(Err(error)) = &progress { Some(error.to_string()) } else { None };
        if error.is_some() || player.is_over() {
            let failure = error.or(player.failure().map(|it| it.text.clone()));
            self.player = None;
            doings.push(Doing::Stepped);
            self.tell(Output::Played(failure.map_or(Ok(()), Err)));
        }
        self.tell_warnings();
        progress.map(drop)
    }

    fn take_over(&mut self, doings: &mut Vec<Doing>) {
        match self.player.take().and_then(Player::into_pending) {
            Some((action, _)) if only_waits(&action) => {
                doings.push(Doing::Ended { call: None, outcome: Ok("the scenario was taken over".to_owned()) });
            }
            Some((_, pending)) => self.actions.push(Unfinished { call: None, only_waits: false, pending }),
            None => {}
        }
    }

    fn tell_warnings(&mut self) {
        self.cluster.warnings().into_iter().for_each(|warning| self.warn(warning));
    }

    /// Once for each text.
    fn warn(&mut self, warning: String) {
        if self.warnings_told.insert(warning.clone()) {
            self.tell(Output::Warning(warning));
        }
    }

    fn tell(&self, output: Output) {
        self.outbox.lock().push(output);
    }
}

fn only_waits(action: &Action) -> bool {
    matches!(action, Action::Wait(_) | Action::WaitUntil { .. })
}
