//! The lab's HTTP API. docs/openapi.yaml describes it.

use std::sync::{Arc, mpsc};

use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{DefaultBodyLimit, Path, Query, Request, State, WebSocketUpgrade};
use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use klamm_host::Latest;
use klamm_lab::internal::{Action, Audit, LabError, Region, Requirement, Testimony, Verdict};
use serde::{Deserialize, Serialize, Serializer};
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, oneshot};

use super::driver::{Message, Outcome};
use super::guard::Guard;
use super::page::{Lobby, files};

pub const ACTIONS_PATH: &str = "/api/actions";
pub const AUDIT_PATH: &str = "/api/audit";
const OPENAPI: &str = include_str!("../../../../docs/openapi.yaml");
const BODY_BYTES: usize = 64 * 1024;
const TESTIMONY_BYTES: usize = 4 << 20;
/// Further requests are turned away, which bounds the queue to the driver.
const REQUESTS: usize = 128;

/// The ready line.
#[derive(Clone, Serialize)]
pub struct Status {
    pub status: &'static str,
    /// The first cluster's.
    pub bootstrap: String,
    /// The brokers in each region that has any, written as `bootstrap` is.
    #[serde(serialize_with = "as_object")]
    pub regions: Vec<(Region, String)>,
    pub http: String,
    pub registry: String,
    pub seed: u64,
}

