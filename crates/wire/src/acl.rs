//! Access control lists: what an ACL is, which ones a filter selects, and how the protocol numbers their parts.
//!
//! The metadata log stores an [`Acl`] by the order of its fields and variants, so new variants go at the end.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{KafkaString, text};

/// The one name of [`Resource::Cluster`].
pub const CLUSTER_NAME: &str = "kafka-cluster";
/// As a literal name it stands for every name, and as a host for every host.
pub const WILDCARD: &str = "*";

/// In a filter, in the place of any of the numbered parts.
const ANY: i8 = 1;
const MATCH: i8 = 2;
const LITERAL: i8 = 3;
const PREFIXED: i8 = 4;

macro_rules! numbered {
    ($($(#[$attribute:meta])* $name:ident, $what:literal { $(#[doc = $doc:literal] $variant:ident = $code:literal,)* })*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $name {
            $(#[doc = $doc] $variant = $code,)*
        }

        impl $name {
            fn read(code: i8) -> Result<Self, String> {
                match code {
                    $($code => Ok(Self::$variant),)*
                    _ => Err(format!("Invalid {} {code}", $what)),
                }
            }

            fn read_filter(code: i8) -> Result<Option<Self>, String> {
                (code != ANY).then(|| Self::read(code)).transpose()
            }
        }
    )*};
}

numbered! {
    /// The kind of thing that an ACL guards.
    #[non_exhaustive]
    Resource, "resource type" {
        /// A topic.
        Topic = 2,
        /// A group, with its offsets.
        Group = 3,
        /// The cluster as a whole. Its one name is `kafka-cluster`.
        Cluster = 4,
        /// A producer's `transactional.id`.
        TransactionalId = 5,
        /// A delegation token of Apache Kafka.
        DelegationToken = 6,
        /// The owner of such tokens.
        User = 7,
    }
    /// What is done to a resource.
    #[non_exhaustive]
    Operation, "operation" {
        /// Every operation.
        All = 2,
        /// Fetching from a topic, or being in a group.
        Read = 3,
        /// Producing to a topic, or using a transactional id.
        Write = 4,
        /// Creating a topic.
        Create = 5,
        /// Deleting a topic, its records, a group or its offsets.
        Delete = 6,
        /// Adding partitions, or changing the cluster and its ACLs.
        Alter = 7,
        /// Seeing that it exists, and how it stands. Allowing `Read`, `Write`, `Delete` or `Alter` allows this too.
        Describe = 8,
        /// What nodes ask of each other.
        ClusterAction = 9,
        /// Reading its settings. Allowing `AlterConfigs` allows this too.
        DescribeConfigs = 10,
        /// Changing its settings.
        AlterConfigs = 11,
        /// Getting a producer id.
        IdempotentWrite = 12,
        /// Creating a user's delegation tokens.
        CreateTokens = 13,
        /// Listing them.
        DescribeTokens = 14,
        /// Taking part in a two-phase commit.
        TwoPhaseCommit = 15,
    }
    /// What an ACL says about its operation.
    Permission, "permission type" {
        /// It is refused, whatever other ACLs allow.
        Deny = 2,
        /// It is allowed, unless another ACL denies it.
        Allow = 3,
    }
}

/// The names that an ACL covers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Pattern {
    /// One name, or with `*` every name.
    Literal(String),
    /// Every name that starts so.
    Prefixed(String),
}

impl Pattern {
    /// One name, or with `*` every name.
    pub fn literal(name: impl Into<String>) -> Self {
        Self::Literal(name.into())
    }

    /// Every name that starts with `prefix`.
    pub fn prefixed(prefix: impl Into<String>) -> Self {
        Self::Prefixed(prefix.into())
    }

    /// The name or the prefix.
    pub fn name(&self) -> &str {
        match self {
            Self::Literal(name) | Self::Prefixed(name) => name,
        }
    }

    /// Whether an ACL with this pattern bears on `name`.
    pub fn covers(&self, name: &str) -> bool {
        match self {
            Self::Literal(own) => own == name || own == WILDCARD,
            Self::Prefixed(prefix) => name.starts_with(prefix),
        }
    }

    fn code(&self) -> i8 {
        if matches!(self, Self::Literal(_)) { LITERAL } else { PREFIXED }
    }
}

/// One rule about who may do what. Two with the same fields are the same ACL.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Acl {
    /// The kind of thing that it guards.
    pub resource: Resource,
    /// The names of those things.
    pub pattern: Pattern,
    /// Such as `User:alice`. `User:*` is everyone.
    pub principal: String,
    /// The IP address that the principal connects from, or `*`.
    pub host: String,
    /// What it is about.
    pub operation: Operation,
    /// Whether it allows or denies that.
    pub permission: Permission,
}

impl Acl {
    /// Allows `principal` an operation, from any host.
    pub fn allow(principal: impl Into<String>, operation: Operation, resource: Resource, pattern: Pattern) -> Self {
        let (principal, host) = (principal.into(), WILDCARD.to_owned());
        Self { resource, pattern, principal, host, operation, permission: Permission::Allow }
    }

    /// Denies `principal` an operation, from any host.
    pub fn deny(principal: impl Into<String>, operation: Operation, resource: Resource, pattern: Pattern) -> Self {
        Self { permission: Permission::Deny, ..Self::allow(principal, operation, resource, pattern) }
    }

    /// Narrows it to connections from one IP address.
    #[must_use]
    pub fn from_host(self, host: impl Into<String>) -> Self {
        Self { host: host.into(), ..self }
    }
}

