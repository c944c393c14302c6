"""A command that tells of every signal that it gets."""

import signal

from .jobs import python

MARK = signal.SIGRTMAX  # of the signals that wait, it is taken last

# Standard signals that wait together merge, so it takes each at once.
SOURCE = """
import os, signal, sys
if "own-group" in sys.argv:
    os.setpgid(0, 0)
wanted = signal.valid_signals() - {signal.SIGTSTP, signal.SIGCONT}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", os.getpid(), os.getppid(), flush=True)
while (number := signal.sigwait(wanted)) != signal.SIGRTMAX:
    print("got", int(number), flush=True)
sys.exit(7)
"""


def listener(*arguments):
    """It exits with 7 at MARK. Sent to nodelag, that follows whatever nodelag has still to pass on."""
    return python(SOURCE, *arguments)
