"""A network namespace of the test's own."""

import contextlib
import ctypes
import os
from pathlib import Path

from prerequisites import require

from .command import output_of

CLONE_NEWNET = 0x40000000


def tcp_counters(root="/"):
    """The kernel's TCP counters by name, from a tree or from the namespace that the test is in."""
    counters = {}
    for name in ("snmp", "netstat"):
        rows = [line.split() for line in Path(root, "proc/net", name).read_text().splitlines()]
        for keys, values in zip(rows[::2], rows[1::2]):
            if keys[0] in ("Tcp:", "TcpExt:"):
                counters.update(zip(keys[1:], map(int, values[1:])))
    return counters


class Network:
    """Changes to the namespace. Only private_network() makes one, so they cannot reach the machine's own."""

    def ip(self, *arguments):
        return output_of("ip", *arguments)

    def ip_batch(self, commands):
        output_of("ip", "-batch", "-", input="\n".join(commands) + "\n")

    def drop(self, hook, match):
        """Drop the packets that an nftables expression matches, in the input or the output chain."""
        output_of("nft", "-f", "-", input=f"""
            add table inet loss
            add chain inet loss {hook} {{ type filter hook {hook} priority 0; }}
            add rule inet loss {hook} {match} drop
        """)


@contextlib.contextmanager
def private_network():
    """Move the test into a new namespace. Every socket, thread and process that it then makes is in there."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as home:
        require(libc.unshare(CLONE_NEWNET) == 0, "a network namespace needs root")
        try:
            network = Network()
            network.ip("link", "set", "lo", "up")
            yield network
        finally:
            if libc.setns(home.fileno(), CLONE_NEWNET) != 0:
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
