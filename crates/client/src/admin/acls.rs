//! Creating, listing and deleting ACLs.

use klamm_wire::acl::{Acl, AclFilter, Fields};
use klamm_wire::messages::create_acls_request::AclCreation;
use klamm_wire::messages::delete_acls_request::DeleteAclsFilter;
use klamm_wire::messages::{CreateAclsRequest, DeleteAclsRequest, DescribeAclsRequest};

use super::Admin;
use crate::{Error, ErrorKind};

const SUBJECT: &str = "the cluster's ACLs";

impl Admin {
    /// Creates ACLs. One that exists already is no error. If one is refused, the others may have been created.
    pub async fn create_acls(&self, acls: impl IntoIterator<Item = Acl>) -> Result<(), Error> {
        let acls: Vec<Acl> = acls.into_iter().collect();
        let creation = |acl: &Acl| {
            let Fields((resource_type, resource_name, resource_pattern_type), (principal, host), verbs) = acl.into();
            let (operation, permission_type) = verbs;
            AclCreation {
                resource_type,
                resource_name,
                resource_pattern_type,
                principal,
                host,
                operation,
                permission_type,
                ..Default::default()
            }
        };
        let request = CreateAclsRequest { creations: acls.iter().map(creation).collect(), ..Default::default() };
        let attempt = || async {
            let results = self.cluster.ask_any(&request, 1..=3).await?.results;
            let is_partly_done = results.iter().any(|result| result.error_code == 0);
            for (acl, result) in acls.iter().zip(&results) {
                Error::check(result.error_code, format_args!("the ACL to {acl}"), result.error_message.as_ref())
                    .map_err(|error| error.with_unknown_outcome(is_partly_done))?;
            }
            if results.len() < acls.len() { Err(Error::unanswered("some ACLs")) } else { Ok(()) }
        };
        self.cluster.retry(self.limit, "create ACLs", attempt).await
    }

    /// The ACLs that `filter` selects, sorted.
    pub async fn describe_acls(&self, filter: &AclFilter) -> Result<Vec<Acl>, Error> {
        let DeleteAclsFilter {
            resource_type_filter,
            resource_name_filter,
            pattern_type_filter,
            principal_filter,
            host_filter,
            operation,
            permission_type,
            ..
        } = message(filter);
        let request = DescribeAclsRequest {
            resource_type_filter,
            resource_name_filter,
            pattern_type_filter,
            principal_filter,
            host_filter,
            operation,
            permission_type,
            ..Default::default()
        };
        let attempt = || async {
            let reply = self.cluster.ask_any(&request, 1..=3).await?;
            Error::check(reply.error_code, SUBJECT, reply.error_message.as_ref())?;
            sorted(reply.resources.into_iter().flat_map(|on| {
                let resource = (on.resource_type, on.resource_name, on.pattern_type);
                (on.acls.into_iter()).map(move |it| {
                    Fields(resource.clone(), (it.principal, it.host), (it.operation, it.permission_type))
                })
            }))
        };
        self.cluster.retry(self.limit, "describe ACLs", attempt).await
    }

    /// Deletes the ACLs that `filter` selects, and returns them, sorted. Those that an earlier attempt of this call
    /// deleted are not among them.
    pub async fn delete_acls(&self, filter: &AclFilter) -> Result<Vec<Acl>, Error> {
        let request = DeleteAclsRequest { filters: vec![message(filter)], ..Default::default() };
        let attempt = || async {
            let reply = self.cluster.ask_any(&request, 1..=3).await?;
            let result = reply.filter_results.into_iter().next().ok_or_else(|| Error::unanswered(SUBJECT))?;
            Error::check(result.error_code, SUBJECT, result.error_message.as_ref())?;
            let in_doubt = |error: Error| error.with_unknown_outcome(true);
            for acl in &result.matching_acls {
                Error::check(acl.error_code, SUBJECT, acl.error_message.as_ref()).map_err(in_doubt)?;
            }
            let deleted = result.matching_acls.into_iter().map(|it| {
                let resource = (it.resource_type, it.resource_name, it.pattern_type);
                Fields(resource, (it.principal, it.host), (it.operation, it.permission_type))
            });
            sorted(deleted).map_err(in_doubt)
        };
        self.cluster.retry(self.limit, "delete ACLs", attempt).await
    }
}

fn message(filter: &AclFilter) -> DeleteAclsFilter {
    let Fields(resource, (principal_filter, host_filter), (operation, permission_type)) = filter.into();
    let (resource_type_filter, resource_name_filter, pattern_type_filter) = resource;
    DeleteAclsFilter {
        resource_type_filter,
        resource_name_filter,
        pattern_type_filter,
        principal_filter,
        host_filter,
        operation,
        permission_type,
        ..Default::default()
    }
}

fn sorted(listed: impl Iterator<Item = Fields>) -> Result<Vec<Acl>, Error> {
    let newer =
        |flaw| Error::new(ErrorKind::Corrupt, format!("the broker lists an ACL that this client cannot read: {flaw}"));
    let mut acls = listed.map(Fields::into_acl).collect::<Result<Vec<_>, _>>().map_err(newer)?;
    acls.sort();
    Ok(acls)
}
