import json

import pytest

from seal_py.report.files import project_page, run_files
from seal_py.report.flowcell import Barcode, Yield
from seal_py.report.page import report_page
from seal_py.report.thresholds import DEFAULT_THRESHOLDS, unmeasurable
from tests.report.runs import THRESHOLDS, exome, lane_of, reasons, run_of, sample, table
from tests.support import run
from tests.tools.qc.records import Read, measure

VARIANTS = {
    "records": 9,
    "snps": 6,
    "indels": 3,
    "insertions": 2,
    "deletions": 2,
    "ti_tv": 2.1,
    "het_hom": 1.5,
}
AMPLICONS = {"kind": "amplicon", "stated": False, "amplicons": 10}
LANES = [{"a": "FC.1", "b": "FC.2", "relation": "unrelated", "relatedness": 0.02, "sites": 900}]


def verdicts(run):
    return [(row["verdict"], row["reason"]) for row in table(run)]


@pytest.mark.parametrize(
    ("only", "reason"),
    [
        (sample("a", exome(30, 0.9, contamination=0.02), duplicates=0.3, sex="female"), ""),
        (sample("a", exome(contamination=None)), ""),
        (
            sample("a", exome(mapped=0.5), duplicates=0.31),
            "Mapped: 50.0%, below 90%. Duplicates: 31.0%, above 30%.",
        ),
        (sample("a", exome(29.99)), "Mean depth: 29.99×, below 30×."),
        (sample("a", exome(15e-6, 0.5)), "Too few reads to judge: 6, below 1,000."),
        (sample("a", exome(contamination=0.021)), "Contamination: 2.1%, above 2%."),
        (sample("a", sex="male"), "Stated to be male, but is female."),
        (
            sample("a", exome(lanes=LANES)),
            "Its lanes are of different people. These differ: FC.1 and FC.2.",
        ),
        (sample("a", thresholds={"min_percent_at_60x": 90}), "At 60×: 51.2%, below 90%."),
        (
            sample(
                "a", exome() | {"on_target_share": None}, thresholds={"min_on_target_percent": 1}
            ),
            "On target has a threshold, but is not known.",
        ),
    ],
)
def test_a_sample_passes_at_its_thresholds_and_not_beyond(only, reason):
    assert verdicts(run_of([only])) == [("check" if reason else "pass", reason)]


def test_a_starved_sample_and_its_lane_are_flagged_with_the_barcode_to_paste():
    samples = [sample(name) for name in "abcd"]
    lane = lane_of(samples, 111_000, {"a": 100_000, "b": 100_000, "c": 100_000, "d": 3000})
    lane.near_barcodes["Exomes", "d"] = Barcode("ACGT", "TTGA", 97_000, "2 bases changed")
    run = run_of(samples, lane_of(samples), lane)
    *others, (verdict, reason) = verdicts(run)
    assert (others, verdict) == ([("pass", "")] * 3, "check")
    assert reason.startswith("Got 4% of an even share of lane 2, below 20%.")
    assert "give it Index ACGT and Index2 TTGA" in reason
    assert list(run.lane_findings) == ["lane 2"]
    assert "3 of 4 samples pass, and 1 lane needs a check" in report_page(run)
    assert "Undetermined: 26.8%, above 15%" in report_page(run)


@pytest.mark.parametrize("strays", [0, 40])
def test_samples_that_got_nothing_from_a_lane_of_wrong_rows_are_flagged(strays):
    samples = [sample(name) for name in "ab"]
    wrong = lane_of(samples, 10**6, dict.fromkeys("ab", strays))
    found = reasons(run_of(samples, lane_of(samples), wrong))
    assert found == {name: ["min_lane_share_percent"] for name in "ab"}


def test_samples_that_share_a_lane_with_libraries_of_another_sheet_pass():
    samples = [sample(name) for name in "ab"]
    lane = lane_of(samples, 9 * 10**6, dict.fromkeys("ab", 500_000))
    assert verdicts(run_of(samples, lane)) == [("pass", "")] * 2


