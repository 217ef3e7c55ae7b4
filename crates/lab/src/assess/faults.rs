//! The ways in which each class of fault is staged.

use std::time::Duration;

use klamm_settings::Acks;

use super::setup::{QUIET_RATE, Setup, put};
use super::trial::BUSY_RATE;
use super::{CONSUMER, FaultClass, PRODUCER, TOPIC};
use crate::Draft;
use crate::action::Span;

const LEAST_BUSY_DELAY: Duration = Duration::from_millis(20);
/// There and back stays within the time after which controllers hold an election.
const MOST_BUSY_DELAY: Duration = Duration::from_millis(750);

/// One way to stage a class.
#[derive(Clone, Default)]
pub(super) struct Staging {
    pub told: &'static str,
    /// Taken before the traffic rises, and healed after `then`.
    pub before: Vec<String>,
    /// Taken while it is high.
    pub strike: Vec<String>,
    /// Taken once it is low again. After these, the apps should get going without further help.
    pub then: Vec<String>,
    /// Whether the consumer is made slow on purpose, so that its delay says nothing.
    pub slows_consumer: bool,
    /// It does no harm if it falls just after a follower's fetch, so it is tried more often.
    pub is_chancy: bool,
}

impl Setup {
    /// What a busy node adds to its traffic, so that its followers are a few batches behind and yet nothing times out.
    pub fn busy_delay(&self) -> Duration {
        let timeouts =
            [self.node.broker_session_timeout, self.node.replica_lag_time_max, self.producer.request_timeout];
        let harmless = timeouts.map(|timeout| Duration::from_millis(timeout.as_millis() as u64 / 8));
        harmless.into_iter().fold(self.producer.linger * 2, Duration::min).clamp(LEAST_BUSY_DELAY, MOST_BUSY_DELAY)
    }
}

impl FaultClass {
    /// Whether the apps have to wait for the controller to notice it.
    pub(super) fn needs_failover(self) -> bool {
        matches!(self, Self::BrokerKilled | Self::NetworkSplit | Self::DiskLost | Self::SplitThenCrash | Self::RackLost)
    }

    /// Gives the cluster the shape that this class needs.
    pub(super) fn lay_out(self, setup: &Setup, draft: &mut Draft) {
        if self == Self::RackLost {
            put(&mut draft.cluster, "brokers", 6);
            if setup.has_racks {
                put(&mut draft.cluster, "racks", "a,b,c");
            }
        }
        if self == Self::SplitThenCrash {
            let replicas = named_replicas(setup);
            put(&mut draft.cluster, "brokers", setup.brokers.max(*replicas.end()));
            let topic = &mut draft.topics[TOPIC];
            topic.shift_remove("replication-factor");
            put(topic, "replicas", replicas.map(|id| id.to_string()).collect::<Vec<_>>().join(","));
        }
    }

