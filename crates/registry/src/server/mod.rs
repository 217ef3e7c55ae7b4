//! The shell: HTTP in front of the core, and a topic behind it.
//!
//! One task, the [`Keeper`], reads and writes the topic, so a write outlives the request that asked for it.

mod keeper;
mod topic;

use std::sync::Arc;
use std::time::Duration;

use klamm_host::tls::Tls;
use klamm_host::{Host, Instant, Listener, Task};
use klamm_http::{Request, Response, StatusCode};
use klamm_settings::Properties;
use parking_lot::RwLock;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::core::{Call, Code, Failure, State};
use keeper::Keeper;

/// Further requests are turned away.
const QUEUED_JOBS: usize = 1024;
/// After this, a read is answered from memory if it can be.
const READ_PATIENCE: Duration = Duration::from_secs(2);
const WRITE_PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Debug)]
pub struct Settings {
    pub bootstrap_servers: String,
    /// How its clients prove who they are, as in a `client.properties`.
    pub security: Properties,
    pub topic: String,
    /// Hears of records that are passed over, and of changes that are given up.
    pub warn: fn(String),
}

/// A registry that has read its topic. It works until it is dropped.
pub struct Server {
    front: Arc<Front>,
    _keeper: Task,
}

/// `None` while the topic is read from its start.
type Shared = Arc<RwLock<Option<State>>>;

struct Front {
    host: Host,
    state: Shared,
    jobs: mpsc::Sender<Job>,
}

enum Job {
    CatchUp(oneshot::Sender<Result<Value, Failure>>),
    Write(Call, Instant, oneshot::Sender<Result<Value, Failure>>),
}

impl Settings {
    pub fn new(bootstrap_servers: &str) -> Self {
        Self {
            bootstrap_servers: bootstrap_servers.to_owned(),
            security: Properties::new("no settings"),
            topic: "_schemas".to_owned(),
            warn: drop,
        }
    }
}

impl Server {
    /// Creates the topic if it is missing, and reads it.
    pub async fn start(host: &Host, settings: &Settings) -> Result<Self, String> {
        let state = Shared::default();
        let keeper = Keeper::start(host, settings, Arc::clone(&state)).await?;
        let (jobs, queue) = mpsc::channel(QUEUED_JOBS);
        Ok(Self { front: Arc::new(Front { host: host.clone(), state, jobs }), _keeper: host.spawn(keeper.work(queue)) })
    }

    /// `admit` may turn a request away, with a reason.
    pub fn serve(
        &self,
        listener: Listener,
        tls: Option<Tls>,
        admit: impl Fn(&Request) -> Result<(), String> + Send + Sync + 'static,
    ) -> Task {
        let front = Arc::clone(&self.front);
        klamm_http::serve_with(&self.front.host, listener, tls, refusal, move |request| {
            let (front, admitted) = (Arc::clone(&front), admit(&request));
            async move {
                match admitted {
                    Ok(()) => respond(front.answer(&request).await),
                    Err(reason) => refusal(StatusCode::FORBIDDEN, reason),
                }
            }
        })
    }
}

/// A reply in the registry's manner to a request that never reached it.
pub fn refusal(status: StatusCode, cause: String) -> Response {
    if status == StatusCode::PAYLOAD_TOO_LARGE {
        return Code::SchemaTooLarge.because(format_args!("The schema is too large: {cause}")).response();
    }
    klamm_http::reply(status, crate::CONTENT_TYPE, json!({"error_code": status.as_u16(), "message": cause}).to_string())
}

pub(crate) fn respond(outcome: Result<Value, Failure>) -> Response {
    match outcome {
        Ok(reply) => klamm_http::reply(StatusCode::OK, crate::CONTENT_TYPE, reply.to_string()),
        Err(failure) => failure.response(),
    }
}

impl Front {
    async fn answer(&self, request: &Request) -> Result<Value, Failure> {
        let call = Call::read(request)?;
        let decide = || self.state.read().as_ref().map(|state| state.decide(&call));
        if call.asks_for_a_schema_by_id()
            && let Some(Ok(decision)) = decide()
        {
            return Ok(decision.reply);
        }
        // Another registry may have written meanwhile.
        let caught_up = self.ask(READ_PATIENCE, Job::CatchUp).await;
        match (decide(), caught_up) {
            (Some(Ok(decision)), _) if decision.records.is_empty() => Ok(decision.reply),
            (Some(Err(failure)), Ok(_)) => Err(failure),
            // A stale "not found" would make a client give up on a good record.
            (Some(Err(_)), Err(failure)) => Err(failure),
            _ => {
                let deadline = self.host.now() + WRITE_PATIENCE;
                self.ask(WRITE_PATIENCE * 2, |caller| Job::Write(call.clone(), deadline, caller)).await
            }
        }
    }

    async fn ask(
        &self,
        patience: Duration,
        job: impl FnOnce(oneshot::Sender<Result<Value, Failure>>) -> Job,
    ) -> Result<Value, Failure> {
        let (caller, outcome) = oneshot::channel();
        let busy = |_| Code::Store.because(format_args!("{QUEUED_JOBS} requests are waiting for the cluster"));
        self.jobs.try_send(job(caller)).map_err(busy)?;
        let outcome = self.host.timeout(patience, outcome).await.ok().and_then(Result::ok);
        outcome.unwrap_or_else(|| Err(Code::Timeout.because(format!("The cluster did not answer within {patience:?}"))))
    }
}
