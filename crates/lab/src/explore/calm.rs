//! The steps after a storm: every fault ends, and the cluster and its clients must get back to work.

use std::collections::BTreeSet;
use std::time::Duration;

use super::cast::{Cast, TRANSACTIONAL_ID, Topic};
use super::plot::action_of;
use crate::DraftStep::{Do, Expect, Say, Try};
use crate::action::{Quoted, Span};
use crate::{ClientKind, ClientPlan, Draft, DraftStep, FlowName, Region, Requirement};

/// How long each demand may take, beyond the longest timeout of a client.
const PATIENCE: Duration = Duration::from_secs(120);
/// The partitions of a topic that must take a write. A user's topic may have thousands.
const PROBED_PARTITIONS: u32 = 12;
/// A producer whose transactions time out this soon is killed, so that its coordinator has to end the last one.
const SHORT_TIMEOUT_MS: u64 = 5000;

/// What a step of the calm insists on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Demand {
    Settles,
    TakesWrites,
    EndsTransactions,
    CatchesUp,
    /// The mirror has come to the end of every source.
    Mirrors,
    /// And every record there has a copy. An excused loss on either side can rule that out.
    CopiesAll,
    /// Every record has a fate. One in an open transaction has none.
    DecidesRecords,
    MatchesModel,
    Meets(Requirement),
}

struct Demands {
    cast: Cast,
    /// The latecomers too.
    clients: Vec<ClientPlan>,
    patience: Duration,
    probes: u32,
    steps: Vec<(Demand, DraftStep)>,
}

pub(super) fn after(storm: &Draft, requirements: &[Requirement]) -> Vec<(Demand, DraftStep)> {
    let cast = Cast::of(storm);
    let (clients, flows) = ([&cast.clients[..], &cast.latecomers].concat(), cast.flows.clone());
    let mut calm = Demands { patience: patience(storm, &clients), cast, clients, probes: 0, steps: Vec::new() };
    calm.mend();
    if storm.steps.iter().filter_map(action_of).any(|action| action.starts_with("fail over")) {
        calm.go_home();
    }
    calm.write();
    calm.transact();
    calm.stream(requirements.contains(&Requirement::NoDuplicates));
    calm.mirror(&flows);
    calm.read();
    // `settled` asks nothing of a broker that has died again.
    for id in 1..=calm.cast.shape.first_brokers() {
        calm.wait(Demand::Settles, &format!("broker {id} is unfenced"));
    }
    calm.wait(Demand::Settles, "settled");
    calm.wait(Demand::DecidesRecords, "pending is 0");
    calm.mirror(&flows);
    calm.steps.extend(requirements.iter().flat_map(|it| require(storm, *it)));
    calm.demand(Demand::CopiesAll, flows.first().map(|_| Do("wait until unmirrored is 0 timeout 5s".to_owned())));
    calm.steps
}

/// The expectations that fail when the audit finds the requirement broken.
pub(super) fn require(storm: &Draft, requirement: Requirement) -> Vec<(Demand, DraftStep)> {
    let counts: &[&str] = match requirement {
        Requirement::NoLoss => &["lost", "dropped"],
        Requirement::NoDuplicates if Cast::of(storm).shape.layout.has_two_clusters() => {
            &["duplicated", "mirrored-twice", "looped"]
        }
        Requirement::NoDuplicates => &["duplicated"],
        Requirement::InOrder => &["reordered"],
        Requirement::NoSkips => &["skipped"],
    };
    counts.iter().map(|count| (Demand::Meets(requirement), Expect(format!("{count} is 0")))).collect()
}

impl Demands {
    fn mend(&mut self) {
        let narration = Say("The faults end. The cluster and its clients must now recover.".to_owned());
        // A node may still exit over a disk fault that it met just before the first reset.
        let resets = [narration, Try("reset".to_owned()), Do("wait 2s".to_owned()), Do("reset".to_owned())];
        self.demand(Demand::Settles, resets);
        self.wait(Demand::Settles, "settled");
    }

