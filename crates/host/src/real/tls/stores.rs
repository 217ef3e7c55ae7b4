//! Keys and certificates from PEM and PKCS12. The contents tell the two apart, since Java's default type is JKS while
//! its keytool writes PKCS12.

use std::fs::File;
use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use p12_keystore::{KeyStore, Pkcs12Archive, Pkcs12ImportPolicy};
use pkcs8::EncryptedPrivateKeyInfoRef;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::tls::{Contents, Store};

const MAX_FILE_BYTES: u64 = 4 << 20;
const JKS_MAGIC: [u8; 4] = [0xFE, 0xED, 0xFE, 0xED];
const PEM_START: &str = "-----BEGIN ";

type Chain = Vec<CertificateDer<'static>>;

enum Opened {
    /// Each block's label and bytes.
    Pem(Vec<(String, Vec<u8>)>),
    Pkcs12(Vec<u8>),
}

/// The first key in `stores`, and the certificates that go with it.
pub(super) fn identity(stores: &[Store]) -> Result<(Chain, PrivateKeyDer<'static>), String> {
    let (mut chain, mut key) = (Chain::new(), None);
    for store in stores {
        let (certificates, its_key) = keyed(store).map_err(|cause| blame(store, &cause))?;
        chain.extend(certificates);
        key = key.or(its_key);
    }
    let (first, last) = stores.first().zip(stores.last()).ok_or("a server needs a keystore")?;
    match key {
        None => Err(blame(first, "holds no private key")),
        Some(_) if chain.is_empty() => Err(blame(last, "holds no certificate")),
        Some(key) => Ok((chain, key)),
    }
}

pub(super) fn trusted(store: &Store) -> Result<Chain, String> {
    let found = listed(store).map_err(|cause| blame(store, &cause))?;
    if found.is_empty() { Err(blame(store, "holds no certificate")) } else { Ok(found) }
}

pub(super) fn trusted_by_system() -> Result<Chain, String> {
    let found = rustls_native_certs::load_native_certs().certs;
    if found.is_empty() {
        return Err("ssl.truststore.location: must be set, since this system trusts no authority".to_owned());
    }
    Ok(found)
}

fn blame(store: &Store, cause: &str) -> String {
    match &store.contents {
        Contents::File(path) => format!("{}: {path:?} {cause}", store.setting),
        Contents::Text(_) => format!("{}: {cause}", store.setting),
    }
}

fn keyed(store: &Store) -> Result<(Chain, Option<PrivateKeyDer<'static>>), String> {
    match open(store)? {
        Opened::Pem(blocks) => {
            let key = blocks.iter().find_map(|(label, der)| private_key(label, der, &store.key_password));
            Ok((certificates(&blocks), key.transpose()?))
        }
        Opened::Pkcs12(bytes) => {
            let opened = KeyStore::from_pkcs12(&bytes, &store.password, Pkcs12ImportPolicy::Strict).map_err(locked)?;
            let Some((_, entry)) = opened.private_key_chain() else { return Ok(Default::default()) };
            let chain = entry.certs().iter().map(|certificate| certificate.as_der().to_vec().into()).collect();
            Ok((chain, Some(PrivateKeyDer::Pkcs8(entry.key().as_der().to_vec().into()))))
        }
    }
}

fn listed(store: &Store) -> Result<Chain, String> {
    match open(store)? {
        Opened::Pem(blocks) => Ok(certificates(&blocks)),
        Opened::Pkcs12(bytes) => {
            let Pkcs12Archive { keys, certs, .. } =
                Pkcs12Archive::from_pkcs12(&bytes, &store.password).map_err(locked)?;
            // As in Java, whoever signed a key in the same file is not trusted for that.
            let is_trusted =
                |bag: &&p12_keystore::CertificateBag| keys.is_empty() || bag.trusted || bag.local_key_id.is_some();
            Ok(certs.iter().filter(is_trusted).map(|bag| bag.cert.as_der().to_vec().into()).collect())
        }
    }
}

fn locked(error: p12_keystore::error::Error) -> String {
    match error {
        p12_keystore::error::Error::MacError(_) => "does not open with the password that is set for it".to_owned(),
        error => format!("is neither PEM nor a PKCS12 file that opens with its password: {error}"),
    }
}

fn open(store: &Store) -> Result<Opened, String> {
    let path = match &store.contents {
        Contents::Text(text) => return pem_blocks(text).map(Opened::Pem),
        Contents::File(path) => path,
    };
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| format!("cannot be read: {error}"))? as u64 > MAX_FILE_BYTES {
        return Err("is over 4 MiB, too large for keys and certificates".to_owned());
    }
    if bytes.starts_with(&JKS_MAGIC) {
        return Err("is in Java's old JKS format; convert it with \
                    `keytool -importkeystore -srckeystore OLD -destkeystore NEW -deststoretype pkcs12`"
            .to_owned());
    }
    let text = String::from_utf8_lossy(&bytes);
    if text.contains(PEM_START) { pem_blocks(&text).map(Opened::Pem) } else { Ok(Opened::Pkcs12(bytes)) }
}

/// PEM in a properties file has lost its line breaks, which the libraries insist on.
fn pem_blocks(text: &str) -> Result<Vec<(String, Vec<u8>)>, String> {
    if text.contains("Proc-Type:") {
        return Err(OLD_ENCRYPTION.to_owned());
    }
    let block = |rest: &str| {
        let (label, rest) = rest.split_once("-----")?;
        let body: String = rest.split_once("-----END ")?.0.split_whitespace().collect();
        Some((label.to_owned(), BASE64_STANDARD.decode(body).ok()?))
    };
    let blocks = text.split(PEM_START).skip(1).map(block).collect::<Option<_>>();
    blocks.ok_or_else(|| "has a PEM block that is damaged or cut short".to_owned())
}

fn certificates(blocks: &[(String, Vec<u8>)]) -> Chain {
    blocks.iter().filter(|(label, _)| label == "CERTIFICATE").map(|(_, der)| der.clone().into()).collect()
}

const OLD_ENCRYPTION: &str = "has a key with an old encryption; convert it with `openssl pkcs8 -topk8 -v2 aes256`";

fn private_key(label: &str, der: &[u8], password: &str) -> Option<Result<PrivateKeyDer<'static>, String>> {
    Some(match label {
        "PRIVATE KEY" => Ok(PrivateKeyDer::Pkcs8(der.to_vec().into())),
        "RSA PRIVATE KEY" => Ok(PrivateKeyDer::Pkcs1(der.to_vec().into())),
        "EC PRIVATE KEY" => Ok(PrivateKeyDer::Sec1(der.to_vec().into())),
        "ENCRYPTED PRIVATE KEY" => match EncryptedPrivateKeyInfoRef::try_from(der) {
            Ok(locked) if locked.encryption_algorithm.pbes2().is_some() => (locked.decrypt(password))
                .map(|key| PrivateKeyDer::Pkcs8(key.as_bytes().to_vec().into()))
                .map_err(|_| "has a key that does not open with ssl.key.password".to_owned()),
            _ => Err(OLD_ENCRYPTION.to_owned()),
        },
        _ => return None,
    })
}
