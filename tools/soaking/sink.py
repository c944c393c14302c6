"""Where the pusher delivers, on the loopback of the soak's own network."""

import http.server
import socket
import threading
from collections import Counter

HTTP_FORMATS = ("remote-write", "influx", "json", "pushgateway")
FORMATS = (*HTTP_FORMATS, "ganglia")
FAILS_ONE_IN = 7


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: "Sink"

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        name = self.path.split("/")[1]
        self.server.requests[name] += 1
        period = self.server.fails_one_in
        self.send_response(503 if period and self.server.requests[name] % period == 0 else 200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_PUT = do_POST

    def log_message(self, format: str, *arguments: object) -> None:
        pass


class Sink(http.server.ThreadingHTTPServer):
    def __init__(self, fails_one_in: int | None = FAILS_ONE_IN) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.fails_one_in = fails_one_in
        self.requests: Counter[str] = Counter()
        self.datagrams = socket.socket(type=socket.SOCK_DGRAM)  # never read, which UDP does not mind
        self.datagrams.bind(("127.0.0.1", 0))
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def targets(self) -> str:
        """Time passes too fast for every sample to be sent, so most grow too old."""
        urls = {name: f"http://127.0.0.1:{self.server_port}/{name}" for name in HTTP_FORMATS}
        urls["ganglia"] = f"udp://127.0.0.1:{self.datagrams.getsockname()[1]}"
        return "".join(f"[push.{name}]\nformat = {name}\nurl = {url}\ninterval = 500ms\nmax_age = 1m\n"
                       for name, url in urls.items())
