//! MirrorMaker 2's `mm2.properties`. `keys` says what each key is, `file` finds the one that counts, and `flow` and
//! `clients` read the values.

mod clients;
mod file;
mod flow;
mod keys;

use std::fmt;

use klamm_host::Host;
use klamm_settings::Properties;

pub(crate) use clients::Clients;
use file::File;
pub use flow::Flow;
pub(crate) use flow::{OwnTopic, Pulse};

use crate::naming::circles::{self, Verdict};

/// Every pair of clusters can have heartbeats, and so connections.
const MOST_CLUSTERS: usize = 32;

/// The flows of one file, checked.
#[derive(Clone)]
pub struct Config {
    clusters: Vec<String>,
    flows: Vec<Flow>,
    pulses: Vec<Pulse>,
    warnings: Vec<String>,
}

/// Why a file cannot be used. It never holds a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ConfigError {
    /// The key to blame, as it was written.
    pub key: Option<String>,
    /// It names the key, and in a file the line.
    pub message: String,
}

impl Config {
    /// Reads the bytes of the file called `file`.
    pub fn parse(file: &str, bytes: &[u8]) -> Result<Self, ConfigError> {
        let properties = Properties::parse(file, bytes)
            .map_err(|error| ConfigError { key: None, message: format!("{}: {}", error.origin, error.reason) })?;
        Self::read(&properties)
    }

    /// A later pair overrides an earlier one with the same key.
    pub fn from_pairs(pairs: &[(String, String)]) -> Result<Self, ConfigError> {
        Self::read(&Properties::from_pairs("mirror settings", pairs.iter().cloned()))
    }

    /// Those that are enabled, in the order of `clusters`.
    pub fn flows(&self) -> &[Flow] {
        &self.flows
    }

    /// One for each key that does not do what its writer may expect.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Fails unless each of `targets` is a cluster, and some flow leads to one of them. None means all.
    pub fn check_targets(&self, targets: &[String]) -> Result<(), ConfigError> {
        let refuse = |message| Err(ConfigError { key: None, message });
        if let Some(unknown) = targets.iter().find(|target| !self.clusters.contains(target)) {
            return refuse(format!("there is no cluster {unknown:?}; the file has {}", self.clusters.join(", ")));
        }
        if self.flows.is_empty() {
            let [first, second, ..] = &self.clusters[..] else { unreachable!("a file has two clusters") };
            return refuse(format!("no flow is enabled; add a line such as {first}->{second}.enabled = true"));
        }
        if self.flows_to(targets).next().is_none() && self.pulses_to(targets).next().is_none() {
            return refuse(format!("nothing is written to {}", targets.join(" or ")));
        }
        Ok(())
    }

    /// Reads the keys and certificates of the clusters that `targets` need, so that a mistake shows at the start.
    pub fn load_tls(&self, host: &Host, targets: &[String]) -> Result<(), ConfigError> {
        let of_flows = self.flows_to(targets).flat_map(|flow| [&flow.from, &flow.to]);
        for Clients { alias, consumer, producer, admin } in of_flows.chain(self.pulses_to(targets).map(|it| &it.to)) {
            let loaded = [&consumer.client, &producer.client, &admin.client].map(|it| it.credentials.load(host));
            if let Some(error) = loaded.into_iter().find_map(Result::err) {
                return Err(ConfigError { key: None, message: format!("for cluster {alias}, {error}") });
            }
        }
        Ok(())
    }

    /// Those that lead to one of `targets`. None means all.
    pub fn flows_to(&self, targets: &[String]) -> impl Iterator<Item = &Flow> {
        self.flows.iter().filter(move |flow| is_among(flow.target(), targets))
    }

    pub(crate) fn pulses_to(&self, targets: &[String]) -> impl Iterator<Item = &Pulse> {
        self.pulses.iter().filter(move |pulse| is_among(&pulse.target, targets))
    }

    fn read(properties: &Properties) -> Result<Self, ConfigError> {
        let file = File::new(properties, aliases(properties)?);
        keys::check(&file)?;
        let (mut flows, mut pulses) = (Vec::new(), Vec::new());
        for source in &file.clusters {
            for target in file.clusters.iter().filter(|target| *target != source) {
                let pair = file.pair(source, target);
                flows.extend(Flow::read(&pair)?);
                pulses.extend(Pulse::read(&pair)?);
            }
        }
        refuse_circles(&flows)?;
        Ok(Self { flows, pulses, warnings: file.warnings(), clusters: file.clusters })
    }
}

fn is_among(cluster: &str, targets: &[String]) -> bool {
    targets.is_empty() || targets.iter().any(|target| target == cluster)
}

fn aliases(properties: &Properties) -> Result<Vec<String>, ConfigError> {
    let file = File::new(properties, Vec::new());
    let list = properties.get("clusters").unwrap_or_default();
    let aliases: Vec<_> = list.split(',').map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect();
    if aliases.is_empty() {
        return Err(file.error("clusters", "must be set, such as clusters = west, east"));
    }
    for (index, alias) in aliases.iter().enumerate() {
        if !is_fit_for_a_name(alias) {
            return Err(file.invalid("clusters", "commas part the aliases, which may hold letters, digits, . _ and -"));
        }
        if aliases[..index].contains(alias) {
            return Err(file.invalid("clusters", "it names a cluster twice"));
        }
    }
    if !(2..=MOST_CLUSTERS).contains(&aliases.len()) {
        return Err(file.invalid("clusters", &format!("it must name from 2 to {MOST_CLUSTERS} clusters")));
    }
    Ok(aliases)
}

/// Whether it can be part of a topic's name, and leaves room for the rest.
fn is_fit_for_a_name(part: &str) -> bool {
    (1..=64).contains(&part.len()) && part.bytes().all(|it| it.is_ascii_alphanumeric() || b"._-".contains(&it))
}

fn refuse_circles(flows: &[Flow]) -> Result<(), ConfigError> {
    let message = match circles::check(&flows.iter().map(|flow| &flow.naming).collect::<Vec<_>>()) {
        Ok(()) => return Ok(()),
        Err(Verdict::TooIntricate) => {
            "the flows' patterns are too intricate to rule out a circle; simplify topics and topics.exclude".to_owned()
        }
        Err(Verdict::Circle(stops)) => {
            let flows: Vec<_> = stops.windows(2).map(|pair| format!("{}->{}", pair[0].0, pair[1].0)).collect();
            let copies: Vec<_> = stops[1..].iter().map(|(cluster, name)| format!("to {cluster} as {name:?}")).collect();
            format!(
                "the flows {} would copy in a circle: a topic {:?} on {} would go {}. Give them patterns that do not \
                 overlap (topics, topics.exclude), or the default replication policy with one separator",
                flows.join(", "),
                stops[0].1,
                stops[0].0,
                copies.join(", then "),
            )
        }
    };
    Err(ConfigError { key: None, message })
}

impl fmt::Debug for Config {
    // Settings are left out, since some may be secrets.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config").field("flows", &self.flows).finish_non_exhaustive()
    }
}
