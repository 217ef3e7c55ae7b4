//! The asking side of a login.

use bytes::Bytes;
use klamm_host::{Host, Instant};
use klamm_wire::messages::{SaslAuthenticateRequest, SaslHandshakeRequest};
use klamm_wire::sasl::scram::Attempt;
use klamm_wire::sasl::{Login, Mechanism};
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
    let refused = |code, cause| RpcError::LoginRefused { address: address(), code, cause };

    let request = SaslHandshakeRequest { mechanism: text(login.mechanism.name()), ..Default::default() };
    let version = connection.version_in::<SaslHandshakeRequest>(1..=1)?;
    let reply = connection.call_at(&request, version, deadline - host.now()).await.map_err(interrupted)?;
    match ErrorCode::from(reply.error_code) {
        ErrorCode::None => {}
        code @ ErrorCode::IllegalSaslState => return Err(refused(code, "this listener does not use SASL".to_owned())),
        code => {
            let offered: Vec<_> = reply.mechanisms.iter().map(KafkaString::as_str).collect();
            return Err(refused(code, format!("it offers the mechanisms {offered:?}")));
        }
    }

    let version = connection.version::<SaslAuthenticateRequest>()?;
    let exchange = |auth_bytes: Bytes| async move {
        let request = SaslAuthenticateRequest { auth_bytes, ..Default::default() };
        let reply = connection.call_at(&request, version, deadline - host.now()).await.map_err(interrupted)?;
        match ErrorCode::from(reply.error_code) {
            ErrorCode::None => Ok(reply.auth_bytes),
            code => Err(refused(code, format!("{:?}", reply.error_message.unwrap_or_default().as_str()))),
        }
    };
    let Mechanism::Scram(hash) = login.mechanism else { return exchange(login.plain_token()).await.map(drop) };

    let distrusted = |cause: String| refused(ErrorCode::SaslAuthenticationFailed, cause);
    let (attempt, opening) = Attempt::begin(hash, &login.user, &host.unguessable());
    let (challenge, password) = (exchange(opening).await?, login.password.clone());
    let (proof, expected) = host.blocking(move || attempt.answer(&password, &challenge)).await.map_err(distrusted)?;
    if exchange(proof).await?.split(|&byte| byte == b',').next() != Some(&expected) {
        return Err(distrusted("it has not proved that it knows the password".to_owned()));
    }
    Ok(())
}
