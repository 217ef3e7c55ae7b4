//! Calls to a running lab's HTTP API, for `klamm do` and `klamm audit`.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use klamm_host::Address;
use serde::Serialize;
use serde::de::DeserializeOwned;
use ureq::http::Response;
use ureq::{Agent, Body};

use super::DEFAULT_HTTP_PORT;
use super::api::Reply;
use crate::journal::printable;

/// The lab itself limits how long an action takes.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const REPLY_BYTES: u64 = 256 << 20;

#[derive(clap::Args)]
#[group(skip)]
pub struct Remote {
    /// The lab's HTTP port, or its URL
    #[arg(long, value_name = "P", default_value_t = local(DEFAULT_HTTP_PORT), value_parser = lab_address)]
    http: Address,
}

/// A refusal by the lab is an error.
impl Remote {
    pub fn get<'a, T: DeserializeOwned>(
        &self,
        path: &str,
        query: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Result<T> {
        self.read(agent().get(format!("http://{}{path}", self.http)).query_pairs(query).call())
    }

    pub fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        let request = agent().post(format!("http://{}{path}", self.http)).content_type("application/json");
        self.read(request.send(serde_json::to_string(body)?))
    }

    fn read<T: DeserializeOwned>(&self, response: Result<Response<Body>, ureq::Error>) -> Result<T> {
        let lab = &self.http;
        let mut response = response.map_err(|error| {
            anyhow!("no lab answers at {lab} ({error}); start `klamm lab`, or give its port to --http")
        })?;
        let body = response.body_mut().with_config().limit(REPLY_BYTES).read_to_vec();
        let body = body.with_context(|| format!("the reply from {lab} broke off"))?;
        if let Ok(Reply::Error(reason)) = serde_json::from_slice(&body) {
            bail!(printable(reason));
        }
        serde_json::from_slice(&body)
            .map_err(|_| anyhow!("what answers at {lab} is not a lab (HTTP {}); change --http", response.status()))
    }
}

fn agent() -> Agent {
    let settings = Agent::config_builder().http_status_as_error(false).timeout_connect(Some(CONNECT_TIMEOUT));
    // A proxy from the environment cannot reach a lab on this machine.
    Agent::from(settings.proxy(None).max_redirects(0).build())
}

fn local(port: u16) -> Address {
    Address::new(Ipv4Addr::LOCALHOST.to_string(), port)
}

fn lab_address(text: &str) -> Result<Address, &'static str> {
    let address = text.parse().map(local).or_else(|_| text.trim_start_matches("http://").trim_end_matches('/').parse());
    address.map_err(|_| "expected a port, or a URL such as http://127.0.0.1:8080")
}
