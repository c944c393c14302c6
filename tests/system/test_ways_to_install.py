"""The .deb's life on a node, an installation from source, and the packages' contents."""

from . import guide
from .builds import VERSION, run
from .node import verdicts

UNITS = "nodelagd.service nodelag-clean.socket"
CONFFILE = "/etc/nodelag/nodelag.conf"
FOR_PROMETHEUS = ("prometheus/alerts.yml", "prometheus/scrape.yml", "grafana/nodelag.json")


def states(node):
    return node.run(f"systemctl is-active {UNITS}", check=False).stdout.split()


def test_the_deb_is_upgraded_under_a_job_and_then_removed_and_purged(node):
    assert states(node) == ["active", "active"]
    assert node.output("systemctl is-enabled nodelagd") == "enabled"
    node.undo.callback(node.uninstall)
    job = node.submit()
    started, daemon = job.report()["job"]["started_unix_seconds"], node.property("MainPID")

    node.run(f"echo '# Ours.' >>{CONFFILE}; dpkg --force-confold --install {node.builds.newer_deb.result()}")
    assert node.output("dpkg-query --show --showformat='${Version}' nodelag") == f"{VERSION}+1"
    assert states(node) == ["active", "active"]
    assert node.property("MainPID") != daemon
    assert node.output(f"tail -n 1 {CONFFILE}") == "# Ours."
    assert abs(job.report()["job"]["started_unix_seconds"] - started) < 1
    assert len(verdicts(job.finish())) == 1

    node.run("dpkg --remove nodelag")
    assert states(node) == ["inactive", "inactive"]
    assert not node.succeeds("pgrep nodelag")
    assert node.output(f"tail -n 1 {CONFFILE}") == "# Ours."

    node.run("rm /etc/nodelag/conf.d/00-tests.conf; dpkg --purge nodelag")
    node.installed = None
    assert node.output("find /etc /run /usr /var/lib -xdev -name '*nodelag*' ! -path '/run/systemd/*'") == ""


def test_installed_from_source_it_cleans_between_jobs(any_node):
    node = any_node
    node.install_from_source()
    assert states(node) == ["active", "active"]
    assert node.output(f"readlink /proc/{node.property('MainPID')}/exe") == "/usr/local/sbin/nodelagd"
    assert "there is no [push.NAME]" in node.output("nodelag push 2>&1"), "it must find the pusher's program"
    node.forget_files()
    node.configure(guide.block("[clean]"))
    job = node.submit()
    job.fill_with_cache()
    assert node.cache_mib() > 300
    assert len(verdicts(job.finish())) == 1
    assert node.cache_mib() < 60
    cleanup = job.report()["cleanups"][-1]
    assert (cleanup["job"], cleanup["outcome"]) == (job.id, "cleaned")


def test_lintian_has_no_complaint(builds):
    result = builds.lintian.result()
    assert result.returncode == 0, result.stdout


def comparable(paths):
    """Debian has its units in /lib and compresses the man pages. Each format has its own place for docs."""
    names = {path.removeprefix("/usr/local").removeprefix("/usr").removesuffix(".gz") for path in paths}
    return {name for name in names if not name.startswith(("/share/doc/", "/share/licenses/", "/lib/.build"))}


def test_both_packages_hold_all_that_meson_installs(builds):
    tree = builds.from_source.result()
    installed = comparable(f"/{path.relative_to(tree)}" for path in tree.rglob("*") if path.is_file())
    assert {"/bin/nodelag", "/sbin/nodelagd", "/sbin/nodelag-clean", "/etc/nodelag/nodelag.conf"} <= installed
    assert {f"/share/nodelag/{name}" for name in FOR_PROMETHEUS} <= installed

    deb = run("dpkg-deb", "--contents", builds.deb.result()).stdout.splitlines()
    assert comparable(line.split()[-1][1:] for line in deb if line.startswith("-")) == installed
    rpm = query(builds, "--list", "--verbose").splitlines()
    assert comparable(line.split()[-1] for line in rpm if line.startswith("-")) == installed


def query(builds, *options):
    package = builds.rpm.result()
    return run("rpm", f"--dbpath={package.parent}/database", "--query", "--package", *options, package).stdout


def test_the_packages_have_the_projects_version_and_keep_the_admins_settings(builds):
    assert run("dpkg-deb", "--field", builds.deb.result(), "Version").stdout == f"{VERSION}\n"
    assert run("dpkg-deb", "--info", builds.deb.result(), "conffiles").stdout == f"{CONFFILE}\n"
    assert query(builds, "--queryformat=%{VERSION}") == VERSION
    assert f"cn {CONFFILE}\n" in query(builds, "--queryformat=[%{FILEFLAGS:fflags} %{FILENAMES}\n]")
