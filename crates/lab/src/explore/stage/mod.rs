//! The cluster, settings, topics and clients of one seed.
//!
//! Each seed switches on its own few features, since a run with all of them at once is deep in none. Segments and
//! timeouts are tiny, so that a minute holds what a real cluster sees in a month.

mod regions;
mod streams;

use super::dice::Dice;
use crate::{Draft, Layout, Table};

/// Of a hundred seeds, those that let any replica lead.
const UNCLEAN_PERCENT: u32 = 4;
const SELECTOR: &str = "replica.selector.class";
const RACK_AWARE: &str = "org.apache.kafka.common.replica.RackAwareReplicaSelector";

struct Stage<'a> {
    dice: &'a mut Dice,
    draft: Draft,
}

pub(super) fn set(dice: &mut Dice, has_streams: bool) -> Draft {
    let mut stage = Stage { dice, draft: Draft::default() };
    stage.cluster();
    stage.settings();
    if has_streams {
        stage.streams();
    } else {
        stage.workload();
    }
    stage.draft
}

pub(super) fn set_regions(dice: &mut Dice, layout: Layout) -> Draft {
    let mut stage = Stage { dice, draft: Draft::default() };
    stage.regions(layout);
    stage.draft
}

impl Stage<'_> {
    fn workload(&mut self) {
        self.topic("orders");
        if self.dice.chance(30) {
            self.topic("stock");
        }
        self.producers();
        self.consumers();
        self.processors();
    }

    /// Takes one of the values of each key. An empty value leaves the key out.
    fn table(&mut self, choices: &[(&str, &[&str])]) -> Table {
        let chosen = choices.iter().map(|(key, values)| (key.to_string(), self.dice.pick(values).to_owned()));
        chosen.filter(|(_, value)| !value.is_empty()).collect()
    }

    fn sometimes(&mut self, percent: u32, choices: &[(&str, &[&str])]) -> Table {
        if self.dice.chance(percent) { self.table(choices) } else { Table::new() }
    }

    fn cluster(&mut self) {
        self.draft.cluster = self.table(&[
            ("brokers", &["", "", "", "", "4", "5"]),
            ("controllers", &["1", ""]),
            ("combined", &["", "", "true"]),
            ("racks", &["", "", "", "a,b,c"]),
            ("latency", &["", "", "2ms", "10ms"]),
            ("disk-latency", &["", "", "", "10ms"]),
        ]);
        let quick = self.sometimes(94, &[("fast-failover", &["true"])]);
        self.draft.cluster.extend(quick);
    }

    fn settings(&mut self) {
        let min_isr = self.dice.pick(&["1", "", "", "", "", "", "", "3"]);
        let always = self.table(&[
            ("min.insync.replicas", &[min_isr]),
            ("transaction.state.log.min.isr", &[min_isr]),
            ("offsets.topic.num.partitions", &["1", "1", "2"]),
            ("transaction.state.log.num.partitions", &["1", "1", "2"]),
            ("transaction.abort.timed.out.transaction.cleanup.interval.ms", &["1000"]),
            ("group.min.session.timeout.ms", &["1000"]),
            ("group.consumer.min.session.timeout.ms", &["1000"]),
            ("group.consumer.min.heartbeat.interval.ms", &["500"]),
            ("group.consumer.heartbeat.interval.ms", &["500"]),
            ("group.consumer.session.timeout.ms", &["2500"]),
            ("log.initial.task.delay.ms", &["500"]),
            ("log.retention.check.interval.ms", &["1000"]),
            ("log.cleaner.backoff.ms", &["1000"]),
            ("leader.imbalance.check.interval.seconds", &["", "3", "10"]),
            ("metadata.log.max.record.bytes.between.snapshots", &["", "500"]),
            ("replica.fetch.backoff.ms", &["", "100", "100"]),
            ("replica.fetch.max.bytes", &["", "", "500"]),
            ("replica.high.watermark.checkpoint.interval.ms", &["", "500"]),
            ("replica.socket.timeout.ms", &["", "3000"]),
            ("request.timeout.ms", &["", "3000"]),
            ("num.replica.fetchers", &["", "", "", "2"]),
            ("max.incremental.fetch.session.cache.slots", &["", "", "", "1"]),
            ("controlled.shutdown.enable", &["", "", "", "", "", "false"]),
        ]);
        let quorum = self.sometimes(
            50,
            &[
                ("controller.quorum.fetch.timeout.ms", &["1000"]),
                ("controller.quorum.election.timeout.ms", &["400"]),
                ("controller.quorum.election.backoff.max.ms", &["400"]),
            ],
        );
        let compacted_state = self.sometimes(
            40,
            &[
                ("internal.log.segment.bytes", &["", "4000"]),
                ("log.roll.ms", &["1000", "4000"]),
                ("offsets.load.buffer.size", &["", "500"]),
                ("log.cleaner.delete.retention.ms", &["", "2000"]),
            ],
        );
        let unclean = self.sometimes(UNCLEAN_PERCENT, &[("unclean.leader.election.enable", &["true"])]);
        self.draft.settings = [always, quorum, compacted_state, unclean].into_iter().flatten().collect();
        if self.draft.cluster.contains_key("racks") && self.dice.chance(50) {
            self.draft.settings.insert(SELECTOR.to_owned(), RACK_AWARE.to_owned());
        }
    }

    fn topic(&mut self, name: &str) {
        let mut topic = self.table(&[
            ("partitions", &["1", "2", "2", "3"]),
            ("replication-factor", &["", "", "", "", "", "", "", "2"]),
            ("internal.segment.bytes", &["", "1200", "4000"]),
            ("segment.ms", &["", "700", "3000"]),
            ("flush.messages", &["", "", "", "", "1", "5"]),
            ("flush.ms", &["", "", "", "300"]),
            ("message.timestamp.type", &["", "", "", "", "LogAppendTime"]),
            ("compression.type", &["", "", "", "", "", "lz4"]),
        ]);
        topic.extend(match self.dice.below(10) {
            0 => self.table(&[("retention.ms", &["3000", "8000"])]),
            1 => self.table(&[("retention.bytes", &["3000"]), ("internal.segment.bytes", &["1200"])]),
            2 | 3 => self.table(&[
                ("cleanup.policy", &["compact"]),
                ("segment.ms", &["700"]),
                ("min.cleanable.dirty.ratio", &["0.01", ""]),
                ("delete.retention.ms", &["", "1500"]),
            ]),
            _ => Table::new(),
        });
        self.draft.topics.insert(name.to_owned(), topic);
    }

    /// The topics that producers write to.
    fn sources(&self) -> String {
        if self.draft.topics.contains_key("stock") { "orders,stock" } else { "orders" }.to_owned()
    }

    /// Batches stay below the smallest segment, which would refuse them for ever.
    fn sender(&mut self) -> Table {
        let (request, delivery) = self.dice.pick(&[("1000", "3000"), ("1000", ""), ("2000", "8000"), ("", "")]);
        self.table(&[
            ("request.timeout.ms", &[request]),
            ("delivery.timeout.ms", &[delivery]),
            ("batch.size", &["200", "900"]),
            ("linger.ms", &["", "0", "100"]),
            ("max.in.flight.requests.per.connection", &["", "", "1"]),
            ("compression.type", &["", "", "", "lz4", "snappy"]),
        ])
    }

    fn producer(&mut self, name: &str, keys: Table) {
        let rates: &[&str] = if self.draft.cluster.contains_key("fast-failover") { &["5", "10", "20"] } else { &["4"] };
        let steady = self.table(&[
            ("topics", &[&self.sources()]),
            ("rate", rates),
            ("keys", &["5", "50", ""]),
            ("tombstone-every", &["", "", "", "7"]),
        ]);
        let sender = self.sender();
        self.draft.producers.insert(name.to_owned(), [steady, keys, sender].into_iter().flatten().collect());
    }

    fn transactions(&mut self, id: &str) -> Table {
        self.table(&[
            ("transactional.id", &[id]),
            ("transaction.timeout.ms", &["2500", "2500", "10000"]),
            ("transaction-version", &["1", "", ""]),
        ])
    }

    fn producers(&mut self) {
        if self.dice.chance(50) {
            let mut keys = self.transactions("till");
            keys.extend(self.table(&[("transaction-size", &["3", "5", "12"]), ("abort-every", &["", "2", "4"])]));
            self.producer("teller", keys.clone());
            if self.dice.chance(40) {
                self.producer("heir", keys);
            }
        }
        if self.draft.producers.is_empty() || self.dice.chance(55) {
            self.producer("careful", Table::new());
        }
        if self.dice.chance(30) {
            let keys = self.table(&[("acks", &["0", "1", "1", "all"]), ("enable.idempotence", &["false"])]);
            self.producer("plain", keys);
        }
    }

    fn member(&mut self, name: &str, group: &Table, protocols: &[&str]) -> Table {
        let mut member = group.clone();
        member.extend(self.table(&[
            ("auto.offset.reset", &["earliest"]),
            ("group.protocol", protocols),
            ("group.instance.id", &["", "", "", name]),
            ("work", &["", "", "2ms"]),
            ("max.poll.records", &["", "10"]),
            ("request.timeout.ms", &["3000", "3000", ""]),
            ("metadata.max.age.ms", &["10000"]),
            ("default.api.timeout.ms", &["5000", ""]),
        ]));
        if !member.contains_key("group.protocol") {
            member.extend(self.table(&[("session.timeout.ms", &["2500"]), ("heartbeat.interval.ms", &["500"])]));
        }
        if self.draft.settings.contains_key(SELECTOR) {
            member.extend(self.table(&[("client.rack", &["a", "b", "c"])]));
        }
        member
    }

    /// A group speaks one protocol, or is on its way from one to the other.
    fn protocols(&mut self) -> &'static [&'static str] {
        self.dice.pick(&[&[""][..], &[""], &["consumer"], &["consumer"], &["", "consumer"]])
    }

    fn consumers(&mut self) {
        let has_transactions = self.draft.producers.contains_key("teller");
        let group = self.table(&[
            ("topics", &[&self.sources()]),
            ("group.id", &["readers"]),
            ("max.poll.interval.ms", &["2000", "5000", "20000"]),
            ("commit", &["auto", "background", "before", "after", "after", "after", "never"]),
            ("isolation.level", &["", "read_committed", if has_transactions { "read_committed" } else { "" }]),
        ]);
        let (protocols, is_cooperative) = (self.protocols(), self.dice.chance(40));
        for name in ["one", "two", "three"].into_iter().take(self.dice.pick(&[0, 1, 1, 2, 2, 2, 2, 3])) {
            let mut member = self.member(name, &group, protocols);
            if matches!(group["commit"].as_str(), "auto" | "background") {
                member.extend(self.table(&[("auto.commit.interval.ms", &["500"])]));
            }
            if is_cooperative && !member.contains_key("group.protocol") {
                let assignor = "org.apache.kafka.clients.consumer.CooperativeStickyAssignor";
                member.extend(self.table(&[("partition.assignment.strategy", &[assignor])]));
            }
            self.draft.consumers.insert(name.to_owned(), member);
        }
    }

    fn processors(&mut self) {
        if !self.dice.chance(30) {
            return;
        }
        self.topic("invoices");
        let group = self.table(&[
            ("from", &["orders"]),
            ("to", &["invoices"]),
            ("group.id", &["billers"]),
            ("max.poll.interval.ms", &["5000", "20000"]),
            ("offsets", &["inside", "inside", "inside", "outside"]),
            ("isolation.level", &["read_committed"]),
            ("abort-every", &["", "", "5"]),
            ("fetch.min.bytes", &["", "500"]),
        ]);
        let protocols = self.protocols();
        for name in ["biller", "clerk"].into_iter().take(self.dice.pick(&[1, 2])) {
            let keys = [self.member(name, &group, protocols), self.transactions(name), self.sender()];
            self.draft.processors.insert(name.to_owned(), keys.into_iter().flatten().collect());
        }
    }
}
