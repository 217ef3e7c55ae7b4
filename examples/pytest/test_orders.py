"""Breaks a cluster under an application, and asks what became of its records."""

import pytest
from confluent_kafka import Producer

from klamm import Lab

pytestmark = pytest.mark.klamm(record_id="key")


class OrderService:
    """Stands for your application. It needs only the bootstrap servers."""

    def __init__(self, bootstrap: str, acks: str) -> None:
        self.producer = Producer({"bootstrap.servers": bootstrap, "acks": acks, "enable.idempotence": acks == "all"})

    def place(self, orders: range) -> None:
        for order in orders:
            self.producer.produce("orders", key=f"order-{order}", value="two coffees")
        assert self.producer.flush(60) == 0


def test_orders_survive_a_lost_reply_and_a_killed_leader(klamm_lab: Lab) -> None:
    klamm_lab.do("create topic orders")
    service = OrderService(klamm_lab.bootstrap, acks="all")
    klamm_lab.do("drop next produce reply")
    service.place(range(50))
    klamm_lab.do("kill leader orders-0")
    service.place(range(50, 100))

    klamm_lab.require("no-loss", "no-duplicates", "in-order")


def test_acks_1_loses_the_orders_that_only_the_leader_had(klamm_lab: Lab) -> None:
    klamm_lab.do("create topic orders replicas=1,2,3")
    service = OrderService(klamm_lab.bootstrap, acks="1")
    service.place(range(50))
    klamm_lab.do("wait until high-watermark orders-0 is 50")
    klamm_lab.do("isolate broker 1")
    service.place(range(50, 53))
    klamm_lab.do("kill broker 1")
    klamm_lab.do("wait until leader orders-0 is not 1")

    audit = klamm_lab.audit()
    assert [finding["id"] for finding in audit.findings] == ["order-50", "order-51", "order-52"]
    assert audit.lost == 3
    with pytest.raises(AssertionError, match="FAILED"):
        klamm_lab.require("no-loss")
