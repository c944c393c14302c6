"""`meson install`, and the unit that it installs."""

import os
from pathlib import Path

import pytest

from .support.command import execute, output_of

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD_SECONDS = 600


class Installation:
    """A build whose prefix and sysconfdir are temporary folders, so that it can also be run from there."""

    def __init__(self, directory):
        self.build = directory / "build"
        self.prefix = directory / "prefix"
        self.config = directory / "settings/nodelag/nodelag.conf"
        output_of("meson", "setup", self.build, REPOSITORY, "--buildtype=plain", "-Dtests=disabled",
                  f"--prefix={self.prefix}", f"--sysconfdir={self.config.parents[1]}", timeout=BUILD_SECONDS)
        output_of("meson", "compile", "-C", self.build, timeout=BUILD_SECONDS)

    def install(self, destdir=""):
        output_of("meson", "install", "--no-rebuild", "-C", self.build, env={"DESTDIR": str(destdir)})


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("install"))


def below(destdir, path):
    return destdir / path.relative_to("/")


def test_everything_goes_below_destdir(installation, tmp_path):
    outside = set(installation.build.parent.iterdir())
    installation.install(tmp_path)
    assert set(installation.build.parent.iterdir()) == outside

    prefix, config = below(tmp_path, installation.prefix), below(tmp_path, installation.config)
    files = {path for path in tmp_path.rglob("*") if path.is_file()}
    assert files >= {config} | {prefix / name for name in (
        "bin/nodelag", "sbin/nodelagd", "lib/systemd/system/nodelagd.service", "lib/sysusers.d/nodelag.conf",
        "share/man/man1/nodelag.1", "share/man/man5/nodelag.conf.5", "share/man/man8/nodelagd.8")}
    assert [path for path in files if prefix not in path.parents and config.parent not in path.parents] == []
    assert config.read_text() == (REPOSITORY / "etc/nodelag.conf").read_text()
    assert (config.parent / "conf.d").is_dir()
    unit = (prefix / "lib/systemd/system/nodelagd.service").read_text()
    assert f"\nExecStart={installation.prefix}/sbin/nodelagd\n" in unit


def test_installing_again_keeps_what_the_admin_changed(installation, tmp_path):
    installation.install(tmp_path)
    config = below(tmp_path, installation.config)
    config.write_text("[daemon]\ninterval = 7s\n")
    installation.install(tmp_path)
    assert config.read_text() == "[daemon]\ninterval = 7s\n"


def test_the_installed_command_reads_sysconfdir_where_all_is_optional(installation):
    installation.install()
    nodelag, drop_in = installation.prefix / "bin/nodelag", installation.config.parent / "conf.d/site.conf"
    installation.config.write_text("[daemon]\ninterval = 7s\n")
    assert f"; {installation.config}:2\n" in output_of(nodelag, "config")

    installation.config.unlink()
    drop_in.write_text("[daemon]\ninterval = 8s\n")
    assert f"; {drop_in}:2\n" in output_of(nodelag, "config")

    drop_in.unlink()
    drop_in.parent.rmdir()
    assert output_of(nodelag, "config") == output_of(nodelag, "config", "--config", os.devnull)


def test_systemd_accepts_the_unit(installation):
    installation.install()
    result = execute("systemd-analyze", "verify", installation.prefix / "lib/systemd/system/nodelagd.service",
                     env={"MANPATH": f"{installation.prefix}/share/man"})
    # It also reports on the machine's own units, and exits with 0 on a key that it does not know.
    assert [line for line in result.stderr.splitlines() if "nodelag" in line] == []
    assert result.returncode == 0
