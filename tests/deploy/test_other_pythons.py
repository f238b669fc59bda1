"""Pythons that were built for an old glibc, as conda's is, lack some of `os`."""

from seal_py.core.options import JobOptions
from seal_py.pipeline.seqal import seqal
from tests.deploy.results import PAIRS_IN_A_LANE
from tests.pipeline.bams import reads_in


def test_cram_is_written_without_os_memfd_create(lab, tmp_path, monkeypatch):
    monkeypatch.delattr("os.memfd_create", raising=False)
    seqal(lab.reference, *lab.lanes[0], tmp_path / "x.cram", options=JobOptions(threads=1))
    reads = reads_in(tmp_path / "x.cram", reference_filename=str(lab.reference / "ref.fa"))
    assert sum(not read.is_supplementary for read in reads) == 2 * PAIRS_IN_A_LANE
