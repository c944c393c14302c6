"""Secrets, and the options of `compare --prometheus`, at each limit and one past it."""

from programs.support.limits import limit

from .support.receiver import status


def test_a_tokens_file(node, receiver):
    longest = "t" * (limit("LONGEST_SECRET_BYTES") - 2)
    node.add_target("central", "json", receiver.url, bearer_token_file=node.secret("token", longest))
    assert node.run("push", "--once").returncode == 0
    node.secret("token", longest + "t")
    result = node.run("push", "--once")
    assert result.returncode == 1 and "it is too long" in result.stdout
    assert [request.headers["Authorization"] for request in receiver.requests] == [f"Bearer {longest}"]


def test_prometheuss_url(stage, asker):
    receiver = stage.receiver(status(502))
    longest = receiver.url.ljust(limit("LONGEST_URL"), "x")
    asker.refusal(longest)
    assert "needs a URL such as" in asker.refusal(longest + "x")
    assert [f"http://{receiver.address}{request.path}" for request in receiver.requests] == [
        longest + "/api/v1/query"]


def test_the_wait_for_prometheus(stage, asker):
    receiver, most = stage.receiver(status(502)), limit("LONGEST_TIMEOUT_SECONDS")
    assert "HTTP status 502" in asker.refusal(receiver.url, "--timeout", f"{most}s")
    assert "--timeout cannot be" in asker.refusal(receiver.url, "--timeout", f"{most + 1}s")
    assert len(receiver.requests) == 1
