"""Running the programs without privileges."""

import os
import pwd
import shutil


class Unprivileged:
    """`nobody` if the tests run as root, and otherwise their own user."""

    def __init__(self, directory):
        self.directory = directory  # theirs; pytest's own folders are closed to other users
        self.uid = os.geteuid()
        self.options = {"cwd": directory}  # for subprocess
        if self.uid == 0:
            nobody = pwd.getpwnam("nobody")
            self.uid = nobody.pw_uid
            self.options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(directory, nobody.pw_uid, nobody.pw_gid)

    def install(self, program):
        """A copy that they can run, wherever the build is."""
        return shutil.copy(program, self.directory)
