//! What a caller may do, by the rules of Kafka's `StandardAuthorizer`.
//!
//! A super user may do everything. For anyone else a denial wins over an allowance, and without either the answer is
//! no, unless the resource has no ACL at all and `allow.everyone.if.no.acl.found` is set.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use klamm_events::{NodeEvent, Reporter};
use klamm_settings::NodeSettings;
use klamm_wire::ErrorCode;
use klamm_wire::acl::{Acl, CLUSTER_NAME, Operation, Permission, Resource, WILDCARD};
use serde::{Deserialize, Serialize};

use crate::Acls;

const EVERYONE: &str = "User:*";
/// How much of a name an event holds.
const SHOWN_BYTES: usize = 255;

/// Who is at the other end of a connection.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub principal: String,
    pub host: String,
}

impl Identity {
    pub fn anonymous(host: &str) -> Self {
        Self::of_user("ANONYMOUS", host)
    }

    pub fn of_user(user: &str, host: &str) -> Self {
        Self { principal: format!("User:{user}"), host: host.to_owned() }
    }

    /// The principal without its type.
    pub fn user(&self) -> &str {
        self.principal.split_once(':').map_or(&self.principal, |(_, user)| user)
    }

    fn is_named_by(&self, acl: &Acl) -> bool {
        // An IPv6 address has several spellings.
        let is_same_address = || acl.host.parse::<IpAddr>().is_ok_and(|address| self.host.parse() == Ok(address));
        (acl.principal == self.principal || acl.principal == EVERYONE)
            && (acl.host == WILDCARD || acl.host == self.host || self.host.contains(':') && is_same_address())
    }
}

/// One caller's rights for one request. It takes no lock. The default, for a node with no authorizer, allows all.
#[derive(Clone, Default)]
pub struct Access(Option<Arc<Limits>>);

struct Limits {
    identity: Arc<Identity>,
    acls: Acls,
    is_open_by_default: bool,
    reporter: Reporter,
    /// A request may name many thousands of things, and only its first refusal is reported.
    has_reported: AtomicBool,
}

impl Access {
    /// `acls` is called only if they matter.
    #[inline]
    pub fn new(
        settings: &NodeSettings,
        identity: &Arc<Identity>,
        reporter: &Reporter,
        acls: impl FnOnce() -> Acls,
    ) -> Self {
        let authorizer = settings.security.authorizer.as_ref();
        Self(authorizer.filter(|it| !it.super_users.contains(&identity.principal)).map(|authorizer| {
            Arc::new(Limits {
                identity: identity.clone(),
                acls: acls(),
                is_open_by_default: authorizer.is_open_by_default,
                reporter: reporter.clone(),
                has_reported: AtomicBool::new(false),
            })
        }))
    }

    /// Allows nothing, and reports nothing.
    pub fn none(identity: &Arc<Identity>) -> Self {
        let (identity, acls, reporter) = (identity.clone(), Acls::default(), Reporter::default());
        Self(Some(Arc::new(Limits { identity, acls, is_open_by_default: false, reporter, has_reported: true.into() })))
    }

    /// The same caller's rights under other ACLs.
    pub fn under(&self, acls: &Acls) -> Self {
        Self(self.0.as_deref().map(|limits| {
            let (identity, reporter) = (limits.identity.clone(), limits.reporter.clone());
            Arc::new(Limits { identity, reporter, acls: acls.clone(), has_reported: false.into(), ..*limits })
        }))
    }

    #[inline]
    pub fn is_unlimited(&self) -> bool {
        self.0.is_none()
    }

    /// For choosing what to show. It reports nothing.
    #[inline]
    pub fn allows(&self, operation: Operation, resource: Resource, name: &str) -> bool {
        self.0.as_ref().is_none_or(|limits| limits.allow(operation, resource, name))
    }

    pub fn allows_on_cluster(&self, operation: Operation) -> bool {
        self.allows(operation, Resource::Cluster, CLUSTER_NAME)
    }

    /// For what the caller has asked to do. The error is the code that Kafka gives for this kind of resource.
    #[inline]
    pub fn check(&self, operation: Operation, resource: Resource, name: &str) -> Result<(), ErrorCode> {
        match &self.0 {
            Some(limits) if !limits.allow(operation, resource, name) => Err(limits.refuse(operation, resource, name)),
            _ => Ok(()),
        }
    }

    pub fn topic(&self, operation: Operation, name: &str) -> Result<(), ErrorCode> {
        self.check(operation, Resource::Topic, name)
    }

    pub fn group(&self, operation: Operation, id: &str) -> Result<(), ErrorCode> {
        self.check(operation, Resource::Group, id)
    }

    pub fn transactional_id(&self, operation: Operation, id: &str) -> Result<(), ErrorCode> {
        self.check(operation, Resource::TransactionalId, id)
    }

    pub fn cluster(&self, operation: Operation) -> Result<(), ErrorCode> {
        self.check(operation, Resource::Cluster, CLUSTER_NAME)
    }

    /// Creating or deleting a topic, which the same right on the cluster allows for every topic.
    pub fn topic_or_cluster(&self, operation: Operation, name: &str) -> Result<(), ErrorCode> {
        if self.allows_on_cluster(operation) { Ok(()) } else { self.topic(operation, name) }
    }

    /// Whether there is any topic, present or not, that the caller may write to (KIP-679).
    pub fn may_write_some_topic(&self) -> bool {
        let Some(limits) = &self.0 else { return true };
        // No topic has a space in its name, so only `*` and the prefix before it cover such a name.
        let may_write = |name: &str| limits.allow(Operation::Write, Resource::Topic, name);
        let mut own =
            limits.acls.iter().filter(|acl| acl.resource == Resource::Topic && limits.identity.is_named_by(acl));
        may_write(" ") || own.any(|acl| may_write(acl.pattern.name()) || may_write(&format!("{} ", acl.pattern.name())))
    }
}

impl Limits {
    fn allow(&self, operation: Operation, resource: Resource, name: &str) -> bool {
        let (mut has_acl, mut is_allowed) = (false, false);
        for acl in self.acls.covering(resource, name) {
            has_acl = true;
            if is_about(acl, operation) && self.identity.is_named_by(acl) {
                if acl.permission == Permission::Deny {
                    return false;
                }
                is_allowed = true;
            }
        }
        is_allowed || !has_acl && self.is_open_by_default
    }

    #[cold]
    fn refuse(&self, operation: Operation, resource: Resource, name: &str) -> ErrorCode {
        if !self.has_reported.swap(true, Ordering::Relaxed) {
            let Identity { principal, host } = Identity::clone(&self.identity);
            let name = name[..name.floor_char_boundary(SHOWN_BYTES)].to_owned();
            self.reporter.report(NodeEvent::AccessDenied { principal, host, operation, resource, name });
        }
        match resource {
            Resource::Topic => ErrorCode::TopicAuthorizationFailed,
            Resource::Group => ErrorCode::GroupAuthorizationFailed,
            Resource::TransactionalId => ErrorCode::TransactionalIdAuthorizationFailed,
            _ => ErrorCode::ClusterAuthorizationFailed,
        }
    }
}

/// An allowance implies the right to look at what it allows. A denial implies nothing.
fn is_about(acl: &Acl, operation: Operation) -> bool {
    use Operation::*;
    let is_implied = matches!(
        (acl.operation, operation),
        (Read | Write | Delete | Alter, Describe) | (AlterConfigs, DescribeConfigs)
    );
    acl.operation == All || acl.operation == operation || is_implied && acl.permission == Permission::Allow
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Access").field(&self.0.as_ref().map(|limits| &limits.identity)).finish()
    }
}
