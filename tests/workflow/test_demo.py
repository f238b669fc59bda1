import hashlib
import json

import pysam
import pytest

from seal_py.provenance import source_commit
from seal_py.simulate import Genome, Trio
from seal_py.workflow.demo import FLOWCELL, simulate_inputs
from seal_py.workflow.status import list_runs
from tests.report.browser import open_report
from tests.slurm import one_node_slurm
from tests.support import run, seal
from tests.workflow.runs import ODD, modified, read_groups, records, verdicts


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / ODD
    printed = seal("demo", folder).stdout
    assert "2 pass, 1 check" in printed
    assert str(folder / "bam") in printed
    assert str(folder / "vcf/joint.vcf.gz") in printed
    assert str(folder / "report.html") in printed
    return folder


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    return simulate_inputs(tmp_path_factory.mktemp("truth"))


@pytest.mark.parametrize("sample", FLOWCELL.samples)
def test_each_bam_holds_its_samples_reads_at_their_true_places(demo, truth, sample):
    clusters = truth.reads_of(sample)
    facts = clusters[["lane", "contig", "start", "length", "reverse"]].tolist()
    expected = dict(zip(truth.names(clusters), facts, strict=True))
    reads = [read for read in records(demo / f"bam/{sample}.bam") if not read.is_supplementary]
    assert sorted(read.query_name for read in reads) == sorted(2 * list(expected))
    for read in reads:
        lane, contig, start, length, reverse = expected[read.query_name]
        assert read.get_tag("RG") == f"{FLOWCELL.id}.{lane}.{sample}"
        assert (read.reference_id, read.is_reverse) == (contig, reverse == read.is_read1)
        true_start = start + length - read.query_length if read.is_reverse else start
        assert (
            abs(read.reference_start - read.query_alignment_start - true_start) <= 20
        )  # For indels.
    groups = read_groups(demo / f"bam/{sample}.bam")
    assert [(group["SM"], group["LB"]) for group in groups] == [(sample, sample)] * FLOWCELL.lanes


def test_the_delivery_has_checksums_and_a_record(demo):
    checked = run("md5sum", "--check", "checksums.md5", cwd=demo).splitlines()
    patterns = ("fastq/*.gz", "bam/*", "vcf/*", "qc/*", "run.json", "report.html")
    files = [file for pattern in patterns for file in demo.glob(pattern)]
    wanted = {f"{file.relative_to(demo)}: OK" for file in files if file.suffix != ".md5"}
    assert set(checked) == wanted
    as_written = json.loads((demo / "bam/beta.job.json").read_text())["md5"]["beta.bam"]
    assert (demo / "bam/beta.bam.md5").read_text() == f"{as_written}  beta.bam\n"
    record = json.loads((demo / "run.json").read_text())
    assert {"seal", "snakemake"} <= set(record["versions"])
    assert record["versions"].get("commit") == source_commit()
    for name in ("reference.fa", "known-sites.vcf", "run/SampleSheet.csv"):
        path = demo / "input" / name
        assert record["inputs"][str(path)]["md5"] == hashlib.md5(path.read_bytes()).hexdigest()
    assert record["plan"]["samples"]["beta"]["known_sites"] == [str(demo / "input/known-sites.vcf")]
    [status] = list_runs(demo.parent)
    assert (status.state, status.share, status.report) == ("done", 1, demo / "report.html")


def test_the_demo_ends_in_its_trios_genotypes_with_the_childs_new_variants_marked(demo):
    trio = Trio.random(Genome.random())
    true = dict(zip(trio.sites(), trio.carried.sum(axis=1).T.tolist(), strict=True))
    with pysam.VariantFile(demo / "vcf/joint.vcf.gz") as file:
        assert tuple(file.header.samples) == FLOWCELL.samples
        calls = {(each.contig, each.pos, *each.alleles): each for each in file}
    genotypes = {
        site: [own["GT"].count(1) for own in each.samples.values()] for site, each in calls.items()
    }
    assert calls.keys() <= true.keys()
    for is_snp in (True, False):
        sites = [s for s in true if any(true[s]) and (len(s[2]) == len(s[3])) == is_snp]
        assert sum(genotypes.get(site) == true[site] for site in sites) > 0.97 * len(sites) > 50
    new = {site for site, frequency in zip(true, trio.frequencies, strict=True) if not frequency}
    assert {site for site, each in calls.items() if "hiConfDeNovo" in each.info} == new
    assert (demo / "vcf/alpha.g.vcf.gz.tbi").exists()
    assert not list(demo.glob("bam/*.vcf*"))


