"""`run` at an interactive shell. Each test also passes bare, which shows that it expects the right thing."""

import contextlib
import os
import re
import signal
import termios

import pytest

from .support.jobs import has_ended, python, state, wrapper
from .support.signals import MARK, listener
from .support.terminal import Terminal, interactive_shell
from .support.waiting import PATIENCE_SECONDS, wait_for


@pytest.fixture(params=["bare", "run"])
def prefix(request, cli):
    return wrapper(cli) if request.param == "run" else []


@pytest.fixture
def shell():
    with interactive_shell() as terminal:
        yield terminal


def start_listener(shell, prefix):
    shell.enter([*prefix, *listener()])
    return int(shell.expect(r"ready (\d+) ")[1])


def assert_nothing_more_came(shell):
    os.kill(os.tcgetpgrp(shell.master), MARK)
    output, status = shell.status()
    assert (re.findall(r"got \d+", output), status) == ([], 7)


@pytest.mark.parametrize("key, number", [("\x03", signal.SIGINT), ("\x1c", signal.SIGQUIT)],
                         ids=["^C", "^backslash"])
def test_each_key_press_is_one_signal(shell, prefix, key, number):
    start_listener(shell, prefix)
    for _ in range(2):
        shell.type(key)
        assert shell.expect(r"got (\d+)\s")[1] == str(number.value)
    assert_nothing_more_came(shell)


def test_an_interrupt_ends_the_shells_loop_too(shell, prefix):
    shell.type("for round in 1 2; do ")
    shell.enter([*prefix, "sh", "-c", "echo ready; exec sleep infinity"], "; done")
    shell.expect("ready")
    shell.type("\x03")
    output, status = shell.status()
    assert status == 128 + signal.SIGINT and "ready" not in output


def test_suspending_and_resuming(shell, prefix):
    command = start_listener(shell, prefix)
    for resume in ("fg", "bg; fg"):
        shell.type("\x1a")
        output, status = shell.status()
        assert "Stopped" in output and status == 128 + signal.SIGTSTP and state(command) == "T"
        shell.type(resume + " >/dev/null\n")
        wait_for(lambda: state(command) != "T" and os.tcgetpgrp(shell.master) != shell.process.pid,
                 "it to go on in the foreground")
    assert_nothing_more_came(shell)


@pytest.mark.parametrize("name", ["TSTP", "STOP"])
def test_a_command_that_suspends_itself_gives_the_prompt_back(shell, prefix, name):
    shell.enter([*prefix, "sh", "-c", f"kill -{name} $$; exit 7"])
    assert "Stopped" in shell.status()[0]
    shell.type("fg\n")
    assert shell.status()[1] == 7


def test_reading_from_the_background_stops_it_until_fg(shell, prefix):
    shell.enter([*prefix, "sh", "-c", "read word; exit $word"], " & wait $!")
    assert shell.status()[1] == 128 + signal.SIGTTIN
    shell.type("fg\n7\n")
    assert shell.status()[1] == 7


def test_the_command_has_the_terminal_and_follows_its_size(shell, prefix):
    shell.enter([*prefix, *python("""
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
print("ready", [os.tcgetpgrp(fd) == os.getpgrp() for fd in range(3)], flush=True)
signal.sigwait([signal.SIGWINCH])
print("size", *os.get_terminal_size(), input())""")])
    assert shell.expect(r"ready \[(.*)\]")[1] == "True, True, True"
    termios.tcsetwinsize(shell.master, (33, 111))
    shell.type("typed\n")
    assert shell.expect(r"size (.*)\r")[1] == "111 33 typed"


def test_a_hang_up_ends_the_shells_job(shell, prefix):
    shell.enter([*prefix, "sh", "-c", "echo ready $$; exec sleep infinity"])
    command, leader = int(shell.expect(r"ready (\d+)\s")[1]), os.tcgetpgrp(shell.master)
    shell.hang_up()
    wait_for(lambda: has_ended(command) and has_ended(leader), "the job to end")
    assert shell.process.wait(PATIENCE_SECONDS) == -signal.SIGHUP


def test_a_hang_up_reaches_a_command_that_has_no_shell_above_it(prefix):
    with contextlib.closing(Terminal([*prefix, "sh", "-c", "echo ready; exec sleep infinity"])) as terminal:
        terminal.expect("ready")
        terminal.hang_up()
        assert terminal.process.wait(PATIENCE_SECONDS) == -signal.SIGHUP
