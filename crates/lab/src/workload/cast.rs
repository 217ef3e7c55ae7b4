//! Who takes part, as far as that is known without running.

use std::collections::BTreeSet;

use super::regions::REGION;
use super::words::Trait;
use super::{ClientAction, ClientCondition, ClientKind, ClientPlan, DEFAULT_PRODUCER};
use crate::action::missing;
use crate::limits;

/// The clients that one lab may add, those that it has removed again included.
const ADDITIONS: usize = 1000;

type Checked = Result<(), String>;

#[derive(Clone, Default)]
pub(crate) struct Cast {
    plans: Vec<ClientPlan>,
    additions: usize,
    /// These outlast their clients.
    groups: BTreeSet<String>,
    transactional_ids: BTreeSet<String>,
    applications: BTreeSet<String>,
}

impl Cast {
    pub fn add(&mut self, plan: &ClientPlan) -> Checked {
        crate::cluster::check_client_name(&plan.name)?;
        if let Some(ClientPlan { kind, name, .. }) = self.plans.iter().find(|known| known.name == plan.name) {
            return Err(format!("a {} is already named {name:?}; give each client a name of its own", kind.noun()));
        }
        if self.plans.len() == limits::CLIENTS {
            return Err(format!(
                "a lab has at most {} producers, consumers, processors and Streams instances",
                limits::CLIENTS
            ));
        }
        if self.additions == ADDITIONS {
            return Err(format!("a lab adds at most {ADDITIONS} clients; stop and start one instead"));
        }
        self.additions += 1;
        self.enter(plan.clone());
        Ok(())
    }

    /// Also follows what the action changes.
    pub fn action(&mut self, action: &ClientAction) -> Checked {
        match action {
            ClientAction::Add(plan) => self.add(plan),
            ClientAction::Remove(kind, name) => {
                self.plan(*kind, name)?;
                self.plans.retain(|plan| plan.name != *name);
                Ok(())
            }
            ClientAction::Set(change) if change.get(REGION).is_some() => {
                Err("a client keeps its region; remove it and add it again, or `fail over`".to_owned())
            }
            ClientAction::Set(change) => {
                let plan = self.plan(change.kind, &change.name)?.changed(&change.keys);
                plan.check().map_err(|fault| fault.message)?;
                self.check_removals(change)?;
                self.enter(plan);
                Ok(())
            }
            ClientAction::Send(sending) => match &sending.producer {
                None if self.client(DEFAULT_PRODUCER).is_err() => {
                    self.add(&ClientPlan::new(ClientKind::Producer, DEFAULT_PRODUCER, &[]))
                }
                name => self.plan(ClientKind::Producer, name.as_deref().unwrap_or(DEFAULT_PRODUCER)).map(drop),
            },
            ClientAction::Begin(producer) | ClientAction::End { producer, .. } => {
                self.transactional(ClientKind::Producer, producer)
            }
            ClientAction::Process(_, kind, name)
            | ClientAction::Commit(kind, name)
            | ClientAction::Seek(kind, name, ..)
            | ClientAction::Expire(kind, name) => self.plan(*kind, name).map(drop),
            ClientAction::ExpireMember { group, .. }
            | ClientAction::Rebalance(group)
            | ClientAction::Reset { group, .. } => self.group(group),
        }
    }

    pub fn condition(&self, condition: &ClientCondition) -> Checked {
        match condition {
            ClientCondition::Client(kind, name, Trait::Transaction(_) | Trait::Count("committed" | "aborted", _)) => {
                self.transactional(*kind, name)
            }
            ClientCondition::Client(kind, name, _) => self.plan(*kind, name).map(drop),
            ClientCondition::Group(group, _) => self.group(group),
        }
    }

    pub fn client(&self, name: &str) -> Checked {
        missing("client", name, self.plans.iter().map(|plan| plan.name.as_str()))
    }

    pub fn plans(&self) -> &[ClientPlan] {
        &self.plans
    }

    pub fn has(&self, name: &str) -> bool {
        self.plans.iter().any(|plan| plan.name == name)
    }

    pub fn group(&self, group: &str) -> Checked {
        missing("group", group, self.groups.iter().map(String::as_str))
    }

    pub fn transactional_id(&self, id: &str) -> Checked {
        missing("transactional id", id, self.transactional_ids.iter().map(String::as_str))
    }

    /// Whether a Streams application may make a topic of this name for itself.
    pub fn may_make(&self, topic: &str) -> bool {
        let is_own = |id: &String| topic.strip_prefix(id).is_some_and(|rest| rest.starts_with('-'));
        (topic.ends_with("-changelog") || topic.ends_with("-repartition")) && self.applications.iter().any(is_own)
    }

    pub fn has_readers(&self) -> bool {
        !self.groups.is_empty()
    }

    /// In place of any earlier plan of that name.
    pub fn enter(&mut self, plan: ClientPlan) {
        self.groups.extend((plan.kind != ClientKind::Producer).then(|| plan.group().to_owned()));
        self.applications.extend((plan.kind == ClientKind::Streams).then(|| plan.group().to_owned()));
        self.transactional_ids.extend(plan.get("transactional.id").map(str::to_owned));
        self.plans.retain(|known| known.name != plan.name);
        self.plans.push(plan);
    }

    fn plan(&self, kind: ClientKind, name: &str) -> Result<&ClientPlan, String> {
        match self.plans.iter().find(|plan| plan.name == name) {
            Some(plan) if plan.kind == kind => Ok(plan),
            Some(plan) => Err(format!("{name:?} is a {}, and not a {}", plan.kind.noun(), kind.noun())),
            None => {
                let known = self.plans.iter().filter(|plan| plan.kind == kind).map(|plan| plan.name.as_str());
                Err(missing(kind.noun(), name, known).expect_err("no client has that name"))
            }
        }
    }

    fn transactional(&self, kind: ClientKind, name: &str) -> Checked {
        let id = self.plan(kind, name)?.get("transactional.id");
        id.map(drop).ok_or_else(|| format!("{kind} {name} has no transactions; give it a transactional.id"))
    }

    /// A slip in a key that is taken away would otherwise pass unseen.
    fn check_removals(&self, change: &ClientPlan) -> Checked {
        let plan = self.plan(change.kind, &change.name)?;
        match change.keys.iter().find(|(key, value)| value.is_empty() && plan.get(key).is_none()) {
            Some((key, _)) => Err(format!("{} {} has no {key:?} to take away; give it a value", plan.kind, plan.name)),
            None => Ok(()),
        }
    }
}
