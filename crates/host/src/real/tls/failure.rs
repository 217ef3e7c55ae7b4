//! What a failure of TLS means for whoever set it up.

use rustls::{CertificateError, Error, InconsistentKeys, InvalidMessage};

pub(super) fn explain(error: &Error) -> String {
    let words = match error {
        Error::InvalidMessage(InvalidMessage::InvalidContentType) => "the other side does not speak TLS",
        Error::NoCertificatesPresented => "it has no certificate, and the listener requires one",
        Error::InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::BadSignature) => {
            "its certificate is not signed by anyone in the truststore"
        }
        Error::InconsistentKeys(InconsistentKeys::KeyMismatch) => "the key does not belong to the first certificate",
        Error::AlertReceived(alert) => return format!("the other side refuses the handshake with {alert:?}"),
        // The library has no variants for these two.
        _ if error.to_string().contains("UnsupportedCertVersion") => {
            "the certificate is of X.509 version 1; sign it again with an extension, such as a subjectAltName"
        }
        _ if error.to_string().contains("CaUsedAsEndEntity") => {
            "its certificate is an authority's, and is not in the truststore"
        }
        _ => return error.to_string(),
    };
    words.to_owned()
}
