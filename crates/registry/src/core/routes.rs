//! Confluent's REST API: which request means what.

use std::collections::BTreeMap;

use klamm_client::Bytes;
use klamm_http::header::CONTENT_TYPE;
use klamm_http::{Method, Request, unescape};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::reading::{bare_schema, describe, describe_schema};
use super::state::{Seen, Which};
use super::{Code, Decision, Failure, Outcome, State, Version};

/// A request, with its path and query taken apart.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    method: Method,
    path: Vec<String>,
    query: BTreeMap<String, String>,
    body: Bytes,
}

impl Call {
    pub fn read(request: &Request) -> Result<Self, Failure> {
        // Any web page can make a browser post text or a form, but JSON only where the server invites it.
        let media = request.headers().get(CONTENT_TYPE).map(|it| it.to_str().unwrap_or_default().to_ascii_lowercase());
        let is_json = |media: String| {
            media.split(';').next().is_some_and(|it| it.trim().ends_with("json") && it.starts_with("application/"))
        };
        if !request.body().is_empty() && !media.is_some_and(is_json) {
            return Err(Code::UnsupportedMediaType.because(format_args!("Send Content-Type: {}", crate::CONTENT_TYPE)));
        }
        let plain =
            |text: &str| unescape(text).ok_or_else(|| Code::BadRequest.because(format!("{text} is badly escaped")));
        let path = request.uri().path().split('/').filter(|segment| !segment.is_empty()).map(plain);
        let pairs = request.uri().query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
        let query = pairs.map(|(name, value)| Ok((plain(name)?, plain(&value.replace('+', " "))?)));
        Ok(Self {
            method: request.method().clone(),
            path: path.collect::<Result<_, _>>()?,
            query: query.collect::<Result<_, _>>()?,
            body: request.body().clone(),
        })
    }

    /// Whether, once it has an answer, later records cannot make that answer wrong for a reader of data.
    pub fn asks_for_a_schema_by_id(&self) -> bool {
        self.method == Method::GET && matches!(&self.path[..], [first, _, _] if first == "schemas")
    }

    fn flag(&self, name: &str) -> bool {
        self.query.get(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    fn seen(&self) -> Seen {
        match (self.flag("deletedOnly"), self.flag("deleted")) {
            (true, _) => Seen::Deleted,
            (false, true) => Seen::All,
            (false, false) => Seen::Live,
        }
    }

    fn has_prefix(&self, subject: &str) -> bool {
        // `:*:` means every context, and there is only one.
        self.query.get("subjectPrefix").is_none_or(|prefix| subject.starts_with(prefix.trim_start_matches(":*:")))
    }

    fn body<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        serde_json::from_slice(&self.body).map_err(|error| Code::BadRequest.because(format!("Invalid body: {error}")))
    }

    /// A negative `limit` is none.
    fn page(&self, items: impl IntoIterator<Item = impl Serialize>) -> Outcome {
        let number = |name: &str| match self.query.get(name).map(|text| text.parse::<i64>()) {
            Some(Err(_)) => Err(Code::BadRequest.because(format_args!("{name} is not a number"))),
            parsed => Ok(parsed.and_then(|number| usize::try_from(number.ok()?).ok())),
        };
        let (offset, limit) = (number("offset")?.unwrap_or(0), number("limit")?.unwrap_or(usize::MAX));
        Decision::reply(Vec::from_iter(items.into_iter().skip(offset).take(limit)))
    }
}

fn which(text: &str) -> Result<Which, Failure> {
    match text.parse() {
        Ok(number @ 1..) => Ok(Which::Number(number)),
        Ok(-1) => Ok(Which::Latest),
        _ if text.eq_ignore_ascii_case("latest") => Ok(Which::Latest),
        _ => Err(Code::InvalidVersion.because(format!("Invalid version '{text}': give 1 to 2^31-1, or \"latest\""))),
    }
}

impl State {
    pub fn decide(&self, call: &Call) -> Outcome {
        let path: Vec<_> = call.path.iter().map(String::as_str).collect();
        self.route(call.method.as_str(), &path, call).unwrap_or_else(|| {
            let has_route = |method: &&str| self.route(method, &path, call).is_some();
            let known = ["GET", "POST", "PUT", "DELETE"].iter().any(has_route);
            let code = if known { Code::MethodNotAllowed } else { Code::NoSuchRoute };
            Err(code.because(format_args!("This registry has no {} /{}", call.method, path.join("/"))))
        })
    }