    /// A failover that was held up has a moment to end. There may have been none, or the clients may be back.
    fn go_home(&mut self) {
        self.demand(Demand::Settles, [Do("wait 5s".to_owned()), Try("fail back".to_owned())]);
    }

    fn mirror(&mut self, flows: &[FlowName]) {
        flows.iter().for_each(|flow| self.wait(Demand::Mirrors, &format!("mirror {flow} lag is 0")));
    }

    fn write(&mut self) {
        for producer in self.all(ClientKind::Producer) {
            let is_short = number(&producer, "transaction.timeout.ms").is_some_and(|ms| ms <= SHORT_TIMEOUT_MS);
            let verb = if is_transactional(&producer) && is_short { "kill" } else { "stop" };
            self.demand(Demand::TakesWrites, [Try(format!("{verb} producer {}", producer.name))]);
        }
        for cluster in self.cast.shape.cluster_names() {
            let topics = self.open_topics(cluster);
            if topics.is_empty() && cluster.is_some() {
                continue;
            }
            let probe = self.probe();
            self.demand(Demand::TakesWrites, [Do(format!("add producer {probe}{}", placed(cluster)))]);
            for Topic { name, partitions, .. } in topics {
                let send = |index| Do(format!("send 1 record to {name} partition {index} from {probe}"));
                self.demand(Demand::TakesWrites, (0..partitions.min(PROBED_PARTITIONS)).map(send));
            }
            self.demand(Demand::TakesWrites, [Expect(format!("producer {probe} failed 0"))]);
        }

        // A producer that has been through the storm must not be stuck on a sequence or an epoch.
        for producer in self.all(ClientKind::Producer) {
            if let Some(topic) =
                producer.topics().first().filter(|_| !is_transactional(&producer) && self.has_topics(&producer))
            {
                let send = Do(format!("send 3 records to {topic} from {}", producer.name));
                self.demand(Demand::TakesWrites, [send, Expect(format!("producer {} got NONE", producer.name))]);
            }
        }
    }

    /// What is open must end by itself, and then each producer's transactional id must be good for another.
    fn transact(&mut self) {
        if self.clients.iter().any(is_transactional) {
            self.wait(Demand::EndsTransactions, "stable");
        }
        let producers = self.all(ClientKind::Producer);
        let ids = producers.iter().filter_map(|it| Some((it.get(TRANSACTIONAL_ID)?, self.cast.home_of(it))));
        for (id, cluster) in BTreeSet::from_iter(ids) {
            let Some(Topic { name: topic, .. }) = self.open_topics(cluster).into_iter().next() else { continue };
            let probe = self.probe();
            let steps = [
                Do(format!("add producer {probe}{} {}", placed(cluster), Quoted(&format!("{TRANSACTIONAL_ID}={id}")))),
                Do(format!("begin transaction {probe}")),
                Do(format!("send 1 record to {topic} from {probe}")),
                Do(format!("commit transaction {probe}")),
                Expect(format!("producer {probe} committed 1")),
            ];
            self.demand(Demand::EndsTransactions, steps);
        }
    }

    /// Exactly-once promises the model's result. At-least-once does not, but a user may ask for it.
    fn stream(&mut self, is_once_required: bool) {
        let mut instances = self.all(ClientKind::Streams);
        instances.retain(|instance| self.has_topics(instance));
        self.demand(Demand::CatchesUp, instances.iter().map(|it| Try(format!("start streams {}", it.name))));
        for instance in &instances {
            self.wait(Demand::CatchesUp, &format!("streams {} caught-up", instance.name));
        }
        let mut applications = BTreeSet::new();
        for instance in instances.iter().filter(|instance| applications.insert(instance.group())) {
            let mut fellows = instances.iter().filter(|other| other.group() == instance.group());
            if is_once_required || fellows.all(ClientPlan::is_exactly_once_streams) {
                self.wait(Demand::MatchesModel, &format!("streams {} matches-model", instance.name));
            }
        }
    }

