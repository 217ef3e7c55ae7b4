//! The changes worth trying against each kind of harm. These are only proposals: runs decide which of them help.

use klamm_settings::{Acks, IsolationLevel, OffsetReset, Properties};

use super::harm::{Concern, Party};
use super::reading::{OFFSET_STORE, REPLICAS};
use super::setup::{MIN_ISR, OFFSETS_REPLICAS, Setup, TRANSACTIONS_REPLICAS};
use super::{ConfigFile, ConfigFiles, SettingChange};

/// Settings that only make sense together.
pub(super) type Proposal = Vec<SettingChange>;

const IN_FLIGHT: &str = "max.in.flight.requests.per.connection";
const MANY: &str = "2147483647";

impl Setup {
    /// Only those that change something, the cheapest first.
    pub fn proposals(&self, cell: (Party, Concern)) -> Vec<Proposal> {
        use ConfigFile::{Consumer, Producer, Server, Topic};
        let one = |applies: bool, file, key, value| Proposal::from_iter(self.change(applies, file, key, value));
        let (producer, consumer, server) = (&self.producer, &self.consumer, self.reading(Server));
        let is_few = |key| server.number(key).is_some_and(|count| count < 3);
        let acks = self.idempotence(false);
        let replicas = self.more_replicas();
        let min_isr = one(self.min_isr < 2, Topic, MIN_ISR, "2");
        let clean = one(self.topic.unclean_leader_election_enable, Topic, "unclean.leader.election.enable", "false");
        let racks = one(!self.has_racks, Server, "broker.rack", "ITS-RACK");
        let offsets = one(is_few(OFFSETS_REPLICAS), Server, OFFSETS_REPLICAS, "3");
        let transactions = match self.is_transactional && is_few(TRANSACTIONS_REPLICAS) {
            true => [(TRANSACTIONS_REPLICAS, "3"), ("transaction.state.log.min.isr", "2")]
                .into_iter()
                .filter_map(|(key, value)| self.change(true, Server, key, value))
                .collect(),
            false => vec![],
        };
        let is_not_one = |file, key| self.reading(file).number(key) != Some(1);
        let flush = one(is_not_one(Topic, "flush.messages"), Topic, "flush.messages", "1");
        let flush_all =
            one(is_not_one(Server, "log.flush.interval.messages"), Server, "log.flush.interval.messages", "1");
        let durable = [acks.clone(), replicas.clone(), min_isr.clone(), clean, transactions.clone(), racks.clone()];
        let durable = [&durable[..], &[flush, flush_all.clone()]].concat();
        let spare = one(self.min_isr >= self.replicas.max(3), Topic, MIN_ISR, "2");
        let orderly = one(!self.node.controlled_shutdown_enable, Server, "controlled.shutdown.enable", "true");
        let sooner = |key, default: &'static str| one(server.number(key) > default.parse().ok(), Server, key, default);
        let mut failover = sooner("replica.lag.time.max.ms", "30000");
        failover.extend(sooner("broker.heartbeat.interval.ms", "2000"));
        failover.extend(sooner("broker.session.timeout.ms", "9000"));
        let available = [replicas, spare, min_isr, racks, offsets.clone(), transactions, orderly, failover];
        let refresh = |file, age: std::time::Duration| one(age.as_secs() > 10, file, "metadata.max.age.ms", "10000");

        let mut proposals: Vec<Proposal> = match cell {
            (Party::Producer, Concern::Loss) => durable,
            (Party::Producer, Concern::Duplicates) | (_, Concern::Order) => {
                [&[self.idempotence(true)], &durable[1..]].concat()
            }
            (Party::Producer, Concern::Availability) => {
                let retries = one(producer.retries < 1_000, Producer, "retries", MANY);
                let is_hasty = producer.delivery_timeout.as_secs() < 120 && !self.is_transactional;
                let patience = one(is_hasty, Producer, "delivery.timeout.ms", "120000");
                [&available[..], &[retries, patience, acks, refresh(Producer, producer.metadata_max_age)]].concat()
            }
            (Party::Consumer, Concern::Loss) => {
                let store = one(self.commit == "background", Consumer, OFFSET_STORE, "false");
                let reset =
                    one(consumer.auto_offset_reset == OffsetReset::Latest, Consumer, "auto.offset.reset", "earliest");
                [&[store, reset, offsets], &durable[..]].concat()
            }
            (Party::Consumer, Concern::Duplicates) => {
                let is_dirty = self.is_transactional && consumer.isolation_level == IsolationLevel::ReadUncommitted;
                vec![one(is_dirty, Consumer, "isolation.level", "read_committed"), offsets, flush_all]
            }
            (Party::Consumer, Concern::Availability) => {
                let reset =
                    one(consumer.auto_offset_reset == OffsetReset::None, Consumer, "auto.offset.reset", "earliest");
                [&available[..], &[reset, refresh(Consumer, consumer.metadata_max_age), acks]].concat()
            }
        };
        proposals.retain(|proposal| !proposal.is_empty());
        proposals
    }

    /// The same files with these changes.
    pub fn changed(&self, changes: &[SettingChange]) -> ConfigFiles {
        let mut files = self.files.clone();
        for SettingChange { file, key, value } in changes {
            let properties = files.properties[*file as usize].get_or_insert_with(|| Properties::new("the fix"));
            properties.set("the fix", key, value);
        }
        files
    }

    /// With `is_wanted`, idempotence and all that it needs. Without, `acks=all` alone, as far as that is valid.
    fn idempotence(&self, is_wanted: bool) -> Proposal {
        let producer = &self.producer;
        let is_wanted = is_wanted && !producer.enable_idempotence;
        // Unless told not to, Java turns idempotence on with acks=all, and then refuses more requests in flight.
        let is_implied = producer.acks != Acks::All
            && producer.retries > 0
            && self.reading(ConfigFile::Producer).values.get("enable.idempotence").is_none();
        let is_too_eager = self.reading(ConfigFile::Producer).has(self.spelling(ConfigFile::Producer, IN_FLIGHT))
            && producer.max_in_flight_requests_per_connection > 5;
        let changes = [
            (is_wanted, "enable.idempotence", "true"),
            (producer.acks != Acks::All, "acks", "all"),
            (is_wanted && producer.retries == 0, "retries", MANY),
            ((is_wanted || is_implied) && is_too_eager, IN_FLIGHT, "5"),
        ];
        let change = |(applies, key, value)| self.change(applies, ConfigFile::Producer, key, value);
        changes.into_iter().filter_map(change).collect()
    }

    fn more_replicas(&self) -> Proposal {
        let topic = self.reading(ConfigFile::Topic);
        let key = ["replication-factor", "replicas"].into_iter().find(|key| topic.has(key));
        let (file, key) = match topic.number(REPLICAS) {
            Some(_) => (ConfigFile::Topic, key.unwrap_or("replication.factor")),
            None => (ConfigFile::Server, REPLICAS),
        };
        self.change(self.replicas < 3, file, key, "3").into_iter().collect()
    }

    fn change(&self, applies: bool, file: ConfigFile, key: &'static str, value: &'static str) -> Option<SettingChange> {
        applies.then(|| SettingChange { file, key: self.spelling(file, key), value })
    }

    fn spelling(&self, file: ConfigFile, java: &'static str) -> &'static str {
        self.reading(file).spelling(java)
    }
}
