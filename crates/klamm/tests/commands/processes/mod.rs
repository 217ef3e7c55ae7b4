//! Clusters of `klamm serve` processes, for what the simulator cannot see: threads, signals, sockets and real files.

mod bad_requests;
mod crashes;
mod data_folder;
mod full_disk;
pub mod mirror;
mod operations;
mod quorum;
mod secured;
mod shutdown;
mod socket;
mod stock;
mod tls;

use std::fs;
use std::time::Duration;

use klamm_client::{Admin, Builder, NewTopic};
use klamm_host::{Host, real};
use klamm_wire::messages::MetadataRequest;
use klamm_wire::messages::metadata_response::MetadataResponsePartition;
use tokio::runtime::Runtime;
use xtask::cluster::{Cluster, Controllers, Node};
use xtask::load::{Load, PARTITIONS};
use xtask::program::Program;
use xtask::secured::Settings;

use socket::Socket;

/// Only a broken test waits this long.
const PATIENCE: Duration = Duration::from_secs(90);

/// A cluster, and a host for its clients. A failing test shows the end of every node's log.
struct Servers {
    cluster: Cluster,
    /// What its clients need to get in.
    security: Settings,
    host: Host,
    runtime: Runtime,
}

impl Servers {
    /// Starts nothing.
    fn prepare(brokers: i32, controllers: Controllers, settings: &[(&str, &str)]) -> Self {
        let program = Program::klamm(env!("CARGO_BIN_EXE_klamm")).unwrap();
        let cluster = Cluster::prepare(&program, brokers, controllers, settings).unwrap();
        let runtime = real::runtime().unwrap();
        Self { cluster, security: Settings::new(), host: real::host(runtime.handle().clone()), runtime }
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

    /// With TLS, logins and ACLs throughout, and with metrics. Its clients are super users.
    fn secured(brokers: i32, more: &[(&str, &str)]) -> Self {
        let settings = xtask::secured::nodes();
        let mut servers =
            Self::prepare(brokers, Controllers::Combined, &[&xtask::secured::borrowed(&settings), more].concat());
        servers.security = xtask::secured::client("node", "node-secret");
        servers.launch_watched()
    }

    /// Returns once every node has caught up.
    fn launch_watched(mut self) -> Self {
        self.cluster
            .watch()
            .and_then(|()| self.cluster.launch())
            .and_then(|()| self.cluster.wait_until_ready())
            .unwrap();
        self
    }

    fn settings(&self) -> Settings {
        [vec![("bootstrap.servers", self.cluster.bootstrap())], self.security.clone()].concat()
    }

    fn client<C>(&self, builder: fn(&Host) -> Builder<C>) -> Builder<C> {
        builder(&self.host).set_all(self.settings())
    }

    fn load(&self) -> Load {
        Load::start(self.settings(), &[]).unwrap()
    }

    #[track_caller]
    fn finish(&mut self, load: Load) {
        load.finish(&mut self.cluster, |_| Ok([0; PARTITIONS])).unwrap();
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
        self.client(Admin::builder).build().unwrap()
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
