"""A live lab as a child process, driven through the `klamm` command."""

import json
import os
import selectors
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, fields
from importlib import metadata
from typing import Any

START_SECONDS = 120
STOP_SECONDS = 30


class LabError(Exception):
    """The lab did not start, or refused or could not complete an action."""


@dataclass(frozen=True)
class Audit:
    """The fate of every record so far. `report` is all that `klamm audit --json` prints."""

    acknowledged: int
    lost: int
    duplicated: int
    reordered: int
    aborted: int
    skipped: int
    redelivered: int
    pending: int
    findings: list[dict[str, Any]]
    report: dict[str, Any]


class Lab:
    """A new cluster on free ports, which runs until `close`. The arguments are the flags of `klamm lab`."""

    bootstrap: str
    """The value for `bootstrap.servers`."""
    http: str
    """The URL of the page and of the HTTP API."""
    registry: str
    """The URL of the Schema Registry."""

    def __init__(
        self,
        *,
        brokers: int | None = None,
        topology: str | None = None,
        scenario: str | os.PathLike[str] | None = None,
        settings: Mapping[str, object] | None = None,
        seed: int | None = None,
        record_id: str | None = None,
        save: str | os.PathLike[str] | None = None,
        fast_failover: bool = True,
    ) -> None:
        self._binary = _find_binary()
        given = {
            "brokers": brokers,
            "topology": topology,
            "scenario": scenario,
            "seed": seed,
            "record-id": record_id,
            "save": save,
        }
        flags = [f"--{name}={value}" for name, value in given.items() if value is not None]
        flags += [f"--set={key}={value}" for key, value in (settings or {}).items()]
        flags += ["--fast-failover"] if fast_failover else []
        self._told = ""
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        command = [self._binary, "lab", "--port=0", "--http=0", "--json", *flags]
        self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=self._log)
        try:
            line = self._first_line()
        except BaseException:
            self.close()
            raise
        if not line:
            self.close()
            raise LabError(f"the lab did not start:\n{self.story()}")
        ready = json.loads(line)
        self.bootstrap, self.http, self.registry = ready["bootstrap"], ready["http"], ready["registry"]

    def do(self, action: str) -> str:
        """Takes one action, such as `kill leader orders-0`, and says how it ended."""
        return self._run("do", "--", action).stdout.strip()

    def audit(self, topic: str | None = None) -> Audit:
        report = json.loads(self._run("audit", "--json", *_only(topic)).stdout)
        return Audit(**{it.name: report[it.name] for it in fields(Audit) if it.name != "report"}, report=report)

    def require(self, *promises: str, topic: str | None = None) -> None:
        """Fails the test unless the audit shows `no-loss`, `no-duplicates`, `in-order` or `no-skips`, as named."""
        __tracebackhide__ = True
        ran = self._run("audit", f"--require={','.join(promises)}", *_only(topic), check=False)
        if ran.returncode != 0:
            raise AssertionError(ran.stdout + ran.stderr)

    def story(self) -> str:
        """What has happened in the cluster, one event a line."""
        if not self._log.closed:
            size = os.fstat(self._log.fileno()).st_size
            self._told = os.pread(self._log.fileno(), size, 0).decode(errors="replace")
        return self._told

    def close(self) -> None:
        self._process.terminate()
        try:
            self._process.communicate(timeout=STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.communicate()
        self.story()
        self._log.close()

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _first_line(self) -> bytes:
        assert self._process.stdout
        with selectors.DefaultSelector() as selector:
            selector.register(self._process.stdout, selectors.EVENT_READ)
            return self._process.stdout.readline() if selector.select(START_SECONDS) else b""

    def _run(self, command: str, *words: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        ran = subprocess.run([self._binary, command, f"--http={self.http}", *words], capture_output=True, text=True)
        if check and ran.returncode != 0:
            raise LabError((ran.stdout + ran.stderr).strip())
        return ran


def _only(topic: str | None) -> list[str]:
    return [] if topic is None else [f"--topic={topic}"]


def _find_binary() -> str:
    """The one that `KLAMM` names, or else this package's, whose environment need not be active."""
    try:
        own = [str(file.locate()) for file in metadata.files("klamm") or [] if file.name == "klamm"]
    except metadata.PackageNotFoundError:
        own = []
    found = os.environ.get("KLAMM") or next(iter(own), None) or shutil.which("klamm")
    if found is None:
        raise LabError("there is no klamm on the PATH; install the wheel, or set KLAMM to the binary")
    return found
