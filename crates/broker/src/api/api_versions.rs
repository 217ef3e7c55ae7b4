//! ApiVersions v0-4.

use klamm_metadata::FEATURES;
use klamm_rpc::{Incoming, LOGIN_APIS, Reply, answer_api_versions};
use klamm_wire::messages::ApiVersionsResponse;
use klamm_wire::messages::api_versions_response::{FinalizedFeatureKey, SupportedFeatureKey};
use klamm_wire::text;

use super::{APIS, Caller, Handled};

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let apis: Vec<_> = APIS.iter().map(|(api, _)| *api).chain(LOGIN_APIS).collect();
    // Clients take in the features only when their epoch rises. Kafka's is the metadata offset too.
    let epoch = caller.broker.snapshot().image.offset().0;
    answer_api_versions(&incoming, &apis, |response| add_features(response, epoch)).map(Reply::Now)
}

fn add_features(response: &mut ApiVersionsResponse, epoch: i64) {
    response.finalized_features_epoch = epoch;
    for (name, level) in FEATURES {
        response.supported_features.push(SupportedFeatureKey {
            name: text(name),
            min_version: level,
            max_version: level,
            ..Default::default()
        });
        response.finalized_features.push(FinalizedFeatureKey {
            name: text(name),
            min_version_level: level,
            max_version_level: level,
            ..Default::default()
        });
    }
}
