"""The private folder that a user's code runs in, with links to the files that it was given.

Code sees no other file by a relative name. So a job that works here works on a cluster, and a
run knows every file whose change must stop it from resuming.
"""

import os
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from seal_py.core import storage
from seal_py.core.errors import UsageError
from seal_py.core.run import Run
from seal_py.core.side_data import SideData


def name_files(given: Iterable[str]) -> dict[str, str]:
    """Each file's URL, by the name that tasks know it by. A folder brings all that it holds."""
    named: dict[str, str] = {}
    for text in given:
        url, mark, name = text.rpartition("#")
        if not mark or storage.exists(text):
            url, name = text, storage.base_name(text)
        if name in ("", ".", "..") or "/" in name:
            raise UsageError(f"The side file {text} needs a plain name. Write it as PATH#NAME.")
        if storage.is_stream(url):
            raise UsageError(f"The side file {url} is a pipe, but every task must read it.")
        found = {name: url}
        if storage.is_local(url) and Path(url).is_dir():
            paths = sorted(filter(Path.is_file, Path(url).rglob("*")))
            found = {f"{name}/{path.relative_to(url)}": str(path) for path in paths}
        for each, source in found.items():
            if named.setdefault(each, source) != source:
                raise UsageError(f"Two side files are called {each}. Rename one, as PATH#NAME.")
    return named


@dataclass(frozen=True)
class SideFiles:
    home: str
    """The user's working folder. Tasks run in a copy of its path, so `../x` can be linked too."""
    files: dict[str, SideData]
    programs: frozenset[str]

    @classmethod
    def share(cls, run: Run, named: Mapping[str, str]) -> Self:
        files = {name: run.share(url) for name, url in named.items()}
        programs = frozenset(name for name, url in named.items() if os.access(url, os.X_OK))
        return cls(str(Path.cwd()), files, programs)

    @contextmanager
    def folder(self) -> Iterator[str]:
        with tempfile.TemporaryDirectory(prefix="seal-task-", ignore_cleanup_errors=True) as root:
            Path(root + self.home).mkdir(parents=True, exist_ok=True)
            for name, data in self.files.items():
                link = Path(root + os.path.normpath(Path(self.home, name)))
                link.parent.mkdir(parents=True, exist_ok=True)
                link.unlink(missing_ok=True)
                link.symlink_to(data.path())
                if name in self.programs and not os.access(link, os.X_OK):
                    link.chmod(link.stat().st_mode | stat.S_IXUSR)  # A node's copy has no mode.
            yield root + self.home
