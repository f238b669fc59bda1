"""fgbio's consensus reads, aligned from their unaligned BAM and then aligned again."""

import pysam
import pytest

from seal_py.pipeline.seqal import seqal
from seal_py.tools.markdup.job import markdup
from tests.pipeline.bams import reads_in

LENGTH = 100
DEPTHS = list(range(1000, 1000 + LENGTH))
QUALITIES = "".join(chr(35 + at % 60) for at in range(LENGTH))


def other_strand(bases):
    return bases[::-1].translate(str.maketrans("ACGT", "TGCA"))


@pytest.fixture(scope="module", params=["aligned", "marked again", "realigned"])
def records(request, sample, tmp_path_factory):
    """Molecules 7 and 8 have the same ends and UMI, and 9's first read is split."""
    folder = tmp_path_factory.mktemp("consensus")
    with pysam.FastxFile(sample.reference) as fasta:
        genome = next(fasta).sequence
    plain = genome[5000:5100], other_strand(genome[5200:5300])
    split = genome[9000:9060] + other_strand(genome[20_000:20_040]), other_strand(genome[9200:9300])
    lines = ["@RG\tID:a\tSM:s"]
    for molecule, mates in {7: plain, 8: plain, 9: split}.items():
        for flag, bases in zip((77, 141), mates, strict=True):
            depths = ",".join(map(str, DEPTHS))
            tags = f"RG:Z:a MI:Z:{molecule} RX:Z:ACGTAC cD:i:9 cd:B:s,{depths} bd:B:s,1,2,3"
            fields = f"m{molecule} {flag} * 0 0 * * 0 0 {bases} {'N' * LENGTH} {tags}"
            lines.append(f"{fields} ac:Z:{bases} aq:Z:{QUALITIES}".replace(" ", "\t"))
    (folder / "in.sam").write_text("\n".join(lines) + "\n")
    first, second = folder / "a.bam", folder / "b.bam"
    seqal(sample.reference, folder / "in.sam", None, first)
    if request.param == "marked again":
        markdup(first, second)
    elif request.param == "realigned":
        seqal(sample.reference, first, None, second)
    return reads_in(second if second.exists() else first)


def test_each_keeps_its_molecule_and_none_is_a_duplicate(records):
    assert len(records) == 7
    assert [f"m{each.get_tag('MI')}" for each in records] == [each.query_name for each in records]
    assert not any(each.is_duplicate for each in records)


def test_tags_of_each_base_turn_and_are_clipped_with_the_read(records):
    assert sum(each.is_reverse for each in records) == 4
    assert sum("H" in each.cigarstring for each in records) == 1
    for each in records:
        kind, length = each.cigartuples[0]
        start = length if kind == pysam.CHARD_CLIP else 0
        kept, step = slice(start, start + each.query_length), -1 if each.is_reverse else 1
        assert list(each.get_tag("cd")) == DEPTHS[::step][kept]
        assert each.get_tag("aq") == QUALITIES[::step][kept]
        assert each.get_tag("ac") == each.query_sequence
        assert list(each.get_tag("bd")) == [1, 2, 3]
