"""`tools/run` starts the pusher beside the daemon, and leaves none behind."""

import contextlib
import os
import shlex
import signal
import subprocess

import pytest

from programs.support.command import assert_no_sanitizer_report, environment
from programs.support.waiting import PATIENCE_SECONDS

from .support.node import sample_numbers
from .support.servers import HOST, REPOSITORY, ports
from .support.wire import written


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/bash\n{text}\n")
    path.chmod(0o755)


@contextlib.contextmanager
def tools_run(node, listen=None):
    """On a build that is up to date, and whose programs read the node's settings and not this machine's."""
    node.settings += f"listen = {listen or f'{HOST}:{next(ports)}'}\n"
    node.write_config()
    build = node.directory / "build"
    config, root = (shlex.quote(str(path)) for path in (node.config_path, node.machine.publish()))
    write_script(build / "cli/nodelag", f'[[ $1 != check ]] || set -- "$@" --root {root}\n'
                 f'exec {shlex.quote(str(node.nodelag))} "$@" --config {config}')
    write_script(build / "daemon/nodelagd",
                 f'exec {shlex.quote(str(node.nodelagd))} "$@" --config {config} --root {root}')
    (build / "build.ninja").touch()
    env = environment({"NODELAG_BUILD": str(build), "PATH": f"{node.directory}/bin:{os.environ['PATH']}"})
    with subprocess.Popen([REPOSITORY / "tools/run"], env=env, start_new_session=True, text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def output_once_all_have_ended(process):
    """The pusher shares the pipe, which therefore stays open for as long as it lives."""
    output, _ = process.communicate(timeout=PATIENCE_SECONDS)
    assert_no_sanitizer_report(output)
    return output


@pytest.mark.parametrize("send, number, status", [
    (os.killpg, signal.SIGINT, 0), (os.kill, signal.SIGTERM, 0), (os.kill, signal.SIGKILL, -signal.SIGKILL),
], ids=["ctrl-c", "terminated", "killed"])
def test_the_pusher_delivers_and_ends_with_the_daemon(node, receiver, send, number, status):
    node.add_target("central", "remote-write", receiver.url)
    with tools_run(node) as process:
        node.wait_for(lambda: receiver.accepted, "a delivery")
        send(process.pid, number)
        output = output_once_all_have_ended(process)
    assert process.returncode == status, output
    assert sample_numbers(written(receiver.accepted))[0][1] == 1


def test_a_daemon_that_cannot_start_leaves_no_pusher(node, receiver):
    """The daemon is gone before the pusher has asked to be told of that, as a busy machine may have it."""
    write_script(node.directory / "bin/setpriv", """
        while read -r _ _ _ parent _ session _ </proc/$$/stat && ((parent == session)); do sleep 0.02; done
        PATH=${PATH#*:} exec setpriv "$@"
    """)
    node.add_target("central", "remote-write", receiver.url)
    with tools_run(node, listen=receiver.address) as process:
        output = output_once_all_have_ended(process)
    assert process.returncode > 0 and "in use" in output, output


def test_without_a_target_there_is_only_the_daemon(node):
    with tools_run(node) as process:
        node.wait_for(lambda: any(node.directory.glob("build/state/samples/full-*")), "a sample")
        process.terminate()
        output = output_once_all_have_ended(process)
    assert process.returncode == 0 and "nodelag push" not in output, output
