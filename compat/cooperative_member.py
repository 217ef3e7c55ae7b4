"""Stays in a cooperative group with librdkafka until it is killed: BOOTSTRAP GROUP TOPIC."""

import sys

from confluent_kafka import Consumer

bootstrap, group, topic = sys.argv[1:]
consumer = Consumer(
    {
        "bootstrap.servers": bootstrap,
        "group.id": group,
        "client.id": "librdkafka",
        "partition.assignment.strategy": "cooperative-sticky",
        "heartbeat.interval.ms": 200,
    }
)
consumer.subscribe([topic])
while True:
    consumer.poll(0.1)
