//! CreateAcls and DeleteAcls. Creating an ACL that exists changes nothing, and succeeds.

use std::collections::BTreeSet;

use klamm_events::ControllerEvent;
use klamm_metadata::{Access, Acls, Record};
use klamm_wire::ErrorCode;
use klamm_wire::acl::{Acl, CLUSTER_NAME, Fields, Operation, Resource};
use klamm_wire::messages::create_acls_request::AclCreation;
use klamm_wire::messages::create_acls_response::AclCreationResult;
use klamm_wire::messages::delete_acls_request::DeleteAclsFilter;
use klamm_wire::messages::delete_acls_response::{DeleteAclsFilterResult, DeleteAclsMatchingAcl};
use klamm_wire::messages::{CreateAclsRequest, CreateAclsResponse, DeleteAclsRequest, DeleteAclsResponse};

use super::Core;
use super::admin::{Refused, denied, outcome_fields, refuse};

/// The most ACLs or filters in one request, and the most ACLs that it may delete.
const MAX_PER_REQUEST: usize = 10_000;
const MAX_ACLS: usize = 100_000;
/// What every version of the protocol can carry in a string.
const MAX_TEXT_BYTES: usize = i16::MAX as usize;
/// How much of an ACL an event holds.
const SHOWN_BYTES: usize = 1000;

impl Core {
    pub(super) fn create_acls(&mut self, request: &CreateAclsRequest, access: &Access) -> CreateAclsResponse {
        let admitted = self.admit_acl_change(access, request.creations.len());
        let result = |creation| {
            let outcome = admitted.clone().and_then(|()| self.create_acl(checked(creation)?));
            let (error_code, error_message) = outcome_fields(outcome);
            AclCreationResult { error_code, error_message, ..Default::default() }
        };
        CreateAclsResponse { results: request.creations.iter().map(result).collect(), ..Default::default() }
    }

    /// As in Kafka, an ACL that two filters select is listed under both.
    pub(super) fn delete_acls(&mut self, request: &DeleteAclsRequest, access: &Access) -> DeleteAclsResponse {
        let (admitted, before) = (self.admit_acl_change(access, request.filters.len()), self.image.acls().clone());
        let (mut doomed, mut room, mut filter_results) = (BTreeSet::new(), MAX_PER_REQUEST, Vec::new());
        for filter in &request.filters {
            let outcome = admitted.clone().and_then(|()| select(&before, filter, &mut room));
            let matching_acls = outcome.iter().flatten().copied().map(listed).collect();
            let (error_code, error_message) = outcome_fields(outcome.map(|selected| doomed.extend(selected)));
            filter_results.push(DeleteAclsFilterResult {
                error_code,
                error_message,
                matching_acls,
                ..Default::default()
            });
        }
        for acl in doomed {
            self.write(Record::RemoveAcl(acl.clone()));
            self.report(ControllerEvent::AclDeleted { acl: shown(acl) });
        }
        DeleteAclsResponse { filter_results, ..Default::default() }
    }

    fn admit_acl_change(&self, access: &Access, count: usize) -> Result<(), Refused> {
        access.cluster(Operation::Alter).map_err(denied)?;
        if self.settings.security.authorizer.is_none() {
            return refuse(ErrorCode::SecurityDisabled, "No Authorizer is configured.");
        }
        if count > MAX_PER_REQUEST {
            return refuse(ErrorCode::PolicyViolation, format!("Name at most {MAX_PER_REQUEST} at once."));
        }
        Ok(())
    }

    fn create_acl(&mut self, acl: Acl) -> Result<(), Refused> {
        if self.image.acls().contains(&acl) {
            return Ok(());
        }
        if self.image.acls().count() >= MAX_ACLS {
            return refuse(ErrorCode::PolicyViolation, format!("The cluster has {MAX_ACLS} ACLs, which is the limit."));
        }
        self.report(ControllerEvent::AclCreated { acl: shown(&acl) });
        self.write(Record::Acl(acl));
        Ok(())
    }
}

fn checked(creation: &AclCreation) -> Result<Acl, Refused> {
    let resource = (creation.resource_type, creation.resource_name.clone(), creation.resource_pattern_type);
    let (who, what) =
        ((creation.principal.clone(), creation.host.clone()), (creation.operation, creation.permission_type));
    let acl = Fields(resource, who, what).into_acl().or_else(|flaw| refuse(ErrorCode::InvalidRequest, flaw))?;
    let name = acl.pattern.name();
    let flaw = if acl.resource == Resource::Cluster && name != CLUSTER_NAME {
        format!("The only valid name for the CLUSTER resource is {CLUSTER_NAME}")
    } else if name.is_empty() {
        "Invalid empty resource name".to_owned()
    } else if [name, &acl.principal, &acl.host].iter().any(|text| text.len() > MAX_TEXT_BYTES) {
        format!("A name, a principal or a host may have at most {MAX_TEXT_BYTES} bytes")
    } else if !acl.principal.contains(':') {
        format!("Could not parse principal from `{}`: write its type first, as in User:alice", acl.principal)
    } else {
        return Ok(acl);
    };
    refuse(ErrorCode::InvalidRequest, flaw)
}

fn select<'a>(acls: &'a Acls, filter: &DeleteAclsFilter, room: &mut usize) -> Result<Vec<&'a Acl>, Refused> {
    let resource = (filter.resource_type_filter, filter.resource_name_filter.clone(), filter.pattern_type_filter);
    let who = (filter.principal_filter.clone(), filter.host_filter.clone());
    let filter = Fields(resource, who, (filter.operation, filter.permission_type)).into_filter();
    let selected = acls.matching(&filter.or_else(|flaw| refuse(ErrorCode::InvalidRequest, flaw))?);
    let Some(left) = room.checked_sub(selected.len()) else {
        return refuse(ErrorCode::InvalidRequest, format!("Delete at most {MAX_PER_REQUEST} ACLs at once."));
    };
    *room = left;
    Ok(selected)
}

fn listed(acl: &Acl) -> DeleteAclsMatchingAcl {
    let Fields((resource_type, resource_name, pattern_type), (principal, host), (operation, permission_type)) =
        acl.into();
    DeleteAclsMatchingAcl {
        resource_type,
        resource_name,
        pattern_type,
        principal,
        host,
        operation,
        permission_type,
        ..Default::default()
    }
}

fn shown(acl: &Acl) -> String {
    let mut text = acl.to_string();
    text.truncate(text.floor_char_boundary(SHOWN_BYTES));
    text
}
