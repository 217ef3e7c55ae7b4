//! A client of a Schema Registry, Klamm's or Confluent's.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use klamm_host::tls::Tls;
use klamm_host::{Address, Host};
use klamm_http::header::{CONTENT_TYPE, HeaderValue};
use klamm_http::{Method, Request, Response, StatusCode, escape};
use klamm_settings::Properties;
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::avro::Schema;
use crate::core::{Call, Code, Definition, Reference, State, Version};

/// A request is repeated for this long while the registry is out of reach or cannot reach its cluster.
const PATIENCE: Duration = Duration::from_secs(30);
const ATTEMPT_PATIENCE: Duration = Duration::from_secs(25);
const FIRST_BACKOFF: Duration = Duration::from_millis(50);
const LONGEST_BACKOFF: Duration = Duration::from_secs(2);
/// The oldest entry makes room.
const CACHED_SCHEMAS: usize = 1000;
/// Of one subject, newest first.
const VERSIONS: usize = 1000;
const REFERENCES: usize = 100;

/// Where schemas are registered and looked up. Cloning is cheap, and clones share a cache.
#[derive(Clone)]
pub struct Client {
    shared: Arc<Shared>,
    patience: Duration,
}

struct Shared {
    place: Place,
    cache: Mutex<(BTreeMap<i32, Registered>, VecDeque<i32>)>,
    /// By subject and text. It is emptied when it is full.
    ids: Mutex<BTreeMap<(String, String), i32>>,
}

enum Place {
    Remote { host: Host, address: Address, base_path: String, tls: Option<Tls> },
    Memory(Mutex<State>),
}

/// What an id stands for, or why no data can be read with it.
pub type Registered = Result<Arc<Schema>, String>;

/// The registry refused a request, or stayed out of reach.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    code: Option<u32>,
    is_transient: bool,
    message: String,
}

impl Client {
    /// Of the registry at a URL such as `http://localhost:8081`. It connects when it is first used. With `https`, it
    /// trusts the system's authorities.
    pub fn new(host: &Host, url: &str) -> Result<Self, Error> {
        Self::with_tls(host, url, [("", ""); 0])
    }

    /// Like [`new`](Self::new), with Kafka's `ssl.` settings for an `https` URL, such as `ssl.truststore.location`.
    pub fn with_tls(
        host: &Host,
        url: &str,
        settings: impl IntoIterator<Item = (impl ToString, impl ToString)>,
    ) -> Result<Self, Error> {
        let invalid = || Error::new(format_args!("{url:?} is not a registry's URL, such as http://localhost:8081"));
        if url.contains('@') {
            return Err(Error::new("a registry's URL cannot hold a password"));
        }
        let settings = Properties::from_pairs("the registry's settings", settings);
        let (tls, usual_port, rest) = match url.split_once("://").ok_or_else(invalid)? {
            ("https", rest) => (Some(klamm_settings::https(&settings, false).map_err(Error::new)?), 443, rest),
            ("http", rest) if settings.iter().next().is_none() => (None, 80, rest),
            ("http", _) => return Err(Error::new("with settings for TLS, a registry's URL must start with https")),
            _ => return Err(invalid()),
        };
        tls.iter().try_for_each(|tls| tls.load(host)).map_err(Error::new)?;
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let has_port = authority.contains(':') && !authority.ends_with(']');
        let address = if has_port { authority.parse() } else { format!("{authority}:{usual_port}").parse() };
        let address = address.ok().filter(|address: &Address| !address.host.is_empty()).ok_or_else(invalid)?;
        let base_path = path.trim_end_matches('/').to_owned();
        Ok(Self::at(Place::Remote { host: host.clone(), address, base_path, tls }))
    }

    /// A new, empty registry inside this process, for tests. It has the rules of `klamm registry`, and never waits.
    pub fn in_memory() -> Self {
        Self::at(Place::Memory(Mutex::default()))
    }

    fn at(place: Place) -> Self {
        Self { shared: Arc::new(Shared { place, cache: Mutex::default(), ids: Mutex::default() }), patience: PATIENCE }
    }

    #[doc(hidden)]
    pub fn is_in_memory(&self) -> bool {
        matches!(self.shared.place, Place::Memory(_))
    }

