"""A genome of human size: its index, the speed on it, and whether MAPQ is honest there."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pysam
from numpy.typing import NDArray

from seal_py.bench import aligners, placements
from seal_py.bench.placements import SURE_MAPQ, Accuracy, Placements
from seal_py.bench.reads import Reads, Recipe, simulated
from seal_py.bench.references import Reference, human_like
from seal_py.bench.results import Bars, Figure, Findings, at_least, at_most
from seal_py.bench.session import Bench


def prepare(bench: Bench) -> None:
    _, small = _reads(bench)
    aligners.index_for_seal(bench, small)


def run(bench: Bench) -> Findings:
    large, small = _reads(bench)
    yield from (str(large), str(small))
    fasta = large.reference.fasta
    index = Path(f"{fasta}.seal")
    index.unlink(missing_ok=True)
    built = bench.time("Seal index", bench.seal("index", fasta))
    yield Figure("Index: size", index.stat().st_size / 1e9, "GB", at_most(8, 6))
    yield Figure("Index: wall time to build", built.wall / 60, "min", at_most(15, 5))
    yield Figure("Index: memory to build", built.peaks["memory"] / 1e9, "GB", at_most(16, 10))

    aligners.index_for_seal(bench, large)  # Its first use reads it from the disk.
    aligned = {reads.name: aligners.with_seal(bench, reads) for reads in (large, small)}
    rates = {
        reads.name: reads.pairs / _task_seconds(aligned[reads.name]) for reads in (large, small)
    }
    yield "The align stage's CPU time leaves out start-up, when the whole index is checked."
    yield Figure("Align stage on the large genome", rates[large.name], "pairs/CPU s")
    share = 100 * rates[large.name] / rates[small.name]
    yield Figure("The same, against the small genome", share, "%", at_least(40, 60))
    share = 100 * aligned[small.name].cost.cpu / aligned[large.name].cost.cpu
    yield Figure("The same for the whole command", share, "%")
    if bench.options.baseline:
        theirs = aligners.with_seal(bench, large, bench.options.baseline)
        ours = aligned[large.name]
        yield from aligners.baseline_figures(large.name, ours.cost, theirs.cost, at_least(1.4))
    yield Bars("Align stage", "1,000 pairs per CPU second", {n: r / 1000 for n, r in rates.items()})

    placed = placements.read(aligned[large.name].path, large.pairs)
    truth = np.load(str(large.truth))
    accuracy = Accuracy.of(placed, truth)
    yield Figure("Placed right", accuracy.right_percent, "%")
    yield Figure("At MAPQ ≥ 20", accuracy.sure_percent, "%")
    covered = placed["mapq"][_has_an_alt(large.reference, truth)] >= SURE_MAPQ
    yield Figure("At MAPQ ≥ 20, of reads that an ALT contig also holds", 100 * covered.mean(), "%")
    yield Figure("Wrong at MAPQ ≥ 20", accuracy.wrong_per_million, "per million")
    wrong = ~placements.are_right(placed, truth)
    for band, errors, claimed in placements.calibration(placed["mapq"], wrong):
        yield Figure(f"Wrong at {band}", errors, "reads", at_most(claimed))


def _reads(bench: Bench) -> tuple[Reads, Reads]:
    recipe = Recipe.load(bench, "novaseq")
    large = simulated(bench, replace(recipe, name="large genome"), human_like(bench))
    return large, simulated(bench, replace(recipe, name="small genome"))


def _task_seconds(aligned: aligners.Aligned) -> float:
    stages = json.loads(aligned.path.with_suffix(".job.json").read_text())["stages"]
    return float(next(stage["cpu_seconds"] for stage in stages if stage["name"] == "align"))


def _has_an_alt(reference: Reference, truth: Placements) -> NDArray[np.bool_]:
    with pysam.FastaFile(str(reference.fasta)) as file:
        keys = np.array([placements.contig_key(name) for name in file.references])
        offsets = np.cumsum([0, *file.lengths])
    order = keys.argsort()
    places = offsets[order[keys.searchsorted(truth["contig"], sorter=order)]] + truth["start"]
    starts, lengths = np.load(reference.fasta.with_name("alts.npy")).T
    return np.asarray(
        np.sort(starts).searchsorted(places) > np.sort(starts + lengths).searchsorted(places)
    )
