"""Breaks a cluster under an application, and asks what became of its records."""

import json
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
from confluent_kafka import Producer

KLAMM = os.environ.get("KLAMM", "klamm")


class OrderService:
    """Stands for your application. It needs only the bootstrap servers."""

    def __init__(self, bootstrap: str, acks: str) -> None:
        self.producer = Producer({"bootstrap.servers": bootstrap, "acks": acks, "enable.idempotence": acks == "all"})

    def place(self, orders: range) -> None:
        for order in orders:
            self.producer.produce("orders", key=f"order-{order}", value="two coffees")
        assert self.producer.flush(60) == 0


@dataclass
class Lab:
    bootstrap: str
    http: str

    def do(self, action: str) -> None:
        subprocess.run([KLAMM, "do", "--http", self.http, action], check=True)

    def audit(self, *flags: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([KLAMM, "audit", "--http", self.http, *flags], capture_output=True, text=True)


@pytest.fixture
def lab(tmp_path: Path) -> Iterator[Lab]:
    """A new cluster for each test. After a failure, `klamm run FILE` replays what it went through."""
    flags = ["--port=0", "--http=0", "--fast-failover", "--json", "--record-id=key", f"--save={tmp_path}/run.klamm"]
    with subprocess.Popen([KLAMM, "lab", *flags], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            ready = json.loads(process.stdout.readline())
            yield Lab(ready["bootstrap"], ready["http"])
        finally:
            process.terminate()


def test_orders_survive_a_lost_reply_and_a_killed_leader(lab: Lab) -> None:
    lab.do("create topic orders")
    service = OrderService(lab.bootstrap, acks="all")
    lab.do("drop next produce reply")
    service.place(range(50))
    lab.do("kill leader orders-0")
    service.place(range(50, 100))

    audit = lab.audit("--require", "no-loss,no-duplicates,in-order")
    assert audit.returncode == 0, audit.stdout + audit.stderr


def test_acks_1_loses_the_orders_that_only_the_leader_had(lab: Lab) -> None:
    lab.do("create topic orders replicas=1,2,3")
    service = OrderService(lab.bootstrap, acks="1")
    service.place(range(50))
    lab.do("wait until high-watermark orders-0 is 50")
    lab.do("isolate broker 1")
    service.place(range(50, 53))
    lab.do("kill broker 1")
    lab.do("wait until leader orders-0 is not 1")

    audit = json.loads(lab.audit("--json").stdout)
    assert [finding["id"] for finding in audit["findings"]] == ["order-50", "order-51", "order-52"]
    assert audit["lost"] == 3
