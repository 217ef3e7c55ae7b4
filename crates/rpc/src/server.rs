//! Accepting a listener's connections.

use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};
use klamm_host::tls::{Secured, Tls, TlsError};
use klamm_host::{Address, Host, Listener, Stream};

use crate::budget::{Budget, Room};
use crate::exchange::Exchange;
use crate::{LOGIN_TIME, Refusal, Service};

/// Accepting fails while the process is out of files, and would spin.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub max_frame_bytes: usize,
    /// For the requests that are arriving on all connections, beyond [`FREE_BYTES`](crate::FREE_BYTES) for each and one whole frame.
    pub max_buffered_bytes: usize,
    /// Further connections wait in the listener's queue.
    pub max_connections: usize,
    /// A connection that neither moves bytes nor waits for a reply for this long is closed.
    pub max_idle: Duration,
}

/// Serves each connection on a task of its own, with the service that `open` makes for its peer.
/// Dropping the future closes the listener and every connection.
pub async fn serve<S: Service>(host: Host, listener: Listener, limits: Limits, open: impl FnMut(Address) -> S) {
    serve_resizable(host, listener, limits, |_| std::future::pending(), open).await;
}

/// Like [`serve`], with a `max_connections` that may change: `resized` is given the present one, and waits for another.
/// Lowering it closes no connection.
pub async fn serve_resizable<S: Service, F: Future<Output = usize>>(
    host: Host,
    listener: Listener,
    mut limits: Limits,
    resized: impl Fn(usize) -> F,
    mut open: impl FnMut(Address) -> S,
) {
    let (mut connections, budget) = (FuturesUnordered::new(), Budget::new(limits.max_buffered_bytes));
    loop {
        tokio::select! {
            biased;
            Some(()) = connections.next() => {}
            max_connections = resized(limits.max_connections) => limits.max_connections = max_connections,
            accepted = listener.accept(), if connections.len() < limits.max_connections.max(1) => match accepted {
                Ok(stream) => {
                    let (service, bounds) = (open(stream.peer()), (limits, budget.room()));
                    connections.push(match service.tls().cloned() {
                        Some(tls) => host.spawn(serve_with_tls(host.clone(), tls, stream, bounds, service)),
                        None => host.spawn(Exchange::new(host.clone(), stream, bounds, service).run()),
                    });
                }
                Err(_) => host.sleep(ACCEPT_BACKOFF).await,
            },
        }
    }
}

async fn serve_with_tls(host: Host, tls: Tls, stream: Stream, bounds: (Limits, Room), mut service: impl Service) {
    let refusal = match host.timeout(LOGIN_TIME, tls.accept(&host, stream)).await {
        Ok(Ok(Secured { stream, subject })) => match subject.map_or(Ok(()), |subject| service.certified(&subject)) {
            Ok(()) => return Exchange::new(host, stream, bounds, service).run().await,
            Err(refusal) => refusal,
        },
        // A probe of the port leaves like that.
        Ok(Err(TlsError::Lost(_))) => return,
        Ok(Err(error)) => Refusal(format!("its TLS handshake failed: {error}")),
        Err(_) => Refusal(format!("it did not finish its TLS handshake within {LOGIN_TIME:?}")),
    };
    service.refused(&refusal);
}
