//! The requests that bring a schema: to register it, to look it up, and to test it.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::policies::Mode;
use super::reading::describe;
use super::state::{Seen, Which};
use super::{Code, Decision, Definition, Failure, Outcome, Record, Reference, State, Version};
use crate::avro::{self, Form, Schema};

/// A version is one record, which must fit Kafka's default `max.message.bytes`.
const RECORD_BYTES: usize = 1_000_000;
/// Of all that one schema refers to, directly or not.
const REFERENCES: usize = 100;
const REFERENCED_BYTES: usize = 4 * RECORD_BYTES;
const SUBJECT_BYTES: usize = 1024;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Submission {
    schema: Option<String>,
    schema_type: Option<String>,
    references: Option<Vec<Reference>>,
    id: Option<i32>,
    version: Option<i32>,
    metadata: Option<Map<String, Value>>,
    rule_set: Option<Map<String, Value>>,
}

/// A submission that is a valid schema.
struct Candidate {
    definition: Arc<Definition>,
    schema: Schema,
    form: Form,
}

fn invalid(cause: impl std::fmt::Display) -> Failure {
    Code::InvalidSchema.because(format_args!("Invalid schema: {cause}"))
}

fn too_large() -> Failure {
    Code::SchemaTooLarge.because(format_args!("The schema is too large: its record would be over {RECORD_BYTES} bytes"))
}

impl State {
    pub(super) fn register(&self, subject: &str, submission: &Submission, normalize: bool) -> Outcome {
        if subject.len() > SUBJECT_BYTES || subject.contains(char::is_control) || subject.starts_with(":.") {
            let rule = format!("up to {SUBJECT_BYTES} bytes, with no control character and no context");
            return Err(Code::InvalidSubject.because(format_args!("Invalid subject {subject:?}: it may have {rule}")));
        }
        let candidate = self.candidate(subject, submission, normalize)?;
        let (id, number) = (submission.id.filter(|id| *id >= 0), submission.version.filter(|number| *number > 0));
        let is_as_asked = |it: &&Version| id.is_none_or(|id| id == it.id) && number.is_none_or(|n| n == it.version);
        if let Some(known) = self.twins(subject, &candidate, Seen::Live).find(is_as_asked) {
            return Decision::reply(describe(known));
        }
        self.check_writable(Some(subject))?;
        let exhausted = |what| Code::NotPermitted.because(format_args!("The highest possible {what} is taken"));
        let next = self.versions(subject, Seen::All).next_back().map_or(Some(1), |it| it.version.checked_add(1));
        let version = number.or(next).ok_or_else(|| exhausted("version"))?;
        let id = match (self.mode_in_force(Some(subject)) == Mode::Import, id) {
            (true, Some(id)) => self.check_import(subject, version, id, &candidate).map(|()| id)?,
            (true, None) => return Err(Code::NotPermitted.because(format!("Subject {subject} imports, so give an id"))),
            (false, Some(_)) => {
                return Err(Code::NotPermitted.because(format!("Subject {subject} is not in import mode")));
            }
            (false, None) if Some(version) != next => {
                return Err(invalid(format!("{version} is not the next version")));
            }
            (false, None) => {
                let obstacles = self.obstacles(subject, &candidate, self.versions(subject, Seen::Live))?.join("; ");
                if !obstacles.is_empty() {
                    let told = "Schema being registered is incompatible with an earlier schema for subject";
                    return Err(Code::Incompatible.because(format_args!("{told} \"{subject}\": {obstacles}")));
                }
                self.id_of(&candidate.definition).or(self.highest_id.checked_add(1)).ok_or_else(|| exhausted("id"))?
            }
        };
        let definition = candidate.definition;
        let guid = self.holders(id).next().map_or_else(|| definition.guid(), |twin| twin.guid.clone());
        let new =
            Version { subject: subject.into(), version, id, guid, definition, deleted: false, others: Map::new() };
        // The new version stands in for deleted ones of the same schema.
        let is_replaced =
            |old: &&Version| old.id == id && old.version < version && self.referrers(old, Seen::All).is_empty();
        let replaced = self.versions(subject, Seen::Deleted).filter(is_replaced);
        let replaced = replaced.map(|old| Record::HardDelete { subject: subject.into(), version: old.version });
        let (reply, record) = (describe(&new), Record::Schema(new));
        if record.encode().1.is_some_and(|value| value.len() > RECORD_BYTES) {
            return Err(too_large());
        }
        Decision::write(std::iter::once(record).chain(replaced).collect(), reply)
    }

    fn check_import(&self, subject: &str, version: i32, id: i32, candidate: &Candidate) -> Result<(), Failure> {
        if self.holders(id).any(|holder| !self.is_same(holder, candidate)) {
            return Err(Code::NotPermitted.because(format_args!("The id {id} belongs to another schema")));
        }
        if self.version(subject, Which::Number(version), Seen::All).is_ok_and(|old| old.id != id) {
            return Err(Code::NotPermitted.because(format_args!("Version {version} of {subject} has another id")));
        }
        Ok(())
    }

    pub(super) fn look_up(&self, subject: &str, submission: &Submission, normalize: bool, seen: Seen) -> Outcome {
        self.latest(subject, seen)?;
        let candidate = self.candidate(subject, submission, normalize)?;
        let found = self.twins(subject, &candidate, seen).next();
        Decision::reply(describe(found.ok_or_else(|| Code::SchemaNotFound.because("Schema not found"))?))
    }

