//! Serves the totals over HTTP. An instance answers for the accounts of its own partitions, and redirects the rest.

use anyhow::{Context, Result};
use axum::extract::{Path, State};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Json, Router};
use klamm_examples::totals;
use klamm_streams::{Answer, ErrorKind, Queries, Streams, serdes};
use serde_json::json;
use tokio::net::TcpListener;

pub async fn listen(address: &str) -> Result<TcpListener> {
    let advice = || format!("cannot listen on {address}; give each instance an application.server of its own");
    TcpListener::bind(address).await.with_context(advice)
}

/// Does nothing without a listener.
pub async fn serve(listener: Option<TcpListener>, streams: &Streams) -> Result<()> {
    let Some(listener) = listener else { return Ok(()) };
    println!("try: curl -L http://{}/totals/ann", listener.local_addr()?);
    let balances = streams.store(totals::STORE, serdes::string(), totals::amount())?;
    let routes = Router::new().route("/totals/{account}", get(total)).with_state(balances);
    Ok(axum::serve(listener, routes).await?)
}

async fn total(State(balances): State<Queries<String, i64>>, Path(account): Path<String>, uri: Uri) -> Response {
    let refusal = |status: StatusCode, error: String| (status, Json(json!({ "error": error }))).into_response();
    match balances.get(&account).await {
        Ok(Answer::Here(Some(total))) => Json(json!({ "account": account, "total": total })).into_response(),
        Ok(Answer::Here(None)) => refusal(StatusCode::NOT_FOUND, format!("{account:?} has made no payment")),
        Ok(Answer::Elsewhere(owner)) => Redirect::temporary(&format!("http://{owner}{}", uri.path())).into_response(),
        // During a rebalance or a restore. The caller should ask again.
        Err(error) if error.kind() == ErrorKind::Unavailable => {
            refusal(StatusCode::SERVICE_UNAVAILABLE, error.to_string())
        }
        Err(error) => refusal(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
    }
}
