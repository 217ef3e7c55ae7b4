//! Turns a move into steps, by filling its blanks with what the scenario has.

use std::collections::BTreeMap;

use super::cast::{Cast, TRANSACTIONAL_ID, Topic, value};
use super::dice::Dice;
use super::site::Site;
use crate::action::{Ids, Quoted};
use crate::topology::controller_number;
use crate::{ClientKind, ClientPlan, Draft, Layout, Region, Topology};

const APIS: [&str; 14] = [
    "produce",
    "fetch",
    "metadata",
    "list-offsets",
    "find-coordinator",
    "join-group",
    "sync-group",
    "consumer-group-heartbeat",
    "offset-commit",
    "offset-fetch",
    "init-producer-id",
    "add-partitions-to-txn",
    "txn-offset-commit",
    "end-txn",
];

/// Quick blows land in the middle of elections and recoveries, and slow ones let sessions and lag limits run out.
const LULLS_MS: [&[u64]; 3] = [&[0, 3, 50, 400, 1000, 2500], &[1, 2, 4, 8, 16, 100, 2000], &[500, 1500, 2500]];

const FAIL_BACK: &str = "fail back";

pub(super) struct Words {
    pub dice: Dice,
    cast: Cast,
    sites: Vec<Site>,
    /// The one that the move at hand is aimed at.
    site: usize,
    /// The cluster that its clients have left, if the failovers so far went as they were asked.
    deserted: Option<Region>,
    flush_ms: u64,
    session_ms: u64,
    lag_ms: u64,
    lulls_ms: &'static [u64],
    /// The brokers so far, those that steps add included.
    roster: u32,
    /// No topic has grown beyond this.
    most_partitions: u32,
    /// The nouns of the move at hand.
    nouns: BTreeMap<&'static str, String>,
}

impl Words {
    pub fn new(mut dice: Dice, draft: &Draft, topology: Topology) -> Self {
        let cast = Cast::of(draft);
        let setting =
            |key, fast, usual| value(&draft.settings, key).unwrap_or(if topology.fast_failover { fast } else { usual });
        let site = |name| Site::new(&mut dice, draft, &cast, name, &topology);
        Self {
            sites: topology.cluster_names().into_iter().map(site).collect(),
            site: 0,
            deserted: None,
            flush_ms: value(&draft.mirror, "offset.flush.interval.ms").unwrap_or(1000),
            session_ms: setting("broker.session.timeout.ms", 1500, 9000),
            lag_ms: setting("replica.lag.time.max.ms", 2000, 30_000),
            lulls_ms: dice.pick(&LULLS_MS),
            roster: topology.first_brokers(),
            most_partitions: cast.topics.iter().map(|topic| topic.partitions).max().unwrap_or(0),
            nouns: BTreeMap::new(),
            dice,
            cast,
        }
    }

    /// How long a dead broker goes unnoticed.
    pub fn session_ms(&self) -> u64 {
        self.session_ms
    }

    /// `None` if the scenario lacks something that the move needs.
    pub fn spell(&mut self, pattern: &str) -> Option<Vec<String>> {
        self.choose_nouns();
        let mut steps = Vec::new();
        for step in pattern.split(';').map(str::trim) {
            let (is_optional, step) = step.strip_prefix('?').map_or((false, step), |step| (true, step));
            let step = self.dice.pick(&Vec::from_iter(step.split(" or ")));
            match self.fill(step) {
                None if !is_optional => return None,
                filled => steps.extend(filled.filter(|_| !is_optional || self.dice.chance(50))),
            }
        }
        self.roster += steps.iter().filter(|step| step.starts_with("add broker")).count() as u32;
        if let Some(last) = steps.iter().rfind(|step| step.starts_with("fail over") || *step == FAIL_BACK) {
            let active = self.nouns.get("active").filter(|_| last != FAIL_BACK);
            self.deserted = active.and_then(|name| self.cast.shape.region(name).ok());
        }
        Some(steps.into_iter().map(|step| self.sites[self.site].aim(step)).collect())
    }

    fn fill(&mut self, mut step: &str) -> Option<String> {
        let mut filled = String::new();
        while let Some((before, rest)) = step.split_once('{') {
            let (blank, after) = rest.split_once('}').expect("a blank is closed");
            filled.extend([before, &self.word(blank)?]);
            step = after;
        }
        Some(filled + step)
    }

