//! Kafka's admin requests, which brokers pass on as they got them.

use bytes::{Bytes, BytesMut};
use klamm_wire::{ApiKey, ErrorCode, Message, Request};

use super::Core;
use crate::protocol::Forward;

/// Why one item of a request is refused. The messages are those that Kafka's users know.
#[derive(Clone, Debug)]
pub(super) struct Refused(pub ErrorCode, pub String);

pub(super) fn refuse<T>(code: ErrorCode, message: impl ToString) -> Result<T, Refused> {
    Err(Refused(code, message.to_string()))
}

impl Core {
    /// The body of the response, or why the request could not be read.
    pub fn administer(&mut self, request: Forward) -> Result<Bytes, String> {
        let version = request.version;
        match ApiKey::from_code(request.api_key) {
            Some(ApiKey::CreateTopics) => answer(request, |request| self.create_topics(request)),
            Some(ApiKey::DeleteTopics) => answer(request, |request| self.delete_topics(request, version)),
            _ => Err(format!("the controller does not carry out API key {}", request.api_key)),
        }
    }
}

fn answer<R: Request>(request: Forward, decide: impl FnOnce(&R) -> R::Response) -> Result<Bytes, String> {
    let Forward { version, mut body, .. } = request;
    if !R::VERSIONS.contains(&version) {
        return Err(format!("the controller does not have {} v{version}", R::KEY));
    }
    let response = decide(&R::decode(&mut body, version).map_err(|error| error.to_string())?);
    let mut out = BytesMut::new();
    response.encode(&mut out, version).map_err(|error| error.to_string())?;
    Ok(out.freeze())
}
