//! The settings of Apache Kafka 4.3's Java clients that Klamm's client knows and checks, but does not act on.

use crate::setting::{Setting, boolean, class, double, int, list, long, password, short, string};

pub(super) const PRODUCER: &[Setting] = unused! {
    refused("records would go to other partitions than the class chooses; set `partitioner`") => {
        class("partitioner.class");
    }
    refused("Klamm's client always places a keyed record by its key") => {
        boolean("partitioner.ignore.keys").default("false");
    }
    ignored("Klamm's client loads no Java classes") => {
        list("interceptor.classes").default("");
        class("key.serializer");
        class("value.serializer");
    }
    ignored("Klamm uses each codec's usual level") => {
        int("compression.gzip.level").default("-1").between(1, 9);
        int("compression.lz4.level").default("9").between(1, 17);
        int("compression.zstd.level").default("3").between(-131072, 22);
    }
    ignored("Klamm's client has no two-phase commit") => {
        boolean("transaction.two.phase.commit.enable").default("false");
    }
    ignored("Klamm's client does not tune this") => {
        long("metadata.max.idle.ms").default("300000").at_least(5000);
        boolean("partitioner.adaptive.partitioning.enable").default("true");
        long("partitioner.availability.timeout.ms").default("0").at_least(0);
    }
};

pub(super) const CONSUMER: &[Setting] = unused! {
    ignored("Klamm's client loads no Java classes") => {
        list("interceptor.classes").default("");
        class("key.deserializer");
        class("value.deserializer");
    }
    ignored("Klamm has no share groups") => {
        string("share.acknowledgement.mode").default("implicit").one_of(&["implicit", "explicit"]);
        string("share.acquire.mode").default("BATCH_OPTIMIZED").one_of(&["BATCH_OPTIMIZED", "RECORD_LIMIT"]).any_case();
    }
    ignored("Klamm's client does not tune this") => {
        boolean("exclude.internal.topics").default("true");
        boolean("internal.throw.on.fetch.stable.offset.unsupported").default("false").internal();
    }
};

pub(super) const ADMIN: &[Setting] = unused! {
    ignored("Klamm's client reaches controllers through brokers") => {
        list("bootstrap.controllers").default("");
    }
};

pub(super) const CLIENT: &[Setting] = unused! {
    refused("Klamm has no TLS or authentication, so traffic would go unprotected") => {
        string("security.protocol")
            .default("PLAINTEXT")
            .one_of(&["SASL_SSL", "PLAINTEXT", "SSL", "SASL_PLAINTEXT"])
            .any_case();
    }
    refused("Klamm has no config providers, so references to them would be taken as values") => {
        list("config.providers").default("");
    }
    ignored("Klamm has no TLS or authentication") => {
        class("sasl.client.callback.handler.class");
        password("sasl.jaas.config");
        string("sasl.kerberos.kinit.cmd").default("/usr/bin/kinit");
        long("sasl.kerberos.min.time.before.relogin").default("60000");
        string("sasl.kerberos.service.name");
        double("sasl.kerberos.ticket.renew.jitter").default("0.05");
        double("sasl.kerberos.ticket.renew.window.factor").default("0.8");
        class("sasl.login.callback.handler.class");
        class("sasl.login.class");
        int("sasl.login.connect.timeout.ms");
        int("sasl.login.read.timeout.ms");
        short("sasl.login.refresh.buffer.seconds").default("300").between(0, 3600);
        short("sasl.login.refresh.min.period.seconds").default("60").between(0, 900);
        double("sasl.login.refresh.window.factor").default("0.8");
        double("sasl.login.refresh.window.jitter").default("0.05");
        long("sasl.login.retry.backoff.max.ms").default("10000");
        long("sasl.login.retry.backoff.ms").default("100");
        string("sasl.mechanism").default("GSSAPI");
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
        boolean("sasl.oauthbearer.header.urlencode").default("false");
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
        string("security.providers");
        list("ssl.cipher.suites").default("");
        list("ssl.enabled.protocols").default("TLSv1.2,TLSv1.3");
        string("ssl.endpoint.identification.algorithm").default("https");
        class("ssl.engine.factory.class");
        password("ssl.key.password");
        string("ssl.keymanager.algorithm").default("SunX509");
        password("ssl.keystore.certificate.chain");
        password("ssl.keystore.key");
        string("ssl.keystore.location");
        password("ssl.keystore.password");
        string("ssl.keystore.type").default("JKS");
        string("ssl.protocol").default("TLSv1.3");
        string("ssl.provider");
        string("ssl.secure.random.implementation");
        string("ssl.trustmanager.algorithm").default("PKIX");
        password("ssl.truststore.certificates");
        string("ssl.truststore.location");
        password("ssl.truststore.password");
        string("ssl.truststore.type").default("JKS");
    }
    ignored("Klamm has none of Kafka's metrics") => {
        boolean("enable.metrics.push").default("true");
        list("metric.reporters").default("org.apache.kafka.common.metrics.JmxReporter");
        int("metrics.num.samples").default("2").at_least(1);
        string("metrics.recording.level").default("INFO").one_of(&["INFO", "DEBUG", "TRACE"]);
        long("metrics.sample.window.ms").default("30000").at_least(0);
    }
    ignored("Klamm's client manages its connections by itself") => {
        string("client.dns.lookup")
            .default("use_all_dns_ips")
            .one_of(&["use_all_dns_ips", "resolve_canonical_bootstrap_servers_only"]);
        long("connections.max.idle.ms").default("540000");
        long("metadata.recovery.rebootstrap.trigger.ms").default("300000").at_least(0);
        string("metadata.recovery.strategy").default("rebootstrap").one_of(&["rebootstrap", "none"]).any_case();
        int("receive.buffer.bytes").default("32768").at_least(-1);
        int("send.buffer.bytes").default("131072").at_least(-1);
        long("socket.connection.setup.timeout.max.ms").default("30000");
    }
};