    /// The same client, but it gives up on a request after this long.
    #[doc(hidden)]
    #[must_use]
    pub fn with_patience(&self, patience: Duration) -> Self {
        Self { patience, ..self.clone() }
    }

    /// Makes an Avro schema a version of `subject`, unless it is one already, and gives its id.
    pub async fn register(&self, subject: &str, schema: &str) -> Result<i32, Error> {
        #[derive(Deserialize)]
        struct Reply {
            id: i32,
        }
        let target = format!("/subjects/{}/versions", escape(subject));
        let reply: Reply = self.call(Method::POST, &target, json!({"schema": schema}).to_string()).await?;
        let mut ids = self.shared.ids.lock();
        if ids.len() >= CACHED_SCHEMAS {
            ids.clear();
        }
        ids.insert((subject.to_owned(), schema.to_owned()), reply.id);
        Ok(reply.id)
    }

    /// `level` is such as `BACKWARD` or `NONE`.
    #[doc(hidden)]
    pub async fn set_compatibility(&self, subject: &str, level: &str) -> Result<(), Error> {
        let (target, body) = (format!("/config/{}", escape(subject)), json!({"compatibility": level}));
        self.call::<serde::de::IgnoredAny>(Method::PUT, &target, body.to_string()).await.map(drop)
    }

    /// What [`register`](Self::register) gave, if that is still cached.
    #[doc(hidden)]
    pub fn cached_id(&self, subject: &str, schema: &str) -> Option<i32> {
        self.shared.ids.lock().get(&(subject.to_owned(), schema.to_owned())).copied()
    }

    #[doc(hidden)]
    pub fn cached(&self, id: i32) -> Option<Registered> {
        self.shared.cache.lock().0.get(&id).cloned()
    }

    /// That an id is unknown is not cached, since it may be given out later.
    #[doc(hidden)]
    pub async fn schema(&self, id: i32) -> Result<Registered, Error> {
        if let Some(cached) = self.cached(id) {
            return Ok(cached);
        }
        match self.get::<Definition>(&format!("/schemas/ids/{id}")).await? {
            Some(definition) => self.learn(id, &definition).await,
            None => Ok(Err(format!("the registry has no schema with the id {id}"))),
        }
    }

    /// The ids and schemas of a subject's versions, soft-deleted ones too.
    #[doc(hidden)]
    pub async fn versions(&self, subject: &str) -> Result<Vec<(i32, Registered)>, Error> {
        let target = format!("/schemas?subjectPrefix={}&deleted=true", escape(subject));
        let listed: Vec<Version> = self.get(&target).await?.unwrap_or_default();
        let mut versions = Vec::new();
        let own: Vec<_> =
            listed.into_iter().rev().filter(|version| version.subject == subject).take(VERSIONS).collect();
        for Version { id, definition, .. } in own {
            versions.push((id, if let Some(it) = self.cached(id) { it } else { self.learn(id, &definition).await? }));
        }
        Ok(versions)
    }

    async fn learn(&self, id: i32, definition: &Definition) -> Result<Registered, Error> {
        let unusable = |cause| format!("the schema with the id {id} is unusable: {cause}");
        if !definition.is_avro() {
            return Ok(Err(unusable("it is not Avro".to_owned())));
        }
        let referenced = match self.gather(&definition.references).await? {
            Ok(referenced) => referenced,
            Err(cause) => return Ok(Err(unusable(cause))),
        };
        let parsed = Schema::parse(&definition.schema, &Vec::from_iter(referenced.iter().map(String::as_str)));
        let registered = parsed.map(Arc::new).map_err(unusable);
        let (schemas, order) = &mut *self.shared.cache.lock();
        if schemas.insert(id, registered.clone()).is_none() {
            order.push_back(id);
        }
        if order.len() > CACHED_SCHEMAS {
            order.pop_front().map(|oldest| schemas.remove(&oldest));
        }
        Ok(registered)
    }

