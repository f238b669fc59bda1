"""Pairs of a known tumour and its normal, already aligned, and the calls that come back."""

import random
from dataclasses import dataclass

from seal_py.core.options import JobOptions
from seal_py.pipeline.somatic import somatic
from seal_py.tools.somatic.options import SomaticOptions
from tests.tools.call.donor import READ_LENGTH, Case, aligned, haplotype, lines_in


def pairs(reference, variants, count, span=None, seed=1, size=(230, 300), f1r2=None):
    """`count` fragments of one haplotype, which start in `span`. All are F1R2, or none, or half."""
    rng, (bases, positions), reads = random.Random(seed), haplotype(reference, variants), []
    low, high = span or (0, len(bases) - size[1])
    for number in range(count):
        start, length = low + (high - low) * number // count, rng.randint(*size)
        ends = (slice(at, at + READ_LENGTH) for at in (start, start + length - READ_LENGTH))
        left, right = (aligned(bases[part], positions[part]) for part in ends)
        is_f1r2 = rng.random() < 0.5 if f1r2 is None else f1r2
        left.flag, right.flag = (0x63, 0x93) if is_f1r2 else (0xA3, 0x53)
        left.name = right.name = f"pair-{seed}-{number}"
        left.mate_start, right.mate_start = right.start, left.start
        left.template_length, right.template_length = length, -length
        reads += [left, right]
    return reads


def mixture(reference, depth, *clones, seed=1, **options):
    """Each clone is its share and its variants. The rest of the reads are the reference's."""
    low, high = options.get("span") or (0, len(reference) - 300)
    count, rest = depth * (high - low) / (2 * READ_LENGTH), 1 - sum(share for share, _ in clones)
    return [
        read
        for number, (share, variants) in enumerate([(rest, []), *clones], 100 * seed)
        for read in pairs(reference, variants, round(share * count), seed=number, **options)
    ]


@dataclass
class Record:
    line: str

    def __post_init__(self):
        fields = self.line.split("\t")
        self.variant = int(fields[1]) - 1, fields[3], fields[4]
        self.filters = set(fields[6].split(";"))
        self.info = dict(each.partition("=")[::2] for each in fields[7].split(";"))
        *_, self.tumour = samples = [
            dict(zip(fields[8].split(":"), each.split(":"), strict=True)) for each in fields[9:]
        ]
        self.normal = samples[0]

    @property
    def share(self):
        return float(self.tumour["AF"])


def records_in(path):
    return [Record(line) for line in lines_in(path)]


class Pair:
    def __init__(self, folder, reference, tumour, normal=None, sort=True):
        self.folder, self.bams = folder, {}
        for name, reads in {"tumour": tumour, "normal": normal}.items():
            if reads is not None:
                case = Case(folder, reference, reads, [name], sort)
                self.bams[name], self.fasta = case.bam.rename(folder / f"{name}.bam"), case.fasta

    def sites(self, name, rows):
        """A VCF of variants, each with its frequency."""
        lines = (f"one\t{at + 1}\t.\t{old}\t{new}\t.\t.\tAF={f}\n" for (at, old, new), f in rows)
        (self.folder / name).write_text("".join(lines))
        return self.folder / name

    def write(self, name="calls.vcf", job=None, **options):
        options.setdefault("assay", "auto" if "primers" in options else "shotgun")
        self.record = somatic(
            self.bams["tumour"],
            self.folder / name,
            reference=self.fasta,
            normal=self.bams.get("normal"),
            calling=SomaticOptions(**options),
            options=job or JobOptions(threads=1),
        )
        return self.folder / name

    def records(self, **options):
        return records_in(self.write(**options))

    def verdicts(self, **options):
        return {record.variant: record.filters for record in self.records(**options)}

    def passing(self, **options):
        return [variant for variant, names in self.verdicts(**options).items() if names == {"PASS"}]


def passing_alleles(path):
    """With each one's share and depth."""
    found = {}
    for record in records_in(path):
        (position, ref, alts), tumour = record.variant, record.tumour
        each = alts.split(","), record.info["AS_FilterStatus"].split("|"), tumour["AF"].split(",")
        for alt, status, share in zip(*each, strict=True):
            if record.filters == {"PASS"} and status == "SITE":
                found[position + 1, ref, alt] = float(share), int(tumour["DP"])
    return found
