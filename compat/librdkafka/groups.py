"""Members of groups, under each protocol, and the admin calls that look at them."""

from functools import partial

from confluent_kafka import ConsumerGroupState, ConsumerGroupTopicPartitions, ConsumerGroupType, Message, TopicPartition

from .results import show
from .scene import WAIT, Scene, Scenes, Settings, send, wait_until

CLASSIC: Settings = {"group.protocol": "classic", "heartbeat.interval.ms": 300}
EAGER: Settings = {**CLASSIC, "partition.assignment.strategy": "range"}
COOPERATIVE: Settings = {**CLASSIC, "partition.assignment.strategy": "cooperative-sticky"}
MODERN: Settings = {"group.protocol": "consumer"}


class Member:
    """A subscribed consumer, and all that has happened to it."""

    def __init__(self, scene: Scene, settings: Settings, topics: list[str] | None = None) -> None:
        self.consumer = scene.consumer(settings)
        self.changes: list[str] = []
        self.received: list[Message] = []
        assign, revoke, lose = (partial(self._changed, how) for how in ("assigned", "revoked", "lost"))
        self.consumer.subscribe(topics or [scene.name], assign, revoke, lose)

    def _changed(self, how: str, _: object, partitions: list[TopicPartition]) -> None:
        # How many rounds bring nothing depends on timing.
        if partitions:
            self.changes.append(f"{how} {len(partitions)}")

    def poll(self) -> int:
        """Returns how many partitions it holds."""
        self.received += self.consumer.consume(100, 0.05)
        return len(self.consumer.assignment())

    def wait_for_messages(self, count: int) -> set[str]:
        wait_until(lambda: self.poll() >= 0 and len(self.received) >= count)
        return set(map(show, self.received))


def share(members: list[Member], sizes: list[int]) -> list[int]:
    """Waits until the members hold so many partitions, in any order, and returns what they do hold."""
    wait_until(lambda: sorted(member.poll() for member in members) == sizes)
    return sorted(len(member.consumer.assignment()) for member in members)


def describe(scene: Scene) -> object:
    future = scene.admin.describe_consumer_groups([scene.name], include_authorized_operations=True)[scene.name]
    group = future.result(WAIT)
    members = sorted(show((each.client_id, each.group_instance_id, each.host)) for each in group.members)
    # Apart from the members, since which of them gets more may depend on their random ids.
    sizes = sorted(
        [len(held.topic_partitions) for held in (each.assignment, each.target_assignment) if held]
        for each in group.members
    )
    facts = (
        group.type,
        group.state,
        group.partition_assignor,
        group.is_simple_consumer_group,
        group.coordinator.id > 0,
    )
    return facts, members, sizes, set(group.authorized_operations)


def listed(scene: Scene, **filters: object) -> object:
    listing = scene.admin.list_consumer_groups(**filters).result(WAIT)
    return [each for each in listing.valid if each.group_id == scene.name], listing.errors


def listed_the_old_way(scene: Scene) -> object:
    groups = scene.admin.list_groups(scene.name, WAIT)
    return [(each.error, each.state, each.protocol_type, each.protocol, len(each.members)) for each in groups]


def life(settings: Settings, scene: Scene) -> None:
    topic, admin = scene.topic(), scene.admin
    scene.fill(0, 2)
    first = Member(scene, settings)
    scene.note("subscribe", (share([first], [3]), first.wait_for_messages(2)))
    scene.call("commit", lambda: set(first.consumer.commit(asynchronous=False)))
    second = Member(scene, settings)
    scene.note("a second member joins", share([first, second], [1, 2]))
    scene.settle("describe_consumer_groups", lambda: describe(scene), "STABLE")
    described = admin.describe_consumer_groups([scene.name])[scene.name].result(WAIT)
    ids = {member.consumer.memberid() for member in (first, second)}
    scene.note("memberid is as described", ids == {each.member_id for each in described.members})
    scene.settle("list_consumer_groups", lambda: listed(scene), "STABLE")
    scene.call("list the empty groups", lambda: listed(scene, states={ConsumerGroupState.EMPTY}))
    scene.call("list the classic groups", lambda: listed(scene, types={ConsumerGroupType.CLASSIC}))
    scene.call("list_groups", lambda: listed_the_old_way(scene))

    moved = [ConsumerGroupTopicPartitions(scene.name, [scene.at(0, 1)])]
    everything = [ConsumerGroupTopicPartitions(scene.name)]
    scene.call("alter offsets while it has members", lambda: admin.alter_consumer_group_offsets(moved))
    scene.call("delete it while it has members", lambda: admin.delete_consumer_groups([scene.name]))
    second.consumer.close()
    scene.note("the second closes", share([first], [3]))
    scene.note("the first gave up everything on the way", "revoked 3" in first.changes)
    first.consumer.unsubscribe()
    scene.note("unsubscribe", share([first], [0]))
    scene.settle("describe it empty", lambda: describe(scene), "EMPTY")
    scene.call("list_consumer_group_offsets", lambda: admin.list_consumer_group_offsets(everything))
    scene.call("alter_consumer_group_offsets", lambda: admin.alter_consumer_group_offsets(moved))
    some = [ConsumerGroupTopicPartitions(scene.name, [TopicPartition(topic, 0), TopicPartition(topic, 1)])]
    scene.call("list some offsets", lambda: admin.list_consumer_group_offsets(some, require_stable=True))
    scene.call("delete_consumer_groups", lambda: admin.delete_consumer_groups([scene.name]))
    scene.call("delete it again", lambda: admin.delete_consumer_groups([scene.name]))
    scene.call("describe it deleted", lambda: describe(scene))
    scene.call("its offsets are gone", lambda: admin.list_consumer_group_offsets(everything))


