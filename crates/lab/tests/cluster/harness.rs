//! A [`Cluster`] that takes its actions as text, panics when one fails, and prints its events when a test fails.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use klamm_client::{Admin, Consumer, Producer};
use klamm_events::{Event, PartitionView};
use klamm_host::{Address, Host};
pub use klamm_lab::internal::Topology;
use klamm_lab::internal::{ClientKind, ClientPlan, Cluster, LabError, Target};
use klamm_rpc::Connection;
use klamm_settings::{AdminSettings, ConsumerSettings, ProducerSettings, Properties};
use klamm_wire::{NodeId, Request, TopicPartition};

/// In virtual time.
const PATIENCE: Duration = Duration::from_secs(600);
const EVENTS_SHOWN: usize = 300;

pub struct Lab(Cluster);

impl Lab {
    /// Three brokers and three separate controllers, with Kafka's timeouts.
    pub fn new() -> Self {
        Self::with(Topology::default())
    }

    pub fn with(topology: Topology) -> Self {
        Self::seeded(topology, 1)
    }

    pub fn seeded(topology: Topology, seed: u64) -> Self {
        let mut lab = Self(Cluster::start(topology, seed).unwrap());
        lab.act("wait until settled");
        lab
    }

    /// Returns what happened.
    #[track_caller]
    pub fn act(&mut self, action: &str) -> String {
        match self.attempt(action) {
            Ok(outcome) => outcome,
            Err(error) => panic!("{action}: {error}"),
        }
    }

    /// One action on each line. A line that starts with `expect` gives a condition.
    #[track_caller]
    pub fn play(&mut self, script: &str) {
        for line in script.lines().map(str::trim).filter(|line| !line.is_empty()) {
            match line.strip_prefix("expect ") {
                Some(condition) => self.expect(condition),
                None => drop(self.act(line)),
            }
        }
    }

    #[track_caller]
    pub fn attempt(&mut self, action: &str) -> Result<String, LabError> {
        self.0.perform(&action.parse().unwrap())
    }

    #[track_caller]
    pub fn expect(&self, condition: &str) {
        if let Err(instead) = self.verify(&condition.parse().unwrap()) {
            panic!("expected {condition}, but {instead}");
        }
    }

    #[track_caller]
    pub fn assert_promises_kept(&self) {
        let violations: Vec<String> = self.violations().iter().map(ToString::to_string).collect();
        assert!(violations.is_empty(), "{}", violations.join("\n"));
    }

    /// Lets time pass until `work` is done.
    #[track_caller]
    pub fn run<T>(&self, work: impl Future<Output = T>) -> T {
        self.sim().block_on(PATIENCE, work).expect("the work took too long")
    }

    pub fn host(&self, client: &str) -> Host {
        self.client_host(client)
    }

    pub fn address(&self, broker: i32) -> Address {
        self.0.address(NodeId(broker))
    }

    pub fn producer(&self, name: &str, settings: &[(&str, &str)]) -> Producer {
        let (settings, _) = ProducerSettings::from_properties(&self.properties(name, settings)).unwrap();
        Producer::new(&self.host(name), settings, self.reporter(name))
    }

    pub fn consumer(&self, name: &str, settings: &[(&str, &str)]) -> Consumer {
        let (settings, _) = ConsumerSettings::from_properties(&self.properties(name, settings)).unwrap();
        Consumer::new(&self.host(name), settings, self.reporter(name))
    }

    pub fn admin(&self) -> Admin {
        Admin::new(&self.host("admin"), AdminSettings::new(self.bootstrap()), self.reporter("admin"))
    }

    /// A producer that actions and conditions can name. `steady` is a topic and its records a second.
    pub fn add_producer(&mut self, name: &str, steady: Option<(&str, u32)>, settings: &[(&str, &str)]) {
        let mut plan = ClientPlan::new(ClientKind::Producer, name, settings);
        if let Some((topic, rate)) = steady {
            plan.keys.extend([("topic".to_owned(), topic.to_owned()), ("rate".to_owned(), rate.to_string())]);
        }
        self.add_client(&plan).unwrap();
    }

    /// A consumer that actions and conditions can name. It reads from the start.
    pub fn add_consumer(&mut self, name: &str, topic: &str, settings: &[(&str, &str)]) {
        let keys = [&[("topic", topic), ("auto.offset.reset", "earliest")], settings].concat();
        self.add_client(&ClientPlan::new(ClientKind::Consumer, name, &keys)).unwrap();
    }

    /// One request, at the highest version, on a connection of its own.
    #[track_caller]
    pub fn call<R: Request>(&self, broker: i32, request: R) -> R::Response {
        let (host, address) = (self.host("caller"), self.address(broker));
        self.run(async { Connection::open(&host, &address, "caller", PATIENCE).await?.call(&request, PATIENCE).await })
            .unwrap()
    }

    /// As the controller has it.
    #[track_caller]
    pub fn partition(&self, partition: &str) -> PartitionView {
        self.partitions().into_iter().find(|state| state.partition.to_string() == partition).expect("no such partition")
    }

    #[track_caller]
    pub fn leader(&self, partition: &str) -> i32 {
        self.partition(partition).leader.expect("no leader").0
    }

    #[track_caller]
    pub fn coordinator(&self, group: &str) -> i32 {
        self.resolve(&Target::Coordinator(group.to_owned())).unwrap().0
    }

    /// The values on the leader's disk.
    #[track_caller]
    pub fn values(&self, partition: &str) -> Vec<String> {
        self.values_on(self.leader(partition), partition)
    }

    pub fn values_on(&self, broker: i32, partition: &str) -> Vec<String> {
        let records = self.log(NodeId(broker), &TopicPartition::parse(partition).unwrap());
        records.into_iter().map(|record| String::from_utf8_lossy(&record.value.unwrap_or_default()).into()).collect()
    }

    pub fn events(&self) -> Vec<Event> {
        self.events_since(0).into_iter().map(|happening| happening.event).collect()
    }

    fn properties(&self, name: &str, settings: &[(&str, &str)]) -> Properties {
        let servers = self.bootstrap().iter().map(Address::to_string).collect::<Vec<_>>().join(",");
        Properties::from_pairs(name, [&[("bootstrap.servers", &*servers), ("client.id", name)], settings].concat())
    }
}

impl Deref for Lab {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.0
    }
}

impl DerefMut for Lab {
    fn deref_mut(&mut self) -> &mut Cluster {
        &mut self.0
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        if std::thread::panicking() {
            // The offsets topic has fifty partitions, whose events would crowd out all others.
            let lines = self.events_since(0).into_iter().map(|happening| happening.to_string());
            let lines: Vec<String> = lines.filter(|line| !line.contains("__consumer_offsets-")).collect();
            println!("{}", lines[lines.len().saturating_sub(EVENTS_SHOWN)..].join("\n"));
            println!(
                "{:>8.3}s  the test failed, with seed {}",
                self.sim().now().since_origin().as_secs_f64(),
                self.sim().seed()
            );
        }
    }
}
