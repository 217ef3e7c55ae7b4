"""Writing, outside transactions."""

import time

from confluent_kafka import KafkaException, Message, TopicPartition

from .clients import Producer
from .scene import THEN, WAIT, Scene, read, send, wait_until


def plain(scene: Scene) -> None:
    topic = scene.topic()
    producer = scene.producer({"enable.idempotence": True})
    scene.call("list_topics", lambda: producer.list_topics(topic, WAIT).topics)
    scene.call("cluster_id is the admin's", lambda: producer.cluster_id(WAIT) == scene.admin.cluster_id(WAIT))
    scene.note("produce", send(producer, scene.at(0), "a", "b", timestamp=THEN))
    scene.note("produce a tombstone", send(producer, scene.at(0), None, key="k", timestamp=THEN + 1))
    headers = [("h", b"1"), ("h", b""), ("null", None)]
    scene.note("produce with headers", send(producer, scene.at(0), "", key="", headers=headers, timestamp=THEN + 2))
    consumer = scene.consumer()
    consumer.assign([scene.at(0, 0)])
    scene.note(
        "read back", [(each, each.timestamp(), each.headers(), each.leader_epoch()) for each in read(consumer, 4)]
    )

    reports: list[Message] = []
    batch = [{"value": "c"}, {"value": "d", "key": "k"}]
    scene.call("produce_batch", lambda: producer.produce_batch(topic, batch, 1, lambda _, m: reports.append(m)))
    wait_until(lambda: producer.poll(0.1) >= 0 and len(reports) == 2)
    scene.note("poll", reports)
    scene.call("flush", lambda: producer.flush(WAIT))
    scene.call("close", producer.close)

    scene.note("produce with acks=1", send(scene.producer({"acks": 1}), scene.at(2), "one"))
    unanswered = scene.producer({"acks": 0})
    scene.note("produce with acks=0", send(unanswered, scene.at(2), "zero"))
    consumer.assign([scene.at(2, 0)])
    scene.note("read both", read(consumer, 2))
    keyed = scene.producer({"partitioner": "murmur2"})
    scene.note("produce by key", [send(keyed, scene.at(-1), "v", key=key) for key in "abcd"])

    lingering, purged = scene.producer({"linger.ms": 30_000}), []
    lingering.produce(topic, "never", partition=0, on_delivery=lambda error, _: purged.append(error))
    lingering.purge()
    lingering.flush(WAIT)
    scene.note("purge", purged)


def codecs(scene: Scene) -> None:
    scene.topic()
    consumer = scene.consumer()
    consumer.assign([scene.at(0, 0)])
    values = [letter * 2000 for letter in "xyz"]
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        scene.note(f"produce {codec}", send(scene.producer({"compression.type": codec}), scene.at(0), *values))
        scene.note(f"read {codec}", [each.value() for each in read(consumer, 3)] == [each.encode() for each in values])

    topic = scene.topic("-stamped", {"message.timestamp.type": "LogAppendTime", "compression.type": "zstd"})
    [report] = send(scene.producer({"compression.type": "gzip"}), TopicPartition(topic, 0), values[0], timestamp=THEN)
    consumer.assign([TopicPartition(topic, 0, 0)])
    [record] = read(consumer, 1)
    kind, stamp = record.timestamp()
    scene.note("LogAppendTime, and whether it is now", (record, kind, abs(stamp / 1000 - time.time()) < 600))
    scene.note("the report has the same time", isinstance(report, Message) and report.timestamp() == (kind, stamp))


def send_to_illegal_topic(producer: Producer, topic: str) -> list[object]:
    """The broker's refusal of the name.

    It comes in the record's report, unless it overtakes the call that queues the record. That call then fails with an
    error of the client's own, and the broker's has to be asked for.
    """
    try:
        return send(producer, TopicPartition(topic, 0), "v")
    except KafkaException as failure:
        if failure.args[0].name() != "_UNKNOWN_TOPIC":
            raise
        return [producer.list_topics(topic, WAIT).topics[topic].error]


def refusals(scene: Scene) -> None:
    strict = {"max.message.bytes": "1000", "cleanup.policy": "compact", "message.timestamp.before.max.ms": "3600000"}
    scene.topic(config=strict)
    producer = scene.producer({"topic.metadata.propagation.max.ms": 100, "topic.metadata.refresh.interval.ms": 1000})
    scene.note("too large", send(producer, scene.at(0), "x" * 2000, key="k"))
    scene.note("no key on a compacted topic", send(producer, scene.at(0), "v"))
    scene.note("too old", send(producer, scene.at(0), "v", key="k", timestamp=THEN))
    scene.call("no such partition", lambda: send(producer, scene.at(7), "v", key="k"))
    scene.call("an illegal topic name", lambda: send_to_illegal_topic(producer, "no spaces"))
    scene.note("nothing was stored", send(producer, scene.at(0), "v", key="k"))
    scene.note("acks=2", send(scene.producer({"acks": 2}), scene.at(0), "v", key="k"))
    scene.note("a topic made by writing", send(scene.producer(), TopicPartition(scene.name + "-new", 0), "v"))


SCENES = {"producer": plain, "codecs": codecs, "refusals": refusals}
