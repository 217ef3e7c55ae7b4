//! Clusters of `klamm serve` processes, for what the simulator cannot see: threads, signals, sockets and real files.

mod bad_requests;
mod crashes;
mod data_folder;
mod full_disk;
mod load;
mod mirror;
mod quorum;
mod shutdown;
mod socket;
mod stock;

use std::fs;
use std::time::Duration;

use klamm_client::{Admin, NewTopic};
use klamm_host::{Host, real};
use klamm_wire::messages::MetadataRequest;
use klamm_wire::messages::metadata_response::MetadataResponsePartition;
use tokio::runtime::Runtime;
use xtask::cluster::{Cluster, Controllers, Node};
use xtask::program::Program;

use socket::Socket;

/// Only a broken test waits this long.
const PATIENCE: Duration = Duration::from_secs(90);

/// A cluster, and a host for its clients. A failing test shows the end of every node's log.
struct Servers {
    cluster: Cluster,
    host: Host,
    runtime: Runtime,
}

impl Servers {
    /// Starts nothing.
    fn prepare(brokers: i32, controllers: Controllers, settings: &[(&str, &str)]) -> Self {
        let program = Program::klamm(env!("CARGO_BIN_EXE_klamm")).unwrap();
        let cluster = Cluster::prepare(&program, brokers, controllers, settings).unwrap();
        let runtime = real::runtime().unwrap();
        Self { cluster, host: real::host(runtime.handle().clone()), runtime }
    }

    /// Returns once every node is ready.
    fn start(brokers: i32, controllers: Controllers, settings: &[(&str, &str)]) -> Self {
        let mut servers = Self::prepare(brokers, controllers, settings);
        servers.cluster.launch().unwrap();
        servers.wait_for("every node to be ready", |servers| {
            servers.cluster.nodes().iter().all(|node| output(node).contains("is ready")).then_some(())
        });
        servers
    }

    fn node(&mut self, id: i32) -> &mut Node {
        self.cluster.node(id)
    }

    /// Fails as soon as a node exits by itself.
    #[track_caller]
    fn wait_for<T>(&mut self, what: &str, mut look: impl FnMut(&mut Self) -> Option<T>) -> T {
        xtask::wait_for(what, PATIENCE, || self.cluster.require_no_crash().map(|()| look(self))).unwrap()
    }

    #[track_caller]
    fn run<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(self.host.timeout(PATIENCE, work)).expect("a client's work ends")
    }

    fn admin(&self) -> Admin {
        Admin::builder(&self.host).set("bootstrap.servers", self.cluster.bootstrap()).build().unwrap()
    }

    fn create(&self, topic: NewTopic) {
        self.run(self.admin().create_topic(topic)).unwrap();
    }

    fn connect(&mut self, broker: i32) -> Socket {
        Socket::connect(self.node(broker).port.as_ref().unwrap())
    }

    /// A topic's partitions in order, as one broker knows them.
    fn partitions(&mut self, broker: i32, topic: &str) -> Vec<MetadataResponsePartition> {
        let every_topic = MetadataRequest { topics: None, allow_auto_topic_creation: false, ..Default::default() };
        let topics = self.connect(broker).call(&every_topic, 12).topics.into_iter();
        let named = topics.filter(|each| each.name.as_ref().is_some_and(|name| name.as_str() == topic));
        let mut partitions: Vec<_> = named.flat_map(|topic| topic.partitions).collect();
        partitions.sort_by_key(|partition| partition.partition_index);
        partitions
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.cluster.logs());
        }
    }
}

/// All that a node has printed, over every start.
fn output(node: &Node) -> String {
    String::from_utf8_lossy(&fs::read(node.log()).unwrap()).into_owned()
}
