"""Putting the filters' verdicts into the candidates' lines, and counting what passes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seal_py.calling.alleles import Allele
from seal_py.core.batch import Column
from seal_py.core.task import Tallies
from seal_py.formats.variants.writer import Lines
from seal_py.genome.loci import contig_of, position_of
from seal_py.tools.somatic.chances import LN_10, Reals, Rows, finite_log
from seal_py.tools.somatic.filters import FILTERS, Alleles, Judge

# The INFO fields that give a filter's chance, in phred.
QUALITIES = {"germline": "GERMQ", "orientation": "ROQ", "slippage": "STRQ"}
HIGHEST_QUALITY = 93
# Where some filter is this sure, those that are less so are not named.
NAMED_CHANCE = 0.1
SHARE_BINS = 20
_BITS = {name: 1 << number for number, name in enumerate([*FILTERS, "FAIL"])}


class Verdicts:
    """Of some candidates. It keeps those that have lines."""

    def __init__(self, judge: Judge, rows: Rows, text: bytes) -> None:
        self._unfiltered = text.splitlines(keepends=True)
        is_own = rows["is_own"] > 0
        chances = {name: each[is_own] for name, each in judge.chances(Alleles(rows)).items()}
        self._alleles = alleles = Alleles(rows[is_own])
        self._qualities = {
            key: chances[name][alleles.firsts] for name, key in QUALITIES.items() if name in chances
        }
        self._of_alleles = np.zeros(len(alleles.rows), np.int64)
        named: dict[str, Reals] = {}
        for name, each in chances.items():
            fails = each > judge.threshold
            if FILTERS[name].is_of_site:
                named[name] = (each * fails)[alleles.firsts]
            else:
                self._of_alleles += fails * _BITS[name]
                named[name] = np.logical_and.reduceat(fails, alleles.firsts).astype(np.float64)
        least = np.minimum(np.max(list(named.values()), axis=0), NAMED_CHANCE)
        bits = [((each > 0) & (each >= least)) * _BITS[name] for name, each in named.items()]
        self._of_sites = np.sum(bits, axis=0)
        all_fail = np.logical_and.reduceat(self._of_alleles > 0, alleles.firsts)
        self._of_sites[all_fail & (self._of_sites == 0)] = _BITS["FAIL"]
        self._passes = (self._of_sites[alleles.sites] == 0) & (self._of_alleles == 0)

    def passing_alleles(self) -> Iterator[Allele]:
        alleles = self._alleles
        for row, site in zip(alleles.rows[self._passes], alleles.sites[self._passes], strict=True):
            ref, alts = self._unfiltered[site].decode(errors="replace").split("\t")[3:5]
            alt = alts.split(",")[row["number"]]
            while min(len(ref), len(alt)) > 1 and ref[-1] == alt[-1]:
                ref, alt = ref[:-1], alt[:-1]
            reads = int(row["reference_reads"]), int(row["reads"])
            share, quality = float(row["share"]), float(row["odds"]) * 10 / LN_10
            yield Allele(position_of(int(row["locus"])), ref, alt, share, *reads, quality)

    def lines(self) -> Lines:
        sites = self._alleles.rows[self._alleles.firsts]
        statuses = [_names(bits, ",", "SITE") for bits in self._of_alleles.tolist()]
        ends = [*self._alleles.firsts[1:].tolist(), len(statuses)]
        qualities = {key: _phred(each).tolist() for key, each in self._qualities.items()}
        columns = self._unfiltered, sites["filter_offset"].tolist(), self._of_sites.tolist(), ends
        lines, first = [], 0
        for number, (line, cut, bits, end) in enumerate(zip(*columns, strict=True)):
            info = f"AS_FilterStatus={'|'.join(statuses[first:end])};" + "".join(
                f"{key}={values[number]};"
                for key, values in qualities.items()
                if key != "STRQ" or b";STR;" in line
            )
            lines.append(line[:cut] + f"{_names(bits, ';', 'PASS')}\t{info}".encode() + line[cut:])
            first = end
        starts = position_of(sites["locus"])
        spans = np.column_stack([contig_of(sites["locus"]), starts, starts + sites["replaced"]])
        return Lines(Column.of(lines), spans)

    def tallies(self) -> Tallies:
        passing = self._alleles.rows[self._passes]
        is_indel = passing["indel_length"] != 0
        is_snv = ~is_indel & (passing["changes"][:, 1] < 0)
        changes = passing["changes"][is_snv, 0]
        bins = np.minimum(passing["share"] * SHARE_BINS, SHARE_BINS - 1).astype(np.int64)
        kinds = is_snv.sum(), (~is_snv & ~is_indel).sum(), is_indel.sum()
        return {
            "counts": np.array([len(self._of_sites), np.sum(self._of_sites == 0), *kinds]),
            "filters": np.array([np.count_nonzero(self._of_sites & b) for b in _BITS.values()]),
            "shares": np.bincount(bins, minlength=SHARE_BINS),
            "changes": np.bincount(changes[changes >= 0] >> 1),
        }


def figures_of(tallies: Tallies) -> dict[str, Any]:
    """From the sums of `Verdicts.tallies`, for the job's record."""

    def counts(name: str, keys: Iterable[Any]) -> Counter[Any]:
        found = tallies[name].tolist() if name in tallies else []
        return Counter(dict(zip(keys, found, strict=False)))

    kinds = "candidates", "passing", "snvs", "mnvs", "indels"
    totals, shares = counts("counts", kinds), counts("shares", range(SHARE_BINS))
    changes = counts("changes", map(_change_name, product("AC", *["ACGT"] * 3)))
    spectrum = (
        f"{before}[{base}>{new}]{after}"
        for base, new, before, after in product("CT", *["ACGT"] * 3)
        if new != base
    )
    return {
        **{kind: totals[kind] for kind in kinds},
        "filters": dict(+counts("filters", _BITS)),
        "shares": [shares[number] for number in range(SHARE_BINS)],
        "spectrum": {name: changes[name] for name in spectrum},
    }


def _change_name(letters: tuple[str, ...]) -> str:
    """As signatures have it: on the strand with C or T."""
    base, before, after, new = letters
    if base == "A":
        base, after, before, new = ("TGCA"["ACGT".index(each)] for each in letters)
    return f"{before}[{base}>{new}]{after}"


@cache
def _names(bits: int, separator: str, otherwise: str) -> str:
    names = [name for name, bit in _BITS.items() if bits & bit]
    return separator.join(sorted(names) if separator == ";" else names) or otherwise


def _phred(chances: Reals) -> NDArray[np.int64]:
    return np.clip(finite_log(chances) * (-10 / LN_10) + 0.5, 1, HIGHEST_QUALITY).astype(np.int64)
