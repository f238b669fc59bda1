"""Speed and accuracy against bwa mem and others, on ordinary reads and on hard ones."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from math import ceil

import numpy as np

from seal_py.bench import aligners, hard_reads, placements
from seal_py.bench.aligners import BWA, PEERS, Aligned, speed_figure
from seal_py.bench.placements import SURE_MAPQ, Accuracy
from seal_py.bench.reads import Reads, Recipe, headline_reads, repeated, simulated
from seal_py.bench.results import (
    Bars,
    Figure,
    Findings,
    Target,
    at_least,
    at_most,
    difference,
    ratio,
)
from seal_py.bench.session import Bench

CLEAN, HARD, ANY = at_least(20, 30), at_least(12, 20), at_least(8)
AGAINST_THE_FASTEST = at_least(2, 3)
AGAINST_THE_BASELINE = {
    "2x150": at_least(1),
    "real": at_least(1.3, 2),
    "absent, real": at_least(1),
    "absent, simulated": at_least(1),
}
# Seal is given a small set over and over, until start-up no longer hides its speed: as often as
# would take bwa mem this many CPU seconds, or for the headline's real reads, up to so many pairs.
REPEATED_SECONDS = 100
REAL_PAIRS = 1_000_000
# The other peers get this share of those copies.
PEERS_SHARE = 0.25
# Reads whose XA tags are compared, at most.
XA_READS = 400_000


def prepare(bench: Bench) -> None:
    for reads, _ in _ordinary_sets(bench):
        aligners.index_for_seal(bench, reads)
        for peer in PEERS:
            aligners.index_for_peer(bench, peer, reads)
    small = chain(_small_sets(bench), hard_reads.virus_sets(bench))
    for reads in {each.reference: each for each in small}.values():
        aligners.index_for_seal(bench, reads)
        aligners.index_for_peer(bench, BWA, reads)
    for reads in (each for each in hard_reads.real_sets(bench) if each.name == "real"):
        for peer in PEERS:
            aligners.index_for_peer(bench, peer, reads)


def run(bench: Bench) -> Findings:
    for reads, target in _ordinary_sets(bench):
        yield str(reads)
        yield from _against_all(bench, reads, target)
    yield "Seal is timed on many copies of each set below, and bwa mem on one."
    for reads in _small_sets(bench):
        yield str(reads)
        yield from _against_bwa(bench, reads)
    for reads in hard_reads.virus_sets(bench):
        if bwa := aligners.with_peer(bench, BWA, reads, short_seconds=0):
            yield from _judged(reads, aligners.with_seal(bench, reads, short_seconds=0), bwa)
    if not bench.options.real:
        yield speed_figure("real", "bwa mem", None, HARD)


def _ordinary_sets(bench: Bench) -> Iterator[tuple[Reads, Target]]:
    yield headline_reads(bench), CLEAN
    yield simulated(bench, Recipe.load(bench, "2x100")), CLEAN
    yield simulated(bench, Recipe.load(bench, "2x150-errors")), HARD


def _small_sets(bench: Bench) -> Iterator[Reads]:
    kinds = hard_reads.real_sets, hard_reads.simulated_sets, hard_reads.absent_sets
    return chain.from_iterable(sets(bench) for sets in kinds)


def _against_all(bench: Bench, reads: Reads, target: Target) -> Findings:
    aligned = {"Seal": aligners.with_seal(bench, reads)}
    for peer in PEERS:
        if result := aligners.with_peer(bench, peer, reads):
            aligned[peer] = result
    cpu = {name: each.cost.cpu for name, each in aligned.items()}
    yield speed_figure(reads.name, BWA, ratio(cpu.get(BWA), cpu["Seal"]), target)
    others = [name for name in PEERS if name != BWA]
    yield from (speed_figure(reads.name, n, cpu[n] / cpu["Seal"], None) for n in others if n in cpu)
    fastest = min(others, key=lambda name: cpu.get(name, np.inf))
    yield speed_figure(
        reads.name,
        "the fastest other" + f", {fastest}" * (fastest in cpu),
        ratio(cpu.get(fastest), cpu["Seal"]),
        AGAINST_THE_FASTEST if target == CLEAN else None,
    )
    yield from _against_the_baseline(bench, reads, aligned["Seal"])
    rates = {name: reads.pairs / seconds / 1000 for name, seconds in cpu.items()}
    yield Bars(f"{reads.name}: speed", "1,000 pairs per CPU second", rates)
    if BWA in aligned:
        yield from _other_places(reads, aligned["Seal"], aligned[BWA])
    if reads.truth:
        yield from _accuracy(reads, np.load(reads.truth), aligned)


def _against_the_baseline(bench: Bench, reads: Reads, ours: Aligned) -> Findings:
    if bench.options.baseline and (target := AGAINST_THE_BASELINE.get(reads.name)):
        theirs = aligners.with_seal(bench, reads, bench.options.baseline)
        yield from aligners.baseline_figures(reads.name, ours.cost, theirs.cost, target)


def _against_bwa(bench: Bench, reads: Reads) -> Findings:
    target = HARD if reads.name == "real" else ANY
    if not (bwa := aligners.with_peer(bench, BWA, reads, short_seconds=0)):
        yield speed_figure(reads.name, BWA, None, target)
        return
    most = REAL_PAIRS / reads.pairs
    copies = bench.options.scaled(
        most if reads.name == "real" else min(REPEATED_SECONDS / bwa.cost.cpu, most)
    )
    many = repeated(bench, reads, copies)
    seal = aligners.with_seal(bench, many)
    yield speed_figure(reads.name, BWA, copies * bwa.cost.cpu / seal.cost.cpu, target)
    yield from _against_the_baseline(bench, many, seal)
    if reads.name == "real":
        yield from _other_places(reads, seal, bwa)
    yield from _judged(reads, seal, bwa)
    if reads.name == "real":
        yield from _against_the_others(bench, reads, copies, seal)


def _against_the_others(bench: Bench, reads: Reads, copies: int, seal: Aligned) -> Findings:
    fewer = ceil(copies * PEERS_SHARE)
    many = repeated(bench, reads, fewer)
    for name in PEERS:
        if name != BWA and (peer := aligners.with_peer(bench, name, many)):
            peer.path.unlink()
            times = copies / fewer * peer.cost.cpu / seal.cost.cpu
            yield speed_figure(reads.name, name, times, AGAINST_THE_FASTEST)


def _other_places(reads: Reads, seal: Aligned, bwa: Aligned) -> Findings:
    count = min(reads.count, XA_READS)
    ours, theirs = (placements.list_other_places(each.path, count) for each in (seal, bwa))
    if theirs.any():
        name = f"{reads.name}: reads with XA from bwa mem that have it from Seal"
        yield Figure(name, 100 * ours[theirs].mean(), "%", at_least(90))
        name = f"{reads.name}: reads with XA from Seal alone, against bwa mem's count"
        yield Figure(name, 100 * (ours & ~theirs).sum() / theirs.sum(), "%")


def _judged(reads: Reads, seal: Aligned, bwa: Aligned) -> Findings:
    ours, theirs = (placements.read_in_order(each.path, reads.count) for each in (seal, bwa))
    seal.path.unlink()
    if reads.name.startswith("absent"):
        judged = _false_certainty(ours[0], theirs[0])
    elif reads.truth:
        judged = _truth(ours[0], theirs[0], np.load(reads.truth))
    else:
        judged = _agreement(ours, theirs, by_score=reads.name == "HLA")
    yield from (replace(each, name=f"{reads.name}: {each.name}") for each in judged)


def _false_certainty(ours: placements.Placements, bwa: placements.Placements) -> Iterator[Figure]:
    sure, allowed = (int((each["mapq"] >= SURE_MAPQ).sum()) for each in (ours, bwa))
    yield Figure(
        "at MAPQ ≥ 20, with bwa mem's count as the target", sure, "reads", at_most(allowed)
    )


def _truth(
    ours: placements.Placements, bwa: placements.Placements, truth: placements.Placements
) -> Iterator[Figure]:
    (right, wrong), (their_right, their_wrong) = (
        [int((judged & (each["mapq"] >= SURE_MAPQ)).sum()) for judged in (is_right, ~is_right)]
        for each in (ours, bwa)
        for is_right in [placements.are_right(each, truth)]
    )
    yield Figure("right at MAPQ ≥ 20", 100 * right / len(truth), "%")
    lead = 100 * (right - their_right) / len(truth)
    yield Figure("the same, less bwa mem's share", lead, "points", at_least(-0.5))
    name = "wrong at MAPQ ≥ 20, with bwa mem's count as the target"
    yield Figure(name, wrong, "reads", at_most(their_wrong))


def _agreement(ours: placements.Scored, bwa: placements.Scored, by_score: bool) -> Iterator[Figure]:
    """Where the reference lacks paralogues, bwa mem's place is no truth, and only scores count."""
    (placed, scores), (theirs, their_scores) = ours, bwa
    mapped = placed["contig"] != 0
    share = 100 * mapped.sum() / np.count_nonzero(theirs["contig"])
    yield Figure("mapped, against bwa mem's count", share, "%", at_least(99.5))
    same = placements.are_right(placed, theirs)
    if by_score:
        name, agrees = "score as well", mapped & (scores >= their_scores)
    else:
        name = "are as sure there, or score better elsewhere"
        agrees = np.where(same, placed["mapq"] >= SURE_MAPQ, mapped & (scores > their_scores))
    share = 100 * agrees[theirs["mapq"] >= SURE_MAPQ].mean()
    yield Figure(f"bwa mem's sure reads that {name}", share, "%", at_least(98))


