"""Whether more cores help: threads, the GIL, and worker processes."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from seal_py.bench import aligners, gil
from seal_py.bench.reads import LEAST_PAIRS, Reads, Recipe, simulated
from seal_py.bench.results import Figure, Findings, at_least, at_most
from seal_py.bench.session import Bench

WORKERS_SHARING = 4
# These figures are small differences between runs, so all but very long ones are repeated.
REPEATED_SECONDS = 60


def prepare(bench: Bench) -> None:
    for reads in _reads(bench):
        aligners.index_for_seal(bench, reads)


def run(bench: Bench) -> Findings:
    reads, few = _reads(bench)
    yield str(reads)
    recalibrate = partial(_recalibrate, bench, short_seconds=REPEATED_SECONDS)
    one = recalibrate(reads, "-t 1", threads=1).cost
    two = recalibrate(reads, "-t 2", threads=2).cost
    local = recalibrate(reads, "local:2", "--cluster", "local:2", threads=2).cost
    yield Figure(
        "Wall time at -t 1 over -t 2",
        one.wall / two.wall,
        "×",
        at_least(1.85, 1.95),
        basis="Seal's wall time on one thread over that on two",
    )
    yield Figure(
        "Wall time that local:2 adds to -t 2", 100 * (local.wall / two.wall - 1), "%", at_most(30)
    )

    share = None
    if meter := gil.meter_environment(bench):
        whole = recalibrate(reads, "GIL meter", environment=meter).cost
        start = recalibrate(few, "GIL meter", environment=meter).cost
        held, held_at_start = gil.seconds_held(whole), gil.seconds_held(start)
        if held and held_at_start:
            share = 100 * (held - held_at_start) / (whole.cpu - start.cpu)
    yield f"Start-up is what the same command takes on {few.pairs} pairs."
    yield Figure("CPU time that holds the GIL, after start-up", share, "%", at_most(1.5, 0.5))

    where = f"local:{WORKERS_SHARING}"
    index = _Mapping(Path(f"{reads.reference.fasta}.seal").resolve())
    _recalibrate(bench, reads, where, "--cluster", where, probe=index.look)
    rss, pss = index.copies()
    yield Figure(f"Copies of the index on {where}, by RSS", rss)
    yield Figure(f"Copies of the index on {where}, by PSS", pss, target=at_most(1.01))


def _reads(bench: Bench) -> tuple[Reads, Reads]:
    recipe = Recipe.load(bench, "novaseq", 2)
    few = replace(recipe, name="start-up", pairs=LEAST_PAIRS)
    return simulated(bench, recipe), simulated(bench, few)


def _recalibrate(
    bench: Bench, reads: Reads, how: str, *flags: object, **more: Any
) -> aligners.Aligned:
    sites = ("--known-sites", reads.sites)
    return aligners.finished_by_seal(bench, reads, how, *sites, *flags, **more)


@dataclass
class _Mapping:
    """RSS counts a page in every process that maps it. PSS shares the page out among them."""

    path: Path
    seen: list[tuple[int, int]] = field(default_factory=lambda: [(0, 0)])

    def look(self, pid: int) -> Mapping[str, float]:
        with suppress(psutil.Error):
            client = psutil.Process(pid)
            processes = client, *client.children(recursive=True)
            ours = [m for each in processes for m in each.memory_maps() if m.path == str(self.path)]
            self.seen.append((sum(m.rss for m in ours), sum(m.pss for m in ours)))
        return {}

    def copies(self) -> tuple[float, float]:
        """While the most of it is mapped. A median, as a look at several processes takes time."""
        most, size = max(self.seen)[0], self.path.stat().st_size
        return most / size, median(pss for rss, pss in self.seen if rss == most) / size
