//! The settings of producers, consumers and admin clients, under the Java client's names and defaults.

use std::time::Duration;

use klamm_host::Address;

use crate::setting::{boolean, int, list, long, password, string};
use crate::{Acks, Assignor, Compression, Credentials, GroupProtocol, IsolationLevel, OffsetReset, Partitioner};

settings! {
    /// What every kind of client has. Each kind dereferences to this.
    pub struct ClientSettings {
        /// The brokers to ask first, as `host:port`.
        bootstrap_servers: Vec<Address> = list("bootstrap.servers").required();
        /// The name that brokers know this client by.
        client_id: String = string("client.id").default("");
        /// How long a reply may take.
        request_timeout: Duration = int("request.timeout.ms").default("30000").at_least(1);
        /// The pause before the first retry.
        retry_backoff: Duration = long("retry.backoff.ms").default("100").at_least(0);
        /// The longest pause between retries.
        retry_backoff_max: Duration = long("retry.backoff.max.ms").default("1000").at_least(0);
        /// The pause before the first attempt to reconnect.
        reconnect_backoff: Duration = long("reconnect.backoff.ms").default("50").at_least(0);
        /// The longest pause between such attempts.
        reconnect_backoff_max: Duration = long("reconnect.backoff.max.ms").default("1000").at_least(0);
        /// How long connecting may take.
        socket_connection_setup_timeout: Duration =
            long("socket.connection.setup.timeout.ms").default("10000").at_least(1);
        /// How often metadata is refreshed when nothing fails.
        metadata_max_age: Duration = long("metadata.max.age.ms").default("300000").at_least(0);
    }
    derived {
        pub credentials: Credentials,
    }
    from {
        /// `PLAINTEXT`; `SSL` for TLS; `SASL_PLAINTEXT` to log in; or `SASL_SSL` for both.
        string("security.protocol")
            .default("PLAINTEXT")
            .one_of(&["SASL_SSL", "PLAINTEXT", "SSL", "SASL_PLAINTEXT"])
            .any_case()
            .guards();
        /// How to log in. With SASL it must be set to `PLAIN`, `SCRAM-SHA-256` or `SCRAM-SHA-512`.
        string("sasl.mechanism").default("GSSAPI");
        /// A `PlainLoginModule` or `ScramLoginModule` with the `username` and the `password`.
        password("sasl.jaas.config");
    }
}

settings! {
    /// What a producer was told, checked and typed.
    pub struct ProducerSettings {
        /// Who must have a record before it is acknowledged: nobody, the leader or the whole ISR.
        acks: Acks = string("acks").default("all");
        /// Whether brokers drop repeats. Unless set, it is off where other settings rule it out.
        enable_idempotence: bool = boolean("enable.idempotence").default("true");
        /// How often a failed batch is sent again.
        retries: u32 = int("retries").default("2147483647").between(0, 2147483647);
        /// How long a record may take from `send` to its outcome.
        delivery_timeout: Duration = int("delivery.timeout.ms").default("120000").at_least(0);
        /// How long a batch waits for more records.
        linger: Duration = long("linger.ms").default("5").at_least(0);
        /// The size at which a batch stops waiting.
        batch_size: usize = int("batch.size").default("16384").at_least(0);
        /// How many bytes may await an outcome before `send` waits.
        buffer_memory: usize = long("buffer.memory").default("33554432").at_least(0);
        /// How long `send` waits for room or for metadata.
        max_block: Duration = long("max.block.ms").default("60000").at_least(0);
        /// The largest request, and so the largest record.
        max_request_size: usize = int("max.request.size").default("1048576").at_least(0);
        /// How many requests to one broker may be unanswered.
        max_in_flight_requests_per_connection: usize =
            int("max.in.flight.requests.per.connection").default("5").at_least(1);
        /// The codec of each batch.
        compression_type: Compression =
            string("compression.type").default("none").one_of(&["none", "gzip", "snappy", "lz4", "zstd"]);
        /// How keys are hashed, by librdkafka's names: `murmur2` as Java does, `consistent` by CRC32.
        partitioner: Partitioner = string("partitioner")
            .default("murmur2_random")
            .one_of(&["murmur2", "murmur2_random", "crc32", "consistent", "consistent_random"]);
        /// Names this producer's transactions over restarts.
        transactional_id: Option<String> = string("transactional.id");
        /// How long a transaction may stay open.
        transaction_timeout: Duration = int("transaction.timeout.ms").default("60000").at_least(0);
    }
    derived {
        pub client: ClientSettings,
    }
}

