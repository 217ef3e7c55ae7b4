//! Topics for a [`Driver`], and consumers of both protocols that keep track of what they hold.

use bytes::Bytes;
use klamm_metadata::{Batch, Changes, ConfigOwner, Partition, Record};
use klamm_wire::messages::{ConsumerProtocolAssignment, ConsumerProtocolSubscription};
use klamm_wire::messages::{consumer_protocol_assignment, consumer_protocol_subscription};
use klamm_wire::{NodeId, TopicId, consumer_protocol, text};

use crate::driver::*;

pub fn with_orders(partitions: i32) -> Driver {
    let mut driver = Driver::new();
    driver.create("orders", ORDERS, partitions);
    driver
}

impl Driver {
    pub fn change_metadata(&mut self, records: Vec<Record>) {
        let batch = Batch { offset: self.image.offset().next(), records };
        self.image.apply_batch(&batch, &mut Changes::default()).unwrap();
        self.change_settings(|_| {});
    }

    pub fn change_settings(&mut self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.settings);
        self.groups.configure(self.settings.clone(), self.image.clone());
    }

    /// Or gives the topic more partitions.
    pub fn create(&mut self, name: &str, id: TopicId, partitions: i32) {
        let (adding, removing, isr, elr, last_known_elr, leader, leader_epoch, partition_epoch) = Default::default();
        let replicas = vec![NodeId(1)];
        let state =
            Partition { replicas, adding, removing, isr, elr, last_known_elr, leader, leader_epoch, partition_epoch };
        let topic = self.image.topic(name).is_none().then(|| Record::Topic { id, name: name.into() });
        let partitions = (0..partitions).map(|index| Record::Partition { topic: id, index, state: state.clone() });
        self.change_metadata(topic.into_iter().chain(partitions).collect());
    }

    pub fn set_for_group(&mut self, key: &str, value: &str) {
        let owner = ConfigOwner::Group("g".into());
        self.change_metadata(vec![Record::Config { owner, key: key.into(), value: Some(value.into()) }]);
    }

    #[track_caller]
    pub fn consumers(&mut self) -> ConsumersDescription {
        self.call(DescribeConsumers { group: "g".into() }).unwrap().unwrap()
    }

    pub fn kind(&mut self) -> &'static str {
        self.call(List::default()).unwrap()[0].kind
    }
}

/// A member of the consumer protocol that obeys each reply at once.
#[derive(Clone, Debug)]
pub struct Consumer {
    /// What it sends next.
    pub request: ConsumerHeartbeat,
    pub held: Partitions,
}

impl Consumer {
    pub fn new(name: &str) -> Self {
        let request = ConsumerHeartbeat {
            group: "g".into(),
            identity: Identity { member: name.into(), instance: None },
            client: Client { id: name.into(), host: "/h".into() },
            rebalance_timeout: Some(REBALANCE),
            topics: Some(["orders".into()].into()),
            ..ConsumerHeartbeat::default()
        };
        Self { request, held: Partitions::new() }
    }

    pub fn with_instance(mut self, instance: &str) -> Self {
        self.request.identity.instance = Some(instance.into());
        self
    }

    pub fn by_pattern(mut self, pattern: &str) -> Self {
        (self.request.topics, self.request.pattern) = (None, Some(pattern.into()));
        self
    }

    pub fn heartbeat(&self) -> ConsumerHeartbeat {
        ConsumerHeartbeat { owned: Some(self.held.clone()), ..self.request.clone() }
    }

    pub fn beat_in(&mut self, group: &str, driver: &mut Driver) -> Result<(i32, Vec<i32>), ErrorCode> {
        self.request.group = group.into();
        self.beat(driver)
    }

    /// Returns its epoch, and the indexes of what it then holds.
    pub fn beat(&mut self, driver: &mut Driver) -> Result<(i32, Vec<i32>), ErrorCode> {
        let told = send(driver, self.heartbeat())?;
        (self.request.epoch, self.held) = (told.epoch, told.assignment.unwrap_or(self.held.clone()));
        Ok((told.epoch, self.held.iter().map(|(_, index)| *index).collect()))
    }

    pub fn leave(&mut self, driver: &mut Driver, epoch: i32) -> Result<i32, ErrorCode> {
        (self.request.epoch, self.held) = (JOIN_EPOCH, Partitions::new());
        send(driver, ConsumerHeartbeat { epoch, ..self.heartbeat() }).map(|told| told.epoch)
    }

    pub fn commit(&self, index: i32, epoch: i32) -> Commit {
        let offsets = vec![position(index, 1)];
        Commit { identity: self.request.identity.clone(), generation: epoch, offsets, ..commit(0) }
    }
}

pub fn send(driver: &mut Driver, heartbeat: ConsumerHeartbeat) -> Result<Instructions, ErrorCode> {
    driver.call(heartbeat)?.map_err(|refused| refused.code)
}

/// Members `a` and `b`, stable in epoch 3 with partitions 0 and 1, and 2 and 3.
pub fn pair(driver: &mut Driver, [mut a, mut b]: [Consumer; 2]) -> [Consumer; 2] {
    a.beat(driver).unwrap();
    b.beat(driver).unwrap();
    a.beat(driver).unwrap();
    assert_eq!((a.beat(driver), b.beat(driver)), (Ok((3, vec![0, 1])), Ok((3, vec![2, 3]))));
    driver.story();
    [a, b]
}

/// The protocols of a classic consumer of `orders` that holds these partitions.
pub fn subscription(owned: &[i32]) -> Vec<Protocol> {
    let (topic, partitions) = (text("orders"), owned.to_vec());
    let subscription = ConsumerProtocolSubscription {
        topics: vec![topic.clone()],
        owned_partitions: vec![consumer_protocol_subscription::TopicPartition {
            topic,
            partitions,
            ..Default::default()
        }],
        ..Default::default()
    };
    vec![Protocol { name: "sticky".into(), metadata: consumer_protocol::encode(&subscription, 3).unwrap() }]
}

pub fn assignment(partitions: &[i32], user_data: Option<Bytes>) -> Bytes {
    let (topic, partitions) = (text("orders"), partitions.to_vec());
    let topic = consumer_protocol_assignment::TopicPartition { topic, partitions, ..Default::default() };
    let assignment = ConsumerProtocolAssignment { assigned_partitions: vec![topic], user_data, ..Default::default() };
    consumer_protocol::encode(&assignment, 3).unwrap()
}

pub fn assigned(synced: Synced) -> Vec<i32> {
    let assignment: ConsumerProtocolAssignment = consumer_protocol::decode(synced.assignment).unwrap();
    assignment.assigned_partitions.into_iter().flat_map(|topic| topic.partitions).collect()
}
