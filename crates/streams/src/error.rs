//! What went wrong.

use std::fmt;

pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why something failed. Its `Display` names the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    /// A handler has seen it and chose to fail, so the nodes upstream only pass it on.
    is_judged: bool,
}

/// The kinds of failure that an application may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The topology makes no sense. The message names the node.
    InvalidTopology,
    /// A setting is malformed, or contradicts another.
    InvalidSettings,
    /// The call makes no sense as it stands, such as a query of a store that the topology lacks.
    InvalidUse,
    /// A topic that the topology reads does not exist.
    MissingTopic,
    /// Topics that are joined have unequal partition counts, or an internal topic has the wrong count.
    NotCopartitioned,
    /// A record could not be read.
    Deserialization,
    /// The application's own code refused a record.
    Processing,
    /// A record could not be written.
    Production,
    /// A store's disk failed.
    Store,
    /// A store holds bytes that it did not write. It is rebuilt from its changelog.
    DamagedStore,
    /// The cluster or the Schema Registry refused something, or stayed out of reach.
    Cluster,
    /// No instance can answer the query just now. Ask again.
    Unavailable,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), is_judged: false }))
    }

    /// For a processor to refuse a record with. The handler of poison records decides what follows.
    pub fn processing(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Processing, cause)
    }

    /// What sort of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Puts the place of the failure before its cause.
    pub(crate) fn within(mut self, place: impl fmt::Display) -> Self {
        self.0.message = format!("{place}: {}", self.0.message);
        self
    }

    /// Whether it is the fault of one record, and no handler has seen it yet.
    pub(crate) fn is_poison(&self) -> bool {
        !self.0.is_judged
            && matches!(self.0.kind, ErrorKind::Deserialization | ErrorKind::Processing | ErrorKind::Production)
    }

    pub(crate) fn is_judged(&self) -> bool {
        self.0.is_judged
    }

    pub(crate) fn judged(mut self) -> Self {
        self.0.is_judged = true;
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

impl From<klamm_client::Error> for Error {
    fn from(error: klamm_client::Error) -> Self {
        let is_setting = *error.kind() == klamm_client::ErrorKind::InvalidSettings;
        Self::new(if is_setting { ErrorKind::InvalidSettings } else { ErrorKind::Cluster }, error)
    }
}
