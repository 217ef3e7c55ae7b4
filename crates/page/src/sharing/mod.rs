//! Runs as links and as scenario files, and the runs that can be opened.

use klamm_lab::internal::{Input, Setup, Stamp};

use crate::protocol::{Catalogue, Exported, Opening};

/// All that decides a run up to some point.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Script {
    pub setup: Setup,
    /// Each with the stamp at which it was applied. Polls that changed nothing are left out.
    pub inputs: Vec<(Stamp, Input)>,
    /// Where it ends, and the trace hash there. `None` for a run that is yet to be made.
    pub end: Option<(Stamp, u64)>,
}

/// An action that was taken in a run, by a scenario or by anyone else.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Deed {
    Action { text: String, began: Stamp, ended: Option<Stamp>, has_failed: bool },
    Narration(String),
}

/// Refuses [`Opening::Live`], and says what is wrong with a link, a file or a setting.
pub fn script(opening: &Opening) -> Result<Script, String> {
    Err("not written yet".to_owned())
}

/// Refuses a run that outside clients have taken part in.
pub fn link(script: &Script) -> Result<String, String> {
    Err("not written yet".to_owned())
}

/// `ready` is where the run's set-up ended, and `until` where the file should.
pub fn export(script: &Script, deeds: &[Deed], ready: Stamp, until: Stamp) -> Result<Exported, String> {
    Err("not written yet".to_owned())
}

pub fn catalogue() -> Catalogue {
    Catalogue { version: String::new(), modules: Vec::new(), topologies: Vec::new(), phases: Vec::new() }
}
