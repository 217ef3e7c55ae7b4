//! The "authorized operations" fields (KIP-430): one bit for each ACL operation that the caller is allowed.

use klamm_metadata::Access;
use klamm_wire::acl::Operation::{self, *};
use klamm_wire::acl::{CLUSTER_NAME, Resource};

const NOT_ASKED: i32 = i32::MIN;

pub(super) fn on_topic(is_asked: bool, access: &Access, name: &str) -> i32 {
    let operations = [Read, Write, Create, Delete, Alter, Describe, DescribeConfigs, AlterConfigs];
    if is_asked { allowed(access, &operations, Resource::Topic, name) } else { NOT_ASKED }
}

pub(super) fn on_group(is_asked: bool, access: &Access, id: &str) -> i32 {
    let operations = [Read, Delete, Describe, DescribeConfigs, AlterConfigs];
    if is_asked { allowed(access, &operations, Resource::Group, id) } else { NOT_ASKED }
}

/// Anyone may ask, and a caller who may not describe the cluster is told of none.
pub(super) fn on_cluster(is_asked: bool, access: &Access) -> i32 {
    let operations = [Create, Alter, Describe, ClusterAction, DescribeConfigs, AlterConfigs, IdempotentWrite];
    match is_asked {
        true if access.allows_on_cluster(Describe) => allowed(access, &operations, Resource::Cluster, CLUSTER_NAME),
        true => 0,
        false => NOT_ASKED,
    }
}

fn allowed(access: &Access, operations: &[Operation], resource: Resource, name: &str) -> i32 {
    let allowed = operations.iter().filter(|&&operation| access.allows(operation, resource, name));
    allowed.fold(0, |bits, &operation| bits | 1 << operation as i8)
}
