"""The schedulers' scripts, as `meson install` leaves them."""

import shutil
from pathlib import Path

from .command import output_of


class Scripts:
    def __init__(self, build, destdir):
        output_of("meson", "install", "--no-rebuild", "-C", build, env={"DESTDIR": str(destdir)})
        [self.installed] = destdir.glob("**/nodelag/hooks")
        [nodelag] = destdir.glob("**/bin/nodelag")
        self.nodelag = Path("/", nodelag.relative_to(destdir))

    def calling(self, program, directory):
        """A copy of them all in `directory`, with `program` in place of the installed nodelag."""
        copy = shutil.copytree(self.installed, directory / "hooks")
        for script in copy.glob("*/*"):
            text = script.read_text()
            assert text.count(f'"{self.nodelag}"') == 1
            script.write_text(text.replace(str(self.nodelag), str(program)))
        return copy
