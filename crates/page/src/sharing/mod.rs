//! Runs as links and as scenario files, and the runs that can be opened.

mod catalogue;
mod export;
mod link;
#[cfg(test)]
mod tests;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use klamm_lab::internal::{Input, Scenario, Setup, Stage, Stamp};
use serde::{Deserialize, Serialize};

pub use catalogue::catalogue;
pub use export::{Deed, export};
pub use link::{link, seal};

use crate::protocol::{Opening, Source};

/// A private run has the limits of a lab with this `--memory`, whatever a link asks for.
const PRIVATE_MIB: u32 = 512;
/// As in `klamm run`.
const DEFAULT_SEED: u64 = 1;

/// All that decides a run up to some point.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Script {
    pub setup: Setup,
    /// Each with the stamp at which it was applied. Polls that changed nothing are left out.
    pub inputs: Vec<(Stamp, Input)>,
    /// Where it ends, and the trace hash there. `None` for a run that is yet to be made.
    pub end: Option<(Stamp, u64)>,
}

/// Refuses [`Opening::Live`], and says what is wrong with a link, a file or a setting.
pub fn script(opening: &Opening) -> Result<Script, String> {
    let unmade = |setup| Script { setup, inputs: Vec::new(), end: None };
    let mut script = match opening {
        Opening::Live => return Err("there is no live lab here".to_owned()),
        Opening::Free { topology, brokers, seed, fast_failover, settings } => {
            let no_seed = |_| format!("{seed:?} is not a seed; give a whole number from 0 to {}", u64::MAX);
            let stage = Stage::Topology { name: topology.clone(), brokers: *brokers };
            let setup = Setup::new(stage, seed.parse().map_err(no_seed)?);
            unmade(Setup { fast_failover: *fast_failover, settings: settings.clone(), ..setup })
        }
        Opening::Scenario { id } => unmade(with_its_own_seed(Stage::BuiltIn { id: id.clone() })?),
        Opening::File { name, base64 } => {
            unmade(with_its_own_seed(Stage::File { name: name.clone(), contents: decoded(name, base64)? })?)
        }
        Opening::Contrast { name, base64 } => {
            let contents = base64.as_ref().map(|base64| decoded(name, base64)).transpose()?;
            unmade(with_its_own_seed(Stage::Contrast { name: name.clone(), contents })?)
        }
        Opening::Link { link } => link::read(link)?,
    };
    script.setup.memory_mib = PRIVATE_MIB;
    Ok(script)
}

fn decoded(name: &str, base64: &str) -> Result<Vec<u8>, String> {
    BASE64_STANDARD.decode(base64).map_err(|error| format!("{name:?} is not Base64: {error}"))
}

/// `None` for a bare topology.
pub fn source(stage: &Stage) -> Option<Source> {
    let (name, contents) = match stage {
        Stage::Topology { .. } => return None,
        Stage::BuiltIn { id } => (id, None),
        Stage::File { name, contents } => (name, Some(contents)),
        Stage::Contrast { name, contents } => (name, contents.as_ref()),
    };
    let text = contents.map_or_else(|| Scenario::built_in_copy(name).ok(), |contents| Scenario::text_of(contents))?;
    Some(Source { name: name.clone(), is_built_in: contents.is_none(), text })
}

fn with_its_own_seed(stage: Stage) -> Result<Setup, String> {
    let setup = Setup::new(stage, DEFAULT_SEED);
    let seed = setup.scenario().map_err(|error| error.to_string())?.seed;
    Ok(Setup { seed: seed.unwrap_or(DEFAULT_SEED), ..setup })
}

fn has_outside_clients(script: &Script) -> bool {
    use Input::{Closed, Opened, Received, Registry, Testify, Written};
    let is_theirs = |input: &Input| {
        matches!(
            input,
            Opened { .. } | Received { .. } | Written { .. } | Closed { .. } | Testify { .. } | Registry { .. }
        )
    };
    script.inputs.iter().any(|(_, input)| is_theirs(input))
}
