from types import SimpleNamespace

import pytest

from seal_py.core.errors import InputError
from seal_py.workflow import commands, needs
from seal_py.workflow.config import load_config
from seal_py.workflow.planning import make_plan

CLEAN = "sample,fastq_1,fastq_2,lane\n007,a1,a2,1\n007,b1,b2,2\nx.y_z,c1,c2,1\n"


@pytest.fixture
def plan(tmp_path):
    for name in ("a1", "a2", "b1", "b2", "c1", "c2", "ref", "mouse", "vcf", "bed"):
        (tmp_path / name).touch()

    def plan(table, encoding="utf-8", **config):
        (tmp_path / "samples.csv").write_bytes(table.encode(encoding))
        given = {"samples": "samples.csv", "reference": "ref", **config}
        return make_plan(load_config([], given, tmp_path), tmp_path, tmp_path / "out")

    return plan


def test_rows_of_one_name_are_lanes_of_one_library(plan, tmp_path):
    samples = plan(CLEAN).samples
    assert list(samples) == ["007", "x.y_z"]
    assert [(lane.files, lane.library) for lane in samples["007"].lanes] == [
        ([str(tmp_path / f"{lane}1"), str(tmp_path / f"{lane}2")], "007") for lane in "ab"
    ]


@pytest.mark.parametrize(
    ("table", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace(",", " ; ").replace("\n", ";;\n\n"), "utf-8"),
        ("Our samples, week 3\n\n" + CLEAN + "# checked\n", "utf-8"),
        (CLEAN.replace("sample,fastq_1,fastq_2", '"Sample","FASTQ 1",Fastq2'), "utf-8"),
        (CLEAN.replace("lane", "lane,library,notes").replace(",2\n", ",2.0,NA,redo\n"), "utf-8"),
        (
            "RGID,RGSM,RGLB,Lane,Read1File,Read2File\nA.C.1,007,UnknownLibrary,1,a1,a2\n"
            "A.C.2,007,UnknownLibrary,2,b1,b2\nG.T.1,x.y_z,UnknownLibrary,1,c1,c2\n",
            "utf-8",
        ),
    ],
)
def test_other_ways_to_save_the_table_mean_the_same(plan, table, encoding):
    assert plan(table, encoding) == plan(CLEAN)


def test_an_accent_is_one_letter_however_it_is_stored(plan):
    assert list(plan("sample,fastq_1\nM\xfcller,a1\nMu\u0308ller,b1\n").samples) == ["M\xfcller"]


def test_a_name_in_two_projects_or_patients_is_two_samples(plan):
    sarek = "patient,sex,status,sample,lane,fastq_1,fastq_2\n"
    sarek += "p1,XX,0,blood,lane_1,a1,a2\np2,XY,0,blood,lane_1,b1,b2\np2,XY,1,tumour,L1,c1,c2\n"
    assert list(plan(sarek).samples) == ["p1.blood", "p2.blood", "tumour"]


def test_a_sample_wins_over_its_project_and_another_reference_drops_the_sites(plan, tmp_path):
    samples = plan(
        "sample,fastq_1,project,reference\nexome,a1,P\nampl,b1,P\nmouse,c1,P,mouse\ngenome,c2\n",
        known_sites="vcf",
        per_project={"P": {"intervals": "bed", "thresholds": {"min_mean_depth": 50}}},
        per_sample={"ampl": {"duplicates": "ignore", "thresholds": {"min_mapped_percent": None}}},
    ).samples
    vcf, bed = str(tmp_path / "vcf"), str(tmp_path / "bed")
    assert [(s.known_sites, s.intervals, s.duplicates) for s in samples.values()] == [
        ([vcf], bed, "mark"),
        ([vcf], bed, "ignore"),
        ([], None, "mark"),
        ([vcf], None, "mark"),
    ]
    assert samples["ampl"].thresholds == {"max_duplicate_percent": 30, "min_mean_depth": 50}


