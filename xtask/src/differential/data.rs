//! The files in `xtask/differential`: what is sent, what is not compared, and what is known to differ.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::schema::{self, Versions};

pub type Fields = Map<String, Value>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    /// Both servers' properties.
    pub settings: BTreeMap<String, String>,
    /// Patterns for the places in replies that are not compared.
    pub masked: Vec<String>,
    /// The fields that tell the items of a list apart.
    pub keys: Vec<String>,
    /// The values to try in a field, in place of those of its type. The key is its name, or its API, a dot and its name.
    pub values: BTreeMap<String, Vec<Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Api {
    pub effect: Effect,
    /// The request that steps start from, with the fields of all versions.
    pub usual: Value,
    /// The variables that a reply sets, and their fields.
    #[serde(default)]
    pub saves: BTreeMap<String, String>,
}

/// What a request may change, which says what to wait for after it.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Nothing,
    /// What is complete by the time of the reply.
    Immediate,
    Metadata,
    Transactions,
    Groups,
    /// Like `Groups`, and the reply may wait for other members.
    Rebalance,
}

pub struct Story {
    pub name: String,
    pub steps: Vec<Step>,
}

pub struct Step {
    pub api: String,
    /// How it departs from the usual request.
    pub changes: Fields,
    pub versions: Option<Versions>,
    /// Whose variables it reads and sets.
    pub actor: String,
    /// It is repeated until the reply holds this text.
    pub until: Option<String>,
    /// Whether the generator may send variations of it.
    pub varied: bool,
    /// Whether only the first round sends it.
    pub once: bool,
}

#[derive(Deserialize)]
struct WrittenStep {
    versions: Option<Value>,
    #[serde(default, rename = "as")]
    actor: String,
    until: Option<String>,
    varied: Option<bool>,
    #[serde(default)]
    once: bool,
    #[serde(default)]
    each: BTreeMap<String, Vec<Value>>,
    #[serde(flatten)]
    request: Fields,
}

pub fn folder() -> PathBuf {
    xtask::repository().join("xtask/differential")
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    serde_saphyr::from_str(&text).map_err(|error| anyhow::anyhow!("{}: {error}", path.display()))
}

pub fn stories() -> Result<Vec<Story>> {
    let mut paths =
        std::fs::read_dir(folder().join("stories"))?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    let story = |path: &PathBuf| {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let steps = read::<Vec<WrittenStep>>(path)?.into_iter().map(WrittenStep::expand).collect::<Result<Vec<_>>>();
        Ok(Story { steps: steps.with_context(|| format!("the story {name}"))?.into_iter().flatten().collect(), name })
    };
    paths.iter().map(story).collect()
}

impl WrittenStep {
    /// One step for each listed request, and for each value under `each`.
    fn expand(self) -> Result<Vec<Step>> {
        let [(api, written)] = Vec::from_iter(&self.request)[..] else {
            bail!("a step names one API, not {:?}", self.request);
        };
        let mut requests: Vec<Fields> = match written {
            Value::Array(_) => serde_json::from_value(written.clone())?,
            _ => vec![serde_json::from_value(written.clone())?],
        };
        for (field, values) in &self.each {
            let with = |request: &Fields, value: &Value| {
                request.clone().into_iter().chain([(field.clone(), value.clone())]).collect()
            };
            requests = requests.iter().flat_map(|request| values.iter().map(|value| with(request, value))).collect();
        }
        let versions =
            self.versions.map(|written| schema::versions(written.to_string().trim_matches('"'))).transpose()?;
        // A list of cases is already a set of variations.
        let varied = self.varied.unwrap_or(requests.len() == 1 && self.until.is_none());
        let step = |changes| Step {
            api: api.clone(),
            changes,
            versions: versions.clone(),
            actor: self.actor.clone(),
            until: self.until.clone(),
            varied,
            once: self.once,
        };
        Ok(requests.into_iter().map(step).collect())
    }
}
