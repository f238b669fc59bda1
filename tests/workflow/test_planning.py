import re
from types import SimpleNamespace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from seal_py.cli import run, seqal
from seal_py.core.errors import InputError
from seal_py.formats.identity import Identity, fastq_list, told_apart
from seal_py.formats.tables import table_bytes
from seal_py.pipeline.options import FUSED_OPTIONS
from seal_py.report.thresholds import DEFAULT_THRESHOLDS
from seal_py.workflow import jobs, needs
from seal_py.workflow.config import load_config, schema
from seal_py.workflow.planning import make_plan

CLEAN = "sample,fastq_1,fastq_2,lane\n007,a1,a2,1\n007,b1,b2,2\nx.y_z,c1,c2,1\n"
NAMES = st.sampled_from(["x", "P", "P.x", "NA", "None", "-1", "=A1+7", "007", "a,b"])


def words(plan, stem, rule="seqal"):
    if rule in ("seqal", "call") and plan.samples[stem].call == "gvcf":
        rule += "_gvcf"
    return set(jobs.KINDS[rule](plan, stem).words({}))


@pytest.fixture
def plan(tmp_path):
    for name in ("a1", "a2", "b1", "b2", "c1", "c2", "ref", "mouse", "vcf", "bed"):
        (tmp_path / name).write_text(f"@{name}\nA\n+\nF\n")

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
    assert plan(table, encoding).samples == plan(CLEAN).samples


def test_an_accent_is_one_letter_however_it_is_stored(plan):
    assert list(plan("sample,fastq_1\nM\xfcller,a1\nMu\u0308ller,b1\n").samples) == ["M\xfcller"]


def test_a_name_in_two_projects_or_patients_is_two_samples(plan):
    sarek = "patient,sex,status,sample,lane,fastq_1,fastq_2\n"
    sarek += "p1,XX,0,blood,lane_1,a1,a2\np2,XY,0,blood,lane_1,b1,b2\np2,XY,1,tumour,L1,c1,c2\n"
    assert {
        stem: (s.identity.name, s.individual, s.sex) for stem, s in plan(sarek).samples.items()
    } == {
        "p1.blood": ("p1.blood", "p1", "female"),
        "p2.blood": ("p2.blood", "p2", "male"),
        "tumour": ("tumour", "p2", "male"),
    }
    assert {"--sample=p2.blood", "--library=p2.blood"} <= words(plan(sarek), "p2.blood")
    one_project = plan("project,patient,sample,fastq_1\nP,p1,blood,a1\nP,p2,blood,b1\n")
    assert one_project.projects == {"P": ["p1.blood", "p2.blood"]}


@given(st.lists(st.tuples(NAMES, NAMES, st.just("") | NAMES), min_size=1, max_size=6))
def test_a_list_of_ours_reads_back_as_the_same_projects_samples_and_libraries(plan, tmp_path, rows):
    identities = told_apart(Identity(*row, lane="1", barcode="AC+GT") for row in rows)
    assume(
        len({(each.project, each.sample) for each in identities})
        == len({e.name for e in identities})
    )
    files = [[str(tmp_path / name)] for name in ("a1", "a2", "b1", "b2", "c1", "c2")]
    samples = plan(
        table_bytes(fastq_list(list(zip(identities, files, strict=False)))).decode()
    ).samples.values()
    found = {lane.files[0]: (s.project, s.name, lane.library) for s in samples for lane in s.lanes}
    assert found == {
        file: (each.project, each.sample, each.read_group()["LB"])
        for each, [file] in zip(identities, files, strict=False)
    }


def test_a_list_that_names_no_projects_gets_them_from_its_folders_or_is_refused(plan, tmp_path):
    rows = ["RGID,RGSM,RGLB,Lane,Read1File,Read2File"]
    for number, project in enumerate("AB", 1):
        (tmp_path / "fq" / project).mkdir(parents=True)
        (tmp_path / (file := f"fq/{project}/T_S{number}_L001_R1_001.fastq")).touch()
        rows.append(f"x.1,T,UnknownLibrary,1,{file},")
    with pytest.raises(InputError, match="may be two projects' folders"):
        plan("\n".join(rows))
    (tmp_path / "fq/Reports").mkdir()
    (tmp_path / "fq/Reports/fastq_list.csv").touch()
    assert plan("\n".join(rows)).projects == {"A": ["A.T"], "B": ["B.T"]}


