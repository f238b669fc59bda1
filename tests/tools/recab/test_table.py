import random

import pytest

from seal_py.core.errors import InputError, UsageError
from seal_py.tools.recab.job import recab_table
from tests.support import seal
from tests.tools.recab.inputs import Read, Study, report_rows

REFERENCE = "".join(random.Random(1).choices("ACGT", k=2000))


def perfect(start=0, length=10, **fields):
    return Read(start, f"{length}M", REFERENCE[start : start + length], **fields)


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path, REFERENCE)


@pytest.mark.parametrize(
    ("read", "reason"),
    [
        *((perfect(flag=flag), "filtered") for flag in (0x4, 0x100, 0x200, 0x400)),
        (perfect(mapq=0), "filtered"),
        (perfect(mapq=255), "filtered"),
        (perfect(tags={}), "without_read_group"),
        (perfect(tags={"RG": "other"}), "without_read_group"),
        (perfect(qualities=[]), "malformed"),
        (Read(0, "10M", ""), "malformed"),
        (Read(0, "2M9N2M", "ACGT"), "malformed"),
        (Read(0, "4S", "ACGT"), "malformed"),
        (Read(0, "1M2S1M", "ACGT"), "malformed"),
        (Read(1998, "4M", "ACGT"), "malformed"),
        (Read(0, "2M200000000D2M", "ACGT"), "malformed"),
    ],
)
def test_a_read_that_gatk_filters_is_not_counted(study, read, reason):
    assert study.count([perfect(), read])["a", "M"] == (10, 0)
    assert study.counters[f"recab_reads_{reason}"] == 1


@pytest.mark.parametrize(
    ("odd", "plain"),
    [("2M0I3M5M", "10M"), ("4M2I3D4M", "4M3D2I4M"), ("4M1D2I2D4M", "4M3D2I4M"), ("10M3D", "10M"),
     ("3D10M", "10M"), ("8M3D2I", "8M2I"), ("2I3D8M", "2I8M"), ("5M1P5M", "10M")],
)  # fmt: skip
def test_a_cigar_counts_as_its_plain_form(tmp_path, odd, plain):
    study = Study(tmp_path, REFERENCE, [(105, 106)])
    odd, plain = (
        study.count([Read(100, cigar, REFERENCE[100:110])], compute_indel_bqsr_tables=True)
        for cigar in (odd, plain)
    )
    assert odd == plain


@pytest.mark.parametrize(
    ("sites", "observations"), [([(4, 6)], 8), ([(4, 5), (5, 6)], 10), ([(4, 6), (4, 5)], 8)]
)
def test_inserted_bases_are_known_only_inside_one_site(tmp_path, sites, observations):
    read = Read(0, "5M2I5M", REFERENCE[:5] + "AA" + REFERENCE[5:10])
    assert Study(tmp_path, REFERENCE, sites).count([read])["a", "M"] == (observations, 0)


def test_read_groups_of_one_platform_unit_are_pooled(tmp_path):
    header = "@RG\tID:a\tPU:unit 1\n@RG\tID:b\tPU:unit 1\n@RG\tID:ab\n"
    study = Study(tmp_path, REFERENCE, header=header)
    rows = study.count([perfect(tags={"RG": group}) for group in ("a", "b", "ab")])
    assert (rows["unit 1", "M"], rows["ab", "M"]) == ((20, 0), (10, 0))
    assert len(study.apply([perfect()])) == 1


def test_the_cycle_table_grows_with_the_reads(study):
    rows = study.count([perfect(), perfect(0, 700), perfect(), perfect(0, 1500, flag=0x400)])
    assert rows["a", "30", "10", "Cycle", "M"] == (3, 0)
    assert rows["a", "30", "700", "Cycle", "M"] == (1, 0)
    assert "maximum_cycle_value         1500" in study.table.read_text()


def test_a_read_past_the_limit_is_refused(study):
    with pytest.raises(InputError, match="read r is longer than the 50,000 bases"):
        study.count([Read(0, "1M50000S", "A" * 50_001)])


def test_indel_events_take_their_qualities_from_tags(study):
    read = perfect(tags={"RG": "a", "BI": "5" * 10})
    rows = study.count([read], compute_indel_bqsr_tables=True)
    assert (rows["a", "20", "I"], rows["a", "45", "D"]) == ((10, 0), (10, 0))


