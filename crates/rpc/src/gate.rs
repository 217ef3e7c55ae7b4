//! The answering side of TLS and of a login. A [`Gate`] stands before a service, which sees nothing but ApiVersions
//! until the peer has proved who it is. Any other request, and any failure, closes the connection.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use klamm_host::tls::Tls;
use klamm_host::{Host, Outgoing};
use klamm_settings::{Listener, NodeSettings, Protection};
use klamm_wire::messages::{
    SaslAuthenticateRequest, SaslAuthenticateResponse, SaslHandshakeRequest, SaslHandshakeResponse,
};
use klamm_wire::sasl::scram::{self, Challenge, Credential, Opening};
use klamm_wire::sasl::{Login, Mechanism, Rejection};
use klamm_wire::{ApiKey, ErrorCode, text};

use crate::{Incoming, Refusal, Reply, Service};

/// The APIs that a gate answers itself, for its service to advertise.
pub const LOGIN_APIS: [ApiKey; 2] = [ApiKey::SaslHandshake, ApiKey::SaslAuthenticate];
/// How long a connection may take over its TLS handshake, and then to log in.
pub const LOGIN_TIME: Duration = Duration::from_secs(30);
/// A client may have to ask again at a lower version.
const MAX_VERSION_REQUESTS: u8 = 4;

/// What a listener asks of those who connect.
pub struct Admission {
    host: Host,
    protection: Protection,
    /// Of [`Protection::node_login`].
    node_credential: Option<Credential>,
    /// The largest frame before the login.
    max_frame_bytes: usize,
    /// How long a failure is kept from the peer, which slows guessing.
    failure_delay: Duration,
}

impl Admission {
    pub fn new(host: &Host, node: &NodeSettings, listener: &Listener) -> Arc<Self> {
        let credential = |Login { mechanism, password, .. }: &Login| {
            let &Mechanism::Scram(hash) = mechanism else { return None };
            let (salt, iterations) = (host.unguessable(), *scram::ITERATIONS.start());
            Some(Credential::new(hash, &hash.salt(password, &salt, iterations), &salt, iterations))
        };
        Arc::new(Self {
            host: host.clone(),
            protection: listener.protection.clone(),
            node_credential: listener.protection.node_login.as_ref().and_then(credential),
            max_frame_bytes: node.sasl_server_max_receive_size,
            failure_delay: node.connection_failed_authentication_delay,
        })
    }

    pub fn asks_anything(&self) -> bool {
        self.protection != Protection::default()
    }

    fn node_credential(&self, user: &str, mechanism: Mechanism) -> Option<Credential> {
        self.protection.node_login.as_ref().filter(|login| login.user == user && login.mechanism == mechanism)?;
        self.node_credential.clone()
    }

    fn last(&self, reply: Outgoing, cause: String) -> Reply {
        let delay = self.host.sleep(self.failure_delay);
        let reply = async move {
            delay.await;
            reply
        };
        Reply::Last(Box::pin(reply), Refusal(cause))
    }
}

pub struct Gate<S> {
    service: S,
    admission: Arc<Admission>,
    stage: Stage,
}

enum Stage {
    Handshake {
        version_requests: u8,
    },
    Tokens {
        mechanism: Mechanism,
        /// After SaslHandshake v0, each token comes in a frame with no header.
        is_bare: bool,
        challenge: Option<Box<Challenge>>,
    },
    In,
}

impl<S: Service> Gate<S> {
    pub fn new(admission: &Arc<Admission>, service: S) -> Self {
        let needs_login = !admission.protection.mechanisms.is_empty();
        let stage = if needs_login { Stage::Handshake { version_requests: 0 } } else { Stage::In };
        Self { service, admission: admission.clone(), stage }
    }

    fn shake_hands(&mut self, incoming: &Incoming) -> Result<Reply, Refusal> {
        let (request, offered): (SaslHandshakeRequest, _) = (incoming.decode()?, &self.admission.protection.mechanisms);
        let mechanisms = offered.iter().map(|mechanism| text(mechanism.name())).collect();
        let mut response = SaslHandshakeResponse { mechanisms, ..Default::default() };
        let Some(&mechanism) = offered.iter().find(|it| it.name() == request.mechanism.as_str()) else {
            response.error_code = ErrorCode::UnsupportedSaslMechanism.code();
            let cause = "it asked for a SASL mechanism that is not in sasl.enabled.mechanisms".to_owned();
            return Ok(self.admission.last(incoming.responder().reply(&response)?, cause));
        };
        self.stage = Stage::Tokens { mechanism, is_bare: incoming.header.version == 0, challenge: None };
        incoming.responder().reply(&response).map(Reply::Now)
    }

