//! The page's files, as the build script has embedded them.

use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};

/// Each with its path, or else why there are none and what to do about it.
const FILES: Result<&[(&str, &[u8])], &str> = include!(concat!(env!("OUT_DIR"), "/page.rs"));
/// Keys, values and client ids are anyone's text. Should one ever be taken for markup, it can run and fetch nothing.
const POLICY: &str =
    "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
/// An asset's name holds a hash of its contents.
const FOR_EVER: &str = "max-age=31536000, immutable";

pub fn are_built() -> bool {
    FILES.is_ok()
}

pub fn index() -> Response {
    let absence = |cause| {
        format!(
            "This Klamm lab was built without its page: {cause}, run `cargo build --release` again, and restart the \
             lab.\n\nAll else works. /api lists the routes of the HTTP API.\n"
        )
    };
    match FILES {
        Ok(_) => {
            ([(CONTENT_TYPE, "text/html; charset=utf-8")], contents("index.html").unwrap_or_default()).into_response()
        }
        Err(cause) => (StatusCode::NOT_IMPLEMENTED, absence(cause)).into_response(),
    }
}

pub fn asset(name: &str) -> Option<Response> {
    let kind = match name.rsplit_once('.')?.1 {
        "js" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "application/octet-stream",
    };
    Some(([(CONTENT_TYPE, kind), (CACHE_CONTROL, FOR_EVER)], contents(&format!("assets/{name}"))?).into_response())
}

fn contents(path: &str) -> Option<&'static [u8]> {
    FILES.ok()?.iter().find(|(known, _)| *known == path).map(|(_, contents)| *contents)
}

/// Tells a browser what it may do with a reply, of whichever route.
pub async fn restrict(mut response: Response) -> Response {
    for (name, value) in [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "no-referrer"),
        (CACHE_CONTROL, "no-cache"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