    pub(super) fn stagings(self, setup: &Setup) -> Vec<Staging> {
        let (leader, follower) = (format!("leader {TOPIC}-0"), format!("follower {TOPIC}-0"));
        let (producer, consumer) = (format!("producer {PRODUCER}"), format!("consumer {CONSUMER}"));
        let coordinator = format!("coordinator {CONSUMER}");
        let busy = |node: &str| [format!("slow {node} {}", Span(setup.busy_delay()))];
        let wait = |time: Duration| format!("wait {}", Span(time + Duration::from_secs(2)));
        let soon_back = |back: &str| [wait(Duration::ZERO), back.to_owned()];
        let has_followers = setup.replicas > 1;
        let mut all = Vec::new();
        let mut add = |staging: Staging, applies: bool| all.extend(applies.then_some(staging));
        match self {
            Self::BrokerKilled => {
                let kill = |node: &str| [format!("kill {node}")];
                add(
                    stage("A busy leader is killed, and stays down.", kill(&leader)).after(busy(&leader)).chancy(),
                    true,
                );
                add(stage("The leader is killed, and restarts at once.", kill(&leader)).then(soon_back("reset")), true);
                let told = "The group's coordinator is killed, and stays down for longer than the consumer's session.";
                add(stage(told, kill(&coordinator)).then([wait(setup.session_timeout())]), true);
                let node = format!("transaction-coordinator {PRODUCER}");
                add(
                    stage("The transactions' coordinator is killed, and stays down.", kill(&node)),
                    setup.is_transactional,
                );
            }
            Self::RollingRestart => {
                let restart = |id, busy: &[String]| {
                    let rate = |rate| format!("set {producer} rate={rate}");
                    let burst = format!("wait {}", Span(setup.busy_delay() * 5));
                    let stop = [rate(BUSY_RATE), burst, format!("stop broker {id}"), rate(QUIET_RATE)];
                    let heal = Vec::from_iter(busy.first().map(|_| "heal".to_owned()));
                    let start = [format!("start broker {id}"), "wait until settled timeout 5m".to_owned()];
                    [busy, &stop, &heal, &start].concat()
                };
                let told = "Each broker stops and starts in turn, once the last is back in sync.";
                let round = |busy: &[String]| Vec::from_iter((1..=setup.brokers).flat_map(|id| restart(id, busy)));
                add(stage(told, []).then(round(&[])), true);
                // A leader that stayed very busy might never let a restarted follower catch up.
                let may_stay_busy = setup.busy_delay() == LEAST_BUSY_DELAY;
                add(stage(told, []).after(busy(&leader)).then(round(&[])), may_stay_busy);
                add(stage(told, []).then(round(&busy(&leader))), !may_stay_busy);
            }
            Self::NetworkSplit => {
                add(stage("The leader reaches its clients, and no other node.", [format!("isolate {leader}")]), true);
                let cut = [format!("cut {leader} {follower}")];
                add(stage("The link between the leader and one follower fails.", cut), has_followers);
                let (cut, time) = ([format!("cut client {PRODUCER} {leader}")], setup.producer.request_timeout);
                let told = "The producer loses its link to the leader for longer than a request may take.";
                add(stage(told, cut).then([wait(time), "heal".to_owned()]), true);
                let cut = [format!("cut client {CONSUMER} {coordinator}")];
                let told = "The consumer loses its link to the coordinator for longer than its session.";
                add(stage(told, cut).then([wait(setup.session_timeout()), "heal".to_owned()]), true);
            }
            Self::LostReply => {
                let drop = |what: &str| [format!("drop next {what}")];
                add(stage("A write's reply is lost with its connection.", drop("produce reply")), true);
                add(stage("A write is lost with its connection.", drop("produce request")), true);
                let told = "The reply to an offset commit is lost.";
                add(stage(told, drop("offset-commit reply")).then([wait(setup.consumer.auto_commit_interval)]), true);
                add(
                    stage("The reply to a transaction's commit is lost.", drop("end-txn reply")),
                    setup.is_transactional,
                );
            }
            Self::RefusedRequest if setup.producer.acks == Acks::None => {
                let told = "One write is refused. With acks=0, a broker can say so only by hanging up.";
                add(stage(told, ["drop next produce request".to_owned()]), true);
            }
            Self::RefusedRequest => {
                let refuse = ["fail next produce request with NOT_LEADER_OR_FOLLOWER".to_owned()];
                let told = "One write is refused, as when leadership is just arriving, while more are on their way.";
                add(stage(told, refuse).after(busy(&format!("client {PRODUCER}"))), true);
            }
            Self::DiskLost => {
                let wipe = |node: &str| [format!("wipe {node}")];
                add(
                    stage("A busy leader loses its disk, and stays down.", wipe(&leader)).after(busy(&leader)).chancy(),
                    true,
                );
                add(stage("The leader comes back with an empty disk.", wipe(&leader)).then(soon_back("reset")), true);
                let told = "The group's coordinator comes back with an empty disk.";
                add(stage(told, wipe(&coordinator)).then(soon_back("reset")), true);
            }
            Self::ConsumerCrash => {
                let (kill, start) = (format!("kill {consumer}"), format!("start {consumer}"));
                add(stage("The consumer crashes, and restarts.", [kill.clone()]).then(soon_back(&start)), true);
                let interval = setup.consumer.auto_commit_interval;
                let hold = "hold next offset-commit request".to_owned();
                let steps = [hold, wait(interval), kill.clone(), wait(Duration::ZERO), start.clone()];
                add(stage("The consumer crashes just as it commits, and restarts.", []).then(steps), true);
                let work = |time| format!("set {consumer} work={}", Span(time));
                let slow = work(interval + Duration::from_secs(5));
                let steps = [slow, wait(interval), kill, work(Duration::ZERO), wait(Duration::ZERO), start];
                let told = "The consumer crashes in the middle of a record that takes it long, and restarts.";
                add(Staging { slows_consumer: true, ..stage(told, []).then(steps) }, true);
            }
            Self::ProducerCrash => {
                let told = "The producer crashes inside a transaction, and restarts.";
                add(stage(told, [format!("kill {producer}")]).then(soon_back(&format!("start {producer}"))), true);
            }
            Self::SplitThenCrash => {
                let (first, last) = named_replicas(setup).into_inner();
                let cuts = || (first + 1..=last).map(|id| format!("cut broker {first} broker {id}"));
                let shrinking = wait(setup.node.replica_lag_time_max * 3 / 2);
                let crash = |how: &str| [shrinking.clone(), format!("{how} broker {first}"), "heal".to_owned()];
                add(
                    stage("The leader is cut off from its followers, then loses its disk.", cuts()).then(crash("wipe")),
                    true,
                );
                add(
                    stage("The leader is cut off from its followers, then is killed.", cuts()).then(crash("kill")),
                    true,
                );
            }
            Self::RackLost if setup.has_racks => {
                for (rack, controller) in [("a", 1), ("b", 2), ("c", 3)] {
                    let controller = (!setup.is_combined).then(|| format!("power-off controller {controller}"));
                    let off = [format!("power-off rack {rack}")].into_iter().chain(controller);
                    add(stage("One of three racks loses power, and stays down.", off).after(busy(&leader)), true);
                }
            }
            Self::RackLost => {
                let off = has_followers.then_some(&follower).into_iter().chain([&leader]);
                let told = "Without broker.rack, two replicas may share a rack. That rack loses power, and stays down.";
                add(stage(told, off.map(|node| format!("power-off {node}"))).after(busy(&leader)), true);
            }
            Self::PowerLoss => {
                let off = ["power-off all nodes".to_owned()];
                add(stage("Every node loses power at once, and restarts.", off).then(soon_back("reset")), true);
            }
        }
        all
    }
}

/// The topic's brokers, where they are named. They are no controllers, since a split would then stop the quorum too.
fn named_replicas(setup: &Setup) -> std::ops::RangeInclusive<u64> {
    let controllers = if setup.is_combined { 3 } else { 0 };
    controllers + 1..=controllers + setup.replicas
}

fn stage(told: &'static str, strike: impl IntoIterator<Item = String>) -> Staging {
    Staging { told, strike: strike.into_iter().collect(), ..Staging::default() }
}

impl Staging {
    fn after(self, before: impl IntoIterator<Item = String>) -> Self {
        Self { before: before.into_iter().collect(), ..self }
    }

    fn chancy(self) -> Self {
        Self { is_chancy: true, ..self }
    }

    fn then(self, then: impl IntoIterator<Item = String>) -> Self {
        Self { then: then.into_iter().collect(), ..self }
    }
}
