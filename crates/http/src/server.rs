//! Serving a handler on a listener.

use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http::StatusCode;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use klamm_host::tls::Tls;
use klamm_host::{Host, Latest, Listener, Stream, Task};
use tokio::sync::Semaphore;

use crate::socket::Socket;
use crate::{Request, Response, reply};

/// A longer body is refused with 413.
pub const REQUEST_BYTES: usize = 2 << 20;
/// A longer head is refused with 431.
const HEAD_BYTES: usize = 64 * 1024;
/// Further connections wait to be accepted.
const CONNECTIONS: usize = 1024;
/// A connection is closed if it takes longer to bring a request's head, or from there to have its reply.
const PATIENCE: Duration = Duration::from_secs(60);
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

/// Answers each request with `handler`, until the task is dropped. A handler's future is dropped if its client leaves.
pub fn serve<F>(host: &Host, listener: Listener, handler: impl Fn(Request) -> F + Send + Sync + 'static) -> Task
where
    F: Future<Output = Response> + Send + 'static,
{
    serve_with(host, listener, None, |status, cause| reply(status, "text/plain; charset=utf-8", cause), handler)
}

/// As [`serve`], perhaps with TLS. `refuse` words the reply to a request whose body is too large.
pub fn serve_with<F>(
    host: &Host,
    listener: Listener,
    tls: Option<Tls>,
    refuse: fn(StatusCode, String) -> Response,
    handler: impl Fn(Request) -> F + Send + Sync + 'static,
) -> Task
where
    F: Future<Output = Response> + Send + 'static,
{
    let server = Arc::new(Server { host: host.clone(), tls, refuse, handler });
    host.spawn(async move {
        let seats = Arc::new(Semaphore::new(CONNECTIONS));
        let mut connections: Vec<Task> = Vec::new();
        while let Ok(seat) = Arc::clone(&seats).acquire_owned().await {
            // Accepting fails for want of files or memory, and works again once a connection has closed.
            let Ok(stream) = listener.accept().await else {
                server.host.sleep(ACCEPT_BACKOFF).await;
                continue;
            };
            connections.retain(|connection| !connection.is_finished());
            let attendant = Arc::clone(&server);
            connections.push(server.host.spawn(async move {
                attendant.attend(stream).await;
                drop(seat);
            }));
        }
    })
}

struct Server<Handler> {
    host: Host,
    tls: Option<Tls>,
    refuse: fn(StatusCode, String) -> Response,
    handler: Handler,
}

impl<Handler: Fn(Request) -> F, F: Future<Output = Response>> Server<Handler> {
    async fn attend(&self, mut stream: Stream) {
        if let Some(tls) = &self.tls {
            let Ok(Ok(secured)) = self.host.timeout(PATIENCE, tls.accept(&self.host, stream)).await else { return };
            stream = secured.stream;
        }
        let deadline = &Latest::new(self.host.now() + PATIENCE);
        let service = service_fn(|request: http::Request<Incoming>| async move {
            deadline.set(self.host.now() + PATIENCE);
            let (head, body) = request.into_parts();
            let response = match collect(body).await? {
                Some(body) => (self.handler)(Request::from_parts(head, body)).await,
                None => (self.refuse)(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {REQUEST_BYTES} bytes")),
            };
            deadline.set(self.host.now() + PATIENCE);
            Ok::<_, hyper::Error>(response.map(Full::new))
        });
        let mut builder = http1::Builder::new();
        builder.auto_date_header(false).header_read_timeout(None).max_buf_size(HEAD_BYTES);
        let expiry = async {
            while self.host.now() < deadline.get() {
                self.host.sleep_until(deadline.get()).await;
            }
        };
        tokio::select! {
            biased;
            _ = builder.serve_connection(Socket::new(stream), service) => {}
            () = expiry => {}
        }
    }
}

/// `None` if it is too large. It is read to its end all the same, since most clients read no reply before that.
async fn collect(mut body: Incoming) -> Result<Option<Bytes>, hyper::Error> {
    let mut whole = Some(BytesMut::new());
    while let Some(frame) = body.frame().await {
        let part = frame?.into_data().unwrap_or_default();
        whole = whole.filter(|whole| whole.len() + part.len() <= REQUEST_BYTES);
        if let Some(whole) = &mut whole {
            whole.extend_from_slice(&part);
        }
    }
    Ok(whole.map(BytesMut::freeze))
}
