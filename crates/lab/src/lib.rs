//! Simulated Kafka-compatible clusters: scenarios, faults and an audit of every record.