@pytest.mark.parametrize(
    "record",
    [{"umi_families": {"duplex": False, "sizes": [[4, 9, 0]]}}, {"assay": AMPLICONS}],
)
def test_umis_and_amplicons_are_held_only_to_a_limit_on_duplicates_that_was_asked_for(record):
    own = THRESHOLDS | {"max_duplicate_percent": 70}
    samples = [
        sample("default", duplicates=0.75, record=record),
        sample("asked", duplicates=0.75, record=record, thresholds=own),
    ]
    assert reasons(run_of(samples)) == {"default": [], "asked": ["max_duplicate_percent"]}


def test_the_report_says_what_was_recognised_filtered_and_left_uncalled():
    counts = {"passing": 7, "filtered": 2, "uncalled_target_bases": 1234}
    counts |= {"mapq0_stretches": 3, "mapq0_bases": 5678}
    ploidy = {"conflict": None, "note": "X was called as diploid."}
    record = {"assay": AMPLICONS, "variants": VARIANTS | counts, "ploidy": ploidy}
    run = run_of([sample("a", record=record)])
    (row,) = table(run)
    assert [row[f"{key}_variants"] for key in ("passing", "filtered")] == ["7", "2"]
    assert [row[key] for key in list(counts)[2:]] == ["1234", "3", "5678"]
    assert (row["verdict"], row["assay"], row["ploidy"]) == ("pass", "amplicon", ploidy["note"])
    shown = "amplicon, by its reads", "Recognised as amplicons", "1,234", "5,678", ploidy["note"]
    assert all(text in project_page(run, "Exomes") for text in shown)


def test_a_conflict_of_sex_and_ploidy_is_no_pass():
    ploidy = {"conflict": "stated to be female", "note": "X was called as haploid."}
    (row,) = table(run_of([sample("a", sex="female", duplicates=0.4, record={"ploidy": ploidy})]))
    assert row["reason"].startswith("Its sex and its ploidy conflict. X was called as haploid.")
    assert row["reason_codes"] == "ploidy_conflict max_duplicate_percent"
    swapped = sample("a", sex="male", record={"ploidy": ploidy})
    assert reasons(run_of([swapped])) == {"a": ["sex_differs", "ploidy_conflict"]}


def test_calls_need_depth_where_the_reads_are_unless_a_mean_depth_is_set():
    def called(name, histogram, called=True, **thresholds):
        qc = exome()
        qc["coverage"] |= {"histogram": histogram, "mean": 0.7}
        record = {"variants": VARIANTS} if called else {}
        return sample(name, qc, thresholds=DEFAULT_THRESHOLDS | thresholds, record=record)

    thin = [[0, 5000], [1, 3500], [2, 1200], [3, 300], [400, 1]]
    samples = [
        called("thin", thin),
        called("exome", [[0, 9000], [1, 900], [60, 100]]),
        called("low-pass", thin, min_mean_depth=0.5),
        called("not called", thin, called=False),
    ]
    assert verdicts(run_of(samples)) == [
        ("check", "Calling depth: 2×, below 8×. Many variants will be missed."),
        *[("pass", "")] * 3,
    ]


@pytest.mark.parametrize(
    ("snps", "mixed", "calls", "codes"),
    [(28, 56, 28, ["max_mixed_site_percent"]), (0, 3, 0, []), (900, 60, 30, [])],
)
def test_an_isolate_is_flagged_if_many_of_its_sites_are_mixed(snps, mixed, calls, codes):
    counts = {"snps": snps, "mixed_sites": mixed, "mixed_calls": calls, "heterozygous": 0}
    assert reasons(run_of([sample("a", record={"variants": VARIANTS | counts})])) == {"a": codes}


