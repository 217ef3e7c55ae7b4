//! A cluster, and the one door through which the world outside reaches it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use klamm_events::Severity;
use klamm_host::{Address, Instant};
use klamm_wire::NodeId;

use super::relay::{Outbox, Relays};
use super::setup::invalid;
use super::{Input, Output, Setup, Shares, Stamp};
use crate::{Action, Cluster, Condition, LabError, Pending, Player, Telling, Told};

/// In simulated time.
const STARTUP_PATIENCE: Duration = Duration::from_secs(120);
const STARTUP_STRIDE: Duration = Duration::from_millis(10);
/// The events that the error of a cluster that does not come up quotes.
const STARTUP_COMPLAINTS: usize = 5;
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
}

struct Unfinished {
    call: u64,
    only_waits: bool,
    pending: Pending,
}

impl Session {
    /// Runs until clients can produce, and the scenario's topics and clients are there.
    pub fn start(setup: &Setup) -> Result<Self, LabError> {
        let scenario = setup.scenario()?;
        let mut cluster = Cluster::start(scenario.topology.clone(), setup.seed)?;
        cluster.sim().set_calendar_ms(setup.calendar_ms);
        let shares = Shares::of(setup.memory_mib);
        cluster.limit_memory(shares.evidence_bytes);
        cluster.limit_workload(shares.simulated_records, shares.simulated_bytes);
        if let Some(record_id) = scenario.record_id.clone() {
            cluster.identify_records_by(record_id);
        }
        settle(&cluster)?;
        let mut player = setup.has_scenario().then(|| Player::new(scenario, Telling::Story));
        // The set-up's actions have timeouts of their own.
        while let Some(player) = player.as_mut().filter(|player| !player.is_set_up()) {
            match player.poll(&mut cluster) {
                Poll::Pending => cluster.sim().run_for(STARTUP_STRIDE),
                Poll::Ready(Ok(())) => break,
                Poll::Ready(Err(error)) => return Err(error),
            }
        }
        let (relays, actions, outbox, warnings_told) = Default::default();
        let mut session = Self { cluster, player, relays, actions, outbox, warnings_told };
        session.tell_warnings();
        Ok(session)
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

    pub fn run_until(&mut self, time: Instant) {
        self.cluster.sim().run_until(time);
    }

    /// Lets no time pass.
    pub fn apply(&mut self, input: Input) {
        match input {
            Input::Calendar(calendar_ms) => self.cluster.sim().set_calendar_ms(calendar_ms),
            Input::Port { host, port } => self.cluster.offer_outside_address(Address::new(host, port)),
            Input::Opened { connection, client, broker } => {
                self.relays.open(connection, &client, NodeId(broker), &self.cluster, &self.outbox);
            }
            Input::Received { connection, bytes } => self.relays.receive(connection, bytes),
            Input::Written { connection } => self.relays.make_room_for_a_reply(connection),
            Input::Closed { connection } => self.relays.close(connection),
            Input::Act { call, action } => {
                if let Err(error) = self.begin(call, action) {
                    self.tell(Output::Ended { call, outcome: Err(error) });
                }
            }
            Input::Abandon { call } => self.actions.retain(|action| !(action.call == call && action.only_waits)),
            Input::Testify { call, json } => {
                let outcome = self.take_testimony(&json);
                self.tell(Output::Ended { call, outcome });
            }
            Input::Poll => {
                // A survey keeps the newest metadata, so a look from outside that follows this one changes nothing.
                self.cluster.survey();
                self.poll_actions();
                self.poll_player();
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

    fn begin(&mut self, call: u64, text: String) -> Result<(), LabError> {
        if self.actions.len() >= UNFINISHED_ACTIONS {
            return Err(invalid(format!("{UNFINISHED_ACTIONS} actions are under way; wait for one to end")));
        }
        let action: Action = text.parse().map_err(invalid)?;
        let pending = self.cluster.begin(&action)?;
        let only_waits = matches!(action, Action::Wait(_) | Action::WaitUntil { .. });
        self.actions.push(Unfinished { call, only_waits, pending });
        self.tell(Output::Begun { action: action.to_string() });
        self.tell_warnings();
        Ok(())
    }

    fn take_testimony(&mut self, json: &str) -> Result<String, LabError> {
        self.cluster.take_testimony(serde_json::from_str(json).map_err(invalid)?)?;
        Ok("the audit has taken it into account".to_owned())
    }

    fn poll_actions(&mut self) {
        let outbox = Arc::clone(&self.outbox);
        self.actions.retain_mut(|Unfinished { call, pending, .. }| {
            let Poll::Ready(outcome) = self.cluster.poll(pending) else { return true };
            outbox.lock().push(Output::Ended { call: *call, outcome });
            false
        });
    }

    fn poll_player(&mut self) {
        let Some(player) = &mut self.player else { return };
        let progress = player.poll(&mut self.cluster);
        // The session's owner tells the cluster's events, whoever caused them.
        let lines = player.take_lines().into_iter().filter(|line| line.kind != Told::Event);
        self.outbox.lock().extend(lines.map(Output::Told));
        if let Poll::Ready(ending) = progress {
            let failure = ending.err().map(|error| error.to_string()).or(player.failure().map(|it| it.text.clone()));
            self.player = None;
            self.tell(Output::Played(failure.map_or(Ok(()), Err)));
        }
        self.tell_warnings();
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

fn settle(cluster: &Cluster) -> Result<(), LabError> {
    while let Err(obstacle) = cluster.verify(&Condition::Settled) {
        if cluster.sim().now().since_origin() >= STARTUP_PATIENCE {
            let events = cluster.events_since(0).into_iter();
            let complaints = events.filter(|happening| happening.event.severity() >= Severity::Warning);
            let quoted: String = complaints.take(STARTUP_COMPLAINTS).map(|it| format!("\n{it}")).collect();
            return Err(invalid(format!("the cluster does not come up ({obstacle}); check its settings{quoted}")));
        }
        cluster.sim().run_for(STARTUP_STRIDE);
    }
    Ok(())
}
