"""Runs before kafka-python's tests, as their package's `__init__.py`."""

from kafka import KafkaConsumer

# A consumer that subscribes while its first Metadata request is in flight does not ask about its topics until the
# metadata is this old. With the default of five minutes, that race fails a test now and then, whatever the broker.
KafkaConsumer.DEFAULT_CONFIG["metadata_max_age_ms"] = 2000
