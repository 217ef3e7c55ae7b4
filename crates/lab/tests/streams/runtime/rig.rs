//! Instances of an application in a [`Lab`], with their events and views.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Weak};
use std::time::Duration;

use klamm_client::{ConsumedRecord, Host, OffsetSpec, Record, TopicPartition};
use klamm_events::{Event, InstanceState, Observer, Probe, Reporter, StreamsEvent, StreamsView, TaskRole, View};
use klamm_lab::{App, Lab};
use klamm_streams::{Error, Streams, Topology, TopologyBuilder, serdes};
use parking_lot::Mutex;

pub type Settings<'a> = &'a [(&'a str, &'a str)];

pub const EXACTLY_ONCE: (&str, &str) = ("processing.guarantee", "exactly_once_v2");
pub const KEYS: i64 = 10;

const DEFAULTS: Settings<'static> = &[
    ("application.id", "app"),
    ("state.dir", "state"),
    ("session.timeout.ms", "6000"),
    ("heartbeat.interval.ms", "1000"),
    ("commit.interval.ms", "500"),
];

pub struct Rig<'a> {
    lab: &'a mut Lab,
    instances: BTreeMap<String, Arc<Watched>>,
}

#[derive(Default)]
struct Watched {
    streams: Mutex<Weak<Streams>>,
    host: Mutex<Option<Host>>,
    events: Mutex<Vec<StreamsEvent>>,
    probes: Mutex<Vec<Weak<dyn Probe>>>,
}

impl Observer for Watched {
    fn event(&self, event: Event) {
        if let Event::Streams(event) = event {
            self.events.lock().push(event);
        }
    }

    fn probe(&self, probe: Weak<dyn Probe>) {
        self.probes.lock().push(probe);
    }
}

/// Counts the records of `in` by key, in the store `counts` and the topic `out`.
pub fn counting() -> Topology {
    let builder = TopologyBuilder::new();
    let counts = builder.stream("in", serdes::string(), serdes::string()).group_by_key().count("counts");
    counts.to_stream().to("out");
    builder.build().unwrap()
}

