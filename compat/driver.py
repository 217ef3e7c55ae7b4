"""The command loop of the Python drivers. README.md describes the commands."""

from __future__ import annotations

import itertools
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

SEND_INTERVAL_SECONDS = 0.005
DELIVERY_TIMEOUT_MS = 600_000
CALL_TIMEOUT_SECONDS = 10
TOPIC_SETTINGS = {"min.insync.replicas": "2"}

_printing = threading.Lock()


def report(*words: object) -> None:
    with _printing:
        print(" ".join(map(str, words)).replace("\n", " "), flush=True)


def report_record(partition: object, offset: object, fields: Sequence[object]) -> None:
    """`fields` are the key, the header and the value."""
    report("record", partition, offset, *(field.decode() if isinstance(field, bytes) else field for field in fields))


@dataclass(frozen=True)
class Record:
    number: int
    partition: int

    @property
    def key(self) -> bytes:
        return f"key-{self.number}".encode()

    @property
    def header(self) -> tuple[str, bytes]:
        return "number", str(self.number).encode()

    @property
    def value(self) -> bytes:
        return f"{self.number}-{'x' * 100}".encode()


class Client(Protocol):
    """What each library's driver supplies."""

    def create(self, topic: str, partitions: int) -> None: ...

    def isr_sizes(self, topic: str) -> dict[int, int]: ...

    def produce(self, topic: str, codec: str, records: Iterator[Record]) -> None: ...

    def consume(self, topic: str, group: str, finish: threading.Event) -> None: ...

    def probe(self, topic: str, record: Record) -> int: ...


class Driver:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._finish = threading.Event()
        self._background: threading.Thread | None = None

    def run(self) -> None:
        for line in sys.stdin:
            try:
                self._obey(line.split())
                report("done")
            except Exception as error:
                traceback.print_exc()
                report("error", repr(error))

    def _obey(self, command: list[str]) -> None:
        match command:
            case ["create", topic, partitions]:
                self._client.create(topic, int(partitions))
            case ["describe", topic]:
                for index, size in self._client.isr_sizes(topic).items():
                    report("partition", index, size)
            case ["produce", topic, partitions, codec, first]:
                self._start(lambda: self._client.produce(topic, codec, self._records(int(first), int(partitions))))
            case ["consume", topic, group]:
                self._start(lambda: self._client.consume(topic, group, self._finish))
            case ["finish"] if self._background:
                self._finish.set()
                self._background.join()
            case ["probe", topic, number]:
                report("answer", self._client.probe(topic, Record(int(number), 0)))
            case _:
                raise ValueError(f"unknown command {command}")

    def _records(self, first: int, partitions: int) -> Iterator[Record]:
        for number in itertools.count(first):
            if self._finish.wait(SEND_INTERVAL_SECONDS):
                return
            report("sending", number)
            yield Record(number, number % partitions)

    def _start(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                traceback.print_exc()
                report("crashed", repr(error))

        self._finish.clear()
        self._background = threading.Thread(target=guarded, daemon=True)
        self._background.start()
