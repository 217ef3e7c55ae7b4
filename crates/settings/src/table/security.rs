//! The TLS and SASL settings that nodes and clients share. Only a node heeds `dynamic`.

use crate::setting::{Setting, boolean, class, double, int, list, long, password, string};

pub(super) const NO_SUCH_MECHANISM: &str = "Klamm's SASL mechanisms are PLAIN and SCRAM, which have no use for it";

pub(super) const TLS: &[Setting] = &[
    list("ssl.cipher.suites")
        .default("")
        .dynamic()
        .means("The cipher suites to allow. Without it, all that Klamm has."),
    list("ssl.enabled.protocols").default("TLSv1.2,TLSv1.3").dynamic().means("The versions of TLS to allow."),
    string("ssl.endpoint.identification.algorithm")
        .default("https")
        .dynamic()
        .means("Empty accepts a trusted certificate that is made out to another host."),
    password("ssl.key.password").dynamic().means("Opens an encrypted key in PEM."),
    password("ssl.keystore.certificate.chain").dynamic().means("The certificates of `ssl.keystore.key`, as PEM."),
    password("ssl.keystore.key").dynamic().means("The private key as PEM, in place of a file."),
    string("ssl.keystore.location").dynamic().means("A PEM or PKCS12 file with the private key and its certificates."),
    password("ssl.keystore.password").dynamic().means("Opens that file, if it is PKCS12."),
    string("ssl.keystore.type").default("JKS").one_of(TYPES).any_case().dynamic().means(BY_CONTENTS),
    password("ssl.truststore.certificates").dynamic().guards().means("The authorities as PEM, in place of a file."),
    string("ssl.truststore.location")
        .dynamic()
        .guards()
        .means("A PEM or PKCS12 file with the authorities to trust. Without any, those of the system."),
    password("ssl.truststore.password").dynamic().means("Opens that file, if it is PKCS12."),
    string("ssl.truststore.type").default("JKS").one_of(TYPES).any_case().dynamic().means(BY_CONTENTS),
];

const TYPES: &[&str] = &["JKS", "PEM", "PKCS12"];
const BY_CONTENTS: &str = "`JKS`, `PEM` or `PKCS12`. The file's contents decide, and a true JKS file is refused.";

pub(super) const UNUSED: &[Setting] = unused! {
    refused("Klamm loads no Java classes, so it would judge certificates in another way") => {
        class("ssl.engine.factory.class").dynamic();
    }
    ignored("Klamm's TLS is rustls, at the newest version in ssl.enabled.protocols that both sides have") => {
        string("security.providers");
        string("ssl.keymanager.algorithm").default("SunX509").dynamic();
        string("ssl.protocol").default("TLSv1.3").dynamic();
        string("ssl.provider").dynamic();
        string("ssl.secure.random.implementation").dynamic();
        string("ssl.trustmanager.algorithm").default("PKIX").dynamic();
    }
    ignored(NO_SUCH_MECHANISM) => {
        class("sasl.client.callback.handler.class");
        string("sasl.kerberos.kinit.cmd").default("/usr/bin/kinit").dynamic();
        long("sasl.kerberos.min.time.before.relogin").default("60000").dynamic();
        string("sasl.kerberos.service.name").dynamic();
        double("sasl.kerberos.ticket.renew.jitter").default("0.05").dynamic();
        double("sasl.kerberos.ticket.renew.window.factor").default("0.8").dynamic();
        class("sasl.login.callback.handler.class");
        class("sasl.login.class");
        int("sasl.login.connect.timeout.ms");
        int("sasl.login.read.timeout.ms");
        double("sasl.login.refresh.window.factor").default("0.8").dynamic();
        double("sasl.login.refresh.window.jitter").default("0.05").dynamic();
        long("sasl.login.retry.backoff.max.ms").default("10000");
        long("sasl.login.retry.backoff.ms").default("100");
        string("sasl.oauthbearer.assertion.algorithm").default("RS256").one_of(&["ES256", "RS256"]).any_case();
        string("sasl.oauthbearer.assertion.claim.aud");
        int("sasl.oauthbearer.assertion.claim.exp.seconds").default("300").between(0, 86400);
        string("sasl.oauthbearer.assertion.claim.iss");
        boolean("sasl.oauthbearer.assertion.claim.jti.include").default("false");
        int("sasl.oauthbearer.assertion.claim.nbf.seconds").default("60").between(0, 3600);
        string("sasl.oauthbearer.assertion.claim.sub");
        string("sasl.oauthbearer.assertion.file");
        string("sasl.oauthbearer.assertion.private.key.file");
        password("sasl.oauthbearer.assertion.private.key.passphrase");
        string("sasl.oauthbearer.assertion.template.file");
        string("sasl.oauthbearer.client.credentials.client.id");
        password("sasl.oauthbearer.client.credentials.client.secret");
        int("sasl.oauthbearer.clock.skew.seconds").default("30");
        list("sasl.oauthbearer.expected.audience").default("");
        string("sasl.oauthbearer.expected.issuer");
        long("sasl.oauthbearer.jwks.endpoint.refresh.ms").default("3600000");
        long("sasl.oauthbearer.jwks.endpoint.retry.backoff.max.ms").default("10000");
        long("sasl.oauthbearer.jwks.endpoint.retry.backoff.ms").default("100");
        string("sasl.oauthbearer.jwks.endpoint.url");
        class("sasl.oauthbearer.jwt.retriever.class")
            .default("org.apache.kafka.common.security.oauthbearer.DefaultJwtRetriever");
        class("sasl.oauthbearer.jwt.validator.class")
            .default("org.apache.kafka.common.security.oauthbearer.DefaultJwtValidator");
        string("sasl.oauthbearer.scope");
        string("sasl.oauthbearer.scope.claim.name").default("scope");
        string("sasl.oauthbearer.sub.claim.name").default("sub");
        string("sasl.oauthbearer.token.endpoint.url");
    }
};
