//! Calling a server.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use http::Method;
use http::header::{HOST, HeaderValue};
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http1;
use klamm_host::{Address, Host};

use crate::socket::Socket;
use crate::{Request, Response};

const RESPONSE_BYTES: usize = 64 << 20;

/// Makes each request on a connection of its own, and never repeats one.
#[derive(Clone, Debug)]
pub struct Client {
    host: Host,
    timeout: Duration,
}

/// No whole reply came. The server may have acted all the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub(crate) String);

impl Client {
    /// Gives a request 30 seconds.
    pub fn new(host: &Host) -> Self {
        Self { host: host.clone(), timeout: Duration::from_secs(30) }
    }

    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub async fn get(&self, server: &Address, target: &str) -> Result<Response, Error> {
        self.send(server, crate::request(Method::GET, target, Bytes::new())?).await
    }

    /// The request's URI is a path with its query.
    pub async fn send(&self, server: &Address, request: Request) -> Result<Response, Error> {
        match self.host.timeout(self.timeout, self.exchange(server, request)).await {
            Ok(outcome) => outcome.map_err(|cause| Error(format!("no reply from {server}: {cause}"))),
            Err(_) => Err(Error(format!("no reply from {server} within {:?}", self.timeout))),
        }
    }

    async fn exchange(
        &self,
        server: &Address,
        mut request: Request,
    ) -> Result<Response, Box<dyn std::error::Error + Send + Sync>> {
        let authority = HeaderValue::try_from(server.to_string())?;
        request.headers_mut().entry(HOST).or_insert(authority);
        let (mut sender, connection) = http1::handshake(Socket::new(self.host.connect(server).await?)).await?;
        let _connection = self.host.spawn(connection);
        let (head, body) = sender.send_request(request.map(Full::new)).await?.into_parts();
        Ok(Response::from_parts(head, Limited::new(body, RESPONSE_BYTES).collect().await?.to_bytes()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
