//! The real port of the lab's Schema Registry. Each request becomes an input of the run.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::{Arc, mpsc};

use anyhow::Result;
use klamm_host::{Address, Host, Listener, Task};
use klamm_http::header::CONTENT_TYPE;
use klamm_http::{Request, Response, StatusCode};
use klamm_lab::internal::{RegistryCall, read_registry_reply};
use klamm_registry::refusal;
use tokio::sync::{Semaphore, oneshot};

use super::driver::Message;
use super::guard::Guard;
use super::{Args, ports};
use crate::registry::DEFAULT_PORT;

/// Further requests are turned away, which bounds the queue to the driver.
const REQUESTS: usize = 128;

pub struct Port {
    listener: Listener,
    pub url: String,
    /// If the default port was taken, and this is another.
    pub warning: Option<String>,
}

impl Port {
    /// A lab that asks for any free port may run beside others, so it leaves the default alone.
    pub async fn bind(host: &Host, args: &Args) -> Result<Self> {
        let port = args.registry.unwrap_or(if args.port == 0 || args.http == 0 { 0 } else { DEFAULT_PORT });
        let listen = async |port| host.listen(&Address::new(args.bind.to_string(), port)).await;
        let (listener, warning) = match listen(port).await {
            Err(error) if error.kind() == ErrorKind::AddrInUse && args.registry.is_none() => {
                (listen(0).await, Some(format!("port {port} is taken, so the registry has another; see --registry")))
            }
            outcome => (outcome, None),
        };
        let refused = |error| ports::refusal("the registry", SocketAddr::new(args.bind, port), "--registry", &error);
        let listener = listener.map_err(refused)?;
        let url = format!("http://{}", SocketAddr::new(ports::reachable(args.bind), listener.address().port));
        Ok(Self { listener, url, warning })
    }

    pub fn serve(self, host: &Host, guard: Guard, messages: mpsc::Sender<Message>) -> Task {
        let seats = Arc::new(Semaphore::new(REQUESTS));
        klamm_http::serve_with(host, self.listener, None, refusal, move |request| {
            let (admitted, seat) = (guard.check(request.headers()), Arc::clone(&seats).try_acquire_owned());
            let messages = messages.clone();
            async move {
                let unavailable = |cause: &str| refusal(StatusCode::SERVICE_UNAVAILABLE, cause.to_owned());
                match (admitted, seat) {
                    (Err(reason), _) => refusal(StatusCode::FORBIDDEN, reason),
                    (_, Err(_)) => unavailable("too many requests are under way; try again"),
                    (Ok(()), Ok(_seat)) => {
                        ask(&messages, request).await.unwrap_or_else(|| unavailable("the lab has ended or was rewound"))
                    }
                }
            }
        })
    }
}

async fn ask(messages: &mpsc::Sender<Message>, request: Request) -> Option<Response> {
    let call = RegistryCall {
        method: request.method().to_string(),
        target: request.uri().path_and_query().map_or("/", |target| target.as_str()).to_owned(),
        content_type: request.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok()).map(str::to_owned),
        body: request.into_body(),
    };
    let (caller, outcome) = oneshot::channel();
    messages.send(Message::Registry(call, caller)).ok()?;
    read_registry_reply(&outcome.await.ok()?.ok()?)
}
