"""`seal stream`: any programs as mapper and reducer, by Hadoop Streaming's protocol."""

import os
import re
import shlex
import subprocess
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from seal_py.core.batch import Batch
from seal_py.core.errors import UsageError
from seal_py.core.options import JobOptions, on_its_cluster
from seal_py.core.partition import Partitioner
from seal_py.core.run import Run
from seal_py.core.secrets import masked
from seal_py.core.shuffle import SORT_BYTES_PER_ROW
from seal_py.core.sorting import sorted_pieces
from seal_py.core.storage import Location
from seal_py.core.task import Task
from seal_py.script._lines import key_lines
from seal_py.script.child import Children, python_command
from seal_py.script.input_split import Feed, InputSplit
from seal_py.script.job import (
    INPUT_FILE_SETTING,
    Report,
    UserTasks,
    choose_partitioner,
    run_user_job,
)
from seal_py.script.options import StreamOptions, field_rules
from seal_py.script.side_files import SideFiles, name_files
from seal_py.script.text import whole_lines

# Bytes of a program's output that become one batch, so that its cost is shared by many lines.
BATCH_BYTES = 1 << 17
# Any program's failure fails its pipeline, unless it was only cut off by the likes of `head`.
_FORGIVE_CUT_OFF = """trap '[[ "$? ${PIPESTATUS[-1]}" = "141 0" && $- != *e* ]] && exit 0' EXIT"""
_GREP_ADVICE = " grep does so when no line matches; write { grep WORD || [ $? = 1 ]; } instead."


@on_its_cluster
def run_stream(
    inputs: Sequence[Location],
    output: Location,
    job: StreamOptions,
    options: JobOptions | None = None,
) -> dict[str, Any]:
    """Run `job`'s commands. Returns the run's record, with its `counters`."""
    partition = _partitioner(job)
    named = _files_named_in([job.mapper, job.combiner or "", job.reducer or ""])
    files = {name: name for name in named if not name.startswith("/")} | name_files(job.files)

    def prepare(_run: Run, shared: SideFiles) -> StreamTasks:
        return StreamTasks(job, shared, partition)

    options = options or JobOptions()
    return run_user_job("stream", prepare, inputs, output, job, options, files, named)


