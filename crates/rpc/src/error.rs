//! Why a call failed, and why a server hangs up.

use std::time::Duration;

use klamm_host::Address;
use klamm_wire::{ErrorCode, WireError, error_name};

/// A call that got no usable reply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RpcError {
    #[error("could not connect to {address}: {cause}")]
    Unreachable { address: Address, cause: String },
    #[error("{address} refused the login with {}: {cause}", error_name(*code))]
    LoginRefused { address: Address, code: ErrorCode, cause: String },
    #[error("no TLS connection to {address}: {cause}")]
    TlsRefused { address: Address, cause: String },
    #[error("the request to {address} was not sent: {cause}")]
    NotSent { address: Address, cause: String },
    #[error("{address} supports no version of {api} that we do")]
    Unsupported { address: Address, api: &'static str },
    #[error("the connection to {address} was lost: {cause}")]
    Lost { address: Address, cause: String },
    #[error("{address} did not answer within {after:.1?}")]
    TimedOut { address: Address, after: Duration },
}

impl RpcError {
    /// Whether the other side may have acted on the request.
    pub fn may_have_taken_effect(&self) -> bool {
        matches!(self, Self::Lost { .. } | Self::TimedOut { .. })
    }
}

/// The reason for closing a connection instead of answering on it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

impl From<WireError> for Refusal {
    fn from(error: WireError) -> Self {
        Self(error.to_string())
    }
}

impl From<postcard::Error> for Refusal {
    fn from(error: postcard::Error) -> Self {
        Self(format!("malformed internal message: {error}"))
    }
}
