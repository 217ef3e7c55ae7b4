//! What the processes of a cluster report: their events in order, and the probes that show their state.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use klamm_events::{ControllerEvent, Event, Observer, Probe, Reporter, View};
use klamm_host::Host;
use klamm_settings::Scope;
use klamm_wire::NodeId;
use parking_lot::Mutex;

use crate::audit::Ledger;
use crate::{Region, limits};

/// An event, with who reported it and when.
#[derive(Clone, Debug, PartialEq)]
pub struct Happening {
    /// Counts from 0.
    pub number: u64,
    pub at: Duration,
    /// A node, such as `broker 1`, or a client's name.
    pub source: String,
    /// The cluster that the source belongs to, in a lab of two. A mirror belongs to its target.
    pub cluster: Option<Region>,
    pub event: Event,
}

impl fmt::Display for Happening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>8.3}s  {}: {}", self.at.as_secs_f64(), self.source, self.event)
    }
}

type Probes = BTreeMap<String, Vec<Weak<dyn Probe>>>;

/// One cluster's. The clusters of a lab share their events and their probes.
pub(crate) struct Journal {
    clock: Host,
    cluster: Option<Region>,
    ledger: Arc<Mutex<Ledger>>,
    events: Arc<Mutex<Events>>,
    probes: Arc<Mutex<Probes>>,
    /// By `all brokers` or a broker's name. No view has them all, and they must outlast the events that told of them.
    dynamic_settings: Mutex<BTreeMap<String, BTreeMap<String, String>>>,
    formations: AtomicU64,
}

/// The newest events.
#[derive(Default)]
struct Events {
    kept: VecDeque<Happening>,
    count: u64,
    /// The sizes of the oldest that are kept, and their sum. Events are measured only under a cap.
    sizes: VecDeque<usize>,
    bytes: usize,
}

impl Events {
    fn push(&mut self, at: Duration, source: &Source, event: Event, cap: Option<usize>) {
        let (source, cluster) = (source.name.clone(), source.journal.cluster);
        self.kept.push_back(Happening { number: self.count, at, source, cluster, event });
        self.count += 1;
        self.make_room(cap);
    }

    fn make_room(&mut self, cap: Option<usize>) {
        for happening in self.kept.range(self.sizes.len()..).take_while(|_| cap.is_some()) {
            // An event's text holds each of its strings, and a queue that grows may have room for twice its items.
            let size = 2 * size_of::<Happening>() + 2 * happening.to_string().len();
            self.sizes.push_back(size);
            self.bytes += size;
        }
        while self.kept.len() > limits::EVENTS || cap.is_some_and(|cap| self.bytes > cap) {
            self.kept.pop_front();
            self.bytes -= self.sizes.pop_front().unwrap_or_default();
        }
    }
}

impl Journal {
    /// `first` is the journal of the lab's first cluster, unless this is.
    pub fn new(clock: Host, cluster: Option<Region>, ledger: Arc<Mutex<Ledger>>, first: Option<&Self>) -> Arc<Self> {
        Arc::new(Self {
            clock,
            cluster,
            ledger,
            events: first.map(|first| Arc::clone(&first.events)).unwrap_or_default(),
            probes: first.map(|first| Arc::clone(&first.probes)).unwrap_or_default(),
            dynamic_settings: Mutex::default(),
            formations: AtomicU64::new(0),
        })
    }

    pub fn reporter(self: &Arc<Self>, source: &str, node: Option<NodeId>) -> Reporter {
        Reporter::new(Arc::new(Source { journal: Arc::clone(self), name: source.to_owned(), node }))
    }

    /// How often the cluster has formed. It does so anew once all its controllers have lost their disks.
    pub fn formations(&self) -> u64 {
        self.formations.load(Relaxed)
    }

    pub fn count(&self) -> u64 {
        self.events.lock().count
    }

    pub fn make_room(&self, cap: Option<usize>) {
        self.events.lock().make_room(cap);
    }

    pub fn forgotten(&self) -> u64 {
        let events = self.events.lock();
        events.count - events.kept.len() as u64
    }

    pub fn since(&self, number: u64) -> Vec<Happening> {
        let events = &self.events.lock().kept;
        events.range(events.partition_point(|event| event.number < number)..).cloned().collect()
    }

    /// Whether one of the source's events that are kept has this text.
    pub fn has_told(&self, source: &str, text: &str) -> bool {
        self.events.lock().kept.iter().any(|it| it.source == source && it.event.to_string().contains(text))
    }

    pub fn views(&self, source: &str) -> Vec<View> {
        let probes = self.probes.lock().get(source).cloned().unwrap_or_default();
        probes.iter().filter_map(Weak::upgrade).flat_map(|probe| probe.views()).collect()
    }

    pub fn dynamic_settings(&self, resource: &str) -> BTreeMap<String, String> {
        self.dynamic_settings.lock().get(resource).cloned().unwrap_or_default()
    }

    /// Keeps only what is in Kafka's table, for brokers that a lab can have, and so stays bounded.
    fn note_setting(&self, resource: &str, key: &str, value: Option<&String>) {
        let is_broker = |id: &str| id.parse().is_ok_and(|id: u32| id <= limits::BROKERS);
        let is_of_brokers = resource == "all brokers" || resource.strip_prefix("broker ").is_some_and(is_broker);
        if is_of_brokers && Scope::Node.find(key).is_some() {
            let mut settings = self.dynamic_settings.lock();
            let own = settings.entry(resource.to_owned()).or_default();
            match value {
                Some(value) => own.insert(key.to_owned(), value.clone()),
                None => own.remove(key),
            };
        }
    }

    /// A dead process's parts may outlive it, and must not be taken for its successor's.
    pub fn forget_probes(&self, source: &str) {
        self.probes.lock().remove(source);
    }
}

struct Source {
    journal: Arc<Journal>,
    name: String,
    node: Option<NodeId>,
}

impl Observer for Source {
    fn event(&self, event: Event) {
        let journal = &self.journal;
        let at = journal.clock.now().since_origin();
        match &event {
            Event::Controller(ControllerEvent::ConfigChanged { resource, key, value }) => {
                journal.note_setting(resource, key, value.as_ref());
            }
            Event::Controller(ControllerEvent::ClusterFormed { .. }) => {
                journal.formations.fetch_add(1, Relaxed);
                journal.dynamic_settings.lock().clear();
            }
            _ => {}
        }
        let mut ledger = journal.ledger.lock();
        ledger.witness.on_event(at, self.node, &event);
        if let Some(node) = self.node {
            ledger.on_event(at, node, &event);
        }
        journal.events.lock().push(at, self, event, ledger.journal_bytes());
    }

    fn probe(&self, probe: Weak<dyn Probe>) {
        let mut probes = self.journal.probes.lock();
        let known = probes.entry(self.name.clone()).or_default();
        known.retain(|probe| probe.strong_count() > 0);
        known.push(probe);
    }
}
