"""Small references and reads built by hand, and the aligner's records as pysam reads them."""

import gzip
import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pysam

from seal_py.core.options import JobOptions
from seal_py.formats import bgzf
from seal_py.formats.alignments.header import Header
from seal_py.formats.reads import READ_FIELDS, Reads
from seal_py.tools.seqal import AlignerOptions, Index, InsertSizes, align, ensure_index

INSERTS = InsertSizes(400, 50, 50, 100, 700)
ADAPTER = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCACATCACGATCTCGTATGCCGTCTTCTGCTTG" + "A" * 10 + "G" * 80


def dna(length, seed):
    return "".join(random.Random(seed).choices("ACGT", k=length))


def reverse_complement(bases):
    return bases.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def mutate(bases, *offsets):
    letters = list(bases)
    for offset in offsets:
        letters[offset] = reverse_complement(letters[offset])
    return "".join(letters)


def reads_of(sequences, names=None, qualities=None, failed_qc=False):
    text, fields = bytearray(), []
    for i, bases in enumerate(sequences):
        name = names[i] if names else f"read{i}"
        start = len(text) + len(name)
        fields.append((len(text), start, start + len(bases), len(bases), len(name), failed_qc))
        text += (name + bases + (qualities[i] if qualities else "I" * len(bases))).encode()
    return Reads(np.frombuffer(text, np.uint8), np.array(fields, READ_FIELDS))


def reads_in(fastq):
    lines = gzip.decompress(fastq.read_bytes()).decode().splitlines()
    return reads_of(lines[1::4], [line[1:].split()[0] for line in lines[::4]], lines[3::4])


def write_fasta(path, contigs):
    path.write_text("".join(f">{name}\n{bases}\n" for name, bases in contigs.items()))
    return path


@dataclass
class Reference:
    fasta: Path
    index_path: str
    index: Index

    @classmethod
    def at(cls, fasta):
        path = ensure_index(fasta, JobOptions(threads=2))
        return cls(fasta, path, Index(path))

    @classmethod
    def of(cls, folder, **contigs):
        return cls.at(write_fasta(folder / "ref.fa", contigs))

    def bam(self, first, second=None, inserts=INSERTS, **options):
        contigs = self.index.contigs
        text = "".join(f"@SQ\tSN:{c.name}\tLN:{c.length}\n" for c in contigs)
        text += "@RG\tID:lane\tSM:sample\tPL:ILLUMINA\n"
        header = Header.from_text(text, "test").to_bam()
        records = align(self.index, first, second, inserts, "lane", AlignerOptions(**options))
        path = self.fasta.with_name("aligned.bam")
        path.write_bytes(bytes(bgzf.compress(header + records.data.tobytes(), 0)) + bgzf.EOF)
        return path

    def records(self, first, second=None, inserts=INSERTS, **options):
        with pysam.AlignmentFile(self.bam(first, second, inserts, **options)) as file:
            return list(file)

    def align(self, first, second=None, **options):
        """The records of one read or pair."""
        mates = [reads_of([bases]) for bases in (first, second) if bases is not None]
        return self.records(*mates, **options)


def place(record):
    return record.reference_name, record.reference_start, record.cigarstring


def awkward_contigs():
    """Repeats of every kind, runs of N, IUPAC codes, and contigs shorter than a read."""
    rng = random.Random(1)
    family, unit = dna(300, "family"), dna(171, "satellite")

    def copy(bases, changes):
        return mutate(bases, *rng.sample(range(len(bases)), changes))

    interspersed = "".join(dna(rng.randrange(400), i) + copy(family, i % 30) for i in range(150))
    simple = "".join(dna(90, each) + each * 40 for each in ("A", "CA", "GAT", "TTTA", "GGAAT"))
    return {
        "interspersed": interspersed,
        "duplicate": reverse_complement(copy(interspersed[5000:9000], 8)),
        "satellite": "".join(copy(unit, 2) for _ in range(200)),
        "simple": simple + "AC" * 5000,
        "gappy": "N" * 70
        + "".join(dna(200, i) + "NRYN"[: i % 5] * (i % 7) for i in range(200, 240)),
        "interspersed_alt": copy(interspersed[20000:22000], 20),
        **{f"tiny{length}": dna(length, length) for length in (1, 18, 19, 32, 60, 140)},
    }


def awkward_pairs(contigs, count, seed):
    """Pairs of any length, with errors, indels, Ns and adapters, and some across two places."""
    rng = random.Random(seed)
    genome = "".join(contigs.values())

    def fragment():
        start = rng.choice([rng.randrange(len(genome)), len(genome) - rng.randrange(13000)])
        bases = genome[start : start + rng.choice([40, 120, 300, 400, 450, 500, 1100])]
        return reverse_complement(bases) if rng.random() < 0.5 else bases

    def read(bases):
        length = rng.choice([0, 5, 19, 30, 36, 75, 100, 150, 150, 151, 250, 600, 1000])
        for _ in range(rng.choice([0, 0, 1, 2, 4, 12, 40])):
            at, size = rng.randrange(length + 1), rng.choice([1, 1, 2, 5, 20, 60])
            added, lost = rng.choice([(1, 1), (1, 1), (1, 1), (size, 0), (0, size)])
            bases = bases[:at] + "".join(rng.choices("ACGTacgtN.", k=added)) + bases[at + lost :]
        return (bases + ADAPTER)[:length]

    fragments = [
        "".join(fragment()[:90] for _ in range(5)) if rng.random() < 0.1 else fragment()
        for _ in range(count)
    ]
    mates = [[read(f) for f in fragments], [read(reverse_complement(f)) for f in fragments]]
    return [
        reads_of(mate, qualities=["".join(rng.choices("#,:F", k=len(bases))) for bases in mate])
        for mate in mates
    ]
