//! The answering side of a login. A [`Gate`] stands before a service, which sees nothing but ApiVersions until the
//! peer has proved who it is. Any other request, and any failure, closes the connection.

use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use klamm_host::{Host, Outgoing};
use klamm_wire::messages::{
    SaslAuthenticateRequest, SaslAuthenticateResponse, SaslHandshakeRequest, SaslHandshakeResponse,
};
use klamm_wire::sasl::{PLAIN, Rejection, Users};
use klamm_wire::{ApiKey, ErrorCode, text};

use crate::{Incoming, Refusal, Reply, Service};

/// The APIs that a gate answers itself, for its service to advertise.
pub const LOGIN_APIS: [ApiKey; 2] = [ApiKey::SaslHandshake, ApiKey::SaslAuthenticate];
/// How long a connection may take to log in.
pub const LOGIN_TIME: Duration = Duration::from_secs(30);
/// A client may have to ask again at a lower version.
const MAX_VERSION_REQUESTS: u8 = 4;

/// What a listener asks of those who connect.
#[derive(Clone, Debug)]
pub struct Admission {
    pub users: Users,
    /// The largest frame before the login.
    pub max_frame_bytes: usize,
    /// How long a failure is kept from the peer, which slows guessing.
    pub failure_delay: Duration,
}

pub struct Gate<S> {
    service: S,
    /// `None` once the peer is in.
    pending: Option<Box<Pending>>,
}

struct Pending {
    host: Host,
    admission: Admission,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Handshake {
        version_requests: u8,
    },
    Authenticate,
    /// After SaslHandshake v0, the token comes in a frame with no header.
    BareToken,
}

impl<S: Service> Gate<S> {
    /// With no `admission`, the peer is in from the start.
    pub fn new(host: &Host, admission: Option<Admission>, service: S) -> Self {
        let stage = Stage::Handshake { version_requests: 0 };
        Self { service, pending: admission.map(|admission| Box::new(Pending { host: host.clone(), admission, stage })) }
    }

    fn admit(&mut self, user: &str, reply: Outgoing) -> Reply {
        self.service.logged_in(user);
        self.pending = None;
        Reply::Now(reply)
    }
}

impl Pending {
    fn shake_hands(&mut self, incoming: &Incoming) -> Result<Reply, Refusal> {
        let request: SaslHandshakeRequest = incoming.decode()?;
        let mut response = SaslHandshakeResponse { mechanisms: vec![text(PLAIN)], ..Default::default() };
        if request.mechanism.as_str() != PLAIN {
            response.error_code = ErrorCode::UnsupportedSaslMechanism.code();
            let cause = format!("it asked for a SASL mechanism other than {PLAIN}");
            return Ok(self.last(incoming.responder().reply(&response)?, cause));
        }
        self.stage = if incoming.header.version == 0 { Stage::BareToken } else { Stage::Authenticate };
        incoming.responder().reply(&response).map(Reply::Now)
    }

    fn reject(&self, rejection: &Rejection, reply: Outgoing) -> Reply {
        self.last(reply, format!("its login failed: {rejection}"))
    }

    fn last(&self, reply: Outgoing, cause: String) -> Reply {
        let delay = self.host.sleep(self.admission.failure_delay);
        let reply = async move {
            delay.await;
            reply
        };
        Reply::Last(Box::pin(reply), Refusal(cause))
    }
}

fn refusal(code: ErrorCode, message: &str) -> SaslAuthenticateResponse {
    SaslAuthenticateResponse { error_code: code.code(), error_message: Some(text(message)), ..Default::default() }
}

/// Answers a peer that is in already, or that needed no login.
fn out_of_turn(incoming: &Incoming) -> Result<Reply, Refusal> {
    let (code, responder) = (ErrorCode::IllegalSaslState, incoming.responder());
    let reply = if incoming.header.api() == Some(ApiKey::SaslHandshake) {
        incoming.decode::<SaslHandshakeRequest>()?;
        responder.reply(&SaslHandshakeResponse { error_code: code.code(), ..Default::default() })
    } else {
        incoming.decode::<SaslAuthenticateRequest>()?;
        responder.reply(&refusal(code, "SaslAuthenticate request received after successful authentication"))
    };
    reply.map(Reply::Now)
}

impl<S: Service> Service for Gate<S> {
    fn handle(&mut self, incoming: Incoming) -> Result<Reply, Refusal> {
        let Some(pending) = &mut self.pending else {
            let is_login = LOGIN_APIS.iter().any(|api| api.code() == incoming.header.key);
            return if is_login { out_of_turn(&incoming) } else { self.service.handle(incoming) };
        };
        match (pending.stage, incoming.header.api()) {
            (Stage::Handshake { version_requests: count @ ..MAX_VERSION_REQUESTS }, Some(ApiKey::ApiVersions)) => {
                pending.stage = Stage::Handshake { version_requests: count + 1 };
                self.service.handle(incoming)
            }
            (Stage::Handshake { .. }, Some(ApiKey::SaslHandshake)) => pending.shake_hands(&incoming),
            (Stage::Authenticate, Some(ApiKey::SaslAuthenticate)) => {
                let (request, responder): (SaslAuthenticateRequest, _) = (incoming.decode()?, incoming.responder());
                Ok(match pending.admission.users.verify(&request.auth_bytes) {
                    Ok(user) => self.admit(user, responder.reply(&SaslAuthenticateResponse::default())?),
                    Err(rejection) => {
                        let response = refusal(ErrorCode::SaslAuthenticationFailed, rejection.for_peer());
                        pending.reject(&rejection, responder.reply(&response)?)
                    }
                })
            }
            (Stage::BareToken, _) => Ok(match pending.admission.users.verify(&incoming.body) {
                Ok(user) => self.admit(user, Bytes::from_static(&[0; 4]).into()),
                Err(rejection) => pending.reject(&rejection, Outgoing::default()),
            }),
            (_, Some(api)) => Err(Refusal(format!("it sent {api} before it had logged in with SASL"))),
            (_, None) => Err(Refusal(format!("it sent API key {} before it had logged in", incoming.header.key))),
        }
    }

    fn max_frame_bytes(&self, key: i16) -> usize {
        match &self.pending {
            Some(pending) => pending.admission.max_frame_bytes.min(ApiKey::SaslAuthenticate.max_request_bytes()),
            None => self.service.max_frame_bytes(key),
        }
    }

    fn overlaps(&self, key: i16) -> bool {
        self.service.overlaps(key)
    }

    fn is_urgent(&self, key: i16) -> bool {
        self.service.is_urgent(key)
    }

    fn poll_unmuted(&mut self, context: &mut Context<'_>) -> Poll<()> {
        self.service.poll_unmuted(context)
    }

    fn request_is_queued(&mut self) {
        self.service.request_is_queued();
    }

    fn refused(&mut self, refusal: &Refusal) {
        self.service.refused(refusal);
    }

    fn awaits_login(&self) -> bool {
        self.pending.is_some()
    }

    fn awaits_bare_frame(&self) -> bool {
        self.pending.as_ref().is_some_and(|pending| pending.stage == Stage::BareToken)
    }
}
