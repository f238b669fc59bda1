"""What the workflow takes from Snakemake beyond its documented interface, and from Slurm."""

import os
import shlex
import subprocess
import sys

import pytest
from snakemake.api import Workflow
from snakemake_interface_executor_plugins import utils

from seal_py.workflow import WORKFLOW, session
from seal_py.workflow.slurm import prepare_slurm_commands
from tests.workflow.runs import ODD, write_reads, write_reference, write_table

SNAKEMAKE = [sys.executable, "-m", "snakemake"]


def test_format_cli_value_still_needs_its_quoting_mended_and_still_can_be(monkeypatch):
    def as_the_shell_sees_it():
        line = f"printf %s {utils.format_cli_pos_arg(ODD)}"
        return subprocess.run(line, shell=True, capture_output=True, text=True).stdout

    monkeypatch.setattr(utils, "format_cli_value", utils.format_cli_value)
    assert as_the_shell_sees_it() != ODD
    session.mend_quoting()
    assert as_the_shell_sees_it() == ODD


def test_the_workflow_object_has_what_the_snakefile_reads():
    names = {*dir(Workflow), *Workflow.__annotations__, *Workflow.__post_init__.__code__.co_names}
    assert {"configfiles", "config_settings", "overwrite_workdir", "is_main_process"} <= names


def test_slurms_commands_keep_their_configuration_and_see_hidden_partitions(tmp_path, monkeypatch):
    (tmp_path / "squeue").write_text('#!/bin/sh\necho "$SLURM_CONF" "$SQUEUE_ALL" "$@"\n')
    (tmp_path / "squeue").chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.defpath}", "SLURM_CONF": f"/{ODD}"}
    monkeypatch.setattr(os, "environ", environment)
    prepare_slurm_commands(tmp_path / ODD)
    del environment["SLURM_CONF"]
    assert (
        subprocess.check_output("squeue -h", shell=True, env=environment, text=True)
        == f"/{ODD} 1 -h\n"
    )


@pytest.mark.parametrize(
    "edit",
    [("snakefile_format=3,", ""), ("import re\n", "from seal_py.workflow import commands\n")],
)
def test_a_copy_from_another_version_is_refused_with_advice(tmp_path, edit):
    subprocess.run(["cp", "-r", WORKFLOW, tmp_path / "old"], check=True)
    common = tmp_path / "old/rules/common.smk"
    common.write_text(common.read_text().replace(*edit))
    done = subprocess.run([*SNAKEMAKE, "-n"], cwd=tmp_path / "old", capture_output=True, text=True)
    assert "Make a new copy with seal workflow" in done.stderr


def test_a_users_own_rule_can_ask_for_a_bam_and_leaves_the_delivery_whole(tmp_path):
    write_table(tmp_path / "t.csv", [["a", *write_reads(tmp_path, write_reference(tmp_path), "a")]])
    (tmp_path / "config.yaml").write_text("samples: t.csv\nreference: ref.fa\noutput: out\n")
    subprocess.run(["cp", "-r", WORKFLOW, tmp_path / "ours"], check=True)
    with (tmp_path / "ours/Snakefile").open("a") as snakefile:
        snakefile.write(
            '\nrule measure:\n    input: "bam/{sample}.bam"\n    output: "own/{sample}.json"\n'
            '    shell: "seal qc {input} -o {output}"\n'
        )
    command = "-s ours/Snakefile -c1 --configfile config.yaml -- own/a.json"
    subprocess.run([*SNAKEMAKE, *shlex.split(command)], cwd=tmp_path, check=True)
    assert (tmp_path / "out/own/a.json").exists()
    assert (tmp_path / "out/checksums.md5").exists()
