"""Why most of a lane is undetermined: the usual slips in a sheet, tried on some of its reads."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from seal_py.core.batch import Bytes, Offsets
from seal_py.core.stage import Stage
from seal_py.tools.demux.barcodes import Barcode, build_pools, reverse_complement
from seal_py.tools.demux.lane import Lane
from seal_py.tools.demux.plan import Plan
from seal_py.tools.demux.reports import matches_of
from seal_py.tools.demux.sorter import Findings

# The share of the undetermined reads that a change must win to be named. Chance wins far fewer.
CONVINCING = 0.25
MAX_NOTES = 100
# Which indexes to reverse-complement, with a bit for each.
TURNS = {0: "", 1: "Index", 2: "Index2", 3: "both indexes"}

Change = Callable[[Barcode], Barcode]


def summarize(plan: Plan, mapped: Stage[Findings]) -> Iterator[str]:
    """What the user should hear of the tasks' findings."""
    notes = list(dict.fromkeys(note for findings in mapped.values for note in findings.notes))
    yield from notes[:MAX_NOTES]
    if len(notes) > MAX_NOTES:
        yield f"There are {len(notes) - MAX_NOTES:,} more such notes."
    matches = {number: matches_of(lane, mapped.tallies) for number, lane in plan.lanes.items()}
    some_match = any(2 * each[-1].sum() < each.sum() for each in matches.values())
    for number, lane in plan.lanes.items():
        clues = [findings.clues[number] for findings in mapped.values if number in findings.clues]
        if note := _diagnose(lane, matches[number], clues, some_match):
            yield note


def _diagnose(
    lane: Lane, matches: Offsets, clues: Sequence[list[Bytes]], others_match: bool
) -> str | None:
    """A note for a lane in which more than half of the reads are undetermined."""
    undetermined, total = int(matches[-1].sum()), int(matches.sum())
    if 2 * undetermined <= total:
        return None
    letters = [np.vstack(each) for each in zip(*clues, strict=True)]
    clusters = lane.clusters_with(lane.index_reads, letters)
    shares = {}
    for advice, change in _changes(lane, others_match):
        pools = build_pools([change(row.barcode) for row in lane.rows])
        shares[advice] = float(np.mean(clusters.match(pools, -1)[0] >= 0))
    best = max(shares, key=shares.__getitem__)
    fact = f"{undetermined / total:.0%} of the reads in lane {lane.number} match no sample."
    if shares[best] >= CONVINCING:
        return f"{fact} About {shares[best]:.0%} of those would match {best}."
    return (
        f"{fact} No reverse complement or swap of the indexes explains it. Compare the sheet with "
        "the unknown barcodes in Reports/job.json: samples may be missing, or an index read have "
        "failed."
    )


def _changes(lane: Lane, others_match: bool) -> Iterator[tuple[str, Change]]:
    """Each fix with what it does to a barcode. The simplest come first, and so win a tie.

    A fix for the whole sheet would spoil other lanes that match.
    """
    where = f"lane {lane.number}'s rows of the sheet" if others_match else "the sheet"
    turned = any(span.reversed for row in lane.rows for span in row.barcode.spans)
    flag = f"--i5 {'as-read' if turned else 'reverse-complement'}"
    # Under OverrideCycles, the flag moves the i5 to the other end of its read as well.
    moves = any(row.source.settings.override_cycles for row in lane.rows)
    by_flag = moves and not any(read.listed_reversed for read in lane.reads)
    if not others_match:
        yield (
            f"with the i5 reverse-complemented. Give {flag}",
            partial(_changed, lane, False, 2, by_flag),
        )
    for swap, turns in list(product((False, True), TURNS))[1:]:
        steps = ["swap Index and Index2"] * swap + [f"reverse-complement {TURNS[turns]}"] * (
            turns > 0
        )
        yield (
            f"if you {', and then '.join(steps)} in {where}",
            partial(_changed, lane, swap, turns, False),
        )
    if moves:
        yield (
            "if you turn the i5's part of OverrideCycles round, as from I8N2 to N2I8 or back",
            partial(_changed, lane, False, 0, True),
        )


def _changed(lane: Lane, swap: bool, turns: int, move_i5: bool, barcode: Barcode) -> Barcode:
    indexes, spans = list(barcode.indexes), list(barcode.spans)
    if swap and len(set(map(len, indexes))) == 1:
        indexes.reverse()
    indexes = [reverse_complement(i) if turns >> n & 1 else i for n, i in enumerate(indexes)]
    if move_i5 and len(spans) == 2:
        read, start, length, _ = spans[1]
        spans[1] = spans[1]._replace(start=lane.reads[read].cycles - start - length)
    return replace(barcode, indexes=tuple(indexes), spans=tuple(spans))
