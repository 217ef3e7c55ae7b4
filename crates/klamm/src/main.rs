//! A Kafka-compatible cluster that you can see into, break and replay.

fn main() {}
