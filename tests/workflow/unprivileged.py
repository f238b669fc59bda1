"""A user without root, who has a home in a folder of the test's own.

Tests may run as root, with Python in root's home. The user then gets a copy of what it can't reach.
"""

import os
import shutil
import stat
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support import PROJECT

# It needs no account, and has none in a container either.
USER_ID = 54321
_NOT_NEEDED = shutil.ignore_patterns("site-packages", "test", "config-*", "*.opt-?.pyc", "*.a")


class User:
    def __init__(self, folder):
        self.folder, self.home = folder, folder / "home"
        self.home.mkdir()
        self._python, self._ids = sys.executable, {}
        self._environment = {"HOME": self.home, "TMPDIR": self.home, "USER": "someone"}
        self._environment |= {"PATH": os.defpath, "REF_PATH": os.devnull}
        if os.geteuid() == 0:
            os.chown(self.home, USER_ID, USER_ID)
            self._ids = {"user": USER_ID, "group": USER_ID, "extra_groups": []}
            self._bring_python()

    def start(self, *arguments):
        """Start Python in the user's home."""
        return subprocess.Popen(
            [self._python, *map(str, arguments)],
            cwd=self.home,
            env=self._environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **self._ids,
        )

    def seal(self, *arguments):
        return output_of(self.start("-m", "seal_py", *arguments))

    def _bring_python(self):
        base, self._python = Path(sys.base_prefix), Path(sys.executable).resolve()
        if not _is_open_to_all(base):
            copy = self.folder / "python"
            library = Path(sysconfig.get_path("stdlib"))
            shutil.copytree(library, copy / library.relative_to(base), ignore=_NOT_NEEDED)
            for shared in library.parent.glob("libpython*.so.*"):
                shutil.copy(shared, copy / shared.relative_to(base))
            (copy / "bin").mkdir()
            self._python = shutil.copy(self._python, copy / "bin")
            self._environment["LD_LIBRARY_PATH"] = copy / library.parent.relative_to(base)
        packages = [Path(each) for each in sys.path if each.endswith("-packages")]
        places = [self._reachable(PROJECT / "seal_py").parent, *map(self._reachable, packages)]
        self._environment["PYTHONPATH"] = os.pathsep.join(map(str, places))

    def _reachable(self, folder):
        if _is_open_to_all(folder):
            return folder
        return shutil.copytree(folder, self.folder / "copies" / folder.relative_to("/"))


@contextmanager
def unprivileged_user():
    """pytest's own folders are private, so the user's is apart from those."""
    parent = tempfile.gettempdir()
    usual = os.umask(0o022)
    try:
        with tempfile.TemporaryDirectory(dir=parent if _is_open_to_all(parent) else "/tmp") as name:
            Path(name).chmod(0o755)
            yield User(Path(name))
    finally:
        os.umask(usual)


def output_of(process):
    """What a process prints, which must succeed."""
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    return output


def _is_open_to_all(folder):
    folder = Path(folder).resolve()
    return all(each.stat().st_mode & stat.S_IXOTH for each in (folder, *folder.parents))
