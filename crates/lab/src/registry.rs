//! The lab's Schema Registry: the shipped one, on a client's machine. It is not there until something asks for it.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use klamm_host::{Address, Host, Latest};
use klamm_http::header::{CONTENT_TYPE, HeaderValue};
use klamm_http::{Method, Response, StatusCode};
use klamm_registry::{Client, Server, Settings, refusal};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::Cluster;
use crate::action::ProcessChange;
use crate::cluster::Awaited;

/// Where simulated machines reach the registry.
pub const REGISTRY_URL: &str = "http://registry:8081";
/// Its name as a client, in actions on links and messages.
pub const REGISTRY_CLIENT: &str = "registry";
/// Where it keeps its schemas.
pub const REGISTRY_TOPIC: &str = "_schemas";
const PORT: u16 = 8081;
const START_BACKOFF: Duration = Duration::from_secs(1);
/// Longer than the registry takes to give up on a write.
const CALL_PATIENCE: Duration = Duration::from_secs(45);

#[derive(Default)]
pub(crate) struct Registry {
    life: Mutex<Life>,
    /// Why the latest start failed, until one succeeds.
    trouble: Arc<Latest<Option<String>>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Life {
    #[default]
    Unwanted,
    Up,
    Down,
}

/// A request from outside the simulation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RegistryCall {
    pub method: String,
    /// The path and the query.
    pub target: String,
    pub content_type: Option<String>,
    pub body: Bytes,
}

impl Cluster {
    /// Starts the registry, unless it has been started before. Lets no time pass.
    pub fn start_registry(&self) {
        if *self.registry.life.lock() == Life::Unwanted {
            self.boot_registry();
        }
    }

    /// `None` until it has been started.
    pub fn is_registry_up(&self) -> Option<bool> {
        let life = *self.registry.life.lock();
        (life != Life::Unwanted).then(|| life == Life::Up && self.client_machine(REGISTRY_CLIENT).is_running())
    }

    pub(crate) fn revive_registry(&self) {
        match self.is_registry_up() {
            Some(true) => self.client_machine(REGISTRY_CLIENT).resume(),
            Some(false) => self.boot_registry(),
            None => {}
        }
    }

    /// It keeps nothing on its disk and has nothing to finish, so every way to end it comes to the same.
    pub(crate) fn change_registry(&self, change: ProcessChange) -> Awaited {
        let (machine, is_up) = (self.client_machine(REGISTRY_CLIENT), self.is_registry_up() == Some(true));
        let told = match change {
            ProcessChange::Start if is_up => "is already running",
            ProcessChange::Start | ProcessChange::Restart => {
                machine.kill();
                self.boot_registry();
                "has started"
            }
            ProcessChange::Pause => {
                self.start_registry();
                machine.pause();
                if self.is_registry_up() == Some(true) { "is paused" } else { "is already down" }
            }
            ProcessChange::Resume => {
                machine.resume();
                if is_up { "runs" } else { "is not running" }
            }
            ProcessChange::Kill | ProcessChange::Stop | ProcessChange::PowerOff | ProcessChange::Wipe => {
                if change == ProcessChange::PowerOff {
                    machine.power_off();
                }
                machine.kill();
                *self.registry.life.lock() = Life::Down;
                self.registry.trouble.set(None);
                "is down"
            }
        };
        Awaited::Nothing(format!("the registry {told}"))
    }

    pub(crate) fn set_compatibility(&self, subject: &str, level: &'static str) -> Awaited {
        self.start_registry();
        let client = Client::new(&self.host, REGISTRY_URL).expect("the lab's registry has a URL");
        let subject = subject.to_owned();
        Awaited::Task(self.host.spawn(async move {
            client.set_compatibility(&subject, level).await.map_err(|error| error.to_string())?;
            Ok(format!("subject {subject} has the level {level}"))
        }))
    }

    fn boot_registry(&self) {
        *self.registry.life.lock() = Life::Up;
        self.registry.trouble.set(None);
        // A lab has one, which belongs to its first cluster.
        let brokers = self.topology().of_cluster(None).broker_ids();
        let servers: Vec<_> = brokers.map(|broker| self.address(broker).to_string()).collect();
        let host = self.client_host_in(REGISTRY_CLIENT, self.regions().first().copied());
        host.spawn(live(host.clone(), Settings::new(&servers.join(",")), Arc::clone(&self.registry.trouble))).detach();
    }

    /// The call crosses the simulated network from the lab's own machine. Starts the registry if nothing has yet.
    pub(crate) fn call_registry(&self, call: RegistryCall) -> impl Future<Output = Response> + Send + use<> {
        let is_first = self.is_registry_up().is_none();
        self.start_registry();
        let (host, trouble) = (self.host.clone(), Arc::clone(&self.registry.trouble));
        async move {
            let request = Method::from_bytes(call.method.as_bytes()).ok();
            let Some(mut request) = request.and_then(|it| klamm_http::request(it, &call.target, call.body).ok()) else {
                return refusal(StatusCode::BAD_REQUEST, "the request is malformed".to_owned());
            };
            let content_type = call.content_type.and_then(|text| HeaderValue::try_from(text).ok());
            request.headers_mut().extend(content_type.map(|value| (CONTENT_TYPE, value)));
            if is_first {
                // The registry's first step, in which it listens, takes no time.
                host.sleep(Duration::from_micros(1)).await;
            }
            let (client, address) = (klamm_http::Client::new(&host).timeout(CALL_PATIENCE), address());
            let cause = tokio::select! {
                biased;
                outcome = client.send(&address, request) => match outcome {
                    Ok(response) => return response,
                    Err(error) => format!("the lab's registry is down or cut off: {error}"),
                },
                cause = trouble.wait_for(Clone::clone) => format!("the lab's registry cannot start: {cause}"),
            };
            refusal(StatusCode::SERVICE_UNAVAILABLE, cause)
        }
    }
}

fn address() -> Address {
    Address::new(REGISTRY_CLIENT, PORT)
}

/// Connections wait at the port while it starts.
async fn live(host: Host, settings: Settings, trouble: Arc<Latest<Option<String>>>) {
    let listener = match host.listen(&address()).await {
        Ok(listener) => listener,
        Err(error) => return trouble.set(Some(error.to_string())),
    };
    let server = loop {
        match Server::start(&host, &settings).await {
            Ok(server) => break server,
            Err(cause) => trouble.set(Some(cause)),
        }
        host.sleep(START_BACKOFF).await;
    };
    trouble.set(None);
    server.serve(listener, None, |_| Ok(())).await;
}

/// A reply as the outcome of a session's call: its status, a space, and its JSON.
pub(crate) fn write_registry_reply(response: &Response) -> String {
    format!("{} {}", response.status().as_u16(), String::from_utf8_lossy(response.body()))
}

/// Takes the outcome of an [`Input::Registry`](crate::Input::Registry) apart.
pub fn read_registry_reply(outcome: &str) -> Option<Response> {
    let (status, body) = outcome.split_once(' ')?;
    Some(klamm_http::reply(status.parse().ok()?, klamm_registry::CONTENT_TYPE, body.to_owned()))
}
