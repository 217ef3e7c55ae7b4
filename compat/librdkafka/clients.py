"""The three client classes, made to remember which of their methods were used."""

from collections.abc import Iterator

import confluent_kafka
import confluent_kafka.admin

LEFT_OUT = {
    "set_sasl_credentials": "needs SASL",
    "alter_user_scram_credentials": "the part security calls it",
    "describe_user_scram_credentials": "the part security calls it",
    "create_acls": "the part security calls it",
    "delete_acls": "the part security calls it",
    "describe_acls": "the part security calls it",
}

_used: set[tuple[type, str]] = set()


class Watched:
    def __getattribute__(self, name: str) -> object:
        _used.add((type(self), name))
        return super().__getattribute__(name)


class Producer(Watched, confluent_kafka.Producer):
    pass


class Consumer(Watched, confluent_kafka.Consumer):
    pass


class AdminClient(Watched, confluent_kafka.admin.AdminClient):
    pass


def unused_methods() -> Iterator[tuple[str, str]]:
    """Each public method that nothing has used, and why."""
    for kind in (Producer, Consumer, AdminClient):
        for name in dir(kind):
            if not name.startswith("_") and (kind, name) not in _used:
                yield f"{kind.__name__}.{name}", LEFT_OUT.get(name, "UNEXPLAINED")
