//! DescribeAcls v1-3: the ACLs that this broker goes by.

use klamm_rpc::Incoming;
use klamm_wire::acl::{Acl, Fields, Operation};
use klamm_wire::messages::describe_acls_response::{AclDescription, DescribeAclsResource};
use klamm_wire::messages::{DescribeAclsRequest, DescribeAclsResponse};
use klamm_wire::{ErrorCode, text};

use super::{Caller, Handled, reply_later, reply_now};

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let request: DescribeAclsRequest = incoming.decode()?;
    let refuse = |code: ErrorCode, message: &str| {
        let (error_code, error_message) = (code.code(), Some(text(message)));
        reply_now(&incoming, &DescribeAclsResponse { error_code, error_message, ..Default::default() })
    };
    if let Err(code) = caller.access().cluster(Operation::Describe) {
        return refuse(code, "Cluster authorization failed.");
    }
    if caller.broker.settings.security.authorizer.is_none() {
        return refuse(ErrorCode::SecurityDisabled, "No Authorizer is configured on the broker");
    }
    let resource = (request.resource_type_filter, request.resource_name_filter, request.pattern_type_filter);
    let who = (request.principal_filter, request.host_filter);
    let filter = match Fields(resource, who, (request.operation, request.permission_type)).into_filter() {
        Ok(filter) => filter,
        Err(flaw) => return refuse(ErrorCode::InvalidRequest, &flaw),
    };
    let acls = caller.broker.snapshot().image.acls().clone();
    let describe = move || {
        let selected = acls.matching(&filter);
        let alike = selected.chunk_by(|one, other| (one.resource, &one.pattern) == (other.resource, &other.pattern));
        DescribeAclsResponse { resources: alike.map(described).collect(), ..Default::default() }
    };
    reply_later(&incoming, caller.broker.host.blocking(describe))
}

fn described(alike: &[&Acl]) -> DescribeAclsResource {
    let entry = |&acl: &&Acl| {
        let Fields(_, (principal, host), (operation, permission_type)) = acl.into();
        AclDescription { principal, host, operation, permission_type, ..Default::default() }
    };
    let Fields((resource_type, resource_name, pattern_type), ..) = alike[0].into();
    let acls = alike.iter().map(entry).collect();
    DescribeAclsResource { resource_type, resource_name, pattern_type, acls, ..Default::default() }
}
