"""Transactions, which librdkafka runs by version 1 of their protocol."""

from functools import partial

from confluent_kafka import ConsumerGroupTopicPartitions, IsolationLevel
from confluent_kafka.admin import OffsetSpec  # type: ignore[attr-defined]

from .clients import Producer
from .groups import EAGER, MODERN, Member, share
from .results import show
from .scene import WAIT, Scene, Scenes, Settings, send, wait_until


def begin(scene: Scene, settings: Settings | None = None) -> Producer:
    producer = scene.producer({"transactional.id": scene.name, **(settings or {})})
    producer.init_transactions(WAIT)
    producer.begin_transaction()
    return producer


def end_offset(scene: Scene, isolation: IsolationLevel) -> int:
    latest = {scene.at(0): OffsetSpec.latest()}  # type: ignore[no-untyped-call]
    [future] = scene.admin.list_offsets(latest, isolation_level=isolation).values()
    return int(future.result(WAIT).offset)


def read_all(scene: Scene, isolation: str, partition: int = 0) -> list[object]:
    consumer = scene.consumer({"isolation.level": isolation, "enable.partition.eof": True})
    consumer.assign([scene.at(partition, 0)])
    records: list[object] = []
    while (record := consumer.poll(WAIT)) is not None and not record.error():
        records.append(record)
    consumer.close()
    return [*records, record]


def wait_for_markers(scene: Scene, offset: int) -> None:
    wait_until(lambda: end_offset(scene, IsolationLevel.READ_COMMITTED) >= offset)


def endings(scene: Scene) -> None:
    scene.topic()
    producer = begin(scene)
    scene.note("produce", send(producer, scene.at(0), "a", "b") + send(producer, scene.at(1), "c"))
    scene.note("ends while it is open", {level: end_offset(scene, level) for level in IsolationLevel})
    scene.note("read_committed while it is open", read_all(scene, "read_committed"))
    scene.call("commit_transaction", lambda: producer.commit_transaction(WAIT))
    producer.begin_transaction()
    scene.note("produce again", send(producer, scene.at(0), "aborted"))
    scene.call("abort_transaction", lambda: producer.abort_transaction(WAIT))
    producer.begin_transaction()
    scene.call("commit an empty one", lambda: producer.commit_transaction(WAIT))
    producer.begin_transaction()
    send(producer, scene.at(0), "d")
    producer.commit_transaction(WAIT)
    wait_for_markers(scene, 7)
    scene.note("ends afterwards", {level: end_offset(scene, level) for level in IsolationLevel})
    scene.note("read_committed", [read_all(scene, "read_committed", partition) for partition in (0, 1)])
    scene.note("read_uncommitted", read_all(scene, "read_uncommitted"))


def zombies(scene: Scene) -> None:
    scene.topic()
    zombie = begin(scene)
    send(zombie, scene.at(0), "zombie")
    heir = begin(scene)
    scene.call("the fenced producer commits", lambda: zombie.commit_transaction(WAIT))
    scene.note("its heir writes", send(heir, scene.at(0), "heir"))
    scene.call("its heir commits", lambda: heir.commit_transaction(WAIT))
    wait_for_markers(scene, 4)
    scene.note("read_committed", read_all(scene, "read_committed"))
    scene.call("too long a timeout", lambda: begin(scene, {"transaction.timeout.ms": 3_600_000}))


def timeouts(scene: Scene) -> None:
    scene.topic()
    producer = begin(scene, {"transaction.timeout.ms": 5000, "message.timeout.ms": 5000})
    scene.note("produce", send(producer, scene.at(0), "late"))
    wait_for_markers(scene, 2)
    scene.note("read_committed after the timeout", read_all(scene, "read_committed"))
    scene.call("commit_transaction", lambda: producer.commit_transaction(WAIT))


def recovery(scene: Scene) -> None:
    scene.topic(config={"max.message.bytes": "1000"})
    producer = begin(scene)
    send(producer, scene.at(0), "lost")
    scene.note("a write is refused", send(producer, scene.at(0), "x" * 2000))
    scene.call("commit_transaction", lambda: producer.commit_transaction(WAIT))
    scene.call("abort_transaction", lambda: producer.abort_transaction(WAIT))
    producer.begin_transaction()
    send(producer, scene.at(0), "after a gap")
    scene.call("the next one skips the refused sequence number", lambda: producer.commit_transaction(WAIT))
    scene.call("aborting it bumps the epoch", lambda: producer.abort_transaction(WAIT))
    producer.begin_transaction()
    scene.note("the third writes", send(producer, scene.at(0), "kept"))
    scene.call("and commits", lambda: producer.commit_transaction(WAIT))
    wait_for_markers(scene, 5)
    scene.note("read_committed", read_all(scene, "read_committed"))


def with_offsets(settings: Settings, scene: Scene) -> None:
    scene.topic()
    member = Member(scene, settings)
    share([member], [3])
    membership = member.consumer.consumer_group_metadata()
    producer = begin(scene)

    def send_offset(offset: int) -> None:
        producer.send_offsets_to_transaction([scene.at(0, offset)], membership, WAIT)

    def listed(stable: bool) -> str:
        wanted = [ConsumerGroupTopicPartitions(scene.name, [scene.at(0)])]
        return show(scene.admin.list_consumer_group_offsets(wanted, require_stable=stable))

    scene.call("send_offsets_to_transaction", lambda: send_offset(5))
    scene.note("offsets while it is open", listed(stable=False))
    scene.note("stable offsets while it is open", listed(stable=True))
    producer.commit_transaction(WAIT)
    scene.settle("stable offsets after the commit", lambda: listed(stable=True), "@5")
    producer.begin_transaction()
    send_offset(9)
    producer.abort_transaction(WAIT)
    scene.call("committed after an abort", lambda: member.consumer.committed([scene.at(0)], WAIT))

    other = Member(scene, settings)
    share([member, other], [1, 2])
    member.consumer.close()
    share([other], [3])
    producer.begin_transaction()
    scene.call("offsets of a member that has left", lambda: send_offset(11))
    scene.call("abort_transaction", lambda: producer.abort_transaction(WAIT))


SCENES: Scenes = {
    "timeouts": timeouts,
    "transactions": endings,
    "zombies": zombies,
    "recovery": recovery,
    "classic-offsets": partial(with_offsets, EAGER),
    "modern-offsets": partial(with_offsets, MODERN),
}
