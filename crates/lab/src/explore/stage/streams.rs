//! The topics, producers and instances of a seed that runs a Streams example with exactly-once.
//!
//! The model has to see every record, so these topics keep all of theirs, and no election is unclean.

use super::Stage;
use crate::Table;

impl Stage<'_> {
    pub(super) fn streams(&mut self) {
        self.draft.cluster.insert("fast-failover".to_owned(), "true".to_owned());
        self.draft.settings.shift_remove("unclean.leader.election.enable");
        let (mut app, inputs, outputs): (_, &[&str], &[&str]) = match self.dice.below(4) {
            0 | 1 => (self.table(&[("app", &["totals"])]), &["payments"], &["totals"]),
            2 => (self.clicks("rates"), &["clicks"], &["click-rates"]),
            _ => (self.clicks("rates,pairs"), &["clicks", "views"], &["click-rates", "click-pairs"]),
        };
        let partitions = self.dice.pick(&["1", "2", "2", "3"]);
        for name in inputs.iter().chain(outputs) {
            let topic = self.table(&[("partitions", &[partitions]), ("segment.ms", &["", "3000"])]);
            self.draft.topics.insert(name.to_string(), topic);
        }
        inputs.iter().for_each(|topic| self.feeder(topic));
        app.extend(self.table(&[
            ("processing.guarantee", &["exactly_once_v2"]),
            ("commit.interval.ms", &["", "500", "500", "1000"]),
            ("statestore.cache.max.bytes", &["", "0"]),
            ("num.standby.replicas", &["", "1"]),
            ("acceptable.recovery.lag", &["", "", "10"]),
            ("repartition.purge.interval.ms", &["2000"]),
            ("transaction.timeout.ms", &["2500", "2500", ""]),
            ("session.timeout.ms", &["2500"]),
            ("heartbeat.interval.ms", &["500"]),
            ("max.poll.interval.ms", &["5000", "20000"]),
            ("request.timeout.ms", &["1000", "2000"]),
            ("batch.size", &["200", "900"]),
        ]));
        for name in ["ada", "ben", "cem"].into_iter().take(self.dice.pick(&[1, 2, 2, 3])) {
            let threads = self.table(&[("num.stream.threads", &["", "", "2"])]);
            self.draft.streams.insert(name.to_owned(), app.clone().into_iter().chain(threads).collect());
        }
    }

    /// Windows are short, so that many close during a storm.
    fn clicks(&mut self, parts: &str) -> Table {
        let mut app = self.table(&[("app", &["clicks"]), ("parts", &[parts]), ("window", &["2s", "5s"])]);
        app.extend(self.table(&[("grace", &["0s", "1s"])]));
        if parts.contains("pairs") {
            app.extend(self.table(&[("within", &["500ms", "1s"]), ("repartition", &["", "true", "true"])]));
        }
        app
    }

    fn feeder(&mut self, topic: &str) {
        let (name, keys) = (format!("to-{topic}"), self.dice.pick(&["3", "8"]));
        let mut producer = self.table(&[("topic", &[topic]), ("rate", &["4", "8"]), ("keys", &[keys])]);
        producer.extend(match topic {
            "payments" => self.table(&[("amounts", &["100"])]),
            _ => self.table(&[("disorder", &["", "3s", "3s"])]),
        });
        if self.dice.chance(30) {
            producer.extend(self.transactions(&name));
            producer.extend(self.table(&[("transaction-size", &["4"]), ("abort-every", &["3"])]));
        }
        producer.extend(self.sender());
        self.draft.producers.insert(name, producer);
    }
}
