"""The admin calls for the cluster, its topics and their records."""

from confluent_kafka import ElectionType, TopicCollection, TopicPartition
from confluent_kafka.admin import OffsetSpec  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewPartitions, NewTopic

from .scene import REPLICAS, THEN, WAIT, Scene, read


def cluster(scene: Scene) -> None:
    described = scene.admin.describe_cluster(include_authorized_operations=True).result(WAIT)
    nodes = {(node.id, node.host, node.rack) for node in described.nodes}
    scene.note("describe_cluster", (nodes, described.controller.id in (1, 2, 3), set(described.authorized_operations)))
    scene.call("cluster_id is as described", lambda: scene.admin.cluster_id(WAIT) == described.cluster_id)
    scene.call("list_topics names the brokers", lambda: set(scene.admin.list_topics(timeout=WAIT).brokers))
    scene.call("poll", lambda: scene.admin.poll(0))


def topics(scene: Scene) -> None:
    admin, name = scene.admin, scene.name

    def describe(topic: str) -> object:
        future = admin.describe_topics(TopicCollection([topic]), include_authorized_operations=True)[topic]
        found = future.result(WAIT)
        layout = [(p.id, p.leader.id, [n.id for n in p.replicas], {n.id for n in p.isr}) for p in found.partitions]
        return found.name, found.is_internal, layout, set(found.authorized_operations)

    def create(what: str, topic: NewTopic, validate_only: bool = False) -> None:
        scene.call(f"create_topics {what}", lambda: admin.create_topics([topic], validate_only=validate_only))

    def grow(what: str, partitions: NewPartitions, validate_only: bool = False) -> None:
        scene.call(
            f"create_partitions {what}", lambda: admin.create_partitions([partitions], validate_only=validate_only)
        )

    create("only validating", NewTopic(name, 1, 1), validate_only=True)
    create("with an assignment", NewTopic(name, 3, replica_assignment=REPLICAS))
    scene.wait_for_leaders(name)
    create("again", NewTopic(name, 1, 1))
    create("with defaults", NewTopic(name + "-default"))
    create("with an illegal name", NewTopic("no spaces", 1, 1))
    create("with too many replicas", NewTopic(name + "-bad", 1, 4))
    create("on no such broker", NewTopic(name + "-bad", 1, replica_assignment=[[9]]))
    create("with no such setting", NewTopic(name + "-bad", 1, 1, config={"no.such": "1"}))
    create("with a bad value", NewTopic(name + "-bad", 1, 1, config={"retention.ms": "soon"}))
    scene.call("describe_topics", lambda: describe(name))
    scene.call("describe no such topic", lambda: describe(name + "-bad"))

    grow("only validating", NewPartitions(name, 9), validate_only=True)
    grow("to fewer", NewPartitions(name, 2))
    grow("to as many", NewPartitions(name, 3))
    grow("of no such topic", NewPartitions(name + "-bad", 2))
    grow("with too few replicas", NewPartitions(name, 4, [[1]]))
    grow("with an assignment", NewPartitions(name, 4, [[3, 2, 1]]))
    scene.settle("describe it grown", lambda: describe(name), "[3, 2, 1]")

    for kind in ElectionType:
        wanted = [scene.at(0), scene.at(9), TopicPartition(name + "-bad", 0)]
        elected = admin.elect_leaders(kind, wanted).result(WAIT)
        scene.note(f"elect_leaders {kind.name}", {f"{each.topic}/{each.partition}": each.error for each in elected})
    scene.call("delete_topics", lambda: admin.delete_topics([name, name + "-bad"]))
    scene.settle("describe it deleted", lambda: describe(name), "error")


def records(scene: Scene) -> None:
    scene.topic()
    scene.fill(0, 5)
    specs: dict[str, OffsetSpec] = {
        "earliest": OffsetSpec.earliest(),  # type: ignore[no-untyped-call]
        "latest": OffsetSpec.latest(),  # type: ignore[no-untyped-call]
        "max_timestamp": OffsetSpec.max_timestamp(),  # type: ignore[no-untyped-call]
        "for a time": OffsetSpec.for_timestamp(THEN + 500),
        "for a later time": OffsetSpec.for_timestamp(THEN + 9000),
    }
    for what, spec in specs.items():
        scene.note(f"list_offsets {what}", scene.admin.list_offsets({scene.at(0): spec, scene.at(1): spec}))
    for what, offset in [("some", 2), ("fewer", 1), ("past the end", 99)]:
        scene.note(f"delete_records {what}", scene.admin.delete_records([scene.at(0, offset)]))
    for what in ("earliest", "for a time"):
        scene.note(f"list_offsets {what} afterwards", scene.admin.list_offsets({scene.at(0): specs[what]}))
    consumer = scene.consumer()
    consumer.assign([scene.at(0, 0)])
    scene.note("a reader of deleted records starts over", read(consumer, 3))
    scene.note("delete_records to the end", scene.admin.delete_records([scene.at(0, -1), scene.at(1, -1)]))
    compacted = scene.topic("-compacted", {"cleanup.policy": "compact"})
    scene.note("delete_records when compacted", scene.admin.delete_records([TopicPartition(compacted, 0, 0)]))


SCENES = {"cluster": cluster, "topics": topics, "records": records}
