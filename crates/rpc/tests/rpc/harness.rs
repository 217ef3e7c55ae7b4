//! A server whose requests say how long they take, and a client machine to call it from.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use futures_util::future::BoxFuture;
use klamm_host::{Address, Host, Stream};
use klamm_rpc::{Connection, Incoming, Internal, Limits, Refusal, Reply, Service, answer_api_versions, serve};
use klamm_sim::{Sim, SimMachine};
use klamm_wire::messages::MetadataResponse;
use klamm_wire::{ApiKey, RequestHeader, frame};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

pub const SECOND: Duration = Duration::from_secs(1);
pub const MINUTE: Duration = Duration::from_secs(60);
pub const LIMITS: Limits = Limits {
    max_frame_bytes: 8 << 20,
    max_buffered_bytes: 64 << 20,
    max_connections: 100,
    max_idle: Duration::from_secs(600),
};
pub const MAX_METADATA_BYTES: usize = 1000;
pub const FEATURES_EPOCH: i64 = 47;

/// Answered with its text, after its seconds. The key tells what kind of request it is.
#[derive(Serialize, Deserialize)]
pub struct Echo<const KEY: i16>(pub String, pub u32);

impl<const KEY: i16> Internal for Echo<KEY> {
    const KEY: i16 = KEY;
    type Reply = String;
}

/// An echo that starts with this mutes its connection for a minute.
pub const MUTE: &str = "mute";

const WORK: i16 = 1000;
const APPEND: i16 = 1001;

/// A request that is being carried out until it is answered.
pub fn work(text: &str, seconds: u32) -> Echo<WORK> {
    Echo(text.to_owned(), seconds)
}

/// A request that takes effect at once, and may overlap others of its kind.
pub fn append(text: &str, seconds: u32) -> Echo<APPEND> {
    Echo(text.to_owned(), seconds)
}

/// What the server has seen.
#[derive(Default)]
pub struct Journal {
    pub connections: usize,
    /// The text of each echo, and the second in which it started.
    pub started: Vec<(String, u64)>,
    /// The echoes that had to wait and waited to their end.
    pub finished: usize,
    pub produced: usize,
    pub queued: usize,
    pub refusals: Vec<String>,
    /// Appends go ahead of those that wait for memory.
    pub are_appends_urgent: bool,
}

struct Echoing {
    host: Host,
    journal: Arc<Mutex<Journal>>,
    mute: Option<BoxFuture<'static, ()>>,
}

impl Echoing {
    fn echo<const KEY: i16>(&mut self, request: &Incoming) -> Result<Reply, Refusal> {
        let Echo::<KEY>(text, seconds) = request.decode_internal()?;
        let reply = request.responder().reply_internal::<Echo<KEY>>(&text)?;
        if text.starts_with(MUTE) {
            self.mute = Some(self.host.sleep(MINUTE));
        }
        self.journal.lock().started.push((text, self.host.now().since_origin().as_secs()));
        if seconds == 0 {
            return Ok(Reply::Now(reply));
        }
        let (wait, journal) = (self.host.sleep_until(self.host.now() + seconds * SECOND), self.journal.clone());
        let reply = Box::pin(async move {
            wait.await;
            journal.lock().finished += 1;
            Ok(reply)
        });
        Ok(if KEY == APPEND { Reply::Settling(reply) } else { Reply::Later(reply) })
    }
}

impl Service for Echoing {
    fn handle(&mut self, request: Incoming) -> Result<Reply, Refusal> {
        match (request.header.key, request.header.api()) {
            (WORK, _) => self.echo::<WORK>(&request),
            (APPEND, _) => self.echo::<APPEND>(&request),
            (_, Some(ApiKey::ApiVersions)) => {
                let apis = [ApiKey::ApiVersions, ApiKey::Metadata, ApiKey::Produce];
                answer_api_versions(&request, &apis, |reply| reply.finalized_features_epoch = FEATURES_EPOCH)
                    .map(Reply::Now)
            }
            (_, Some(ApiKey::Metadata)) => {
                request.decode::<klamm_wire::messages::MetadataRequest>()?;
                let response = MetadataResponse { controller_id: request.header.version.into(), ..Default::default() };
                request.responder().reply(&response).map(Reply::Now)
            }
            (_, Some(ApiKey::Produce)) => {
                self.journal.lock().produced += 1;
                Ok(Reply::Nothing)
            }
            _ => Err(request.unsupported()),
        }
    }

