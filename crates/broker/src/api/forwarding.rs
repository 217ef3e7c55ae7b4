//! Passing admin requests on to the active controller.

use std::sync::Arc;
use std::time::Duration;

use klamm_metadata::Identity;
use klamm_wire::{ErrorCode, KafkaString, Request};

use super::millis;
use crate::broker::Broker;

/// How long a reply waits for this broker to learn of the change, so that the client's next question finds it made.
const CATCH_UP_LIMIT: Duration = Duration::from_secs(5);

/// For a request that has no field for one.
pub(super) const NO_TIMEOUT: i32 = 0;

/// No controller answered. The request may have taken effect.
pub(crate) struct Unanswered(KafkaString);

impl Unanswered {
    pub fn code(&self) -> i16 {
        ErrorCode::RequestTimedOut.code()
    }

    pub fn message(&self) -> Option<KafkaString> {
        Some(self.0.clone())
    }
}

pub(crate) struct Relay {
    pub broker: Arc<Broker>,
    /// Whose rights the controller goes by. `None` for what the broker wants itself.
    pub client: Option<Arc<Identity>>,
}

impl Relay {
    /// A request without a timeout of its own gets `request.timeout.ms`.
    pub async fn forward<R: Request>(
        &self,
        request: &R,
        version: i16,
        timeout_ms: i32,
    ) -> Result<R::Response, Unanswered> {
        let broker = &self.broker;
        let timeout = if timeout_ms > 0 { millis(timeout_ms) } else { broker.settings.request_timeout };
        let deadline = broker.host.now() + timeout;
        let forwarded = broker.controller.forward_for(self.client.as_deref(), request, version, timeout).await;
        let (response, offset) = forwarded.map_err(|error| Unanswered(error.to_string().into()))?;
        let caught_up = broker.wait_until(|snapshot| snapshot.image.offset() >= offset);
        let _ = broker.host.timeout_at(deadline.min(broker.host.now() + CATCH_UP_LIMIT), caught_up).await;
        Ok(response)
    }
}