@dataclass(frozen=True)
class StreamTasks(UserTasks):
    job: StreamOptions
    files: SideFiles
    partition: Partitioner | None

    def map(self, split: InputSplit, task: Task) -> Report:
        feed, command = split.open(), self.job.mapper
        lines: Iterable[bytes | memoryview] = _counted(_plain_lines(feed), task, "map input lines")
        if feed.kind == "bam":
            to_sam = shlex.join(python_command("seal_py.script.records", "print_sam"))
            lines, command = feed.chunks, f"{to_sam} | {shlex.join(_bash(command))}"
        with (
            self._children(task, str(split), {INPUT_FILE_SETTING: masked(feed.url)}) as children,
            closing(_shell(children, "mapper", command, lines)) as printed,
        ):
            output = _counted(printed, task, "map output lines")
            if self.partition is None:
                return _write_part(output, task, children)
            batches = self._keyed(output)
            if self.job.combiner:
                batches = self._combined(self.job.combiner, batches, task, children)
            for batch in batches:
                task.emit(batch)
            return Report(None, children.status, children.log)

    def reduce(self, batches: Iterator[Batch], task: Task) -> Report:
        with (
            self._children(task, f"part {task.index}", {}) as children,
            closing(_shell(children, "reducer", self.job.reducer or "cat", _text(batches))) as out,
        ):
            return _write_part(_counted(out, task, "reduce output lines"), task, children)

    def _combined(
        self, combiner: str, batches: Iterator[Batch], task: Task, children: Children
    ) -> Iterator[Batch]:
        while held := _take(batches, task.budget.memory // 4):
            lines = _text(sorted_pieces(held, BATCH_BYTES))
            with closing(_shell(children, "combiner", combiner, lines)) as printed:
                yield from self._keyed(printed)
            held.clear()

    def _keyed(self, texts: Iterable[bytes]) -> Iterator[Batch]:
        job = self.job
        separators = os.fsencode(job.field_separator), os.fsencode(job.reducer_separator)
        sort_by, partition_by = (
            np.array(field_rules(text), np.intc).reshape(-1, 4)
            for text in (job.sort_by, job.partition_by)
        )
        for text in texts:
            yield key_lines(
                text, job.key_fields, *separators, sort_by, partition_by, job.num_reducers or 1
            )

    @contextmanager
    def _children(self, task: Task, place: str, facts: dict[str, str]) -> Iterator[Children]:
        settings = {**self.job.settings, **facts, "mapreduce.task.partition": str(task.index)}
        variables = {re.sub(r"\W", "_", name, flags=re.A): text for name, text in settings.items()}
        # Keys are sorted as bytes, so `sort`, `uniq` and `join` must compare them in the same way.
        variables.setdefault("LC_COLLATE", "C")
        with self.files.folder() as folder:
            path = f"{variables.get('PATH') or os.environ.get('PATH', os.defpath)}:."
            yield Children(task, place, folder, {**variables, "PATH": path})


def _shell(
    children: Children, role: str, command: str, feed: Iterable[bytes | memoryview]
) -> Generator[bytes, None, None]:
    """The command's output, in whole lines."""
    try:
        with closing(children.pipe(_bash(command), feed)) as output:
            for lines in whole_lines(_gathered(output), f"The {role}'s output"):
                yield lines if lines.endswith(b"\n") else lines + b"\n"
    except subprocess.CalledProcessError as error:
        advice = _GREP_ADVICE if error.returncode == 1 and "grep" in command else ""
        failure = children.exit_failure(role, error.returncode, advice)
        # Bash quotes the line that it can't parse, and the first starts with our own words.
        raise type(failure)(str(failure).replace(f"{_FORGIVE_CUT_OFF}; ", "")) from None


def _bash(command: str) -> list[str]:
    return ["bash", "-o", "pipefail", "-c", f"{_FORGIVE_CUT_OFF}; {command}"]


def _gathered(chunks: Iterable[bytes]) -> Iterator[bytes]:
    held = bytearray()
    for chunk in chunks:
        held += chunk
        if len(held) >= BATCH_BYTES:
            yield bytes(held)
            held.clear()
    yield bytes(held)


def _plain_lines(feed: Feed) -> Iterator[bytes]:
    """The feed's text, with every line ending in a line feed alone."""
    for chunk in feed.chunks:
        lines = bytes(chunk)
        if b"\r" in lines:
            lines = lines.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield lines if lines.endswith(b"\n") else lines + b"\n"


def _counted(texts: Iterable[bytes], task: Task, counter: str) -> Iterator[bytes]:
    for text in texts:
        task.count(counter, int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n"))))
        yield text


def _text(batches: Iterable[Batch]) -> Iterator[memoryview]:
    return (batch.values.data.data for batch in batches)


def _take(batches: Iterator[Batch], memory: int) -> list[Batch]:
    taken = []
    while memory > 0 and (batch := next(batches, None)):
        taken.append(batch)
        memory -= batch.nbytes + SORT_BYTES_PER_ROW * len(batch)
    return taken


def _write_part(texts: Iterable[bytes], task: Task, children: Children) -> Report:
    with task.create() as out:
        for text in texts:
            out.write(text)
    return Report(out.file, children.status, children.log)


def _partitioner(job: StreamOptions) -> Partitioner | None:
    sorts = job.reducer or job.num_reducers or job.total_order or job.sort_by
    if job.num_reducers == 0 or not sorts:
        if job.combiner and job.num_reducers is None:
            raise UsageError("A combiner needs a reducer. Add --reducer.")
        return None
    # A program sees a whole part, so what it prints may depend on how many there are.
    return choose_partitioner(job.num_reducers or 1, job.total_order, bool(job.partition_by))


def _files_named_in(commands: Iterable[str]) -> list[str]:
    """The words that name a local file, such as `map.py` in `python3 map.py`."""
    words: list[str] = []
    for command in commands:
        lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        with suppress(ValueError):  # The shell will explain an unclosed quote.
            words.extend(lexer)
    read = [word for before, word in zip(["", *words], words, strict=False) if ">" not in before]
    names = dict.fromkeys(name for word in read for name in (word, word.partition("=")[2]))
    return [name for name in names if os.path.isfile(name) and not name.startswith("/dev/")]  # noqa: PTH113
