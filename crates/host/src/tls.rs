//! TLS around a [`Stream`]. Only a real machine has it, since a handshake draws randomness of its own.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;

use crate::{Host, Stream};

/// One side's settings, and its keys once they are read. Clones share them.
#[derive(Clone)]
pub struct Tls(Arc<(TlsSettings, OnceLock<Arc<dyn Handshaker>>)>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TlsSettings {
    pub side: Side,
    /// Together they hold this side's key and its chain of certificates. A client may have none.
    pub identity: Vec<Store>,
    /// Whose signature counts. Without it, a client trusts the system's authorities.
    pub trust: Option<Store>,
    pub allows_version_1_2: bool,
    pub allows_version_1_3: bool,
    /// By their standard names. Empty allows all.
    pub cipher_suites: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Client { checks_host_name: bool },
    Server(ClientCertificate),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientCertificate {
    Unasked,
    Requested,
    Required,
}

/// Keys or certificates, as PEM or PKCS12.
#[derive(Clone, PartialEq, Eq)]
pub struct Store {
    /// What an error blames.
    pub setting: String,
    pub contents: Contents,
    /// Opens a PKCS12 file.
    pub password: String,
    /// Opens an encrypted key in PEM.
    pub key_password: String,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Contents {
    File(PathBuf),
    Text(String),
}

/// A stream whose handshake is done. Reading from it fails with `PermissionDenied` if the server then turns the
/// client's certificate down, which under TLS 1.3 it does only now.
pub struct Secured {
    pub stream: Stream,
    /// Of the peer's certificate, as Java spells a distinguished name: `CN=alice,O=Example`.
    pub subject: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TlsError {
    /// The settings, or their files, are at fault.
    #[error("{0}")]
    Unusable(String),
    /// The two sides do not agree, and would not on another try.
    #[error("{0}")]
    Refused(String),
    #[error("the connection was lost in its TLS handshake: {0}")]
    Lost(String),
}

/// A machine's side of a [`Tls`].
pub trait Handshaker: Send + Sync {
    fn shake_hands(&self, stream: Stream, server: &str) -> BoxFuture<'static, Result<Secured, TlsError>>;
}

impl Tls {
    pub fn new(settings: TlsSettings) -> Self {
        Self(Arc::new((settings, OnceLock::new())))
    }

    pub fn settings(&self) -> &TlsSettings {
        &self.0.0
    }

    /// Reads the files, unless they have been read. A program does this at its start, to hear of a mistake at once.
    pub fn load(&self, host: &Host) -> Result<(), TlsError> {
        self.handshaker(host).map(drop)
    }

    /// `server` is the name or address that was dialled. It has no timeout of its own.
    pub async fn connect(&self, host: &Host, stream: Stream, server: &str) -> Result<Stream, TlsError> {
        Ok(self.handshaker(host)?.shake_hands(stream, server).await?.stream)
    }

    /// It has no timeout of its own.
    pub async fn accept(&self, host: &Host, stream: Stream) -> Result<Secured, TlsError> {
        self.handshaker(host)?.shake_hands(stream, "").await
    }

    fn handshaker(&self, host: &Host) -> Result<&Arc<dyn Handshaker>, TlsError> {
        let (settings, loaded) = &*self.0;
        match loaded.get() {
            Some(handshaker) => Ok(handshaker),
            None => host.tls(settings).map(|handshaker| loaded.get_or_init(|| handshaker)),
        }
    }
}

impl PartialEq for Tls {
    fn eq(&self, other: &Self) -> bool {
        self.settings() == other.settings()
    }
}

impl Eq for Tls {}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.settings().fmt(f)
    }
}

/// The rest may be secret.
impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.setting)
    }
}
