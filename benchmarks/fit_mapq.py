"""Fits FITTED_MODEL in seal_py/tools/seqal/native/doubt.h, and prints it.

    python benchmarks/fit_mapq.py seal-bench --real ../shared/data/human --hard ../shared/data/hard

It simulates the hard sets of `seal bench aligners` from another seed, and ordinary reads too. It
then moves one constant at a time, to have as many reads right at MAPQ 20 as bwa mem and no more
wrong, and to claim in each band of MAPQ at least the errors that are there.
"""

import argparse
import gzip
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from seal_py.bench import aligners, hard_reads, placements
from seal_py.bench.options import BenchOptions
from seal_py.bench.placements import SURE_MAPQ
from seal_py.bench.reads import Reads, Recipe, simulated
from seal_py.bench.references import human_like
from seal_py.bench.session import Bench
from seal_py.core.progress import Progress
from seal_py.formats import reads as batches
from seal_py.formats.fastq.split import SAMPLE_TEMPLATES
from seal_py.tools.seqal import Index, _native, align, estimate_inserts

SEED = 1
# A share of the reads by which fewer may be right than with bwa mem. The benchmark allows 0.005.
ALLOWED_SHORTFALL = 0.002
# Of the errors that a band claims, the share that it should have at most.
CLAIMED_SHARE = 0.7
# What a read is worth that is right and sure, against a standard deviation of excess errors.
RIGHT_READ = 0.004
# What one of the seven bands counts, against each of the two counts at MAPQ 20.
BAND_WEIGHT = 0.25
ORDINARY_GENOME_BASES = 100_000_000
# These weigh errors that only a genome of human size has enough of: see `seal bench human`.
NOT_FITTED = ("two_seeds", "cut_short")

Model = dict[str, int]


@dataclass(frozen=True)
class Outcome:
    """The distinct rows of evidence in one set, and each read's."""

    name: str
    evidence: NDArray[np.int32]
    rows: NDArray[np.intp]
    right: NDArray[np.bool_]
    calibrated: bool
    """MAPQ can't be honest about a set that has only reads of absent loci or other haplotypes."""
    least_right: float = 0
    most_wrong: float = np.inf

    def counts(self, model: Model) -> tuple[int, int, list[tuple[str, int, float]]]:
        mapqs = _native.mapqs(model, self.evidence)[self.rows]
        sure = mapqs >= SURE_MAPQ
        bands = list(placements.calibration(mapqs, ~self.right)) if self.calibrated else []
        return int((sure & self.right).sum()), int((sure & ~self.right).sum()), bands

    def loss(self, model: Model) -> float:
        right, wrong, bands = self.counts(model)
        limits = [(errors, CLAIMED_SHARE * claimed) for _, errors, claimed in bands]
        if self.most_wrong < np.inf:
            limits.append((wrong, self.most_wrong))
        excesses = [(count - limit) / np.sqrt(limit + 1) for count, limit in limits]
        excesses.append((self.least_right - right) / 20)
        weights = [BAND_WEIGHT] * len(bands) + [1] * (len(excesses) - len(bands))
        return float(np.logaddexp(0, 2 * np.array(excesses)) @ weights - RIGHT_READ * right)


def batch_of(fastq: Path) -> batches.Reads:
    with gzip.open(fastq) as file:
        text = np.frombuffer(file.read(), np.uint8)
    ends = np.flatnonzero(text == ord("\n")).reshape(-1, 4)
    fields = np.zeros(len(ends), batches.READ_FIELDS)
    fields["name"], fields["bases"] = np.r_[1, ends[:-1, 3] + 2], ends[:, 0] + 1
    fields["qualities"], fields["length"] = ends[:, 2] + 1, ends[:, 1] - fields["bases"]
    fields["name_length"] = ends[:, 0] - fields["name"]
    return batches.Reads(text, fields)


