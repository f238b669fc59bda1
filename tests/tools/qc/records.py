"""Reads made by hand, and the step run over them in ranges."""

import re
import struct
from dataclasses import dataclass
from itertools import pairwise

from seal_py.core.batch import Column
from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.formats.alignments.header import Header
from seal_py.stages.steps import WHOLE_GENOME
from seal_py.tools.qc.options import QcOptions
from seal_py.tools.qc.step import QcStep

CONTIGS = {"c0": 12_000, "c1": 9_000}


@dataclass
class Read:
    position: int
    cigar: str = "100M"
    flag: int = 0
    contig: int = 0
    mate: int = -1
    size: int = 0
    mapq: int = 60
    edits: int = 0
    name: str = "r"
    bases: str = ""
    qualities: bytes = b""
    group: str = "lane"

    def __post_init__(self):
        self.operations = [(int(n), kind) for n, kind in re.findall(r"(\d+)(\D)", self.cigar)]
        self.bases = self.bases or "A" * sum(n for n, kind in self.operations if kind in "MIS")
        self.qualities = self.qualities or bytes([35] * len(self.bases))

    def aligned(self):
        """The position and the offset in the read of each aligned base."""
        position, offset = self.position, 0
        for n, kind in self.operations:
            if kind == "M":
                yield from zip(
                    range(position, position + n), range(offset, offset + n), strict=True
                )
            position += n * (kind in "MDN")
            offset += n * (kind in "MIS")

    def encoded(self):
        name = self.name.encode() + b"\0"
        sizes = len(name), self.mapq, 0, len(self.operations), self.flag, len(self.bases)
        mate = self.contig, self.mate, self.size
        body = struct.pack("<iiBBHHHiiii", self.contig, self.position, *sizes, *mate) + name
        body += b"".join(struct.pack("<I", n << 4 | "MIDNSH".index(k)) for n, k in self.operations)
        codes = self.bases.translate(str.maketrans("ACGTN", "1248f"))
        body += bytes.fromhex(codes + "0" * (len(codes) % 2)) + self.qualities
        body += b"NMC" + bytes([self.edits]) + f"RGZ{self.group}\0".encode()
        return struct.pack("<I", len(body)) + body


def measure(folder, reads, cuts=(), targets=None, contigs=CONTIGS, reference=None, sites=None):
    """The figures. The side files go to `folder`/x.*."""
    records = Column.of([each.encoded() for each in reads])
    names = list(contigs)
    header = Header(tuple({"SN": name, "LN": str(size)} for name, size in contigs.items()))
    bed = folder / "targets.bed"
    lines = ("\t".join([names[contig], *map(str, rest)]) for contig, *rest in targets or [])
    bed.write_text("".join(f"{line}\n" for line in lines))
    options = QcOptions(bed if targets else None, sites)

    def plan(run):
        step = QcStep.plan(run, header, reference and str(reference), options, f"{folder}/x.bam")
        ranges = []
        for start, stop in pairwise([0, *cuts, len(reads)]):
            collector = step.start(WHOLE_GENOME, None)
            middle = (start + stop) // 2
            collector.add(records.slice(start, middle))
            collector.add(records.slice(middle, stop))
            ranges.append(collector.finish())
        return step.join(run, ranges, {})["qc"]

    return Run("qc", JobOptions(1, work_dir=folder), inputs=[], output=None).perform(plan)
