"""Fifty million pairs against five million: the cost of a pair should not grow with the job."""

import json
from dataclasses import replace

from seal_py.bench import aligners
from seal_py.bench.reads import Reads, Recipe, simulated
from seal_py.bench.references import human_like
from seal_py.bench.results import Figure, Findings, at_most
from seal_py.bench.session import Bench
from seal_py.simulate.human_like import SMALLEST

# The large job is 30× of this genome. It needs some 30 GB of disk, with its input.
BASES, LANES, MILLION_PAIRS = 500_000_000, 10, 50


def prepare(bench: Bench) -> None:
    aligners.index_for_seal(bench, _reads(bench))


def run(bench: Bench) -> Findings:
    large = _reads(bench)
    small = replace(large, name="one lane", lanes=large.lanes[:1], pairs=large.pairs // LANES)
    yield str(large)
    yield "The jobs recalibrate but don't call, since a gVCF costs far more for a pair at 3×."
    costs = []
    for reads in (small, large):
        done = aligners.finished_by_seal(bench, reads, "recalibrated", "--known-sites", reads.sites)
        done.path.unlink()
        costs.append(1e6 * done.cost.cpu / reads.pairs)
        size = f"{reads.pairs:,} pairs"
        yield Figure(f"{size}: cost of a pair", costs[-1], "CPU µs")
        yield Figure(
            f"{size}: of that, in the kernel", 1e6 * done.cost.system / reads.pairs, "CPU µs"
        )
        stages = json.loads(done.path.with_suffix(".job.json").read_text())["stages"]
        merges = sum("-merge-" in stage["name"] for stage in stages)
        yield Figure(f"{size}: stages that only merge spills", merges, "", at_most(0))
    yield Figure("Growth in the cost of a pair", 100 * (costs[1] / costs[0] - 1), "%", at_most(15))


def _reads(bench: Bench) -> Reads:
    recipe = Recipe.load(bench, "novaseq", MILLION_PAIRS / LANES)
    recipe = replace(recipe, name="ten lanes", lanes=LANES, pairs=LANES * recipe.pairs)
    return simulated(bench, recipe, human_like(bench, bench.options.scaled(BASES, SMALLEST)))