def evidence_of(reads: Reads) -> NDArray[np.int32]:
    index = Index(f"{reads.reference.fasta}.seal")
    mates = list(map(batch_of, reads.lanes[0]))
    first, second = (*mates, None)[:2]
    assert first is not None
    inserts = estimate_inserts(index, *(m.slice(0, SAMPLE_TEMPLATES) for m in mates))
    evidence = np.zeros((reads.count, _native.EVIDENCE_INTS), np.int32)
    align(index, first, second, inserts, "", evidence=evidence)
    return evidence


def right_and_sure(reads: Reads, path: Path) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    placed, _ = placements.read_in_order(path, reads.count)
    truth = np.load(reads.truth) if reads.truth else None
    right = np.zeros(reads.count, bool) if truth is None else placements.are_right(placed, truth)
    return right, placed["mapq"] >= SURE_MAPQ


def counts_of_bwa(bench: Bench, reads: Reads) -> tuple[int, int]:
    """Right and wrong among its sure reads. They are kept, as bwa mem takes most of the time."""

    def make(folder: Path) -> None:
        aligned = aligners.with_peer(bench, aligners.BWA, reads)
        if not aligned:
            raise SystemExit("The fit needs bwa on PATH.")
        right, sure = right_and_sure(reads, aligned.path)
        np.save(folder / "counts.npy", [(sure & right).sum(), (sure & ~right).sum()])

    right, wrong = np.load(
        bench.cached(f"{reads.lanes[0][0].parent.name}-bwa", make) / "counts.npy"
    )
    return right, wrong


def outcomes(bench: Bench) -> Iterator[Outcome]:
    recipe = replace(Recipe.load(bench, "novaseq", share=0.1), seed=SEED)
    ordinary = [
        simulated(bench, replace(recipe, name=name), reference)
        for name, reference in (
            ("chrX", None),
            ("human-like", human_like(bench, ORDINARY_GENOME_BASES)),
        )
    ]
    hard = hard_reads.simulated_sets(bench, SEED), hard_reads.absent_sets(bench, SEED)
    for reads in chain(ordinary, *hard):
        aligners.index_for_seal(bench, replace(reads, sites=None))
        right, _ = right_and_sure(reads, aligners.with_seal(bench, reads).path)
        evidence, rows = np.unique(evidence_of(reads), axis=0, return_inverse=True)
        calibrated = not reads.name.startswith(("absent", "MHC"))
        outcome = Outcome(reads.name, evidence, rows.reshape(-1), right, calibrated)
        if reads not in ordinary:
            sure, wrong = counts_of_bwa(bench, reads)
            outcome = replace(
                outcome, least_right=sure - ALLOWED_SHORTFALL * reads.count, most_wrong=wrong
            )
        yield outcome


def fit(sets: list[Outcome], model: Model) -> Model:
    least, before = sum(each.loss(model) for each in sets), np.inf
    names = [name for name in model if name not in NOT_FITTED]
    while least < before - 0.1:
        before = least
        for name, steps in product(names, (1, -1, 3, -3)):
            moved = model | {name: max(model[name] + steps * min(model[name] // 8 + 1, 8), 0)}
            if (loss := sum(each.loss(moved) for each in sets)) < least:
                model, least = moved, loss
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="As -o of seal bench, whose data it shares.")
    parser.add_argument("--real")
    parser.add_argument("--hard")
    parser.add_argument("--scale", type=float, default=1)
    flags = vars(parser.parse_args())
    data = flags.pop("folder").absolute() / "data"
    with tempfile.TemporaryDirectory() as work:
        sets = list(outcomes(Bench(BenchOptions(repeats=1, **flags), data, Path(work), Progress())))
    model = fit(sets, _native.MAPQ_MODEL)
    for each in sets:
        right, wrong, bands = each.counts(model)
        print(
            f"{each.name}: {right:,} right (least {each.least_right:,.0f}),",
            f"{wrong:,} wrong (most {each.most_wrong:,.0f});",
            *(f"{errors}/{claimed:.1f}" for _, errors, claimed in bands),
        )
    print(", ".join(f".{name} = {value}" for name, value in model.items()))


if __name__ == "__main__":
    main()
