"""Made-up alignments that are crowded enough to meet every rule, and Picard's answer for them."""

import random
import re
from pathlib import Path

import pysam

from tests.support import run

LIBRARIES = {"lane1": "liver", "lane2": "liver", "lane10": "blood"}
HEADER = [
    "@SQ\tSN:one\tLN:100000",
    "@SQ\tSN:two\tLN:100000",
    *(f"@RG\tID:{group}\tSM:s\tLB:{library}" for group, library in LIBRARIES.items()),
]
# Each has 20 bases. The numbers are the clipped bases before it, and its unclipped span.
CIGARS = {"20M": (0, 20), "3S17M": (3, 20), "2H1S15M4S": (3, 22), "8M2D12M": (0, 22)}


def read(name, flag, position=100, cigar="20M", quality=30, contig="one", tags="RG:Z:lane1"):
    """A SAM line, whose mate fields are as far as marking reads them."""
    mate = f"=\t{position}" if flag & 1 else "*\t0"
    bases = f"{'A' * 20}\t{chr(33 + quality) * 20}"
    return f"{name}\t{flag}\t{contig}\t{position}\t60\t{cigar}\t{mate}\t0\t{bases}\t{tags}".strip()


def pair(name, first=100, second=300, **fields):
    return [read(name, 99, first, **fields), read(name, 147, second, **fields)]


def by_coordinate(lines):
    return sorted(lines, key=lambda line: (line.split("\t")[2], int(line.split("\t")[3])))


def true_pair(name, first, second, tags="RG:Z:lane1", quality=30, flags=(99, 147)):
    """Mates that give each other's positions. `flags` are the lower's and the upper's."""
    bases = f"{'A' * 20}\t{chr(33 + quality) * 20}"
    return [
        f"{name}\t{flag}\tone\t{own}\t60\t20M\t=\t{other}\t0\t{bases}\tMC:Z:20M\t{tags}"
        for flag, own, other in zip(flags, (first, second), (second, first), strict=True)
    ]


def write_sam(path, lines, order="unsorted", header=HEADER):
    Path(path).write_text("\n".join([f"@HD\tVN:1.6\tSO:{order}", *header, *lines, ""]))
    return path


def random_templates(seed, count=1500):
    """SAM lines with each template's together, in the order of their names' bytes."""
    rng = random.Random(seed)
    names = {_random_name(rng) for _ in range(count)}
    return [line for name in sorted(names) for line in _random_template(rng, name)]


def _random_name(rng):
    place = f"{rng.choice([1101, 1102])}:{rng.randrange(400)}:{rng.randrange(400)}"
    return rng.choice([f"SRR1.{rng.randrange(10**6)}", f"m:1:{place}", f"m:7:cell:1:{place}"])


def _random_template(rng, name):
    tags = f"RG:Z:{rng.choice(list(LIBRARIES))}\tRX:Z:{rng.choice(['ACGT', 'ACGT', 'TTTT'])}"
    kind = rng.choices(["pair", "single", "half mapped", "mate absent"], [12, 3, 2, 1])[0]
    # Some fragments lie where no pair does.
    places = [100, 130] if kind == "pair" else [100, 130, 500, 600]
    flags = {"pair": [65, 129], "single": [0], "half mapped": [73], "mate absent": [65]}[kind]
    failed = rng.choices([0, 512], [20, 1])[0]
    reads = [_random_read(rng, name, flag | failed, places, tags).split("\t") for flag in flags]
    if kind == "pair":
        reads[0][6:8], reads[1][6:8] = reads[1][2:4], reads[0][2:4]
    lines = ["\t".join(fields) for fields in reads]
    if kind == "half mapped":
        lines.append(read(name, 133, int(reads[0][3]), "*", contig=reads[0][2], tags=tags))
    for flag in (256, 2048):
        if rng.random() < 0.1:
            lines.append(_random_read(rng, name, flags[0] | flag, places, tags))
    return lines


def _random_read(rng, name, flag, places, tags):
    cigar, (clipped, span) = rng.choice(list(CIGARS.items()))
    reverse = rng.random() < 0.5
    position = rng.choice(places) + clipped - (span - 1 if reverse else 0)
    flag |= 16 * reverse | rng.choice([0, 1024])
    contig = rng.choices(["one", "two"], [8, 1])[0]
    return read(name, flag, position, cigar, rng.choice([10, 14, 30, 30, 30]), contig, tags)


def flags_of(path):
    with pysam.AlignmentFile(str(path), check_sq=False) as file:
        return [(record.query_name, record.flag) for record in file]


def metrics_of(text):
    """A metrics file, less the command, the date and the last column if that is of UMI families."""
    text = text[text.index("## METRICS CLASS") :]
    if "\tumi_families\n" in text:
        head, title, histogram = text.partition("java.lang.Double\n")
        histogram = re.sub(r"(?m)\t[^\t\n]*$", "", histogram)
        text = head + title + re.sub(r"(?m)^[\d.]+(\t0)+\n", "", histogram)
    return text


def picard(path, *options):
    output, metrics = path.with_suffix(".picard.bam"), path.with_suffix(".picard.txt")
    files = "-I", path, "-O", output, "-M", metrics
    run(
        "PicardCommandLine", "MarkDuplicates", *files, "--VALIDATION_STRINGENCY", "SILENT", *options
    )
    return flags_of(output), metrics_of(metrics.read_text())
