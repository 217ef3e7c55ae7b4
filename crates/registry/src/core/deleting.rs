//! A soft delete hides a version and leaves its id readable. A hard delete removes one that is soft-deleted.

use super::state::{Seen, Which};
use super::{Code, Decision, Failure, Outcome, Record, State, Version};

impl State {
    pub(super) fn delete_version(&self, subject: &str, which: Which, is_permanent: bool) -> Outcome {
        let seen = if which == Which::Latest && !is_permanent { Seen::Live } else { Seen::All };
        let target = self.version(subject, which, seen)?;
        let name = format!("Version {} of subject '{subject}'", target.version);
        match (is_permanent, target.deleted) {
            (true, false) => return Err(Code::VersionNotSoftDeleted.because(name + " must be soft-deleted first")),
            (false, true) => {
                return Err(Code::VersionSoftDeleted.because(name + " is soft-deleted; set permanent=true"));
            }
            _ => self.check_deletable(subject, &[target])?,
        }
        let mut records = match is_permanent {
            true => self.removals(&[target]),
            false => vec![Record::Schema(Version { deleted: true, ..target.clone() })],
        };
        if self.versions(subject, Seen::Live).all(|live| live.version == target.version) {
            records.extend(self.farewells(subject));
        }
        Decision::write(records, target.version)
    }

    pub(super) fn delete_subject(&self, subject: &str, is_permanent: bool) -> Outcome {
        let up_to = self.latest(subject, Seen::All)?.version;
        let name = format!("Subject '{subject}'");
        let targets: Vec<_> = match (is_permanent, self.latest(subject, Seen::Live).is_ok()) {
            (true, true) => return Err(Code::SubjectNotSoftDeleted.because(name + " must be soft-deleted first")),
            (false, false) => {
                return Err(Code::SubjectSoftDeleted.because(name + " is soft-deleted; set permanent=true"));
            }
            (true, false) => self.versions(subject, Seen::Deleted).collect(),
            (false, true) => self.versions(subject, Seen::Live).collect(),
        };
        self.check_deletable(subject, &targets)?;
        let mut records = match is_permanent {
            true => self.removals(&targets),
            // It covers the deleted ones too, since compaction drops the record that deleted them.
            false => vec![Record::DeleteSubject { subject: subject.to_owned(), up_to }],
        };
        records.extend(self.farewells(subject));
        Decision::write(records, Vec::from_iter(targets.iter().map(|target| target.version)))
    }

    fn check_deletable(&self, subject: &str, targets: &[&Version]) -> Result<(), Failure> {
        self.check_writable(Some(subject))?;
        for target in targets {
            // A soft-deleted schema is still read by its id, and needs what it refers to.
            let mut ids = self.referrers(target, if target.deleted { Seen::All } else { Seen::Live });
            ids.retain(|id| self.holders(*id).any(|holder| !targets.contains(&holder)));
            if !ids.is_empty() {
                let version = target.version;
                let cause = format!("Version {version} of subject '{subject}' is referenced by the schemas {ids:?}");
                return Err(Code::StillReferenced.because(cause));
            }
        }
        Ok(())
    }

    fn removals(&self, targets: &[&Version]) -> Vec<Record> {
        let removal = |it: &&Version| Record::HardDelete { subject: it.subject.clone(), version: it.version };
        std::iter::once(Record::HighestId(self.highest_id)).chain(targets.iter().map(removal)).collect()
    }

    /// A subject's config and mode go with its last live version.
    fn farewells(&self, subject: &str) -> impl Iterator<Item = Record> {
        let key = Some(subject.to_owned());
        let config = self.configs.contains_key(&key).then(|| Record::Config(key.clone(), None));
        config.into_iter().chain(self.modes.contains_key(&key).then_some(Record::Mode(key, None)))
    }
}