def test_a_womans_y_targets_count_against_nobody_but_a_man(tmp_path):
    contigs = dict.fromkeys(["chr1", "chrX", "chrY"], 20_000)
    reads = [Read(start, contig=contig) for contig in (0, 1) for start in range(0, 5000, 4)]
    targets = [(0, 1000, 4000), (1, 1000, 4000), (2, 0, 3000)]
    qc = measure(tmp_path, reads, targets=targets, contigs=contigs)
    limits = {"max_uncovered_targets": 0, "min_percent_at_20x": 100, "min_mean_depth": 25}
    limits["max_fold_80"] = 1
    run = run_of([sample(str(sex), qc, thresholds=limits, sex=sex) for sex in (None, "male")])
    assert reasons(run)["None"] == []
    assert (
        report_page(run).count("No depth: chrY:1-3000\nchr1:1001-4000: least 25×, mean 25.0×") == 1
    )
    assert {"max_uncovered_targets", "min_percent_at_20x"} < set(reasons(run)["male"])


def test_a_projects_page_names_its_files_but_no_folder():
    settings = {
        "Reference": "/centre/my genomes/ref.fa",
        "Known sites": ["/centre/a.vcf", "https://centre.example/b.vcf?key=centre"],
        "Other settings": {"dbsnp": "s3://centre/c.vcf", "ploidy": 1},
    }
    run = run_of([sample("a", settings=settings, record={"notes": ["Read /centre/x."]})])
    page = project_page(run, "Exomes")
    assert "centre" not in page
    assert all(text in page for text in (">ref.fa<", "a.vcf\nb.vcf", "dbsnp: c.vcf\nploidy: 1"))
    assert "/centre/my genomes/ref.fa" in report_page(run)


def test_only_an_empty_sample_of_a_flowcell_is_told_to_check_its_indexes():
    samples = [sample("sheet", exome(0)), sample("table", exome(0)), sample("c", failure="Full.")]
    assert verdicts(run_of(samples, lane_of(samples[:1]))) == [
        ("no reads", "No reads. Check the indexes in the sample sheet, and the pool."),
        ("no reads", "No reads. Its FASTQ files are empty."),
        ("failed", "Full."),
    ]


def test_a_sample_delivered_as_fastq_is_judged_by_its_clusters_or_not_at_all():
    samples = [sample(name, aligned=False) for name in ("rna", "thin", "table")]
    lane = lane_of(samples[:2], clusters={"rna": 50_000, "thin": 100})
    lane.yields["Exomes", "rna"] = Yield(1000, 900, 2)
    rna, thin, unseen = table(run_of(samples, lane))
    assert (rna["verdict"], rna["reads"], rna["q30_percent"]) == ("pass", "100000", "90.0")
    assert (thin["verdict"], unseen["verdict"]) == ("check", "not judged")


def test_namesakes_are_told_apart_by_their_projects():
    samples = [sample("s1", project="A"), sample("s1", project="B"), sample("s2", project="B")]
    lane = lane_of(samples)
    lane.samples["B", "s1"] = 5
    run = run_of(samples, lane)
    assert [(each.label, each.verdict) for each in run.judged] == [
        ("s1 (A)", "pass"),
        ("s1 (B)", "check"),
        ("s2", "pass"),
    ]


@pytest.mark.parametrize(
    ("threshold", "limit", "lacking", "cause"),
    [
        ("min_on_target_percent", 50, "has_intervals", "needs targets"),
        ("max_fold_80", 2, "has_intervals", "needs targets"),
        ("min_properly_paired_percent", 50, "paired", "needs paired reads"),
        ("max_duplicate_percent", 10, "marks_duplicates", "needs duplicates"),
        ("max_contamination_percent", 1, "has_sites", "needs common SNPs"),
        ("min_lane_share_percent", 50, "from_flowcell", "needs a run folder"),
        ("max_contamination_percent", 2, "has_sites", None),
    ],
)
def test_a_threshold_that_was_asked_for_must_be_measurable(threshold, limit, lacking, cause):
    names = "has_intervals", "paired", "marks_duplicates", "has_sites", "from_flowcell"
    facts = dict.fromkeys(names, True)
    assert unmeasurable(threshold, limit, **facts) is None
    found = unmeasurable(threshold, limit, **facts | {lacking: False})
    assert cause in found if cause else found is None


