"""Reads that are aligned again are recalibrated only from the sequencer's qualities."""

import pytest

from seal_py.api import ApplyOptions, JobOptions, SeqalOptions, seqal
from tests.pipeline.bams import first_records, reads_in, record_of, write_fastq


@pytest.fixture
def align(sample, tmp_path):
    def align(first, second, name, **settings):
        settings = SeqalOptions(**{"known_sites": [sample.sites], "sample": "a", **settings})
        seqal(sample.reference, first, second, tmp_path / name, settings, options=JobOptions(1))
        return tmp_path / name

    return align


@pytest.fixture
def halves(sample, tmp_path):
    """The sample's first reads, as two lanes."""
    mates = [first_records(path, 4000) for path in (sample.first, sample.second)]
    return [
        [write_fastq(tmp_path / f"{lane}_{n}.fq", each[lane::2]) for n, each in enumerate(mates)]
        for lane in (0, 1)
    ]


def qualities(path, group="old"):
    reads = (read for read in reads_in(path) if read.get_tag("RG") == group)
    found = {
        (r.query_name, r.is_read2): bytes(r.get_forward_qualities())
        for r in reads
        if not r.is_supplementary
    }
    assert len(found) == 4000
    return found


OLD, NEW = r"@RG\tID:old\tPU:1", r"@RG\tID:new\tPU:2"


def test_recalibrated_reads_keep_their_qualities_beside_new_ones_that_are_recalibrated(
    align, halves
):
    (first, second), new = halves
    old = align(first, second, "old.bam", read_groups=[OLD])
    both = align([old, new[0]], ["", new[1]], "both.bam", read_groups=["", NEW])
    raw = align(*new, "raw.bam", read_groups=[NEW], known_sites=[])
    assert qualities(both) == qualities(old)
    assert qualities(both, "new") != qualities(raw, "new")
    assert any("old.bam are recalibrated already" in note for note in record_of(both)["notes"])


def test_it_is_still_known_after_a_realignment_that_did_not_recalibrate(align, halves):
    old = align(*halves[0], "old.bam", read_groups=[OLD])
    moved = align(old, None, "moved.bam", known_sites=[])
    assert qualities(align(moved, None, "again.bam")) == qualities(old)


def test_original_qualities_are_recalibrated_afresh(align, halves):
    binned = ApplyOptions(emit_original_quals=True, static_quantized_quals=[10, 30])
    old = align(*halves[0], "old.bam", read_groups=[OLD], recalibration=binned)
    again, raw = align(old, None, "again.bam"), align(old, None, "raw.bam", known_sites=[])
    assert qualities(old) != qualities(again) != qualities(raw)
    assert not any("recalibrated already" in note for note in record_of(again)["notes"])
