"""Against the calls of GATK's Mutect2 and FilterMutectCalls."""

import pytest

from seal_py.core.options import JobOptions
from seal_py.pipeline.somatic import somatic
from seal_py.tools.somatic.options import SomaticOptions
from tests.support import shared
from tests.tools.somatic.tumours import passing_alleles, records_in

# Where forward reads lose their way in a run of C's, and each caller spells that otherwise.
POLY_C = range(302, 317)


def test_a_cell_line_gets_gatks_records(tmp_path):
    tumour, normal, fasta, bed, theirs = (
        shared(f"somatic/seqc2.{name}")
        for name in ("tumour.bam", "normal.bam", "fa.gz", "bed", "mutect2.vcf.gz")
    )
    calling, output = SomaticOptions(intervals=bed), tmp_path / "x.vcf"
    somatic(tumour, output, reference=fasta, normal=normal, calling=calling)
    for ours, expected in zip(records_in(output), records_in(theirs), strict=True):
        assert (ours.variant, ours.filters) == (expected.variant, expected.filters)
        for key in ("AD", "F1R2", "F2R1", "FAD", "SB"):
            assert (ours.tumour[key], ours.normal[key]) == (
                expected.tumour[key],
                expected.normal[key],
            )
        for key in ("AS_SB_TABLE", "MBQ", "MFRL", "MMQ", "MPOS", "ECNT", "ECNTH"):
            assert ours.info[key] == expected.info[key]
        for key in ("TLOD", "NLOD", "NALOD"):
            assert float(ours.info[key]) == pytest.approx(float(expected.info[key]), abs=0.05)


@pytest.mark.parametrize(("name", "least"), [("HG03478", 55), ("NA12878_1-1000", 3)])
def test_a_mitochondrion_has_every_allele_that_gatk_passes(tmp_path, name, least):
    output, fasta = tmp_path / "x.vcf", shared("somatic/chrM.fa.gz")
    calling, options = SomaticOptions(mitochondria=True), JobOptions(threads=1)
    reads = shared(f"somatic/chrM.{name}.bam")
    somatic(reads, output, reference=fasta, calling=calling, options=options)
    ours, theirs = map(passing_alleles, (output, shared(f"somatic/chrM.{name}.mutect2.vcf.gz")))
    wanted = {k: v for k, v in theirs.items() if v[0] >= 0.02 and v[1] >= 20 and k[0] not in POLY_C}
    assert len(wanted) >= least
    for allele, (share, depth) in wanted.items():
        assert ours[allele][0] == pytest.approx(share, abs=max(0.02, 2 / depth)), allele
