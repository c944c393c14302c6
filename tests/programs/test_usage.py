"""Help, JSON and bad usage, for every command and for the daemon."""

import os
import re

import pytest

from .support.command import EXIT_TROUBLE, execute, output_of, refusal, too_wide


@pytest.fixture(scope="module")
def commands(nodelag):
    names = re.findall(r"^  ([a-z-]+) ", output_of(nodelag, "--help"), re.MULTILINE)
    assert {"check", "metrics", "capture", "explain", "config"} <= set(names)
    return names


def test_every_command_has_help(cli, commands):
    for name in commands:
        text = cli.text(name, "--help")
        assert text.startswith(f"Usage: nodelag {name}")
        assert too_wide(text) == []
        assert {"--config", "--state-dir"} <= set(re.findall(r"^  (--[a-z-]+)", text, re.MULTILINE))


def test_both_programs_have_help_and_one_version(nodelag, nodelagd):
    for program in (nodelag, nodelagd):
        text = output_of(program, "--help")
        assert text.startswith(f"Usage: {program.name} ")
        assert too_wide(text) == []
    version = re.fullmatch(r"nodelag (\d+\.\d+\.\d+)\n", output_of(nodelag, "--version"))[1]
    assert output_of(nodelagd, "--version") == f"nodelagd {version}\n"


def test_no_command_gives_the_overview_on_stderr(nodelag):
    result = execute(nodelag)
    assert (result.returncode, result.stdout) == (EXIT_TROUBLE, "")
    assert result.stderr == output_of(nodelag, "--help")


def test_help_and_defaults_work_beside_a_broken_configuration(cli, tmp_path):
    broken = tmp_path / "nodelag.conf"
    broken.write_text("nonsense\n")
    assert cli.text("check", "--config", broken, "--help") == cli.text("check", "--help")
    assert cli.text("config", "--config", broken, "--defaults") == cli.text("config", "--defaults")


@pytest.mark.parametrize("arguments, message", [
    (["chek"], "unknown command 'chek'; did you mean 'check'?"),
    (["che\nck"], r"unknown command 'che\x0ack'"),
    (["--json", "check"], "options go after the command"),
    (["check", "--duratoin=1s"], "unknown option --duratoin; did you mean --duration?"),
    (["check", "-x"], "unknown option -x"),
    (["check", "--duration"], "--duration needs a value"),
    (["check", "--json=yes"], "--json takes no value"),
    (["check", "now"], "unexpected argument 'now'"),
    (["check", "--duration", "soon"], "--duration cannot be 'soon'"),
    (["check", "--duration", "0"], "--duration cannot be '0'"),
    (["check", "--duration", "-1s"], "--duration cannot be '-1s'"),
    (["check", "--duration", "nan"], "--duration cannot be 'nan'"),
    (["check", "--fail-on", "node,swaping"], "no finding 'swaping'; did you mean 'swapping'?"),
    (["check", "--fail-on", ","], "--fail-on needs the ids of findings"),
    (["check", "--root=a", "--root=b", "--root=c"], "--root can be given 2 times at most"),
    (["check", "--root=a", "--capture=b"], "use 'nodelag capture'"),
    (["metrics", "--root=a", "--root=b"], "--root can be given 1 time at most"),
    (["capture"], "usage: nodelag capture"),
    (["explain", "cache"], "no finding 'cache'; did you mean 'cache_bloat'?"),
    (["config", "--config", "absent.conf"], "cannot read absent.conf: No such file or directory"),
    (["config", "--config", "."], "cannot read .: Is a directory"),
], ids=lambda value: " ".join(value) if isinstance(value, list) else "")
def test_bad_usage_gets_one_line(cli, tmp_path, arguments, message):
    assert message in cli.refusal(*arguments, cwd=tmp_path)


@pytest.mark.parametrize("arguments, message", [
    (["--lisen", "x"], "unknown option --lisen; did you mean --listen?"),
    (["start"], "only options are taken"),
    (["--interval", "1ms"], "--interval: interval cannot be '1ms'; expected a time from 100ms to 1h"),
    (["--listen", "127.0.0.1:65536"], "--listen: listen cannot be '127.0.0.1:65536'"),
    (["--root", "absent"], "cannot use absent as the root: No such file or directory"),
], ids=lambda value: " ".join(value) if isinstance(value, list) else "")
def test_bad_usage_of_the_daemon_gets_one_line(nodelagd, tmp_path, arguments, message):
    harmless = ["--config", os.devnull, "--listen", "127.0.0.1:0", "--state-dir", tmp_path]
    assert message in refusal(execute(nodelagd, *harmless, *arguments, cwd=tmp_path))


def test_output_that_cannot_be_written_is_a_failure(cli):
    with open("/dev/full", "w") as full:
        for name in ("explain", "metrics"):
            assert cli.refusal(name, stdout=full) == "cannot write the output: No space left on device"


def test_every_finding_is_explained(cli):
    listed = cli.json("explain")["findings"]
    overview = cli.text("explain")
    assert too_wide(overview) == []
    assert re.findall(r"^\w+", overview, re.MULTILINE) == [finding["id"] for finding in listed]
    for finding in listed:
        text = cli.text("explain", finding["id"])
        assert too_wide(text) == []
        parts = [finding[part] for part in ("title", "explanation", "quiet_on", "remedy")]
        for part in parts + [threshold["reason"] for threshold in finding["thresholds"]]:
            assert part and " ".join(part.split()) in " ".join(text.split())


def test_explain_gives_the_threshold_in_force(cli, tmp_path):
    config = tmp_path / "nodelag.conf"
    config.write_text("[finding.swapping]\nswap_in_per_second = 7MiB\n")
    assert "  swap_in_per_second = 7MiB\n" in cli.text("explain", "swapping", "--config", config)
    [finding] = cli.json("explain", "swapping", "--config", config)["findings"]
    assert (finding["thresholds"][0]["value"], finding["thresholds"][0]["default"]) == ("7MiB", "2MiB")


def test_metrics_as_json_are_those_of_the_text(cli, machine):
    machine.files["proc/schedstat"] = "version 15\ncpu0 0 0 0 0 0 0 2045936778163039 1 2\n"
    root = machine.save()
    document, metrics = cli.json("metrics", "--root", root), cli.metrics("--root", root)
    assert (document["schema"], document["host"]) == (1, "n017")
    assert len(document["series"]) == sum(map(len, metrics.families.values()))
    assert metrics.value("nodelag_run_queue_running_seconds_total", cpu=0) == 2045936.778163039
    for series in document["series"]:
        if series["name"] != "nodelag_collector_seconds_total":
            assert metrics.value(series["name"], **series["labels"]) == series["value"]


def test_the_list_of_metrics_covers_what_is_exported(cli):
    labels_of = {metric["name"]: metric["labels"] for metric in cli.json("metrics", "--list")["metrics"]}
    assert re.findall(r"^\w+", cli.text("metrics", "--list"), re.MULTILINE) == list(labels_of)
    for series in cli.json("metrics")["series"]:
        assert set(series["labels"]) <= set(labels_of[series["name"]])
