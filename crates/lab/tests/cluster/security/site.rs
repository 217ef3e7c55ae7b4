//! A cluster whose every listener asks for a login, with an authorizer. `admin` and `node` are its super users.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use klamm_broker::Node;
use klamm_client::{Acl, AclFilter, Admin, Builder, NewTopic, Operation, Pattern, Resource};
use klamm_events::{Event, Observer, Reporter};
use klamm_host::{Address, Host};
use klamm_rpc::{Connection, RpcError};
use klamm_settings::{Credentials, NodeSettings, Properties};
use klamm_sim::Sim;
use klamm_wire::sasl::{Login, Mechanism, Secret};
use klamm_wire::{KafkaUuid, Request};
use parking_lot::Mutex;
use tokio::runtime::Runtime;

const OUTSIDE: &str = "KLAMM_TEST_SECURED";
const MODULE: &str = "org.apache.kafka.common.security.plain.PlainLoginModule required";
pub const PATIENCE: Duration = Duration::from_secs(300);
pub const MOMENT: Duration = Duration::from_millis(100);
pub const ALICE: &str = "User:alice";
pub const BROKER_PORT: u16 = 9092;
pub const CONTROLLER_PORT: u16 = 9093;

pub struct Site {
    /// The clients' machine, which is called `app` in the simulator.
    pub host: Host,
    /// Broker 1.
    pub address: Address,
    /// Starts the name of all that one test makes.
    pub prefix: String,
    world: World,
}

enum World {
    Simulated(Simulated),
    Outside(Runtime),
}

struct Simulated {
    brokers: Vec<i32>,
    controllers: Vec<i32>,
    nodes: Mutex<BTreeMap<i32, Node>>,
    events: Arc<Events>,
    sim: Sim,
}

#[derive(Default)]
struct Events(Mutex<Vec<Event>>);

impl Observer for Events {
    fn event(&self, event: Event) {
        self.0.lock().push(event);
    }
}

pub fn jaas(user: &str, password: &str) -> String {
    format!("{MODULE} username=\"{user}\" password=\"{password}\";")
}

pub fn login(user: &str) -> Login {
    login_with(Mechanism::Plain, user, &format!("{user}-secret"))
}

pub fn login_with(mechanism: Mechanism, user: &str, password: &str) -> Login {
    Login { mechanism, user: user.to_owned(), password: Secret::new(password) }
}

/// For a listener's `sasl.jaas.config`.
pub fn node_jaas(user: &str, password: &str) -> String {
    let users = ["admin", "node", "alice", "bob"].map(|name| format!(" user_{name}=\"{name}-secret\""));
    jaas(user, password).replace(';', &format!("{};", users.concat()))
}

impl Site {
    /// One node, simulated or outside.
    pub fn anywhere() -> Self {
        let Ok(address) = std::env::var(OUTSIDE) else { return Self::single(&[]) };
        let runtime = klamm_host::real::runtime().unwrap();
        let host = runtime.block_on(async { klamm_client::tokio_host() });
        Self::new(host, address.parse().unwrap(), World::Outside(runtime))
    }

    pub fn single(settings: &[(&str, &str)]) -> Self {
        Self::running(&[1], &[1], settings)
    }

    pub fn running(brokers: &[i32], controllers: &[i32], settings: &[(&str, &str)]) -> Self {
        let site = Self::planned(brokers, controllers);
        let only_controllers = controllers.iter().filter(|id| !brokers.contains(id));
        only_controllers.chain(brokers).for_each(|&id| site.start(id, settings));
        brokers.iter().for_each(|&id| assert!(site.becomes_ready(id), "broker {id} does not serve"));
        site.sim().run_for(MOMENT);
        site
    }

    pub fn planned(brokers: &[i32], controllers: &[i32]) -> Self {
        let (sim, brokers, controllers) = (Sim::new(1), brokers.to_vec(), controllers.to_vec());
        let host = sim.machine("app").boot();
        let simulated = Simulated { brokers, controllers, nodes: Mutex::default(), events: Arc::default(), sim };
        Self::new(host, Address::new("n1", BROKER_PORT), World::Simulated(simulated))
    }

    fn new(host: Host, address: Address, world: World) -> Self {
        Self { prefix: format!("{:08x}-", host.random() >> 32), host, address, world }
    }

    fn simulated(&self) -> &Simulated {
        let World::Simulated(simulated) = &self.world else { panic!("this test needs the simulator") };
        simulated
    }

    pub fn sim(&self) -> &Sim {
        &self.simulated().sim
    }

