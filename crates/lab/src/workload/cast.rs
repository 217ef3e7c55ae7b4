//! Who takes part, as far as names go.

use super::{ClientAction, ClientCondition, ClientKind, ClientPlan, DEFAULT_PRODUCER};
use crate::action::missing;
use crate::limits;

type Checked = Result<(), String>;

#[derive(Clone, Default)]
pub(crate) struct Cast {
    plans: Vec<ClientPlan>,
}

impl Cast {
    pub fn add(&mut self, plan: &ClientPlan) -> Checked {
        crate::cluster::check_client_name(&plan.name)?;
        if let Some(ClientPlan { kind, name, .. }) = self.plans.iter().find(|known| known.name == plan.name) {
            return Err(format!("a {kind} is already named {name:?}; give each client a name of its own"));
        }
        if self.plans.len() == limits::CLIENTS {
            return Err(format!("a lab has at most {} producers, consumers and processors", limits::CLIENTS));
        }
        self.plans.push(plan.clone());
        Ok(())
    }

    pub fn action(&mut self, action: &ClientAction) -> Checked {
        match action {
            ClientAction::Send { producer: Some(name), .. } => self.named(ClientKind::Producer, name),
            ClientAction::Send { .. } if self.named(ClientKind::Producer, DEFAULT_PRODUCER).is_ok() => Ok(()),
            ClientAction::Send { .. } => self.add(&ClientPlan::new(ClientKind::Producer, DEFAULT_PRODUCER, &[])),
            ClientAction::Start(kind, name) | ClientAction::Stop(kind, name) => self.named(*kind, name),
        }
    }

    pub fn condition(&self, condition: &ClientCondition) -> Checked {
        let (kind, name) = condition.subject();
        self.named(kind, name)
    }

    pub fn client(&self, name: &str) -> Checked {
        missing("client", name, self.plans.iter().map(|plan| plan.name.as_str()))
    }

    pub fn group(&self, group: &str) -> Checked {
        missing("group", group, self.plans.iter().filter(|plan| plan.kind.consumes()).map(ClientPlan::group))
    }

    pub fn transactional_id(&self, id: &str) -> Checked {
        missing("transactional id", id, self.plans.iter().filter_map(|plan| plan.get("transactional.id")))
    }

    pub fn has_readers(&self) -> bool {
        self.plans.iter().any(|plan| plan.kind.consumes())
    }

    fn named(&self, kind: ClientKind, name: &str) -> Checked {
        missing(kind.word(), name, self.plans.iter().filter(|plan| plan.kind == kind).map(|plan| plan.name.as_str()))
    }
}
