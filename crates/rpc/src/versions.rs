//! ApiVersions, the first request on every connection.

use std::ops::RangeInclusive;

use klamm_host::Outgoing;
use klamm_wire::messages::api_versions_response::ApiVersion;
use klamm_wire::messages::{ApiVersionsRequest, ApiVersionsResponse};
use klamm_wire::{ApiKey, ErrorCode, KafkaString, Message, Request};

use crate::{Incoming, Refusal};

/// Answers ApiVersions for a listener that serves Kafka 4.3's versions of `apis`. `features` adds the feature
/// fields, and is called only for the versions that have them.
pub fn answer_api_versions(
    incoming: &Incoming,
    apis: &[ApiKey],
    features: impl FnOnce(&mut ApiVersionsResponse),
) -> Result<Outgoing, Refusal> {
    let (responder, version) = (incoming.responder(), incoming.header.version);
    let mut response = ApiVersionsResponse::default();
    if !ApiVersionsRequest::VERSIONS.contains(&version) {
        // The one version that every client can read tells it which to try next (KIP-511).
        response.error_code = ErrorCode::UnsupportedVersion.code();
        response.api_keys = vec![advertise(ApiKey::ApiVersions)];
        return responder.reply_with(|out| Ok(response.encode(out, 0)?));
    }
    let request: ApiVersionsRequest = incoming.decode()?;
    if version >= 3 && !(is_label(&request.client_software_name) && is_label(&request.client_software_version)) {
        response.error_code = ErrorCode::InvalidRequest.code();
        return responder.reply(&response);
    }
    response.api_keys = apis.iter().copied().map(advertise).collect();
    response.api_keys.sort_by_key(|api| api.api_key);
    if version >= 3 {
        features(&mut response);
    }
    responder.reply(&response)
}

fn advertise(api: ApiKey) -> ApiVersion {
    let (lowest, highest) = api.versions().into_inner();
    // Older librdkafka turns compression off unless Produce v0 is offered (KAFKA-18659).
    let min_version = if api == ApiKey::Produce { 0 } else { lowest };
    ApiVersion { api_key: api.code(), min_version, max_version: highest, ..Default::default() }
}

fn is_label(text: &KafkaString) -> bool {
    let (text, is_alphanumeric) = (text.as_str(), |c: char| c.is_ascii_alphanumeric());
    text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text.chars().all(|c| is_alphanumeric(c) || c == '-' || c == '.')
}

/// The highest version in both `ours` and what `server` offers of `api`.
pub(crate) fn highest_common(server: &ApiVersionsResponse, api: ApiKey, ours: RangeInclusive<i16>) -> Option<i16> {
    let theirs = server.api_keys.iter().find(|offered| offered.api_key == api.code())?;
    Some(theirs.max_version.min(*ours.end())).filter(|&highest| highest >= theirs.min_version.max(*ours.start()))
}