    fn max_frame_bytes(&self, key: i16) -> usize {
        if key == ApiKey::Metadata.code() { MAX_METADATA_BYTES } else { usize::MAX }
    }

    fn overlaps(&self, key: i16) -> bool {
        key == APPEND
    }

    fn is_urgent(&self, key: i16) -> bool {
        key == APPEND && self.journal.lock().are_appends_urgent
    }

    fn poll_unmuted(&mut self, context: &mut Context<'_>) -> Poll<()> {
        self.mute.take_if(|mute| mute.as_mut().poll(context).is_ready());
        if self.mute.is_some() { Poll::Pending } else { Poll::Ready(()) }
    }

    fn request_is_queued(&mut self) {
        self.journal.lock().queued += 1;
    }

    fn refused(&mut self, refusal: &Refusal) {
        self.journal.lock().refusals.push(refusal.to_string());
    }
}

pub struct World {
    pub sim: Sim,
    pub server: SimMachine,
    pub address: Address,
    /// The client's.
    pub host: Host,
    pub journal: Arc<Mutex<Journal>>,
}

impl World {
    pub fn new() -> Self {
        Self::with(1, LIMITS)
    }

    pub fn with(seed: u64, limits: Limits) -> Self {
        let sim = Sim::new(seed);
        let (server, host) = (sim.machine("server"), sim.machine("client").boot());
        let world = Self { sim, server, address: Address::new("server", 9092), host, journal: Arc::default() };
        world.start_server(limits);
        world
    }

    pub fn start_server(&self, limits: Limits) {
        let (host, journal) = (self.server.boot(), self.journal.clone());
        let listener = self.finish(host.listen(&self.address)).unwrap();
        let spawner = host.clone();
        let serving = serve(host.clone(), listener, limits, move |_| {
            journal.lock().connections += 1;
            Echoing { host: host.clone(), journal: journal.clone(), mute: None }
        });
        spawner.spawn(serving).detach();
    }

    pub fn finish<T>(&self, work: impl Future<Output = T>) -> T {
        self.sim.block_on(60 * MINUTE, work).expect("the work ends")
    }

    /// Whole seconds since the world began.
    pub fn second(&self) -> u64 {
        self.sim.now().since_origin().as_secs()
    }

    /// Each echo that has started, as `text@second`.
    pub fn started(&self) -> Vec<String> {
        self.journal.lock().started.iter().map(|(text, second)| format!("{text}@{second}")).collect()
    }

    pub fn connect(&self) -> Connection {
        self.finish(Connection::open(&self.host, &self.address, "test", SECOND)).unwrap()
    }

    pub fn connect_raw(&self) -> Raw {
        Raw::new(self.finish(self.host.connect(&self.address)).unwrap())
    }
}

/// An end of a connection that follows no rule.
pub struct Raw {
    pub stream: Stream,
    received: BytesMut,
}

impl Raw {
    pub fn new(stream: Stream) -> Self {
        Self { stream, received: BytesMut::new() }
    }

    pub async fn send(&self, bytes: &[u8]) {
        self.stream.write(&mut Bytes::copy_from_slice(bytes).into()).await.unwrap();
    }

    /// The next frame without its size, or `None` once the other side has closed.
    pub async fn receive(&mut self) -> Option<Bytes> {
        loop {
            if let Some((size, rest)) = self.received.split_first_chunk()
                && let size = u32::from_be_bytes(*size) as usize
                && rest.len() >= size
            {
                self.received.advance(frame::SIZE_BYTES);
                return Some(self.received.split_to(size).freeze());
            }
            self.received.reserve(64 << 10);
            self.stream.read(&mut self.received).await.ok().filter(|read| *read > 0)?;
        }
    }

    /// The text of the next reply, which must be to an echo.
    pub async fn receive_echo(&mut self) -> Option<String> {
        Some(postcard::from_bytes(&self.receive().await?[4..]).unwrap())
    }
}

/// A request with correlation id 7 and no client id.
pub fn request(key: i16, version: i16, body: &[u8]) -> Vec<u8> {
    let mut content = BytesMut::new();
    RequestHeader { key, version, correlation_id: 7, client_id: None }.encode(&mut content);
    content.put_slice(body);
    sized(&content)
}

pub fn sized(content: &[u8]) -> Vec<u8> {
    [&(content.len() as u32).to_be_bytes(), content].concat()
}

impl<const KEY: i16> Echo<KEY> {
    pub fn frame(&self) -> Vec<u8> {
        request(KEY, 0, &postcard::to_stdvec(self).unwrap())
    }
}
