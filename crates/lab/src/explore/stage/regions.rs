//! The stage of a seed with regions: one stretched cluster, or two and their mirror.

use indexmap::IndexMap;

use super::{RACK_AWARE, SELECTOR, Stage};
use crate::{Draft, Layout, Table};

const REGIONS: [&str; 3] = ["west", "east", "north"];
const FAR: &str = "60ms";

impl Stage<'_> {
    pub(super) fn regions(&mut self, layout: Layout) {
        let shape: &[(&str, &[&str])] = match layout {
            Layout::Stretched => &[("brokers", &["", "", "4", "6"]), ("combined", &["", "", "true"])],
            Layout::TwoSites => &[("controller-regions", &["", "", "", "west,west,east"])],
            _ => &[("controllers", &["1", "1", ""]), ("combined", &["", "true"])],
        };
        let usual = self.table(&[
            ("topology", &[layout.name().expect("a layout with regions has a name")]),
            ("fast-failover", &["true"]),
            ("wan-latency", &["", "", "2ms", FAR]),
        ]);
        self.draft.cluster = [usual, self.table(shape)].into_iter().flatten().collect();
        self.settings();
        match layout {
            Layout::ActivePassive => self.primary_and_standby(),
            Layout::ActiveActive => self.two_owners(),
            _ => self.spread(),
        }
    }

    fn spread(&mut self) {
        // A vote takes three round trips with its connection, and has half of the election timeout for them.
        if self.draft.cluster.get("wan-latency").is_some_and(|latency| latency == FAR) {
            self.draft.settings.retain(|key, _| !key.starts_with("controller.quorum."));
        }
        self.workload();
        let reads_nearby = self.dice.chance(50);
        let Draft { settings, producers, consumers, processors, .. } = &mut self.draft;
        settings.extend(reads_nearby.then(|| (SELECTOR.to_owned(), RACK_AWARE.to_owned())));
        // Each poll is a transaction. In many small batches, a round trip each, it would time out again and again.
        for processor in processors.values_mut() {
            processor
                .extend([("max.poll.records", "30"), ("batch.size", "900")].map(|(key, it)| (key.into(), it.into())));
        }
        for (clients, reads) in [(producers, false), (consumers, true), (processors, true)] {
            for client in clients.values_mut() {
                let region = self.dice.pick(&REGIONS);
                let keys = ["region"].into_iter().chain((reads && reads_nearby).then_some("client.rack"));
                client.extend(keys.map(|key| (key.to_owned(), region.to_owned())));
            }
        }
    }

    fn primary_and_standby(&mut self) {
        self.workload();
        self.mirror();
        let way_back = self.sometimes(50, &[("east->west.enabled", &["true"])]);
        self.draft.mirror.extend(way_back);
        if self.dice.chance(40) {
            let group = self.table(&[
                ("region", &["east"]),
                ("topics", &["west.orders"]),
                ("commit", &["after"]),
                ("max.poll.interval.ms", &["5000"]),
            ]);
            let protocols = self.protocols();
            let member = self.member("abroad", &group, protocols);
            self.draft.consumers.insert("abroad".to_owned(), member);
        }
    }

    /// Each region gets a workload of its own, under names that begin with the region's.
    fn two_owners(&mut self) {
        for region in &REGIONS[..2] {
            let frame = Draft { cluster: self.draft.cluster.clone(), ..Draft::default() };
            let mut local = Stage { dice: self.dice, draft: frame };
            local.workload();
            let Draft { topics, mut producers, mut consumers, processors, .. } = local.draft;
            // Two regions' records cost the simulator four topics' worth.
            producers.values_mut().for_each(|producer| producer.extend([("rate".to_owned(), "4".to_owned())]));
            let both = ("topics".to_owned(), "west.orders,east.orders".to_owned());
            consumers = settle(consumers, region, '-');
            consumers.values_mut().for_each(|consumer| consumer.extend([both.clone()]));
            self.draft.consumers.extend(consumers);
            self.draft.topics.extend(settle(topics, region, '.'));
            self.draft.producers.extend(settle(producers, region, '-'));
            self.draft.processors.extend(settle(processors, region, '-'));
        }
        self.mirror();
    }

    fn mirror(&mut self) {
        self.draft.mirror = self.table(&[
            ("consumer.isolation.level", &["", "read_committed"]),
            ("offset.flush.interval.ms", &["", "", "300", "5000"]),
            ("offset.lag.max", &["", "0", "5"]),
            ("sync.group.offsets.enabled", &["", "", "true"]),
            ("emit.heartbeats.enabled", &["", "", "", "true"]),
            ("offset-syncs.topic.location", &["", "", "target"]),
            ("request.timeout.ms", &["2000", "2000", ""]),
            ("producer.batch.size", &["", "300", "900"]),
        ]);
        if self.draft.mirror.contains_key("sync.group.offsets.enabled") {
            self.draft.mirror.insert("sync.group.offsets.interval.seconds".to_owned(), "1".to_owned());
        }
    }
}

/// Puts topics or clients in a region, and its name before theirs and before those that they mention.
fn settle(section: IndexMap<String, Table>, region: &str, joint: char) -> IndexMap<String, Table> {
    let rename = |(key, value): (String, String)| {
        let joint = match key.as_str() {
            "topics" | "from" | "to" => '.',
            "group.id" | "transactional.id" => '-',
            _ => return (key, value),
        };
        (key, Vec::from_iter(value.split(',').map(|name| format!("{region}{joint}{name}"))).join(","))
    };
    let place =
        |keys: Table| [("region".to_owned(), region.to_owned())].into_iter().chain(keys.into_iter().map(rename));
    section.into_iter().map(|(name, keys)| (format!("{region}{joint}{name}"), place(keys).collect())).collect()
}
