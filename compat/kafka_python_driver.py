"""Drives kafka-python. Its one argument is the bootstrap servers."""

from __future__ import annotations

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError
from kafka.producer.future import FutureRecordMetadata, RecordMetadata

from driver import CALL_TIMEOUT_SECONDS, DELIVERY_TIMEOUT_MS, TOPIC_SETTINGS, Driver, Record, report, report_record


def send(producer: KafkaProducer, topic: str, record: Record) -> FutureRecordMetadata:
    return producer.send(topic, record.value, record.key, [record.header], record.partition)


def report_acknowledged(record: Record, metadata: RecordMetadata) -> None:
    report("acknowledged", record.number, metadata.offset)


class KafkaPython:
    def __init__(self, bootstrap: str) -> None:
        self._common = {"bootstrap_servers": bootstrap.split(","), "reconnect_backoff_max_ms": 1000}

    def create(self, topic: str, partitions: int) -> None:
        layout = {"num_partitions": partitions, "replication_factor": 3, "configs": TOPIC_SETTINGS}
        with closing(KafkaAdminClient(**self._common)) as admin:
            admin.create_topics({topic: layout})

    def isr_sizes(self, topic: str) -> dict[int, int]:
        with closing(KafkaAdminClient(**self._common, request_timeout_ms=CALL_TIMEOUT_SECONDS * 1000)) as admin:
            partitions = admin.describe_topics([topic])[0]["partitions"]
        return {partition["partition_index"]: len(partition["isr_nodes"]) for partition in partitions}

    def produce(self, topic: str, codec: str, records: Iterator[Record]) -> None:
        safe = {"acks": "all", "enable_idempotence": True, "delivery_timeout_ms": DELIVERY_TIMEOUT_MS}
        compression = None if codec == "none" else codec
        with closing(KafkaProducer(**self._common, **safe, compression_type=compression, linger_ms=20)) as producer:
            for record in records:
                outcome = send(producer, topic, record)
                outcome.add_callback(partial(report_acknowledged, record))
                outcome.add_errback(partial(report, "failed", record.number))
            producer.flush()

    def consume(self, topic: str, group: str, finish: threading.Event) -> None:
        settings = {"group_id": group, "auto_offset_reset": "earliest", "enable_auto_commit": False}
        with closing(KafkaConsumer(topic, **self._common, **settings)) as consumer:
            while not finish.is_set():
                for messages in consumer.poll(timeout_ms=500).values():
                    for message in messages:
                        header = dict(message.headers).get("number")
                        report_record(message.partition, message.offset, [message.key, header, message.value])
            consumer.commit()

    def probe(self, topic: str, record: Record) -> int:
        with closing(KafkaProducer(**self._common, acks="all", enable_idempotence=False, retries=0)) as producer:
            try:
                send(producer, topic, record).get(CALL_TIMEOUT_SECONDS)
            except KafkaError as error:
                return int(getattr(error, "errno", None) or -1)
        return 0


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    Driver(KafkaPython(sys.argv[1])).run()
