//! The registry's decisions. A request yields records and a reply, and only applying records changes the [`State`].

mod deleting;
mod failure;
mod policies;
mod reading;
mod record;
mod registering;
mod routes;
mod state;
#[cfg(test)]
mod tests;

pub(crate) use failure::{Code, Failure};
pub(crate) use record::{Definition, Record, Reference, Version};
pub(crate) use routes::Call;
pub(crate) use state::State;

/// The reply may leave once all of the records are committed.
pub(crate) struct Decision {
    pub records: Vec<Record>,
    pub reply: serde_json::Value,
}

type Outcome = Result<Decision, Failure>;

impl Decision {
    fn reply(reply: impl serde::Serialize) -> Outcome {
        Self::write(Vec::new(), reply)
    }

    fn write(records: Vec<Record>, reply: impl serde::Serialize) -> Outcome {
        Ok(Self { records, reply: serde_json::json!(reply) })
    }
}
