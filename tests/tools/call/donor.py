"""Reads of a known donor, already aligned, and the calls that come back."""

import random
from dataclasses import dataclass, field

import pysam

from seal_py.core.options import JobOptions
from seal_py.pipeline.call import call
from seal_py.tools.call.options import CallOptions

READ_LENGTH = 100
OTHER_BASE = dict(zip("ACGT", "GTAC", strict=True))  # A transition.


def random_bases(length, seed=1):
    return "".join(random.Random(seed).choices("ACGT", k=length))


def snp(reference, position):
    """A variant is its position from 0, and the two alleles."""
    return position, reference[position], OTHER_BASE[reference[position]]


def deletion(reference, position, length):
    return position, reference[position : position + length + 1], reference[position]


def insertion(reference, position, bases):
    return position, reference[position], reference[position] + bases


@dataclass
class Read:
    start: int
    cigar: str
    bases: str
    name: str = ""
    flag: int = 0
    mapq: int = 60
    qualities: str | None = None
    mate_start: int = -1
    template_length: int = 0
    contig: int = 0
    mate_contig: str | None = None


def haplotype(reference, variants):
    """Its bases, and each one's position in the reference, or None."""
    bases, positions, copied = "", [], 0
    for position, old, new in sorted(variants):
        bases += reference[copied:position] + new
        positions += [*range(copied, position + 1), *[None] * (len(new) - 1)]
        copied = position + len(old)
    return bases + reference[copied:], [*positions, *range(copied, len(reference))]


def aligned(bases, positions):
    known = [i for i, position in enumerate(positions) if position is not None]
    operations, last = ["S"] * known[0], positions[known[0]] - 1
    for position in positions[known[0] : known[-1] + 1]:
        operations += ["I"] if position is None else [*"D" * (position - last - 1), "M"]
        last = last if position is None else position
    operations += ["S"] * (len(bases) - 1 - known[-1])
    runs = []
    for operation in operations:
        if runs and runs[-1][1] == operation:
            runs[-1][0] += 1
        else:
            runs.append([1, operation])
    return Read(positions[known[0]], "".join(f"{n}{kind}" for n, kind in runs), bases)


def tiled(reference, variants=(), step=10, offset=0, span=None):
    """A read of the haplotype every `step` bases, on each strand in turn."""
    bases, positions = haplotype(reference, variants)
    first, end = span or (0, len(bases))
    reads = []
    for number, at in enumerate(range(first + offset, end - READ_LENGTH + 1, step)):
        reads.append(aligned(bases[at : at + READ_LENGTH], positions[at : at + READ_LENGTH]))
        reads[-1].flag = 16 * (number % 2)
    return reads


def diploid(reference, first=(), second=(), step=10, span=None):
    return tiled(reference, first, step, 0, span) + tiled(reference, second, step, step // 2, span)


def with_errors(reads, rate, seed=1):
    rng = random.Random(seed)
    for read in reads:
        read.bases = "".join(rng.choice("ACGTN") if rng.random() < rate else b for b in read.bases)
        read.qualities = "".join(rng.choices("#,:FI", [1, 2, 5, 30, 30], k=len(read.bases)))
    return reads


def crowded(reference, seed=1):
    """Two haplotypes with a variant every 25 bases or so, in some stretches."""
    rng, both = random.Random(seed), ([], [])
    for position in range(200, len(reference) - 200, 25):
        if position // 3000 % 2 and rng.random() < 0.9:
            continue
        at = position + rng.randrange(8)
        variant = rng.choice(
            [
                *[snp(reference, at)] * 4,
                deletion(reference, at, rng.randint(1, 12)),
                insertion(reference, at, random_bases(rng.randint(1, 12), at)),
            ]
        )
        for carrier in rng.choice([both, both[:1], both[1:]]):
            carrier.append(variant)
    return both


@dataclass
class Record:
    line: str
    position: int = field(init=False)

    def __post_init__(self):
        fields = self.line.split("\t")
        self.contig, position, self.id, self.ref, self.alt, self.quality = fields[:6]
        self.position = int(position) - 1
        self.info = dict(each.partition("=")[::2] for each in fields[7].split(";"))
        self.sample = dict(zip(fields[8].split(":"), fields[9].split(":"), strict=True))
        self.end = int(self.info.get("END", self.position + len(self.ref)))

    @property
    def genotype(self):
        return "/".join(sorted(self.sample["GT"].replace("|", "/").split("/")))

    @property
    def call(self):
        return self.position, self.ref, self.alt, self.genotype


def lines_in(path):
    with pysam.BGZFile(str(path)) if str(path).endswith("gz") else open(path, "rb") as file:
        return [line for line in file.read().decode().splitlines() if not line.startswith("#")]


class Case:
    """A reference and a BAM in a folder. Contigs are called one, two and so on."""

    NAMES = ("one", "two", "three")

    def __init__(self, folder, contigs, reads, samples=("donor",), sort=True):
        contigs = [contigs] if isinstance(contigs, str) else contigs
        self.folder, self.fasta, self.bam = folder, folder / "ref.fa", folder / "reads.bam"
        named = dict(zip(self.NAMES, contigs, strict=False))
        self.fasta.write_text("".join(f">{name}\n{bases}\n" for name, bases in named.items()))
        header = {
            "SQ": [{"SN": name, "LN": len(bases)} for name, bases in named.items()],
            "RG": [{"ID": name, "SM": name} for name in samples],
        }
        numbered = list(enumerate(reads))
        if sort:
            numbered.sort(key=lambda each: (each[1].contig, each[1].start))
        with pysam.AlignmentFile(self.bam, "wb", header=header) as out:
            for number, read in numbered:
                mate_contig = read.mate_contig or "*="[read.flag & 1]
                fields = [
                    *(read.name or f"read{number}", read.flag, self.NAMES[read.contig]),
                    *(read.start + 1, read.mapq, read.cigar, mate_contig),
                    *(read.mate_start + 1, read.template_length, read.bases),
                    read.qualities or "?" * len(read.bases),  # Q30
                ]
                out.write(pysam.AlignedSegment.fromstring("\t".join(map(str, fields)), out.header))

    def file(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def write(self, name="calls.vcf", job=None, **options):
        options.setdefault("assay", "auto" if "primers" in options else "shotgun")
        self.record = call(
            self.bam,
            self.folder / name,
            reference=self.fasta,
            calling=CallOptions(**options),
            options=job or JobOptions(threads=1),
        )
        return self.folder / name

    def records(self, **options):
        return [Record(line) for line in lines_in(self.write(**options))]

    def calls(self, **options):
        return [record.call for record in self.records(**options)]
