"""TCP traffic over loopback, for as long as a block lasts."""

import contextlib
import socket
import threading


def until_shut(work, end):
    with contextlib.suppress(OSError):
        while work(end):
            pass


@contextlib.contextmanager
def conversations(count, client, server):
    """Each end of `count` connections repeats its function, on a thread of its own."""
    ends = []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for _ in range(count):
            ends.append((client, socket.create_connection(listener.getsockname())))
            ends.append((server, listener.accept()[0]))
    threads = [threading.Thread(target=until_shut, args=end, daemon=True) for end in ends]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        for _, end in ends:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        for thread, (_, end) in zip(threads, ends):
            thread.join()
            end.close()


def ping_pong(pairs):
    """Messages of 8 bytes, one at a time, so that nothing follows a lost one."""
    return conversations(pairs, lambda end: end.send(bytes(8)) and end.recv(8),
                         lambda end: end.send(end.recv(8)))


def bulk_transfer():
    block = bytes(1 << 20)
    return conversations(1, lambda end: end.send(block), lambda end: end.recv(len(block)))


@contextlib.contextmanager
def connection_attempts(count, port):
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            attempt = stack.enter_context(socket.socket())
            attempt.setblocking(False)
            attempt.connect_ex(("127.0.0.1", port))
        yield