    fn authenticate(&mut self, incoming: &Incoming, mechanism: Mechanism) -> Result<Reply, Refusal> {
        let (request, responder): (SaslAuthenticateRequest, _) = (incoming.decode()?, incoming.responder());
        Ok(match self.judge(mechanism, &request.auth_bytes) {
            Ok(auth_bytes) => {
                Reply::Now(responder.reply(&SaslAuthenticateResponse { auth_bytes, ..Default::default() })?)
            }
            Err(rejection) => {
                let response = refusal(ErrorCode::SaslAuthenticationFailed, &rejection.for_peer(mechanism));
                self.reject(&rejection, responder.reply(&response)?)
            }
        })
    }

    /// Gives the token to send back, and lets the peer in if that is the last.
    fn judge(&mut self, mechanism: Mechanism, token: &[u8]) -> Result<Bytes, Rejection> {
        let Stage::Tokens { challenge, .. } = &mut self.stage else { unreachable!("a handshake has come first") };
        let (user, answer) = match (mechanism, &*challenge) {
            (Mechanism::Plain, _) => (self.admission.protection.users.verify(token)?, Bytes::new()),
            (Mechanism::Scram(_), Some(challenge)) => challenge.verify(token)?,
            (Mechanism::Scram(hash), None) => {
                let opening = Opening::read(token)?;
                let stored = self.service.scram_credential(&opening.user, hash);
                let credential = stored.or_else(|| self.admission.node_credential(&opening.user, mechanism));
                let credential = credential.ok_or(Rejection::UnknownUser)?;
                let (posed, answer) = opening.challenge(hash, credential, &self.admission.host.unguessable());
                *challenge = Some(Box::new(posed));
                return Ok(answer);
            }
        };
        self.service.logged_in(user);
        self.stage = Stage::In;
        Ok(answer)
    }

    fn reject(&self, rejection: &Rejection, reply: Outgoing) -> Reply {
        self.admission.last(reply, format!("its login failed: {rejection}"))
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
        match (&mut self.stage, incoming.header.key) {
            (Stage::In, key) if LOGIN_APIS.iter().any(|api| api.code() == key) => out_of_turn(&incoming),
            (Stage::In, _) => self.service.handle(incoming),
            (Stage::Handshake { version_requests: count @ ..MAX_VERSION_REQUESTS }, key)
                if key == ApiKey::ApiVersions.code() =>
            {
                *count += 1;
                self.service.handle(incoming)
            }
            (Stage::Handshake { .. }, key) if key == ApiKey::SaslHandshake.code() => self.shake_hands(&incoming),
            (&mut Stage::Tokens { mechanism, is_bare: true, .. }, _) => {
                Ok(match self.judge(mechanism, &incoming.body) {
                    Ok(token) => {
                        Reply::Now(Bytes::from([&(token.len() as u32).to_be_bytes(), &*token].concat()).into())
                    }
                    Err(rejection) => self.reject(&rejection, Outgoing::default()),
                })
            }
            (&mut Stage::Tokens { mechanism, .. }, key) if key == ApiKey::SaslAuthenticate.code() => {
                self.authenticate(&incoming, mechanism)
            }
            (_, key) => Err(Refusal(match incoming.header.api() {
                Some(api) => format!("it sent {api} before it had logged in with SASL"),
                None => format!("it sent API key {key} before it had logged in"),
            })),
        }
    }

    fn max_frame_bytes(&self, key: i16) -> usize {
        match self.stage {
            Stage::In => self.service.max_frame_bytes(key),
            _ => self.admission.max_frame_bytes.min(ApiKey::SaslAuthenticate.max_request_bytes()),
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

    fn tls(&self) -> Option<&Tls> {
        self.admission.protection.tls.as_ref()
    }

    /// With SASL, the login names the user.
    fn certified(&mut self, subject: &str) -> Result<(), Refusal> {
        if !self.awaits_login() {
            let unnamed = || Refusal(format!("none of the ssl.principal.mapping.rules fits {subject:?}"));
            self.service.logged_in(&self.admission.protection.principal_rules.name_of(subject).ok_or_else(unnamed)?);
        }
        Ok(())
    }

    fn awaits_login(&self) -> bool {
        !matches!(self.stage, Stage::In)
    }

    fn awaits_bare_frame(&self) -> bool {
        matches!(self.stage, Stage::Tokens { is_bare: true, .. })
    }
}
