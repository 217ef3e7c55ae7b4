//! Kafka's feature levels (KIP-584), from which clients learn which protocols a cluster speaks.

/// Each feature that Klamm has, with the one level that it runs at. Any other feature is at level 0, which is off.
pub const FEATURES: [(&str, i16); 5] = [
    ("eligible.leader.replicas.version", 1),
    ("group.version", 1),
    // Kafka's 4.3-IV0.
    ("metadata.version", 30),
    ("streams.version", 1),
    ("transaction.version", 2),
];
