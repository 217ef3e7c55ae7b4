//! The settings of a Streams application, under the names and defaults of Kafka Streams.

use std::time::Duration;

use klamm_host::Address;

use crate::setting::{Setting, boolean, class, int, list, long, string};
use crate::{CopartitionCheck, Guarantee, OnPoison, StoreKind, StreamsClients};

settings! {
    /// What an instance of a Streams application was told, checked and typed.
    pub struct StreamsSettings {
        /// Names the application's group, its internal topics and its folder.
        application_id: String = string("application.id").required();
        /// Where this instance answers queries, as `host:port`.
        application_server: Option<Address> = string("application.server").default("");
        /// Whether a failure may repeat work, or is hidden by transactions.
        processing_guarantee: Guarantee =
            string("processing.guarantee").default("at_least_once").one_of(&["at_least_once", "exactly_once_v2"]);
        /// How long work waits for its commit. The default is 100 with `exactly_once_v2`.
        commit_interval: Duration = long("commit.interval.ms").default("30000").at_least(0);
        /// How many members of the group this instance is, each with its own tasks.
        num_stream_threads: usize = int("num.stream.threads").default("1").between(1, 1024);
        /// How many other instances keep a copy of each task's stores.
        num_standby_replicas: usize = int("num.standby.replicas").default("0").at_least(0);
        /// A task moves to an instance once that is at most this many changelog offsets behind.
        acceptable_recovery_lag: u64 = long("acceptable.recovery.lag").default("10000").at_least(0);
        /// How many tasks may be catching up on the instances that they are to move to.
        max_warmup_replicas: usize = int("max.warmup.replicas").default("2").at_least(1);
        /// How long a task waits for an input that has nothing more. With -1 it does not wait for one that has.
        max_task_idle: Option<Duration> = long("max.task.idle.ms").default("0").between(-1, i64::MAX - 1);
        /// A partition with more records waiting than this is paused.
        buffered_records_per_partition: usize = int("buffered.records.per.partition").default("1000").at_least(1);
        /// Uncommitted changes of this size bring the commit forward. With 0, tables pass every update on.
        statestore_cache_max_bytes: usize = long("statestore.cache.max.bytes").default("10485760").at_least(0);
        /// Holds a folder of stores for each `application.id`.
        state_dir: String = string("state.dir").default("/tmp/kafka-streams");
        /// How long the stores of a task that has moved away are kept.
        state_cleanup_delay: Duration = long("state.cleanup.delay.ms").default("600000").at_least(0);
        /// What holds the stores. Java's `rocksDB` and `in_memory` are understood.
        default_dsl_store: StoreKind = string("default.dsl.store")
            .default("fjall")
            .one_of(&["fjall", "rocksdb", "host", "memory", "in_memory"])
            .any_case();
        /// Klamm's own: the memory that the instance's stores on disk share.
        store_memory_max_bytes: u64 = long("store.memory.max.bytes").default("16777216").at_least(0);
        /// Klamm's own: with `java`, joined topics may differ in partitions unless something is repartitioned.
        copartition_check: CopartitionCheck = string("copartition.check").default("strict").one_of(&["strict", "java"]);
        /// Of the internal topics; -1 is the brokers' default.
        replication_factor: Option<i16> = int("replication.factor").default("-1").between(-1, 32767);
        /// How much longer than its store a windowed changelog keeps records.
        changelog_additional_retention: Duration =
            long("windowstore.changelog.additional.retention.ms").default("86400000").at_least(0);
        /// How often processed records are deleted from repartition topics.
        repartition_purge_interval: Duration = long("repartition.purge.interval.ms").default("30000").at_least(0);
        /// How long an instance tries again while the cluster fails it, before it stops.
        task_timeout: Duration = long("task.timeout.ms").default("300000").at_least(0);
        /// For a record that cannot be read: `fail`, `continue` or the name of Java's class for either.
        deserialization_handler: OnPoison = class("deserialization.exception.handler").default("fail");
        /// The same, for a record that the application refuses.
        processing_handler: OnPoison = class("processing.exception.handler").default("fail");
        /// The same, for a record that cannot be written.
        production_handler: OnPoison = class("production.exception.handler").default("fail");
        /// Where the records go that a handler is asked about.
        dead_letter_topic: Option<String> = string("errors.dead.letter.queue.topic.name");
    }
    derived {
        pub clients: StreamsClients,
    }
}

pub(super) const UNUSED: &[Setting] = unused! {
    refused("Klamm's Streams deals its tasks in a classic group") => {
        string("group.protocol").default("classic").one_of(&["classic", "streams"]).any_case();
    }
    refused("records would get other times than the class gives; use `timed_stream`") => {
        class("default.timestamp.extractor").default("org.apache.kafka.streams.processor.FailOnInvalidTimestamp");
    }
    ignored("Klamm's Streams loads no Java classes") => {
        class("default.client.supplier");
        class("default.key.serde");
        class("default.value.serde");
        class("dsl.store.suppliers.class");
        class("processor.wrapper.class");
        class("rocksdb.config.setter");
        string("task.assignor.class");
    }
    ignored("an instance asks for a rebalance as soon as it has caught up") => {
        long("probing.rebalance.interval.ms").default("600000").at_least(60000);
    }
    ignored("Klamm's Streams takes no account of racks") => {
        string("rack.aware.assignment.strategy").default("none");
        list("rack.aware.assignment.tags").default("");
        int("rack.aware.assignment.non_overlap_cost");
        int("rack.aware.assignment.traffic_cost");
    }
    ignored("Klamm's Streams does not tune this") => {
        string("built.in.metrics.version").default("latest");
        boolean("ensure.explicit.internal.resource.naming").default("false");
        long("log.summary.interval.ms").default("120000");
        long("poll.ms").default("100");
        string("topology.optimization").default("none");
        string("upgrade.from");
    }
};
