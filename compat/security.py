"""librdkafka logs in, manages ACLs and users, and is held to them.

Its arguments are three listeners (with SASL, with TLS and SASL, and with certificates), the folder of the certificates,
and the subject of carol's. It leaves the users that franz-go logs in as.
"""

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
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from confluent_kafka.cimpl import NewTopic

WAIT = 30
PLAIN, SECURE, MUTUAL, CERTIFICATES, CAROL = sys.argv[1:]


def settings(user: str, password: str) -> dict[str, Any]:
    return {
        "bootstrap.servers": PLAIN,
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "PLAIN",
        "sasl.username": user,
        "sasl.password": password,
    }


BOB = settings("bob", "bob-secret")


def until(what: str, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + WAIT
    while not holds():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.02)


def send(topic: str, client: dict[str, Any] = BOB) -> int:
    """The error code of one write."""
    codes: list[int] = []
    producer = Producer(client)
    producer.produce(topic, b"hello", on_delivery=lambda error, _: codes.append(error.code() if error else 0))
    producer.flush(WAIT)
    return codes[0]


def read(group: str, client: dict[str, Any] = BOB) -> object:
    """The first value or error code that a member of this group gets."""
    consumer = Consumer({**client, "group.id": group, "auto.offset.reset": "earliest"})
    consumer.subscribe(["bob.orders"])
    message = consumer.poll(WAIT)
    consumer.close()
    assert message is not None, "the consumer got nothing"
    error = message.error()
    return error.code() if error else message.value()


def may(operation: AclOperation, resource: ResourceType, user: str = "bob") -> AclBinding:
    return AclBinding(
        resource, "bob.", ResourcePatternType.PREFIXED, f"User:{user}", "*", operation, AclPermissionType.ALLOW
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

hashes = [ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512]
for mechanism in hashes:
    password = UserScramCredentialUpsertion("bob", ScramCredentialInfo(mechanism, 4096), b"bob-secret")
    admin.alter_user_scram_credentials([password])["bob"].result(WAIT)
carols = [may(AclOperation.ALL, resource, CAROL) for resource in (ResourceType.TOPIC, ResourceType.GROUP)]
for created in admin.create_acls(carols).values():
    created.result(WAIT)
trust = {"ssl.ca.location": f"{CERTIFICATES}/authority.pem"}
carol = {
    **trust,
    "bootstrap.servers": MUTUAL,
    "security.protocol": "SSL",
    "ssl.keystore.location": f"{CERTIFICATES}/carol.p12",
    "ssl.keystore.password": "store-secret",
}
until("carol's rights", lambda: send("bob.orders", carol) == 0 and read("bob.certified", carol) == b"hello")
described: Any = admin.describe_user_scram_credentials(["bob"])
assert {info.mechanism for info in described["bob"].result(WAIT).scram_credential_infos} == set(hashes)
for name in ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]:
    secured = {**BOB, **trust, "bootstrap.servers": SECURE, "security.protocol": "SASL_SSL", "sasl.mechanism": name}
    assert send("bob.orders", secured) == 0 and read(f"bob.{name}", secured) == b"hello", name

assert sorted(admin.delete_acls([bobs])[bobs].result(WAIT)) == sorted(acls)
until("a refused write", lambda: send("bob.orders") == KafkaError.TOPIC_AUTHORIZATION_FAILED)
