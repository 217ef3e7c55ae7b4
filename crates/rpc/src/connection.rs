//! The asking side of a connection.
//!
//! A request is queued when its method is called, not when its future is polled, so requests leave in the order of
//! the calls. Dropping a future does not take the request back. A timeout closes the connection, as in Kafka's
//! clients: the replies behind a missing one could never be told apart.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use bytes::{BufMut, Bytes, BytesMut};
use klamm_host::tls::TlsError;
use klamm_host::{Address, Host, Task};
use klamm_settings::Credentials;
use klamm_wire::messages::{ApiVersionsRequest, ApiVersionsResponse};
use klamm_wire::{ErrorCode, KafkaString, Message, Request, RequestHeader, frame, text};

use crate::login::log_in;
use crate::pipeline::Pipeline;
use crate::{Internal, RpcError, versions};

/// Every Kafka since 2.4 has this version, which is the first to tell of features.
const HANDSHAKE_VERSION: i16 = 3;

/// An open connection. Clones share it, and it closes when the last clone and the last call's future are dropped.
#[derive(Clone)]
pub struct Connection {
    link: Arc<Link>,
    offered: Arc<ApiVersionsResponse>,
}

struct Link {
    pipeline: Arc<Pipeline>,
    client_id: KafkaString,
    correlation_ids: AtomicI32,
    _driver: Task,
}

impl Connection {
    /// Connects, and asks which versions the other side has.
    pub async fn open(host: &Host, address: &Address, client_id: &str, timeout: Duration) -> Result<Self, RpcError> {
        Self::open_as(host, address, (client_id, &Credentials::default()), timeout).await
    }

    /// Like [`open`](Self::open), with whatever TLS and login the credentials hold.
    pub async fn open_as(
        host: &Host,
        address: &Address,
        (client_id, Credentials { tls, login }): (&str, &Credentials),
        timeout: Duration,
    ) -> Result<Self, RpcError> {
        let deadline = host.now() + timeout;
        let unreachable = |cause: String| RpcError::Unreachable { address: address.clone(), cause };
        let silent = |_| unreachable(format!("no answer within {timeout:?}"));
        let connected = host.timeout_at(deadline, host.connect(address)).await.map_err(silent)?;
        let mut stream = connected.map_err(|error| unreachable(error.to_string()))?;
        if let Some(tls) = tls {
            let secured = host.timeout_at(deadline, tls.connect(host, stream, &address.host)).await.map_err(silent)?;
            stream = secured.map_err(|error| match error {
                TlsError::Lost(_) => unreachable(format!("{error}; does that listener use TLS?")),
                _ => RpcError::TlsRefused { address: address.clone(), cause: error.to_string() },
            })?;
        }
        let pipeline = Pipeline::new(host.clone(), address.clone());
        let _driver = host.spawn(pipeline.clone().run(stream, tls.is_some()));
        let link = Link { pipeline, client_id: text(client_id), correlation_ids: AtomicI32::new(0), _driver };
        let mut connection = Self { link: Arc::new(link), offered: Arc::default() };
        let hello = ApiVersionsRequest {
            client_software_name: text("klamm"),
            client_software_version: text(env!("CARGO_PKG_VERSION")),
            ..Default::default()
        };
        let offered = connection.call_at(&hello, HANDSHAKE_VERSION, deadline - host.now()).await;
        let offered = offered.map_err(|error| match error {
            RpcError::TlsRefused { .. } => error,
            _ => unreachable(error.to_string()),
        })?;
        if offered.error_code != ErrorCode::None.code() {
            return Err(RpcError::Unsupported { address: address.clone(), api: ApiVersionsRequest::KEY.name() });
        }
        connection.offered = Arc::new(offered);
        if let Some(login) = login {
            Box::pin(log_in(host, &connection, login, deadline)).await?;
        }
        Ok(connection)
    }

    pub fn address(&self) -> &Address {
        &self.link.pipeline.address
    }

    /// The other side's versions and features, as they were when the connection was made.
    pub fn offered(&self) -> &ApiVersionsResponse {
        &self.offered
    }

    /// The highest version that both sides have.
    pub fn version<R: Request>(&self) -> Result<i16, RpcError> {
        self.version_in::<R>(R::VERSIONS)
    }

    /// The highest version among `ours` that the other side has.
    pub fn version_in<R: Request>(&self, ours: RangeInclusive<i16>) -> Result<i16, RpcError> {
        versions::highest_common(&self.offered, R::KEY, ours)
            .ok_or_else(|| RpcError::Unsupported { address: self.address().clone(), api: R::KEY.name() })
    }

