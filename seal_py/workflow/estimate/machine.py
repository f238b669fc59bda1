"""The machine that the jobs share: its pace, and the memory and scratch that they take at once."""

import math
import random
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import yaml

from seal_py.core.options import DEFAULT_MEMORY_SHARE, PROCESS_MEMORY, JobOptions
from seal_py.core.resources import granted_memory
from seal_py.core.storage import Location
from seal_py.formats import bgzf
from seal_py.workflow.estimate import rates
from seal_py.workflow.estimate.costs import Cost
from seal_py.workflow.launch import profile_folder
from seal_py.workflow.needs import INTERPRETERS_MB, MAX_THREADS, MB, MEMORY_HEADROOM, Needs
from seal_py.workflow.scopes import Job

PROBE_BASES, PROBE_LEVEL, PROBES = 1 << 17, 6, 5


@dataclass(frozen=True)
class CostedJob:
    job: Job
    cost: Cost
    needs: Needs


@dataclass(frozen=True)
class Machine:
    """Where jobs run. Elsewhere than here, each is taken to have a node of its own."""

    is_here: bool
    threads: int
    memory: float
    """Bytes that the jobs share as --memory."""

    @classmethod
    def of(cls, profile: Location, options: JobOptions) -> "Machine":
        if profile == "local":
            memory = options.memory or granted_memory() * DEFAULT_MEMORY_SHARE
            return cls(not options.cluster, options.threads, memory)
        threads = MAX_THREADS
        for path in profile_folder(profile).glob("config*.yaml"):
            most = (yaml.safe_load(path.read_bytes()) or {}).get("max-threads")
            threads = most if isinstance(most, int) else threads
        return cls(False, threads, options.memory or math.inf)

    def scratch(self, costed: Iterable[CostedJob]) -> float:
        ordered = sorted(costed, key=lambda each: -each.cost.scratch)
        return sum(each.cost.scratch for each in self._at_once(ordered))

    def memory_for(self, costed: Iterable[CostedJob]) -> float:
        def bytes_for(running: list[CostedJob]) -> float:
            own = sum(each.needs.own_mb(self._threads(each)) * MB for each in running)
            shared = max(each.needs.shared for each in running)
            interpreters = INTERPRETERS_MB * MB + PROCESS_MEMORY * (len(running) - 1)
            return MEMORY_HEADROOM * min(own, self.memory) + shared + interpreters

        by_rule: dict[str, list[CostedJob]] = {}
        for each in sorted(costed, key=lambda each: -each.needs.size):
            by_rule.setdefault(each.job.rule, []).append(each)
        return max((bytes_for(list(self._at_once(alike))) for alike in by_rule.values()), default=0)

    def _at_once(self, ordered: list[CostedJob]) -> Iterator[CostedJob]:
        free = self.threads
        for each in ordered if self.is_here else ordered[:1]:
            if self._threads(each) <= free:
                free -= self._threads(each)
                yield each

    def _threads(self, costed: CostedJob) -> int:
        return min(costed.needs.threads, self.threads)


def pace() -> float:
    """This machine's time over that of the core on which the rates were measured."""
    bases, seconds = bytes(random.Random(0).choices(b"ACGT", k=PROBE_BASES)), []
    for _ in range(PROBES):
        started = time.thread_time()
        bgzf.compress(bases, PROBE_LEVEL)
        seconds.append(time.thread_time() - started)
    return min(seconds) / rates.PROBE_SECONDS or 1  # Some clocks are too coarse to see it.
