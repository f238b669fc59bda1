import json
import re
from pathlib import Path

import yaml

from seal_py import __version__
from tests.deploy.results import SAMPLE, check_results, derived_again
from tests.support import PROJECT, run

MODULE = PROJECT / "deploy/nextflow/seal/seqal"
CONFIG = """
executor.cpus = 2
process.cpus = 2
process.memory = 2.GB
process.ext.args = "--centre 'St Mary'"
"""
PIPELINE = """
include { SEAL_SEQAL as GVCF; SEAL_SEQAL as PLAIN } from 'MODULE/main'

workflow {
    def reads = params.reads.collect { file(it) }
    def reference = [[id: 'ref'], file(params.reference)]
    GVCF([[id: params.sample], reads, file(params.targets), []], reference, 'cram', 'gvcf')
    PLAIN([[id: 'x', single_end: true], reads[0], [], []], reference, 'bam', [])
    [gvcf: GVCF.out, plain: PLAIN.out].each { job, out ->
        out.names.each { name ->
            out."$name".flatten().filter { it instanceof Path }.view { "$job.$name $it" }
        }
    }
}
"""


def run_pipeline(folder, environment, lab, *flags):
    """The files of each channel that has any."""
    inputs = {"sample": SAMPLE, "reads": [file for lane in lab.lanes for file in lane]}
    inputs |= {"reference": lab.reference, "targets": lab.targets}
    (folder / "inputs.json").write_text(json.dumps(inputs, default=str))
    (folder / "main.nf").write_text(PIPELINE.replace("MODULE", str(MODULE)))
    (folder / "nextflow.config").write_text(CONFIG)
    command = ["-quiet", "run", "main.nf", "-params-file", "inputs.json", *flags]
    environment = {**environment, "NXF_HOME": str(folder / "home")}
    printed = run("nextflow", *command, cwd=folder, env=environment)
    channels = {}
    for name, file in re.findall(r"^((?:gvcf|plain)\.\w+) (.*)", printed, re.MULTILINE):
        channels.setdefault(name, []).append(Path(file))
    return channels


def check_channels(made):
    """A stub gives these as a real run does."""
    expected = {
        "gvcf.cram": f"{SAMPLE}.cram",
        "gvcf.index": f"{SAMPLE}.cram.crai",
        "gvcf.vcf": f"{SAMPLE}.g.vcf.gz",
        "gvcf.vcf_index": f"{SAMPLE}.g.vcf.gz.tbi",
        "gvcf.uncalled": f"{SAMPLE}.uncalled.bed",
        "plain.bam": "x.bam",
        "plain.index": "x.bam.bai",
    }
    for channel, name in expected.items():
        assert [file.name for file in made[channel]] == [name]
    assert "x.duplicates.txt" in [file.name for file in made["plain.metrics"]]
    assert not {"gvcf.bam", "plain.cram", "plain.vcf"} & set(made)
    assert yaml.safe_load(made["gvcf.versions"][0].read_text()) == {"GVCF": {"seal": __version__}}


def test_the_module_takes_two_lanes_to_cram_and_a_gvcf(lab, environment, tmp_path):
    made = run_pipeline(tmp_path, environment, lab)
    check_channels(made)
    check_results(lab, *(made[f"gvcf.{name}"][0] for name in ("cram", "vcf", "job")))
    assert made["gvcf.mito"][0].name == f"{SAMPLE}.mito.vcf.gz"
    assert not derived_again(environment)


def test_the_stub_fills_the_same_channels(lab, environment, tmp_path):
    made = run_pipeline(tmp_path, environment, lab, "-stub-run")
    check_channels(made)
    assert made["gvcf.cram"][0].stat().st_size == 0


def test_each_channel_is_described():
    emitted = re.findall(r"emit: (\w+)", (MODULE / "main.nf").read_text())
    described = yaml.safe_load((MODULE / "meta.yml").read_text())["output"]
    assert list(described) == emitted
