//! The settings of Apache Kafka 4.3's Java clients that Klamm's client knows and checks, but does not act on.

use crate::setting::{Setting, boolean, class, int, list, long, short, string};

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
    refused("Klamm has no config providers, so references to them would be taken as values") => {
        list("config.providers").default("");
    }
    ignored(super::security::NO_SUCH_MECHANISM) => {
        short("sasl.login.refresh.buffer.seconds").default("300").between(0, 3600);
        short("sasl.login.refresh.min.period.seconds").default("60").between(0, 900);
        boolean("sasl.oauthbearer.header.urlencode").default("false");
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