    /// Each referenced schema once, after those that it refers to itself.
    async fn gather(&self, references: &[Reference]) -> Result<Result<Vec<String>, String>, Error> {
        let (mut texts, mut places, mut ids) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        let mut path = vec![(None, VecDeque::from(references.to_vec()))];
        while let Some((_, unvisited)) = path.last_mut() {
            let Some(Reference { subject, version, .. }) = unvisited.pop_front() else {
                texts.extend(path.pop().and_then(|(text, _)| text));
                continue;
            };
            let target = format!("/subjects/{}/versions/{version}?deleted=true", escape(&subject));
            if !places.insert(target.clone()) {
                continue;
            }
            let Some(Version { id, definition, .. }) = self.get(&target).await? else {
                return Ok(Err(format!("it refers to version {version} of {subject:?}, which is missing")));
            };
            if ids.insert(id) {
                path.push((Some(definition.schema.clone()), definition.references.clone().into()));
            }
            if ids.len() > REFERENCES {
                return Ok(Err(format!("it refers to more than {REFERENCES} schemas")));
            }
        }
        Ok(Ok(texts))
    }

    /// `None` only on the registry's own word. Any other 404 may be a wrong URL, or a proxy's.
    async fn get<T: DeserializeOwned>(&self, target: &str) -> Result<Option<T>, Error> {
        let absences = [Code::SubjectNotFound, Code::VersionNotFound, Code::SchemaNotFound].map(|it| Some(it as u32));
        match self.call(Method::GET, target, String::new()).await {
            Err(error) if absences.contains(&error.code) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    async fn call<T: DeserializeOwned>(&self, method: Method, target: &str, body: String) -> Result<T, Error> {
        let request = |base_path: &str| {
            let request = klamm_http::request(method.clone(), &format!("{base_path}{target}"), body.clone());
            let mut request = request.map_err(Error::new)?;
            request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(crate::CONTENT_TYPE));
            Ok::<_, Error>(request)
        };
        let (host, address, base_path, tls) = match &self.shared.place {
            Place::Memory(state) => return read(&answer_in_memory(&mut state.lock(), &request("")?)),
            Place::Remote { host, address, base_path, tls } => (host, address, base_path, tls),
        };
        let http = klamm_http::Client::new(host).tls(tls.clone()).timeout(self.patience.min(ATTEMPT_PATIENCE));
        let (deadline, mut backoff) = (host.now() + self.patience, FIRST_BACKOFF);
        loop {
            let outcome = match http.send(address, request(base_path)?).await {
                Ok(response) if !is_transient(response.status()) => return read(&response),
                Ok(response) => read(&response),
                Err(error) if error.is_lasting => return Err(Error::new(format_args!("the Schema Registry: {error}"))),
                Err(error) => Err(Error::new(format_args!("the Schema Registry is out of reach: {error}"))),
            };
            if host.now() + backoff > deadline {
                return outcome.map_err(|error| Error { is_transient: true, ..error });
            }
            host.sleep(backoff).await;
            backoff = (backoff * 2).min(LONGEST_BACKOFF);
        }
    }
}

fn is_transient(status: StatusCode) -> bool {
    status.is_server_error() || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS)
}

fn answer_in_memory(state: &mut State, request: &Request) -> Response {
    let decision = Call::read(request).and_then(|call| state.decide(&call));
    crate::server::respond(decision.map(|decision| {
        decision.records.into_iter().for_each(|record| state.apply(record));
        decision.reply
    }))
}

fn read<T: DeserializeOwned>(response: &Response) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Refusal {
        error_code: u32,
        message: String,
    }
    if response.status().is_success() {
        let malformed = |error| Error::new(format_args!("the Schema Registry's reply is malformed: {error}"));
        return serde_json::from_slice(response.body()).map_err(malformed);
    }
    Err(match serde_json::from_slice(response.body()) {
        Ok(Refusal { error_code, message }) => Error {
            code: Some(error_code),
            ..Error::new(format_args!("the Schema Registry says {error_code}: {message}"))
        },
        Err(_) => Error::new(format_args!("the Schema Registry's address answers {}", response.status())),
    })
}

impl Error {
    fn new(message: impl fmt::Display) -> Self {
        Self { code: None, is_transient: false, message: message.to_string() }
    }

    /// Whether the registry, or its cluster, was out of reach. The same call may work later.
    pub fn is_transient(&self) -> bool {
        self.is_transient
    }

    /// The registry's `error_code`, if it gave one.
    pub fn code(&self) -> Option<u32> {
        self.code
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.shared.place {
            Place::Remote { address, .. } => write!(f, "Registry({address})"),
            Place::Memory(_) => f.write_str("Registry(in memory)"),
        }
    }
}
