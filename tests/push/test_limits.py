"""Secrets, servers' answers and the options of `compare --prometheus`, at each limit and one past it."""

import base64

from programs.support.limits import limit

from .support.asking import Asker
from .support.receiver import accept, hang, status


def test_a_tokens_file(node, receiver):
    longest = "t" * (limit("LONGEST_SECRET_BYTES") - 2)
    node.add_target("central", "json", receiver.url, bearer_token_file=node.secret("token", longest))
    assert node.run("push", "--once").returncode == 0
    node.secret("token", longest + "t")
    result = node.run("push", "--once")
    assert result.returncode == 1 and "it is too long" in result.stdout
    assert [request.headers["Authorization"] for request in receiver.requests] == [f"Bearer {longest}"]


def test_a_passwords_file(node, receiver):
    longest = "ann:".ljust(limit("LONGEST_SECRET_BYTES") - 2, "p")
    node.add_target("central", "json", receiver.url, basic_auth_file=node.secret("basic", longest))
    assert node.run("push", "--once").returncode == 0
    node.secret("basic", longest + "p")
    result = node.run("push", "--once")
    assert result.returncode == 1 and "it is too long" in result.stdout
    [request] = receiver.requests
    assert base64.b64decode(request.headers["Authorization"].removeprefix("Basic ")).decode() == longest


def test_a_servers_answer(node, stage):
    """The first is read to its end, which keeps the connection. The end of the second never comes."""
    most, connections = limit("http_transport:LONGEST_REPLY_BYTES"), []

    def unfinished(handler):
        handler.send_response(200)
        handler.send_header("Content-Length", str(most + 2))
        handler.end_headers()
        handler.wfile.write(b"x" * (most + 1))
        hang(handler)

    answers = iter([status(200, b"x" * most), unfinished])

    def answer(handler):
        connections.append(handler.connection)
        next(answers, accept)(handler)

    node.add_target("central", "remote-write", stage.receiver(answer).url, interval="200ms", timeout="1h")
    node.start()
    node.wait_for(lambda: len(connections) >= 3, "three requests")
    assert connections[0] is connections[1] and connections[1] is not connections[2]
    assert node.cursor("central").items() >= {"lost": 0, "retries": 0}.items()


def test_prometheuss_url(stage, asker):
    receiver = stage.receiver(status(502))
    longest = receiver.url.ljust(limit("LONGEST_URL"), "x")
    asker.refusal(longest)
    assert "needs a URL such as" in asker.refusal(longest + "x")
    assert [f"http://{receiver.address}{request.path}" for request in receiver.requests] == [
        longest + "/api/v1/query"]


def test_prometheuss_answer(stage, nodelag_release):
    """Its complaint comes last, and is quoted only if all was read."""
    complaint = b'{"status": "error", "errorType": "timeout", "error": "too slow"}'
    for extra, message in enumerate(["could not run a query: too slow", "which is too much to read"]):
        receiver = stage.receiver(status(503, complaint.rjust(limit("LARGEST_ANSWER_BYTES") + extra)))
        assert Asker(nodelag_release).refusal(receiver.url).endswith(message)


def test_the_wait_for_prometheus(stage, asker):
    receiver, most = stage.receiver(status(502)), limit("LONGEST_TIMEOUT_SECONDS")
    assert "HTTP status 502" in asker.refusal(receiver.url, "--timeout", f"{most}s")
    assert "--timeout cannot be" in asker.refusal(receiver.url, "--timeout", f"{most + 1}s")
    assert len(receiver.requests) == 1
