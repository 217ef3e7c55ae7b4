//! What a user's own settings do and do not survive.
//!
//! An [`Assessor`] turns properties files into scenario files, a few for each [`FaultClass`], and runs them. Every
//! verdict is what the audit counted in those runs. Rules only propose fixes, and a fix is named once the same runs,
//! from the changed files, find nothing as bad.

mod class;
mod faults;
mod harm;
mod reading;
mod remedy;
mod render;
mod report;
mod scaling;
mod search;
mod setup;
mod trial;
mod waits;

use klamm_settings::Properties;

use crate::LabError;
pub use class::FaultClass;
pub use harm::{Concern, Harm, Party};
pub use reading::{ConfigFile, Dialect};
pub use report::{Assessment, AssessmentCell, AssessmentRow, Evidence, Remainder, Remedy, SettingChange};
use setup::Setup;
use trial::Trial;

const TOPIC: &str = "orders";
const PRODUCER: &str = "shop";
/// Its group has the same name.
const CONSUMER: &str = "billing";

/// The files to assess. What they omit takes the lab's defaults.
#[derive(Clone, Debug, Default)]
pub struct ConfigFiles {
    /// In the order of [`ConfigFile::ALL`].
    pub properties: [Option<Properties>; 4],
    /// Of both clients' files. Without it, each file's keys decide.
    pub dialect: Option<Dialect>,
}

/// Settings that are valid, and that work while nothing fails.
pub struct Assessor {
    setup: Setup,
    latency: report::Latency,
}

impl Assessor {
    /// Reads the files, and runs them once without a fault.
    pub fn new(files: ConfigFiles) -> Result<Self, LabError> {
        let setup = Setup::read(files).map_err(|error| LabError::Invalid(error.to_string()))?;
        let latency = Trial::calm(&setup)?;
        Ok(Self { setup, latency })
    }

    /// The classes that apply to these settings, in the order of the table.
    pub fn classes(&self) -> Vec<FaultClass> {
        let applies = |class: &FaultClass| *class != FaultClass::ProducerCrash || self.setup.is_transactional;
        FaultClass::ALL.into_iter().filter(applies).collect()
    }

    /// Runs one class, and looks for no fix. Classes share nothing, so each may have a thread.
    pub fn survey(&self, class: FaultClass) -> Result<AssessmentRow, LabError> {
        search::Search::new(&self.setup, class).survey()
    }

    /// Runs one class, and looks for the fix of each bad cell.
    pub fn assess(&self, class: FaultClass) -> Result<AssessmentRow, LabError> {
        search::Search::new(&self.setup, class).assess()
    }

    pub fn conclude(self, mut rows: Vec<AssessmentRow>) -> Assessment {
        rows.sort_by_key(|row| row.fault);
        Assessment { cluster: self.setup.shape(), inputs: self.setup.readings.into(), latency: self.latency, rows }
    }
}
