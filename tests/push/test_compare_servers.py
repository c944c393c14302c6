"""How `nodelag compare --prometheus` reaches a server, and what it says when that goes wrong."""

import base64
import json
import time

import pytest

from programs.support.command import Command, output_of
from programs.support.comparing import result_of

from .support.past import Past
from .support.receiver import endless_body, hang, reset, status
from .support.servers import HOST, Prometheus, ports

PASSWORD = "open-sesame"


class Special(Prometheus):
    def __init__(self, directory, *flags, config="{}"):
        super().__init__(directory, config)
        self.flags = flags

    def argv(self):
        return [*super().argv(), *self.flags]

    def is_ready(self):
        return "Server is ready" in (self.directory / "log").read_text()


def fill(prometheus):
    past, now = Past(), int(time.time())
    for name in ("n1", "n2"):
        past.add_node(name, range(now - 120, now, 15))
    past.write(prometheus)
    return prometheus


def restart(prometheus, *flags):
    prometheus.stop()
    (prometheus.directory / "log").unlink()
    prometheus.flags = flags
    prometheus.start()


@pytest.fixture(scope="module")
def prefixed(module_stage):
    prometheus = module_stage.server(Special, "--web.route-prefix=/a/prom")
    prometheus.url = f"http://{prometheus.address}/a/prom/api/v1/write"
    return fill(prometheus).address


@pytest.mark.parametrize("url", [
    "http://{}/a/prom", "http://{}/a/prom/", "{}/a/prom", "HTTP://{}/a/prom/api/v1/write",
    "http://{}/a/prom/graph?g0.expr=up&g0.tab=1#x", "http://{}/a/prom/api/v1/query?query=up"])
def test_a_url_may_be_as_it_was_pasted(prefixed, asker, url):
    assert asker.compare(url.format(prefixed))["hosts"] == 2


def test_a_wrong_path_scheme_or_port(prefixed, asker):
    assert "HTTP status 404; give the URL of Prometheus itself" in asker.refusal(prefixed)
    assert asker.refusal(f"https://{prefixed}/a/prom").endswith("it may speak plain http://")
    closed = f"http://{HOST}:{next(ports)}"
    assert asker.refusal(closed).startswith(f"cannot ask {closed}: Failed to connect")


def test_https_with_a_password_from_netrc(stage, asker, authority, tmp_path):
    prometheus, identity = fill(stage.server(Special)), authority.issue("server")
    hashed = output_of("perl", "-e", "print crypt($ARGV[0], '$2b$04$' . '.' x 22)", PASSWORD)
    restart(prometheus, "--web.config.file", prometheus.write("web.yml", json.dumps({
        "tls_server_config": {"cert_file": str(identity.certificate), "key_file": str(identity.key)},
        "basic_auth_users": {"ann": hashed}})))
    url, netrc = f"https://{prometheus.address}", tmp_path / ".netrc"
    env = {"HOME": str(tmp_path), "NETRC": "", "CURL_CA_BUNDLE": str(authority.certificate)}
    assert "CURL_CA_BUNDLE can name" in asker.refusal(url)
    assert "only https://" in asker.refusal(prometheus.address)
    assert "401; it needs a login and password" in asker.refusal(url, env=env)

    netrc.write_text(f"machine {HOST} login ann password not-{PASSWORD}\n")
    message = asker.refusal(url, env=env)
    assert "401" in message and PASSWORD not in message
    netrc.write_text(f"machine {HOST} login ann password {PASSWORD}\n")
    assert asker.compare(url, env=env)["hosts"] == 2


def test_a_query_that_the_server_refuses(stage, asker):
    prometheus = fill(stage.server(Special, "--query.max-samples=1"))
    assert "could not run a query: query processing would load too many" in asker.refusal(prometheus.url)


def test_a_warning_is_shown_once_and_the_comparison_goes_on(stage, asker):
    store = stage.receiver(status(500, b"the store is down"))
    config = json.dumps({"remote_read": [{"url": store.url, "read_recent": True}]})
    process = asker.run(fill(stage.server(Prometheus, config)).url, "--json")
    [line] = process.stderr.splitlines()
    assert " warns: " in line and "the store is down" in line
    assert result_of(process)["hosts"] == 2


@pytest.mark.parametrize("answer, message", [
    (status(200, b"<html>Sign in</html>"), "does not answer as Prometheus does"),
    (status(204), "does not answer as Prometheus does"),
    (status(200, b'{"status": "success", "data": {"result": [{"metr'), "does not answer as Prometheus does"),
    (status(200, b'{"status": "success", "data": {"result": [7, {"metric": [], "value": [1]}]}}'),
     "has no samples"),
    (status(503, b'{"status": "error", "errorType": "timeout", "error": "two\\nlines\\u001b"}'),
     "could not run a query: two\\x0alines\\x1b"),
    (status(502, b"<html>Bad gateway</html>"), "answered with HTTP status 502"),
    (status(302, Location="/login"), "redirects are not followed"),
    (reset, "cannot ask"),
    (endless_body(200), "answered with more than 32")])
def test_answers_that_a_sound_prometheus_never_gives(stage, asker, answer, message):
    receiver = stage.receiver(answer)
    assert message in asker.refusal(receiver.url)
    assert [(request.method, request.path) for request in receiver.requests] == [("POST", "/in/api/v1/query")]


def test_a_server_that_hangs(stage, asker):
    assert "did not answer within" in asker.refusal(stage.receiver(hang).url, "--timeout", "300ms")


@pytest.mark.parametrize("code", [400, 401, 500])
def test_a_gateway_that_repeats_the_credentials_is_not_quoted(stage, asker, tmp_path, code):
    def repeat(handler):
        status(code, json.dumps({"error": handler.headers["Authorization"] + PASSWORD}).encode())(handler)
    receiver, netrc = stage.receiver(repeat), tmp_path / "netrc"
    netrc.write_text(f"machine {HOST} login ann password {PASSWORD}\n")
    message = asker.refusal(receiver.url, env={"NETRC": str(netrc)})
    encoded = base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
    assert receiver.requests[0].headers["Authorization"] == f"Basic {encoded}"
    assert str(code) in message and PASSWORD not in message and encoded not in message


@pytest.mark.parametrize("url, options, message", [
    (f"http://ann:{PASSWORD}@{{}}", (), "put them in ~/.netrc"),
    ("ftp://{}", (), "needs a URL such as"),
    ("", (), "needs a URL such as"),
    ("{}", ("--since", "soon"), "--since cannot be 'soon'"),
    ("{}", ("--since", "1h", "--until", "2h"), "which is after --until"),
    ("{}", ("--since", "1h", "--until", "1h"), "leaves no time"),
    ("{}", ("--timeout", "0"), "--timeout cannot be '0'"),
    ("{}", ("--job", ""), "--job needs"),
    ("{}", ("4711",), "a job is chosen with --job")])
def test_bad_usage_asks_nothing(receiver, asker, url, options, message):
    said = asker.refusal(url.format(receiver.address), *options)
    assert message in said and PASSWORD not in said and receiver.requests == []


def test_a_job_needs_a_server(nodelag):
    assert "go with --prometheus" in Command(nodelag).refusal("compare", "--job", "7", "-")


def test_only_the_companion_loads_libcurl(nodelag_release):
    libraries = output_of("ldd", nodelag_release)
    assert "libjson-c" in libraries and "libcurl" not in libraries
