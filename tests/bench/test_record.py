"""One folder gathers the results of many runs. `released.json` is what Seal 0.1.0 wrote."""

import json
from pathlib import Path

import pytest

from seal_py.bench import runner
from seal_py.bench.options import BenchOptions
from seal_py.bench.results import Figure
from seal_py.bench.suites import script, wide
from seal_py.bench.versions import version_of
from seal_py.core.errors import InputError, SealError

RELEASED = Path(__file__).with_name("released.json").read_text()


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a suite that finds `figure`, or raises it. Returns all that is saved afterwards."""

    def run(suite, figure):
        def findings(_):
            if isinstance(figure, Exception):
                raise figure
            yield figure

        name = suite.__name__.rpartition(".")[2]
        monkeypatch.setattr(suite, "prepare", lambda _: None)
        monkeypatch.setattr(suite, "run", findings)
        assert list(runner.bench(tmp_path, BenchOptions([name], threads=7))["suites"]) == [name]
        saved = json.loads((tmp_path / "bench.json").read_text())["suites"]
        return saved, (tmp_path / "report.html").read_text()

    return run


def test_a_second_suite_joins_the_released_results_and_each_keeps_its_circumstances(run, tmp_path):
    (tmp_path / "bench.json").write_text(RELEASED)
    old = json.loads(RELEASED)
    suites, page = run(wide, Figure("Width", 3))
    assert suites["script"].items() >= old["suites"]["script"].items()
    assert suites["script"]["started"] == old["started"]
    assert [suite["options"]["threads"] for suite in suites.values()] == [2, 7]
    assert "speed against mrjob" in page
    assert "Width" in page


def test_a_suite_replaces_its_own_results_unless_it_fails(run):
    run(script, Figure("Pace", 1))
    run(script, Figure("Pace", 2))
    suites, page = run(script, SealError("No room."))
    assert [figure["value"] for figure in suites["script"]["figures"]] == [2]
    assert "a later run failed: No room." in page
    assert "No room." not in run(script, Figure("Pace", 3))[1]


@pytest.mark.parametrize("content", ["my notes", "[]", '{"a": 1}', '{"format": 2}'])
def test_a_file_that_is_not_ours_is_left_alone(run, tmp_path, content):
    (tmp_path / "bench.json").write_text(content)
    with pytest.raises(InputError, match="another folder"):
        run(wide, Figure("Width", 3))
    assert (tmp_path / "bench.json").read_text() == content


@pytest.mark.parametrize(
    ("name", "printed", "version"),
    [
        ("bwa", "Program: bwa\\nVersion: 0.7.17-r1188\\n", "0.7.17-r1188"),
        ("snap-aligner", "Welcome to SNAP version 2.0.2.\\n", "2.0.2"),
        ("samtools", "samtools 1.16.1\\nUsing htslib 1.16\\nzlib version 1.2\\n", "1.16.1"),
        ("PicardCommandLine", "10:04:31.512 INFO Loading\\nVersion:2.27.5\\n", "2.27.5"),
        ("other", "No such option", "(version unknown)"),
    ],
)
def test_a_peers_version_is_found_in_what_it_prints(tmp_path, name, printed, version):
    (tmp_path / name).write_text(f"#!/bin/sh\nprintf '{printed}' >&2; exit 1")
    (tmp_path / name).chmod(0o755)
    assert version_of(str(tmp_path / name)) == version