@pytest.mark.parametrize(("padding", "observations"), [(0, 30), (1, 50)])
def test_a_read_that_touches_an_interval_counts_whole_and_once(study, padding, observations):
    files = [study.folder / "a.bed", study.folder / "b.bed"]
    files[0].write_text("c\t100\t200\n")
    files[1].write_text("c\t120\t122\nc\t124\t126\n")
    reads = [perfect(start) for start in (0, 90, 91, 118, 199, 200, 500)]
    assert study.count(reads, files, interval_padding=padding)["a", "M"] == (observations, 0)


def test_no_reads_give_a_table_with_no_rows(study):
    assert study.count([]) == {}
    assert study.apply([]) == []


def test_a_contig_that_the_reference_lacks_matters_only_with_reads_on_it(tmp_path):
    study = Study(tmp_path, REFERENCE, header="@SQ\tSN:decoy\tLN:99\n@RG\tID:a\n")
    assert study.count([perfect()])["a", "M"] == (10, 0)
    with pytest.raises(InputError, match="lies on decoy, which the reference lacks"):
        study.count([perfect(contig="decoy")])


def test_a_reference_of_another_length_is_refused(study):
    study.fasta.write_text(f">c\n{REFERENCE}A\n")
    with pytest.raises(InputError, match="c has 2,000 bases in the reads' header, but 2,001"):
        study.count([perfect()])


def test_reads_with_no_read_groups_are_refused(tmp_path):
    with pytest.raises(InputError, match="no read group"):
        Study(tmp_path, REFERENCE, header="").count([perfect(tags={})])


def test_sites_that_do_not_fit_leave_no_table(study):
    study.vcf.write_text(study.vcf.read_text() + "chrc\t1\t.\tA\tC\t.\t.\t.\n")
    arguments = study.write([perfect()]), "-r", study.fasta, "--known-sites", study.vcf
    done = seal("recab", "table", *arguments, "-o", study.table, status=1)
    assert "contig chrc where the reference has c" in done.stderr
    assert {path.name for path in study.folder.iterdir()} == {"in.sam", "ref.fa", "sites.vcf"}


def test_gatks_format_needs_known_sites(study):
    with pytest.raises(UsageError, match="--known-sites"):
        recab_table(study.write([]), study.table, reference=study.fasta)


def test_the_csv_is_the_same_from_md_tags_and_from_the_reference(tmp_path):
    study = Study(tmp_path, "ACGTACGTAC", [(1, 2)])
    read = Read(0, "1S3M2D1I3M", "TACTGCGA", tags={"RG": "a", "MD": "2G0^TA2T0"})
    cells = ["2,TA,1,0,40", "4,CT,1,1,1", "6,GC,1,0,40", "7,CG,1,0,40", "8,GA,1,1,1"]
    for reference in (study.fasta, None):
        sam = study.write([read])
        recab_table(sam, study.table, reference=reference, known_sites=study.vcf, format="seal")
        assert study.table.read_text().split() == [f"a,30,{cell}" for cell in cells]


@pytest.mark.parametrize("tags", [{}, {"MD": "9"}, {"MD": "5^"}])
def test_the_csv_needs_md_tags_or_a_reference(study, tags):
    with pytest.raises(InputError, match="no MD tag that covers"):
        recab_table(study.write([perfect(tags={"RG": "a", **tags})]), study.table, format="seal")


@pytest.mark.parametrize(
    ("starts", "is_few"),
    [
        ([100, 900] * 200, True),
        ([100, 900] * 2000 + list(range(0, 60_000, 150)), True),
        (list(range(0, 1900, 5)), False),
        (list(range(59_000)), False),
    ],
    ids=["amplicons", "amplicons with strays", "small and shallow", "wide and deep"],
)
def test_reads_at_too_few_places_get_a_note_or_an_empty_table(tmp_path, starts, is_few):
    study = Study(tmp_path, REFERENCE * 30)
    reads = [Read(start, "10M", study.reference[start : start + 10]) for start in starts]
    given = {"reference": study.fasta, "known_sites": study.vcf}
    for skips in [False, True][not is_few :]:
        recab_table(study.write(reads), study.table, skip_few_places=skips, **given)
        assert bool(report_rows(study.table.read_text())) != (is_few and skips)
    if is_few:
        kept = study.apply(reads, allow_missing_read_group=True)
        assert [list(each.query_qualities) for each in kept] == [[30] * 10] * len(reads)
        sites = "--known-sites", study.vcf
        done = seal("recab", "table", study.sam, "-r", study.fasta, *sites, "-o", study.table)
        assert "start at about 2 places" in done.stderr
