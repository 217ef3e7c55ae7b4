//! Another node, reached over a connection that is made when it is needed.

use std::sync::Arc;
use std::time::Duration;

use klamm_host::{Address, Host};
use klamm_settings::Credentials;
use klamm_wire::Request;
use parking_lot::Mutex;

use crate::{Connection, Internal, RpcError};

/// Calls one address. A failed call is never repeated here, but the next one connects anew. Clones share the
/// connection, so one slow reply holds up the calls behind it.
#[derive(Clone)]
pub struct Peer(Arc<Shared>);

struct Shared {
    host: Host,
    address: Address,
    client_id: String,
    credentials: Credentials,
    current: Mutex<Option<Connection>>,
    connecting: tokio::sync::Mutex<()>,
}

impl Peer {
    pub fn new(host: Host, address: Address, client_id: &str) -> Self {
        Self::with_credentials(host, address, client_id, Credentials::default())
    }

    pub fn with_credentials(host: Host, address: Address, client_id: &str, credentials: Credentials) -> Self {
        let (client_id, current, connecting) = (client_id.to_owned(), Mutex::default(), Default::default());
        Self(Arc::new(Shared { host, address, client_id, credentials, current, connecting }))
    }

    pub fn address(&self) -> &Address {
        &self.0.address
    }

    /// The open connection, or a new one.
    pub async fn connection(&self, timeout: Duration) -> Result<Connection, RpcError> {
        let Shared { host, address, client_id, credentials, current, connecting } = &*self.0;
        let open = || current.lock().clone().filter(|connection| !connection.is_closed());
        if let Some(connection) = open() {
            return Ok(connection);
        }
        let deadline = host.now() + timeout;
        let _turn = host
            .timeout_at(deadline, connecting.lock())
            .await
            .map_err(|error| RpcError::Unreachable { address: address.clone(), cause: error.to_string() })?;
        if let Some(connection) = open() {
            return Ok(connection);
        }
        let connection = Connection::open_as(host, address, (client_id, credentials), deadline - host.now()).await?;
        *current.lock() = Some(connection.clone());
        Ok(connection)
    }

    /// Closes the connection, which fails the calls that are waiting on it.
    pub fn disconnect(&self) {
        if let Some(connection) = self.0.current.lock().take() {
            connection.close();
        }
    }

    /// Calls at the highest version that both sides have. `timeout` covers connecting too.
    pub async fn call<R: Request>(&self, request: &R, timeout: Duration) -> Result<R::Response, RpcError> {
        let deadline = self.0.host.now() + timeout;
        self.connection(timeout).await?.call(request, deadline - self.0.host.now()).await
    }

    /// `timeout` covers connecting too.
    pub async fn call_internal<M: Internal>(&self, message: &M, timeout: Duration) -> Result<M::Reply, RpcError> {
        let deadline = self.0.host.now() + timeout;
        self.connection(timeout).await?.call_internal(message, deadline - self.0.host.now()).await
    }
}
