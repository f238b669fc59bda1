import re
import shutil
import subprocess
import sys

import pysam
import pytest

from tests.pipeline.bams import reads_in
from tests.support import PROJECT, blocks, run_blocks, seal
from tests.workflow.runs import verdicts

SAMPLES = ["alpha", "beta", "gamma"]
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    seal("demo", cwd=folder)
    return folder / "seal-demo"


@pytest.fixture
def demo_copy(demo, tmp_path):
    """What `seal demo` wrote that commands read, without what other tests have added."""
    for name in ("input", "fastq", "bam"):
        shutil.copytree(demo / name, tmp_path / "seal-demo" / name)
    return tmp_path / "seal-demo"


def test_the_readmes_commands_work(demo):
    run_blocks("README.md", demo.parent)
    assert (demo / "alpha.bam.bai").exists()
    assert (demo / "results/report.html").exists()


def test_the_recipes_work(demo):
    run_blocks("docs/recipes.md", demo)
    made = ["exome.hs_metrics.txt", "exome.targets.tsv", "trio/vcf/child.g.vcf.gz"]
    made += ["trio/vcf/joint.vcf.gz", "pair/vcf/tumour_vs_normal.somatic.vcf.gz"]
    made += ["exome.uncalled.bed", "isolate.consensus.fa", "rare.vcf.gz"]
    assert all((demo / name).exists() for name in [*made, "pair/bam/tumour.bam"])
    on_target = {record.pos for record in pysam.VariantFile(demo / "exome.vcf.gz")}
    assert on_target and all(10_000 < pos <= 20_000 or 50_000 < pos <= 60_000 for pos in on_target)
    assert all(read.has_tag("RX") for read in reads_in(demo / "panel/bam/gamma.bam"))
    assert all(read.has_tag("cD") for read in reads_in(demo / "consensus.bam"))
    fasta = str(demo / "input/reference.fa")
    assert not list(demo.glob("archive/fastq/alpha*"))
    topped_up = reads_in(demo / "archive/bam/alpha.cram", reference_filename=fasta)
    assert len(topped_up) == 2 * len(reads_in(demo / "bam/alpha.bam"))
    realigned = reads_in(demo / "realigned.cram", reference_filename=fasta)
    assert {quality for read in realigned for quality in read.query_qualities} <= {2, 6, 10, 20, 30}
    isolate = pysam.VariantFile(demo / "isolate.vcf.gz")
    assert {record.samples[0]["GT"] for record in isolate} == {(1,)}


def run_released(release, name, folder, *needed):
    """Run the blocks of a release's page, but for those that the test of today's page runs."""
    todays = blocks("README.md" if name == "readme" else f"docs/{name}.md", "sh")
    run_blocks(f"tests/released/{release}/{name}.md", folder, *needed, skipped=todays)


@pytest.mark.parametrize("release", ["0.1", "0.2"])
def test_a_releases_readme_and_guide_still_work(demo_copy, release):
    run_released(release, "readme", demo_copy.parent)
    run_released(release, "guide", demo_copy / "input", "multiqc")
    results = demo_copy / "input/results"
    assert verdicts(results) == dict.fromkeys(SAMPLES, "pass")
    assert (results / "vcf/gamma.vcf.gz").exists() == (release != "0.1")
    assert not any(read.is_duplicate for read in reads_in(results / "bam/gamma.bam"))


def test_the_recipes_of_0_2_still_work(demo_copy):
    run_released("0.2", "recipes", demo_copy)
    made = ["exome.vcf.gz", "exome.hs_metrics.txt", "exome.targets.tsv", "realigned.cram"]
    made += ["trio/vcf/child.g.vcf.gz", "pair/bam/tumour.bam", "panel/bam/gamma.bam"]
    assert all((demo_copy / name).exists() for name in [*made, "isolate.vcf.gz"])


def test_the_python_example_works(demo):
    (code,) = blocks("docs/commands.md", "python")
    assert int(subprocess.check_output([sys.executable, "-c", code], cwd=demo)) > 1000


def test_variant_callers_find_the_demos_variants(demo):
    def places(name):
        lines = (demo / name).read_text().splitlines()
        return {tuple(line.split("\t")[:2]) for line in lines if line[0] != "#"}

    run_blocks("docs/migrating.md", demo, "bcftools", "freebayes")
    true = places("input/known-sites.vcf")
    for name in ("alpha.vcf", "alpha.freebayes.vcf"):
        assert len(places(name) & true) > 0.9 * len(true)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
