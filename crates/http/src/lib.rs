//! HTTP/1.1 on a [`Host`](klamm_host::Host)'s sockets, so that one server or client runs on a real machine and in the
//! simulator. Bodies are whole, and everything has a bound in size and in time.
//!
//! This crate is internal to Klamm.
//!
//! A server, and a client that calls it:
//!
//! ```
//! use klamm_host::{Address, Host};
//! use klamm_http::{Client, Request, StatusCode, reply, serve};
//!
//! async fn echo_once(host: &Host, address: &Address) -> Result<(), Box<dyn std::error::Error>> {
//!     let echo = async |request: Request| reply(StatusCode::OK, "text/plain", request.uri().to_string());
//!     let _server = serve(host, host.listen(address).await?, echo); // Serves until it is dropped.
//!
//!     let response = Client::new(host).get(address, "/orders").await?;
//!     assert_eq!(response.body(), "/orders");
//!     Ok(())
//! }
//! ```

mod client;
mod escaping;
mod server;
mod socket;
#[cfg(test)]
mod tests;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HeaderValue};

pub use client::{Client, Error};
pub use escaping::{escape, unescape};
pub use http::{Method, StatusCode, header};
pub use server::{REQUEST_BYTES, serve, serve_with};

pub type Request = http::Request<Bytes>;
pub type Response = http::Response<Bytes>;

pub fn reply(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

/// `target` is a path with its query, already [escaped](escape).
pub fn request(method: Method, target: &str, body: impl Into<Bytes>) -> Result<Request, Error> {
    let request = http::Request::builder().method(method).uri(target).body(body.into());
    request.map_err(|error| Error { message: format!("{target:?} is not a path: {error}"), is_lasting: true })
}
