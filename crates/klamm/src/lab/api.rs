//! The lab's HTTP API. docs/lab.md describes it.

use std::sync::{Arc, mpsc};

use axum::extract::rejection::JsonRejection;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use klamm_lab::{Action, LabError};
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use super::driver::Input;
use super::guard::Guard;

pub const ACTIONS_PATH: &str = "/api/actions";
const STATUS_PATH: &str = "/api/status";
const BODY_BYTES: usize = 64 * 1024;

/// The ready line.
#[derive(Clone, Serialize)]
pub struct Status {
    pub status: &'static str,
    pub bootstrap: String,
    pub http: String,
    pub seed: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ActionRequest {
    pub action: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionReply {
    /// The action has taken effect, in this way.
    Done(String),
    /// It was tried, and was refused or did not come true in time.
    Failed(String),
    /// It was not tried.
    Error(String),
}

pub async fn serve(listener: TcpListener, guard: Guard, status: Status, inputs: mpsc::Sender<Input>) {
    let index = format!(
        "This is a Klamm lab. Kafka clients connect to {}.\n\nGET  {STATUS_PATH}\nPOST {ACTIONS_PATH}  {}\n",
        status.bootstrap, r#"{"action": "kill broker 2"}"#
    );
    let router = Router::new()
        .route("/", get(index))
        .route(STATUS_PATH, get(Json(status)))
        .route(ACTIONS_PATH, post(act))
        .fallback(async || refuse(StatusCode::NOT_FOUND, "there is no such path; / lists them"))
        .layer(DefaultBodyLimit::max(BODY_BYTES))
        .layer(middleware::from_fn_with_state(Arc::new(guard), admit))
        .with_state(inputs);
    axum::serve(listener, router).await.expect("axum rides out failures to accept");
}

async fn admit(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    match guard.check(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(reason) => refuse(StatusCode::FORBIDDEN, reason),
    }
}

async fn act(State(inputs): State<mpsc::Sender<Input>>, body: Result<Json<ActionRequest>, JsonRejection>) -> Response {
    let action = match body.map(|body| body.action.parse::<Action>()) {
        Ok(Ok(action)) => action,
        Ok(Err(error)) => return refuse(StatusCode::BAD_REQUEST, error),
        Err(rejection) => return refuse(rejection.status(), rejection.body_text()),
    };
    let (reply, outcome) = oneshot::channel();
    let _ = inputs.send(Input::Act(action, reply));
    match outcome.await {
        Ok(Ok(what_happened)) => Json(ActionReply::Done(what_happened)).into_response(),
        Ok(Err(LabError::Failed(reason))) => (StatusCode::CONFLICT, Json(ActionReply::Failed(reason))).into_response(),
        Ok(Err(invalid)) => refuse(StatusCode::BAD_REQUEST, invalid),
        Err(_) => refuse(StatusCode::SERVICE_UNAVAILABLE, "the lab is ending"),
    }
}

fn refuse(status: StatusCode, reason: impl ToString) -> Response {
    (status, Json(ActionReply::Error(reason.to_string()))).into_response()
}
