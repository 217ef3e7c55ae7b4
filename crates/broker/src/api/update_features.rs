//! UpdateFeatures v0-2. Klamm runs each feature at one level, so asking for that level succeeds and any other is refused.

use klamm_metadata::FEATURES;
use klamm_rpc::Incoming;
use klamm_wire::acl::Operation;
use klamm_wire::messages::update_features_request::FeatureUpdateKey;
use klamm_wire::messages::update_features_response::UpdatableFeatureResult;
use klamm_wire::messages::{UpdateFeaturesRequest, UpdateFeaturesResponse};
use klamm_wire::{ErrorCode, text};

use super::{Caller, Handled, reply_now};

const UPGRADE: i8 = 1;
const UNSAFE_DOWNGRADE: i8 = 3;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let request: UpdateFeaturesRequest = incoming.decode()?;
    let mut response = UpdateFeaturesResponse::default();
    if let Err(code) = caller.access().cluster(Operation::Alter) {
        (response.error_code, response.error_message) = (code.code(), Some(text("Cluster authorization failed.")));
    } else if let Some(flaw) = request.feature_updates.iter().find_map(flaw_in) {
        response.error_code = ErrorCode::InvalidUpdateVersion.code();
        let message = format!("The update failed for all features since the following feature had an error: {flaw}");
        response.error_message = Some(message.into());
    } else if incoming.header.version <= 1 {
        let result =
            |update: FeatureUpdateKey| UpdatableFeatureResult { feature: update.feature, ..Default::default() };
        response.results = request.feature_updates.into_iter().map(result).collect();
    }
    reply_now(&incoming, &response)
}

fn flaw_in(update: &FeatureUpdateKey) -> Option<String> {
    let (name, wanted) = (update.feature.as_str(), update.max_version_level);
    let reason = match FEATURES.iter().find(|(feature, _)| *feature == name).map_or(0, |(_, level)| *level) {
        _ if !(UPGRADE..=UNSAFE_DOWNGRADE).contains(&update.upgrade_type) => {
            "The controller does not support the given upgrade type.".to_owned()
        }
        _ if wanted < 0 => "A feature version cannot be less than 0.".to_owned(),
        level if level == wanted => return None,
        0 => "Klamm does not support this feature.".to_owned(),
        level => format!("Klamm only supports version {level}."),
    };
    Some(format!("Invalid update version {wanted} for feature {name:.249}. {reason}"))
}
