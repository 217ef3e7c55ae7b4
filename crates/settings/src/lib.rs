//! Internal to Klamm: Kafka's settings and properties files.