def test_a_second_run_does_nothing(demo):
    before = modified(demo)
    assert "up to date" in seal("demo", demo).stderr
    assert modified(demo) == before


def test_the_demo_keeps_out_of_a_folder_with_other_files(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    assert "holds other files" in seal("demo", tmp_path, status=1).stderr
    assert list(modified(tmp_path)) == ["report.html"]


def test_the_report_opens_with_the_verdicts_and_shows_the_true_figures(demo, truth):
    assert verdicts(demo) == {"alpha": "pass", "beta": "pass", "gamma": "check"}
    with open_report(demo / "report.html") as page:
        assert page.inner_text("h1") == "2 of 3 samples pass"
        assert "below 20×" in page.inner_text("#attention tr:has-text('gamma')")
        reads = 2 * len(truth.reads_of("beta"))
        assert f"{reads:,}" in page.inner_text("#samples tr:has-text('beta')")
        passing = (truth.clusters["passes"] & (truth.clusters["lane"] == 2)).sum()
        assert f"{passing:,}" in page.inner_text(".lanes tbody tr:nth-child(2)")
        assert "+".join(truth.indexes[0]) not in page.inner_text(".barcodes")
        assert page.locator("figure").count() == FLOWCELL.lanes + 17
        assert page.locator("circle.flagged").count() and page.locator("circle.plain").count()
        assert {"Demultiplex", "Align"} <= set(page.locator("#time th").all_inner_texts())


def test_multiqc_finds_the_figures_of_every_step(demo, truth, tmp_path):
    run("multiqc", "--no-version-check", "--no-ai", "--no-report", "--strict", demo, cwd=tmp_path)
    found = json.loads((tmp_path / "multiqc_data/multiqc_data.json").read_text())
    data, pairs = found["report_saved_raw_data"], len(truth.reads_of("beta"))
    assert data["multiqc_bclconvert_bysample"]["beta"]["clusters"] == pairs
    assert data["multiqc_picard_dups"]["beta"]["READ_PAIRS_EXAMINED"] == pairs
    assert data["multiqc_samtools_flagstat"]["beta"]["read1_passed"] == pairs
    assert data["multiqc_picard_insertSize"]["beta_FR"]["MEDIAN_INSERT_SIZE"] in range(395, 406)
    assert "beta" in data["mosdepth_cumcov_dist"]
    assert len(found["report_data_sources"]["GATK"]["base_recalibrator"]) == 3


def test_slurm_runs_the_demo_to_the_same_records(demo, tmp_path):
    output, scratch = tmp_path / ODD, tmp_path / "node-disk"
    scratch.mkdir()
    untouched = scratch.stat().st_mtime_ns
    quick = ["--slurm-status-command=squeue", "--slurm-init-seconds-before-status-checks=1"]
    quick += ["--seconds-between-status-checks=1", "--slurm-no-account", "--retries=0"]
    with one_node_slurm(tmp_path) as environment:
        command = ["run", demo / "input/config.yaml", "-o", output, "--profile", "slurm"]
        seal(*command, "--work-dir", scratch, "--", *quick, env=environment)
        jobs = run("squeue", "--noheader", "--states=all", "--format=%T", env=environment)
    assert jobs.split() == ["COMPLETED"] * (3 + len(FLOWCELL.samples))
    assert scratch.stat().st_mtime_ns > untouched
    assert not list(scratch.iterdir())
    for sample in FLOWCELL.samples:
        assert records(output / f"bam/{sample}.bam") == records(demo / f"bam/{sample}.bam")
    assert verdicts(output) == verdicts(demo)
