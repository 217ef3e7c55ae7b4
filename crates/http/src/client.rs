//! Calling a server.

use std::iter::successors;
use std::time::Duration;
use std::{fmt, io};

use bytes::Bytes;
use http::Method;
use http::header::{HOST, HeaderValue};
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http1;
use klamm_host::tls::{Tls, TlsError};
use klamm_host::{Address, Host};

use crate::socket::Socket;
use crate::{Request, Response};

const RESPONSE_BYTES: usize = 64 << 20;

/// Makes each request on a connection of its own, and never repeats one.
#[derive(Clone, Debug)]
pub struct Client {
    host: Host,
    timeout: Duration,
    tls: Option<Tls>,
}

/// No whole reply came. The server may have acted all the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub(crate) message: String,
    /// Whether another try would fail likewise, as when a certificate is refused.
    pub is_lasting: bool,
}

impl Client {
    /// Gives a request 30 seconds.
    pub fn new(host: &Host) -> Self {
        Self { host: host.clone(), timeout: Duration::from_secs(30), tls: None }
    }

    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    #[must_use]
    pub fn tls(self, tls: Option<Tls>) -> Self {
        Self { tls, ..self }
    }

    pub async fn get(&self, server: &Address, target: &str) -> Result<Response, Error> {
        self.send(server, crate::request(Method::GET, target, Bytes::new())?).await
    }

    /// The request's URI is a path with its query.
    pub async fn send(&self, server: &Address, request: Request) -> Result<Response, Error> {
        let (message, is_lasting) = match self.host.timeout(self.timeout, self.exchange(server, request)).await {
            Ok(Ok(response)) => return Ok(response),
            Ok(Err(failure)) => {
                let mut causes = successors(Some(&*failure as &(dyn std::error::Error + 'static)), |it| it.source());
                let refusal = causes.find(|&cause| is_refusal(cause));
                (format!("no reply from {server}: {}", refusal.unwrap_or(&*failure)), refusal.is_some())
            }
            Err(_) => (format!("no reply from {server} within {:?}", self.timeout), false),
        };
        Err(Error { message, is_lasting })
    }

    async fn exchange(
        &self,
        server: &Address,
        mut request: Request,
    ) -> Result<Response, Box<dyn std::error::Error + Send + Sync>> {
        let authority = HeaderValue::try_from(server.to_string())?;
        request.headers_mut().entry(HOST).or_insert(authority);
        let mut stream = self.host.connect(server).await?;
        if let Some(tls) = &self.tls {
            stream = tls.connect(&self.host, stream, &server.host).await?;
        }
        let (mut sender, connection) = http1::handshake(Socket::new(stream)).await?;
        let _connection = self.host.spawn(connection);
        let (head, body) = sender.send_request(request.map(Full::new)).await?.into_parts();
        Ok(Response::from_parts(head, Limited::new(body, RESPONSE_BYTES).collect().await?.to_bytes()))
    }
}

fn is_refusal(cause: &(dyn std::error::Error + 'static)) -> bool {
    matches!(cause.downcast_ref(), Some(TlsError::Refused(_) | TlsError::Unusable(_)))
        || cause.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::PermissionDenied)
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
