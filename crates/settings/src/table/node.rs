//! The settings of a broker or a controller.

use std::path::PathBuf;
use std::time::Duration;

use klamm_wire::NodeId;

use crate::layers::Layers;
use crate::setting::{UNLIMITED, boolean, double, int, list, long, short, string};
use crate::{Listener, Roles, Security, TopicSettings, Voter};

settings! {
    /// What one node was told, checked and typed.
    pub struct NodeSettings {
        /// This node's number, unique among the cluster's brokers and controllers.
        node_id: NodeId = int("node.id").required().at_least(0);
        /// Whether this node is a broker, a controller or both.
        process_roles: Roles = list("process.roles").required().one_of(&["broker", "controller"]);
        /// The broker's failure zone. A partition's replicas are spread over zones.
        broker_rack: Option<String> = string("broker.rack");

        /// The largest request frame. A larger one closes its connection.
        socket_request_max_bytes: usize = int("socket.request.max.bytes").default("104857600").at_least(1);
        /// The memory for requests that are arriving on each listener. At -1, where Kafka has no cap, it is 64 MiB.
        queued_max_request_bytes: Option<usize> = long("queued.max.request.bytes").default("-1");
        /// How long a silent connection stays open; -1 for ever.
        connections_max_idle: Option<Duration> = long("connections.max.idle.ms").default("600000");
        /// How many connections the node holds at once.
        max_connections: usize = int("max.connections").default("2147483647").at_least(0).dynamic();
        /// How long this node waits for another's reply.
        request_timeout: Duration = int("request.timeout.ms").default("30000").at_least(1);
        /// The most record bytes in one fetch reply, whatever the client asks for.
        fetch_max_bytes: usize = int("fetch.max.bytes").default("57671680").at_least(1024);
        /// The most partitions in one reply to DescribeTopicPartitions.
        max_request_partition_size_limit: i32 = int("max.request.partition.size.limit").default("2000").at_least(1);
        /// How many fetch sessions a broker keeps.
        max_incremental_fetch_session_cache_slots: usize =
            int("max.incremental.fetch.session.cache.slots").default("1000").at_least(0);
        /// Over how many windows a client's byte rate is measured against its quota.
        quota_window_num: u32 = int("quota.window.num").default("11").at_least(1);
        /// The length of each of those windows.
        quota_window_size_seconds: u32 = int("quota.window.size.seconds").default("1").at_least(1);

        /// Whether asking for an unknown topic's metadata creates it.
        auto_create_topics_enable: bool = boolean("auto.create.topics.enable").default("true");
        /// Whether topics can be deleted.
        delete_topic_enable: bool = boolean("delete.topic.enable").default("true");
        /// The partitions of a topic created without a count.
        num_partitions: i32 = int("num.partitions").default("1").at_least(1);
        /// The replicas per partition of a topic created without a count.
        default_replication_factor: i16 = int("default.replication.factor").default("1").at_least(1);
        /// The default of a topic's `min.insync.replicas`.
        min_insync_replicas: usize = int("min.insync.replicas").default("1").at_least(1).dynamic();
        /// The default of a topic's `unclean.leader.election.enable`.
        unclean_leader_election_enable: bool = boolean("unclean.leader.election.enable").default("false").dynamic();

        /// How long a follower may trail its leader before it leaves the ISR.
        replica_lag_time_max: Duration = long("replica.lag.time.max.ms").default("30000").at_least(1);
        /// How long a leader holds a follower's fetch when there is nothing new.
        replica_fetch_wait_max: Duration = int("replica.fetch.wait.max.ms").default("500").at_least(0);
        /// How many bytes end that wait early.
        replica_fetch_min_bytes: usize = int("replica.fetch.min.bytes").default("1").at_least(0);
        /// How much a follower asks for per partition.
        replica_fetch_max_bytes: usize = int("replica.fetch.max.bytes").default("1048576").at_least(0);
        /// How much a follower asks for per fetch.
        replica_fetch_response_max_bytes: usize =
            int("replica.fetch.response.max.bytes").default("10485760").at_least(0);
        /// How long a follower rests after a failed fetch.
        replica_fetch_backoff: Duration = int("replica.fetch.backoff.ms").default("1000").at_least(0);
        /// How long a follower waits for its leader's reply.
        replica_socket_timeout: Duration = int("replica.socket.timeout.ms").default("30000").at_least(1);
        /// How often high watermarks are saved.
        replica_high_watermark_checkpoint_interval: Duration =
            long("replica.high.watermark.checkpoint.interval.ms").default("5000").at_least(1);
        /// How many connections a broker fetches over from each leader.
        num_replica_fetchers: usize = int("num.replica.fetchers").default("1").at_least(1).dynamic();
        /// The bytes a second that a broker sends to followers outside the ISR, for its throttled replicas.
        leader_replication_throttled_rate: Option<u64> =
            long("leader.replication.throttled.rate").at_least(0).dynamic().internal();
        /// The bytes a second that a broker fetches for its throttled replicas that are behind.
        follower_replication_throttled_rate: Option<u64> =
            long("follower.replication.throttled.rate").at_least(0).dynamic().internal();
        /// Kafka's `RackAwareReplicaSelector`, by its full name, lets consumers read from a replica in their rack.
        replica_selector_class: Option<String> =
            string("replica.selector.class").one_of(&["org.apache.kafka.common.replica.RackAwareReplicaSelector"]);

        /// How often a broker tells the controller that it lives.
        broker_heartbeat_interval: Duration = int("broker.heartbeat.interval.ms").default("2000").at_least(1);
        /// How long after its last heartbeat a broker is fenced.
        broker_session_timeout: Duration = int("broker.session.timeout.ms").default("9000").at_least(1);
        /// How long a starting broker tries to register before it exits.
        initial_broker_registration_timeout: Duration =
            int("initial.broker.registration.timeout.ms").default("60000").at_least(1);
        /// Whether a stopping broker first hands its partitions to other leaders.
        controlled_shutdown_enable: bool = boolean("controlled.shutdown.enable").default("true");
        /// Whether leadership returns to preferred replicas by itself.
        auto_leader_rebalance_enable: bool = boolean("auto.leader.rebalance.enable").default("true");
        /// How often the controller looks for leadership to return.
        leader_imbalance_check_interval: Duration =
            long("leader.imbalance.check.interval.seconds").default("300").at_least(1);
        /// How long a candidate waits for votes.
        controller_quorum_election_timeout: Duration =
            int("controller.quorum.election.timeout.ms").default("1000").at_least(1);
        /// The longest random pause between two elections.
        controller_quorum_election_backoff_max: Duration =
            int("controller.quorum.election.backoff.max.ms").default("1000").at_least(0);
        /// How long controllers go without word of their leader before an election.
        controller_quorum_fetch_timeout: Duration =
            int("controller.quorum.fetch.timeout.ms").default("2000").at_least(1);
        /// How long a request to a controller may take.
        controller_quorum_request_timeout: Duration =
            int("controller.quorum.request.timeout.ms").default("2000").at_least(1);
        /// The pause before such a request is retried.
        controller_quorum_retry_backoff: Duration = int("controller.quorum.retry.backoff.ms").default("20").at_least(0);
        /// How much the metadata log grows before a snapshot.
        metadata_log_max_record_bytes_between_snapshots: u64 =
            long("metadata.log.max.record.bytes.between.snapshots").default("20971520").at_least(1);
        /// How long changes wait for a snapshot; 0 to go by size alone.
        metadata_log_max_snapshot_interval: Duration =
            long("metadata.log.max.snapshot.interval.ms").default("3600000").at_least(0);

        /// How often old segments are looked for.
        log_retention_check_interval: Duration = long("log.retention.check.interval.ms").default("300000").at_least(1);
        /// How long after a start the first such check runs.
        log_initial_task_delay: Duration = long("log.initial.task.delay.ms").default("30000").at_least(0).internal();
        /// Whether compacted topics are compacted.
        log_cleaner_enable: bool = boolean("log.cleaner.enable").default("true");
        /// How long the cleaner rests when nothing needs compacting.
        log_cleaner_backoff: Duration =
            long("log.cleaner.backoff.ms").default("15000").at_least(0).dynamic();
        /// The cleaner's memory for keys.
        log_cleaner_dedupe_buffer_size: u64 =
            long("log.cleaner.dedupe.buffer.size").default("134217728").at_least(0).dynamic();
        /// How long a partition remembers a silent producer.
        producer_id_expiration: Duration = int("producer.id.expiration.ms").default("86400000").at_least(1).dynamic();
        /// How often silent producers are looked for.
        producer_id_expiration_check_interval: Duration =
            int("producer.id.expiration.check.interval.ms").default("600000").at_least(1).internal();

        /// The partitions of `__consumer_offsets`.
        offsets_topic_num_partitions: i32 = int("offsets.topic.num.partitions").default("50").at_least(1);
        /// Its replicas. Groups wait until that many brokers are up.
        offsets_topic_replication_factor: i16 = short("offsets.topic.replication.factor").default("3").at_least(1);
        /// Its segment size.
        offsets_topic_segment_bytes: u64 = int("offsets.topic.segment.bytes").default("104857600").at_least(1);
        /// How long a commit waits to be replicated.
        offsets_commit_timeout: Duration = int("offsets.commit.timeout.ms").default("5000").at_least(1);
        /// How much a new coordinator reads at a time.
        offsets_load_buffer_size: usize = int("offsets.load.buffer.size").default("5242880").at_least(1);
        /// The longest note that a commit may carry.
        offset_metadata_max_bytes: usize = int("offset.metadata.max.bytes").default("4096").at_least(0);
        /// How long an empty group's first rebalance waits for more members.
        group_initial_rebalance_delay: Duration = int("group.initial.rebalance.delay.ms").default("3000").at_least(0);
        /// The shortest session that a classic member may ask for.
        group_min_session_timeout: Duration = int("group.min.session.timeout.ms").default("6000").at_least(0);
        /// The longest session that a classic member may ask for.
        group_max_session_timeout: Duration = int("group.max.session.timeout.ms").default("1800000").at_least(0);
        /// The most members in a classic group.
        group_max_size: usize = int("group.max.size").default("2147483647").at_least(1);
        /// How long an offset is kept once its group is empty or has stopped reading the topic.
        offsets_retention: Duration = int("offsets.retention.minutes").default("10080").at_least(1);
        /// How often a group is checked for such offsets.
        offsets_retention_check_interval: Duration =
            long("offsets.retention.check.interval.ms").default("600000").at_least(1);
        /// The group protocols on offer. Without `consumer` or `streams`, its requests are refused.
        group_coordinator_rebalance_protocols: Vec<String> = list("group.coordinator.rebalance.protocols")
            .default("classic,consumer,streams")
            .one_of(&["consumer", "classic", "share", "streams"]);
        /// The session of a consumer-protocol member.
        group_consumer_session_timeout: Duration = int("group.consumer.session.timeout.ms").default("45000").at_least(1);
        /// The shortest session that a group's own settings may give.
        group_consumer_min_session_timeout: Duration =
            int("group.consumer.min.session.timeout.ms").default("45000").at_least(1);
        /// The longest session that a group's own settings may give.
        group_consumer_max_session_timeout: Duration =
            int("group.consumer.max.session.timeout.ms").default("60000").at_least(1);
        /// How often a consumer-protocol member heartbeats.
        group_consumer_heartbeat_interval: Duration =
            int("group.consumer.heartbeat.interval.ms").default("5000").at_least(1);
        /// The shortest heartbeat interval that a group's own settings may give.
        group_consumer_min_heartbeat_interval: Duration =
            int("group.consumer.min.heartbeat.interval.ms").default("5000").at_least(1);
        /// The longest heartbeat interval that a group's own settings may give.
        group_consumer_max_heartbeat_interval: Duration =
            int("group.consumer.max.heartbeat.interval.ms").default("15000").at_least(1);
        /// The least time between two assignments of a consumer-protocol group.
        group_consumer_assignment_interval: Duration =
            int("group.consumer.assignment.interval.ms").default("1000").at_least(0).dynamic();
        /// The shortest assignment interval that a group's own settings may give.
        group_consumer_min_assignment_interval: Duration =
            int("group.consumer.min.assignment.interval.ms").default("0").at_least(0);
        /// The longest assignment interval that a group's own settings may give.
        group_consumer_max_assignment_interval: Duration =
            int("group.consumer.max.assignment.interval.ms").default("15000").at_least(0);
        /// The assignors that members may choose. The first is the default.
        group_consumer_assignors: Vec<String> = list("group.consumer.assignors").default("uniform,range").one_of(&[
            "uniform",
            "range",
            "org.apache.kafka.coordinator.group.assignor.UniformAssignor",
            "org.apache.kafka.coordinator.group.assignor.RangeAssignor",
        ]);
        /// Which way a group with members may change between the classic and the consumer protocol.
        group_consumer_migration_policy: String = string("group.consumer.migration.policy")
            .default("bidirectional")
            .one_of(&["disabled", "downgrade", "upgrade", "bidirectional"])
            .any_case();
        /// The most members in a consumer-protocol group.
        group_consumer_max_size: usize = int("group.consumer.max.size").default("2147483647").at_least(1);
        /// The session of a streams group's member.
        group_streams_session_timeout: Duration = int("group.streams.session.timeout.ms").default("45000").at_least(1);
        /// The shortest session that a streams group's own settings may give.
        group_streams_min_session_timeout: Duration =
            int("group.streams.min.session.timeout.ms").default("45000").at_least(1);
        /// The longest session that a streams group's own settings may give.
        group_streams_max_session_timeout: Duration =
            int("group.streams.max.session.timeout.ms").default("60000").at_least(1);
        /// How often a streams group's member heartbeats.
        group_streams_heartbeat_interval: Duration =
            int("group.streams.heartbeat.interval.ms").default("5000").at_least(1);
        /// The shortest heartbeat interval that a streams group's own settings may give.
        group_streams_min_heartbeat_interval: Duration =
            int("group.streams.min.heartbeat.interval.ms").default("5000").at_least(1);
        /// The longest heartbeat interval that a streams group's own settings may give.
        group_streams_max_heartbeat_interval: Duration =
            int("group.streams.max.heartbeat.interval.ms").default("15000").at_least(1);
        /// The least time between two assignments of a streams group.
        group_streams_assignment_interval: Duration =
            int("group.streams.assignment.interval.ms").default("1000").at_least(0).dynamic();
        /// The shortest assignment interval that a streams group's own settings may give.
        group_streams_min_assignment_interval: Duration =
            int("group.streams.min.assignment.interval.ms").default("0").at_least(0);
        /// The longest assignment interval that a streams group's own settings may give.
        group_streams_max_assignment_interval: Duration =
            int("group.streams.max.assignment.interval.ms").default("15000").at_least(0);
        /// How long a streams group that was empty waits for more members.
        group_streams_initial_rebalance_delay: Duration =
            int("group.streams.initial.rebalance.delay.ms").default("3000").at_least(0);
        /// The most members in a streams group.
        group_streams_max_size: usize = int("group.streams.max.size").default("2147483647").at_least(1);
        /// The standbys of each task that has state, in a streams group.
        group_streams_num_standby_replicas: usize = int("group.streams.num.standby.replicas").default("0").at_least(0);
        /// The most standbys that a streams group may have of a task.
        group_streams_max_standby_replicas: usize = int("group.streams.max.standby.replicas").default("2").at_least(0);

        /// The partitions of `__transaction_state`.
        transaction_state_log_num_partitions: i32 =
            int("transaction.state.log.num.partitions").default("50").at_least(1);
        /// Its replicas. Transactions wait until that many brokers are up.
        transaction_state_log_replication_factor: i16 =
            short("transaction.state.log.replication.factor").default("3").at_least(1);
        /// Its `min.insync.replicas`.
        transaction_state_log_min_isr: usize = int("transaction.state.log.min.isr").default("2").at_least(1);
        /// Its segment size.
        transaction_state_log_segment_bytes: u64 =
            int("transaction.state.log.segment.bytes").default("104857600").at_least(1);
        /// How much of it a new coordinator reads at a time.
        transaction_state_log_load_buffer_size: usize =
            int("transaction.state.log.load.buffer.size").default("5242880").at_least(1);
        /// The longest transaction that a producer may ask for.
        transaction_max_timeout: Duration = int("transaction.max.timeout.ms").default("900000").at_least(1);
        /// How often overdue transactions are aborted.
        transaction_abort_timed_out_transaction_cleanup_interval: Duration =
            int("transaction.abort.timed.out.transaction.cleanup.interval.ms").default("10000").at_least(1);
        /// How long an unused transactional id is remembered.
        transactional_id_expiration: Duration = int("transactional.id.expiration.ms").default("604800000").at_least(1);
        /// How often such ids are forgotten.
        transaction_remove_expired_transaction_cleanup_interval: Duration =
            int("transaction.remove.expired.transaction.cleanup.interval.ms").default("3600000").at_least(1);
        /// How long a request waits for the markers of its producer's previous transaction.
        add_partitions_to_txn_retry_backoff_max: Duration =
            int("add.partitions.to.txn.retry.backoff.max.ms").default("100").at_least(0);
        /// Whether leaders check that a write is part of a transaction.
        transaction_partition_verification_enable: bool =
            boolean("transaction.partition.verification.enable").default("true").dynamic();
        /// How long a peer waits to hear that its login has failed.
        connection_failed_authentication_delay: Duration =
            int("connection.failed.authentication.delay.ms").default("100").at_least(0);
        /// The largest request before a login. Klamm takes at most 128 KiB.
        sasl_server_max_receive_size: usize = int("sasl.server.max.receive.size").default("524288").at_least(0);
    }
    derived {
        /// The folder that holds all of this node's data.
        pub log_dir: PathBuf,
        /// In the order of `listeners`.
        pub listeners: Vec<Listener>,
        /// The controller quorum. Never empty.
        pub voters: Vec<Voter>,
        pub security: Security,
        /// The settings of a topic that overrides none.
        pub topic_defaults: TopicSettings,
        pub(crate) layers: Layers,
    }
    from {
        /// Where the node listens, as `NAME://host:port`. An empty host means 127.0.0.1.
        list("listeners").default("PLAINTEXT://:9092");
        /// The addresses that others are told to use, where they differ from `listeners`.
        list("advertised.listeners");
        /// The listeners that carry controller traffic. The first is used to reach the quorum.
        list("controller.listener.names").required();
        /// The listener that followers fetch from.
        string("inter.broker.listener.name");
        /// Each listener's protocol: PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL.
        string("listener.security.protocol.map")
            .default("SASL_SSL:SASL_SSL,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT")
            .guards();
        /// Names the inter-broker listener by its protocol.
        string("security.inter.broker.protocol")
            .default("PLAINTEXT")
            .one_of(&["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"]);
        /// The mechanisms of listeners with SASL, which must be set: `PLAIN`, `SCRAM-SHA-256` or `SCRAM-SHA-512`.
        list("sasl.enabled.mechanisms").default("GSSAPI").dynamic();
        /// How brokers log in to each other. If they do, it must be set.
        string("sasl.mechanism.inter.broker.protocol").default("GSSAPI").dynamic();
        /// How nodes log in to controllers. If they do, it must be set.
        string("sasl.mechanism.controller.protocol").default("GSSAPI");
        /// Whether a listener with TLS asks clients for certificates.
        string("ssl.client.auth").default("none").one_of(&["required", "requested", "none"]).any_case().dynamic().guards();
        /// How a certificate's subject becomes a user's name.
        string("ssl.principal.mapping.rules").default("DEFAULT").guards();
        /// `org.apache.kafka.metadata.authorizer.StandardAuthorizer` turns ACLs on. Any other is refused.
        string("authorizer.class.name").default("").guards();
        /// The principals that may do everything, as `User:admin;User:broker`.
        string("super.users").internal();
        /// Whether a resource that has no ACL is open to everyone.
        boolean("allow.everyone.if.no.acl.found").default("false").internal();
        /// Every controller, as `id@host:port`.
        list("controller.quorum.voters").default("");
        /// Every controller, as `host:port`. Read when there is no list of voters.
        list("controller.quorum.bootstrap.servers").default("");
        /// The one folder that holds this node's data.
        list("log.dirs");
        /// The data folder, when `log.dirs` is not set.
        list("log.dir").default("/tmp/kafka-logs");
        /// The data folder, when neither `log.dirs` nor `log.dir` is set.
        string("metadata.log.dir");
        /// An older name of `node.id`. If both are set, they must agree.
        int("broker.id").default("-1");

        /// The default of a topic's `max.message.bytes`.
        int("message.max.bytes").default("1048588").at_least(0).dynamic();
        /// The default of a topic's `compression.type`.
        string("compression.type")
            .default("producer")
            .one_of(&["uncompressed", "zstd", "lz4", "snappy", "gzip", "producer"])
            .dynamic();
        /// The default of a topic's `message.timestamp.type`.
        string("log.message.timestamp.type").default("CreateTime").one_of(&["CreateTime", "LogAppendTime"]).dynamic();
        /// The default of a topic's `message.timestamp.before.max.ms`.
        long("log.message.timestamp.before.max.ms").default(UNLIMITED).at_least(0).dynamic();
        /// The default of a topic's `message.timestamp.after.max.ms`.
        long("log.message.timestamp.after.max.ms").default("3600000").at_least(0).dynamic();
        /// The default of a topic's `segment.bytes`.
        int("log.segment.bytes").default("1073741824").at_least(1048576).dynamic();
        /// The default of a topic's `internal.segment.bytes`.
        int("internal.log.segment.bytes").at_least(1).internal();
        /// The default of a topic's `segment.ms`.
        long("log.roll.ms").at_least(1).dynamic();
        /// The default of a topic's `segment.ms`, when `log.roll.ms` is not set.
        int("log.roll.hours").default("168").at_least(1);
        /// The default of a topic's `segment.jitter.ms`.
        long("log.roll.jitter.ms").at_least(0).dynamic();
        /// The default of a topic's `segment.jitter.ms`, when `log.roll.jitter.ms` is not set.
        int("log.roll.jitter.hours").default("0").at_least(0);
        /// The default of a topic's `flush.messages`.
        long("log.flush.interval.messages").default(UNLIMITED).at_least(1).dynamic();
        /// The default of a topic's `flush.ms`.
        long("log.flush.interval.ms").at_least(0).dynamic();
        /// The default of a topic's `flush.ms`, when `log.flush.interval.ms` is not set.
        long("log.flush.scheduler.interval.ms").default(UNLIMITED).at_least(0);
        /// The default of a topic's `cleanup.policy`.
        list("log.cleanup.policy").default("delete").one_of(&["compact", "delete"]).dynamic();
        /// The default of a topic's `retention.ms`.
        long("log.retention.ms").dynamic();
        /// The default of a topic's `retention.ms`, when `log.retention.ms` is not set.
        int("log.retention.minutes");
        /// The default of a topic's `retention.ms`, when `log.retention.minutes` is not set.
        int("log.retention.hours").default("168");
        /// The default of a topic's `retention.bytes`.
        long("log.retention.bytes").default("-1").dynamic();
        /// The default of a topic's `delete.retention.ms`.
        long("log.cleaner.delete.retention.ms").default("86400000").at_least(0).dynamic();
        /// The default of a topic's `min.compaction.lag.ms`.
        long("log.cleaner.min.compaction.lag.ms").default("0").at_least(0).dynamic();
        /// The default of a topic's `max.compaction.lag.ms`.
        long("log.cleaner.max.compaction.lag.ms").default(UNLIMITED).at_least(1).dynamic();
        /// The default of a topic's `min.cleanable.dirty.ratio`.
        double("log.cleaner.min.cleanable.ratio").default("0.5").between(0, 1).dynamic();
    }
}
