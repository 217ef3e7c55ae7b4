//! Keeps web pages from elsewhere away from the HTTP API.
//!
//! A browser lets any page send requests to this machine. It names that page in `Origin`, unless the page has pointed
//! its own domain at this machine (DNS rebinding), and then `Host` gives it away.

use std::net::IpAddr;

use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue};

pub struct Guard {
    names: Vec<String>,
}

impl Guard {
    /// Admits `localhost`, any IP address (which nobody can rebind) and these names.
    pub fn new<'a>(names: impl Iterator<Item = &'a String>) -> Self {
        Self { names: names.cloned().chain(["localhost".to_owned()]).collect() }
    }

    pub fn check(&self, headers: &HeaderMap) -> Result<(), String> {
        let host = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let host = host.ok_or("the request has no valid Host header")?;
        let name = host.host();
        let is_address = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        if !is_address && !self.names.iter().any(|known| known.eq_ignore_ascii_case(name)) {
            return Err(format!("this lab does not answer to the name {name}; start it with --allow-host {name}"));
        }
        let is_own = |origin: &HeaderValue| {
            let origin = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
            origin.is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(host.as_str()))
        };
        if !headers.get_all(ORIGIN).iter().all(is_own) {
            return Err("this lab takes no requests from pages of another origin".to_owned());
        }
        Ok(())
    }
}
