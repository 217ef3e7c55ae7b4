"""Small applications of confluent-kafka that know nothing of Klamm. Each prints what it found as one line of JSON.

Usage: shop.py BOOTSTRAP TOPIC APPLICATION [ARGUMENT…]
"""

import itertools
import json
import os
import select
import sys
import time
from collections.abc import Callable
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Message, Producer, TopicPartition

BOOTSTRAP, TOPIC = sys.argv[1:3]
PATIENCE_SECONDS = 60


def producer(settings: dict[str, Any]) -> Producer:
    return Producer({"bootstrap.servers": BOOTSTRAP, "client.id": f"{TOPIC}-writer", **settings})


def consumer(settings: dict[str, Any]) -> Consumer:
    common = {"bootstrap.servers": BOOTSTRAP, "client.id": f"{TOPIC}-reader", "auto.offset.reset": "earliest"}
    return Consumer({**common, "enable.auto.commit": False, **settings})


def finish(writer: Producer) -> None:
    assert writer.flush(PATIENCE_SECONDS) == 0, "some records got no answer"


def next_message(reader: Consumer) -> Message:
    message = reader.poll(PATIENCE_SECONDS)
    assert message is not None, "nothing came"
    return message


def read_all(settings: dict[str, Any], seconds_each: float = 0) -> list[Message]:
    reader = consumer({"group.id": "stocktaking", "enable.partition.eof": True, **settings})
    reader.assign([TopicPartition(TOPIC, 0, OFFSET_BEGINNING)])
    messages = []
    while (error := (message := next_message(reader)).error()) is None:
        messages.append(message)
        time.sleep(seconds_each)
    assert error.code() == KafkaError._PARTITION_EOF, error
    reader.close()
    return messages


def key_of(message: Message) -> str:
    return bytes(message.key() or b"").decode()


def sell(acks: str) -> object:
    """Takes orders until its input closes, and then looks for those that were confirmed."""
    writer = producer({"acks": acks})
    confirmed = []

    def on_delivery(error: KafkaError | None, message: Message) -> None:
        if error is None:
            confirmed.append(key_of(message))

    for order in itertools.count():
        if select.select([sys.stdin], [], [], 0.01)[0]:
            break
        writer.produce(TOPIC, key=f"order-{order}", value="two coffees", on_delivery=on_delivery)
        writer.poll(0)
    finish(writer)
    found = {key_of(message) for message in read_all({})}
    return {"confirmed": len(confirmed), "missing": sorted(set(confirmed) - found)}


def beat(count: str) -> object:
    """Sends the same bytes again and again, many in one millisecond, in batches and alone."""
    writer = producer({"linger.ms": 0})
    for number in range(int(count)):
        writer.produce(TOPIC, value="alive")
        if number % 10 < 2:
            finish(writer)
    finish(writer)
    return {"found": len(read_all({}))}


def resend(count: str, *doubted: str) -> object:
    """Sends numbered orders, and some of them once more, as an application does that has its own retries."""
    writer = producer({"enable.idempotence": True})
    for numbers in (range(int(count)), doubted):
        for number in numbers:
            writer.produce(TOPIC, value=f"attempt at {time.time()}", headers={"order": f"order-{number}"})
        finish(writer)
    return {}


def work(group: str, count: str) -> object:
    """Processes some records, commits them and crashes, with whatever else it had fetched."""
    reader = consumer({"group.id": group, "session.timeout.ms": 1000, "heartbeat.interval.ms": 200})
    reader.subscribe([TOPIC])
    messages = [next_message(reader) for _ in range(int(count))]
    reader.commit(message=messages[-1], asynchronous=False)
    print(json.dumps([{"partition": message.partition(), "offset": message.offset()} for message in messages]))
    sys.stdout.flush()
    os._exit(0)


def trickle(count: str) -> object:
    """Writes large records, and reads them slowly through a small socket."""
    writer = producer({})
    for _ in range(int(count)):
        writer.produce(TOPIC, value=os.urandom(100_000))
    finish(writer)
    small = {"socket.receive.buffer.bytes": 16_384, "queued.max.messages.kbytes": 1024}
    return {"found": len(read_all({**small, "fetch.queue.backoff.ms": 50}, seconds_each=0.02))}


APPLICATIONS: list[Callable[..., object]] = [sell, beat, resend, work, trickle]

if __name__ == "__main__":
    application = {application.__name__: application for application in APPLICATIONS}[sys.argv[3]]
    print(json.dumps(application(*sys.argv[4:])))
