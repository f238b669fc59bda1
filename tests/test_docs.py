import re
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


def test_the_readmes_commands_work(demo):
    run_blocks("README.md", demo.parent)
    assert (demo / "alpha.bam.bai").exists()
    assert (demo / "results/report.html").exists()


def test_the_recipes_work(demo):
    run_blocks("docs/recipes.md", demo)
    made = ["exome.hs_metrics.txt", "exome.targets.tsv", "trio/vcf/child.g.vcf.gz"]
    made += ["trio/vcf/joint.vcf.gz", "pair/vcf/tumour_vs_normal.somatic.vcf.gz"]
    made += ["exome.uncalled.bed", "isolate.consensus.fa"]
    assert all((demo / name).exists() for name in [*made, "pair/bam/tumour.bam"])
    on_target = {record.pos for record in pysam.VariantFile(demo / "exome.vcf.gz")}
    assert on_target and all(10_000 < pos <= 20_000 or 50_000 < pos <= 60_000 for pos in on_target)
    assert all(read.has_tag("RX") for read in reads_in(demo / "panel/bam/gamma.bam"))
    realigned = reads_in(
        demo / "realigned.cram", reference_filename=str(demo / "input/reference.fa")
    )
    assert {quality for read in realigned for quality in read.query_qualities} <= {2, 6, 10, 20, 30}
    isolate = pysam.VariantFile(demo / "isolate.vcf.gz")
    assert {record.samples[0]["GT"] for record in isolate} == {(1,)}


def test_the_first_releases_commands_still_work(tmp_path):
    run_blocks("tests/released/guide.md", tmp_path, "multiqc")
    assert verdicts(tmp_path / "lab/input/results") == dict.fromkeys(SAMPLES, "pass")
    (tmp_path / "lab").rename(tmp_path / "seal-demo")
    run_blocks("tests/released/readme.md", tmp_path)
    assert (tmp_path / "seal-demo/alpha.bam.bai").exists()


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