def test_a_file_name_never_leaves_the_folder_or_reaches_a_shell(plan):
    samples = plan("sample,fastq_1\n../up,a1\n$(x) `y` {z},b1\n").samples
    assert {stem: s.name for stem, s in samples.items()} == {
        "_._up": "../up",
        "_(x) _y_ _z_": "$(x) `y` {z}",
    }


@pytest.mark.parametrize(
    ("table", "config", "message"),
    [
        ("sample,fastq_1\na,a1\nb,a1\n", {}, "row 3: .*a1 is already given in .*row 2"),
        ("sample,fastq_1,fastq_2\na,a1,a1\n", {}, "already given"),
        ("sample,fastq_1\na,absent\n", {}, "row 2: .*absent does not exist"),
        ("sample,fastq_1,fastq_2\na,a1,a2\na,b1,\n", {}, "both single and paired"),
        ("sample,fastq_1,fastqq_2\na,a1,a2\n", {}, "Did you mean fastq_2"),
        ("sample,fastq_1,R2\na,a1,a2.fastq.gz\n", {}, "FASTQ file in the column 'R2'"),
        ("sample,fastq_1,sample\na,a1,b\n", {}, "two columns give the sample"),
        ("sample,fastq_1\n,a1\n", {}, "row 2 has no sample"),
        ("sample,fastq_1\na,b,a1\n", {}, "more cells than the header"),
        ("sample,fastq_1,project\na,a1,Lab A\na,b1,lab_a.\n", {}, "Spell them alike"),
        ("sample,fastq_1\nM\xfcller,a1\n", {"encoding": "cp1252"}, "row 2 .* CSV UTF-8"),
        ("sample,fastq_1\n#N/A,a1\n#N/A,b1\n", {}, "row 2 has #N/A as its sample"),
        ("sample,fastq_1\n", {}, "lists no samples"),
        ("a,a1,a2\n", {}, "no header"),
        ("sample,fastq_1\nS1,a1\ns1,b1\n", {}, "'S1' and 's1' would share a file name"),
        ("sample,fastq_1,reference\na,a1,ref\na,b1,mouse\n", {}, "another reference"),
        (CLEAN, {"per_sample": {"x.y-z": {}}}, "no such sample. Did you mean 'x.y_z'"),
        (CLEAN, {"reference": None}, "007 has no reference"),
        (CLEAN, {"known_sites": "absent.vcf"}, "absent.vcf does not exist"),
    ],
)
def test_a_mistake_is_named_with_its_row(plan, table, config, message):
    with pytest.raises(InputError, match=message):
        plan(table, **config)


def test_a_genome_asks_for_room_for_its_index_and_spills(plan, tmp_path):
    for name, size in (("ref", 3_100 << 20), ("a1", 120 << 30), ("a2", 120 << 30)):
        with (tmp_path / name).open("wb") as sparse:
            sparse.truncate(size)
    genome, tiny = map(needs.aligning, plan(CLEAN).samples.values())
    assert (tiny.threads, genome.threads) == (1, needs.MAX_THREADS)
    assert 7_000 < tiny.mem_mb(1) - tiny.own_mb(1) < 10_000
    assert genome.disk_mb > 120_000
    assert genome.mem_mb(16) > genome.own_mb(16) + 8_000


def test_a_large_flowcell_asks_for_less_than_a_day():
    assert 120 < needs.demultiplexing(SimpleNamespace(size=1_500 << 30)).minutes(16) < 24 * 60


def test_a_new_alt_file_makes_it_another_reference(plan, tmp_path):
    before = plan(CLEAN).references
    (tmp_path / "ref.alt").write_text("chr1_other\n")
    assert plan(CLEAN).references.keys() != before.keys()


def test_a_tables_quality_offset_reaches_the_aligner(plan):
    samples = plan(CLEAN, per_sample={"007": {"quality_offset": "64"}}).samples.values()
    assert ["--quality-offset=64" in commands.reads(each) for each in samples] == [True, False]