/// With the topics `in` and `out`.
pub fn for_seeds(seeds: impl IntoIterator<Item = u64>, partitions: i32, mut test: impl FnMut(&mut Rig<'_>)) {
    let builder = Lab::builder().controllers(1).set("group.initial.rebalance.delay.ms", 500);
    let small = builder.set("offsets.topic.num.partitions", 2).set("transaction.state.log.num.partitions", 2);
    small.set("default.replication.factor", 3).for_seeds(seeds, |lab| {
        lab.act(&format!("create topic in partitions={partitions}"));
        lab.act("create topic out partitions=2");
        test(&mut Rig { lab, instances: BTreeMap::new() });
    });
}

pub fn once(partitions: i32, test: impl FnMut(&mut Rig<'_>)) {
    for_seeds([1], partitions, test);
}

impl Rig<'_> {
    pub fn start(&mut self, name: &str, topology: &Topology, settings: Settings<'_>) {
        self.start_on(name, topology, settings, |host| host);
    }

    pub fn start_on(
        &mut self,
        name: &str,
        topology: &Topology,
        settings: Settings<'_>,
        machine: impl Fn(Host) -> Host + 'static,
    ) {
        let own = [("client.id", name), ("application.server", &format!("{name}:80"))];
        let all = DEFAULTS.iter().chain(&own).chain(settings);
        let settings: Vec<_> = all.map(|(key, value)| (key.to_string(), value.to_string())).collect();
        let (topology, watched) = (topology.clone(), self.instances.entry(name.to_owned()).or_default().clone());
        self.lab.spawn(name, move |app: App| {
            let builder = Streams::builder(&machine(app.host().clone()), &topology)
                .set("bootstrap.servers", app.bootstrap_servers());
            let (builder, watched) = (builder.set_all(settings.clone()), watched.clone());
            *watched.host.lock() = Some(app.host().clone());
            async move {
                let streams = Arc::new(builder.reporter(Reporter::new(watched.clone())).start()?);
                *watched.streams.lock() = Arc::downgrade(&streams);
                std::future::pending::<Result<(), Error>>().await
            }
        });
    }

    pub fn streams(&mut self, name: &str) -> Arc<Streams> {
        let watched = self.instances[name].clone();
        self.lab.wait_until(|| watched.streams.lock().strong_count() > 0);
        watched.streams.lock().upgrade().unwrap()
    }

    pub fn host(&self, name: &str) -> Host {
        self.instances[name].host.lock().clone().unwrap()
    }

    pub fn failure(&mut self, name: &str) -> Error {
        let streams = self.streams(name);
        self.lab.run(async |_| streams.failure().await)
    }

    pub fn close(&mut self, name: &str) {
        let streams = self.streams(name);
        self.lab.run(async |_| streams.close().await).unwrap();
    }

    /// Of the instance's latest process.
    pub fn view(&self, name: &str) -> Option<StreamsView> {
        let probes = self.instances[name].probes.lock().clone();
        let views = probes.iter().rev().filter_map(Weak::upgrade).flat_map(|probe| probe.views());
        views.into_iter().find_map(|view| if let View::Streams(view) = view { Some(view) } else { None })
    }

    pub fn tasks(&self, name: &str, role: TaskRole) -> Vec<String> {
        let tasks = self.view(name).into_iter().flat_map(|view| view.tasks);
        tasks.filter(|task| task.role == role).map(|task| task.id.to_string()).collect()
    }

    /// Lets time pass, for two minutes at most.
    #[track_caller]
    pub fn until(&mut self, mut holds: impl FnMut(&mut Self) -> bool) {
        let deadline = self.lab.now() + Duration::from_secs(120);
        while !holds(self) {
            assert!(self.lab.now() < deadline, "it did not come about");
            self.lab.act("wait 250ms");
        }
    }

    /// Until each of these instances is running so many tasks.
    #[track_caller]
    pub fn until_running(&mut self, expected: &[(&str, usize)]) {
        self.until(|rig| {
            expected.iter().all(|&(name, tasks)| {
                rig.view(name).is_some_and(|view| view.state == InstanceState::Running)
                    && rig.tasks(name, TaskRole::Active).len() == tasks
            })
        });
    }

    pub fn events(&self, name: &str) -> Vec<StreamsEvent> {
        self.instances[name].events.lock().clone()
    }

    /// The sentences of an instance that contain `words`.
    pub fn said(&self, name: &str, words: &str) -> Vec<String> {
        self.events(name).iter().map(ToString::to_string).filter(|sentence| sentence.contains(words)).collect()
    }

    pub fn send<K: AsRef<[u8]>, V: AsRef<[u8]>>(&mut self, topic: &str, records: impl IntoIterator<Item = (K, V)>) {
        self.lab.run(async |app| {
            let (producer, mut deliveries) = (app.producer().build().unwrap(), Vec::new());
            for (key, value) in records {
                deliveries.push(producer.send(Record::new(topic).key(&key).value(&value)).await.unwrap());
            }
            futures_util::future::try_join_all(deliveries).await.unwrap();
        });
    }

    /// So many records for each of the [`KEYS`], to `in`.
    pub fn send_rounds(&mut self, rounds: i64) {
        self.send("in", (0..rounds * KEYS).map(|number| (format!("k{}", number % KEYS), "v")));
    }

    /// All that is committed.
    pub fn read(&mut self, topic: &str) -> Vec<ConsumedRecord> {
        self.lab.run(async |app| {
            let described = app.admin().build().unwrap().describe_topic(topic).await.unwrap();
            let partitions: Vec<_> =
                described.partitions.iter().map(|it| TopicPartition::new(topic, it.index)).collect();
            let consumer = app.consumer().set("isolation.level", "read_committed").set("auto.offset.reset", "earliest");
            let (mut consumer, mut records) = (consumer.build().unwrap(), Vec::new());
            let ends = consumer.list_offsets(partitions.clone(), OffsetSpec::Latest).await.unwrap();
            consumer.assign(partitions).unwrap();
            for (partition, end) in ends {
                while consumer.position(&partition).await.unwrap().offset < end.offset {
                    records.extend(consumer.poll(Duration::from_millis(100)).await.unwrap());
                }
            }
            records
        })
    }

    /// Each key's numbers in `out`, in order.
    pub fn counts(&mut self) -> BTreeMap<Vec<u8>, Vec<i64>> {
        let mut counts = BTreeMap::<_, Vec<_>>::new();
        for ConsumedRecord { key, value, .. } in self.read("out") {
            let count = i64::from_be_bytes(value.unwrap()[..].try_into().unwrap());
            counts.entry(key.unwrap().to_vec()).or_default().push(count);
        }
        counts
    }

    /// Waits until every key's last count is at least `least`, and gives those counts.
    #[track_caller]
    pub fn until_counted(&mut self, least: i64) -> Vec<i64> {
        let mut last = Vec::new();
        self.until(|rig| {
            rig.act("wait 1s");
            last = rig.counts().into_values().map(|counts| counts[counts.len() - 1]).collect();
            last.len() == KEYS as usize && last.iter().all(|&count| count >= least)
        });
        last
    }

    #[track_caller]
    pub fn assert_counted(&mut self, count: i64) {
        assert_eq!(self.until_counted(count), [count; KEYS as usize]);
    }
}

impl Drop for Rig<'_> {
    fn drop(&mut self) {
        for watched in self.instances.values().filter(|_| std::thread::panicking()) {
            let events = watched.events.lock();
            let told = events.iter().filter(|event| !matches!(event, StreamsEvent::TasksCommitted { .. }));
            told.take(200).for_each(|event| eprintln!("{event}"));
        }
    }
}

impl Deref for Rig<'_> {
    type Target = Lab;

    fn deref(&self) -> &Lab {
        self.lab
    }
}

impl DerefMut for Rig<'_> {
    fn deref_mut(&mut self) -> &mut Lab {
        self.lab
    }
}