def _accuracy(
    reads: Reads, truth: placements.Placements, aligned: Mapping[str, Aligned]
) -> Findings:
    scores = {
        name: Accuracy.of(placements.read(each.path, reads.pairs), truth)
        for name, each in aligned.items()
    }
    ours, bwa = scores["Seal"], scores.get(BWA)
    yield Figure(
        f"{reads.name}: placed right, less bwa mem's share",
        difference(ours.right_percent, bwa.right_percent if bwa else None),
        "points",
        at_least(-0.02, 0),
    )
    yield Figure(
        f"{reads.name}: at MAPQ ≥ 20, less bwa mem's share",
        difference(ours.sure_percent, bwa.sure_percent if bwa else None),
        "points",
        at_least(-0.3),
    )
    yield Figure(
        f"{reads.name}: wrong at MAPQ ≥ 20", ours.wrong_per_million, "per million", at_most(25, 5)
    )
    for title, unit, values in (
        ("not placed right", "% of reads", [100 - s.right_percent for s in scores.values()]),
        ("below MAPQ 20", "% of reads", [100 - s.sure_percent for s in scores.values()]),
        ("wrong at MAPQ ≥ 20", "per million reads", [s.wrong_per_million for s in scores.values()]),
    ):
        yield Bars(f"{reads.name}: {title}", unit, dict(zip(scores, values, strict=True)))
