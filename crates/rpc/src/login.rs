//! The asking side of a login.

use klamm_host::{Host, Instant};
use klamm_wire::messages::{SaslAuthenticateRequest, SaslHandshakeRequest};
use klamm_wire::sasl::{Login, PLAIN};
use klamm_wire::{ErrorCode, KafkaString, text};

use crate::{Connection, RpcError};

/// A connection that is lost on the way is no refusal, so it may be tried again.
pub(crate) async fn log_in(
    host: &Host,
    connection: &Connection,
    login: &Login,
    deadline: Instant,
) -> Result<(), RpcError> {
    let address = || connection.address().clone();
    let interrupted = |error: RpcError| RpcError::Unreachable { address: address(), cause: error.to_string() };
    let refused = |code, cause| Err(RpcError::LoginRefused { address: address(), code, cause });

    let request = SaslHandshakeRequest { mechanism: text(PLAIN), ..Default::default() };
    let version = connection.version_in::<SaslHandshakeRequest>(1..=1)?;
    let reply = connection.call_at(&request, version, deadline - host.now()).await.map_err(interrupted)?;
    match ErrorCode::from(reply.error_code) {
        ErrorCode::None => {}
        code @ ErrorCode::IllegalSaslState => return refused(code, "this listener does not use SASL".to_owned()),
        code => {
            let offered: Vec<_> = reply.mechanisms.iter().map(KafkaString::as_str).collect();
            return refused(code, format!("it offers the mechanisms {offered:?}"));
        }
    }

    let request = SaslAuthenticateRequest { auth_bytes: login.token(), ..Default::default() };
    let version = connection.version::<SaslAuthenticateRequest>()?;
    let reply = connection.call_at(&request, version, deadline - host.now()).await.map_err(interrupted)?;
    match ErrorCode::from(reply.error_code) {
        ErrorCode::None => Ok(()),
        code => refused(code, format!("{:?}", reply.error_message.unwrap_or_default().as_str())),
    }
}
