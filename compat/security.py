"""librdkafka logs in, manages ACLs and is held to them. Its one argument is the bootstrap server."""

import sys
import time
from collections.abc import Callable
from typing import Any

from confluent_kafka import Consumer, KafkaError, Producer
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
)
from confluent_kafka.cimpl import NewTopic

WAIT = 30


def settings(user: str, password: str) -> dict[str, Any]:
    return {
        "bootstrap.servers": sys.argv[1],
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "PLAIN",
        "sasl.username": user,
        "sasl.password": password,
    }


def until(what: str, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + WAIT
    while not holds():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.02)


def send(topic: str) -> int:
    """The error code of one write by bob."""
    codes: list[int] = []
    producer = Producer(settings("bob", "bob-secret"))
    producer.produce(topic, b"hello", on_delivery=lambda error, _: codes.append(error.code() if error else 0))
    producer.flush(WAIT)
    return codes[0]


def read(group: str) -> object:
    """The first value or error code that bob gets as a member of this group."""
    consumer = Consumer({**settings("bob", "bob-secret"), "group.id": group, "auto.offset.reset": "earliest"})
    consumer.subscribe(["bob.orders"])
    message = consumer.poll(WAIT)
    consumer.close()
    assert message is not None, "the consumer got nothing"
    error = message.error()
    return error.code() if error else message.value()


def may(operation: AclOperation, resource: ResourceType) -> AclBinding:
    return AclBinding(
        resource, "bob.", ResourcePatternType.PREFIXED, "User:bob", "*", operation, AclPermissionType.ALLOW
    )


def first_error(password: str) -> str:
    errors: list[KafkaError] = []
    producer = Producer({**settings("bob", password), "error_cb": errors.append, "log_level": 0})
    until("an error", lambda: producer.poll(0) and errors)
    return errors[0].str()


assert "Invalid username or password" in first_error("guess")

admin = AdminClient(settings("admin", "admin-secret"))
admin.create_topics([NewTopic("bob.orders", 1)])["bob.orders"].result(WAIT)
assert send("bob.orders") == KafkaError.TOPIC_AUTHORIZATION_FAILED

acls = [
    may(AclOperation.WRITE, ResourceType.TOPIC),
    may(AclOperation.READ, ResourceType.TOPIC),
    may(AclOperation.READ, ResourceType.GROUP),
]
for created in admin.create_acls(acls).values():
    created.result(WAIT)
bobs = AclBindingFilter(
    ResourceType.ANY, "bob.x", ResourcePatternType.MATCH, "User:bob", "*", AclOperation.ANY, AclPermissionType.ANY
)
until("the ACLs", lambda: sorted(admin.describe_acls(bobs).result(WAIT)) == sorted(acls))
assert send("bob.orders") == 0
assert read("bob.billing") == b"hello"
assert read("other") == KafkaError.GROUP_AUTHORIZATION_FAILED

assert sorted(admin.delete_acls([bobs])[bobs].result(WAIT)) == sorted(acls)
until("a refused write", lambda: send("bob.orders") == KafkaError.TOPIC_AUTHORIZATION_FAILED)
