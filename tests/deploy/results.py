"""What the Nextflow module and the WDL task must both make of the `lab` fixture."""

import json
from pathlib import Path

import pysam

from tests.pipeline.bams import read_groups_in, reads_in

PAIRS_IN_A_LANE = 1500
TARGET_END = 10_000
SAMPLE = '-O\'Neil "2" $(echo a) `echo b` $HOME; [c]*'


def check_results(lab, alignments, vcf, job):
    """The task had two CPUs and 2 GiB, the target, and `--centre 'St Mary'`."""
    reads = reads_in(alignments, reference_filename=str(lab.reference / "ref.fa"))
    assert sum(not read.is_supplementary for read in reads) == 2 * 2 * PAIRS_IN_A_LANE
    groups = read_groups_in(alignments)
    assert {(group["SM"], group["CN"]) for group in groups} == {(SAMPLE, "St Mary")}
    with pysam.VariantFile(vcf) as calls:
        assert list(calls.header.samples) == [SAMPLE]
        assert {call.pos for call in calls if any(call.samples[0]["GT"])} == lab.on_target
    record = json.loads(Path(job).read_text())
    assert record["threads"] == 2 and "--memory 819M" in record["command_line"]
    assert record["recalibration"]["after"]


def derived_again(environment):
    """Indexes and masks that a job made, though the reference folder has them."""
    files = Path(environment["SEAL_CACHE"]).rglob("*")
    return [file for file in files if file.suffix in (".seal", ".mask")]
