"""A job's output folder: `part-00000` and so on, then `_SUCCESS`."""

import re

from seal_py.core import storage
from seal_py.core.errors import UsageError
from seal_py.core.run import Run
from seal_py.core.work_file import WorkFile

SUCCESS = "_SUCCESS"


def is_part(name: str) -> bool:
    return re.fullmatch(r"part-\d{5,}", name) is not None


def data_files(folder: str) -> list[str]:
    """The names in a folder, but for those that Hadoop hides too."""
    return [name for name in storage.list_names(folder) if not name.startswith(("_", "."))]


class Parts:
    """Takes the parts in order. They replace an earlier job's, but nothing else. `-` joins them."""

    def __init__(self, run: Run, output: str) -> None:
        self._run = run
        self._output = output.rstrip("/")
        self._count = 0
        self._old = [] if output == "-" else self._old_parts()

    def add(self, part: WorkFile | bytes) -> None:
        url = "-" if self._output == "-" else f"{self._output}/part-{self._count:05d}"
        self._run.outputs.append(url, part)
        self._count += 1

    def finish(self) -> None:
        if not self._count:
            self.add(b"")
        if self._output != "-":
            for name in (SUCCESS, *self._old):
                self._run.outputs.remove(f"{self._output}/{name}")
            self._run.outputs.append(f"{self._output}/{SUCCESS}", b"")

    def _old_parts(self) -> list[str]:
        if storage.exists(self._output) and not storage.is_folder(self._output):
            raise UsageError(
                f"{self._output} is a file, but the last argument names the output folder."
            )
        names = data_files(self._output)
        for name in names:
            if not is_part(name):
                raise UsageError(
                    f"{self._output} holds {name}, which no job wrote. Name a new output folder."
                )
            self._run.outputs.check(f"{self._output}/{name}")
        return names
