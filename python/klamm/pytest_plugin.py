"""The fixture `klamm_lab`. pytest finds this module by itself once the wheel is installed."""

from collections.abc import Generator, Iterator
from pathlib import Path

import pytest

from .lab import Lab

_RUNNING = pytest.StashKey[tuple[Lab, Path]]()
_STORY_LINES = 60


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "klamm(**options): how to set klamm_lab up, as the arguments of klamm.Lab")


@pytest.fixture
def klamm_lab(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Lab]:
    """A new Kafka-compatible cluster for this test: its bootstrap servers, its actions and its audit."""
    options = {"save": tmp_path / "run.klamm"}
    for marker in reversed(list(request.node.iter_markers("klamm"))):
        options.update(marker.kwargs)
    with Lab(**options) as lab:  # type: ignore[arg-type]
        request.node.stash[_RUNNING] = (lab, options["save"])
        yield lab


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """A failure shows what the cluster went through."""
    report = yield
    if report.failed and _RUNNING in item.stash:
        lab, saved = item.stash[_RUNNING]
        replay = [f"To replay it: klamm run {saved}"] if saved else []
        report.sections.append(("Klamm's lab", "\n".join([*lab.story().splitlines()[-_STORY_LINES:], *replay])))
    return report