settings! {
    /// What a consumer was told, checked and typed.
    pub struct ConsumerSettings {
        /// The group that shares partitions and keeps offsets.
        group_id: Option<String> = string("group.id");
        /// A lasting name for this member, so that a restart needs no rebalance.
        group_instance_id: Option<String> = string("group.instance.id");
        /// Whether a member deals the partitions out (`classic`), or the coordinator does (`consumer`).
        group_protocol: GroupProtocol =
            string("group.protocol").default("classic").one_of(&["consumer", "classic"]).any_case();
        /// The coordinator's assignor that a member of a `consumer` group asks for.
        group_remote_assignor: Option<String> = string("group.remote.assignor");
        /// Where the consumer runs, so that brokers can send it to a replica nearby.
        client_rack: String = string("client.rack").default("");
        /// How partitions are shared out, best first; Java's or librdkafka's names.
        partition_assignment_strategy: Vec<Assignor> = list("partition.assignment.strategy")
            .default("org.apache.kafka.clients.consumer.RangeAssignor,org.apache.kafka.clients.consumer.CooperativeStickyAssignor");
        /// How long after its last heartbeat a member is dropped.
        session_timeout: Duration = int("session.timeout.ms").default("45000").at_least(1);
        /// How often a member heartbeats.
        heartbeat_interval: Duration = int("heartbeat.interval.ms").default("3000").at_least(1);
        /// How long a member may go between polls.
        max_poll_interval: Duration = int("max.poll.interval.ms").default("300000").at_least(1);
        /// The most records from one poll.
        max_poll_records: usize = int("max.poll.records").default("500").at_least(1);
        /// Whether polled offsets are committed in the background.
        enable_auto_commit: bool = boolean("enable.auto.commit").default("true");
        /// How often that happens.
        auto_commit_interval: Duration = int("auto.commit.interval.ms").default("5000").at_least(0);
        /// Where to start when there is no valid offset.
        auto_offset_reset: OffsetReset =
            string("auto.offset.reset").default("latest").one_of(&["latest", "earliest", "none"]);
        /// Whether open and aborted transactions are hidden.
        isolation_level: IsolationLevel =
            string("isolation.level").default("read_uncommitted").one_of(&["read_committed", "read_uncommitted"]);
        /// How many bytes a fetch waits for.
        fetch_min_bytes: usize = int("fetch.min.bytes").default("1").at_least(0);
        /// How long it waits for them.
        fetch_max_wait: Duration = int("fetch.max.wait.ms").default("500").at_least(0);
        /// How much a fetch asks for.
        fetch_max_bytes: usize = int("fetch.max.bytes").default("52428800").at_least(0);
        /// How much it asks for per partition.
        max_partition_fetch_bytes: usize = int("max.partition.fetch.bytes").default("1048576").at_least(0);
        /// Whether each batch's checksum is verified.
        check_crcs: bool = boolean("check.crcs").default("true");
        /// Whether subscribing may create a topic.
        allow_auto_create_topics: bool = boolean("allow.auto.create.topics").default("true");
        /// How long a commit or a look-up may take, retries included.
        default_api_timeout: Duration = int("default.api.timeout.ms").default("60000").at_least(0);
    }
    derived {
        pub client: ClientSettings,
    }
}

settings! {
    /// What an admin client was told, checked and typed.
    pub struct AdminSettings {
        /// How long a call may take, retries included.
        default_api_timeout: Duration = int("default.api.timeout.ms").default("60000").at_least(0);
        /// How often a failed request is sent again.
        retries: u32 = int("retries").default("2147483647").between(0, 2147483647);
    }
    derived {
        pub client: ClientSettings,
    }
}
