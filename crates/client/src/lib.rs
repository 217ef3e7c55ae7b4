//! A Kafka producer, consumer and admin client that also runs in Klamm's simulator.
