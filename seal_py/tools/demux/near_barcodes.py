"""Unknown barcodes as the sheet would need them, and the sample that each may be a slip for."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from operator import ne
from typing import Any

from seal_py.core.batch import Offsets
from seal_py.tools.demux.barcodes import COMPLEMENTS, Spans, reverse_complement
from seal_py.tools.demux.lane import Lane
from seal_py.tools.demux.layout import INDEX_NAMES

# Of a lane's reads shared evenly among its rows. A sample with less is starved, and an unknown
# barcode with less is taken for sequencing errors or index hopping, which give a tenth of that.
STARVED_SHARE = 0.02
# Two bases that changed places are two changes.
MOST_CHANGES = 2
# Bases that must agree after a shift or a change. Fewer agree by chance.
MOST_SHIFT, LEAST_AGREEING = 4, 4
# For each lane: barcodes in the record, beside one for each starved row; rows that are compared
# with them; and samples in notes.
RECORDED, MOST_COMPARED, MOST_NOTED = 20, 500, 10

Indexes = tuple[str, ...]


@dataclass(frozen=True)
class NearBarcode:
    """`index` and `index2` would give the sample's row these `reads`."""

    sample: str
    project: str
    sample_reads: int
    index: str
    index2: str
    reads: int
    relation: str


class UnknownBarcodes:
    def __init__(
        self, lane: Lane, matches: Offsets, commonest: Sequence[tuple[int, bytes]]
    ) -> None:
        """`matches` and `commonest` are the lane's, as the reports take them."""
        self._lane = lane
        self._reads: list[int] = matches.sum(axis=1).tolist()
        self._least = STARVED_SHARE * sum(self._reads) / len(lane.rows)
        self._commonest = [(each.decode("latin-1").split("+"), -count) for count, each in commonest]
        self._near = list(self._find_near())

    def record(self) -> dict[str, Any]:
        starved = sum(reads < self._least for reads in self._reads[:-1])
        unknown = self._in_cycles(self._lane.unknown_indexes).most_common(RECORDED + starved)
        return {
            "lane": self._lane.number,
            "unknown_barcodes": [
                {"index": indexes[0], "index2": "".join(indexes[1:]), "reads": count}
                for indexes, count in unknown
            ],
            "near_barcodes": [asdict(each) for each in self._near],
        }

    def notes(self) -> Iterator[str]:
        number = self._lane.number
        for near in self._near[:MOST_NOTED]:
            columns = f"Index {near.index}" + f" and Index2 {near.index2}" * bool(near.index2)
            yield (
                f"Sample {_name(near.project, near.sample)} has {near.sample_reads:,} reads in "
                f"lane {number}, but {near.reads:,} unknown reads have {columns}, which is "
                f"{near.relation}. If they are its reads, put that in its row of the sheet"
                f"{', or correct its OverrideCycles' * ('shifted' in near.relation)}."
            )
        if (more := len(self._near) - MOST_NOTED) > 0:
            yield f"Reports/job.json has such a barcode for {more:,} more rows of lane {number}."
        explained = {(near.project, near.sample) for near in self._near}
        starved = [
            _name(each.output.project, each.output.sample)
            for each in self._lane.samples
            if each.output.number
            and sum(self._reads[each.first_row : each.first_row + len(each.layouts)]) < self._least
            and (each.output.project, each.output.sample) not in explained
        ]
        if starved:
            rest = f" and {len(starved) - MOST_NOTED:,} more" * (len(starved) > MOST_NOTED)
            yield (
                f"Lane {number} has few or no reads for {', '.join(starved[:MOST_NOTED])}{rest}, "
                "and no common unknown barcode is near theirs. Check the sheet and the pool."
            )

    def _find_near(self) -> Iterator[NearBarcode]:
        candidates = cache(self._candidates)
        fewest_first = sorted(range(len(self._lane.rows)), key=self._reads.__getitem__)
        for at in sorted(fewest_first[:MOST_COMPARED]):
            row, own_reads = self._lane.rows[at], self._reads[at]
            for seen, count in candidates(row.barcode.spans):
                if count > 2 * own_reads and (relation := _relation(row.barcode.indexes, seen)):
                    whose = row.source.sample, row.source.project, own_reads
                    yield NearBarcode(*whose, seen[0], "".join(seen[1:]), count, relation)
                    break

    def _candidates(self, spans: Spans) -> list[tuple[Indexes, int]]:
        return [
            (indexes, count)
            for indexes, count in self._in_cycles(spans).most_common()
            if count >= self._least and all(map(set("ACGT").issuperset, indexes))
        ]

    def _in_cycles(self, spans: Spans) -> Counter[Indexes]:
        """The barcodes as a row with indexes in these cycles would have to give them."""
        known = {span.read: (at, span.start) for at, span in enumerate(self._lane.unknown_indexes)}
        found = Counter[Indexes]()
        if all(span.read in known for span in spans):
            for as_read, count in self._commonest:
                indexes = []
                for span in spans:
                    at, start = known[span.read]
                    bases = as_read[at][span.start - start :][: span.length].upper()
                    indexes.append(reverse_complement(bases) if span.reversed else bases)
                found[tuple(indexes)] += count
        return found


def _name(project: str, sample: str) -> str:
    return f"{sample} of {project}" if project else sample


def _relation(own: Indexes, seen: Indexes) -> str:
    """How a barcode that was seen follows from a row's own, or nothing if it doesn't."""
    for swapped in (False, True)[: len(own)]:
        sides = list(zip(INDEX_NAMES, own, strict=False))[:: -1 if swapped else 1]
        steps = ["its Index and Index2 swapped"] * swapped
        for (name, index), other in zip(sides, seen, strict=True):
            if (change := _change(index, other)) is None:
                break
            steps += [f"its {name} {change}"] * bool(change)
        else:
            return ", and ".join(steps)
    return ""


def _change(own: str, seen: str) -> str | None:
    """What was done to an index, which may be nothing. None if the two are unrelated."""
    if len(own) != len(seen):
        return None
    differing = sum(map(ne, own, seen))
    if not differing:
        return ""
    turns = {
        "reverse-complemented": reverse_complement(own),
        "reversed": own[::-1],
        "complemented": own.translate(COMPLEMENTS),
    }
    for how, turned in turns.items():
        if turned == seen:
            return how
    if differing <= min(MOST_CHANGES, len(own) - LEAST_AGREEING):
        return f"with {differing} base{'s' * (differing > 1)} changed"
    for how, turned in (("", own), ("reverse-complemented and ", turns["reverse-complemented"])):
        if shift := _shift(turned, seen):
            return f"{how}shifted by {shift} cycle{'s' * (shift > 1)}"
    return None


def _shift(own: str, seen: str) -> int:
    """By how many cycles two that differ are shifted, or 0.

    A base that was left out or doubled shifts all after it by one.
    """
    for shift in range(1, min(MOST_SHIFT, len(own) - LEAST_AGREEING - 1) + 1):
        same = list(map(ne, own, seen)).index(True) if shift == 1 else 0
        if own[same + shift :] == seen[same:-shift] or own[same:-shift] == seen[same + shift :]:
            return shift
    return 0
