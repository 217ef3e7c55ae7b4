"""The admin calls for the settings of topics, brokers and groups."""

from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    ConfigSource,
    ResourceType,
)

from .scene import WAIT, Scene

SET, DELETE = AlterConfigOpType.SET, AlterConfigOpType.DELETE


class Subject:
    """Something that has settings."""

    def __init__(self, scene: Scene, kind: ResourceType, name: str) -> None:
        self._scene, self._kind, self._name = scene, kind, name

    def entries(self) -> dict[str, ConfigEntry]:
        [future] = self._scene.admin.describe_configs([ConfigResource(self._kind, self._name)]).values()
        return dict(future.result(WAIT))

    def describe(self, *keys: str) -> object:
        entries = self.entries()
        return {key: summary(entries[key]) for key in keys}

    def alter(self, how: AlterConfigOpType, key: str, value: str | None, validate_only: bool = False) -> None:
        change = [ConfigEntry(key, value, incremental_operation=how)]
        resource = ConfigResource(self._kind, self._name, incremental_configs=change)
        [future] = self._scene.admin.incremental_alter_configs([resource], validate_only=validate_only).values()
        self._scene.note(f"incremental_alter_configs {how.name} {key} {value}", future)

    def replace(self, settings: dict[str, str]) -> None:
        [future] = self._scene.admin.alter_configs([ConfigResource(self._kind, self._name, settings)]).values()
        self._scene.note(f"alter_configs {settings}", future)


def summary(entry: ConfigEntry) -> object:
    synonyms = [(each.name, each.value, ConfigSource(each.source)) for each in entry.synonyms.values()]
    return entry.value, ConfigSource(entry.source), "read-only" if entry.is_read_only else "writable", synonyms


def of_topics(scene: Scene) -> None:
    topic = Subject(scene, ResourceType.TOPIC, scene.topic())
    scene.call("describe_configs", lambda: {key: entry.value for key, entry in topic.entries().items()})
    scene.call("sources", lambda: topic.describe("retention.ms", "segment.bytes", "cleanup.policy"))
    topic.alter(SET, "segment.ms", "1234567", validate_only=True)
    topic.alter(SET, "segment.ms", "soon")
    topic.alter(SET, "no.such", "1")
    topic.alter(AlterConfigOpType.APPEND, "segment.ms", "1")
    topic.alter(DELETE, "retention.ms", None)
    topic.alter(AlterConfigOpType.APPEND, "cleanup.policy", "compact")
    scene.settle("appended", lambda: topic.describe("cleanup.policy", "retention.ms", "segment.ms"), "compact")
    topic.alter(AlterConfigOpType.SUBTRACT, "cleanup.policy", "delete")
    scene.settle("subtracted", lambda: topic.describe("cleanup.policy"), "[compact,")
    topic.replace({"max.message.bytes": "4321"})
    scene.settle("replaced", lambda: topic.describe("max.message.bytes", "cleanup.policy"), "4321")
    topic.replace({"max.message.bytes": "-5"})
    missing = Subject(scene, ResourceType.TOPIC, scene.name + "-none")
    scene.call("describe no such topic", missing.entries)
    missing.alter(SET, "segment.bytes", "2000000")


def of_brokers(scene: Scene) -> None:
    broker, key = Subject(scene, ResourceType.BROKER, "2"), "log.cleaner.min.cleanable.ratio"
    scene.call("describe_configs", lambda: broker.describe("node.id", "num.partitions", key))
    broker.alter(SET, key, "0.25")
    scene.settle("set", lambda: broker.describe(key), "0.25")
    broker.alter(SET, key, "half")
    broker.alter(SET, "node.id", "7")
    broker.alter(DELETE, key, None)
    scene.settle("deleted", lambda: broker.describe(key), "[0.5,")


def of_groups(scene: Scene) -> None:
    group, key = Subject(scene, ResourceType.GROUP, scene.name), "consumer.session.timeout.ms"
    scene.call("describe_configs", lambda: group.describe(key))
    group.alter(SET, key, "50000")
    scene.settle("set", lambda: group.describe(key), "50000")
    group.alter(SET, key, "1")
    group.alter(SET, "no.such", "1")


SCENES = {"topic-configs": of_topics, "broker-configs": of_brokers, "group-configs": of_groups}
