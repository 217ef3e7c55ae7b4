"""One independent run of calls, with topics and groups of its own."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from confluent_kafka import KafkaException, Message, TopicPartition
from confluent_kafka.admin import OffsetSpec  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from .clients import AdminClient, Consumer, Producer
from .results import PATIENCE_SECONDS, outcome, show

WAIT = PATIENCE_SECONDS
# Each broker leads one partition, so a topic that answers everywhere is known to every broker.
REPLICAS = [[1, 2, 3], [2, 3, 1], [3, 1, 2]]
# A time in the past, in milliseconds. Topics keep records for ever, so that it does not expire.
THEN = 1_600_000_000_000

Settings = dict[str, Any]
Scenes = dict[str, Callable[["Scene"], None]]


def wait_until(reached: Callable[[], object]) -> bool:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not reached():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


class Scene:
    def __init__(self, bootstrap: str, title: str) -> None:
        self.title = title
        # Of its main topic, group and transactional id. The results show it as `~`.
        self.name = f"rd-{title}-{time.time_ns()}"
        self.lines: list[str] = []
        self._common: Settings = {"bootstrap.servers": bootstrap, "log_level": 3}
        self._consumers: list[Consumer] = []
        self.admin = AdminClient(self._common)

    def note(self, what: str, result: object) -> None:
        self.lines.append(f"{self.title}: {what} => {show(result)}".replace(self.name, "~"))

    def call(self, what: str, call: Callable[[], object]) -> None:
        """Notes what the call returns or raises."""
        self.note(what, outcome(call))

    def settle(self, what: str, call: Callable[[], object], sign: str) -> None:
        """Repeats a call until its result holds `sign`, since a change takes a moment to reach every broker."""
        results: list[str] = []

        def has_arrived() -> bool:
            results.append(outcome(call))
            return sign in results[-1]

        wait_until(has_arrived)
        self.note(what, results[-1])

    def topic(self, suffix: str = "", config: dict[str, str] | None = None) -> str:
        """Creates a topic of three partitions, and waits until they serve."""
        name = self.name + suffix
        wanted = NewTopic(name, 3, replica_assignment=REPLICAS, config={"retention.ms": "-1", **(config or {})})
        self.admin.create_topics([wanted])[name].result(WAIT)
        self.wait_for_leaders(name)
        return name

    def wait_for_leaders(self, topic: str) -> None:
        ends = {TopicPartition(topic, index): OffsetSpec.latest() for index in range(3)}  # type: ignore[no-untyped-call]

        def all_answer() -> bool:
            # A client that has once missed a topic does not look for it again soon.
            asker = AdminClient(self._common)
            return "error" not in show(asker.list_offsets(ends, request_timeout=3))

        if not wait_until(all_answer):
            raise TimeoutError(f"{topic} has no leaders")

    def at(self, partition: int, offset: int = -1001) -> TopicPartition:
        return TopicPartition(self.name, partition, offset)

    def producer(self, settings: Settings | None = None) -> Producer:
        return Producer({**self._common, "message.timeout.ms": WAIT * 1000, **(settings or {})})

    def consumer(self, settings: Settings | None = None) -> Consumer:
        usual = {"group.id": self.name, "auto.offset.reset": "earliest", "enable.auto.commit": False}
        consumer = Consumer({**self._common, **usual, "check.crcs": True, "fetch.wait.max.ms": 200, **(settings or {})})
        self._consumers.append(consumer)
        return consumer

    def fill(self, partition: int, count: int) -> None:
        """Writes `v0`, `v1` and so on, a second apart from `THEN`."""
        producer = self.producer({"enable.idempotence": True})
        for number in range(count):
            producer.produce(self.name, f"v{number}", partition=partition, timestamp=THEN + 1000 * number)
        producer.flush(WAIT)

    def close(self) -> None:
        for consumer in self._consumers:
            # A scene may have closed it, or left it fenced.
            with suppress(RuntimeError, KafkaException):
                consumer.close()


def send(producer: Producer, to: TopicPartition, *values: str | None, **fields: Any) -> list[object]:  # noqa: ANN401
    """Writes the values, and returns the report of each."""
    reports: list[object] = []
    for value in values:
        producer.produce(
            to.topic, value, partition=to.partition, on_delivery=lambda e, m: reports.append(e or m), **fields
        )
    producer.flush(WAIT)
    return reports


def read(consumer: Consumer, count: int) -> Sequence[Message]:
    """The next records or errors; fewer only if they do not come."""
    return consumer.consume(count, WAIT)
