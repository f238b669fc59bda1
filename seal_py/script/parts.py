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
        url = "-" if self._output == "-" else f"{self._output}/{_part_name(self._count)}"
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
        # A run that was killed while it published has left its own parts without that mark.
        if not self._run.remember("may-replace", lambda: self._is_a_jobs(names)):
            raise UsageError(
                f"{self._output} holds {names[-1]}, which is not part of a finished job's output. "
                "Remove it, or name a new output folder."
            )
        return names

    def _is_a_jobs(self, names: list[str]) -> bool:
        """A job numbers its parts from 0 without a gap, and then marks them as finished."""
        in_a_row = names == [_part_name(number) for number in range(len(names))]
        return not names or (in_a_row and storage.exists(f"{self._output}/{SUCCESS}"))


def _part_name(number: int) -> str:
    return f"part-{number:05d}"
