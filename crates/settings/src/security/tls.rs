//! The `ssl.` settings. A listener's own go before the node's.

use klamm_host::tls::{ClientCertificate, Contents, Side, Store, Tls, TlsSettings};

use crate::given::Given;
use crate::setting::items;
use crate::{Effect, Properties, Scope, SettingsError};

pub(super) const CLIENT_AUTH: &str = "ssl.client.auth";
const KEYSTORE: &str = "ssl.keystore.location";
const TRUSTSTORE: &str = "ssl.truststore.location";

pub(super) fn of_listener(given: &mut Given<'_>, listener: &str, has_sasl: bool) -> Result<Tls, SettingsError> {
    let (key, mut wanted) = given.for_listener(Some(listener), CLIENT_AUTH)?;
    // KIP-684: files were written while Kafka ignored it there, and their clients have no certificates.
    if has_sasl && key == CLIENT_AUTH && wanted != "none" {
        let own = format!("listener.name.{}.{CLIENT_AUTH}", listener.to_lowercase());
        given.warn(&key, format!("does not apply to listener {listener}, which uses SASL; for that, set {own}"));
        wanted.clear();
    }
    server(given, Some(listener), &wanted)
}

pub(super) fn of_client(given: &mut Given<'_>, listener: Option<&str>) -> Result<Tls, SettingsError> {
    let checks_host_name = match given.for_listener(listener, "ssl.endpoint.identification.algorithm")? {
        (_, algorithm) if algorithm.eq_ignore_ascii_case("https") => true,
        (_, algorithm) if algorithm.is_empty() => false,
        (key, _) => return Err(given.invalid(&key, "expected https, or nothing to leave the server's name unchecked")),
    };
    read(given, listener, Side::Client { checks_host_name }).map(Tls::new)
}

/// For HTTP, from properties that hold only `ssl.` settings. Any doubt is an error.
pub fn https(properties: &Properties, is_server: bool) -> Result<Tls, SettingsError> {
    let mut given = Given::partly(if is_server { Scope::Node } else { Scope::Admin }, properties)?;
    if let Some((key, _)) = properties.iter().find(|(key, _)| !key.starts_with("ssl.") || !given.has(key)) {
        return Err(given.stray(key, "is not one of the ssl. settings that belong here"));
    }
    if !is_server {
        return of_client(&mut given, None);
    }
    let wanted = given.text(CLIENT_AUTH).to_owned();
    server(&mut given, None, &wanted)
}

pub(super) fn warn_of_unused(given: &mut Given<'_>, reason: &str) {
    let is_applied = |name: &&str| Scope::Node.find(name).is_some_and(|setting| setting.effect == Effect::Applied);
    for name in Vec::from_iter(given.values.keys().copied().filter(|name| name.starts_with("ssl.")).filter(is_applied))
    {
        given.warn(name, format!("ignored: {reason}"));
    }
}

fn server(given: &mut Given<'_>, listener: Option<&str>, client_auth: &str) -> Result<Tls, SettingsError> {
    let wanted = match client_auth {
        "required" => ClientCertificate::Required,
        "requested" => ClientCertificate::Requested,
        _ => ClientCertificate::Unasked,
    };
    let settings = read(given, listener, Side::Server(wanted))?;
    let who = listener.map_or("the server".to_owned(), |name| format!("listener {name}"));
    if settings.identity.is_empty() {
        return Err(given.missing(KEYSTORE, &format!("must be set, since {who} uses TLS")));
    }
    // Java would let in whoever has a certificate from any public authority.
    if wanted != ClientCertificate::Unasked && settings.trust.is_none() {
        return Err(given.missing(TRUSTSTORE, &format!("must be set, since {who} asks clients for certificates")));
    }
    Ok(Tls::new(settings))
}

fn read(given: &mut Given<'_>, listener: Option<&str>, side: Side) -> Result<TlsSettings, SettingsError> {
    let mut value = |name: &str| given.for_listener(listener, name).map(|(_, value)| value);
    // The contents tell the type.
    value("ssl.keystore.type").and(value("ssl.truststore.type"))?;
    let cipher_suites = items(&value("ssl.cipher.suites")?).map(str::to_owned).collect();
    let (key_password, for_keys, for_trust) =
        (value("ssl.key.password")?, value("ssl.keystore.password")?, value("ssl.truststore.password")?);
    let mut stores = |names: &[&str], password: &String| {
        let mut found = Vec::new();
        for name in names {
            let (setting, value) = given.for_listener(listener, name)?;
            if !value.is_empty() {
                let contents =
                    if name.ends_with(".location") { Contents::File(value.into()) } else { Contents::Text(value) };
                found.push(Store { setting, contents, password: password.clone(), key_password: key_password.clone() });
            }
        }
        match &found[..] {
            [file, text, ..] if matches!(file.contents, Contents::File(_)) => {
                Err(given.error(&text.setting, format!("set either this or {}, not both", file.setting)))
            }
            _ => Ok(found),
        }
    };
    let identity = stores(&[KEYSTORE, "ssl.keystore.key", "ssl.keystore.certificate.chain"], &for_keys)?;
    let trust = stores(&[TRUSTSTORE, "ssl.truststore.certificates"], &for_trust)?.pop();

    let (key, versions) = given.for_listener(listener, "ssl.enabled.protocols")?;
    let allows = |version| versions.is_empty() || items(&versions).any(|listed| listed == version);
    let (allows_version_1_2, allows_version_1_3) = (allows("TLSv1.2"), allows("TLSv1.3"));
    if !allows_version_1_2 && !allows_version_1_3 {
        return Err(given.invalid(&key, "it must list TLSv1.2 or TLSv1.3, the versions that Klamm has"));
    }
    Ok(TlsSettings { side, identity, trust, allows_version_1_2, allows_version_1_3, cipher_suites })
}
