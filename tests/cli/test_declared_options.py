"""An option is declared once, and every command, the config and the tables follow."""

import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import click
import pytest
import yaml
from click.testing import CliRunner

from seal_py.cli import run, seqal
from seal_py.cli.options import flags_for, given
from seal_py.core.declarations import Options, declared, option
from seal_py.core.errors import UsageError
from seal_py.core.storage import Location
from seal_py.pipeline.options import SeqalOptions
from seal_py.tools.call.options import CallOptions
from seal_py.workflow.launch import copy_workflow

# Loads the caller's options with one more field, and prints where that shows.
WITH_A_NEW_OPTION = """
import json, sys, types
from pathlib import Path
import seal_py.tools.call as package

text = (Path(package.__file__).parent / "options.py").read_text()
field = '    noisy_regions: Location | None = option(None, "Where to doubt.", "BED")\\n'
module = sys.modules["seal_py.tools.call.options"] = types.ModuleType("seal_py.tools.call.options")
exec(text.replace("    dbsnp:", field + "    dbsnp:"), vars(module))

from seal_py.cli import call, run, seqal
from seal_py.pipeline.options import SeqalOptions
from seal_py.workflow.options import FILE_KEYS, REFERENCE_FILES
from seal_py.workflow.config import load_config
from seal_py.workflow.planning import make_plan
from seal_py.workflow.jobs import Align, Call, SeqalVcf

here = Path.cwd()
plan = make_plan(load_config(["config.yaml"], {}, here), here, here / "out")
print(json.dumps({
    "flags": [
        any("--noisy-regions" in flag.opts for flag in each.command.params)
        for each in (call, seqal, run)
    ],
    "inputs": SeqalOptions.from_flags(call="vcf", noisy_regions="one.bed").files,
    "is_a_file": ["noisy_regions" in keys for keys in (FILE_KEYS, REFERENCE_FILES)],
    "words": {
        f"{job.rule} {job.name}": [word for word in job.words({}) if "noisy" in word]
        for job in (kind(plan, stem) for kind in (SeqalVcf, Align, Call) for stem in plan.samples)
    },
}))
"""


def test_a_new_option_of_the_caller_is_one_line(tmp_path):
    for name in ("ref.fa", "a1", "a2", "b1", "b2", "one.bed", "two.bed"):
        (tmp_path / name).write_text(name)
    (tmp_path / "t.csv").write_text("sample,fastq_1,fastq_2\na,a1,a2\nb,b1,b2\n")
    (tmp_path / "config.yaml").write_text(
        "samples: t.csv\nreference: ref.fa\ncall: vcf\nnoisy_regions: one.bed\n"
        "per_sample: {b: {noisy_regions: two.bed}}\n"
    )
    command = [sys.executable, "-c", WITH_A_NEW_OPTION]
    found = json.loads(subprocess.check_output(command, cwd=tmp_path))
    one, two = (f"--noisy-regions={tmp_path / name}" for name in ("one.bed", "two.bed"))
    assert found == {
        "flags": [True, True, True],
        "inputs": [str(tmp_path / "one.bed")],
        "is_a_file": [True, True],
        "words": {
            **{"seqal a": [one], "align a": [], "call a": [one]},
            **{"seqal b": [two], "align b": [], "call b": [two]},
        },
    }


def test_seal_run_takes_every_flag_of_seqal_that_a_table_does_not_stand_for():
    of_seqal, of_run = ({o for p in each.command.params for o in p.opts} for each in (seqal, run))
    of_lanes = {"-1", "-2", "--held-in", "--sample", "--read-group"}
    assert of_seqal - of_run == {*of_lanes, "--unsorted"}


def test_the_copied_workflows_schema_has_every_key(tmp_path):
    schema = yaml.safe_load((copy_workflow(tmp_path) / "schemas/config.schema.yaml").read_text())
    assert schema["properties"]["ploidy"]["enum"] == [1, 2]
    assert schema["properties"]["per_sample"]["additionalProperties"]["properties"]["dbsnp"]


@dataclass(frozen=True)
class Example(Options):
    careful: bool = option(True, "Hurry.")
    size: int | None = option(None, "How large.", limits=(0, 9))
    side: Literal["left", "right"] = option("left", "Which.")
    bins: Sequence[int] = option((), "Edges.", limits=(1, 99))
    regions: Location | None = option(None, "Where.", "BED", flags=("--regions", "-L"))


def parsed(*words):
    @click.command()
    @flags_for(declared(Example))
    def command(**flags):
        return Example(**given(flags))

    result = CliRunner().invoke(command, words, standalone_mode=False, catch_exceptions=False)
    return result.return_value


def test_flags_give_the_fields_their_values(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert parsed() == Example()
    words = "--no-careful --size 0 --side RIGHT --bins 30,20 --bins 40 -L x.bed"
    assert parsed(*words.split()) == Example(False, 0, "right", (20, 30, 40), tmp_path / "x.bed")
    assert parsed("-L", "x.bed").files == [str(tmp_path / "x.bed")]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"size": 10}, "--size must be from 0 to 9, not 10"),
        ({"side": "up"}, "--side must be left or right, not 'up'"),
        ({"bins": [5, 0]}, "--bins must be from 1 to 99, not 0"),
        ({"bins": 5}, "bins must be a list"),
        ({"careful": "no"}, "must be true or false"),
    ],
)
def test_a_value_is_checked_against_its_declaration(values, message):
    with pytest.raises(UsageError, match=message):
        Example(**values)


def test_the_caller_takes_the_jobs_targets_unless_it_has_its_own():
    assert SeqalOptions(intervals="/a", call=CallOptions()).calling.intervals == "/a"
    assert SeqalOptions(intervals="/a", call=CallOptions(intervals="/b")).calling.intervals == "/b"