    fn word(&mut self, blank: &str) -> Option<String> {
        let dice = &mut self.dice;
        let ms = match blank {
            "blink" => dice.pick(&[0, 1, 2, 5, 10, 30]),
            "moment" => dice.pick(&[120, 250, 500]),
            "lull" => dice.pick(self.lulls_ms) * (self.session_ms / 3000).max(1),
            "fenced" => self.session_ms + dice.pick(&[100, 300, 600]),
            "lagged" => self.lag_ms * 3 / 2 + 100,
            // A client's request, a member's session and a transaction, as the generator's own clients have them.
            "timeout" => dice.pick(&[1300, 2300]),
            "expired" => 3000,
            "overdue" => 4000,
            // The mirror has had a turn to save its position.
            "saved" => self.flush_ms.min(5000) + 300,
            "held" => return Some("wait until held is at least 1 timeout 2s".to_owned()),
            "api" => return Some(dice.pick(&APIS).to_owned()),
            "wider" => {
                self.most_partitions += 1;
                return Some(self.most_partitions.to_string());
            }
            "replicas" => return self.replicas(),
            _ if blank.contains('|') => return Some(dice.pick(&Vec::from_iter(blank.split('|'))).to_owned()),
            _ => return self.nouns.get(blank).cloned(),
        };
        Some(format!("{ms}ms"))
    }

    fn replicas(&mut self) -> Option<String> {
        let Site { topics, topology, .. } = &self.sites[self.site];
        let count = topics.iter().find(|topic| Some(&topic.name) == self.nouns.get("topic"))?.replicas;
        Some(Ids(self.dice.shuffled(topology.broker_ids()).get(..count as usize)?).to_string())
    }

    fn choose_nouns(&mut self) {
        self.nouns.clear();
        if self.sites.len() > 1 {
            self.site = self.dice.below(self.sites.len() as u32) as usize;
        }
        if let Some(Topic { name, partitions, min_isr, .. }) = self.dice.any(&self.sites[self.site].topics) {
            let index = self.dice.below(partitions);
            self.nouns.insert("partition", format!("{name}-{index}"));
            self.choose_flow(&name, index);
            self.nouns.insert("stricter", self.dice.pick(&[min_isr, min_isr.max(3)]).to_string());
            self.nouns.insert("topic", name);
        }
        self.choose_clients();
        self.choose_nodes();
        self.choose_regions();
    }

    /// The one that copies this partition, if any does.
    fn choose_flow(&mut self, topic: &str, index: u32) {
        let source = self.sites[self.site].name;
        let is_its_copy = |copy: &&Topic| copy.original.as_deref() == Some(topic) && copy.cluster != source;
        let copy = self.cast.copies.iter().find(is_its_copy);
        if let Some((copy, flow)) = copy.zip(self.cast.flows.iter().find(|flow| Some(&*flow.source) == source)) {
            self.nouns.extend([
                ("flow", flow.to_string()),
                ("copier", format!("client {}", flow.client())),
                ("copy", format!("{}-{index}", copy.name)),
                ("target", flow.target.clone()),
            ]);
        }
    }

    fn choose_regions(&mut self) {
        let Site { name, topology, .. } = &self.sites[self.site];
        let mut regions = self.dice.shuffled(topology.regions().iter().copied());
        regions.sort_by_key(|region| Some(*region) != *name);
        let [region, elsewhere, ..] = regions[..] else { return };
        let mut nouns = vec![("region", region), ("elsewhere", elsewhere)];
        match topology.layout {
            _ if self.deserted.is_some() => nouns.push(("return", FAIL_BACK)),
            Layout::ActivePassive => nouns.extend(["active", "standby"].into_iter().zip(topology.regions().to_vec())),
            Layout::ActiveActive => nouns.extend([("active", region), ("standby", elsewhere)]),
            _ => {}
        }
        self.nouns.extend(nouns.into_iter().map(|(noun, word)| (noun, word.to_owned())));
        // A broker's disk must not go with its controller's.
        let verb = if topology.combined { "kill" } else { "power-off" };
        if topology.controller_ids().any(|id| topology.region_of(id) == Some(region)) {
            self.nouns
                .extend([("seat", region.to_owned()), ("silence", format!("{verb} all controllers in {region}"))]);
        }
    }