    /// Those that a probe may write to. The model would take its record for a result of a Streams application.
    fn open_topics(&self, cluster: Option<Region>) -> Vec<Topic> {
        let examples = Vec::from_iter(self.all(ClientKind::Streams).iter().filter_map(|it| it.example().ok()));
        let results = Vec::from_iter(examples.iter().flat_map(|it| it.outputs().into_iter().chain(it.dead_letters())));
        let is_open = |topic: &&Topic| topic.cluster == cluster && !results.contains(&topic.name.as_str());
        self.cast.topics.iter().filter(is_open).cloned().collect()
    }

    /// Processors come first, since consumers may read what they write.
    fn read(&mut self) {
        let has_transactions = self.clients.iter().any(is_transactional);
        let mut readers = [self.all(ClientKind::Processor), self.all(ClientKind::Consumer)].concat();
        readers.retain(|reader| self.has_topics(reader));
        let start = |reader: &ClientPlan| Try(format!("start {} {}", reader.kind, reader.name));
        self.demand(Demand::CatchesUp, readers.iter().map(start));
        for reader in &readers {
            let depends = is_transactional(reader) || has_transactions && reader.get("isolation.level").is_some();
            let demand = if depends { Demand::EndsTransactions } else { Demand::CatchesUp };
            self.wait(demand, &format!("{} {} caught-up", reader.kind, reader.name));
        }
    }

    fn demand(&mut self, demand: Demand, steps: impl IntoIterator<Item = DraftStep>) {
        self.steps.extend(steps.into_iter().map(|step| (demand, step)));
    }

    fn wait(&mut self, demand: Demand, condition: &str) {
        self.demand(demand, [Do(format!("wait until {condition} timeout {}", Span(self.patience)))]);
    }

    fn all(&self, kind: ClientKind) -> Vec<ClientPlan> {
        self.clients.iter().filter(|client| client.kind == kind).cloned().collect()
    }

    fn has_topics(&self, client: &ClientPlan) -> bool {
        let Cast { topics, copies, .. } = &self.cast;
        let known = || topics.iter().chain(copies).filter(|topic| topic.cluster == self.cast.home_of(client));
        client.topics().iter().all(|name| known().any(|topic| topic.name == name.as_str()))
    }

    /// A name for a new client.
    fn probe(&mut self) -> String {
        loop {
            self.probes += 1;
            let name = format!("probe-{}", self.probes);
            if self.clients.iter().all(|client| client.name != name) {
                return name;
            }
        }
    }
}

/// Kafka's defaults stand in for what a client leaves out.
fn patience(storm: &Draft, clients: &[ClientPlan]) -> Duration {
    let has_grown = storm.steps.iter().filter_map(action_of).any(|action| action.starts_with("grow topic"));
    let timeouts = [("transaction.timeout.ms", 60_000), ("session.timeout.ms", 45_000), ("max.poll.interval.ms", 0)];
    let timeouts = timeouts.into_iter().chain(has_grown.then_some(("metadata.max.age.ms", 300_000)));
    let longest_ms =
        timeouts.flat_map(|(key, default)| clients.iter().map(move |client| number(client, key).unwrap_or(default)));
    // A member waits this long for a JoinGroup whose coordinator has lost power.
    let is_patient = |it: &ClientPlan| it.kind != ClientKind::Producer && it.get("max.poll.interval.ms").is_none();
    let longest_ms = longest_ms.chain(clients.iter().any(is_patient).then_some(300_000));
    PATIENCE + Duration::from_millis(longest_ms.max().unwrap_or(0)).min(10 * PATIENCE)
}

/// The key that puts a new client in a cluster.
fn placed(cluster: Option<Region>) -> String {
    cluster.map(|name| format!(" region={name}")).unwrap_or_default()
}

fn number(client: &ClientPlan, key: &str) -> Option<u64> {
    client.get(key)?.parse().ok()
}

fn is_transactional(client: &ClientPlan) -> bool {
    client.get(TRANSACTIONAL_ID).is_some()
}
