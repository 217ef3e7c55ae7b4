"""Drives confluent-kafka, and so librdkafka. Its one argument is the bootstrap servers."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from functools import partial

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from driver import CALL_TIMEOUT_SECONDS, DELIVERY_TIMEOUT_MS, TOPIC_SETTINGS, Driver, Record, report, report_record


def send(producer: Producer, topic: str, record: Record, then: Callable[[KafkaError | None, Message], None]) -> None:
    producer.produce(topic, record.value, record.key, record.partition, on_delivery=then, headers=[record.header])


def report_outcome(record: Record, error: KafkaError | None, message: Message) -> None:
    if error:
        report("failed", record.number, error)
    else:
        offset = message.offset()
        report("acknowledged", record.number, -1 if offset is None else offset)


class Confluent:
    def __init__(self, bootstrap: str) -> None:
        self._common = {"bootstrap.servers": bootstrap, "reconnect.backoff.max.ms": "1000"}
        self._admin = AdminClient({**self._common})

    def create(self, topic: str, partitions: int) -> None:
        self._admin.create_topics([NewTopic(topic, partitions, 3, config=TOPIC_SETTINGS)])[topic].result()

    def isr_sizes(self, topic: str) -> dict[int, int]:
        partitions = self._admin.list_topics(timeout=CALL_TIMEOUT_SECONDS).topics[topic].partitions
        return {index: len(partition.isrs) for index, partition in partitions.items()}

    def produce(self, topic: str, codec: str, records: Iterator[Record]) -> None:
        safe = {"acks": "all", "enable.idempotence": True, "delivery.timeout.ms": DELIVERY_TIMEOUT_MS}
        producer = Producer({**self._common, **safe, "compression.type": codec, "linger.ms": 20})
        for record in records:
            send(producer, topic, record, partial(report_outcome, record))
            producer.poll(0)
        producer.flush()

    def consume(self, topic: str, group: str, finish: threading.Event) -> None:
        settings = {"group.id": group, "auto.offset.reset": "earliest", "enable.auto.commit": False, "check.crcs": True}
        consumer = Consumer({**self._common, **settings})
        consumer.subscribe([topic])
        while not finish.is_set():
            if (message := consumer.poll(0.1)) is None:
                continue
            if error := message.error():
                raise KafkaException(error)
            header = dict(message.headers() or []).get("number")
            report_record(message.partition(), message.offset(), [message.key(), header, message.value()])
        consumer.commit(asynchronous=False)
        consumer.close()

    def probe(self, topic: str, record: Record) -> int:
        plain = {"acks": "all", "enable.idempotence": False, "retries": 0}
        producer = Producer({**self._common, **plain, "delivery.timeout.ms": CALL_TIMEOUT_SECONDS * 1000})
        codes: list[int] = []
        send(producer, topic, record, lambda error, _: codes.append(error.code() if error else 0))
        producer.flush()
        return codes[0]


if __name__ == "__main__":
    Driver(Confluent(sys.argv[1])).run()
