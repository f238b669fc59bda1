"""`seal script`: a mapper and reducer in Python, in Pydoop Script's form or WebMapReduce's."""

import os
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from seal_py.core.batch import Batch, Column
from seal_py.core.errors import InputError, UsageError
from seal_py.core.options import JobOptions, on_its_cluster
from seal_py.core.partition import Partitioner
from seal_py.core.run import Run
from seal_py.core.secrets import masked
from seal_py.core.storage import Location, base_name
from seal_py.core.task import Task
from seal_py.script import messages
from seal_py.script.child import Children, python_command
from seal_py.script.input_split import InputSplit
from seal_py.script.job import (
    INPUT_FILE_SETTING,
    Report,
    UserTasks,
    choose_partitioner,
    run_user_job,
)
from seal_py.script.messages import Description, Done, Failed, Order, Pairs
from seal_py.script.neighbours import imported_neighbours
from seal_py.script.options import ScriptOptions
from seal_py.script.side_files import SideFiles, name_files

# Bytes of pairs that a mapper groups before it sends them. More would only miss the cache.
MAX_HELD_BYTES = 64 << 20
# Records in a message to a reducer, each of which becomes two Python objects there.
MESSAGE_ROWS = 8192


@on_its_cluster
def run_script(
    script: Location,
    inputs: Sequence[Location],
    output: Location,
    job: ScriptOptions | None = None,
    options: JobOptions | None = None,
) -> dict[str, Any]:
    """Run the job in the Python file `script`. Returns the run's record, with its `counters`."""
    script, job = os.fspath(script), job or ScriptOptions()
    name = base_name(script)
    order = Order(
        "describe",
        name,
        script.rpartition(name)[0],
        job.map_fn,
        job.reduce_fn,
        job.combine_fn,
        (job.kv_separator, job.pair_end),
        dict(job.settings),
        partitions=job.num_reducers or 1,
    )

    def prepare(run: Run, files: SideFiles) -> ScriptTasks:
        tasks = ScriptTasks(order, files)
        [found] = run.map("load", [script], tasks.describe).values
        return replace(tasks, partition=_partitioner(found, job))

    files = {**imported_neighbours(script), **name_files([*job.files, f"{script}#{name}"])}
    return run_user_job("script", prepare, inputs, output, job, options or JobOptions(), files)


@dataclass(frozen=True)
class ScriptTasks(UserTasks):
    order: Order
    files: SideFiles
    partition: Partitioner | None = None

    def describe(self, _script: str, task: Task) -> Description:
        found: list[Description] = []
        self._call(self.order, [], task, found.append)
        return found[0]

    def map(self, split: InputSplit, task: Task) -> Report:
        feed = split.open()
        order = self.order._replace(
            role="map" if self.partition else "map-only",
            settings={**self.order.settings, INPUT_FILE_SETTING: masked(feed.url)},
            held_bytes=min(task.budget.memory // 6, MAX_HELD_BYTES),
            input_kind=feed.kind,
            offset=feed.offset,
        )

        def emit(pairs: Pairs) -> None:
            task.emit(Batch(Column.of(pairs.keys), Column.of(pairs.runs)))

        if self.partition:
            return self._call(order, feed.chunks, task, emit, split)
        return self._write_part(order, feed.chunks, task, split)

    def reduce(self, batches: Iterator[Batch], task: Task) -> Report:
        pieces = (
            batch.slice(start, start + MESSAGE_ROWS)
            for batch in batches
            for start in range(0, len(batch), MESSAGE_ROWS)
        )
        feed = (messages.pack(Pairs(list(each.keys), list(each.values))) for each in pieces)
        return self._write_part(self.order._replace(role="reduce"), feed, task)

    def _write_part(
        self,
        order: Order,
        feed: Iterable[bytes | memoryview],
        task: Task,
        split: InputSplit | None = None,
    ) -> Report:
        with task.create() as out:
            report = self._call(order, feed, task, out.write, split)
        return replace(report, part=out.file)

    def _call(
        self,
        order: Order,
        feed: Iterable[bytes | memoryview],
        task: Task,
        take: Callable[[Any], None],
        split: InputSplit | None = None,
    ) -> Report:
        """Run a child to its end. `take` gets all that it sends before its verdict."""
        verdict: Done | Failed | None = None
        status = 0
        place = str(split or (f"part {task.index}" if order.role == "reduce" else "loading"))
        with self.files.folder() as folder:
            children = Children(task, place, folder, {})
            command = python_command("seal_py.script.worker", "main")
            try:
                with closing(children.pipe(command, chain([messages.pack(order)], feed))) as output:
                    for message in messages.unpack(output):
                        if isinstance(message, Done | Failed):
                            verdict = message
                        else:
                            take(message)
            except subprocess.CalledProcessError as error:
                status = error.returncode
        if isinstance(verdict, Failed):
            failure = children.failure(_explain(verdict, order, split))
            raise InputError(str(failure)) if order.role == "describe" else failure
        if status or verdict is None:
            raise children.exit_failure("script", status, " Its work was not done.")
        for name, amount in verdict.counters.items():
            task.count(name, amount)
        return Report(None, verdict.status or children.status, children.log)


def _explain(failed: Failed, order: Order, split: InputSplit | None) -> str:
    if failed.function == "script":
        return f"{order.shown_folder}{order.script} can't be run.\n{failed.traceback}"
    place = f"{split.locate(failed.record)}:" if split and failed.record is not None else "the key"
    return f"The {failed.function} failed on {place} {failed.subject}\n{failed.traceback}"


def _partitioner(found: Description, job: ScriptOptions) -> Partitioner | None:
    if job.num_reducers == 0 or not (found.has_reducer or job.num_reducers or job.total_order):
        return None
    if found.has_partitioner and job.total_order:
        raise UsageError("The script's partitioner chooses the parts. Leave out --total-order.")
    return choose_partitioner(job.num_reducers, job.total_order, found.has_partitioner)
