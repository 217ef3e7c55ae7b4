//! The TLS and SASL settings that nodes and clients share, and that Klamm knows and checks but does not act on.

use crate::setting::{Setting, boolean, class, double, int, list, long, password, string};

pub(super) const ONLY_PLAIN: &str = "Klamm's only SASL mechanism is PLAIN, with the passwords in its settings";

/// Only a node heeds `dynamic`.
pub(super) const SHARED: &[Setting] = unused! {
    ignored("Klamm has no TLS") => {
        string("security.providers");
        list("ssl.cipher.suites").default("").dynamic();
        list("ssl.enabled.protocols").default("TLSv1.2,TLSv1.3").dynamic();
        string("ssl.endpoint.identification.algorithm").default("https").dynamic();
        class("ssl.engine.factory.class").dynamic();
        password("ssl.key.password").dynamic();
        string("ssl.keymanager.algorithm").default("SunX509").dynamic();
        password("ssl.keystore.certificate.chain").dynamic();
        password("ssl.keystore.key").dynamic();
        string("ssl.keystore.location").dynamic();
        password("ssl.keystore.password").dynamic();
        string("ssl.keystore.type").default("JKS").dynamic();
        string("ssl.protocol").default("TLSv1.3").dynamic();
        string("ssl.provider").dynamic();
        string("ssl.secure.random.implementation").dynamic();
        string("ssl.trustmanager.algorithm").default("PKIX").dynamic();
        password("ssl.truststore.certificates").dynamic();
        string("ssl.truststore.location").dynamic();
        password("ssl.truststore.password").dynamic();
        string("ssl.truststore.type").default("JKS").dynamic();
    }
    ignored(ONLY_PLAIN) => {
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
