"""The clocksource, and CPU frequency under the kernel's own acpi-cpufreq driver."""

import pytest

from .stage import CPUS

CLOCKSOURCE = "/sys/devices/system/clocksource/clocksource0/current_clocksource"
POLICY = f"{CPUS}/cpu1/cpufreq"
LOWEST_KHZ = 800_000
HIGHEST_KHZ = 3_000_000


@pytest.mark.parametrize("clocksource", ["hpet", "acpi_pm"])
def test_slow_clocksource_is_named(stage, clocksource):
    stage.set(CLOCKSOURCE, clocksource)
    assert stage.guest.read(CLOCKSOURCE).strip() == clocksource
    (finding,) = stage.check().findings("slow_clocksource")
    assert clocksource in finding["summary"]


@pytest.fixture
def cpufreq(stage):
    stage.change("modprobe -a acpi-cpufreq cpufreq_powersave", undo="modprobe -r acpi-cpufreq")


def keep_cpu1_busy(stage):
    stage.start("exec taskset -c 1 sh -c 'echo spinning; while :; do :; done'").wait_for_output("spinning")


def wait_for_clock(stage, khz):
    stage.guest.wait_until(lambda: int(stage.guest.read(f"{POLICY}/scaling_cur_freq")) == khz, f"{khz} kHz")


def frequency_severities(stage):
    return [finding["severity"] for finding in stage.check("--duration 2s").findings("cpu_frequency_low")]


@pytest.mark.parametrize("setting, value",
                         [("scaling_max_freq", LOWEST_KHZ), ("scaling_governor", "powersave")])
def test_held_down_clock_is_a_risk_when_idle_and_harm_when_busy(stage, cpufreq, setting, value):
    stage.set(f"{POLICY}/{setting}", value)
    wait_for_clock(stage, LOWEST_KHZ)
    assert frequency_severities(stage) == ["risk"]
    keep_cpu1_busy(stage)
    assert frequency_severities(stage) == ["harm"]


def test_governor_that_slows_only_idle_cpus_is_no_finding(stage, cpufreq):
    assert stage.guest.read(f"{POLICY}/scaling_governor").strip() == "schedutil"
    assert frequency_severities(stage) == []
    keep_cpu1_busy(stage)
    wait_for_clock(stage, HIGHEST_KHZ)
    assert frequency_severities(stage) == []