def static(settings: Settings, scene: Scene) -> None:
    scene.topic()

    def start(instance: str) -> Member:
        return Member(scene, {**settings, "group.instance.id": instance})

    stayer = start("a")
    share([stayer], [3])
    leaver = start("b")
    scene.note("two instances", share([stayer, leaver], [1, 2]))
    scene.settle("describe_consumer_groups", lambda: describe(scene), "STABLE")
    held = leaver.consumer.assignment()
    stayer.changes.clear()
    leaver.consumer.close()
    returned = start("b")
    share([stayer, returned], [1, 2])
    scene.note("one restarts and holds the same", returned.consumer.assignment() == held)
    scene.note("the other saw", stayer.changes)

    twin = start("b")
    wait_until(lambda: [member.poll() for member in (twin, returned)] and (twin.received or returned.received))
    scene.note("an instance starts twice: the old and the new get", (returned.received[:1], twin.received[:1]))


def pattern(settings: Settings, scene: Scene) -> None:
    matching = scene.topic("-in-1")
    scene.topic("-out")
    member = Member(scene, {**settings, "topic.metadata.refresh.interval.ms": 500}, [f"^{scene.name}-in-.*"])
    send(scene.producer(), TopicPartition(matching, 0), "early")
    scene.note("subscribe", (share([member], [3]), member.wait_for_messages(1)))
    member.consumer.commit(asynchronous=False)
    later = scene.topic("-in-2")
    send(scene.producer(), TopicPartition(later, 1), "late")
    scene.note("a topic appears", (share([member], [6]), member.wait_for_messages(2)))
    scene.admin.delete_topics([matching])[matching].result(WAIT)
    scene.note("a topic is deleted", (share([member], [3]), {each.topic for each in member.consumer.assignment()}))


def misfits(scene: Scene) -> None:
    scene.topic()
    eager = Member(scene, EAGER)
    share([eager], [3])
    for what, settings, topics in [
        ("another strategy", COOPERATIVE, None),
        ("too short a session", {**EAGER, "session.timeout.ms": 500}, None),
        ("no such assignor", {**MODERN, "group.remote.assignor": "none"}, None),
        ("a pattern that RE2 lacks", {**MODERN, "group.id": scene.name + "-2"}, [r"^(a)\1"]),
        ("no such topic", {**EAGER, "group.id": scene.name + "-3"}, [scene.name + "-none"]),
    ]:
        misfit = Member(scene, settings, topics)
        misfit.wait_for_messages(1)
        scene.note(what, misfit.received[:1])
        misfit.consumer.close()


def migration(scene: Scene) -> None:
    scene.topic()
    classic = Member(scene, EAGER)
    share([classic], [3])
    modern = Member(scene, MODERN)
    scene.note("a modern member joins a classic one", share([classic, modern], [1, 2]))
    scene.settle("describe_consumer_groups", lambda: describe(scene), "STABLE")
    modern.consumer.close()
    scene.note("it leaves again", share([classic], [3]))
    scene.settle("describe it afterwards", lambda: describe(scene), "CLASSIC, STABLE")


SCENES: Scenes = {
    "modern-pattern": partial(pattern, MODERN),
    "classic-pattern": partial(pattern, EAGER),
    "eager": partial(life, EAGER),
    "cooperative": partial(life, COOPERATIVE),
    "uniform": partial(life, MODERN),
    "range": partial(life, {**MODERN, "group.remote.assignor": "range"}),
    "classic-static": partial(static, EAGER),
    "modern-static": partial(static, MODERN),
    "misfits": misfits,
    "migration": migration,
}
