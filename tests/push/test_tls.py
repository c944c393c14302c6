"""TLS with a site's CA, and with client certificates."""

import pytest

from .support.certificates import Authority


def test_a_site_ca_is_trusted(node, stage, authority):
    receiver = stage.receiver(tls=authority.server_context())
    node.add_target("central", "influx", receiver.url, ca_file=authority.certificate)
    node.start()
    assert b"nodelag_memory_total_bytes,host=n017 " in receiver.wait_for_requests()[0].body


@pytest.mark.parametrize("one_file", [False, True], ids=["two files", "one file"])
def test_a_client_certificate_is_shown(node, stage, authority, one_file):
    receiver = stage.receiver(tls=authority.server_context(asks_clients=True))
    client = authority.issue("n017")
    files = {"cert_file": client.certificate, "key_file": client.key}
    if one_file:
        both = client.certificate.read_text() + client.key.read_text()
        files = {"cert_file": node.secret("both.pem", both)}
    node.add_target("central", "influx", receiver.url, ca_file=authority.certificate, **files)
    node.start()
    assert receiver.wait_for_requests()[0].client_certificate["subject"] == ((("commonName", "n017"),),)


def test_nothing_goes_to_a_server_that_is_not_the_one_meant(node, stage, authority, tmp_path):
    receivers = {"other-ca": stage.receiver(tls=Authority(tmp_path).server_context()),
                 "other-name": stage.receiver(tls=authority.server_context(valid_for="DNS:other.invalid"))}
    for name, receiver in receivers.items():
        node.add_target(name, "influx", receiver.url, ca_file=authority.certificate)
    node.start()
    for name, receiver in receivers.items():
        node.wait_for_count("retries_total", name)
        assert receiver.requests == [] and node.count("lost_total", name) == 0
