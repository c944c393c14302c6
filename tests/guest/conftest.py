"""One guest for the whole tier, put back in order for each test."""

import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from prerequisites import require
from qemu_guest import Guest, unavailable_reason

pytest.register_assert_rewrite(f"{__package__}.stage")
from .stage import Stage  # noqa: E402 (its assertions show their values only if it is registered first)


@pytest.fixture(scope="session")
def workload(tmp_path_factory):
    program = tmp_path_factory.mktemp("workload").resolve() / "workload"
    source = Path(__file__).with_name("workload.c")
    subprocess.run(["gcc", "-O2", "-Wall", "-Wextra", "-Werror", "-o", program, source], check=True)
    return program


@pytest.fixture(scope="session")
def guest(workload, nodelag_release, nodelagd_release):
    """It runs the release build: the sanitizers' own memory would disturb the placement under test."""
    reason = unavailable_reason()
    require(reason is None, reason)
    with Guest(shares=[workload.parent, nodelag_release.parent.parent]) as booted:
        # Balancing would move pages, and hide them from move_pages, while a test counts them.
        booted.run("sysctl kernel.numa_balancing=0")
        yield booted


@pytest.fixture
def stage(guest, workload, nodelag_release):
    with ExitStack() as undo:
        stage = Stage(guest, nodelag_release, workload, undo)
        stage.drop_caches()
        yield stage
