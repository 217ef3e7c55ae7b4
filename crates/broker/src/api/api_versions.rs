//! ApiVersions v0-4.

use klamm_rpc::{Incoming, Reply, answer_api_versions};

use super::{APIS, Caller, Handled};

pub(super) fn handle(_: &mut Caller, incoming: Incoming) -> Handled {
    let apis: Vec<_> = APIS.iter().map(|(api, _)| *api).collect();
    answer_api_versions(&incoming, &apis, |_| {}).map(Reply::Now)
}
