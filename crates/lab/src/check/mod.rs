//! The checker: holds a cluster to what its settings promise. It may be asked at any moment.
//!
//! It shares no logic with the broker. Its evidence is the wire, the segment files, the applications' own history,
//! and what the nodes show and report.

mod budget;
mod deeds;
mod evidence;
mod exactly_once;
mod hanging;
mod model;
mod offsets;
mod reads;
mod records;
mod replicas;
#[cfg(test)]
mod tests;
mod transactions;
mod violation;
mod witness;

pub(crate) use budget::Budget;
use deeds::Deeds;
use evidence::Evidence;
pub(crate) use model::{Application, CANNOT_TELL, Doubt};
use violation::{Moment, Violations};
pub use violation::{Promise, Violation};
pub(crate) use witness::Witness;

use crate::Cluster;

impl Cluster {
    /// Every promise that is broken now, or was seen broken earlier, in the order of [`Promise`]. The log of a
    /// partition without a running leader is not judged.
    pub fn violations(&self) -> Vec<Violation> {
        self.clusters().flat_map(Self::own_violations).collect()
    }

    pub fn own_violations(&self) -> Vec<Violation> {
        let survey = self.survey();
        let (budget, examined) = (self.budget_now(&survey), self.examine(&survey, |_| true));
        let ledger = self.ledger.lock();
        let evidence = Evidence::gather(self, &survey, &budget, &examined, &ledger);
        let mut found = ledger.witness.noticed.clone();
        records::check(&evidence, &mut found);
        replicas::check_high_watermarks(&survey, &mut found);
        replicas::check_agreement(&evidence, &mut found);
        hanging::check(&evidence, &mut found);
        // These reason from what did not happen, so they need the whole past.
        if evidence.is_complete() {
            let deeds = Deeds::of(&evidence);
            reads::check(&evidence, &deeds, &mut found);
            transactions::check(&evidence, &deeds, &mut found);
            exactly_once::check(&evidence, &deeds, &mut found);
            offsets::check(&evidence, &mut found);
        }
        found.0.sort_by_key(|violation| violation.promise);
        found.0
    }
}