    /// Calls at the highest version that both sides have.
    pub fn call<R: Request>(
        &self,
        request: &R,
        timeout: Duration,
    ) -> impl Future<Output = Result<R::Response, RpcError>> + Send + use<R> {
        let call = self.version::<R>().map(|version| self.call_at(request, version, timeout));
        async { call?.await }
    }

    pub fn call_at<R: Request>(
        &self,
        request: &R,
        version: i16,
        timeout: Duration,
    ) -> impl Future<Output = Result<R::Response, RpcError>> + Send + use<R> {
        let header = self.header(R::KEY.code(), version);
        let frame = self.frame(&header, |out| request.encode(out, version));
        self.exchange(frame, Some(header), timeout, move |mut body| R::Response::decode(&mut body, version))
    }

    pub fn call_internal<M: Internal>(
        &self,
        message: &M,
        timeout: Duration,
    ) -> impl Future<Output = Result<M::Reply, RpcError>> + Send + use<M> {
        let header = self.header(M::KEY, M::VERSION);
        let frame = self.frame(&header, |out| postcard::to_io(message, out.writer()).map(drop));
        self.exchange(frame, Some(header), timeout, |body| postcard::from_bytes(&body))
    }

    /// Sends a request that gets no reply (Produce with acks=0). The future ends once the socket has taken it.
    pub fn send_unanswered<R: Request>(
        &self,
        request: &R,
        version: i16,
        timeout: Duration,
    ) -> impl Future<Output = Result<(), RpcError>> + Send + use<R> {
        let frame = self.frame(&self.header(R::KEY.code(), version), |out| request.encode(out, version));
        self.exchange(frame, None, timeout, |_| Ok::<_, RpcError>(()))
    }

    /// The number of requests that have not ended yet.
    pub fn in_flight(&self) -> usize {
        self.link.pipeline.in_flight()
    }

    /// Gives the calls that are waiting more time, because the other side has said that it will not read for a while.
    pub fn extend_deadlines(&self, by: Duration) {
        self.link.pipeline.extend_deadlines(by);
    }

    pub fn is_closed(&self) -> bool {
        self.link.pipeline.failure.read(Option::is_some)
    }

    /// Waits until the connection has ended, and says why it did.
    pub async fn closed(&self) -> RpcError {
        self.link.pipeline.failure.wait_for(Clone::clone).await
    }

    /// Fails every call that is waiting, on all clones.
    pub fn close(&self) {
        self.link.pipeline.fail(self.link.pipeline.lost("closed by this side"));
    }

    fn header(&self, key: i16, version: i16) -> RequestHeader {
        let correlation_id = self.link.correlation_ids.fetch_add(1, Ordering::Relaxed) & i32::MAX;
        RequestHeader { key, version, correlation_id, client_id: Some(self.link.client_id.clone()) }
    }

    fn frame<E: ToString>(
        &self,
        header: &RequestHeader,
        body: impl FnOnce(&mut BytesMut) -> Result<(), E>,
    ) -> Result<Bytes, RpcError> {
        let mut out = BytesMut::with_capacity(256);
        frame::encode_request_with(&mut out, header, body).map_err(|error| self.link.pipeline.not_sent(error))?;
        Ok(out.freeze())
    }

    /// `answered` is the request's header if a reply is due.
    fn exchange<T, E, D>(
        &self,
        frame: Result<Bytes, RpcError>,
        answered: Option<RequestHeader>,
        timeout: Duration,
        decode: D,
    ) -> impl Future<Output = Result<T, RpcError>> + Send + use<T, E, D>
    where
        E: ToString,
        D: FnOnce(Bytes) -> Result<T, E> + Send,
    {
        let link = self.link.clone();
        let correlation_id = answered.as_ref().map(|header| header.correlation_id);
        let answer = frame.and_then(|frame| link.pipeline.send(frame, correlation_id, timeout));
        async move {
            let pipeline = &link.pipeline;
            let mut reply = answer?.await.map_err(|_| pipeline.lost("this process is ending"))??;
            if let Some(RequestHeader { key, version, .. }) = answered {
                frame::decode_response_header(&mut reply, key, version).map_err(|error| pipeline.lost(error))?;
            }
            decode(reply).map_err(|error| pipeline.lost(error))
        }
    }
}
