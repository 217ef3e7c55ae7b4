//! Topologies, and members of a streams group that keep track of what they hold.

use klamm_wire::TopicId;

use crate::driver::*;

pub fn internal(name: &str, partitions: i32) -> InternalTopic {
    let configs = [("cleanup.policy".into(), "compact".into())].into();
    InternalTopic { name: name.into(), partitions, replication_factor: 3, configs }
}

pub fn reading(id: &str, sources: &[&str]) -> Subtopology {
    Subtopology { id: id.into(), sources: sources.iter().map(|&name| name.into()).collect(), ..Subtopology::default() }
}

/// One subtopology that reads `orders` and keeps state in `log`.
pub fn counting() -> Vec<Subtopology> {
    vec![Subtopology { changelogs: vec![internal("log", 0)], ..reading("0", &["orders"]) }]
}

/// A cluster with the topics of [`counting`].
pub fn with_topics(partitions: i32) -> Driver {
    let mut driver = Driver::new();
    driver.create("orders", ORDERS, partitions);
    driver.create("log", TopicId(8), partitions);
    driver
}

/// `0_1` for an active task, and `(0_1)` for a standby.
pub fn shown(tasks: &Tasks) -> String {
    let show = |((subtopology, index), role): &(Task, Role)| match role {
        Role::Active => format!("{subtopology}_{index}"),
        Role::Standby => format!("({subtopology}_{index})"),
    };
    tasks.iter().map(show).collect::<Vec<_>>().join(" ")
}

/// A member that obeys each reply at once. Its process has the first letter of its name.
#[derive(Clone, Debug)]
pub struct Thread {
    pub request: StreamsHeartbeat,
    pub held: Tasks,
    pub told: StreamsInstructions,
}

impl Thread {
    pub fn new(name: &str) -> Self {
        Self::running(name, counting())
    }

    pub fn running(name: &str, subtopologies: Vec<Subtopology>) -> Self {
        let request = StreamsHeartbeat {
            group: "g".into(),
            member: name.into(),
            client: Client { id: name.into(), host: "/h".into() },
            rebalance_timeout: Some(REBALANCE),
            topology: Some(Topology { epoch: 0, subtopologies }),
            process: Some(name[..1].into()),
            ..StreamsHeartbeat::default()
        };
        Self { request, held: Tasks::new(), told: StreamsInstructions::default() }
    }

    pub fn heartbeat(&self) -> StreamsHeartbeat {
        let topology = self.request.topology.clone().filter(|_| self.request.epoch == JOIN_EPOCH);
        StreamsHeartbeat { topology, owned: Some(self.held.clone()), ..self.request.clone() }
    }

    /// Returns its epoch and what it then holds, as `3: 0_0 (0_1)`.
    pub fn beat(&mut self, driver: &mut Driver) -> Result<String, ErrorCode> {
        self.told = driver.call(self.heartbeat())?.map_err(|refused| refused.code)?;
        (self.request.epoch, self.request.endpoints_epoch) = (self.told.epoch, self.told.endpoints_epoch);
        self.held = self.told.assignment.clone().unwrap_or(self.held.clone());
        Ok(format!("{}: {}", self.told.epoch, shown(&self.held)))
    }

    #[track_caller]
    pub fn expect(&mut self, driver: &mut Driver, outcome: &str) {
        assert_eq!(self.beat(driver).as_deref(), Ok(outcome));
    }

    pub fn leave(&mut self, driver: &mut Driver) -> Result<String, ErrorCode> {
        (self.request.epoch, self.held) = (LEAVE_EPOCH, Tasks::new());
        let outcome = self.beat(driver);
        self.request.epoch = JOIN_EPOCH;
        outcome
    }

    pub fn statuses(&self) -> Vec<StatusCode> {
        self.told.statuses.iter().map(|status| status.code).collect()
    }

    pub fn commit(&self, index: i32, epoch: i32) -> Commit {
        let identity = Identity { member: self.request.member.clone(), instance: None };
        Commit { identity, generation: epoch, offsets: vec![position(index, 1)], ..commit(0) }
    }
}

/// Members `a` and `b` of a group with four tasks, stable in epoch 3.
pub fn two_threads(driver: &mut Driver) -> [Thread; 2] {
    let (mut a, mut b) = (Thread::new("a"), Thread::new("b"));
    a.expect(driver, "2: 0_0 0_1 0_2 0_3");
    b.expect(driver, "3: ");
    a.expect(driver, "2: 0_0 0_1");
    b.expect(driver, "3: ");
    a.expect(driver, "3: 0_0 0_1");
    b.expect(driver, "3: 0_2 0_3");
    [a, b]
}

impl Driver {
    #[track_caller]
    pub fn streams(&mut self) -> StreamsDescription {
        self.call(DescribeStreams { group: "g".into() }).unwrap().unwrap()
    }
}
