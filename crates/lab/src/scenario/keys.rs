//! The keys of a scenario file that are not Kafka's, each with its meaning. Errors and the schema list them.

pub(super) const SECTIONS: [(&str, &str); 12] = [
    ("title", "One line that says what the scenario shows."),
    ("about", "A paragraph for the reader."),
    ("seed", "Decides everything that is left to chance. The default is 1, and --seed overrides it."),
    ("record-id", "What tells the audit that two records are one: header:NAME, key, value or field:a.b."),
    ("cluster", "The shape of the cluster."),
    ("settings", "Kafka's settings, for every node."),
    ("topics", "The topics that exist before the first step, by name."),
    ("producers", "Simulated producers, by name."),
    ("consumers", "Simulated consumers, by name."),
    ("processors", "Simulated applications that read one topic and write another, by name."),
    ("streams", "Instances of the example applications of klamm-streams, by name."),
    ("steps", "Actions, narration and expectations, in order."),
];

pub(super) const CLUSTER: [(&str, &str); 7] = [
    ("brokers", "How many brokers there are. The default is 3."),
    ("controllers", "How many controllers there are. The default is 3."),
    ("combined", "Whether the controllers run inside the first brokers."),
    ("racks", "Names of racks, which are dealt out to the brokers in turn."),
    ("fast-failover", "Whether a dead or lagging broker is noticed in about 2 s, rather than by Kafka's timeouts."),
    ("latency", "How long bytes take from one machine to another, such as 2ms."),
    ("disk-latency", "How long a disk takes to sync, such as 5ms."),
];

pub(super) const TOPIC: [(&str, &str); 3] = [
    ("partitions", "How many partitions it has."),
    ("replication-factor", "How many brokers hold each partition."),
    ("replicas", "The brokers that hold every partition, with the preferred leader first."),
];

pub(super) const STEPS: [(&str, &str); 3] = [
    ("say", "Narration, which the story prints."),
    ("expect", "A condition that must hold now. If it does not, the run goes on and fails in the end."),
    ("try", "An action that may fail without ending or failing the run."),
];
