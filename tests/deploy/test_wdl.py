import json
import shutil
import subprocess
from pathlib import Path

from seal_py import __version__
from tests.deploy.results import SAMPLE, check_results, derived_again
from tests.pipeline.bams import reads_in
from tests.support import PROJECT, program, run

TASK = PROJECT / "deploy/wdl/seqal.wdl"


def run_task(folder, environment, reference, **inputs):
    """The task's outputs, or what miniwdl says of its failure."""
    inputs |= {
        "reference": [file for file in reference.iterdir() if file.is_file()],
        "reference_derived": list((reference / "seal-derived").iterdir()),
        "cpu": 2,
        "memory_gib": 2,
    }
    (folder / "inputs.json").write_text(json.dumps(inputs, default=str))
    python = Path(program("miniwdl")).with_name("python")
    command = [python, Path(__file__).with_name("host_miniwdl.py"), "run", TASK, "--error-json"]
    done = subprocess.run(
        [*command, "--input", "inputs.json"], cwd=folder, env=environment, capture_output=True
    )
    assert done.stdout, done.stderr
    said = json.loads(done.stdout)
    return {name.removeprefix("seqal."): each for name, each in said.get("outputs", said).items()}


def test_miniwdl_finds_nothing_to_remark_on():
    run("miniwdl", "check", "--strict", TASK)


def test_the_task_takes_two_lanes_to_cram_and_a_gvcf(lab, environment, tmp_path):
    r1, r2 = zip(*lab.lanes, strict=True)
    inputs = {"sample": SAMPLE, "r1": r1, "r2": r2, "intervals": lab.targets}
    made = run_task(
        tmp_path, environment, lab.reference, arguments=["--centre", "St Mary"], **inputs
    )
    assert "error" not in made, made
    check_results(lab, made["alignments"], made["vcf"], made["job"])
    names = ["alignments", "alignments_index", "vcf", "vcf_index", "mito_vcf"]
    endings = [".cram", ".cram.crai", ".g.vcf.gz", ".g.vcf.gz.tbi", ".mito.vcf.gz"]
    assert [Path(made[name]).name for name in names] == [SAMPLE + each for each in endings]
    assert f"{SAMPLE}.hs_metrics.txt" in [Path(file).name for file in made["metrics"]]
    assert made["seal_version"] == __version__
    assert not derived_again(environment)


def test_the_task_takes_single_reads_and_a_copied_reference(lab, environment, tmp_path):
    copy = shutil.copytree(lab.reference, tmp_path / "copy", copy_function=shutil.copyfile)
    inputs = {"sample": "x", "r1": lab.lanes[0][:1], "format": "bam", "calls": "vcf"}
    made = run_task(tmp_path, environment, copy, **inputs)
    assert {read.is_paired for read in reads_in(made["alignments"])} == {False}
    names = [Path(made[name]).name for name in ("alignments_index", "vcf_index")]
    assert names == ["x.bam.bai", "x.vcf.gz.tbi"]
    assert not derived_again(environment)


def test_a_samples_name_is_not_a_path(lab, environment, tmp_path):
    failure = run_task(tmp_path, environment, lab.reference, sample="../x", r1=lab.lanes[0][:1])
    assert "can't hold a slash" in Path(failure["cause"]["stderr_file"]).read_text()
