"""Credentials reach their target, and nothing else."""

import base64

import pytest

from .support.receiver import accept, status

TOKEN, PASSWORD = "s3cret-t0ken", "s3cret:pa ss"
BASIC = base64.b64encode(f"alice:{PASSWORD}".encode()).decode()


def echo(code, what):
    """Some servers quote what they refuse."""
    def answer(handler):
        header = handler.headers["Authorization"]
        scheme, word = header.split()
        quoted = {"header": header, "word": word,
                  "decoded": base64.b64decode(word).decode() if scheme == "Basic" else word}[what]
        status(code, f"not accepted: {quoted}".encode())(handler)
    return answer


@pytest.mark.parametrize("push_format, key, text, header", [
    ("remote-write", "bearer_token_file", TOKEN + "\n", "Bearer " + TOKEN),
    ("pushgateway", "bearer_token_file", TOKEN + "\r\n", "Bearer " + TOKEN),
    ("influx", "bearer_token_file", TOKEN, "Token " + TOKEN),
    ("influx", "basic_auth_file", f"alice:{PASSWORD}\n", "Basic " + BASIC),
], ids=["bearer", "crlf", "influx-token", "basic"])
def test_the_header(node, receiver, push_format, key, text, header):
    node.add_target("central", push_format, receiver.url, **{key: node.secret("secret", text)})
    node.start()
    assert receiver.wait_for_requests()[0].headers.get_all("Authorization") == [header]


def test_a_new_token_is_used_without_a_restart(node, receiver):
    node.add_target("central", "influx", receiver.url, bearer_token_file=node.secret("token", "old"))
    node.start()
    node.wait_for_count("sent_total", "central")
    node.secret("token.new", "new").replace(node.directory / "token")
    node.wait_for(lambda: receiver.requests[-1].headers["Authorization"] == "Token new", "the new token")
    assert receiver.requests[0].headers["Authorization"] == "Token old"


def test_nothing_is_sent_or_lost_while_the_token_is_missing(node, receiver):
    node.add_target("central", "influx", receiver.url, bearer_token_file=node.directory / "token")
    node.start()
    node.wait_for_count("retries_total", "central")
    assert receiver.requests == []
    node.secret("token.new", TOKEN).replace(node.directory / "token")
    taken = node.drain("central")
    assert node.cursor("central")["sent"] == len(taken)


def test_no_output_or_file_holds_a_secret(node, stage):
    files = [{"bearer_token_file": node.secret("token", TOKEN)},
             {"basic_auth_file": node.secret("basic", f"alice:{PASSWORD}")},
             {"basic_auth_file": node.secret("token-as-user", f"{TOKEN}:")}]
    answers = {"takes": accept, "refuses": echo(401, "word"),
               **{f"quotes-{what}": echo(400, what) for what in ("header", "word", "decoded")}}
    for name, answer in answers.items():
        receiver = stage.receiver(answer)
        for number, keys in enumerate(files):
            node.add_target(f"{name}-{number}", "influx", receiver.url, **keys)
    node.start()
    for name in node.targets:
        node.wait_for(lambda: node.count("up", name) is not None, f"an answer from {name}")
    shown = [node.daemon.metrics().text, *node.daemon.log(), *node.pusher.log()]
    node.stop_pusher()
    for command in (["config"], ["config", "--json"], ["push", "--once"], ["push", "--once", "--json"]):
        result = node.run(*command)
        assert "refuses-" in result.stdout
        shown += [result.stdout, result.stderr]
    shown += [path.read_text(errors="replace") for path in node.state_dir.rglob("*") if path.is_file()]
    assert [text for text in shown if "s3cret" in text or BASIC in text] == []


@pytest.mark.parametrize("keys", [
    {"url": "http://alice:s3cret@127.0.0.1:9/"}, {"url": "http://127.0.0.1:9/write?u=alice&p=s3cret"},
    {"proxy": "http://alice:s3cret@127.0.0.1:9"}, {"bearer_token_file": "s3cret"},
], ids=["userinfo", "query", "proxy", "token-for-its-file"])
def test_a_secret_in_the_configuration_is_refused_and_not_repeated(node, receiver, keys):
    node.targets["central"] = {"format": "influx", "url": receiver.url} | keys
    for command in (["config"], ["push", "--once"]):
        result = node.run(*command)
        assert result.returncode == 3 and "nodelag.conf:" in result.stderr
        assert "s3cret" not in result.stdout + result.stderr


def test_only_a_configured_proxy_is_used(node, stage):
    proxy, direct, behind = (stage.receiver() for _ in range(3))
    node.add_target("direct", "influx", direct.url)
    node.add_target("behind", "influx", behind.url, proxy=f"http://{proxy.address}")
    node.start_daemon()
    node.start_pusher({"http_proxy": f"http://{proxy.address}", "no_proxy": "", "NO_PROXY": ""})
    for name in node.targets:
        node.wait_for_count("sent_total", name)
    assert {request.path for request in proxy.requests} == {behind.url}
    assert direct.requests and not behind.requests
