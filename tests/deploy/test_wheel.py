"""The wheel that `make wheel` left in dist/, and the Dockerfile's steps that install it."""

import os
import platform
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pysam
import pytest

from seal_py import __version__
from seal_py.provenance import source_commit
from tests.support import PROJECT, run
from tests.workflow.runs import verdicts

SOURCES = (".c", ".h", ".pyx", ".pxd")
USE = """
seal demo
cd seal-demo
seal readsort bam/alpha.bam -r input/reference.fa -o alpha.cram
seal call alpha.cram -r input/reference.fa -o alpha.bcf
"""


@pytest.fixture(scope="module")
def wheel():
    for file in PROJECT.glob("dist/*.whl"):
        if zipfile.Path(file, "seal_py/COMMIT").read_text() == source_commit():
            return file
    pytest.skip("`make wheel` has not built this commit")


def last_stage():
    """The commands of the image's RUN lines, and its PATH."""
    stage = (PROJECT / "Dockerfile").read_text().replace("\\\n", "").rpartition("\nFROM ")[2]
    return re.findall(r"^RUN (.*)", stage, re.M), re.findall(r"^ENV (PATH=.*)", stage, re.M)[0]


def test_auditwheel_finds_that_it_needs_no_more_than_glibc_2_28(wheel):
    assert wheel.name.endswith(f"-manylinux_2_28_{platform.machine()}.whl")
    verdict = re.search(r'tag:\s+"manylinux_2_(\d+)_', run("auditwheel", "show", wheel))
    assert verdict and int(verdict[1]) <= 28


def test_it_holds_each_file_and_extension_and_no_other_library(wheel):
    tracked = run("git", "ls-files", cwd=PROJECT).splitlines()
    links = {
        "workflows/": "seal_py/workflow/files/",
        "benchmarks/datasets/": "seal_py/bench/recipes/",
    }
    expected = {"seal_py/COMMIT", "seal_py/_cython_runtime.so"}
    for name in tracked:
        for folder, link in links.items():
            name = re.sub(f"^{folder}", link, name)
        name = re.sub(r"\.pyx$", ".so", name)
        if (
            name.startswith("seal_py/")
            and not name.endswith(SOURCES)
            and f"{name}/" not in links.values()
        ):
            expected.add(name)
    with zipfile.ZipFile(wheel) as archive:
        held = [name for name in archive.namelist() if not re.search(r"/$|\.dist-info/", name)]
    assert {re.sub(r"\.cpython-[\w-]+", "", name) for name in held} == expected


def test_the_images_pip_installs_it_with_no_compiler_and_it_runs(wheel, tmp_path):
    """The path holds only a shell's tools. CRAM and BCF go through pysam's htslib."""
    home, tools = tmp_path / "seal", tmp_path / "tools"
    shutil.copytree(wheel.parent, home / "dist")
    tools.mkdir()
    for name in ("bash", "cat", "mkdir", "rm", "which"):
        (tools / name).symlink_to(shutil.which(name))
    (tools / "python3").symlink_to(Path(sys.executable).resolve())
    (_, install), path = last_stage()
    script = f"{install}\nexport {path}\n{USE}".replace("/opt/seal", str(home))
    # pip reads this 0 as --no-compile, which saves compiling Python that is never imported.
    environment = {**os.environ, "PATH": str(tools), "PYTHONPATH": "", "PIP_NO_COMPILE": "0"}
    subprocess.run([tools / "bash", "-ec", script], cwd=tmp_path, env=environment, check=True)
    shutil.rmtree(home)
    demo = tmp_path / "seal-demo"
    assert verdicts(demo) == {"alpha": "pass", "beta": "pass", "gamma": "check"}
    assert source_commit() in (demo / "run.json").read_text()
    with pysam.VariantFile(demo / "alpha.bcf") as calls:
        assert len(list(calls)) > 100


def test_the_workflow_engines_name_this_versions_image():
    files = ["Dockerfile", "deploy/nextflow/seal/seqal/main.nf", "deploy/wdl/seqal.wdl"]
    for name in files:
        assert set(re.findall(r"\bseal:([\d.]+)", (PROJECT / name).read_text())) == {__version__}
