"""Making a mitochondrion's germline records agree with its own calls.

A model of one or two copies takes a rare allele for errors, and loses the reads over the origin. So
where it has no variant and the mitochondrion has one, a gVCF gets no genotype in place of its 0/0.
An allele that nearly all reads have gets a record.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from seal_py.calling.alleles import Allele
from seal_py.core.batch import Column
from seal_py.formats.alignments.header import decode, encode
from seal_py.formats.variants.writer import Lines
from seal_py.genome.loci import locus
from seal_py.genome.reference import Reference
from seal_py.genome.territory import Territory
from seal_py.tools.call.options import CallOptions

HOMOPLASMIC = 0.9
# Bases within which a germline record may be another spelling of an indel or of a row of SNPs.
NEAR = 20
_ANY_OTHER = "<NON_REF>"
POS, REF, ALT, INFO, FORMAT, SAMPLE = 1, 3, 4, 7, 8, 9


class _Record(NamedTuple):
    start: int
    end: int
    fields: list[str]

    @property
    def is_block(self) -> bool:
        return self.fields[ALT] == _ANY_OTHER

    @property
    def genotype(self) -> str:
        return self.fields[SAMPLE].partition(":")[0]

    @property
    def is_variant(self) -> bool:
        return bool(self.genotype.strip("0/|."))

    @property
    def values(self) -> dict[str, str]:
        return dict(
            zip(self.fields[FORMAT].split(":"), self.fields[SAMPLE].split(":"), strict=True)
        )

    def with_values(self, values: Mapping[str, str]) -> "_Record":
        columns = ":".join(values), ":".join(values.values())
        return self._replace(fields=[*self.fields[:FORMAT], *columns])

    def unphased_if_homoplasmic(self) -> "_Record":
        """An allele that is on every copy has no phase."""
        if self.genotype != "1|1":
            return self
        kept = {key: each for key, each in self.values.items() if key not in ("PGT", "PID", "PS")}
        return self.with_values(kept | {"GT": "1/1"})

    def uncalled(self) -> "_Record":
        """With no genotype, and no likelihood that favours one."""
        values = self.values
        values["GT"], values["GQ"] = values["GT"].replace("0", "."), "0"
        values["PL"] = ",".join("0" for _ in values["PL"].split(","))
        return self.with_values(values)


@dataclass(frozen=True)
class Amender:
    contig: int
    territory: Territory
    reference: Reference
    options: CallOptions

    def amended(
        self, pieces: Iterable[Lines], alleles: Sequence[Allele], counts: Counter[str]
    ) -> Lines:
        """From all of the contig's lines. It adds the records that it makes to `counts`."""
        records = [
            _Record(start, end, decode(line).rstrip("\n").split("\t"))
            for piece in pieces
            for line, (_, start, end) in zip(piece.text, piece.spans[:, :3].tolist(), strict=True)
        ]
        variants = [each for each in records if each.is_variant]
        missed = [each for each in alleles if not _is_among(variants, each)]
        new = [
            self._record_of(each, ploidy, counts)
            for each in missed
            if each.share >= HOMOPLASMIC and (ploidy := self._ploidy_at(each.position))
        ]
        doubted = sorted({at for each in missed for at in _changed(each)})
        taken = {at for each in new for at in range(each.start, each.end)}
        name = self.territory.names[self.contig]
        letter = self.reference.bases(name).decode().__getitem__
        kept = (part for each in records for part in _around(each, doubted, taken, letter))
        ordered = sorted([*kept, *new], key=lambda each: each.start)
        text = Column.of([encode("\t".join(each.fields) + "\n") for each in ordered])
        spans = np.array([(self.contig, each.start, each.end) for each in ordered], np.int64)
        return Lines(text, spans.reshape(-1, 3))

    def _ploidy_at(self, position: int) -> int:
        starts, ends, ploidies = self.territory.targets.T
        at = locus(self.contig, position)
        return int(ploidies[(starts <= at) & (at < ends)].sum())

    def _record_of(self, allele: Allele, ploidy: int, counts: Counter[str]) -> _Record:
        depth, quality = allele.reference_reads + allele.reads, round(allele.quality)
        alleles, depths = allele.alternate, f"{allele.reference_reads},{allele.reads}"
        # Each of its reads halves the likelihood of a heterozygote.
        het = min(3 * allele.reads, quality)
        likelihoods = [quality, het, 0] if ploidy == 2 else [quality, 0]
        confidence, verdict = min(likelihoods[-2], 99), "." if self.options.no_filter else "PASS"
        info = f"AC={ploidy};AF=1.00;AN={ploidy};DP={depth}"
        if self.options.gvcf:
            alleles, depths = f"{alleles},{_ANY_OTHER}", f"{depths},0"
            verdict, info = ".", f"DP={depth}"
            likelihoods += [quality, het, quality] if ploidy == 2 else [quality]
        is_snp = len(allele.reference) == len(allele.alternate)
        kinds = "snps" if is_snp else "indels", "homozygous" if ploidy == 2 else "haploid"
        counts.update(["records", "passing", *kinds])
        sample = "/".join("1" * ploidy), depths, depth, confidence, ",".join(map(str, likelihoods))
        fields = [
            *(self.territory.names[self.contig], str(allele.position + 1), "."),
            *(allele.reference, alleles, f"{allele.quality:.2f}", verdict, info),
            *("GT:AD:DP:GQ:PL", ":".join(map(str, sample))),
        ]
        return _Record(allele.position, allele.position + len(allele.reference), fields)


def _changed(allele: Allele) -> range:
    return range(allele.position, allele.position + len(allele.reference))


def _is_among(variants: Sequence[_Record], allele: Allele) -> bool:
    reach = 0 if len(allele.reference) == len(allele.alternate) == 1 else NEAR
    start, end = allele.position - reach, allele.position + len(allele.reference) + reach
    near = [each for each in variants if each.start < end and start < each.end]
    return bool(near) and (not reach or allele.share >= HOMOPLASMIC)


def _around(
    record: _Record, doubted: Sequence[int], taken: set[int], letter: Callable[[int], str]
) -> Iterator[_Record]:
    """Its parts: none at the `taken` positions, and no genotype at the other `doubted` ones."""
    inside = doubted[bisect_left(doubted, record.start) : bisect_left(doubted, record.end)]
    if not inside or record.is_variant:
        yield record.unphased_if_homoplasmic()
        return
    if not record.is_block:
        yield from [record.uncalled()] * (record.start not in taken)
        return
    edges = sorted({record.start, record.end, *inside, *(at + 1 for at in inside)})
    for start, end in pairwise(edges):
        fields = list(record.fields)
        fields[POS], fields[REF], fields[INFO] = str(start + 1), letter(start), f"END={end}"
        if start not in taken:
            part = _Record(start, end, fields)
            yield part.uncalled() if start in inside else part
