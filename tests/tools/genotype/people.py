"""Small gVCFs, typed in view, and their joint VCF."""

import gzip
import random
from pathlib import Path
from types import SimpleNamespace

import pysam

from seal_py.calling.fields import FIELDS, header_lines
from seal_py.core.options import JobOptions
from seal_py.formats import bgzf
from seal_py.tools.genotype.job import genotype
from seal_py.tools.genotype.options import GenotypeOptions

LENGTH = 40_000
BASES = (
    "".join(random.Random(1).choices("ACGT", k=100)) + "ACGTTTTG" * ((LENGTH - 100) // 8) + "ACGT"
)
ONE_THREAD = JobOptions(threads=1, memory=128 << 20)
HET, HOM = "300,0,300,345,345,690", "900,90,0,900,90,900"


def block(start, end, phreds="0,60,900", depth=20, genotype="0/0", contig="c"):
    """Positions are from 1, as in the file."""
    quality = min(int(phreds.split(",")[1]), 99)
    return (
        f"{contig}\t{start}\t.\t{BASES[(start - 1) % LENGTH]}\t<NON_REF>\t.\t.\tEND={end}"
        f"\tGT:DP:GQ:MIN_DP:PL\t{genotype}:{depth}:{quality}:{depth}:{phreds}\n"
    )


def call(position, alleles, genotype="0/1", phreds=HET, reads="15,15,0", contig="c", **more):
    """`alleles` is like `A>C,G`. `more` has further fields of the sample, and `info`."""
    reference, alternates = alleles.split(">")
    depth, info = sum(map(int, reads.split(","))), more.pop("info", "")
    quality = min(sorted(map(int, phreds.split(",")))[1], 99)
    fields = {"GT": genotype, "AD": reads, "DP": depth, "GQ": quality, "PL": phreds, **more}
    return (
        f"{contig}\t{position}\t.\t{reference}\t{alternates},<NON_REF>\t50\t."
        f"\tDP={depth};{info or f'RAW_MQandDP={3600 * depth},{depth}'}"
        f"\t{':'.join(fields)}\t{':'.join(map(str, fields.values()))}\n"
    )


def header(sample, contigs, more=""):
    lines = [f"##fileformat=VCFv4.2\n{more}##source=test", *header_lines(*FIELDS)]
    lines += [f"##contig=<ID={name},length={length}>" for name, length in contigs.items()]
    return "\n".join([*lines, f"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{sample}\n"])


def lines_in(path):
    content = Path(path).read_bytes()
    text = (gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content).decode()
    return [line for line in text.splitlines() if line[0] != "#"]


class People:
    more_header = ""

    def __init__(self, folder, contigs=("c",)):
        self.folder, self.fasta = folder, folder / "ref.fa"
        self.contigs = dict.fromkeys(contigs, LENGTH)
        self.fasta.write_text("".join(f">{name}\n{BASES}\n" for name in contigs))

    def gvcf(self, sample, lines, indexed=True):
        path = self.folder / f"{sample}.g.vcf.gz"
        text = header(sample, self.contigs, self.more_header) + "".join(lines)
        path.write_bytes(bgzf.compress(text.encode()) + bgzf.EOF)
        if indexed:
            pysam.tabix_index(str(path), preset="vcf", force=True)
        return path

    def run(self, gvcfs, output="joint.vcf", job=ONE_THREAD, **options):
        how, self.output = GenotypeOptions(**options), self.folder / output
        self.record = genotype(
            gvcfs, self.output, reference=self.fasta, genotyping=how, options=job
        )
        return self.output

    def sites(self, options=None, **samples):
        """The joint VCF of these samples' lines."""
        gvcfs = [self.gvcf(name, lines) for name, lines in samples.items()]
        return [_site(line) for line in lines_in(self.run(gvcfs, **options or {}))]


def _site(line):
    fields = line.split("\t")
    return SimpleNamespace(
        position=int(fields[1]),
        id=fields[2],
        alleles=f"{fields[3]}>{fields[4]}",
        quality=float(fields[5]),
        filter=fields[6],
        info=dict(entry.partition("=")[::2] for entry in fields[7].split(";")),
        format=fields[8],
        samples=fields[9:],
        genotypes=[sample.partition(":")[0] for sample in fields[9:]],
    )
