import subprocess
import sys

import click
import pytest

from seal_py.cli.main import COMMANDS
from seal_py.cli.main import seal as group
from tests.support import PROJECT, seal


def commands_under(command, name):
    yield name, command
    for child, each in getattr(command, "commands", {}).items():
        yield from commands_under(each, f"{name} {child}")


@pytest.mark.parametrize("top", COMMANDS)
def test_every_command_has_an_example_and_is_in_the_reference(top):
    for name, command in commands_under(group.get_command(click.Context(group), top), top):
        assert f"seal {name}" in command.help.partition("Example")[2], name
    assert f"`seal {top}" in (PROJECT / "docs/commands.md").read_text()


@pytest.mark.parametrize("words", [[], ["run"], ["seqal"]], ids=" ".join)
def test_help_imports_nothing_heavy(words):
    command = [sys.executable, "-X", "importtime", "-m", "seal_py", *words, "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "rich", "fsspec", "distributed", "pysam", "snakemake"}


@pytest.mark.parametrize(
    "arguments",
    [
        ["sequal"],
        ["seqal"],
        ["readsort", "x", "-o", "y.bam", "--memory", "lots"],
        ["index", "x", "-t0"],
    ],
)
def test_a_wrong_call_ends_with_status_2(arguments):
    assert "Error" in seal(*arguments, status=2).stderr
