"""A header says whether its file's qualities are recalibrated."""

import pysam
import pytest

from seal_py.api import markdup, readsort
from seal_py.formats.alignments.header import Header
from seal_py.tools.recab.header import is_recalibrated
from tests.support import shared
from tests.tools.recab.inputs import Read, Study


def says_recalibrated(path):
    with pysam.AlignmentFile(path) as file:
        return is_recalibrated(Header.from_text(str(file.header)))


def test_the_mark_outlasts_merging_and_marking_duplicates(tmp_path):
    study, reads = Study(tmp_path, "ACGT" * 25), [Read(0, "4M", "ACGT")]
    study.count(reads)
    study.apply(reads)
    plain = study.write(reads)
    readsort([plain, tmp_path / "out.bam"], tmp_path / "merged.bam")
    markdup([tmp_path / "merged.bam"], tmp_path / "marked.bam")
    assert says_recalibrated(tmp_path / "marked.bam")
    assert not says_recalibrated(plain)


def test_a_table_that_changes_no_read_leaves_no_mark(tmp_path):
    study = Study(tmp_path, "ACGT" * 25)
    study.count([Read(0, "4M", "ACGT", mapq=0)])
    study.apply([Read(0, "4M", "ACGT")], allow_missing_read_group=True)
    assert not says_recalibrated(tmp_path / "out.bam")


def test_a_marked_read_group_keeps_its_qualities(tmp_path):
    study = Study(tmp_path, "ACGT" * 25, header="@RG\tID:a\n@RG\tID:old\trq:recalibrated\n")
    reads = [Read(0, "4M", "ACCT", [30] * 4, tags={"RG": group}) for group in ("a", "old")]
    study.count(reads * 500)
    new, old = (list(read.query_qualities) for read in study.apply(reads))
    assert old == [30] * 4 != new


def test_a_file_from_applybqsr_is_known():
    assert says_recalibrated(shared("bqsr/chr22_tumour.expected.bam"))
    assert not says_recalibrated(shared("bqsr/chr22_tumour.bam"))


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("seal seqal -r ref.fa --known-sites=dbsnp.vcf -o x.bam", True),
        ("seal seqal -r ref.fa -o x.bam", False),
        ("seal recab apply x.bam --table x.table -o y.bam", True),
        ("seal readsort recab apply -o y.bam", False),
    ],
)
def test_a_file_from_seal_0_2_is_known_by_its_command_line(command_line, expected):
    header = Header.from_text(f"@PG\tID:seal\tPN:seal\tVN:0.2.0\tCL:{command_line}\n")
    assert is_recalibrated(header) == expected
