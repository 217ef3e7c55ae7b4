"""Results as text, without what differs between two runs: ids, ports, clocks and the wording of errors."""

from collections.abc import Callable
from concurrent.futures import Future
from enum import Enum

from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

PATIENCE_SECONDS = 40


def outcome(call: Callable[[], object]) -> str:
    try:
        return show(call())
    except KafkaException as error:
        return show(error)


def show(value: object) -> str:
    match value:
        case None:
            return "none"
        case Future():
            return outcome(lambda: value.result(PATIENCE_SECONDS))
        case KafkaException():
            return show(value.args[0])
        case KafkaError() if value.code() == KafkaError._FATAL:
            # Only the text tells which error it was.
            return f"error _FATAL ({value.str().split(': ')[-1]})"
        case KafkaError():
            return f"error {value.name()}" + " fatal" * value.fatal() + " abortable" * value.txn_requires_abort()
        case Message():
            return show(value.error()) if value.error() else show_record(value)
        case TopicPartition():
            offset = f"@{value.offset}" if value.offset >= -2 else ""
            extras = "".join(f" {show(extra)}" for extra in (value.metadata, value.error) if extra)
            return f"{value.topic}/{value.partition}{offset}{extras}"
        case Enum():
            return value.name
        case bytes():
            return value.decode() if len(value) <= 40 else f"<{len(value)} bytes>"
        case dict():
            return "{" + ", ".join(sorted(f"{show(key)}: {show(item)}" for key, item in value.items())) + "}"
        case set():
            return "{" + ", ".join(sorted(map(show, value))) + "}"
        case list() | tuple():
            return "[" + ", ".join(map(show, value)) + "]"
        case str() | int():
            return str(value)
        case _:
            return show(vars(value))


def show_record(message: Message) -> str:
    key = "" if message.key() is None else f"{show(message.key())}="
    return f"{message.partition()}@{message.offset()} {key}{show(message.value())}"
