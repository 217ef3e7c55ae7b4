//! Confluent's error codes.

use std::fmt;

use klamm_http::{Response, StatusCode};
use serde_json::json;

/// A message may quote a request, and is cut here.
const MESSAGE_BYTES: usize = 8 * 1024;

/// The first three digits are the HTTP status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Code {
    BadRequest = 400,
    NoSuchRoute = 404,
    MethodNotAllowed = 405,
    UnsupportedMediaType = 415,
    SubjectNotFound = 40401,
    VersionNotFound = 40402,
    SchemaNotFound = 40403,
    SubjectSoftDeleted = 40404,
    SubjectNotSoftDeleted = 40405,
    VersionSoftDeleted = 40406,
    VersionNotSoftDeleted = 40407,
    NoSubjectConfig = 40408,
    NoSubjectMode = 40409,
    Incompatible = 40901,
    InvalidSchema = 42201,
    InvalidVersion = 42202,
    InvalidLevel = 42203,
    InvalidMode = 42204,
    NotPermitted = 42205,
    StillReferenced = 42206,
    InvalidSubject = 42208,
    SchemaTooLarge = 42209,
    Store = 50001,
    Timeout = 50002,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Failure {
    pub code: Code,
    pub message: String,
}

impl Code {
    pub fn because(self, message: impl fmt::Display) -> Failure {
        let mut message = message.to_string();
        message.truncate(message.floor_char_boundary(MESSAGE_BYTES));
        Failure { code: self, message }
    }
}

impl Failure {
    pub fn response(&self) -> Response {
        let code = self.code as u16;
        let status = StatusCode::from_u16(if code < 1000 { code } else { code / 100 }).expect("it has three digits");
        klamm_http::reply(status, crate::CONTENT_TYPE, json!({"error_code": code, "message": self.message}).to_string())
    }
}
