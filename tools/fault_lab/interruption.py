"""Turns Ctrl-C into an exception at safe points only, so that no staging or clean-up is cut in half."""

import signal
import threading

_requested = threading.Event()


def defer_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: _requested.set())


def check() -> None:
    if _requested.is_set():
        raise KeyboardInterrupt
