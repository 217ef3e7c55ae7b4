//! What the records add up to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::policies::{Config, Mode};
use super::{Code, Definition, Failure, Record, Version};

#[derive(Debug, Default, PartialEq)]
pub(crate) struct State {
    /// None is empty.
    pub(super) subjects: BTreeMap<String, BTreeMap<i32, Version>>,
    /// The subjects and versions that have each id.
    holders: BTreeMap<i32, BTreeSet<(String, i32)>>,
    /// An import may give one definition several.
    ids: BTreeSet<(Arc<Definition>, i32)>,
    pub(super) highest_id: i32,
    pub(super) configs: BTreeMap<Option<String>, Config>,
    pub(super) modes: BTreeMap<Option<String>, Mode>,
}

/// Whether soft-deleted versions count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Seen {
    Live,
    Deleted,
    All,
}

/// A version as a path names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Which {
    Latest,
    Number(i32),
}

impl Seen {
    pub fn admits(self, version: &Version) -> bool {
        self == Self::All || version.deleted == (self == Self::Deleted)
    }
}

impl State {
    pub fn apply(&mut self, record: Record) {
        match record {
            Record::Schema(version) => self.insert(version),
            Record::HardDelete { subject, version } => self.remove(&subject, version),
            Record::DeleteSubject { subject, up_to } => {
                let versions = self.subjects.get_mut(&subject).into_iter().flat_map(|all| all.range_mut(..=up_to));
                versions.for_each(|(_, version)| version.deleted = true);
            }
            Record::ClearSubject(subject) => {
                let cleared =
                    self.everything(Seen::Deleted).filter(|it| subject.iter().all(|name| *name == it.subject));
                let cleared: Vec<_> = cleared.map(|it| (it.subject.clone(), it.version)).collect();
                cleared.iter().for_each(|(subject, version)| self.remove(subject, *version));
            }
            Record::Config(subject, Some(config)) => drop(self.configs.insert(subject, config)),
            Record::Config(subject, None) => drop(self.configs.remove(&subject)),
            Record::Mode(subject, Some(mode)) => drop(self.modes.insert(subject, mode)),
            Record::Mode(subject, None) => drop(self.modes.remove(&subject)),
            Record::HighestId(id) => self.highest_id = self.highest_id.max(id),
        }
    }

    /// Forgets everything, except which ids have been given out.
    pub fn clear(&mut self) {
        *self = Self { highest_id: self.highest_id, ..Self::default() };
    }

    fn insert(&mut self, mut version: Version) {
        self.remove(&version.subject, version.version);
        if version.guid.is_empty() {
            version.guid = version.definition.guid();
        }
        if let Some(twin) = self.holders(version.id).next().filter(|twin| twin.definition == version.definition) {
            version.definition = Arc::clone(&twin.definition);
        }
        self.highest_id = self.highest_id.max(version.id);
        self.holders.entry(version.id).or_default().insert((version.subject.clone(), version.version));
        self.ids.insert((Arc::clone(&version.definition), version.id));
        self.subjects.entry(version.subject.clone()).or_default().insert(version.version, version);
    }

    fn remove(&mut self, subject: &str, version: i32) {
        let Some(versions) = self.subjects.get_mut(subject) else { return };
        let Some(Version { id, definition, .. }) = versions.remove(&version) else { return };
        if versions.is_empty() {
            self.subjects.remove(subject);
        }
        let holders = self.holders.entry(id).or_default();
        holders.remove(&(subject.to_owned(), version));
        if holders.is_empty() {
            self.holders.remove(&id);
        }
        if self.holders(id).all(|other| other.definition != definition) {
            self.ids.remove(&(definition, id));
        }
    }

    pub(super) fn id_of(&self, definition: &Arc<Definition>) -> Option<i32> {
        let range = (Arc::clone(definition), i32::MIN)..=(Arc::clone(definition), i32::MAX);
        self.ids.range(range).next().map(|(_, id)| *id)
    }

    pub(super) fn holders(&self, id: i32) -> impl Iterator<Item = &Version> {
        self.holders.get(&id).into_iter().flatten().map(|(subject, version)| &self.subjects[subject][version])
    }

    pub(super) fn everything(&self, seen: Seen) -> impl Iterator<Item = &Version> {
        self.subjects.values().flat_map(BTreeMap::values).filter(move |version| seen.admits(version))
    }

    /// Oldest first.
    pub(super) fn versions<'a>(
        &'a self,
        subject: &str,
        seen: Seen,
    ) -> impl DoubleEndedIterator<Item = &'a Version> + use<'a> {
        self.subjects.get(subject).into_iter().flat_map(BTreeMap::values).filter(move |version| seen.admits(version))
    }

    pub(super) fn latest(&self, subject: &str, seen: Seen) -> Result<&Version, Failure> {
        let latest = self.versions(subject, seen).next_back();
        latest.ok_or_else(|| Code::SubjectNotFound.because(format_args!("Subject '{subject}' not found.")))
    }

    pub(super) fn version(&self, subject: &str, which: Which, seen: Seen) -> Result<&Version, Failure> {
        let latest = self.latest(subject, seen)?;
        let Which::Number(number) = which else { return Ok(latest) };
        let found = self.subjects[subject].get(&number).filter(|version| seen.admits(version));
        found.ok_or_else(|| Code::VersionNotFound.because(format_args!("Version {number} not found.")))
    }

    /// The ids of the schemas that refer to a version.
    pub(super) fn referrers(&self, target: &Version, seen: Seen) -> BTreeSet<i32> {
        let refers = |version: &&Version| {
            version.definition.references.iter().any(|it| it.subject == target.subject && it.version == target.version)
        };
        self.everything(seen).filter(refers).map(|version| version.id).collect()
    }
}
