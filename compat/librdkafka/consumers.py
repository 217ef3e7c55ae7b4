"""Reading partitions that are assigned by hand, and keeping offsets."""

from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, TopicPartition

from .scene import THEN, WAIT, Scene, read, wait_until


def reading(scene: Scene) -> None:
    topic = scene.topic()
    scene.fill(0, 5)
    scene.fill(1, 2)
    consumer = scene.consumer({"enable.partition.eof": True, "auto.offset.reset": "error"})
    scene.call("list_topics", lambda: consumer.list_topics(topic, WAIT).topics)
    scene.call("list_topics of no topic", lambda: consumer.list_topics(topic + "-none", WAIT).topics)
    scene.call("cluster_id is the admin's", lambda: consumer.cluster_id(WAIT) == scene.admin.cluster_id(WAIT))
    scene.call("get_watermark_offsets", lambda: [consumer.get_watermark_offsets(scene.at(n), WAIT) for n in range(3)])
    for what, when in [("before", 1), ("at", THEN + 2000), ("between", THEN + 2001), ("after", THEN + 9000)]:
        scene.note(f"offsets_for_times {what}", consumer.offsets_for_times([scene.at(0, when)], WAIT))

    consumer.assign([scene.at(0, OFFSET_BEGINNING)])
    scene.call("assignment", consumer.assignment)
    scene.call("poll", lambda: consumer.poll(WAIT))
    scene.note("consume to the end", read(consumer, 5))
    scene.call("position", lambda: consumer.position([scene.at(0)]))
    scene.call("cached watermarks", lambda: consumer.get_watermark_offsets(scene.at(0), cached=True))
    consumer.seek(scene.at(0, 3))
    scene.note("seek into a batch", read(consumer, 3))

    consumer.pause([scene.at(0)])
    scene.fill(0, 1)
    scene.call("poll after pause", lambda: consumer.poll(0.5))
    consumer.resume([scene.at(0)])
    scene.note("resume", read(consumer, 2))
    consumer.incremental_assign([scene.at(1, 1)])
    scene.note("incremental_assign", read(consumer, 2))
    consumer.incremental_unassign([scene.at(0)])
    scene.call("incremental_unassign", consumer.assignment)
    consumer.assign([scene.at(0, OFFSET_END)])
    scene.note("assign at the end", [(each, each.offset()) for each in read(consumer, 1)])
    consumer.assign([scene.at(1, 99)])
    scene.note("assign past the end", read(consumer, 1))
    consumer.unassign()
    scene.call("unassign", consumer.assignment)
    scene.call("close", consumer.close)


def offsets(scene: Scene) -> None:
    topic = scene.topic()
    scene.fill(0, 5)
    reports: list[object] = []
    consumer = scene.consumer({"enable.auto.offset.store": False, "on_commit": lambda *report: reports.append(report)})

    def committed() -> list[TopicPartition]:
        return consumer.committed([scene.at(0), scene.at(1)], WAIT)

    scene.call("committed, before any commit", committed)
    consumer.assign([scene.at(0)])
    records = read(consumer, 5)
    consumer.commit(offsets=[scene.at(1, 7)], asynchronous=True)
    wait_until(lambda: consumer.poll(0.1) or reports)
    scene.note("commit in the background", reports)
    scene.call("commit a message", lambda: consumer.commit(message=records[0], asynchronous=False))
    consumer.store_offsets(records[1])
    scene.call("store_offsets, commit", lambda: consumer.commit(asynchronous=False))
    scene.call("committed, with epochs", lambda: [(each, each.leader_epoch) for each in committed()])
    for what, offset in [
        ("with metadata", TopicPartition(topic, 0, 3, "a note")),
        ("with too much metadata", TopicPartition(topic, 0, 4, "x" * 5000)),
        ("for no such partition", scene.at(9, 1)),
        ("for no such topic", TopicPartition(topic + "-none", 0, 1)),
    ]:
        scene.call(f"commit {what}", lambda: consumer.commit(offsets=[offset], asynchronous=False))  # noqa: B023
    scene.call("committed", committed)

    successor = scene.consumer({"enable.auto.commit": True})
    successor.assign([scene.at(0)])
    scene.note("another consumer resumes", read(successor, 2))
    successor.close()
    scene.call("close commits", committed)


SCENES = {"consumer": reading, "offsets": offsets}
