"""A small HTTP server that keeps what it is sent, and answers as well or as badly as a test says."""

import contextlib
import http.server
import json
import socket
import ssl
import struct
import threading
import time
from collections import namedtuple

from programs.support.waiting import wait_for

from .servers import HOST, ports

Request = namedtuple("Request", "method path headers body unix_seconds client_certificate")


def status(code, body=b"", **headers):
    def answer(handler):
        handler.send_response(code)
        for name, value in (headers | {"Content_Length": len(body)}).items():
            handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write(body)
    return answer


def hang(handler):
    """Until the client gives up."""
    handler.close_connection = True
    handler.rfile.read()


def reset(handler):
    handler.close_connection = True
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.rfile.close()
    handler.connection.close()


def endless_body(code):
    def answer(handler):
        handler.close_connection = True
        handler.send_response(code)
        handler.end_headers()
        while True:
            handler.wfile.write(b"on and on " * 1000)
    return answer


accept = status(204)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        with contextlib.suppress(OSError, ValueError):
            super().handle()

    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionAbortedError
        peer = self.connection.getpeercert() if isinstance(self.connection, ssl.SSLSocket) else None
        self.received = Request(self.command, self.path, self.headers, body, time.time(), peer)
        answer = self.server.answer
        self.server.requests.append(self.received)
        if answer is accept:
            self.server.accepted.append(self.received)
        answer(self)

    do_PUT = do_GET = do_POST

    def log_message(self, *arguments):
        pass


class Receiver(http.server.ThreadingHTTPServer):
    """`answer` is a function of the handler, and may be changed at any time."""

    def __init__(self, answer=accept, tls=None):
        super().__init__((HOST, next(ports)), Handler)
        self.answer, self.tls = answer, tls
        self.requests, self.accepted = [], []
        self.address = "%s:%d" % self.server_address
        self.url = f"{'https' if tls else 'http'}://{self.address}/in"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def server_bind(self):
        # HTTPServer's would look the machine's name up.
        self.socket.bind(self.server_address)

    def get_request(self):
        connection, address = super().get_request()
        if self.tls:
            connection = self.tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        return connection, address

    def close(self):
        self.shutdown()
        self.server_close()

    def wait_for_requests(self, count=1):
        """The next so many."""
        earlier = len(self.requests)
        wait_for(lambda: len(self.requests) >= earlier + count, f"{count} more requests")
        return self.requests[earlier:earlier + count]

    def events(self, kind=None):
        """Of the json format, decoded strictly."""
        return [event for request in self.accepted for event in json.loads(request.body.decode())["events"]
                if kind in (None, event["kind"])]