    pub fn start(&self, id: i32, settings: &[(&str, &str)]) {
        let Simulated { brokers, controllers, nodes, events, sim } = self.simulated();
        let roles = [
            (brokers, "broker", "SASL_PLAINTEXT", BROKER_PORT),
            (controllers, "controller", "CONTROLLER", CONTROLLER_PORT),
        ];
        let roles = roles.iter().filter(|(ids, ..)| ids.contains(&id));
        let (roles, listeners): (Vec<_>, Vec<_>) =
            roles.map(|(_, role, name, port)| (*role, format!("{name}://n{id}:{port}"))).unzip();
        let voters: Vec<_> = controllers.iter().map(|voter| format!("{voter}@n{voter}:{CONTROLLER_PORT}")).collect();
        let (roles, listeners, voters) = (roles.join(","), listeners.join(","), voters.join(","));
        let (copies, jaas) = (brokers.len(), node_jaas("node", "node-secret"));
        let file = format!(
            "node.id={id}
            process.roles={roles}
            listeners={listeners}
            controller.listener.names=CONTROLLER
            controller.quorum.voters={voters}
            log.dirs=/data
            listener.security.protocol.map=SASL_PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT
            security.inter.broker.protocol=SASL_PLAINTEXT
            sasl.enabled.mechanisms=PLAIN
            sasl.mechanism.inter.broker.protocol=PLAIN
            sasl.mechanism.controller.protocol=PLAIN
            listener.name.sasl_plaintext.plain.sasl.jaas.config={jaas}
            listener.name.controller.plain.sasl.jaas.config={jaas}
            authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
            super.users=User:admin;User:node
            default.replication.factor={copies}
            group.initial.rebalance.delay.ms=0
            offsets.topic.num.partitions=3
            offsets.topic.replication.factor={copies}
            transaction.state.log.num.partitions=3
            transaction.state.log.replication.factor={copies}
            transaction.state.log.min.isr=1"
        );
        let mut properties = Properties::parse("server.properties", file.as_bytes()).unwrap();
        properties.extend(&Properties::from_pairs("the test", settings.iter().copied()));
        let (settings, _) = NodeSettings::from_properties(&properties).unwrap();
        let node =
            self.run(Node::start(sim.machine(&format!("n{id}")).boot(), settings, Reporter::new(events.clone())));
        nodes.lock().insert(id, node.unwrap());
    }

    pub fn becomes_ready(&self, id: i32) -> bool {
        self.sim().block_on(Duration::from_secs(30), self.simulated().nodes.lock()[&id].ready()).is_ok()
    }

    pub fn kill(&self, id: i32) {
        self.sim().machine(&format!("n{id}")).kill();
        self.simulated().nodes.lock().remove(&id);
    }

    /// Every event of every node, as it is logged and as it is debugged.
    pub fn log(&self) -> String {
        self.simulated().events.0.lock().iter().map(|event| format!("{event}\n  {event:?}\n")).collect()
    }

    #[track_caller]
    pub fn expect_log(&self, words: &str) {
        assert!(self.log().contains(words), "no node said: {words}\n{}", self.log());
    }

    pub fn run<T>(&self, work: impl Future<Output = T>) -> T {
        let work = async { self.host.timeout(PATIENCE, work).await.expect("the test took too long") };
        match &self.world {
            World::Simulated(simulated) => simulated.sim.block_on(2 * PATIENCE, work).unwrap(),
            World::Outside(runtime) => runtime.block_on(work),
        }
    }

    pub fn name(&self, stem: &str) -> String {
        format!("{}{stem}", self.prefix)
    }

    pub fn settings_of(&self, user: &str) -> [(&'static str, String); 4] {
        [
            ("bootstrap.servers", self.address.to_string()),
            ("security.protocol", "SASL_PLAINTEXT".to_owned()),
            ("sasl.mechanism", "PLAIN".to_owned()),
            ("sasl.jaas.config", jaas(user, &format!("{user}-secret"))),
        ]
    }

    /// Such as `site.client(Producer::builder, "alice")`.
    pub fn client<C>(&self, builder: fn(&Host) -> Builder<C>, user: &str) -> Builder<C> {
        builder(&self.host).set_all(self.settings_of(user))
    }

    pub fn admin(&self) -> Admin {
        self.client(Admin::builder, "admin").build().unwrap()
    }

    /// With one partition. Returns its id.
    pub fn create_topic(&self, stem: &str) -> KafkaUuid {
        self.run(self.admin().create_topic(NewTopic::new(&self.name(stem)).partitions(1))).unwrap().id.into()
    }

    pub fn connect_to(&self, address: &Address, login: Option<&Login>) -> Result<Connection, RpcError> {
        let credentials = Credentials { tls: None, login: login.cloned() };
        self.run(Connection::open_as(&self.host, address, ("test", &credentials), PATIENCE))
    }

    pub fn connect(&self, user: &str) -> Connection {
        self.connect_to(&self.address, Some(&login(user))).unwrap()
    }

    #[track_caller]
    pub fn call<R: Request>(&self, user: &str, request: &R) -> R::Response {
        self.run(self.connect(user).call(request, PATIENCE)).unwrap()
    }

    /// Covers all of this test's names.
    pub fn everything(&self, resource: Resource) -> Pattern {
        if resource == Resource::Cluster { Pattern::literal("kafka-cluster") } else { Pattern::prefixed(&self.prefix) }
    }

    pub fn alice_may(&self, operation: Operation, resource: Resource) -> Acl {
        Acl::allow(ALICE, operation, resource, self.everything(resource))
    }

    /// Makes these the cluster's only ACLs, and waits until the broker goes by them.
    pub fn set_acls(&self, acls: impl IntoIterator<Item = Acl>) {
        let (admin, mut acls): (_, Vec<Acl>) = (self.admin(), acls.into_iter().collect());
        acls.sort();
        acls.dedup();
        self.run(async {
            admin.delete_acls(&AclFilter::any()).await.unwrap();
            admin.create_acls(acls.clone()).await.unwrap();
            while admin.describe_acls(&AclFilter::any()).await.unwrap() != acls {
                self.host.sleep(MOMENT / 10).await;
            }
        });
    }
}
