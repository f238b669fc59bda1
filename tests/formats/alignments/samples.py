"""Made-up alignments, and a job that copies them."""

import random
from functools import partial

from seal_py.core.options import JobOptions
from seal_py.core.run import Run
from seal_py.stages.alignment_input import open_alignments
from seal_py.stages.alignment_output import AlignmentOutput
from tests.support import run

CONTIGS = {"chr1": 300_000, "empty": 500, "chr2": 90_000}
# So little that every split and batch is as small as they get.
TINY = JobOptions(threads=2, memory=1 << 20)


def header(contigs=CONTIGS, *lines):
    listed = [f"@SQ\tSN:{name}\tLN:{length}" for name, length in contigs.items()]
    return "".join(f"{line}\n" for line in [*listed, *lines])


def line(name="r", flag=0, contig="chr1", position=1, cigar="4M", bases="ACGT", *tags):
    qualities = "*" if bases == "*" else "I" * len(bases)
    fields = [name, flag, contig, position, 30, cigar, "*", 0, 0, bases, qualities, *tags]
    return "\t".join(map(str, fields)) + "\n"


def random_lines(count, contigs=CONTIGS, seed=0):
    """Reads with ties, piles, long skips and no place at all, in no order."""
    chance = random.Random(seed)
    names = [name for name in contigs if name != "empty"]
    for number in range(count):
        name = f"m{chance.randrange(3)}:{chance.randrange(count)}"
        bases = "".join(chance.choices("ACGT", k=60))
        flag = chance.choice([0, 16]) | chance.choice([0, 65, 129])
        contig = chance.choice(names)
        position = chance.choice([7, chance.randrange(1, contigs[contig] - 50_000)])
        cigar = chance.choice(["60M"] * 8 + ["5S55M", f"30M{chance.randrange(1, 40_000)}N30M"])
        if chance.random() < 0.1:
            flag, cigar = flag | 4, "*"
            contig, position = chance.choice([(contig, position), ("*", 0)])
        yield line(name, flag, contig, position, cigar, bases, f"XN:i:{number}")


def write_sam(path, lines, head=None):
    path.write_text((header() if head is None else head) + "".join(lines))
    return path


def write_fasta(path, contigs=CONTIGS, seed=0):
    chance = random.Random(seed)
    sequences = {name: "".join(chance.choices("ACGT", k=size)) for name, size in contigs.items()}
    path.write_text("".join(f">{name}\n{bases}\n" for name, bases in sequences.items()))
    return path


def samtools(*arguments):
    return run("samtools", *arguments)


def view(path, *arguments):
    """The records as samtools reads them."""
    return samtools("view", path, *arguments).splitlines(keepends=True)


def copy(inputs, output, options=TINY, reference=None):
    """Read `inputs` and write their records in the same order. Returns the run."""
    urls, fasta = [str(url) for url in inputs], reference and str(reference)

    def plan(job):
        opened = open_alignments(job, urls, fasta)
        out = AlignmentOutput(job, str(output), opened.header, fasta)
        job.map("copy", opened.splits, partial(_copy_split, out.writer), deliver=out.add)
        out.finish()
        return job

    return Run("copy", options, inputs=urls, output=str(output)).perform(plan)


def _copy_split(writer, split, task):
    return writer.write_part(split.records(task.budget.batch_bytes), task)