    /// Without `which`, as a registration would.
    pub(super) fn test(
        &self,
        subject: &str,
        which: Option<Which>,
        submission: &Submission,
        (normalize, is_verbose): (bool, bool),
    ) -> Outcome {
        let earlier: Vec<_> = match which {
            None => self.versions(subject, Seen::Live).collect(),
            Some(Which::Latest) => self.latest(subject, Seen::Live).into_iter().collect(),
            Some(number) => vec![self.version(subject, number, Seen::Live)?],
        };
        let messages = match self.candidate(subject, submission, normalize) {
            Ok(candidate) => self.obstacles(subject, &candidate, earlier.into_iter())?,
            Err(failure) if is_verbose => vec![failure.message],
            Err(failure) => return Err(failure),
        };
        let mut reply = json!({"is_compatible": messages.is_empty()});
        if is_verbose {
            reply["messages"] = messages.into();
        }
        Decision::reply(reply)
    }

    fn candidate(&self, subject: &str, submission: &Submission, normalize: bool) -> Result<Candidate, Failure> {
        if let Some(kind) = submission.schema_type.as_ref().filter(|kind| *kind != "AVRO") {
            return Err(invalid(format_args!("its type is {kind}, and this registry takes only AVRO")));
        }
        if [&submission.metadata, &submission.rule_set].into_iter().flatten().any(|it| !it.values().all(Value::is_null))
        {
            return Err(invalid("it has metadata or rules, which this registry does not keep"));
        }
        let schema = submission.schema.clone().ok_or_else(|| invalid("the request has no \"schema\""))?;
        if schema.len() > RECORD_BYTES {
            return Err(too_large());
        }
        let mut references = submission.references.clone().unwrap_or_default();
        for reference in references.iter_mut().filter(|reference| reference.version == -1) {
            reference.version = self.latest(&reference.subject, Seen::Live).map_or(-1, |latest| latest.version);
        }
        let normalize = normalize || self.config_in_force(Some(subject)).normalize == Some(true);
        let form = if normalize { Form::Normal } else { Form::AsWritten };
        let candidate = self.parse(&Definition { schema_type: None, references, schema }, form, Seen::Live);
        candidate
            .and_then(|it| if normalize { it.schema.check_defaults().map(|()| it) } else { Ok(it) })
            .map_err(invalid)
    }

    fn parse(&self, definition: &Definition, form: Form, seen: Seen) -> Result<Candidate, String> {
        if !definition.is_avro() {
            return Err("it is not Avro".to_owned());
        }
        let mut referenced = Vec::new();
        self.gather(&definition.references, seen, &mut BTreeSet::new(), &mut referenced)?;
        let schema = Schema::parse_to(form, &definition.schema, &referenced)?;
        let mut references = definition.references.clone();
        if form == Form::Normal {
            references.sort();
        }
        let definition = Definition { schema_type: None, references, schema: schema.canonical().to_owned() };
        Ok(Candidate { definition: Arc::new(definition), schema, form })
    }

    /// Adds each referenced schema once, after those that it refers to itself.
    fn gather<'a>(
        &'a self,
        references: &[Reference],
        seen: Seen,
        ids: &mut BTreeSet<i32>,
        texts: &mut Vec<&'a str>,
    ) -> Result<(), String> {
        for Reference { subject, version, .. } in references {
            let found = self.version(subject, Which::Number(*version), seen);
            let found =
                found.map_err(|_| format!("it refers to version {version} of {subject:?}, which is missing"))?;
            if !ids.insert(found.id) {
                continue;
            }
            if ids.len() > REFERENCES || texts.iter().map(|text| text.len()).sum::<usize>() > REFERENCED_BYTES {
                return Err(format!("it refers to more than {REFERENCES} schemas or {REFERENCED_BYTES} bytes"));
            }
            self.gather(&found.definition.references, Seen::All, ids, texts)?;
            texts.push(&found.definition.schema);
        }
        Ok(())
    }

    /// The versions that are this schema, newest first. Those with its very text come before the rest is parsed.
    fn twins<'a>(&'a self, subject: &str, candidate: &'a Candidate, seen: Seen) -> impl Iterator<Item = &'a Version> {
        let exact = self.versions(subject, seen).rev().filter(|it| it.definition == candidate.definition);
        exact.chain(self.versions(subject, seen).rev().filter(|it| self.is_same(it, candidate)))
    }

    /// A stored text may be spelt otherwise: it was not normalized, or another registry wrote it.
    fn is_same(&self, stored: &Version, candidate: &Candidate) -> bool {
        stored.definition == candidate.definition
            || self
                .parse(&stored.definition, candidate.form, Seen::All)
                .is_ok_and(|it| it.definition == candidate.definition)
    }

    /// Of the newest of the `earlier` versions that has any.
    fn obstacles<'a>(
        &self,
        subject: &str,
        new: &Candidate,
        earlier: impl DoubleEndedIterator<Item = &'a Version>,
    ) -> Result<Vec<String>, Failure> {
        let level = self.config_in_force(Some(subject)).compatibility_level.unwrap_or_default();
        let count = if level.is_transitive() { usize::MAX } else { (level.is_backward() || level.is_forward()).into() };
        for Version { version, definition, .. } in earlier.rev().take(count) {
            let unreadable = |cause| invalid(format_args!("it cannot be compared with version {version}: {cause}"));
            let old = self.parse(definition, Form::AsWritten, Seen::All).map_err(unreadable)?;
            let directions = [
                (level.is_backward(), &old, new, format!("the new schema cannot read version {version}")),
                (level.is_forward(), new, &old, format!("version {version} cannot read the new schema")),
            ];
            let mut found = Vec::new();
            for (_, writer, reader, told) in directions.into_iter().filter(|direction| direction.0) {
                found.extend(avro::obstacles(&writer.schema, &reader.schema).iter().map(|it| format!("{told}: {it}")));
            }
            if !found.is_empty() {
                found.push(format!("the compatibility level is {}", json!(level)));
                return Ok(found);
            }
        }
        Ok(Vec::new())
    }
}