    fn choose_clients(&mut self) {
        let Self { dice, cast, nouns, sites, site, deserted, .. } = self;
        let here = sites[*site].name;
        let is_here = |client: &ClientPlan| deserted.map_or(cast.home_of(client) == here, |left| here != Some(left));
        let mut any = |fits: &dyn Fn(&ClientPlan) -> bool| {
            dice.any(&Vec::from_iter(cast.clients.iter().filter(|client| is_here(client) && fits(client))))
        };
        let full_name = |client: &ClientPlan| format!("{} {}", client.kind, client.name);
        if let Some(client) = any(&|_| true) {
            nouns.extend([("client", format!("client {}", client.name)), ("actor", full_name(client))]);
        }
        nouns.extend(any(&|client| client.kind.produces()).map(|client| ("producer", client.name.clone())));
        nouns
            .extend(any(&|client| client.kind == ClientKind::Consumer).map(|client| ("consumer", client.name.clone())));
        if let Some(member) = any(&|client| client.kind.consumes()) {
            let is_inside = member.get(TRANSACTIONAL_ID).is_some() && member.get("offsets") != Some("outside");
            nouns.extend([
                ("member", full_name(member)),
                ("reader", member.name.clone()),
                ("group", Quoted(member.group()).to_string()),
                ("commit", if is_inside { "txn-offset-commit" } else { "offset-commit" }.to_owned()),
            ]);
        }
        if let Some(instance) = any(&|client| client.kind == ClientKind::Streams) {
            let pairs = instance.keys.iter().map(|(key, value)| Quoted(&format!("{key}={value}")).to_string());
            nouns.extend([
                ("instance", instance.name.clone()),
                ("application", Quoted(instance.group()).to_string()),
                ("recruit", "recruit".to_owned()),
                ("keys", Vec::from_iter(pairs).join(" ")),
            ]);
        }
        if let Some(writer) = any(&|client| client.get(TRANSACTIONAL_ID).is_some()) {
            let id = writer.get(TRANSACTIONAL_ID);
            nouns.extend([("transactor", full_name(writer)), ("writer", writer.name.clone())]);
            nouns.extend(id.map(|id| ("transactional-id", Quoted(id).to_string())));
            let heir = any(&|client| client.get(TRANSACTIONAL_ID) == id && client.name != writer.name);
            nouns.extend(heir.map(|heir| ("heir", full_name(heir))));
        }
    }

    fn choose_nodes(&mut self) {
        let Self { dice, sites, site, nouns, .. } = self;
        let Site { topology, fragile, wipeable, .. } = &sites[*site];
        let brokers = dice.shuffled(topology.broker_ids().map(|id| id.to_string()));
        nouns.extend(["broker", "other", "third"].into_iter().zip(brokers));
        nouns.extend(dice.any(&topology.racks).map(|rack| ("rack", Quoted(&rack).to_string())));
        let controller = controller_number(dice.pick(&Vec::from_iter(topology.controller_ids())));
        nouns.extend([("controller", controller.to_string()), ("newcomer", (self.roster + 1).to_string())]);

        let roles = [
            ("broker", "broker"),
            ("broker", "other"),
            ("controller", "controller"),
            ("leader", "partition"),
            ("leader", "partition"),
            ("follower", "partition"),
            ("coordinator", "group"),
            ("transaction-coordinator", "transactional-id"),
        ];
        let nodes = roles.into_iter().filter_map(|(role, noun)| Some(format!("{role} {}", nouns.get(noun)?)));
        let node = dice.pick(&Vec::from_iter(nodes.chain(["active controller".to_owned()])));
        nouns.insert("node", node);

        if let Some(id) = dice.any(fragile) {
            let may_wipe = topology.controller_ids().all(|controller| controller != id) || *wipeable == Some(id.0);
            let verb = if may_wipe && dice.chance(50) { "wipe" } else { "power-off" };
            let spare = nouns["broker"].clone();
            nouns.extend([("fragile", id.to_string()), ("lose", format!("{verb} broker {id}")), ("spare", spare)]);
        }
        if !topology.combined {
            let wipe = wipeable.map(|number| format!("wipe controller {number}")).filter(|_| dice.chance(40));
            let power_off = [format!("power-off controller {controller}"), "power-off all controllers".to_owned()];
            nouns.insert("lose-controller", wipe.unwrap_or_else(|| dice.pick(&power_off)));
        }
    }
}
