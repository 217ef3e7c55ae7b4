//! A mirror between two clusters of real nodes, in the simulator.

mod copying;
mod groups;
mod setbacks;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Weak};
use std::time::Duration;

use klamm_broker::Node;
use klamm_client::{Admin, ConsumedRecord, Consumer, Election, NewTopic, Producer, Record};
use klamm_events::{Event, MirrorEvent, MirrorView, Observer, Probe, Reporter, Severity, View};
use klamm_host::Host;
use klamm_settings::{NodeSettings, Properties};
use klamm_sim::Sim;
use klamm_wire::{NodeId, Offset, TopicPartition};
use parking_lot::Mutex;

use crate::{Config, Error, Mirror};

const WEST: &str = "west";
const EAST: &str = "east";
const PATIENCE: Duration = Duration::from_secs(200);

/// The machines are `west1`, which is its cluster's controller too, `west2` and so on, and `mirror`.
struct Rig {
    sim: Sim,
    brokers: i32,
    user: Host,
    mirror: Option<Mirror>,
    watched: Arc<Watched>,
    settings: String,
}

#[derive(Default)]
struct Watched {
    events: Mutex<Vec<MirrorEvent>>,
    probes: Mutex<Vec<Weak<dyn Probe>>>,
}

impl Observer for Watched {
    fn event(&self, event: Event) {
        let Event::Mirror(event) = event else { panic!("{event} is not the mirror's") };
        self.events.lock().push(event);
    }

    fn probe(&self, probe: Weak<dyn Probe>) {
        self.probes.lock().push(probe);
    }
}

fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

impl Rig {
    /// The mirror is not started yet.
    fn new(seed: u64, brokers: i32, settings: &str) -> Self {
        let sim = Sim::new(seed);
        let settings = format!(
            "clusters = west, east\nwest.bootstrap.servers = west1:9092\neast.bootstrap.servers = east1:9092\n\
             west->east.enabled = true\nemit.heartbeats.enabled = false\noffset.flush.interval.ms = 1000\n\
             refresh.topics.interval.seconds = 2\nrefresh.groups.interval.seconds = 1\n\
             emit.checkpoints.interval.seconds = 1\nreplication.factor = {brokers}\n\
             offset.storage.replication.factor = {brokers}\ncheckpoints.topic.replication.factor = {brokers}\n\
             heartbeats.topic.replication.factor = {brokers}\noffset-syncs.topic.replication.factor = {brokers}\n{settings}"
        );
        let rig =
            Self { user: sim.machine("user").boot(), sim, brokers, mirror: None, watched: Arc::default(), settings };
        for cluster in [WEST, EAST] {
            (1..=brokers).for_each(|id| rig.boot(cluster, id));
        }
        rig.wait(3);
        rig
    }

    fn boot(&self, cluster: &str, id: i32) {
        let (name, brokers) = (format!("{cluster}{id}"), self.brokers);
        let (roles, quorum) =
            if id == 1 { (",controller", format!(",CONTROLLER://{name}:9093")) } else { Default::default() };
        let text = format!(
            "node.id={id}\nprocess.roles=broker{roles}\nlog.dirs=data\nlisteners=PLAINTEXT://{name}:9092{quorum}\n\
             controller.listener.names=CONTROLLER\ncontroller.quorum.voters=1@{cluster}1:9093\n\
             broker.session.timeout.ms=3000\nbroker.heartbeat.interval.ms=500\ngroup.initial.rebalance.delay.ms=0\n\
             offsets.topic.num.partitions=1\noffsets.topic.replication.factor={brokers}\n\
             transaction.state.log.num.partitions=1\ntransaction.state.log.replication.factor=1\n\
             transaction.state.log.min.isr=1\n"
        );
        let (settings, _) = NodeSettings::from_properties(&Properties::parse(&name, text.as_bytes()).unwrap()).unwrap();
        let host = self.sim.machine(&name).boot();
        let starting = Node::start(host.clone(), settings, Reporter::default());
        host.spawn(async move { panic!("{}", starting.await.unwrap().failed().await) }).detach();
    }

    fn kill(&self, cluster: &str, id: i32) {
        self.sim.machine(&format!("{cluster}{id}")).kill();
    }

    fn start(&mut self) {
        let config = Config::parse("mm2.properties", self.settings.as_bytes()).unwrap();
        self.watched.probes.lock().clear();
        let host = self.sim.machine("mirror").boot();
        self.mirror = Some(Mirror::start(&host, &config, &[], Reporter::new(self.watched.clone())));
    }

    fn crash(&mut self) {
        self.sim.machine("mirror").kill();
        self.mirror = None;
    }

    fn stop(&mut self) -> Result<(), Error> {
        let outcome = self.run(self.mirror.as_ref().unwrap().stop());
        self.crash();
        outcome
    }

    #[track_caller]
    fn run<T>(&self, work: impl Future<Output = T>) -> T {
        self.sim.block_on(PATIENCE, work).expect("the work ends")
    }

    fn wait(&self, time: u64) {
        self.sim.run_for(seconds(time));
    }

    #[track_caller]
    fn until(&self, mut holds: impl FnMut() -> bool) {
        let deadline = self.sim.now() + PATIENCE;
        while !holds() {
            assert!(self.sim.now() < deadline, "it did not come about: {:#?}", self.view());
            self.sim.run_for(Duration::from_millis(200));
        }
    }

