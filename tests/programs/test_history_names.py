"""Names with quotes, commas, &, = and invalid UTF-8 leave every form of the history valid."""

import os

from .support.command import findings
from .support.history import History, let_pass

NIC = os.fsdecode(b"e\"t,h&0='\xff")
HOST = os.fsdecode(b"=n\"0,1&7\xfe\x1b")
JOB = "@4711[\"7\",8]&a=b"


def test_of_a_host_an_interface_and_a_job(site, start_site_daemon, nodelag):
    def lose_packets(count):
        site.machine.files |= {f"sys/class/net/{NIC}/statistics/{name}": f"{count}\n"
                               for name in ("rx_packets", "rx_missed_errors")}
        let_pass(daemon, site.machine)

    site.machine.files["proc/sys/kernel/hostname"] = f"{HOST}\n"
    site.publish()
    daemon = start_site_daemon("--root", site.root)
    site.prolog(JOB)
    for count in (0, 100000, 200000):
        lose_packets(count)
    site.epilog(JOB)
    daemon.stop()

    history, host, nic = History(nodelag, site.state_dir), "=n\"0,1&7\\xfe\\x1b", "e\"t,h&0='\\xff"
    document = history.json()
    assert (document["host"], findings(document)) == (host, [("nic_drops", "harm", nic)])
    assert [finding["subject"] for finding in document["recorded_findings"]] == [nic]
    assert [job["job"]["id"] for job in document["jobs"]] == [JOB]

    rows = history.csv()
    assert {row["host"] for row in rows} == {f"'{host}"}
    assert {row["findings"] for row in rows} == {"", f"nic_drops on {nic} (harm)"}
    assert {row["jobs"] for row in rows} - {""} == {f"'{JOB}"}
    text = history.text("--verbose")
    assert all(name in text for name in (host, nic, JOB)) and "\x1b" not in text
