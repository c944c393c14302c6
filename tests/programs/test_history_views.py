"""What `nodelag history` shows of a node that swapped, as text, JSON and CSV."""

import datetime
import shutil

import pytest

from .support.command import findings, too_wide
from .support.daemon import Daemon
from .support.history import History, let_pass, ring_files
from .support.machine import GIB, Machine

SWAPPING = [("swapping", "harm", "")]


@pytest.fixture(scope="module")
def night(nodelagd, tmp_path_factory):
    """The state directory that a daemon left, and its report of the fault at the time."""
    directory = tmp_path_factory.mktemp("night")
    machine = Machine(directory / "machine")
    daemon = Daemon(nodelagd, directory, directory / "log", "--root", machine.publish(),
                    config="hold_samples = 100000\n")
    try:
        daemon.get("/healthz")
        let_pass(daemon, machine)
        let_pass(daemon, machine, pswpin=100)
        machine.nodes[0].cache = 6 * GIB
        let_pass(daemon, machine, pswpin=100000, TCPTimeouts=1)
        let_pass(daemon, machine)
        return daemon.state_dir, daemon.status()
    finally:
        daemon.stop()


@pytest.fixture
def history(nodelag, night):
    return History(nodelag, night[0])


@pytest.fixture
def copy(night, tmp_path):
    shutil.copytree(night[0] / "samples", tmp_path / "copy/samples")
    return tmp_path / "copy"


def with_threshold(directory, rate):
    (directory / "other.conf").write_text(f"[finding.swapping]\nswap_in_per_second = {rate}\n")
    return "--config", directory / "other.conf"


def test_text_has_sparklines_and_findings(history):
    text = history.text()
    assert text.startswith("n017, ") and " UTC: " in text and too_wide(text) == []
    lines = {line[:16].strip(): line[16:] for line in text.splitlines()}
    cache = lines["Page cache"].replace(" ", "")
    assert cache.startswith("▃") and cache.endswith("max10GiB")
    assert "Run delay" not in text and "#" in lines["Findings"]
    assert "harm  swapping\n      Processes waited for 391 MiB to be read back from swap in 2.0 s.\n" in text
    assert "Only as recorded" not in text and "Evidence" not in text
    assert "swapped_in_bytes=409600000" in history.text("--verbose")


def test_json_has_the_rates_of_each_window_and_leaves_out_what_is_unknown(history):
    document = history.json()
    assert (document["schema"], document["host"], document["damaged_segments"]) == (1, "n017", 0)
    first, *_ = samples = document["samples"]
    assert first["page_cache_bytes"] == 8 * GIB and "cpu_busy_ratio" not in first
    windows = [sample for sample in samples if "window_seconds" in sample]
    assert [sample["tcp_stalls_per_second"] for sample in windows] == [0, 0, 0.5, 0]
    assert not any("run_delay_ratio" in sample for sample in samples)
    names = {quantity["name"] for quantity in document["quantities"]}
    assert all(sample.keys() <= names | {"unix_seconds", "window_seconds"} for sample in samples)


def test_csv_says_what_json_does(history):
    document, rows = history.json(), history.csv()
    for sample, row in zip(document["samples"], rows, strict=True):
        when = datetime.datetime.fromtimestamp(int(sample["unix_seconds"]), datetime.timezone.utc)
        assert (row["time"], row["host"]) == (f"{when:%Y-%m-%dT%H:%M:%SZ}", "n017")
        for name in ("unix_seconds", *(quantity["name"] for quantity in document["quantities"])):
            assert (float(row[name]) if row[name] else None) == sample.get(name)
    assert [(row["findings"], row["tcp_stalls_per_second"]) for row in rows if row["findings"]] == [
        ("swapping (harm)", "0.5")]


def test_a_finding_is_replayed_word_for_word_as_it_was_live(history, night):
    document, [live] = history.json(), night[1]["findings"]
    for key in ("findings", "recorded_findings"):
        [shown] = document[key]
        assert shown.items() >= live.items()
    [replayed] = document["findings"]
    assert replayed["to_unix_seconds"] - replayed["from_unix_seconds"] == pytest.approx(2, abs=0.002)


def test_a_higher_threshold_leaves_the_finding_only_as_recorded(history, tmp_path):
    lenient = with_threshold(tmp_path, "1GiB")
    document = history.json(*lenient)
    assert document["findings"] == [] and findings({"findings": document["recorded_findings"]}) == SWAPPING
    replayed, recorded = history.text(*lenient).split("Only as recorded at the time")
    assert "the node had no finding" in replayed and "391 MiB" in recorded


def test_a_lower_threshold_finds_what_the_daemon_did_not(history, tmp_path):
    def samples_with_finding(*arguments):
        return sum(bool(row["findings"]) for row in history.csv(*arguments))

    assert samples_with_finding(*with_threshold(tmp_path, "100KiB")) > samples_with_finding() == 1


def test_since_and_until_take_the_samples_between_them(history):
    times = history.times()
    assert history.times("--since", f"@{times[2]}", "--until", f"@{times[4]}") == times[2:5]
    assert history.times("--since", "2h") == times
    assert history.text("--until", "2001-01-01").startswith("There is no sample from that time.")


def test_a_copy_reads_the_same_for_another_user(history, nodelag, night, unprivileged):
    shutil.copytree(night[0] / "samples", unprivileged.directory / "samples")
    theirs = History(unprivileged.install(nodelag), unprivileged.directory, **unprivileged.options)
    assert theirs.text() == history.text()


def test_damage_and_newer_files_are_told_and_the_rest_is_shown(history, nodelag, copy):
    [path] = ring_files(copy, "full")
    data = bytearray(path.read_bytes())
    data[-1] ^= 1
    path.write_bytes(data)
    (copy / "samples/full-000000000001.v2.ring").write_text("newer")
    result = History(nodelag, copy).run("--csv")
    assert result.returncode == 0 and result.stdout.splitlines() == history.text("--csv").splitlines()[:-1]
    assert result.stderr.splitlines() == [
        "nodelag: 1 of the history's files could be read only in part, being damaged",
        "nodelag: 1 of the history's files came from a newer nodelag, and cannot be read"]


@pytest.mark.parametrize("arguments, message", [
    (["--since", "03/04/2026"], "--since cannot be '03/04/2026'; expected a time such as 2h"),
    (["--since", "1h", "--until", "2h"], "which is after --until"),
    (["--json", "--csv"], "not both"),
    ([], "has no history; nodelagd writes it"),
])
def test_refusals(cli, tmp_path, arguments, message):
    assert message in cli.refusal("history", "--state-dir", tmp_path, *arguments)