def test_a_projects_page_has_no_word_of_any_other():
    samples = [
        sample("mine", exome(10), "Ours", record={"notes": ["Beside Theirs."]}),
        sample("broken", project="Ours", failure="It collides with stranger."),
        sample("stranger", project="Theirs", thresholds=THRESHOLDS | {"min_percent_at_77x": 1}),
    ]
    page = project_page(run_of(samples, lane_of(samples), notes=["Moved stranger.bam"]), "Ours")
    assert "0 of 2 samples pass" in page
    assert "Mean depth: 10.0×, below 30×" in page
    assert "It failed to run." in page
    assert not [word for word in ("Theirs", "stranger", "GGGGGGGGGG", "77×") if word in page]


def test_users_text_stays_text_and_no_secret_is_shown():
    url = "https://me:hunter2@host.example/r.fq?sig=abc123"
    odd = "=1+1<script>"
    samples = [
        sample(odd, exome(lanes=[LANES[0] | {"a": "=A1"}]), "=B2", individual="=C3"),
        sample("=D4", failure=f"=E5: can't read {url}"),
    ]
    files = run_files(run_of(samples, notes=[url]))
    for name in ("samples", "pairs", "lanes"):
        cells = [cell for row in table(run_of(samples), name) for cell in row.values()]
        assert f"'{odd}" in cells
        assert not [cell for cell in cells if cell.startswith("=")]
    assert b"1<script>" not in files["report.html"]
    assert b"host.example/r.fq" in files["report.html"]
    assert not [name for name, text in files.items() if b"hunter2" in text or b"abc123" in text]


def test_a_record_of_the_first_release_gets_its_verdict_and_files():
    keys = "counts", "mapped_share", "properly_paired_share", "on_target_share"
    old = {key: exome(mapped=0.8)[key] for key in keys} | {
        "format": 1,
        "insert_size": {"pairs": 1, "mean": 300, "median": 300, "histogram": [[300, 1]]},
        "coverage": {"territory": 9, "mean": 40, "median": 40, "histogram": [[40, 9]]},
    }
    run = run_of([sample("a", old)])
    (row,) = table(run)
    assert list(row)[:4] + list(row)[10:12] == [
        *("sample", "project", "verdict", "reads", "percent_at_20x", "reason")
    ]
    assert (row["reason"], row["sex"]) == ("Mapped: 80.0%, below 90%.", "unknown")
    assert row["contamination_percent"] == row["adapter_percent"] == ""
    assert b"InsertSizeMetrics" in run_files(run)["qc/a.fragment_length_hist.txt"]
    assert "N's and ALT contigs counted" in report_page(run)


def test_variants_and_umi_families_are_shown_and_multiqc_reads_them(tmp_path):
    families = {"duplex": True, "sizes": [[1, 6, 0], [3, 2, 2]]}
    figures = run_of([sample("a", record={"variants": VARIANTS, "umi_families": families})])
    (row,) = table(figures)
    keys = (
        "indels",
        "ti_tv",
        "mean_family_size",
        "singleton_family_percent",
        "duplex_family_percent",
    )
    assert [float(row[key]) for key in keys] == [3, 2.1, 1.5, 75, 25]
    files = run_files(figures)
    assert all(title in files["report.html"] for title in (b"Family sizes", b"Het/hom"))
    (tmp_path / "seal_mqc.json").write_bytes(files["qc/seal_mqc.json"])
    run("multiqc", "--no-version-check", "--no-ai", "--no-report", "--strict", ".", cwd=tmp_path)
    found = json.loads((tmp_path / "multiqc_data/multiqc_data.json").read_text())
    (section,) = found["report_general_stats_data"].values()
    assert {key: section["a"][key] for key in ("snps", "ti_tv", "het_hom")} == {
        "snps": 6,
        "ti_tv": 2.1,
        "het_hom": 1.5,
    }
