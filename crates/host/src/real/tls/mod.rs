//! TLS by rustls: from settings to its configuration, and from there to a handshake.

mod failure;
mod socket;
mod stores;
mod subject;
mod trust;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::ServerName;
use rustls::server::NoServerSessionStorage;
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, ClientConnection, Connection, ServerConfig, ServerConnection, SupportedCipherSuite};
use tokio::runtime::Handle;

use crate::Stream;
use crate::tls::{ClientCertificate, Handshaker, Secured, Side, TlsError, TlsSettings};
use trust::Trust;

pub(super) struct Configured {
    config: Config,
    runtime: Handle,
}

enum Config {
    Client(Arc<ClientConfig>),
    Server(Arc<ServerConfig>),
}

impl Configured {
    pub fn new(settings: &TlsSettings, runtime: Handle) -> Result<Self, String> {
        let config = match settings.side {
            Side::Client { checks_host_name } => Config::Client(Arc::new(client(settings, checks_host_name)?)),
            Side::Server(wanted) => Config::Server(Arc::new(server(settings, wanted)?)),
        };
        Ok(Self { config, runtime })
    }

    fn connection(&self, server: &str) -> Result<Connection, TlsError> {
        let opened = match &self.config {
            Config::Server(config) => ServerConnection::new(config.clone()).map(Connection::from),
            Config::Client(config) => {
                let unnamed = |_| TlsError::Refused(format!("{server:?} is no name that a certificate can have"));
                let name = ServerName::try_from(server.to_owned()).map_err(unnamed)?;
                ClientConnection::new(config.clone(), name).map(Connection::from)
            }
        };
        opened.map_err(|error| TlsError::Unusable(error.to_string()))
    }
}

impl Handshaker for Configured {
    fn shake_hands(&self, stream: Stream, server: &str) -> BoxFuture<'static, Result<Secured, TlsError>> {
        let (connection, runtime) = (self.connection(server), self.runtime.clone());
        Box::pin(async move { socket::shake_hands(connection?, stream, runtime).await })
    }
}

fn client(settings: &TlsSettings, checks_host_name: bool) -> Result<ClientConfig, String> {
    let provider = provider(settings);
    let trusted = settings.trust.as_ref().map_or_else(stores::trusted_by_system, stores::trusted)?;
    let verifier = Trust::new(trusted, &provider, Side::Client { checks_host_name });
    let builder = ClientConfig::builder_with_provider(provider).with_protocol_versions(&versions(settings));
    let builder = builder.map_err(no_suite)?.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    if settings.identity.is_empty() {
        return Ok(builder.with_no_client_auth());
    }
    let (chain, key) = stores::identity(&settings.identity)?;
    builder.with_client_auth_cert(chain, key).map_err(|error| unfit_identity(settings, &error))
}

fn server(settings: &TlsSettings, wanted: ClientCertificate) -> Result<ServerConfig, String> {
    let provider = provider(settings);
    let builder = ServerConfig::builder_with_provider(provider.clone()).with_protocol_versions(&versions(settings));
    let builder = builder.map_err(no_suite)?;
    let builder = match (wanted, &settings.trust) {
        (ClientCertificate::Unasked, _) => builder.with_no_client_auth(),
        (_, None) => return Err("a server that asks for certificates needs a truststore".to_owned()),
        (_, Some(trust)) => {
            let verifier = Trust::new(stores::trusted(trust)?, &provider, Side::Server(wanted));
            builder.with_client_cert_verifier(Arc::new(verifier))
        }
    };
    let (chain, key) = stores::identity(&settings.identity)?;
    let mut config = builder.with_single_cert(chain, key).map_err(|error| unfit_identity(settings, &error))?;
    // Connections last, so resuming saves little, and a resumed session would outlive its certificate.
    (config.session_storage, config.send_tls13_tickets) = (Arc::new(NoServerSessionStorage {}), 0);
    Ok(config)
}

fn versions(settings: &TlsSettings) -> Vec<&'static rustls::SupportedProtocolVersion> {
    let all = [(settings.allows_version_1_3, &TLS13), (settings.allows_version_1_2, &TLS12)];
    all.into_iter().filter_map(|(is_allowed, version)| is_allowed.then_some(version)).collect()
}

fn provider(settings: &TlsSettings) -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "it lacks only post-quantum key exchange, for which AWS-LC would have to be compiled")]
    let mut provider = ring::default_provider();
    if !settings.cipher_suites.is_empty() {
        provider.cipher_suites.retain(|suite| settings.cipher_suites.contains(&standard_name(suite)));
    }
    Arc::new(provider)
}

fn standard_name(suite: &SupportedCipherSuite) -> String {
    suite.suite().as_str().unwrap_or_default().replace("TLS13_", "TLS_")
}

fn no_suite(_: rustls::Error) -> String {
    let all: Vec<_> = ring::ALL_CIPHER_SUITES.iter().map(standard_name).collect();
    format!("ssl.cipher.suites: names no suite for ssl.enabled.protocols; Klamm has {}", all.join(", "))
}

fn unfit_identity(settings: &TlsSettings, error: &rustls::Error) -> String {
    format!("{}: {}", settings.identity[0].setting, failure::explain(error))
}
