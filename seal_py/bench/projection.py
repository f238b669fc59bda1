"""A model of `seal seqal`'s wall time on a cluster, from runs on a smaller one.

It adds up its terms. Dask does hand out tasks while others run, but on the largest clusters a stage
is one wave of tasks, whose last starts only when all are handed out. On smaller ones the sum is too
long by a part of the scheduling. The client's and the scheduler's times are added too, as with
`slurm:N` they share a process.

It leaves out slow disks and shared storage, stragglers, lost workers, what a reducer pays for each
spill that it reads from, and the extra merge that a job with over a thousand spills makes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from seal_py.core.budget import Budget
from seal_py.core.options import MOST_DEFAULT_TASK_MEMORY
from seal_py.stages.fastq.counted import COUNT_BYTES
from seal_py.stages.fastq.indexed import INDEXING, SURVEYING, range_counts
from seal_py.stages.fastq.ranged import grown_split_bytes
from seal_py.stages.fastq.staged import STAGING

BUDGET = Budget(MOST_DEFAULT_TASK_MEMORY)
# Tasks for each split: one aligns it, one counts its bases, and each of two reduces has about one.
TASKS_PER_SPLIT = 4
# After alignment, the reads cross the network as spills, as parts, and into the output.
LATER_CROSSINGS = 3


@dataclass(frozen=True)
class Workload:
    pairs: int
    files: int
    gzip: bool = True
    """Or else BGZF."""


@dataclass(frozen=True)
class Cluster:
    nodes: int
    cores: int
    """In all."""
    bytes_per_second: float = float("inf")
    """Each node's network. Workers on one machine use none."""


@dataclass(frozen=True)
class Observed:
    """A run: its wall time from start to exit, and the stages in its `x.job.json`."""

    workload: Workload
    cluster: Cluster
    wall: float
    stages: list[Mapping[str, Any]]

    def total(self, figure: str, without: Sequence[str] = ()) -> Any:
        return sum(stage[figure] for stage in self.stages if stage["name"] not in without)


@dataclass(frozen=True)
class Passes:
    """CPU seconds for a pair, in each pass that may be made over gzip."""

    staging: float
    surveying: float
    indexing: float
    rereading: float
    linking: float
    """This one is the client's, for a range."""


@dataclass(frozen=True)
class _Reading:
    """What it takes to get the reads to the tasks that align them."""

    seconds: float
    tasks: float
    crossings: int


@dataclass(frozen=True)
class Model:
    """Times are in seconds."""

    start: float
    least_tasks: int
    dispatch: float
    """The client's and the scheduler's CPU time for a task, when they have many to hand out."""
    passes: Passes
    work_per_pair: float
    text_per_pair: float
    packed_per_pair: float
    """Bytes of a pair as FASTQ text, and compressed."""
    index_bytes: int

    @classmethod
    def fit(cls, small: Observed, large: Observed, **measured: Any) -> "Model":
        """Fixed costs come from the small run, and each pair's from the large one."""
        reading = STAGING, SURVEYING, INDEXING
        return cls(
            start=small.wall - small.total("wall_seconds"),
            least_tasks=small.total("tasks", without=reading),
            work_per_pair=large.total("cpu_seconds", without=reading) / large.workload.pairs,
            **measured,
        )

    def terms(self, job: Workload, cluster: Cluster) -> dict[str, float]:
        text = round(job.pairs * self.text_per_pair)
        splits = text / max(BUDGET.split_bytes, grown_split_bytes(text, cluster.cores, BUDGET))
        reading = self._reading(job, cluster.cores)
        tasks = reading.tasks + max(TASKS_PER_SPLIT * splits, self.least_tasks)
        moved = (reading.crossings + LATER_CROSSINGS) * job.pairs * self.packed_per_pair
        return {
            "Start": self.start,
            "Inflating": reading.seconds,
            "Tasks": job.pairs * self.work_per_pair / cluster.cores,
            "Scheduling": tasks * self.dispatch,
            "Network": (self.index_bytes + moved / cluster.nodes) / cluster.bytes_per_second,
        }

    def seconds(self, job: Workload, cluster: Cluster) -> float:
        return sum(self.terms(job, cluster).values())

    def _reading(self, job: Workload, cores: int) -> _Reading:
        """By the plan's own choice. BGZF is charged the last two passes over split gzip."""
        passes, size = self.passes, round(job.pairs * self.packed_per_pair / job.files)
        rereading = job.pairs * passes.rereading / cores
        if not job.gzip:
            tasks = job.files * -(-size // COUNT_BYTES)
            return _Reading(job.pairs * passes.indexing / min(tasks, cores) + rereading, tasks, 2)
        if ranges := sum(range_counts([size] * job.files, cores)):
            splitting = job.pairs * (passes.surveying + passes.indexing) / min(ranges, cores)
            return _Reading(splitting + ranges * passes.linking + rereading, 2 * ranges, 3)
        return _Reading(job.pairs * passes.staging / min(job.files, cores), job.files, 2)
