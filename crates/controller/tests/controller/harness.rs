//! A simulated quorum, and one pretended broker that registers, sends heartbeats and creates topics.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};
use std::time::Duration;

use klamm_controller::*;
use klamm_events::{ControllerEvent, ControllerView, Event, Observer, Probe, Reporter, View};
use klamm_host::{Address, Host, Task};
use klamm_metadata::Incarnation;
use klamm_settings::{NodeSettings, Properties};
use klamm_sim::{Sim, SimMachine};
use klamm_wire::messages::CreateTopicsRequest;
use klamm_wire::messages::create_topics_request::CreatableTopic;
use klamm_wire::{ErrorCode, NodeId, Offset, text};
use parking_lot::Mutex;

pub const SECOND: Duration = Duration::from_secs(1);
pub const MINUTE: Duration = Duration::from_secs(60);
pub const LOG: &str = "/data/metadata/quorum.log";
pub const OFTEN_COMPACTED: (&str, &str) = ("metadata.log.max.record.bytes.between.snapshots", "300");
const BROKER: NodeId = NodeId(100);

pub struct Quorum {
    pub nodes: Vec<Node>,
    pub broker: Host,
    pub link: ControllerLink,
    pub changed: Vec<(String, String)>,
    pub sim: Sim,
}

#[derive(Default)]
pub struct Node {
    pub controller: Option<Controller>,
    seen: Arc<Seen>,
}

#[derive(Default)]
struct Seen {
    events: Mutex<Vec<ControllerEvent>>,
    probe: Mutex<Option<Weak<dyn Probe>>>,
}

impl Observer for Seen {
    fn event(&self, event: Event) {
        let Event::Controller(event) = event else { panic!("a controller reported {event:?}") };
        self.events.lock().push(event);
    }

    fn probe(&self, probe: Weak<dyn Probe>) {
        *self.probe.lock() = Some(probe);
    }
}

impl Quorum {
    /// Controllers are numbered from 0. None has started.
    pub fn planned(seed: u64, size: usize, changed: &[(&str, &str)]) -> Self {
        let sim = Sim::new(seed);
        let broker = sim.machine("broker").boot();
        let changed: Vec<_> = changed.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        let link = ControllerLink::new(broker.clone(), &settings(BROKER, size, &changed), None);
        Self { nodes: (0..size).map(|_| Node::default()).collect(), broker, link, changed, sim }
    }

    /// Running, with the broker unfenced.
    pub fn new(seed: u64, size: usize, changed: &[(&str, &str)]) -> Self {
        let mut quorum = Self::planned(seed, size, changed);
        (0..size).for_each(|node| quorum.start(node));
        quorum.start_broker();
        quorum
    }

    pub fn machine(&self, node: usize) -> SimMachine {
        self.sim.machine(&format!("c{node}"))
    }

    pub fn try_start(&mut self, node: usize) -> Result<(), ControllerError> {
        let host = self.machine(node).boot();
        let settings = settings(NodeId(node as i32), self.nodes.len(), &self.changed);
        let reporter = Reporter::new(self.nodes[node].seen.clone());
        let controller = self.finish(async {
            let _ = host.disk().create_folder_durably("/data".as_ref());
            let listener = host.listen(&Address::new("", 9093)).await.unwrap();
            Controller::start(host.clone(), &settings, "/data/metadata".into(), vec![listener], reporter).await
        })?;
        self.nodes[node].controller = Some(controller);
        Ok(())
    }

    pub fn start(&mut self, node: usize) {
        self.try_start(node).unwrap();
    }

    pub fn controller(&self, node: usize) -> &Controller {
        self.nodes[node].controller.as_ref().unwrap()
    }

    pub fn start_broker(&self) {
        let (host, link) = (self.broker.clone(), self.link.separate());
        let (incarnation, listeners) = (Incarnation(1), BTreeMap::new());
        let request = RegisterBroker {
            broker: BROKER,
            cluster_id: None,
            incarnation,
            listeners,
            rack: None,
            min_isr: 1,
            clean_epoch: None,
        };
        let epoch = self.finish(link.call(&request, MINUTE)).unwrap().unwrap().epoch;
        let pulse = BrokerHeartbeat {
            broker: BROKER,
            epoch,
            metadata_offset: Offset(epoch.0),
            wish: Wish::Serve,
            log_ends: Vec::new(),
        };
        self.finish(link.call(&pulse, MINUTE)).unwrap().unwrap();
        let beating = async move {
            loop {
                host.sleep(2 * SECOND).await;
                assert!(!matches!(link.call(&pulse, 4 * SECOND).await, Ok(Err(StaleBrokerEpoch))));
            }
        };
        self.broker.spawn(beating).detach();
    }