    fn route(&self, method: &str, path: &[&str], call: &Call) -> Option<Outcome> {
        let (seen, normalize, permanent) = (call.seen(), call.flag("normalize"), call.flag("permanent"));
        let version = |subject, number| self.version(subject, which(number)?, seen);
        let test = |subject, which| self.test(subject, which, &call.body()?, (normalize, call.flag("verbose")));
        let holders = |id| Ok::<_, Failure>(self.with_id(id)?.into_iter().filter(move |it| seen.admits(it)));
        let scope = path.get(1).copied();
        Some(match (method, path) {
            ("GET" | "POST", []) => Decision::reply(json!({})),
            ("GET", ["contexts"]) => Decision::reply(["."]),
            ("GET", ["schemas"]) => {
                let is_latest =
                    |it: &Version| self.latest(&it.subject, seen).is_ok_and(|last| last.version == it.version);
                let is_listed =
                    |it: &&Version| call.has_prefix(&it.subject) && (!call.flag("latestOnly") || is_latest(it));
                call.page(self.everything(seen).filter(is_listed).map(describe))
            }
            ("GET", ["schemas", "types"]) => Decision::reply(["AVRO"]),
            ("GET", ["schemas", "ids", id]) => self.with_id(id).and_then(|it| Decision::reply(describe_schema(it[0]))),
            ("GET", ["schemas", "ids", id, "schema"]) => {
                self.with_id(id).and_then(|it| Decision::reply(bare_schema(it[0])))
            }
            ("GET", ["schemas", "ids", id, "subjects"]) => {
                holders(id).and_then(|all| call.page(std::collections::BTreeSet::from_iter(all.map(|it| &it.subject))))
            }
            ("GET", ["schemas", "ids", id, "versions"]) => holders(id)
                .and_then(|all| call.page(all.map(|it| json!({"subject": it.subject, "version": it.version})))),
            ("GET", ["schemas", "guids", guid]) => match self.everything(Seen::All).find(|it| it.guid == *guid) {
                Some(found) => Decision::reply(describe_schema(found)),
                None => Err(Code::SchemaNotFound.because(format_args!("Schema {guid} not found"))),
            },
            ("GET", ["subjects"]) => {
                let has = |subject: &str, seen| self.versions(subject, seen).next().is_some();
                let is_seen =
                    |subject: &str| has(subject, seen) && !(seen == Seen::Deleted && has(subject, Seen::Live));
                call.page(self.subjects.keys().filter(|subject| call.has_prefix(subject) && is_seen(subject)))
            }
            ("POST", ["subjects", subject]) => call.body().and_then(|it| self.look_up(subject, &it, normalize, seen)),
            ("DELETE", ["subjects", subject]) => self.delete_subject(subject, permanent),
            ("GET", ["subjects", subject, "versions"]) => {
                self.latest(subject, seen).and_then(|_| call.page(self.versions(subject, seen).map(|it| it.version)))
            }
            ("POST", ["subjects", subject, "versions"]) => {
                call.body().and_then(|it| self.register(subject, &it, normalize))
            }
            ("GET", ["subjects", subject, "versions", number]) => {
                version(subject, number).and_then(|it| Decision::reply(describe(it)))
            }
            ("DELETE", ["subjects", subject, "versions", number]) => {
                which(number).and_then(|which| self.delete_version(subject, which, permanent))
            }
            ("GET", ["subjects", subject, "versions", number, "schema"]) => {
                version(subject, number).and_then(|it| Decision::reply(bare_schema(it)))
            }
            ("GET", ["subjects", subject, "versions", number, "referencedby"]) => {
                version(subject, number).and_then(|it| call.page(self.referrers(it, seen)))
            }
            ("POST", ["compatibility", "subjects", subject, "versions"]) => test(subject, None),
            ("POST", ["compatibility", "subjects", subject, "versions", number]) => {
                which(number).and_then(|which| test(subject, Some(which)))
            }
            ("GET", ["config"] | ["config", _]) => self.get_config(scope, call.flag("defaultToGlobal")),
            ("PUT", ["config"] | ["config", _]) => call.body().and_then(|body| self.set_config(scope, body)),
            ("DELETE", ["config"] | ["config", _]) => self.delete_config(scope),
            ("GET", ["mode"] | ["mode", _]) => self.get_mode(scope, call.flag("defaultToGlobal")),
            ("PUT", ["mode"] | ["mode", _]) => call.body().and_then(|it| self.set_mode(scope, &it, call.flag("force"))),
            ("DELETE", ["mode"] | ["mode", _]) => self.delete_mode(scope),
            _ => return None,
        })
    }
}
