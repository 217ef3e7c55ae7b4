//! Reads the body of any message on the simulated network, so that it can be shown.

mod controllers;
mod shapes;

use std::fmt::Debug;

use bytes::Bytes;
use klamm_wire::messages::SaslAuthenticateRequest;
use klamm_wire::{ApiKey, ApiVisitor, Message, Request, WireError};

pub use controllers::{ControllerMessage, read_controller_message};

use crate::action::Direction;

/// The fields of one of Kafka's messages. Those that its version lacks have their defaults, and a password is hidden.
pub fn read_kafka_message(
    api: ApiKey,
    version: i16,
    direction: Direction,
    body: Bytes,
) -> Result<Box<dyn Debug>, WireError> {
    if (api, direction) == (ApiKey::SaslAuthenticate, Direction::Request) {
        let request = SaslAuthenticateRequest::decode(&mut body.clone(), version)?;
        return Ok(Box::new(request.with_auth_bytes(Bytes::from_static(b"[hidden]"))));
    }
    api.visit(Reader { version, direction, body })
}

struct Reader {
    version: i16,
    direction: Direction,
    body: Bytes,
}

impl ApiVisitor for Reader {
    type Output = Result<Box<dyn Debug>, WireError>;

    fn visit<R: Request>(mut self) -> Self::Output {
        Ok(match self.direction {
            Direction::Request => Box::new(R::decode(&mut self.body, self.version)?),
            Direction::Reply => Box::new(R::Response::decode(&mut self.body, self.version)?),
        })
    }
}
