"""What no cap can hold is said before the work."""

from dataclasses import replace

import pytest

from seal_py.core.options import JobOptions
from seal_py.core.progress import Progress
from seal_py.pipeline.options import SeqalOptions
from seal_py.pipeline.seqal import seqal
from seal_py.tools.readsort.job import readsort
from tests.pipeline.bams import first_records, write_fastq


class Told(Exception):
    pass


class StopWhenTold(Progress):
    def note(self, message):
        if "at the least" in message:
            raise Told(message)


OPTIONS = JobOptions(threads=2, memory=80 << 20, progress=StopWhenTold())


def test_many_lanes_to_recalibrate(sample, tmp_path):
    reads = first_records(sample.first, 96)
    lanes = [write_fastq(tmp_path / f"{n}.fq", [read]) for n, read in enumerate(reads)]
    settings = SeqalOptions(sample="s", known_sites=[sample.sites])
    with pytest.raises(Told, match="With 96 read groups to recalibrate, this job needs about"):
        seqal(sample.reference, lanes, None, tmp_path / "x.bam", settings, options=OPTIONS)


@pytest.mark.parametrize(("output", "megabytes"), [("x.bam", 86), ("x.cram", 163)])
def test_many_contigs(tmp_path, output, megabytes):
    (tmp_path / "in.sam").write_text("".join(f"@SQ\tSN:c{n}\tLN:9\n" for n in range(20_000)))
    with pytest.raises(Told, match=f"With 20,000 contigs.* needs about {megabytes} MB"):
        options = replace(OPTIONS, memory=(megabytes - 1) << 20)
        readsort(tmp_path / "in.sam", tmp_path / output, options=options)
