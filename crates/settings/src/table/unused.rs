//! The settings of Apache Kafka 4.3's nodes and topics that Klamm knows, checks and describes, but does not act on.

use crate::setting::{Setting, UNLIMITED, boolean, class, double, int, list, long, password, short, string};

const INDEX_SIZES_ITSELF: &str = "Klamm's indexes size themselves";
const DELETES_AT_ONCE: &str = "a file that is being read stays open, so Klamm need not wait to delete it";

pub(super) const TOPIC: &[Setting] = unused! {
    ignored("Klamm uses each codec's usual level") => {
        int("compression.gzip.level").default("-1").between(1, 9).inherits(&["compression.gzip.level"]);
        int("compression.lz4.level").default("9").between(1, 17).inherits(&["compression.lz4.level"]);
        int("compression.zstd.level").default("3").between(-131072, 22).inherits(&["compression.zstd.level"]);
    }
    ignored("Klamm has no tiered storage") => {
        long("local.retention.bytes").default("-2").at_least(-2).inherits(&["log.local.retention.bytes"]);
        long("local.retention.ms").default("-2").at_least(-2).inherits(&["log.local.retention.ms"]);
        boolean("remote.log.copy.disable").default("false");
        boolean("remote.log.delete.on.disable").default("false");
        boolean("remote.storage.enable").default("false");
    }
    ignored(INDEX_SIZES_ITSELF) => {
        int("index.interval.bytes").default("4096").at_least(0).inherits(&["log.index.interval.bytes"]);
        int("segment.index.bytes").default("10485760").at_least(4).inherits(&["log.index.size.max.bytes"]);
    }
    ignored(DELETES_AT_ONCE) => {
        long("file.delete.delay.ms").default("60000").at_least(0).inherits(&["log.segment.delete.delay.ms"]);
    }
    ignored("Klamm grows segment files as it writes") => {
        boolean("preallocate").default("false").inherits(&["log.preallocate"]);
    }
};

