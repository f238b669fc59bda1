import re
import subprocess
import sys

import pytest

from tests.support import PROJECT, blocks, run_blocks, seal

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