    /// Until the position in the first partition of `t` is this.
    #[track_caller]
    fn until_copied(&self, offset: i64) {
        let source = TopicPartition::new("t", 0);
        self.until(|| self.view().partitions.iter().any(|it| it.source == source && it.copied == Offset(offset)));
    }

    /// Of the first flow.
    fn view(&self) -> MirrorView {
        let View::Mirror(view) = self.watched.probes.lock()[0].upgrade().unwrap().views().remove(0) else { panic!() };
        view
    }

    /// The warnings and errors so far.
    fn complaints(&self) -> Vec<String> {
        self.watched
            .events
            .lock()
            .iter()
            .filter(|it| it.severity() >= Severity::Warning)
            .map(ToString::to_string)
            .collect()
    }

    fn servers(cluster: &str) -> [(String, String); 1] {
        [("bootstrap.servers".to_owned(), format!("{cluster}1:9092"))]
    }

    fn admin(&self, cluster: &str) -> Admin {
        Admin::builder(&self.user).set_all(Self::servers(cluster)).build().unwrap()
    }

    fn producer(&self, cluster: &str) -> Producer {
        Producer::builder(&self.user).set_all(Self::servers(cluster)).build().unwrap()
    }

    fn create(&self, cluster: &str, topic: NewTopic) {
        self.run(self.admin(cluster).create_topic(topic)).unwrap();
    }

    /// Writes these numbers to the first partition of west's `t`.
    fn write(&self, numbers: Range<i64>) {
        self.write_to(("t", 0), numbers.map(|number| number.to_string()));
    }

    fn write_to(&self, (topic, index): (&str, i32), values: impl IntoIterator<Item = String>) {
        let producer = self.producer(WEST);
        self.run(async {
            let mut deliveries = Vec::new();
            for value in values {
                deliveries.push(producer.send(Record::new(topic).partition(index).value(&value)).await.unwrap());
            }
            futures_util::future::try_join_all(deliveries).await.unwrap();
        });
    }

    fn records(&self, cluster: &str, (topic, index): (&str, i32)) -> Vec<ConsumedRecord> {
        let (settings, mut records) = (Self::servers(cluster), Vec::new());
        let (settings, _) =
            klamm_settings::AdminSettings::from_properties(&Properties::from_pairs("", settings)).unwrap();
        let visit = |record: &ConsumedRecord| records.extend((record.partition.index == index).then(|| record.clone()));
        self.run(crate::book::read(&self.user, &settings, (topic, index + 1), visit)).map_err(Error::from).unwrap();
        records
    }

    /// The numbers in the first partition of the copy of `t`.
    fn copy(&self) -> Vec<i64> {
        self.numbers(EAST, ("west.t", 0))
    }

    fn numbers(&self, cluster: &str, partition: (&str, i32)) -> Vec<i64> {
        let number = |record: ConsumedRecord| str::from_utf8(&record.value.unwrap()).unwrap().trim().parse().unwrap();
        self.records(cluster, partition).into_iter().map(number).collect()
    }

    /// Commits for the group `g` in the first partition of west's `t`.
    fn commit(&self, offset: i64) {
        self.run(self.admin(WEST).alter_group_offsets("g", [(TopicPartition::new("t", 0), Offset(offset))])).unwrap();
    }

    fn translated(&self) -> Option<i64> {
        let offsets = self.run(crate::translated_offsets(&self.user, &Self::servers(EAST), WEST, "g")).unwrap();
        offsets.get(&TopicPartition::new("west.t", 0)).map(|offset| offset.0)
    }

    /// What `g` has committed on east.
    fn synced(&self) -> Option<i64> {
        let offsets: BTreeMap<_, _> = self.run(self.admin(EAST).group_offsets("g")).unwrap();
        offsets.get(&TopicPartition::new("west.t", 0)).map(|position| position.offset.0)
    }

    fn member(&self) -> Consumer {
        let builder = Consumer::builder(&self.user).set_all(Self::servers(EAST)).set("group.id", "g");
        let mut consumer = builder.set("enable.auto.commit", false).build().unwrap();
        consumer.subscribe(["west.t"]).unwrap();
        while self.run(consumer.poll(seconds(1))).unwrap().rebalance.is_none() {}
        consumer
    }

    /// A topic that [`Self::lose`] can truncate.
    fn create_fragile(&self, cluster: &str, topic: &str) {
        self.create(cluster, NewTopic::new(topic).assignment(vec![vec![NodeId(2), NodeId(3)]]));
    }

    /// Makes the topic lose what it gains during `meanwhile`, by an unclean election.
    fn lose(&mut self, cluster: &str, topic: &str, meanwhile: impl FnOnce(&mut Self)) {
        self.wait(1);
        self.kill(cluster, 3);
        self.wait(5);
        meanwhile(self);
        self.kill(cluster, 2);
        self.boot(cluster, 3);
        self.wait(6);
        self.run(self.admin(cluster).elect_leader(&TopicPartition::new(topic, 0), Election::Unclean)).unwrap();
        self.boot(cluster, 2);
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("seed {}, at {:?}", self.sim.seed(), self.sim.now().since_origin());
            self.watched.events.lock().iter().for_each(|event| eprintln!("{event}"));
        }
    }
}

fn all(numbers: Range<i64>) -> Vec<i64> {
    numbers.collect()
}