pub(super) const NODE: &[Setting] = unused! {
    refused("Klamm loads no Java classes, so it would judge logins and name principals in another way") => {
        class("principal.builder.class")
            .default("org.apache.kafka.common.security.authenticator.DefaultKafkaPrincipalBuilder")
            .dynamic();
        class("sasl.server.callback.handler.class");
    }
    refused("Klamm never asks a connection to log in again") => {
        long("connections.max.reauth.ms").default("0");
    }
    ignored("a node reads it only as listener.name.NAME.MECHANISM.sasl.jaas.config") => {
        password("sasl.jaas.config").dynamic();
    }
    refused("Klamm cannot load policy classes, so nothing would enforce the policy") => {
        class("alter.config.policy.class.name");
        class("create.topic.policy.class.name");
    }
    refused("Klamm has no config providers, so references to them would be taken as values") => {
        list("config.providers").default("").dynamic();
    }
    ignored("a node reads its certificates only when it starts") => {
        boolean("ssl.allow.dn.changes").default("false");
        boolean("ssl.allow.san.changes").default("false");
    }
    ignored(super::security::NO_SUCH_MECHANISM) => {
        long("delegation.token.expiry.check.interval.ms").default("3600000").at_least(1);
        long("delegation.token.expiry.time.ms").default("86400000").at_least(1);
        long("delegation.token.max.lifetime.ms").default("604800000").at_least(1);
        password("delegation.token.secret.key");
        list("sasl.kerberos.principal.to.local.rules").default("DEFAULT").dynamic();
        short("sasl.login.refresh.buffer.seconds").default("300").dynamic();
        short("sasl.login.refresh.min.period.seconds").default("60").dynamic();
    }
    ignored("Klamm has no tiered storage") => {
        boolean("follower.fetch.last.tiered.offset.enable").default("false").dynamic();
        long("log.local.retention.bytes").default("-2").at_least(-2).dynamic();
        long("log.local.retention.ms").default("-2").at_least(-2).dynamic();
        int("remote.fetch.max.wait.ms").default("500").at_least(1).dynamic();
        long("remote.list.offsets.request.timeout.ms").default("30000").at_least(1).dynamic();
        long("remote.log.index.file.cache.total.size.bytes").default("1073741824").at_least(1).dynamic();
        long("remote.log.index.file.cache.ttl.ms").default("900000").at_least(-1).internal();
        int("remote.log.manager.copier.thread.pool.size").default("10").at_least(1).dynamic();
        long("remote.log.manager.copy.max.bytes.per.second").default(UNLIMITED).at_least(1).dynamic();
        int("remote.log.manager.copy.quota.window.num").default("11").at_least(1);
        int("remote.log.manager.copy.quota.window.size.seconds").default("1").at_least(1);
        int("remote.log.manager.expiration.thread.pool.size").default("10").at_least(1).dynamic();
        long("remote.log.manager.fetch.max.bytes.per.second").default(UNLIMITED).at_least(1).dynamic();
        int("remote.log.manager.fetch.quota.window.num").default("11").at_least(1);
        int("remote.log.manager.fetch.quota.window.size.seconds").default("1").at_least(1);
        int("remote.log.manager.follower.thread.pool.size").default("2").at_least(1).dynamic();
        long("remote.log.manager.task.interval.ms").default("30000").at_least(1);
        long("remote.log.manager.task.retry.backoff.max.ms").default("30000").at_least(1).internal();
        long("remote.log.manager.task.retry.backoff.ms").default("500").at_least(1).internal();
        double("remote.log.manager.task.retry.jitter").default("0.2").internal();
        int("remote.log.manager.thread.pool.size").default("2").at_least(1);
        int("remote.log.metadata.custom.metadata.max.bytes").default("128").at_least(0);
        string("remote.log.metadata.manager.class.name")
            .default("org.apache.kafka.server.log.remote.metadata.storage.TopicBasedRemoteLogMetadataManager");
        string("remote.log.metadata.manager.class.path");
        string("remote.log.metadata.manager.impl.prefix").default("rlmm.config.");
        string("remote.log.metadata.manager.listener.name");
        int("remote.log.reader.max.pending.tasks").default("100").at_least(1);
        int("remote.log.reader.threads").default("10").at_least(1).dynamic();
        string("remote.log.storage.manager.class.name");
        string("remote.log.storage.manager.class.path");
        string("remote.log.storage.manager.impl.prefix").default("rsm.config.");
        boolean("remote.log.storage.system.enable").default("false");
    }
    ignored("Klamm has no share groups") => {
        int("group.share.assignment.interval.ms").default("1000").at_least(0).dynamic();
        list("group.share.assignors").default("simple");
        int("group.share.delivery.count.limit").default("5").between(2, 10);
        int("group.share.heartbeat.interval.ms").default("5000").at_least(1);
        int("group.share.initialize.retry.interval.ms").default("30000").at_least(1).internal();
        int("group.share.max.assignment.interval.ms").default("15000").at_least(0);
        int("group.share.max.delivery.count.limit").default("10").between(5, 25);
        int("group.share.max.heartbeat.interval.ms").default("15000").at_least(1);
        int("group.share.max.partition.max.record.locks").default("4000").between(2000, 10000);
        int("group.share.max.record.lock.duration.ms").default("60000").between(30000, 3600000);
        int("group.share.max.session.timeout.ms").default("60000").at_least(1);
        int("group.share.max.share.sessions").default("2000").at_least(1);
        int("group.share.max.size").default("200").between(1, 1000);
        int("group.share.min.assignment.interval.ms").default("0").at_least(0);
        int("group.share.min.delivery.count.limit").default("2").between(2, 5);
        int("group.share.min.heartbeat.interval.ms").default("5000").at_least(1);
        int("group.share.min.partition.max.record.locks").default("100").between(100, 2000);
        int("group.share.min.record.lock.duration.ms").default("15000").between(1000, 30000);
        int("group.share.min.session.timeout.ms").default("45000").at_least(1);
        int("group.share.partition.max.record.locks").default("2000").between(100, 10000);
        string("group.share.persister.class.name")
            .default("org.apache.kafka.server.share.persister.DefaultStatePersister")
            .internal();
        int("group.share.record.lock.duration.ms").default("30000").between(1000, 3600000);
        int("group.share.session.timeout.ms").default("45000").at_least(1);
        int("share.coordinator.append.linger.ms").default("-1").at_least(-1);
        int("share.coordinator.cached.buffer.max.bytes").default("1048588").at_least(524288).dynamic();
        int("share.coordinator.cold.partition.snapshot.interval.ms").default("300000").at_least(1).internal();
        int("share.coordinator.load.buffer.size").default("5242880").at_least(1);
        int("share.coordinator.snapshot.update.records.per.snapshot").default("500").between(0, 500);
        int("share.coordinator.state.topic.compression.codec").default("0");
        short("share.coordinator.state.topic.min.isr").default("2").at_least(1);
        int("share.coordinator.state.topic.num.partitions").default("50").at_least(1);
        int("share.coordinator.state.topic.prune.interval.ms").default("300000").at_least(1).internal();
        short("share.coordinator.state.topic.replication.factor").default("3").at_least(1);
        int("share.coordinator.state.topic.segment.bytes").default("104857600").at_least(1);
        int("share.coordinator.threads").default("1").at_least(1);
        int("share.coordinator.write.timeout.ms").default("5000").at_least(1);
        int("share.fetch.purgatory.purge.interval.requests").default("1000");
    }
    ignored("a request goes on as soon as the previous transaction is complete") => {
        int("add.partitions.to.txn.retry.backoff.ms").default("20").at_least(1);
    }
    ignored("Klamm has no two-phase commit") => {
        boolean("transaction.two.phase.commit.enable").default("false");
    }
    ignored("Klamm compacts one log at a time, unthrottled, with buffers of its own") => {
        double("log.cleaner.io.buffer.load.factor").default("0.9").dynamic();
        int("log.cleaner.io.buffer.size").default("524288").at_least(0).dynamic();
        double("log.cleaner.io.max.bytes.per.second").default("1.7976931348623157E308").dynamic();
        int("log.cleaner.threads").default("1").at_least(0).dynamic();
    }
    ignored("Klamm loads no Java classes, so only the quotas that AlterClientQuotas sets will hold") => {
        class("client.quota.callback.class");
    }
    ignored("Klamm measures only the bytes and the time of clients over windows, and limits no address") => {
        int("alter.log.dirs.replication.quota.window.num").default("11").at_least(1);
        int("alter.log.dirs.replication.quota.window.size.seconds").default("1").at_least(1);
        int("controller.quota.window.num").default("11").at_least(1);
        int("controller.quota.window.size.seconds").default("1").at_least(1);
        int("max.connection.creation.rate").default("2147483647").at_least(0).dynamic();
        int("max.connections.per.ip").default("2147483647").at_least(0).dynamic();
        string("max.connections.per.ip.overrides").default("").dynamic();
        int("replication.quota.window.num").default("11").at_least(1);
        int("replication.quota.window.size.seconds").default("1").at_least(1);
    }
    ignored("Klamm uses each codec's usual level") => {
        int("compression.gzip.level").default("-1").between(1, 9).dynamic();
        int("compression.lz4.level").default("9").between(1, 17).dynamic();
        int("compression.zstd.level").default("3").between(-131072, 22).dynamic();
    }
    ignored(INDEX_SIZES_ITSELF) => {
        int("log.index.interval.bytes").default("4096").at_least(0).dynamic();
        int("log.index.size.max.bytes").default("10485760").at_least(4).dynamic();
    }
    ignored(DELETES_AT_ONCE) => {
        long("log.segment.delete.delay.ms").default("60000").at_least(0).dynamic();
    }
    ignored("Klamm saves these offsets when they change") => {
        int("log.flush.offset.checkpoint.interval.ms").default("60000").at_least(1);
        int("log.flush.start.offset.checkpoint.interval.ms").default("60000").at_least(1);
    }
    ignored("Klamm holds an election as soon as it can succeed") => {
        long("unclean.leader.election.interval.ms").default("300000").at_least(1).internal();
    }
    ignored("Klamm matches a group's patterns whenever the topics change") => {
        int("group.consumer.regex.refresh.interval.ms").default("600000").at_least(10000).internal();
    }
    ignored("Klamm grows segment files as it writes") => {
        boolean("log.preallocate").default("false").dynamic();
    }
    ignored("Klamm has metrics of its own, for Prometheus; see --http") => {
        long("controller.performance.always.log.threshold.ms").default("2000").at_least(0).internal();
        long("controller.performance.sample.period.ms").default("60000").at_least(100).internal();
        int("kafka.metrics.polling.interval.secs").default("10").at_least(1);
        list("kafka.metrics.reporters").default("");
        list("metric.reporters").default("org.apache.kafka.common.metrics.JmxReporter").dynamic();
        int("metrics.num.samples").default("2").at_least(1);
        string("metrics.recording.level").default("INFO");
        long("metrics.sample.window.ms").default("30000").at_least(1);
        int("telemetry.max.bytes").default("1048576").at_least(1);
    }
    ignored("Klamm has one data folder per node") => {
        list("cordoned.log.dirs").default("").dynamic();
        long("log.dir.failure.timeout.ms").default("30000").at_least(1);
        int("num.replica.alter.log.dirs.threads");
        long("replica.alter.log.dirs.io.max.bytes.per.second").at_least(0).dynamic().internal();
    }
    ignored("Klamm sizes its own threads, queues and sockets") => {
        int("background.threads").default("10").at_least(1).dynamic();
        int("delete.records.purgatory.purge.interval.requests").default("1");
        int("fetch.purgatory.purge.interval.requests").default("1000");
        int("group.coordinator.append.linger.ms").default("-1").at_least(-1);
        int("group.coordinator.background.threads").default("2").at_least(1);
        int("group.coordinator.cached.buffer.max.bytes").default("1048588").at_least(524288).dynamic();
        int("group.coordinator.threads").default("4").at_least(1);
        int("num.io.threads").default("8").at_least(1).dynamic();
        int("num.network.threads").default("3").at_least(1).dynamic();
        int("num.recovery.threads.per.data.dir").default("2").at_least(1).dynamic();
        int("producer.purgatory.purge.interval.requests").default("1000");
        int("queued.max.requests").default("500").at_least(1);
        int("replica.socket.receive.buffer.bytes").default("65536");
        long("socket.connection.setup.timeout.max.ms").default("30000");
        long("socket.connection.setup.timeout.ms").default("10000");
        int("socket.listen.backlog.size").default("50").at_least(1);
        int("socket.receive.buffer.bytes").default("102400");
        int("socket.send.buffer.bytes").default("102400");
    }
    ignored("Klamm's controller quorum has a log and a protocol of its own") => {
        int("controller.quorum.append.linger.ms").default("25").at_least(0);
        boolean("controller.quorum.auto.join.enable").default("false");
        int("controller.quorum.fetch.max.bytes").default("1048576").at_least(1);
        int("controller.quorum.fetch.snapshot.max.bytes").default("1048576").at_least(1);
        int("controller.socket.timeout.ms").default("30000");
        long("internal.metadata.delete.delay.millis").default("60000").internal();
        int("internal.metadata.log.segment.bytes").internal();
        int("internal.metadata.max.batch.size.in.bytes").default("8388608").internal();
        int("metadata.log.segment.bytes").default("1073741824").at_least(8388608);
        long("metadata.log.segment.ms").default("604800000");
        int("metadata.max.idle.interval.ms").default("500").at_least(0);
        long("metadata.max.retention.bytes").default("104857600");
        long("metadata.max.retention.ms").default("604800000");
    }
    ignored("Klamm stores offsets uncompressed") => {
        int("offsets.topic.compression.codec").default("0");
    }
    ignored("it steers a part of Kafka's start that Klamm does not have") => {
        list("early.start.listeners");
        long("server.max.startup.time.ms").default(UNLIMITED).at_least(0).internal();
        boolean("unstable.api.versions.enable").default("false").internal();
        boolean("unstable.feature.versions.enable").default("false").internal();
    }
};