@pytest.mark.parametrize("name", ["a b", "a_b", "\xe4", "\xf6", "x" * 99 + "1", "x" * 99 + "2"])
def test_read_group_ids_are_short_ascii_and_differ_between_samples(name):
    others = {"a b", "a_b", "\xe4", "\xf6", "x" * 99 + "1", "x" * 99 + "2"} - {name}
    own, *theirs = (
        Identity(each, flowcell="FC", lane="1").read_group()["ID"] for each in (name, *others)
    )
    assert re.fullmatch(r"FC\.1\.[!-~]{1,50}", own)
    assert own not in theirs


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
    assert samples["ampl"].thresholds == {
        key: limit
        for key, limit in (DEFAULT_THRESHOLDS | {"min_mean_depth": 50}).items()
        if key not in ("min_mapped_percent", "max_duplicate_percent")
    }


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
        (
            "sample,fastq_1,library\na,a1,prep\xa01\n",
            {},
            "row 2: the library.* 5: U.00A0, no-break",
        ),
        ("sample,fastq_1\na,a\xa01\n", {}, "row 2: no file .* U.00A0"),
        ("sample,fastq_1,project\na,a1,A/B\nb,b1,A_B\n", {}, "projects .* share a file name"),
        ("sample,fastq_1,sex\na,a1,2\n", {}, "row 2: the sex can't be '2'"),
        ("sample,fastq_1,sex\na,a1,F\na,b1,XY\n", {}, "row 3: a has another sex"),
        ("sample,fastq_1,align\na,a1,later\n", {}, "row 2: align can't be 'later'"),
        ("sample,bam,cram\na,a1,b1\n", {}, "both a bam and a cram"),
        (
            "sample,fastq_1\na,a1\na.g,b1\n",
            {"call": "vcf", "per_sample": {"a": {"call": "gvcf"}}},
            "both write",
        ),
        (CLEAN, {"read_group": {"SM": "all"}}, "would both have SM:all"),
        (CLEAN, {"per_sample": {"007": {"read_group": "ID:x"}}}, "Two read groups would have ID:x"),
        (CLEAN, {"thresholds": {"min_on_target_percent": 50}}, "can't be measured for 007"),
        ("sample,fastq_1\na,a1\n", {"thresholds": {"min_properly_paired_percent": 5}}, "measured"),
        (CLEAN, {"primers": "bed", "assay": "shotgun"}, "sample x.y_z: --primers is for amplicons"),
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
    made = plan(CLEAN, per_sample={"007": {"quality_offset": "64"}})
    assert ["--quality-offset=64" in words(made, stem) for stem in made.samples] == [True, False]


def test_every_flag_of_seqal_is_a_key_for_a_run_a_project_and_a_sample():
    flags = {
        max(option.opts, key=len).lstrip("-").replace("-", "_") for option in seqal.command.params
    }
    of_the_job = {
        "threads",
        "memory",
        "work_dir",
        "cluster",
        "compression_level",
        "cram_version",
        "quiet",
        "output",
    }
    of_the_table = {"1", "2", "held_in", "sample", "library"}
    otherwise = {"remove_duplicates", "no_mark_duplicates", "read_group_field", "unsorted"}
    keys = schema()["properties"]
    for level in (
        keys,
        *(
            keys[f"per_{kind}"]["additionalProperties"]["properties"]
            for kind in ("project", "sample")
        ),
    ):
        assert flags - set(level) == (of_the_job | of_the_table | otherwise) - set(level)


def test_each_key_reaches_the_fused_job_and_its_own_step(plan, tmp_path):
    by_step = {
        "align": {"soft_clip_supplementary": "yes", "copy_comments": "True", "centre": "C"},
        "markdup": {"umi_mismatches": "0", "duplex_umi": "on"},
        "recab_apply": {"static_quantized_quals": ["10", "30"], "emit_original_quals": "true"},
        "qc": {"fingerprint_sites": "vcf"},
        "call": {"ploidy": "1", "pcr_free": "yes", "dbsnp": "vcf"},
    }
    everything = {key: value for keys in by_step.values() for key, value in keys.items()}
    made = plan(CLEAN, known_sites="vcf", per_sample={"007": everything | {"call": "gVCF"}})
    fused = words(made, "007") - words(made, "x.y_z")
    assert {"--call=gvcf", "--umi-mismatches=0", "--static-quantized-quals=30"} <= fused
    for step, keys in by_step.items():
        flags = {
            word.split("=")[0][2:].replace("-", "_") for word in words(made, "007", step) & fused
        }
        assert flags & set(everything) == set(keys)
    assert [job.kind for job in jobs.own_jobs(made, "007")] == ["seqal_gvcf"]


def test_no_flag_of_the_fused_job_is_accepted_and_then_dropped(plan):
    made = plan(CLEAN, known_sites="vcf", call="vcf")
    assert set(FUSED_OPTIONS) <= set(jobs.SeqalVcf(made, "007").flags)


def test_seal_run_has_each_flag_once():
    names = [option.name for option in run.command.params]
    assert len(names) == len(set(names))


def test_a_rows_read_group_adds_to_the_configs(plan):
    table = "sample,fastq_1,read_group\na,a1,@RG\\tID:one\\tDS:5 mg: day 1\na,b1,id=two; pl=ONT\n"
    lanes = plan(table, read_group={"PL": "DNBSEQ"}).samples["a"].lanes
    assert [lane.read_group for lane in lanes] == [
        {"PL": "DNBSEQ", "ID": "one", "DS": "5 mg: day 1"},
        {"PL": "ONT", "ID": "two"},
    ]
