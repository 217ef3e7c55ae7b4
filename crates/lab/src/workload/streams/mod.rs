//! Instances of the shipped example applications, which run on `klamm-streams` as they do on a real machine.

mod verify;
mod words;

use klamm_examples::Example;
use klamm_host::Address;

pub use words::StreamsTrait;

use super::regions::REGION;
use super::values::{Read, fault};
use super::{ClientKind, ClientPlan};
use crate::REGISTRY_URL;
use crate::action::{missing, suggestion};
use crate::settings::{self, SettingFault};

pub(super) const APP: &str = "app";
pub(super) const APPLICATION_ID: &str = "application.id";

/// A Streams instance's plan, checked.
pub(super) struct Instance {
    pub example: Example,
    /// With those that the lab adds.
    pub settings: Vec<(String, String)>,
    pub warnings: Vec<String>,
}

impl Instance {
    pub fn read(plan: &ClientPlan, bootstrap: &[Address]) -> Read<Self> {
        let example = plan.example()?;
        let given = Vec::from_iter(plan.keys.iter().filter(|(key, _)| !plan.kind.owns(key)).cloned());
        let own = || plan.kind.own_keys().iter().map(|(own, _)| *own);
        let mut bare = given.iter().map(|(key, _)| key).filter(|key| !key.contains('.'));
        if let Some((key, close)) = bare.find_map(|key| Some((key, suggestion(key, own())?))) {
            return Err(fault(key, format!("unknown key {key:?}; did you mean `{close}`?")));
        }
        let (settings, warnings) = settings::streams(&plan.name, example.name(), &given, bootstrap)?;
        Ok(Self { example, settings, warnings })
    }
}

impl ClientPlan {
    /// The example that a Streams instance runs, with its options.
    pub(crate) fn example(&self) -> Read<Example> {
        let Some(name) = self.get(APP) else {
            let message = format!("streams {:?} needs an `app` to run: {}", self.name, Example::NAMES.join(", "));
            return Err(SettingFault { key: None, message });
        };
        missing("app", name, Example::NAMES).map_err(|message| fault(APP, message))?;
        let mut example = Example::named(name).expect("it is among the names");
        if let Example::Orders(options) = &mut example {
            options.registry_url = REGISTRY_URL.to_owned();
        }
        for (key, value) in
            self.keys.iter().filter(|(key, _)| ![APP, REGION].contains(&key.as_str()) && self.kind.owns(key))
        {
            if !example.set(key, value).map_err(|message| fault(key, message))? {
                return Err(fault(key, format!("the app `{name}` has no `{key}`; remove it")));
            }
        }
        Ok(example)
    }

    /// Whether it is a Streams instance that promises to apply each record once.
    pub(crate) fn is_exactly_once_streams(&self) -> bool {
        self.kind == ClientKind::Streams && self.get("processing.guarantee") == Some("exactly_once_v2")
    }
}
