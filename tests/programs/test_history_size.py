"""How much the state directory holds, and how much room it takes."""

import itertools
import time

from .support.command import output_of
from .support.daemon import ask
from .support.history import History, bytes_in_pages, ring_files
from .support.jobs import require_root

HOUR = 3600
MOST_BYTES = 24_000_000
JOB_STORE_BYTES = 4_500_000  # its own bound, which records with many findings reach


def make_busy_history(nodelag_release, state_dir, hours=120, full_hours=9):
    """By default so long that every ring has turned. Returns when it ends."""
    end = int(time.time()) // 600 * 600
    output_of(nodelag_release.parents[1] / "tests/generator/make-history", state_dir, end, hours, full_hours)
    return end


def test_the_defaults_hold_6_hours_in_full_72_coarsely_and_1000_jobs(nodelag_release, tmp_path):
    end = make_busy_history(nodelag_release, tmp_path)
    document = History(nodelag_release, tmp_path).json()
    times = [sample["unix_seconds"] for sample in document["samples"]]
    assert times[-6 * HOUR // 5 - 1:] == list(range(end - 6 * HOUR, end + 1, 5))
    assert end - 120 * HOUR + 600 < times[0] <= end - 72 * HOUR
    assert max(later - earlier for earlier, later in itertools.pairwise(times)) == 600
    assert all("verdict" in job for job in document["jobs"][-1001:-1]) and len(document["jobs"]) > 1000
    assert {finding["id"] for finding in document["findings"]} == {
        "swapping", "ib_link_degraded", "cpu_thermal_throttle"}

    # No ring ever takes more than it has now and one file of the largest.
    room_to_grow = sum(max(path.stat().st_size for path in files) - files[-1].stat().st_size
                       for files in (ring_files(tmp_path, ring) for ring in ("full", "coarse", "events")))
    assert bytes_in_pages(tmp_path) + room_to_grow + JOB_STORE_BYTES <= MOST_BYTES


def test_the_last_1000_jobs_are_kept_and_the_whole_stays_within_24_mb(nodelag_release, nodelagd_release,
                                                                      start_daemon, machine, tmp_path):
    require_root("starting jobs")
    make_busy_history(nodelag_release, tmp_path / "state")

    def start():
        return start_daemon("--root", machine.publish(), program=nodelagd_release, directory=tmp_path)

    daemon = start()
    for job in range(1, 1051):
        for request in ("start", "end"):
            assert "error" not in ask(daemon, request, job=str(job), uid=65534)
    daemon.stop()
    assert 1000 <= len(list(daemon.state_dir.glob("jobs/ended-*"))) <= 1020
    assert bytes_in_pages(daemon.state_dir) <= MOST_BYTES

    daemon = start()
    assert [ask(daemon, "report", job=job)["job"]["id"] for job in ("51", "1050")] == ["51", "1050"]
    assert "has not seen a job 50" in ask(daemon, "report", job="50")["error"]


def test_a_reload_applies_a_smaller_size_at_once(nodelag_release, start_daemon, machine, tmp_path):
    samples = tmp_path / "state/samples"
    make_busy_history(nodelag_release, samples.parent, hours=2, full_hours=2)
    daemon = start_daemon("--root", machine.publish(), directory=tmp_path)
    for size, least, most in ((18 << 20, 2 << 20, 18 << 20), (1 << 20, 1, 1 << 20), (0, 0, 0)):
        assert daemon.reload(f"[history]\nsize = {size}\n")
        daemon.wait_for_samples()
        assert least <= bytes_in_pages(samples) <= most
        assert least <= daemon.metrics().value("nodelag_history_bytes") <= most