impl fmt::Display for Acl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { resource, pattern, principal, host, operation, permission } = self;
        let verb = if *permission == Permission::Allow { "allow" } else { "deny" };
        let (kind, name) = (if pattern.code() == PREFIXED { " prefix" } else { "" }, pattern.name());
        write!(f, "{verb} {principal:?} from {host:?} {operation:?} on {resource:?}{kind} {name:?}")
    }
}

/// Selects ACLs. Each method narrows it, and a filter made from an [`Acl`] selects only that one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct AclFilter {
    resource: Option<Resource>,
    name: Option<String>,
    /// One of the protocol's four numbers.
    pattern_type: i8,
    principal: Option<String>,
    host: Option<String>,
    operation: Option<Operation>,
    permission: Option<Permission>,
}

impl AclFilter {
    /// Every ACL.
    pub fn any() -> Self {
        let (resource, name, principal, host, operation, permission) = Default::default();
        Self { resource, name, pattern_type: ANY, principal, host, operation, permission }
    }

    /// Those that bear on one thing: by its name, by a prefix or by `*`.
    pub fn covering(self, resource: Resource, name: impl Into<String>) -> Self {
        Self { resource: Some(resource), name: Some(name.into()), pattern_type: MATCH, ..self }
    }

    /// Those that were made with just this pattern.
    pub fn pattern(self, resource: Resource, pattern: &Pattern) -> Self {
        Self { resource: Some(resource), name: Some(pattern.name().to_owned()), pattern_type: pattern.code(), ..self }
    }

    /// Those that name just this principal.
    pub fn principal(self, principal: impl Into<String>) -> Self {
        Self { principal: Some(principal.into()), ..self }
    }

    /// Whether it selects `acl`.
    pub fn matches(&self, acl: &Acl) -> bool {
        let is_named = |name: &String| match self.pattern_type {
            MATCH => acl.pattern.covers(name),
            _ => name == acl.pattern.name(),
        };
        self.resource.is_none_or(|resource| resource == acl.resource)
            && [ANY, MATCH, acl.pattern.code()].contains(&self.pattern_type)
            && self.name.as_ref().is_none_or(is_named)
            && self.principal.as_ref().is_none_or(|principal| *principal == acl.principal)
            && self.host.as_ref().is_none_or(|host| *host == acl.host)
            && self.operation.is_none_or(|operation| operation == acl.operation)
            && self.permission.is_none_or(|permission| permission == acl.permission)
    }
}

impl From<&Acl> for AclFilter {
    fn from(acl: &Acl) -> Self {
        let (host, operation, permission) = (Some(acl.host.clone()), Some(acl.operation), Some(acl.permission));
        Self {
            host,
            operation,
            permission,
            ..Self::any().pattern(acl.resource, &acl.pattern).principal(&acl.principal)
        }
    }
}

/// The resource and the name of all that `filter` selects, if they can only have one.
pub fn sole_name(filter: &AclFilter) -> Option<(Resource, &str)> {
    filter.resource.zip(filter.name.as_deref()).filter(|_| filter.pattern_type != MATCH)
}

/// An ACL as messages carry it: the resource type, name and pattern type, the principal and the host, the operation
/// and the permission type. In a filter the texts are optional.
pub struct Fields<Text = KafkaString>(pub (i8, Text, i8), pub (Text, Text), pub (i8, i8));

impl From<&Acl> for Fields {
    fn from(acl: &Acl) -> Self {
        let resource = (acl.resource as i8, text(acl.pattern.name()), acl.pattern.code());
        Self(resource, (text(&acl.principal), text(&acl.host)), (acl.operation as i8, acl.permission as i8))
    }
}

impl Fields {
    pub fn into_acl(self) -> Result<Acl, String> {
        let Self((resource, name, pattern_type), (principal, host), (operation, permission)) = self;
        let pattern = match pattern_type {
            LITERAL => Pattern::literal(name.as_str()),
            PREFIXED => Pattern::prefixed(name.as_str()),
            other => return Err(format!("Invalid pattern type {other}")),
        };
        Ok(Acl {
            resource: Resource::read(resource)?,
            pattern,
            principal: principal.to_string(),
            host: host.to_string(),
            operation: Operation::read(operation)?,
            permission: Permission::read(permission)?,
        })
    }
}

impl From<&AclFilter> for Fields<Option<KafkaString>> {
    fn from(filter: &AclFilter) -> Self {
        let [name, principal, host] = [&filter.name, &filter.principal, &filter.host].map(|it| it.as_deref().map(text));
        let resource = (filter.resource.map_or(ANY, |it| it as i8), name, filter.pattern_type);
        let verbs = (filter.operation.map_or(ANY, |it| it as i8), filter.permission.map_or(ANY, |it| it as i8));
        Self(resource, (principal, host), verbs)
    }
}

impl Fields<Option<KafkaString>> {
    pub fn into_filter(self) -> Result<AclFilter, String> {
        let Self((resource, name, pattern_type), (principal, host), (operation, permission)) = self;
        if !(ANY..=PREFIXED).contains(&pattern_type) {
            return Err(format!("Invalid pattern type {pattern_type}"));
        }
        let [name, principal, host] = [name, principal, host].map(|it| it.map(|it| it.to_string()));
        Ok(AclFilter {
            resource: Resource::read_filter(resource)?,
            name,
            pattern_type,
            principal,
            host,
            operation: Operation::read_filter(operation)?,
            permission: Permission::read_filter(permission)?,
        })
    }
}
