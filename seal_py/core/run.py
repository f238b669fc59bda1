"""A run: the stages of one command, with one work folder, and outputs committed on success."""

import hashlib
import json
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, TypeVar

from seal_py import __version__
from seal_py.core import storage
from seal_py.core.budget import Budget
from seal_py.core.errors import LostWork, SealError, explain_os_error
from seal_py.core.executors import open_executor
from seal_py.core.executors.threads import ThreadExecutor
from seal_py.core.job_record import RECORD_FORMAT, JobRecord, RecordFile, record_text
from seal_py.core.locality import locality
from seal_py.core.map_reduce import MapReduce
from seal_py.core.options import LEAST_TASK_MEMORY, PROCESS_MEMORY, JobOptions
from seal_py.core.outputs import Outputs
from seal_py.core.remote import using_cluster
from seal_py.core.secrets import masked
from seal_py.core.side_data import SideData
from seal_py.core.versions import Inputs
from seal_py.core.work_folder import (
    WORK_FORMAT,
    WorkFolder,
    choose_work_folder,
    claim_work_folder,
)

T = TypeVar("T")

# Bytes. What `PROCESS_MEMORY` leaves for a plan.
NEGLIGIBLE_BYTES = 16 << 20


class Run(MapReduce):
    """`Run(...).perform(plan)` calls `plan(run)`, which runs stages and names the outputs.

    Finished tasks are reused while the inputs, the version and the `repr` of `settings` are the
    same, so `settings` must hold every option that changes what a task makes. `output` is the
    main file or folder, beside which the work folder goes. `many_inputs` are like `inputs`, but
    too many to open each for a sample of its content. `record` is where `write_record` writes.
    """

    def __init__(
        self,
        name: str,
        options: JobOptions,
        *,
        inputs: Sequence[str],
        output: str | None,
        settings: object = None,
        many_inputs: Sequence[str] = (),
        record: str | RecordFile | None = None,
    ) -> None:
        super().__init__(name, options)
        self.notes: list[str] = []
        self._output = output
        self._settings = settings
        self._record = RecordFile(record) if isinstance(record, str) else record
        if self._record and output and storage.is_stream(output) and output != self._record.url:
            self._record = None  # Nothing can lie beside a pipe.
        self._folder = choose_work_folder(name, output, options.work_dir)
        self._reads_a_pipe = any(map(storage.is_stream, inputs))
        self._resumable = not (self._reads_a_pipe or output is None or storage.is_stream(output))
        self._started, self._cpu_at_start = time.monotonic(), time.thread_time()
        with using_cluster(options.cluster), _explaining():
            self._inputs = Inputs(inputs, many_inputs)
            md5_threads = options.threads if options.md5 else 0
            self.outputs = Outputs(name, [*inputs, *many_inputs], self._folder, md5_threads)
            if output is not None:
                self.outputs.check(output)
                storage.exists(output)  # Fails now if its storage is out of reach.

    def perform(self, plan: Callable[["Run"], T]) -> T:
        """`plan` is called again if work files are lost, and then skips the tasks still whole."""
        with (
            _explaining(),
            using_cluster(self.options.cluster),
            claim_work_folder(self._folder, self._output) as check_claim,
            open_executor(self.options) as self.executor,
        ):
            self._work = WorkFolder(
                self._folder, self._identity(), self.executor, self.options.progress, check_claim
            )
            return self._perform_and_tidy(plan)

    def share(self, url: str) -> SideData:
        """A file for every task to map."""
        return self.executor.share(storage.absolute(url), self._work.scratch)

    def share_bytes(self, name: str, content: bytes | memoryview | Iterator[bytes]) -> SideData:
        """Content that an earlier stage led to, for every task to map."""
        url = self._work.side_url(self._scoped(name))
        storage.write_atomically(url, content)
        return self.share(url)

    def set_aside(self, size: int, what: str) -> None:
        """Memory that the plan holds for `what`. Tasks get less, or the user is told the least."""
        self._aside[what] = size
        total, cap = sum(self._aside.values()), self.options.memory
        if cap is None or total < NEGLIGIBLE_BYTES:
            return
        if self.executor.in_process:
            whole = self.executor.task_memory
            left = max(whole - total // self.executor.slots, LEAST_TASK_MEMORY)
            self.budget = replace(self.budget, memory=left, aside=whole - left)
        if (least := PROCESS_MEMORY + total) > cap:
            self.note(
                f"With {' and '.join(name for name, its in self._aside.items() if its >> 20)}, "
                f"this job needs about {least >> 20:,} MB at the least, which is over --memory."
            )

    def note(self, message: str) -> None:
        """Tell the user, and keep it for the run's record."""
        if (message := masked(message)) not in self.notes:
            self.notes.append(message)
            self.options.progress.note(message)

    def earlier_record(self) -> JobRecord:
        """What is now where this run's record will go. Its `wrote(url)` says whose a file is."""
        return self._record.read() if self._record else JobRecord(RecordFile("-"))

    def write_record(
        self, facts: Mapping[str, Any], keeps: Callable[[str], bool] = lambda name: False
    ) -> dict[str, Any]:
        """Call it last. Returns the record: counters, times, `facts` and the files written.

        The files that the earlier record lists go, unless they are written again, are inputs, have
        been changed since, or have a name that `keeps` accepts. Those that it keeps stay listed.
        """
        facts = {**self._summary(), **facts}
        if self._record is None:
            return dict(json.loads(record_text({"format": RECORD_FORMAT, **facts})))
        return self.earlier_record().supersede(
            self.outputs, self._output or "", facts, keeps, self.note
        )

    def _summary(self) -> dict[str, Any]:
        """Counters, times and versions so far, ready for JSON."""
        reads = sum((stage.reads for stage in self.stages), Counter[str]())
        return {
            "job": self.name,
            "seal_version": __version__,
            "threads": self.options.threads,
            "cluster": self.options.cluster and masked(self.options.cluster),
            "wall_seconds": round(time.monotonic() - self._started, 3),
            "serial_cpu_seconds": {
                "plan": round(time.thread_time() - self._cpu_at_start, 3),
                "input": round(self.executor.drawing_seconds, 3),
            },
            "counters": dict(sorted(self.counters.items())),
            **({"reads": locality(reads)} if reads else {}),
            "stages": [stage.summary() for stage in self.stages],
            "notes": self.notes,
        }

    def _identity(self) -> str:
        """A digest that two runs share only if one may take up the other's tasks."""
        split_bytes = Budget(self.executor.task_memory).split_bytes
        scratch = self.executor.scratch(self._folder)
        facts = (
            (WORK_FORMAT, __version__, self.name, self._settings, scratch),
            (self.options.compression_level, self.options.cram_version),
            (split_bytes, self.executor.in_process),
            self._inputs.state if self._resumable else uuid.uuid4(),
        )
        return hashlib.sha256(ascii(facts).encode()).hexdigest()

    def _perform_and_tidy(self, plan: Callable[["Run"], T]) -> T:
        is_over = True
        try:
            return self._perform_blaming_changes(plan)
        except BaseException as error:
            is_over = not self._resumable or (isinstance(error, SealError) and not error.keeps_work)
            raise
        finally:
            self.outputs.stop_hashing()
            if is_over:
                with suppress(OSError, SealError):
                    self._work.clear()

    def _perform_blaming_changes(self, plan: Callable[["Run"], T]) -> T:
        """Perform, and blame an error on a replaced input, which would seem to be damaged."""
        try:
            return self._perform_until_whole(plan)
        except SealError:
            with suppress(OSError):
                self._inputs.refuse_changes()
            raise

    def _perform_until_whole(self, plan: Callable[["Run"], T]) -> T:
        while True:
            self.stages = []
            self._aside: dict[str, int] = {}
            self.budget = Budget(self.executor.task_memory, threads=self.executor.slots)
            self.outputs.clear()
            try:
                result = plan(self)
                self.outputs.publish(self.executor, ThreadExecutor(self.options), self._last_check)
                return result
            except LostWork as lost:
                if self._reads_a_pipe or self.outputs.has_streamed:
                    raise SealError(
                        f"{lost} A pipe can't be replayed; run the command again."
                    ) from lost
                self.options.progress.note(f"{lost} Making it again.")
                self._work.journal.recover(lost.url)

    def _last_check(self) -> None:
        self._inputs.refuse_changes()
        self._work.check_claim()


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise explain_os_error(error) from error
