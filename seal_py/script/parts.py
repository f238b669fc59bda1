"""A job's output folder: `part-00000` and so on, then `_SUCCESS`."""

import re
from typing import Any

from seal_py.core import storage
from seal_py.core.errors import UsageError
from seal_py.core.run import Run
from seal_py.core.work_file import WorkFile

SUCCESS = "_SUCCESS"
# Hidden, so that `cat out/*` gives only the parts.
RECORD = ".seal-job.json"


def is_part(name: str) -> bool:
    return re.fullmatch(r"part-\d{5,}", name) is not None


def data_files(folder: str) -> list[str]:
    """The names in a folder, but for those that Hadoop hides too."""
    return [name for name in storage.list_names(folder) if not name.startswith(("_", "."))]


class Parts:
    """Takes the parts in order. They replace those that the record lists. `-` joins them."""

    def __init__(self, run: Run, output: str) -> None:
        self._run = run
        self._output = output.rstrip("/")
        self._count = 0
        self._refuse_foreign_files()

    def add(self, part: WorkFile | bytes) -> None:
        url = "-" if self._output == "-" else f"{self._output}/{_part_name(self._count)}"
        self._run.outputs.append(url, part)
        self._count += 1

    def finish(self) -> dict[str, Any]:
        """Returns the job's record."""
        if not self._count:
            self.add(b"")
        self._refuse_foreign_files()
        if self._output != "-":
            self._run.outputs.remove(f"{self._output}/{SUCCESS}")  # Before any part goes.
            self._run.outputs.append(f"{self._output}/{SUCCESS}", b"")
        return self._run.write_record({})

    def _refuse_foreign_files(self) -> None:
        if self._output == "-" or not storage.exists(self._output):
            return
        if not storage.is_folder(self._output):
            raise UsageError(
                f"{self._output} is a file, but the last argument names the output folder."
            )
        earlier = self._run.earlier_record()
        for name in data_files(self._output):
            self._run.outputs.check(url := f"{self._output}/{name}")
            if not earlier.wrote(url):
                raise UsageError(
                    f"{self._output} holds {name}, which Seal has no record of having written. "
                    "The last argument is the output folder: name a new one, or empty this one."
                )


def _part_name(number: int) -> str:
    return f"part-{number:05d}"
