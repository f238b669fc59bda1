"""54 real people, against GATK's GenomicsDBImport and GenotypeGVCFs on the same gVCFs."""

import pytest

from tests.support import shared
from tests.tools.genotype.people import People, lines_in

LENGTH_OF_20 = 63_025_520
# GATK replaces a QD this high by a random number.
HIGHEST_QD = 35


def test_every_site_genotype_and_annotation_is_gatks(tmp_path):
    folder, people = shared("cohort"), People(tmp_path)
    people.fasta.write_text(f">20\n{'N' * LENGTH_OF_20}\n")
    ours = lines_in(people.run(sorted(folder.glob("*.g.vcf.gz"))))
    theirs = lines_in(folder / "joint.gatk.vcf.gz")
    assert len(ours) == len(theirs) == 379
    for found, expected in zip(ours, theirs, strict=True):
        found, expected = found.split("\t"), expected.split("\t")
        assert found[:5] == expected[:5]
        assert float(found[5]) == pytest.approx(float(expected[5]), abs=0.011)
        # GATK writes 0|1 even where PGT says 1|0.
        assert [each.replace("1|0", "0|1", each[:3] == "1|0") for each in found[8:]] == expected[8:]
        info, wanted = (
            dict(each.split("=") for each in x[7].split(";")) for x in (found, expected)
        )
        assert list(info) == list(wanted)
        if is_jittered(expected):
            del wanted["QD"]
        for key, values in wanted.items():
            numbers = pytest.approx([*map(float, values.split(","))], abs=0.011)
            assert [*map(float, info[key].split(","))] == numbers, (key, found[1])


def is_jittered(fields):
    carriers = [each.split(":") for each in fields[9:] if each[:3].strip("0./|")]
    reads = [[*map(int, each[1].split(","))] for each in carriers]
    depth = sum(sum(each) for each in reads if sum(each[1:]) > 1) or sum(map(sum, reads))
    return float(fields[5]) / depth >= HIGHEST_QD
