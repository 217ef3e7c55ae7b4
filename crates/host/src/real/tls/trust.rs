//! Whose certificate is accepted: one that is in the truststore, or one that an authority there has signed.
//!
//! Left to itself, rustls takes every trusted certificate for an authority. A client whose own certificate is trusted
//! could then sign another, in any user's name.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, Error, RootCertStore, SignatureScheme};
use x509_parser::asn1_rs::FromDer;
use x509_parser::certificate::X509Certificate;
use x509_parser::x509::X509Version;

use crate::tls::{ClientCertificate, Side};

#[derive(Debug)]
pub(super) struct Trust {
    side: Side,
    /// Each with the first and the last second at which it is valid.
    known: Vec<(CertificateDer<'static>, i64, i64)>,
    authorities: Arc<RootCertStore>,
    /// `None` without authorities.
    of_clients: Option<Arc<dyn ClientCertVerifier>>,
    /// A client chooses its certificate by these.
    issuers: Vec<DistinguishedName>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Trust {
    pub fn new(trusted: Vec<CertificateDer<'static>>, provider: &Arc<CryptoProvider>, side: Side) -> Self {
        let (mut known, mut authorities, mut issuers) = (Vec::new(), RootCertStore::empty(), Vec::new());
        for der in &trusted {
            let Ok((_, it)) = X509Certificate::from_der(der) else { continue };
            // Version 1 has no way to say that it is an authority.
            let is_authority = it.is_ca() || it.version() == X509Version::V1 && it.subject() == it.issuer();
            authorities.add_parsable_certificates(is_authority.then(|| der.clone()));
            issuers.push(if is_authority { it.subject() } else { it.issuer() }.as_raw().to_vec().into());
            known.push((der.clone(), it.validity().not_before.timestamp(), it.validity().not_after.timestamp()));
        }
        let authorities = Arc::new(authorities);
        let of_clients =
            WebPkiClientVerifier::builder_with_provider(authorities.clone(), provider.clone()).build().ok();
        Self { side, known, authorities, of_clients, issuers, algorithms: provider.signature_verification_algorithms }
    }

    /// Whether the truststore holds this very certificate.
    fn knows(&self, certificate: &CertificateDer<'_>, now: UnixTime) -> Result<bool, CertificateError> {
        let now = now.as_secs() as i64;
        match self.known.iter().find(|(known, ..)| known == certificate) {
            Some(&(_, first, _)) if now < first => Err(CertificateError::NotValidYet),
            Some(&(.., last)) if now > last => Err(CertificateError::Expired),
            found => Ok(found.is_some()),
        }
    }
}

/// The peer's proof that it has its certificate's key, which both traits ask about.
macro_rules! check_signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            rustls::crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            rustls::crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            self.algorithms.supported_schemes()
        }
    };
}

impl ServerCertVerifier for Trust {
    check_signatures!();

    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let (parsed, algorithms) = (ParsedCertificate::try_from(certificate)?, self.algorithms.all);
        if !self.knows(certificate, now)? {
            rustls::client::verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &self.authorities,
                chain,
                now,
                algorithms,
            )?;
        }
        if self.side != (Side::Client { checks_host_name: false }) {
            rustls::client::verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }
}

impl ClientCertVerifier for Trust {
    check_signatures!();

    fn client_auth_mandatory(&self) -> bool {
        self.side != Side::Server(ClientCertificate::Requested)
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &self.issuers
    }

    fn verify_client_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        if self.knows(certificate, now)? {
            return Ok(ClientCertVerified::assertion());
        }
        self.of_clients.as_ref().ok_or(CertificateError::UnknownIssuer)?.verify_client_cert(certificate, chain, now)
    }
}