    #[track_caller]
    pub fn finish<T>(&self, work: impl Future<Output = T>) -> T {
        self.sim.block_on(2 * MINUTE, work).expect("the work ends")
    }

    #[track_caller]
    pub fn until(&self, condition: impl FnMut() -> bool) {
        let outcome = self.sim.run_until_true(MINUTE, condition);
        assert!(outcome.is_ok(), "seed {}: waited in vain after {:#?}", self.sim.seed(), self.stories());
    }

    fn stories(&self) -> Vec<Vec<String>> {
        (0..self.nodes.len())
            .map(|node| self.events(node).iter().rev().take(8).rev().map(ToString::to_string).collect())
            .collect()
    }

    pub fn events(&self, node: usize) -> Vec<ControllerEvent> {
        self.nodes[node].seen.events.lock().clone()
    }

    pub fn has_told(&self, node: usize, words: &str) -> bool {
        self.nodes[node].seen.events.lock().iter().any(|event| event.to_string().contains(words))
    }

    pub fn view(&self, node: usize) -> ControllerView {
        let probe = self.nodes[node].seen.probe.lock().as_ref().and_then(Weak::upgrade).unwrap();
        let Some(View::Controller(view)) = probe.views().pop() else { panic!("a controller has one view") };
        view
    }

    /// Waits until there is an active controller.
    #[track_caller]
    pub fn active(&self) -> usize {
        let find = || (0..self.nodes.len()).find(|&node| self.machine(node).is_running() && self.view(node).active);
        self.until(|| find().is_some());
        find().unwrap()
    }

    pub fn topics(&self, node: usize) -> BTreeSet<String> {
        self.view(node).topics.iter().map(|topic| topic.topic.to_string()).collect()
    }

    #[track_caller]
    pub fn create(&self, name: &str) -> Offset {
        let (code, offset) = self.finish(create(&self.link, name, 1, 20 * SECOND)).unwrap();
        assert_eq!(code, ErrorCode::None);
        offset
    }

    /// Creates topics until the task is dropped, and lists those that were acknowledged.
    pub fn keep_creating(&self, pause: Duration) -> (Task, Arc<Mutex<BTreeSet<String>>>) {
        let (host, link, acknowledged) = (self.broker.clone(), self.link.clone(), Arc::<Mutex<BTreeSet<_>>>::default());
        let list = acknowledged.clone();
        let creating = async move {
            for name in (0..u32::MAX).map(|number| format!("topic-{number}")) {
                if let Ok((ErrorCode::None, _)) = create(&link, &name, 1, 5 * SECOND).await {
                    list.lock().insert(name);
                }
                host.sleep(pause).await;
            }
        };
        (self.broker.spawn(creating), acknowledged)
    }

    /// Waits until every controller votes and has applied the same records, among them these topics.
    #[track_caller]
    pub fn expect_everywhere(&self, topics: &BTreeSet<String>) {
        self.sim.run_for(15 * SECOND);
        let leader = self.view(self.active());
        for node in 0..self.nodes.len() {
            let (view, seed) = (self.view(node), self.sim.seed());
            assert_eq!((view.voting, view.applied), (true, leader.applied), "seed {seed}: {:#?}", self.stories());
            assert_eq!(view.partitions, leader.partitions, "seed {seed}");
            assert_eq!(topics.difference(&self.topics(node)).next(), None, "seed {seed}");
        }
    }
}

pub async fn create(
    link: &ControllerLink,
    name: &str,
    num_partitions: i32,
    timeout: Duration,
) -> Result<(ErrorCode, Offset), LinkError> {
    let topic = CreatableTopic { name: text(name), num_partitions, replication_factor: 1, ..Default::default() };
    let (response, offset) =
        link.forward(&CreateTopicsRequest { topics: vec![topic], ..Default::default() }, 7, timeout).await?;
    Ok((response.topics[0].error_code.into(), offset))
}

pub fn names(names: &[&str]) -> BTreeSet<String> {
    names.iter().map(ToString::to_string).collect()
}

fn settings(node: NodeId, size: usize, changed: &[(String, String)]) -> NodeSettings {
    let voters: Vec<_> = (0..size).map(|voter| format!("{voter}@c{voter}:9093")).collect();
    let (role, listener) = if node == BROKER {
        ("broker", "PLAINTEXT://broker:9092")
    } else {
        ("controller", "CONTROLLER://0.0.0.0:9093")
    };
    let mut properties = Properties::from_pairs(
        "the test",
        [
            ("node.id", node.to_string().as_str()),
            ("process.roles", role),
            ("listeners", listener),
            ("controller.listener.names", "CONTROLLER"),
            ("controller.quorum.voters", &voters.join(",")),
            ("log.dirs", "/data"),
        ],
    );
    changed.iter().for_each(|(key, value)| properties.set("the test", key, value));
    NodeSettings::from_properties(&properties).unwrap().0
}