fn as_object<S: Serializer>(pairs: &[(Region, String)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ActionRequest {
    pub action: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    /// It has taken effect, in this way.
    Done(String),
    /// It was tried, and was refused or did not come true in time.
    Failed(String),
    /// It was not tried.
    Error(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AuditQuery {
    topic: Option<String>,
    /// Parted by commas.
    require: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct AuditReply {
    #[serde(flatten)]
    pub audit: Audit,
    /// If anything was required.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub required: Option<Required>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "verdict", content = "reason", rename_all = "snake_case")]
pub enum Required {
    Met,
    Broken(String),
    Unknown(String),
}

pub struct Api {
    guard: Guard,
    status: Arc<Latest<Status>>,
    messages: mpsc::Sender<Message>,
    lobby: Arc<Lobby>,
    seats: Semaphore,
}

type Shared = State<Arc<Api>>;

fn routes() -> [(Method, &'static str, MethodRouter<Arc<Api>>); 9] {
    [
        (Method::GET, "/", get(async || files::index())),
        (Method::GET, "/assets/{name}", get(async |Path(name): Path<String>| files::asset(&name).unwrap_or_else(lost))),
        (Method::GET, "/api", get(index)),
        (Method::GET, "/api/page", get(connect_page)),
        (Method::GET, "/api/openapi.yaml", get(([(CONTENT_TYPE, "application/yaml")], OPENAPI))),
        (Method::GET, "/api/status", get(async |State(api): Shared| Json(api.status.get()))),
        (Method::POST, ACTIONS_PATH, post(act)),
        (Method::GET, AUDIT_PATH, get(audit)),
        (Method::POST, "/api/testimony", post(testify).layer(DefaultBodyLimit::max(TESTIMONY_BYTES))),
    ]
}

impl Api {
    pub fn new(
        guard: Guard,
        status: Arc<Latest<Status>>,
        messages: mpsc::Sender<Message>,
        lobby: Arc<Lobby>,
    ) -> Arc<Self> {
        Arc::new(Self { guard, status, messages, lobby, seats: Semaphore::new(REQUESTS) })
    }

    pub async fn serve(self: Arc<Self>, listener: TcpListener) {
        let router = (routes().into_iter().fold(Router::new(), |router, (_, path, route)| router.route(path, route)))
            .fallback(async || lost())
            .method_not_allowed_fallback(async || refuse(StatusCode::METHOD_NOT_ALLOWED, "wrong method; see /api"))
            .layer(DefaultBodyLimit::max(BODY_BYTES))
            .layer(middleware::from_fn_with_state(Arc::clone(&self), admit))
            .layer(middleware::map_response(files::restrict))
            .with_state(self);
        // The page's requests and updates are small, and each waits for the last. Without this they are only slower.
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        axum::serve(listener, router).await.expect("axum rides out failures to accept");
    }

    /// `None` if the lab is ending.
    async fn ask<T>(&self, message: impl FnOnce(oneshot::Sender<T>) -> Message) -> Option<T> {
        let (caller, answer) = oneshot::channel();
        self.messages.send(message(caller)).ok()?;
        answer.await.ok()
    }
}

async fn admit(State(api): Shared, request: Request, next: Next) -> Response {
    match (api.guard.check(request.headers()), api.seats.try_acquire()) {
        (Err(reason), _) => refuse(StatusCode::FORBIDDEN, reason),
        (_, Err(_)) => refuse(StatusCode::SERVICE_UNAVAILABLE, format!("{REQUESTS} requests are under way; try again")),
        (Ok(()), Ok(_seat)) => next.run(request).await,
    }
}

async fn index(State(api): Shared) -> String {
    let paths: String = routes().iter().map(|(method, path, _)| format!("{:<5}{path}\n", method.as_str())).collect();
    let Status { bootstrap, regions, .. } = api.status.get();
    let regions: String = regions.iter().map(|(region, servers)| format!("In {region}: {servers}\n")).collect();
    format!("This is a Klamm lab. Kafka clients connect to {bootstrap}.\n{regions}\n{paths}")
}

async fn connect_page(State(api): Shared, upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>) -> Response {
    match upgrade.map(|upgrade| api.lobby.admit(upgrade)) {
        Ok(admission) => admission.unwrap_or_else(|reason| refuse(StatusCode::SERVICE_UNAVAILABLE, reason)),
        Err(rejection) => refuse(StatusCode::BAD_REQUEST, format!("this is the page's WebSocket: {rejection}")),
    }
}

async fn act(State(api): Shared, body: Result<Json<ActionRequest>, JsonRejection>) -> Response {
    match body.map(|body| body.action.parse::<Action>()) {
        Ok(Ok(action)) => respond(api.ask(|caller| Message::Act(action, caller)).await),
        Ok(Err(error)) => refuse(StatusCode::BAD_REQUEST, error),
        Err(rejection) => refuse_body(&rejection),
    }
}

async fn testify(State(api): Shared, body: Result<Json<Testimony>, JsonRejection>) -> Response {
    match body.map(|Json(testimony)| serde_json::to_string(&testimony).expect("it came as JSON")) {
        Ok(json) => respond(api.ask(|caller| Message::Testify(json, caller)).await),
        Err(rejection) => refuse_body(&rejection),
    }
}

async fn audit(State(api): Shared, query: Result<Query<AuditQuery>, QueryRejection>) -> Response {
    let AuditQuery { topic, require } = match query {
        Ok(Query(query)) => query,
        Err(rejection) => return refuse(StatusCode::BAD_REQUEST, rejection.body_text()),
    };
    let parse = |list: String| list.split(',').map(|name| name.trim().parse()).collect::<Result<Vec<Requirement>, _>>();
    let requirements = match require.map(parse).transpose() {
        Ok(requirements) => requirements,
        Err(error) => return refuse(StatusCode::BAD_REQUEST, error),
    };
    let Some(audit) = api.ask(|caller| Message::Audit(topic, caller)).await else { return respond(None) };
    let (status, required) = match requirements.map(|requirements| audit.meets(&requirements)) {
        None => (StatusCode::OK, None),
        Some(Verdict::Met) => (StatusCode::OK, Some(Required::Met)),
        Some(Verdict::Broken(reason)) => (StatusCode::CONFLICT, Some(Required::Broken(reason))),
        Some(Verdict::Unknown(reason)) => (StatusCode::UNPROCESSABLE_ENTITY, Some(Required::Unknown(reason))),
    };
    (status, Json(AuditReply { audit, required })).into_response()
}

fn respond(outcome: Option<Outcome>) -> Response {
    match outcome {
        Some(Ok(what_happened)) => Json(Reply::Done(what_happened)).into_response(),
        Some(Err(LabError::Failed(reason))) => (StatusCode::CONFLICT, Json(Reply::Failed(reason))).into_response(),
        Some(Err(invalid)) => refuse(StatusCode::BAD_REQUEST, invalid),
        None => refuse(StatusCode::SERVICE_UNAVAILABLE, "the lab is ending"),
    }
}

/// JSON of the wrong shape is bad input like any other. Here, 422 is the audit's word for too little evidence.
fn refuse_body(rejection: &JsonRejection) -> Response {
    let is_misshapen = matches!(rejection, JsonRejection::JsonDataError(_));
    refuse(if is_misshapen { StatusCode::BAD_REQUEST } else { rejection.status() }, rejection.body_text())
}

fn lost() -> Response {
    refuse(StatusCode::NOT_FOUND, "there is no such path; /api lists them")
}

fn refuse(status: StatusCode, reason: impl ToString) -> Response {
    (status, Json(Reply::Error(reason.to_string()))).into_response()
}
